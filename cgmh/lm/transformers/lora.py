"""LoRA adapters, through peft."""

import json
from pathlib import Path
from typing import Any

import torch

from cgmh.errors import ModelError

# Replicated layers share their weights, and a layer may have no bias to add LoRA's to.
_UNMERGEABLE = ("layer_replication", "lora_bias", "arrow_config")
# These work only through peft's own `forward`, which sees each text whole.
_REFUSED = {
    "is_prompt_learning": "works by virtual tokens (prompt or prefix tuning)",
    "alora_invocation_tokens": "is an activated LoRA (aLoRA)",
    "xlora_depth": "is a mixture of adapters (X-LoRA)",
}


def base_of(name: str, local: bool) -> tuple[str | None, str | None]:
    """The model that `name` adapts, and its revision; None unless that is kept elsewhere."""
    config = _file(name, "adapter_config.json", local)
    if config is None or (Path(name, "config.json").exists() and _has_weights(Path(name))):
        return None, None  # transformers applies an adapter that lies beside the weights
    settings = json.loads(Path(config).read_bytes())
    base = settings.get("base_model_name_or_path")
    if not base or base == name or Path(base).resolve() == Path(name).resolve():
        raise ModelError(
            f"{name} is an adapter that does not say which model it adapts; "
            "set base_model_name_or_path in its adapter_config.json"
        )
    return base, settings.get("revision")


def has_tokenizer(name: str, local: bool) -> bool:
    return _file(name, "tokenizer_config.json", local) is not None


def adapted(model: Any, name: str, local: bool, tokens: int, merge: bool) -> Any:
    """`model` under the adapter. Merged into the weights, that costs nothing at each pass."""
    from peft import PeftModel  # takes a second
    from peft.tuners.tuners_utils import BaseTunerLayer

    if Path(name).is_dir() and not any(Path(name).glob("adapter_model.*")):
        raise ValueError("it has no adapter_model.safetensors")  # peft would ask the hub
    if tokens > model.get_input_embeddings().num_embeddings:  # the adapter brings their rows
        model.resize_token_embeddings(tokens, mean_resizing=False)
    try:
        wrapped = PeftModel.from_pretrained(
            model, name, local_files_only=local, torch_device="cpu", strict_adapter_check="error"
        )
    except (ValueError, RuntimeError) as error:
        raise ModelError(
            f"the adapter {name} does not fit {model.name_or_path} "
            f"({' '.join(str(error).split()):.200}); check base_model_name_or_path in its "
            "adapter_config.json"
        ) from error
    plain = unwrapped(wrapped)
    unmergeable = any(getattr(wrapped.active_peft_config, name, None) for name in _UNMERGEABLE)
    if unmergeable or not merge:
        return plain
    for layer in (model.get_input_embeddings(), model.get_output_embeddings()):
        if isinstance(layer, BaseTunerLayer):  # if the two are tied, merging would change both
            base: Any = layer.get_base_layer()
            base.weight = torch.nn.Parameter(base.weight.detach().clone())
    return wrapped.merge_and_unload()


def unwrapped(model: Any) -> Any:
    """The transformers model within one of peft. LoRA's layers stay in it."""
    for config in getattr(model, "peft_config", {}).values():
        for setting, kind in _REFUSED.items():
            if getattr(config, setting, None):
                raise ModelError(f"this adapter {kind}, which cgmh cannot score; give a plain LoRA")
    return model.get_base_model() if hasattr(model, "get_base_model") else model


def _has_weights(folder: Path) -> bool:
    return any(folder.glob("model*.safetensors")) or any(folder.glob("pytorch_model*.bin"))


def _file(name: str, file: str, local: bool) -> str | None:
    from transformers.utils import cached_file

    try:
        return cached_file(name, file, local_files_only=local)
    except OSError:
        return None
