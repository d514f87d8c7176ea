"""LoRA adapters, through peft."""

import json
from pathlib import Path
from typing import Any

import torch

from cgmh.errors import ModelError


def base_of(name: str, local: bool) -> str | None:
    """The model that `name` adapts; None if it is no adapter, or has its model beside it."""
    config = _file(name, "adapter_config.json", local)
    if config is None or (Path(name, "config.json").exists() and _has_weights(Path(name))):
        return None  # transformers applies an adapter that lies beside the weights
    base = json.loads(Path(config).read_bytes()).get("base_model_name_or_path")
    if not base or base == name or Path(base).resolve() == Path(name).resolve():
        raise ModelError(
            f"{name} is an adapter that does not say which model it adapts; "
            "set base_model_name_or_path in its adapter_config.json"
        )
    return base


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
    if not merge or wrapped.active_peft_config.is_prompt_learning:
        return wrapped
    for layer in (model.get_input_embeddings(), model.get_output_embeddings()):
        if isinstance(layer, BaseTunerLayer):  # if the two are tied, merging would change both
            base: Any = layer.get_base_layer()
            base.weight = torch.nn.Parameter(base.weight.detach().clone())
    return wrapped.merge_and_unload()


def unwrapped(model: Any) -> Any:
    """The transformers model within one of peft. LoRA's layers stay in it."""
    if not hasattr(model, "active_peft_config"):
        return model
    if model.active_peft_config.is_prompt_learning:
        raise ModelError(
            "this adapter works by virtual tokens (prompt or prefix tuning), which cgmh "
            "cannot score; give a LoRA adapter"
        )
    return model.get_base_model()


def _has_weights(folder: Path) -> bool:
    return any(folder.glob("model*.safetensors")) or any(folder.glob("pytorch_model*.bin"))


def _file(name: str, file: str, local: bool) -> str | None:
    from transformers.utils import cached_file

    try:
        return cached_file(name, file, local_files_only=local)
    except OSError:
        return None
