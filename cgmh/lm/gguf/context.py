"""A llama.cpp context whose sequences share their prefixes' keys and values.

The cache is unified: a cell holds a token, and belongs to any number of the 256 sequences. So a new
sequence takes over the longest prefix that an earlier one has, and nothing is copied.
"""

import ctypes
import weakref
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import llama_cpp
import numpy as np

from cgmh.clock import check_time
from cgmh.errors import ModelError
from cgmh.lm.cache import USUAL_BUDGET
from cgmh.lm.scorer import Tokens
from cgmh.text.words import shared_length

MAX_LEAVES = 128
"""How many sequences one call can leave for the next to extend, with room for as many others."""
_SEQUENCES = 256
_LEAVES_A_BATCH = 64
_TOKENS_A_PASS = 128
_CELL_STEP = 256
_NO_ROOM = 1  # from llama_decode


class Stem(NamedTuple):
    """The opening of a prompt, with its keys and values as llama.cpp saves them."""

    tokens: Tokens
    state: bytes


class _Full(Exception):
    pass


class Context:
    def __init__(self, model: Any, width: int, threads: int, offload: bool) -> None:
        self._model, self._width = model, width
        self._settings = settings = llama_cpp.llama_context_default_params()
        settings.n_threads = settings.n_threads_batch = threads
        settings.n_batch = settings.n_ubatch = max(_TOKENS_A_PASS, _SEQUENCES)
        settings.n_seq_max, settings.kv_unified, settings.swa_full = _SEQUENCES, True, True
        settings.offload_kqv = settings.op_offload = offload
        self._batch = llama_cpp.llama_batch_init(_TOKENS_A_PASS, 0, _SEQUENCES)
        weakref.finalize(self, llama_cpp.llama_batch_free, self._batch).atexit = False
        heads = llama_cpp.llama_model_n_head_kv(model) / llama_cpp.llama_model_n_head(model)
        numbers = llama_cpp.llama_model_n_embd(model) * llama_cpp.llama_model_n_layer(model)
        self._cell_bytes = 4 * numbers * heads
        self._held: dict[Tokens, int] = {}
        """Each sequence's number, the least recently used first."""
        self._cells = 0
        self._free: Any = None
        self.tokens_forwarded = 0

    def clear(self, budget: float = USUAL_BUDGET) -> None:
        """Forget every sequence, and have as many cells as fit in `budget` bytes."""
        self._reset(int(np.clip(budget / self._cell_bytes // _CELL_STEP, 1, 32)) * _CELL_STEP)

    def _reset(self, cells: int) -> None:
        self._held = {}
        if cells != self._cells:
            if self._free:
                self._free()
            self._cells, self._settings.n_ctx = 0, cells
            self._context = llama_cpp.llama_init_from_model(self._model, self._settings)
            if not self._context:
                raise ModelError(
                    f"llama.cpp has no memory for {cells:,} tokens; "
                    "use a smaller model, a shorter prompt or fewer sequences"
                )
            self._free = weakref.finalize(self, _free, self._context, self._model)
            self._free.atexit, self._cells = False, cells
            self._memory = llama_cpp.llama_get_memory(self._context)
        llama_cpp.llama_memory_clear(self._memory, False)

    def read(self, tokens: Tokens) -> Stem:
        """In an empty context, which it leaves as it was."""
        if not tokens:
            return Stem((), b"")
        cells = self._cells
        self.logits([tokens])
        number = self._held[tokens]
        size = llama_cpp.llama_state_seq_get_size(self._context, number)
        state = (ctypes.c_uint8 * size)()
        llama_cpp.llama_state_seq_get_data(self._context, state, size, number)
        self._reset(cells)
        return Stem(tokens, bytes(state))

    def logits(self, sequences: Sequence[Tokens], stem: Stem | None = None) -> np.ndarray:
        """For the token after each. All of them open with the stem, if there is one."""
        rows = np.empty((len(sequences), self._width), np.float32)
        places: dict[Tokens, list[int]] = {}
        for place, tokens in enumerate(sequences):
            places.setdefault(tokens, []).append(place)
        ordered = sorted(places)
        leaves = [a for a, b in pairwise([*ordered, ()]) if b[: len(a)] != a]
        if not self._cells:
            self.clear()
        for first in range(0, len(leaves), _LEAVES_A_BATCH):
            while True:
                try:
                    self._restore(stem)
                    self._extend(leaves[first : first + _LEAVES_A_BATCH], places, rows)
                    break
                except _Full:
                    self._make_room(leaves)
        return rows

    def _restore(self, stem: Stem | None) -> None:
        if not stem or _closest(sorted(self._held), stem.tokens)[0] == len(stem.tokens):
            return
        (number,), size = self._vacant(1), len(stem.state)
        state = ctypes.cast(stem.state, ctypes.POINTER(ctypes.c_uint8))  # type: ignore[arg-type]
        if not llama_cpp.llama_state_seq_set_data(self._context, state, size, number):
            raise _Full
        self._held[stem.tokens] = number

    def _extend(self, leaves: list[Tokens], places: dict[Tokens, list[int]], rows: Any) -> None:
        """Gives each leaf a sequence, and fills the rows that lie on its way, leaving `places`."""
        numbers, held = self._vacant(len(leaves)), sorted(self._held)
        new: dict[Tokens, list[int]] = {}
        """The path to each token to be read, and the sequences that it belongs to."""
        sources, shortest = [], min(map(len, places), default=0)
        try:
            for leaf, number in zip(leaves, numbers, strict=True):
                kept, source = _closest(held, leaf)
                wanted = (end - 1 for end in range(shortest, kept + 1) if leaf[:end] in places)
                if kept := next(wanted, kept):
                    llama_cpp.llama_memory_seq_cp(self._memory, self._held[source], number, 0, kept)
                    sources.append((source, leaf))
                for end in range(kept + 1, len(leaf) + 1):
                    new.setdefault(leaf[:end], []).append(number)
            paths = [*new]
            for first in range(0, len(paths), _TOKENS_A_PASS):
                part = {path: new[path] for path in paths[first : first + _TOKENS_A_PASS]}
                self._decode(part, places, rows)
        except _Full:
            for number in numbers:
                self._remove(number)
            raise
        for source, leaf in sources:
            if source in self._held and leaf[: len(source)] == source:  # the leaf has all its cells
                self._remove(self._held.pop(source))
            elif source in self._held:
                self._held[source] = self._held.pop(source)
        for leaf, number in zip(leaves, numbers, strict=True):
            if leaf in self._held:
                self._remove(self._held.pop(leaf))
            self._held[leaf] = number
        for path in paths:
            places.pop(path, None)

    def _decode(self, new: dict[Tokens, list[int]], places: dict[Tokens, Any], rows: Any) -> None:
        check_time()
        batch = self._batch
        batch.n_tokens = len(new)
        for at, (path, numbers) in enumerate(new.items()):
            batch.token[at], batch.pos[at] = path[-1], len(path) - 1
            batch.logits[at], batch.n_seq_id[at] = path in places, len(numbers)
            for place, number in enumerate(numbers):
                batch.seq_id[at][place] = number
        if (status := llama_cpp.llama_decode(self._context, batch)) == _NO_ROOM:
            raise _Full
        if status:
            raise ModelError(f"llama.cpp failed with the status {status}; it may be out of memory")
        self.tokens_forwarded += len(new)
        for at, path in enumerate(new):
            if path in places:
                logits = llama_cpp.llama_get_logits_ith(self._context, at)
                rows[places[path]] = np.ctypeslib.as_array(logits, (self._width,))

    def _vacant(self, count: int) -> list[int]:
        while len(self._held) + count > _SEQUENCES:
            self._remove(self._held.pop(next(iter(self._held))))
        numbers = sorted({*range(_SEQUENCES)} - {*self._held.values()})[:count]
        for number in numbers:  # Ctrl-C may have left it cells
            self._remove(number)
        return numbers

    def _make_room(self, leaves: list[Tokens]) -> None:
        """Drop the sequences that these leaves do not need, or else double the cells."""
        held = sorted(self._held)
        needed = {_closest(held, leaf)[1] for leaf in leaves[:MAX_LEAVES]}
        spare = [tokens for tokens in held if tokens not in needed]
        for tokens in spare:
            self._remove(self._held.pop(tokens))
        if not spare:
            self._reset(2 * self._cells)

    def _remove(self, number: int) -> None:
        llama_cpp.llama_memory_seq_rm(self._memory, number, -1, -1)


def _free(context: Any, model: Any) -> None:
    """Being an argument keeps the model until its context has gone."""
    llama_cpp.llama_free(context)


def _closest(held: list[Tokens], tokens: Tokens) -> tuple[int, Tokens]:
    """How many tokens the closest of some sorted sequences shares with these, and that sequence."""
    at = bisect_left(held, tokens)
    neighbours = held[max(at - 1, 0) : at + 1]
    return max(((shared_length(own, tokens), own) for own in neighbours), default=(0, ()))
