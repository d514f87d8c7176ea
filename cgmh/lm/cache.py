"""The one cache: values within a memory budget, of which the least recently used go first."""

import threading
import weakref
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

USUAL_BUDGET = 256 << 20
_WEIGHTS_SHARE = 0.25
_ENTRY_BYTES = 300  # a key, and its place in the table
_lock = threading.RLock()  # not one for each cache, so that a model can be pickled


def budget_for(weight_bytes: float) -> float:
    """The default for a neural model whose weights have that size."""
    return max(USUAL_BUDGET, _WEIGHTS_SHARE * weight_bytes)


class Cache:
    """`size` is at most `budget` bytes, unless the latest entry alone is larger."""

    def __init__(self, budget: float = USUAL_BUDGET) -> None:
        self.budget = budget
        self.size = 0
        self._entries: OrderedDict[Hashable, tuple[Any, int, object]] = OrderedDict()
        self._ended: list[object] = []

    def get(self, key: Hashable) -> Any:
        """The value, which now counts as the latest used; or None."""
        with _lock:
            if (entry := self._entries.get(key)) is None:
                return None
            self._entries.move_to_end(key)
            return entry[0]

    def scope(self, owner: object) -> object:
        """For entries that only `owner` can ask for. Once it is gone, the next `put` frees them."""
        weakref.finalize(owner, self._ended.append, scope := object())
        return scope

    def put(self, key: Hashable, value: Any, nbytes: int = 0, scope: object = None) -> None:
        with _lock:
            while self._ended:  # not in the finaliser, which may run in the middle of any method
                ended = self._ended.pop()
                for unwanted in [k for k, entry in self._entries.items() if entry[2] is ended]:
                    self._drop(unwanted)
            self._drop(key)
            self._entries[key] = value, nbytes + _ENTRY_BYTES, scope
            self.size += nbytes + _ENTRY_BYTES
            while self.size > self.budget and len(self._entries) > 1:
                self._drop(next(iter(self._entries)))

    @contextmanager
    def dropping_unused(self) -> Iterator[None]:
        """On leaving, only the entries that were used within it are left."""
        self.put(mark := object(), None)
        yield
        with _lock:
            while mark in self._entries:
                self._drop(next(iter(self._entries)))

    def _drop(self, key: Hashable) -> None:
        self.size -= self._entries.pop(key, (None, 0))[1]

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts empty."""
        return Cache, (self.budget,)
