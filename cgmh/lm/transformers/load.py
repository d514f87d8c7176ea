"""Loading a transformers model by name, or taking over one that a user has loaded."""

import hashlib
from typing import Any

import torch

from cgmh.errors import InputError
from cgmh.lm.options import LoadOptions
from cgmh.lm.transformers import bare, hub
from cgmh.lm.transformers.devices import checked_device, memory_of
from cgmh.lm.transformers.int8 import Int8Weights
from cgmh.lm.transformers.model import TransformerModel

_SAMPLED_WEIGHTS = 64


def load_pretrained(name: str, options: LoadOptions) -> TransformerModel:
    """From a folder or the hub."""
    int8 = options.dtype == "int8"
    device = checked_device(options.device or ("cpu" if int8 else None))
    if int8 and device.type != "cpu":
        raise InputError(f"int8 runs only on the CPU; on {device}, use the dtype bfloat16")
    hub.complete(name)
    with memory_of(device):
        lm, revision = _bare(name, device, options) or _whole(name, device, options)
    lm.name = lm.backend.name = name
    lm.revision = lm.backend.revision = revision
    lm.backend.network.check(name)
    return lm


def _bare(
    name: str, device: torch.device, options: LoadOptions
) -> tuple[TransformerModel, str] | None:
    if device.type != "cpu" or options.trust_remote_code or not (folder := hub.local_folder(name)):
        return None
    revision = hub.revision(name)
    parts = bare.read(folder, revision, options.dtype, lambda: _read(name, device, options)[:2])
    if not parts:
        return None
    if options.dtype == "int8":
        parts[0].int8_weights.quantise(llama=parts[0])
    lm = TransformerModel(*parts)
    lm.backend.network.optimise()
    parts[0].widened()
    lm.backend.network.proven = True
    return lm, revision


def _whole(name: str, device: torch.device, options: LoadOptions) -> tuple[TransformerModel, str]:
    model, tokenizer, revision = _read(name, device, options)
    if options.dtype == "int8":
        model.int8_weights.quantise()
    lm = TransformerModel(model, tokenizer)
    lm.backend.network.optimise()
    return lm, revision


def _read(name: str, device: torch.device, options: LoadOptions) -> tuple[Any, Any, str]:
    from cgmh.lm.transformers.reader import Reader, quantisation

    model, tokenizer, revision = Reader(device, options).fetch(name)
    if method := quantisation(model.config):  # it was put on the device as it loaded
        if options.dtype == "int8":
            raise InputError(f"{name} is quantised already, with {method}; leave the dtype out")
    elif options.dtype == "int8":
        Int8Weights(model, revision or _fingerprint(model))
        model.float()
    else:
        model.to(device)
    return model.eval(), tokenizer, revision


def borrow(model: Any, tokenizer: Any, options: LoadOptions) -> TransformerModel:
    """A model that stays its owner's, and so is neither moved nor rearranged."""
    if tokenizer is None:
        raise InputError(
            "a model that you have loaded needs its tokenizer; "
            "give load_lm(model, tokenizer=tokenizer), or TransformerModel(model, tokenizer)"
        )
    lm = TransformerModel(model, tokenizer)
    network = lm.backend.network
    if options.dtype == "int8":
        raise InputError("cgmh does not change your model; for int8, give its name or its folder")
    if options.dtype not in (None, "auto", lm.dtype) or (
        options.device is not None and checked_device(options.device) != network.device
    ):
        raise InputError(
            f"your model is in {lm.dtype} on {lm.device}, and cgmh does not change it; "
            "call model.to(...) first"
        )
    network.check(lm.name)
    lm.revision = _fingerprint(network.model)
    return lm


def _fingerprint(model: Any) -> str:
    """The SHA-256 of a spread of each tensor's values, which may differ from any file's."""
    running = hashlib.sha256()
    for weights in model.parameters():
        if not weights.is_meta:  # as those are that accelerate has put on disk
            flat = weights.detach().flatten()
            spread = flat[:: max(len(flat) // _SAMPLED_WEIGHTS, 1)]
            running.update(spread.float().cpu().numpy().tobytes())
    return f"weights:{running.hexdigest()}"
