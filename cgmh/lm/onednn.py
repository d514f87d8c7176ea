"""Linear layers laid out in advance for oneDNN.

Sampling makes many passes of a few tokens each. On those, torch's default CPU routine spends most
of its time rearranging the weights again. The arithmetic stays float32.
"""

import platform
from typing import Any

import torch

# Some other architectures read their linear layers' weights directly.
_REPACKABLE = ("llama", "mistral", "qwen2", "qwen3", "gpt_neox", "opt", "t5")


class PackedLinear(torch.nn.Module):
    """Computes what `linear` does. These are the two operators that `torch.compile` uses."""

    weight = None  # T5 looks at it, to cast its inputs if it is a tensor

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 32)
        self.bias = linear.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = inputs.flatten(end_dim=-2)
        count = len(rows)
        # oneDNN keeps generated code for every shape it meets, so give it few.
        if spare := -count % (4 if count <= 64 else 16):
            rows = torch.nn.functional.pad(rows, (0, 0, 0, spare))
        outputs = torch.ops.mkldnn._linear_pointwise(rows, self._packed, self.bias, "none", [], "")
        return outputs[:count].unflatten(0, inputs.shape[:-1])


def pack(model: Any) -> None:
    """Pack a transformers model's linear layers, where that is known to work."""
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    usable = model.device.type == "cpu" and x86 and torch.backends.mkldnn.is_available()
    if usable and model.config.model_type in _REPACKABLE:
        _pack_layers(model)


def _pack_layers(module: torch.nn.Module) -> None:
    for name, child in module.named_children():
        if type(child) is torch.nn.Linear:
            setattr(module, name, PackedLinear(child))
        else:
            _pack_layers(child)
