"""Loading a transformers model by name, or taking over one that a user has loaded."""

import hashlib
from typing import Any

import torch

from cgmh.errors import InputError
from cgmh.lm.options import LoadOptions
from cgmh.lm.transformers import bare, hub
from cgmh.lm.transformers.devices import checked_device, memory_of
from cgmh.lm.transformers.model import TransformerModel

_SAMPLED_WEIGHTS = 64


def load_pretrained(name: str, options: LoadOptions) -> TransformerModel:
    """From a folder or the hub."""
    device = checked_device(options.device)
    with memory_of(device):
        lm = _bare(name, device, options) or _whole(name, device, options)
    lm.name = name
    lm.network.check(name)
    return lm


def _bare(name: str, device: torch.device, options: LoadOptions) -> TransformerModel | None:
    if device.type != "cpu" or options.trust_remote_code or not (folder := hub.local_folder(name)):
        return None

    def by_transformers() -> tuple[Any, Any]:
        from cgmh.lm.transformers.reader import Reader

        return Reader(device, options).fetch(name)[:2]

    if not (parts := bare.read(folder, options.dtype, by_transformers)):
        return None
    model, tokenizer = parts
    lm = TransformerModel(model, tokenizer)
    lm.network.optimise()
    model.to(model.dtype)  # what packing has left
    lm.network.proven, lm.revision = True, hub.revision(name)
    return lm


def _whole(name: str, device: torch.device, options: LoadOptions) -> TransformerModel:
    from cgmh.lm.transformers.reader import Reader, quantisation

    model, tokenizer, revision = Reader(device, options).fetch(name)
    if not quantisation(model.config):  # which was put there as it loaded
        model.to(device)
    lm = TransformerModel(model.eval(), tokenizer)
    lm.network.optimise()
    lm.revision = revision
    return lm


def borrow(model: Any, tokenizer: Any, options: LoadOptions) -> TransformerModel:
    """A model that stays its owner's, and so is neither moved nor rearranged."""
    if tokenizer is None:
        raise InputError(
            "a model that you have loaded needs its tokenizer; "
            "give load_lm(model, tokenizer=tokenizer), or TransformerModel(model, tokenizer)"
        )
    lm = TransformerModel(model, tokenizer)
    if options.dtype not in (None, "auto", lm.dtype) or (
        options.device is not None and checked_device(options.device) != lm.network.device
    ):
        raise InputError(
            f"your model is in {lm.dtype} on {lm.device}, and cgmh does not change it; "
            "call model.to(...) first"
        )
    lm.network.check(lm.name)
    lm.revision = _fingerprint(lm.network.model)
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
