"""Proposing whole sentences from n-gram tables, in compiled code, with no pass over the words."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import Array

from cgmh.factors.lookahead import Lookahead
from cgmh.lm.ngram.draws import WeightedLists
from cgmh.mcmc.arrays import Key, Module, bits, fori_loop, pad, take, xp
from cgmh.search.smc import FREE
from cgmh.text.lexicon import NO_WORD, Lexicon, padded

_SEEN_SHARES = 0.03, 0.85
_END_SHARES = 0.01, 0.99
_LEAST_LOG_H = -60.0  # below the best cell's, so that float32 holds it
_BLOCK = 16


class SparseWriter(Module):
    """A word is one that was seen after the context, or is drawn from B(w | class before) · h.

    The first kind has the larger share where h matters little, and ψ is h itself. The tables have
    one of a few shapes, and those of states have a first axis for the lookahead's parts.
    """

    following: Callable[[Array, Array], Any]
    cells: Array
    classes: Array
    """With `cells`, by word."""
    bigram: Array
    """With the axes (class, cell), given that the sentence goes on."""
    next: Array
    accepts: Array
    log_values: Array
    """By class. It and `log_after` are multiplied by the part's power."""
    log_after: Array
    """By cell."""
    words: Array
    """In the order of their cells, where `ranks` finds a word and `starts` a cell."""
    ranks: Array
    starts: Array
    within_cells: WeightedLists

    end = NO_WORD
    most_particles = 1 << 14

    def __init__(self, lookahead: Lookahead, lexicon: Lexicon, following: Any) -> None:
        parts, (classes, cells) = lookahead.parts, lookahead.bigram.shape
        states = padded(max(len(part.table.states) for part in parts) + 1, 128)
        by_class, by_cell = (states, padded(classes, 256)), (states, padded(cells, 256))

        def stacked(arrays: list[np.ndarray], shape: tuple[int, ...], fill: float) -> Array:
            return jax.device_put(np.stack([_grown(array, shape, fill) for array in arrays]))

        def logs(values: np.ndarray, power: int) -> np.ndarray:
            powered = power * np.log(np.where(values > 0, values, 1))
            return np.where(values > 0, powered, -np.inf).astype(np.float32)

        def by_word(values: np.ndarray) -> Array:
            return jax.device_put(_grown(values.astype(np.int32), (lexicon.size,), 0))

        self.following = following
        self.cells, self.classes = by_word(lookahead.cells), by_word(lookahead.classes)
        bigram = lookahead.bigram * (np.arange(cells) > 0)
        bigram = (bigram / bigram.sum(1, keepdims=True)).astype(np.float32)
        self.bigram = jax.device_put(_grown(bigram, (by_class[1], by_cell[1]), 0))
        steps = [p.table.next[:, g] % states for p, g in zip(parts, lookahead.groups, strict=True)]
        self.next = stacked(steps, by_cell, states - 1)
        self.accepts = stacked([part.table.accepts for part in parts], (states,), False)
        values = [logs(h, part.power) for h, part in zip(lookahead.values, parts, strict=True)]
        self.log_values = stacked(values, by_class, -np.inf)
        after = [
            logs(lookahead.after(at, np.arange(len(part.table.states))), part.power)
            for at, part in enumerate(parts)
        ]
        for table in after:
            table[:, 0] = -np.inf
        self.log_after = stacked(after, by_cell, -np.inf)
        order = np.argsort(lookahead.cells, kind="stable")
        starts = np.searchsorted(lookahead.cells[order], np.arange(by_cell[1] + 1))
        self.words, self.ranks = by_word(order), by_word(np.argsort(order))
        self.starts = jax.device_put(starts.astype(np.int32))
        shares = _grown(np.log(lookahead.shares[order]), (lexicon.size,), 0)
        self.within_cells = WeightedLists(starts[: cells + 1], shares)

    def to_units(self, ids: Array) -> tuple[Array, Array]:
        return pad(ids, 0, 1), xp.ones(len(ids), bool)

    def to_ids(self, units: Array, width: int) -> Array:
        return units[:, :width]

    def start(self, units: Array, lengths: Array) -> Array:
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
        noise = bits(key, (7, len(units)))
        chances = (noise[:4] >> 8).astype(xp.float32) / 2.0**24
        seen, rows = self.following(units, lengths), xp.arange(len(units))

        plain = take(self.bigram, self._last_class(units, lengths))
        log_h: Any = sum(take(self.log_after, (part, carry[:, part])) for part in self._parts)
        top = log_h.max(-1, keepdims=True)
        steered = plain * xp.where(
            log_h > -xp.inf, xp.exp(xp.maximum(log_h - top, _LEAST_LOG_H)), 0
        )
        total = steered.sum(-1, keepdims=True)
        steered = steered / xp.where(total > 0, total, 1)
        seen_share = (xp.minimum(plain, steered) + plain * (steered > 0)).sum(-1) / 2
        seen_share = seen_share.clip(*_SEEN_SHARES)

        log_end = seen.model_log_probs(xp.full(len(units), NO_WORD))
        log_on = xp.log(-xp.expm1(xp.minimum(log_end, -1e-6))) + (xp.log(total) + top)[:, 0]
        may_end = take(self.accepts, (self._parts, carry)).all(-1) & (lengths > 0)
        ending = (1 / (1 + xp.exp(log_on - log_end))).clip(*_END_SHARES)
        ending = xp.where(log_on > -xp.inf, ending, 1) * may_end

        blocks = steered.reshape(len(units), -1, _BLOCK)  # two short running sums are quicker
        block = _drawn(blocks.sum(-1), chances[0])
        cell = block * _BLOCK + _drawn(blocks[rows, block], chances[1])
        low, end = take(self.starts, cell), take(self.starts, cell + 1)
        rank = self.within_cells.find(noise[4], low, end, len(self.words))
        drawn = xp.where(low < end, take(self.words, xp.minimum(rank, end - 1)), NO_WORD)
        drawn = xp.where(chances[2] < seen_share, seen.find(noise[5:, :, None])[:, 0], drawn)
        ends = chances[3] < ending
        word = xp.where(forced == FREE, xp.where(ends, NO_WORD, drawn), forced)

        q = steered[rows, take(self.cells, word)] * self.within_cells.probs(take(self.ranks, word))
        q = (1 - seen_share) * q + seen_share * xp.exp(seen.log_probs(word[:, None])[:, 0])
        missed = (forced == FREE) & ~ends
        q = xp.where(word == NO_WORD, ending * ~missed, (1 - ending) * q)
        return self._step(carry, word), word, seen.model_log_probs(word), xp.log(q)

    @property
    def _parts(self) -> np.ndarray:
        return np.arange(len(self.next))

    def _step(self, states: Array, words: Array) -> Array:
        return take(self.next, (self._parts, states, take(self.cells, words)[:, None]))

    def _last_class(self, units: Array, lengths: Array) -> Array:
        """With no word yet it finds the padding, whose class is the start's."""
        return take(self.classes, units[xp.arange(len(units)), lengths - 1])


def _drawn(weights: Array, chances: Array) -> Array:
    sums = weights @ np.tri(weights.shape[-1], dtype=np.float32).T
    return (sums[:, :-1] <= chances[:, None] * sums[:, -1:]).sum(-1)


def _grown(array: np.ndarray, shape: tuple[int, ...], fill: float) -> np.ndarray:
    widths = [(0, new - old) for new, old in zip(shape, array.shape, strict=True)]
    return np.pad(array, widths, constant_values=fill)
