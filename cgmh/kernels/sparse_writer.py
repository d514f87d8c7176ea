"""Proposing whole sentences from n-gram tables, in compiled code, with no pass over the words."""

from typing import Any

import jax
import numpy as np
from jax import Array

from cgmh.lm.ngram.tilted import TiltedLists
from cgmh.lookahead.estimate import Lookahead
from cgmh.mcmc.arrays import Key, Module, fori_loop, pad, take, xp
from cgmh.text.lexicon import NO_WORD, Lexicon, padded

_MIN_LOG_H = -40.0  # below the best cell's, so that float32 holds it


class SparseWriter(Module):
    """q(w | prefix) ∝ p(w | prefix) · h(step(s, w), class(w)), and ψ is h itself.

    The tables have one of a few shapes, and those of states have a first axis for the lookahead's
    parts.
    """

    lists: TiltedLists
    classes: Array
    """By word."""
    next: Array
    log_values: Array
    """By class. It and `log_after` are multiplied by the part's power."""
    log_after: Array
    """By cell."""

    end = NO_WORD
    max_particles = 1 << 14

    def __init__(self, lookahead: Lookahead, lexicon: Lexicon, lm: Any) -> None:
        parts, (classes, cells) = lookahead.parts, lookahead.bigram.shape
        states = padded(max(len(part.table.states) for part in parts) + 1, 128)
        by_class, by_cell = (states, padded(classes, 256)), (states, padded(cells + 1, 16))

        def stacked(arrays: list[np.ndarray], shape: tuple[int, ...], fill: float) -> Array:
            return jax.device_put(np.stack([_grown(array, shape, fill) for array in arrays]))

        self.lists = lm.tilted_lists(lexicon, lookahead.cells, by_cell[1])
        self.classes = jax.device_put(_grown(lookahead.classes.astype("i4"), (lexicon.size,), 0))
        steps = [p.table.next[:, g] % states for p, g in zip(parts, lookahead.groups, strict=True)]
        self.next = stacked(steps, by_cell, states - 1)
        self.log_values = stacked(lookahead.log_values, by_class, -np.inf)
        after = [*map(lookahead.log_after, range(len(parts)))]
        self.log_after = stacked(after, by_cell, -np.inf)

    def to_units(self, ids: Array) -> tuple[Array, Array]:
        return pad(ids, 0, 1), xp.ones(len(ids), bool)

    def to_ids(self, units: Array, width: int) -> Array:
        return units[:, :width]

    def start(self, units: Array, lengths: Array, strata: int) -> Array:
        """The carry is the state in each part."""

        def read(at: Array, states: Array) -> Array:
            return xp.where((at < lengths)[:, None], self._step(states, units[:, at]), states)

        return fori_loop(0, lengths.max(), read, xp.zeros((len(units), len(self.next)), np.int32))

    def look(
        self, carry: Array, units: Array, lengths: Array, active: Array
    ) -> tuple[Array, Array]:
        places = self._parts, carry, self._last_class(units, lengths)[:, None]
        return carry, take(self.log_values, places).sum(-1)

    def extend(
        self, key: Key, carry: Array, units: Array, lengths: Array, forced: Array
    ) -> tuple[Array, Array, Array, Array]:
        log_h: Any = sum(take(self.log_after, (part, carry[:, part])) for part in self._parts)
        empty = (lengths == 0)[:, None] & (xp.arange(log_h.shape[1]) == NO_WORD)
        log_h = xp.where(empty, -xp.inf, log_h)
        relative = xp.maximum(log_h - log_h.max(-1, keepdims=True), _MIN_LOG_H)
        log_tilts = xp.where(log_h > -xp.inf, relative, -xp.inf)
        word, log_p, log_q = self.lists.draw(key, units, lengths, log_tilts, forced)
        return self._step(carry, word), word, log_p, log_q

    @property
    def _parts(self) -> np.ndarray:
        return np.arange(len(self.next))

    def _step(self, states: Array, words: Array) -> Array:
        return take(self.next, (self._parts, states, take(self.lists.cells, words)[:, None]))

    def _last_class(self, units: Array, lengths: Array) -> Array:
        """With no word yet it finds the padding, whose class is the start's."""
        return take(self.classes, units[xp.arange(len(units)), lengths - 1])


def _grown(array: np.ndarray, shape: tuple[int, ...], fill: float) -> np.ndarray:
    widths = [(0, new - old) for new, old in zip(shape, array.shape, strict=True)]
    return np.pad(array, widths, constant_values=fill)
