"""Reading a model and its tokenizer with transformers."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
import transformers

from cgmh.errors import ModelError
from cgmh.lm.options import LoadOptions
from cgmh.lm.transformers import hub, lora
from cgmh.lm.transformers.devices import memory_of
from cgmh.lm.transformers.network import not_causal

_KIND = "a causal or encoder-decoder model"


@dataclass(frozen=True)
class Reader:
    device: torch.device
    options: LoadOptions
    at: str | None = None
    """The branch, tag or commit on the hub."""

    def fetch(self, name: str) -> tuple[Any, Any, str]:
        """The model, its tokenizer and its revision, from a folder or the hub."""
        return hub.fetch(name, partial(self._read, name), _KIND)

    def _read(self, name: str, local: bool) -> tuple[Any, Any, str]:
        base, at = lora.base_of(name, local)
        if base is None:
            parts = self._model(name, local), self._tokenizer(name, local)
            return *parts, hub.revision(name, self.at)
        try:
            hub.complete(base, at)
            model, tokenizer, revision = replace(self, at=at).fetch(base)
        except ModelError as error:
            raise ModelError(f"{name} is an adapter for the model {base}, and {error}") from error
        if lora.has_tokenizer(name, local):
            tokenizer = self._tokenizer(name, local)
        merge = not quantisation(model.config) and self.options.dtype != "int8"
        model = lora.adapted(model, name, local, len(tokenizer), merge)
        return model, tokenizer, f"{hub.revision(name)} on {revision}"

    def _model(self, name: str, local: bool) -> Any:
        config = transformers.AutoConfig.from_pretrained(name, **self._settings(local))
        loader: Any = transformers.AutoModelForCausalLM  # its annotations leave the report out
        if config.is_encoder_decoder:
            loader = transformers.AutoModelForSeq2SeqLM
        elif any(kind.endswith("ForMaskedLM") for kind in config.architectures or ()):
            raise not_causal(name, "is a masked model")  # known without reading its weights
        method = quantisation(config)
        # In their published type, weights stay mapped from their files, and take no memory.
        dtype = "auto" if self.options.dtype == "int8" else self.options.dtype
        try:
            with memory_of(self.device if method else "cpu"):
                model, report = loader.from_pretrained(
                    name,
                    dtype=dtype or ("auto" if method else "float32"),
                    device_map=self.device if method else None,
                    output_loading_info=True,
                    **self._settings(local),
                )
            if report["missing_keys"]:  # transformers would fill them with noise
                raise ValueError(f"it lacks the weights {min(report['missing_keys'])}")
        except Exception as error:
            if not method or isinstance(error, OSError | ModelError):
                raise
            raise ModelError(
                f"{name} is quantised with {method}, which transformers cannot load here "
                f"({hub.one_line(error)}); install what that needs, or give the unquantised model"
            ) from error
        return model

    def _tokenizer(self, name: str, local: bool) -> Any:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **self._settings(local))
        if len(tokenizer) <= len(tokenizer.all_special_ids):  # what transformers makes of no files
            raise ValueError("it has no tokenizer files")
        return tokenizer

    def _settings(self, local: bool) -> dict[str, Any]:
        """Left unset, `trust_remote_code` makes transformers ask at the terminal."""
        trusted = self.options.trust_remote_code
        return {"local_files_only": local, "trust_remote_code": trusted, "revision": self.at}


def quantisation(config: Any) -> str:
    """The method's name, or nothing for plain weights."""
    settings = getattr(config, "quantization_config", None) or getattr(config, "quantization", None)
    if not settings:
        return ""
    method = dict(settings).get("quant_method")
    return getattr(method, "value", method) or "a method that it does not name"
