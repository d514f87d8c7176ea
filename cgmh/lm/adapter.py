"""Python functions of words, as functions of arrays that kernels can call."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Protocol

import equinox as eqx
import jax
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from cgmh.lm.cache import Cache
from cgmh.mcmc.arrays import Key, Module, is_numpy, take
from cgmh.mcmc.host import Handle, HostFunction
from cgmh.text.lexicon import NO_WORD, Lexicon
from cgmh.text.rendering import respelled
from cgmh.text.words import Words

SlotLogits = Callable[[Array, Array], Array]
"""(sentences, a gap in each) to a row over the lexicon: how well each word would fill the gap."""


class Gaps(Protocol):
    """A distribution over words for each of a batch of gaps. Arrays have the axes (gap, word)."""

    def draw(self, key: Key, count: int) -> Array:
        """Independent draws. One may fail and give "no word", which is then no candidate."""

    def log_probs(self, words: Array) -> Array:
        """The chance that a draw gives each word."""


_SCORES_BUDGET = 64 << 20


def on_host(
    score: Callable[[Sequence[Words]], ArrayLike], lexicon: Lexicon, reads_tokens: bool = False
) -> HostFunction:
    """`score` sees texts in batches, and never an empty row, which scores 0. Unless it
    `reads_tokens`, all spellings of a text are one to it.

    A text keeps its first score for as long as it is among the last 200,000 or so.
    """
    cache = Cache(_SCORES_BUDGET)

    def cached(ids: np.ndarray) -> np.ndarray:
        distinct, index = distinct_rows(ids)
        texts = lexicon.decode_checked(distinct)
        texts = texts if reads_tokens else [words and respelled(words) for words in texts]
        scores = {words: cache.get(words) for words in texts if words}
        if new := [words for words, found in scores.items() if found is None]:
            for words, found in zip(new, np.asarray(score(new)).tolist(), strict=True):
                scores[words] = found
                cache.put(words, found)
        values = [scores[words] if words else -np.inf for words in texts]
        return np.where(distinct[:, 0] == NO_WORD, 0.0, values)[index]

    return HostFunction(cached)


def slots_on_host(
    rank: Callable[[list[tuple[Words, Words]]], np.ndarray], lexicon: Lexicon
) -> SlotLogits:
    """`rank` gets the words on the left and on the right of each distinct gap."""

    def ranked(ids: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        distinct, index = distinct_rows(np.column_stack([ids, gaps]))
        left = np.arange(ids.shape[1]) < distinct[:, -1:]
        sides = (lexicon.decode(distinct[:, :-1] * side) for side in (left, ~left))
        return rank([*zip(*sides, strict=True)])[index]

    return eqx.Partial(HostFunction(ranked), trailing=(lexicon.size,))


class WordTable(Module):
    """A value for each word number, even one that the lexicon has grown by since.

    Those are past the end of `table`, and arise only in NumPy. `value` is asked for the words
    among them, and other entries count as "no word".
    """

    table: Array
    _later: Handle

    def __init__(self, table: Any, value: Callable[[str], object], lexicon: Lexicon) -> None:
        self.table = table

        def later(number: int) -> object:
            (words,) = lexicon.decode([[number]])
            return value(words[0]) if words and type(words) is tuple else table[NO_WORD]

        self._later = Handle(cache(later))

    def __getitem__(self, ids: Array) -> Array:
        if not (is_numpy() and (later := ids >= len(self.table)).any()):
            return take(self.table, ids)
        values = take(self.table, ids * ~later)
        values[later] = [*map(self._later.run, ids[later].tolist())]
        return values


def scores_any_word(term: Any) -> bool:
    """Whether a bound factor can read words that the lexicon gains later."""
    leaves = jax.tree.leaves(term, is_leaf=lambda node: isinstance(node, WordTable))
    return isinstance(term, HostFunction) or any(isinstance(leaf, WordTable) for leaf in leaves)


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` by rows, many times faster for comparing each row as bytes."""
    keys = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return rows[first], index
