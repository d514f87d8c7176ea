"""Linear layers laid out in advance for the CPU.

Sampling makes many passes of a few tokens each. Those are bound by reading the weights, and torch's
default routine also rearranges them every time. The arithmetic here is float32.

This is the one file that calls operators which torch does not document. If a later torch lacks
them, models are only slower, and `test_speedups.py` fails.
"""

import ctypes
import mmap
import platform
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

# Some other architectures read their linear layers' weights directly.
_REPACKABLE = ("llama", "mistral", "qwen2", "qwen3", "smollm3", "gpt_neox", "opt", "t5")
_HALF_OPERATORS = ("linear_prepack_fp16", "linear_dynamic_fp16")
_FULL_OPERATORS = ("_reorder_linear_weight", "_linear_pointwise")
_HALF_STEP = 2.0**-24  # between the smallest float16 numbers
_MADV_PAGEOUT = 21
_FEW_ROWS = 64


class HalfLinear(torch.nn.Module):
    """Computes what `linear` does with FBGEMM, from weights kept in float16: half as much to read.

    It is for models published in 16 bits, whose weights lose nothing by that. A model that
    runs in 16 bits gets its outputs in them.
    """

    weight = None  # T5 looks at it, to cast its inputs if it is a tensor

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        bias = None if linear.bias is None else linear.bias.float()
        self._packed = torch.ops.quantized.linear_prepack_fp16(linear.weight.detach().float(), bias)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        linear = torch.ops.quantized.linear_dynamic_fp16.default._op  # without its Python checks
        if inputs.dtype == torch.float32:
            return linear(inputs, self._packed)
        return linear(inputs.float(), self._packed).to(inputs.dtype)


class FullLinear(torch.nn.Module):
    """Computes what `linear` does with oneDNN, by the two operators that `torch.compile` uses."""

    weight = None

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


class WeightsFirst(TorchFunctionMode):
    """For a model that may not be changed. Within it, a few rows x are multiplied as (W xᵀ)ᵀ, for
    which the weights are read as they lie.
    """

    def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if (
            func is torch.nn.functional.linear
            and not kwargs
            and type(args[1]) is torch.nn.Parameter
        ):
            inputs, weight, bias = args[0], args[1], args[2] if len(args) > 2 else None
            if 1 < inputs.numel() // inputs.shape[-1] <= _FEW_ROWS:
                rows = inputs.flatten(end_dim=-2).contiguous()
                outputs = (weight @ rows.T).T.contiguous().unflatten(0, inputs.shape[:-1])
                return outputs if bias is None else outputs.add_(bias)
        return func(*args, **kwargs or {})


def suits(model: Any) -> bool:
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    return model.device.type == "cpu" and x86 and torch.backends.mkldnn.is_available()


def pack(model: Any) -> None:
    """Pack a transformers model's linear layers, where that is known to work."""
    if not (suits(model) and model.config.model_type in _REPACKABLE):
        return
    has = torch.cpu.get_capabilities()
    if model.dtype == torch.bfloat16 and (has.get("avx512_bf16") or has.get("amx_bf16")):
        return  # the processor multiplies these itself

    def replace(name: str) -> None:
        linear = model.get_submodule(name)
        if _fits_half(linear):
            model.set_submodule(name, HalfLinear(linear))
            if model.dtype != torch.float32:
                page_out(linear.weight)
        elif linear.weight.dtype == torch.float32 and _has(torch.ops.mkldnn, _FULL_OPERATORS):
            model.set_submodule(name, FullLinear(linear))

    names = [name for name, module in model.named_modules() if type(module) is torch.nn.Linear]
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:  # FBGEMM packs on one thread
        list(pool.map(replace, reversed(names)))  # the output layer is the largest


def page_out(weights: torch.Tensor) -> None:
    """Weights in their published type are mapped from their file, and the whole file stays in
    memory while any is in use. This hint lets a part go, which halves a large model's peak.
    """
    if sys.platform == "linux":
        first = weights.data_ptr() // mmap.PAGESIZE * mmap.PAGESIZE
        span = ctypes.c_void_p(first), ctypes.c_size_t(weights.nbytes)
        ctypes.CDLL(None).madvise(*span, _MADV_PAGEOUT)


def _has(namespace: Any, operators: tuple[str, ...]) -> bool:
    return all(hasattr(namespace, name) for name in operators)


def _fits_half(linear: torch.nn.Linear) -> bool:
    fbgemm = torch.backends.quantized.engine in ("x86", "fbgemm")
    if not (fbgemm and _has(torch.ops.quantized, _HALF_OPERATORS)):
        return False
    if linear.weight.dtype.itemsize == 2:  # bfloat16 has fewer digits, but a wider range
        least, most = linear.weight.detach().aminmax()
        return max(-least.item(), most.item()) <= torch.finfo(torch.float16).max
    blocks = linear.weight.detach().flatten().split(1 << 15)  # few enough to stay on this thread
    return all((block.half() - block).abs().max() <= _HALF_STEP for block in blocks)
