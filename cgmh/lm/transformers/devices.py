"""Torch devices, and their failures as errors of one line."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from cgmh.errors import ModelError, first_line

# Only CUDA and XPU have an error class for it. These are the words of MPS and of the CPU.
_EXHAUSTED = ("out of memory", "can't allocate memory", "not enough memory")


def checked_device(name: str | None) -> torch.device:
    """The device, once it has held a number. By default CUDA, if there is one."""
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        with memory_of(name):
            (probe := torch.zeros(1, device=name)).item()
    except ModelError:
        raise
    except Exception as error:  # each kind of device fails with a class of its own
        cause = first_line(error).partition(". ")[0]
        raise ModelError(
            f"torch cannot use the device {name!r} on this machine ({cause}); "
            "choose another, such as cpu"
        ) from error
    return probe.device


@contextmanager
def memory_of(device: torch.device | str) -> Iterator[None]:
    """Within it, running out of memory is a `ModelError` that names the device."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        typed = isinstance(error, torch.OutOfMemoryError | MemoryError)
        if not (typed or any(words in str(error) for words in _EXHAUSTED)):
            raise
        raise ModelError(
            f"the device {str(device)!r} is out of memory; "
            "use a smaller model, the dtype int8 or bfloat16, or another device"
        ) from error
