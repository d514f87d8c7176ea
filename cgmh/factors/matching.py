"""Finding phrases in rows of word numbers."""

from collections.abc import Sequence

import numpy as np
from jax import Array

from cgmh.mcmc.arrays import pad, xp
from cgmh.text.lexicon import NO_WORD, padded


def phrase_table(phrases: Sequence[Sequence[int]], rows: int) -> np.ndarray:
    """One phrase a row, in at least `rows` rows. Those left over match nothing."""
    shape = padded(len(phrases), rows), padded(max(map(len, phrases), default=1), 2)
    table = np.full(shape, NO_WORD, np.int32)
    table[:, 0] = -1
    for row, phrase in zip(table, phrases, strict=False):
        row[: len(phrase)] = phrase
    return table


def occurrences(ids: Array, table: Array) -> Array:
    """Whether a phrase starts at a position, with the axes (sentence, position, phrase)."""
    width, longest = ids.shape[1], table.shape[1]
    windows = pad(ids, 0, longest)[:, np.arange(width)[:, None] + np.arange(longest)]
    return ((windows[:, :, None] == table) | (table == NO_WORD)).all(-1)


def log_indicator(satisfied: Array) -> Array:
    """The score of a hard factor: 0 where it is satisfied, and −∞ elsewhere."""
    return xp.where(satisfied, 0.0, -xp.inf)
