"""Drawing a word for a gap from n-gram tables, with no pass over the vocabulary.

The distribution is a mixture of lists: the words seen after each length of context, all words, and
the words seen before the word on the right. A list's weights are integers, so the chance of a draw
is exactly the one reported, however rare the word.
"""

import jax
import numpy as np
from jax import Array

from cgmh.lm.ngram.tables import Branches, NgramTables
from cgmh.mcmc.arrays import Key, Module, bits, fori_loop, take, take_along, xp

_BITS = 30  # every list's weights sum to 2 ** _BITS
_SHARES = (0.1, 0.6)  # the least and most of what is left that a context takes from shorter ones


class WeightedLists(Module):
    """Lists end to end, each a distribution over its own places."""

    sums: Array
    """Running sums of the weights, from 0. They wrap round, which differences do not mind."""

    def __init__(self, offsets: np.ndarray, log_weights: np.ndarray) -> None:
        weights = _integers(offsets, log_weights)
        self.sums = jax.device_put(np.pad(weights.cumsum(dtype=np.uint32), (1, 0)))

    def find(self, points: Array, low: Array, end: Array, longest: int) -> Array:
        """From random bits, a place in each of the lists that run from `low` up to `end`."""
        sums = xp.asarray(self.sums)
        base, point = sums[low], points >> (32 - _BITS)

        def halve(_: int, bounds: tuple[Array, Array]) -> tuple[Array, Array]:
            low, high = bounds
            middle = low + (high - low) // 2
            after = sums[middle] - base <= point
            return xp.where(after, middle, low), xp.where(after, high, middle)

        return fori_loop(0, longest.bit_length(), halve, (low, end))[0]

    def weights(self, places: Array) -> Array:
        sums = xp.asarray(self.sums)
        return sums[places + 1] - sums[places]


class NgramLists(Module):
    """All lists end to end: the levels', the predecessors', and last the vocabulary."""

    words: Array
    weighted: WeightedLists

    def __init__(self, tables: NgramTables) -> None:
        tables = jax.tree.map(np.asarray, tables)
        unigrams, before = tables.unigrams, tables.predecessors
        every = np.arange(len(unigrams))
        # The marks are no words, so they get next to nothing.
        marks = np.where((every == tables.start) | (every == tables.end), -50, 0)
        parts = [(level.offsets, level.words, level.values) for level in tables.levels]
        parts.append((before.offsets, before.words, before.values + unigrams[before.words]))
        parts.append((np.zeros(1, int), every, unigrams))
        self.words = jax.device_put(
            np.concatenate([words for _, words, _ in parts], dtype=np.int32)
        )
        firsts = np.cumsum([0, *(len(words) for _, words, _ in parts)])
        self.weighted = WeightedLists(
            np.concatenate([first + part[0] for first, part in zip(firsts, parts, strict=False)]),
            np.concatenate([values + marks[words] for _, words, values in parts]),
        )


def _integers(offsets: np.ndarray, log_weights: np.ndarray) -> np.ndarray:
    sizes = np.diff(np.append(offsets, len(log_weights)))
    sizes = sizes[sizes > 0]
    firsts, weights = sizes.cumsum() - sizes, np.exp(np.asarray(log_weights, float).clip(-200))
    scales = ((1 << _BITS) - sizes) / np.add.reduceat(weights, firsts)
    integers = (weights * scales.repeat(sizes)).astype(np.int64) + 1
    integers[firsts] += (1 << _BITS) - np.add.reduceat(integers, firsts)
    return integers.astype(np.uint32)


class GapLists(Module):
    """The mixture for each of a batch of gaps, on the model's word numbers."""

    tables: NgramTables
    lists: NgramLists
    parents: list[Array]
    lows: Array
    ends: Array
    """With `lows`, each list's range, with the axes (gap, list)."""
    shares: Array

    def __init__(
        self, tables: NgramTables, lists: NgramLists, words: Array, gaps: Array, backward: float
    ) -> None:
        """`words` is padded with </s>. The words seen before the right get the share `backward`."""
        self.tables, self.lists = tables, lists
        right = take_along(words, gaps[:, None], tables.end)
        self.parents = [*tables.contexts(words, gaps), right[:, 0]]
        ranges = [
            xp.stack(branches.range(parents)) + first
            for branches, parents, first in zip(
                self._branches, self.parents, self._firsts, strict=False
            )
        ]
        vocabulary = np.array([[self._firsts[-1]], [len(lists.words)]], np.int32)
        ranges.append(xp.broadcast_to(vocabulary, (2, len(gaps))))
        self.lows, self.ends = xp.stack(ranges, -1)

        seen = (self.ends > self.lows).astype(xp.float32)
        shares = [backward * seen[:, -2]]
        left = 1 - shares[0]
        for level, backoff in reversed([*enumerate(tables.backoffs)]):
            kept = xp.clip(-xp.expm1(take(backoff, self.parents[level])), *_SHARES)
            shares.insert(0, left * kept * seen[:, level])
            left -= shares[0]
        self.shares = xp.stack([*shares, left], -1)

    def draw(self, key: Key, count: int) -> Array:
        """Independent words, with the axes (gap, draw)."""
        choices, points = bits(key, (2, len(self.shares), count))
        levels = choices.astype(xp.float32) / 2.0**32
        chosen = (levels[..., None] >= self.shares.cumsum(-1)[:, None, :-1]).sum(-1)
        low, end = (xp.take_along_axis(a, chosen, 1) for a in (self.lows, self.ends))
        places = self.lists.weighted.find(points, low, end, len(self.tables.unigrams))
        return take(self.lists.words, places)

    def probs(self, words: Array) -> Array:
        """The chance of each word, given with the axes (gap, word)."""
        nodes = [
            branches.find(parents[:, None], words)
            for branches, parents in zip(self._branches, self.parents, strict=True)
        ]
        found = xp.stack([*nodes, words], -1)
        at = found + np.array(self._firsts, np.int32)
        weights = xp.where(found >= 0, self.lists.weighted.weights(at), 0)
        return (weights * self.shares[:, None]).sum(-1) / 2.0**_BITS

    @property
    def _branches(self) -> list[Branches]:
        return [*self.tables.levels, self.tables.predecessors]

    @property
    def _firsts(self) -> list[int]:
        return np.cumsum([0, *(len(branches.words) for branches in self._branches)]).tolist()
