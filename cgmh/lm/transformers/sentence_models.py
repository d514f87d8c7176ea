"""Loading and running the models of sentence-transformers. Each is loaded once and kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from cgmh.clock import check_time
from cgmh.lm.base import LanguageModel

_beside: list[LanguageModel] = []  # not a context variable, since XLA's threads must see it


@contextmanager
def beside(lm: LanguageModel) -> Iterator[None]:
    """Within it they run on `lm`'s device; and on one thread, to be `reproducible` if it is."""
    _beside.append(lm)
    try:
        yield
    finally:
        _beside.remove(lm)


@contextmanager
def running(kind: str, name: str) -> Iterator[Any]:
    """The model `name`, of the class `kind`, for one call."""
    import torch

    from cgmh.lm.transformers.devices import checked_device, memory_of

    check_time()
    lms, threads = [*_beside], torch.get_num_threads()
    device = checked_device(lms[-1].device if lms else None)
    with memory_of(device):
        model = _load(kind, name, str(device))
        if not any(lm.reproducible for lm in lms):
            yield model
            return
        torch.set_num_threads(1)  # for each call, since torch has a number for each thread of XLA
        try:
            yield model
        finally:
            torch.set_num_threads(threads)


@cache
def _load(kind: str, name: str, device: str) -> Any:
    import sentence_transformers  # takes seconds

    from cgmh.lm.transformers.hub import fetch

    def read(local: bool) -> Any:
        return getattr(sentence_transformers, kind)(name, local_files_only=local, device="cpu")

    return fetch(name, read, f"a {kind} of sentence-transformers").to(device)
