"""Drawing the next word in proportion to p(word | context) · tilt(the word's cell).

A back-off model is a sum of lists: the unigrams, and for each length of context what its n-grams
have beyond the shorter context's share. A short list is read whole. A long one is summed by cell in
advance, so a draw makes no pass over the vocabulary.
"""

from typing import Any

import equinox as eqx
import jax
import numpy as np
from jax import Array

from cgmh.lm.adapter import WordTable
from cgmh.lm.ngram.draws import WeightedLists
from cgmh.lm.ngram.tables import Branches, NgramTables
from cgmh.mcmc.arrays import Key, Module, bits, in_numpy, pad, take, xp

_SHORT = 16  # words in a list, unless the long ones' sums would then be too many
_MAX_SUMS = 1 << 24
_MIN_LOG_BACKOFF, _MIN_LOG_UNIGRAM = -10.0, -40.0  # so that float32 holds their product
_BLOCK = 16


def surpluses(tables: NgramTables) -> list[Array]:
    """For each level's n-grams, p(w | context) − backoff · p(w | the shorter context).

    That is never negative under interpolation. Where it is, it counts as 0, and a draw only
    approximates the model.
    """
    found, lower = [], np.asarray(tables.unigrams)
    suffixes: Any = None  # each n-gram without its first word, as a node
    for n, (level, backoffs) in enumerate(zip(tables.levels, tables.backoffs, strict=True)):
        sizes, values = np.diff(level.offsets), np.asarray(level.values)
        parents = np.arange(len(sizes), dtype=np.int32).repeat(sizes)
        words: Any = np.asarray(level.words)[: len(parents)]
        with in_numpy():
            suffixes = tables.levels[n - 1].find(suffixes[parents], words) if n else words
        shorter = np.exp(np.asarray(backoffs)[parents] + lower[suffixes]) * (suffixes >= 0)
        surplus = np.maximum(np.exp(values[: len(parents)]) - shorter, 0)
        found.append(jax.device_put(np.pad(surplus, (0, level.widest))))
        lower = values
    return found


class TiltedLists(Module):
    """A model's lists on a lexicon's word numbers, for one division of its words into cells."""

    tables: NgramTables
    surpluses: list[Array]
    numbers: WordTable
    own: Array
    """The inverse of `numbers`, or −1."""
    unigrams: Array
    cells: Array
    """With `unigrams`, by word. The last cell is for what the lexicon lacks."""
    rows: list[Array]
    """For each level, each context's row of `sums`. Row 0 is empty, and row 1 the unigrams'."""
    sums: Array
    """With the axes (list, cell)."""
    starts: Array
    words: Array
    """The long lists again, each in the order of its cells. `starts` finds a cell of a list."""
    within_cells: WeightedLists
    short: int = eqx.field(static=True)

    def __init__(
        self,
        tables: NgramTables,
        surpluses: list[Array],
        numbers: WordTable,
        own: np.ndarray,
        log_unigrams: np.ndarray,
        cells: np.ndarray,
        count: int,
    ) -> None:
        """`count` is more than the number of cells in use."""
        self.tables, self.surpluses, self.numbers = tables, surpluses, numbers
        unigrams = np.exp(np.maximum(log_unigrams, _MIN_LOG_UNIGRAM))
        cells = np.pad(cells, (0, len(unigrams) + 1 - len(cells)), constant_values=count - 1)
        self.own, self.unigrams, self.cells = jax.device_put((own, unigrams, cells.astype("i4")))

        sizes, self.short = [np.diff(level.offsets) for level in tables.levels], _SHORT
        while count * sum((each > self.short).sum() for each in sizes) > _MAX_SUMS:
            self.short *= 2
        parts = [(np.ones(len(unigrams), int), np.arange(len(unigrams)), unigrams)]
        self.rows, used = [], 2
        for level, surplus, size in zip(tables.levels, surpluses, sizes, strict=True):
            long = size > self.short
            rows = (used - 1 + long.cumsum(dtype=np.int32)) * long
            at = np.flatnonzero(long.repeat(size))
            words = own[np.asarray(level.words)[at]]
            parts.append((rows[long].repeat(size[long]), words, np.asarray(surplus)[at]))
            self.rows.append(jax.device_put(rows))
            used += int(long.sum())

        rows, words, weights = map(np.concatenate, zip(*parts, strict=True))
        places = rows * count + cells[words]
        order = np.argsort(places, kind="stable")
        starts = np.pad(np.bincount(places, minlength=used * count).cumsum(), (1, 0))
        sums = np.bincount(places, weights, used * count).reshape(used, count)
        self.sums = jax.device_put(sums.astype(np.float32))
        self.starts, self.words = jax.device_put((starts.astype("i4"), words[order].astype("i4")))
        self.within_cells = WeightedLists(starts[:-1], np.log(weights[order] + 1e-30))

    def draw(
        self, key: Key, ids: Array, lengths: Array, log_tilts: Array, forced: Array
    ) -> tuple[Array, Array, Array]:
        """The word after each row, its log p, and the log of its chance to be drawn.

        `log_tilts` has the axes (row, cell). The word is `forced` wherever that is not negative.
        """
        tables, batch, tilts = self.tables, xp.arange(len(ids)), xp.exp(log_tilts)
        contexts = tables.contexts(self.numbers[ids], lengths)
        shares = self._shares(contexts, len(ids))
        rows = [xp.ones(len(ids), np.int32), *map(take, self.rows, contexts)]

        # The options are the cells of all the long lists together, and each word of a short one.
        by_cell = sum(
            take(self.sums, row) * s[:, None] for row, s in zip(rows, shares, strict=True)
        )
        options, listed = [by_cell * tilts], [xp.zeros((len(ids), 1), np.int32)]
        for n, (level, context) in enumerate(zip(tables.levels, contexts, strict=True)):
            words, weights = self._short_list(level, self.surpluses[n], context)
            tilt = xp.take_along_axis(tilts, take(self.cells, words), 1)
            options.append(weights * tilt * shares[n + 1][:, None])
            listed.append(words)

        noise = bits(key, (4, len(ids)))
        chances = (noise[:3] >> 8).astype(np.float32) / 2.0**24
        option, total = _drawn_in_blocks(xp.concatenate(options, 1), chances)
        count = tilts.shape[1]
        cell = xp.minimum(option, count - 1)
        from_long = self._within(cell, xp.stack(rows, 1), xp.stack(shares, 1), chances[2], noise[3])
        from_short = xp.concatenate(listed, 1)[batch, xp.maximum(option - count + 1, 0)]
        word = xp.maximum(xp.where(option < count, from_long, from_short), 0)
        word = xp.where(forced < 0, word, forced)

        log_p, weight = self._scores(contexts, shares, word)
        log_tilt = log_tilts[batch, take(self.cells, word)]
        return word, log_p, xp.log(weight) + log_tilt - xp.log(total)

    def _shares(self, contexts: list[Array], size: int) -> list[Array]:
        """Of each list, from the unigrams up: the product of the longer contexts' back-offs."""
        shares = [xp.ones(size, np.float32)]
        for backoffs, context in zip(self.tables.backoffs[::-1], contexts[::-1], strict=True):
            log_backoff = xp.maximum(take(backoffs, context), _MIN_LOG_BACKOFF)
            shares.insert(0, shares[0] * xp.exp(log_backoff))
        return shares

    def _within(
        self, cell: Array, rows: Array, shares: Array, chance: Array, noise: Array
    ) -> Array:
        """A word of each cell: first one of the long lists, and then a place in it."""
        chosen = _drawn(take(self.sums, (rows, cell[:, None])) * shares, chance)
        place = rows[xp.arange(len(rows)), chosen] * self.sums.shape[1] + cell
        low, end = take(self.starts, place), take(self.starts, place + 1)
        longest = max(len(self.unigrams), len(self.tables.unigrams))
        rank = self.within_cells.find(noise, low, end, longest)
        return take(self.words, xp.minimum(rank, end - 1))

    def _short_list(self, level: Branches, surplus: Array, context: Array) -> tuple[Array, Array]:
        """Its words and their weights, which are all 0 if it is long."""
        low, end = (bound[:, None] for bound in level.range(context))
        at = low + xp.arange(min(self.short, level.widest))
        weights = xp.where((at < end) & (end - low <= self.short), take(surplus, at), 0)
        return take(self.own, take(level.words, at)), weights

    def _scores(
        self, contexts: list[Array], shares: list[Array], word: Array
    ) -> tuple[Array, Array]:
        """A word's log p, and its weight in all the lists."""
        tables, number = self.tables, self.numbers[word]
        listed = take(self.own, number) == word  # of a word's spellings, only one is
        log_p, weight = take(tables.unigrams, number), shares[0] * take(self.unigrams, word)
        for n, (level, context) in enumerate(zip(tables.levels, contexts, strict=True)):
            node = level.find(context, number)
            backed_off = log_p + take(tables.backoffs[n], context)
            log_p = xp.where(node >= 0, take(level.values, node), backed_off)
            weight += (listed & (node >= 0)) * shares[n + 1] * take(self.surpluses[n], node)
        return log_p, weight


def _drawn_in_blocks(weights: Array, chances: Array) -> tuple[Array, Array]:
    """An index in each row, and the row's total. Two short running sums are quicker than one."""
    blocks = pad(weights, 0, -weights.shape[1] % _BLOCK).reshape(len(weights), -1, _BLOCK)
    sums = blocks.sum(-1)
    block = _drawn(sums, chances[0])
    index = block * _BLOCK + _drawn(blocks[xp.arange(len(weights)), block], chances[1])
    return xp.minimum(index, weights.shape[1] - 1), sums.sum(-1)


def _drawn(weights: Array, chances: Array) -> Array:
    sums = weights @ np.tri(weights.shape[-1], dtype=np.float32).T
    return (sums[:, :-1] <= chances[:, None] * sums[:, -1:]).sum(-1)
