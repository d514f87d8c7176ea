"""A back-off n-gram model as a trie of JAX arrays, with natural logs.

NumPy code reads the same arrays, through `take`.
"""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jax import Array
from numpy.typing import DTypeLike

from cgmh.lm.ngram.arpa import END, START, Arpa
from cgmh.lm.ngram.pair_index import PairIndex
from cgmh.mcmc.arrays import Module, fori_loop, is_numpy, pad, take, xp

_ABSENT = -1


def _stored(array: np.ndarray, dtype: DTypeLike) -> Array:
    return jax.device_put(array.astype(dtype))


class Branches(Module):
    """Words grouped by parent node and sorted within each group, with a value for each."""

    offsets: Array
    words: Array
    values: Array
    index: PairIndex
    widest: int = eqx.field(static=True)

    def __init__(
        self, parents: np.ndarray, words: np.ndarray, values: np.ndarray, nodes: int
    ) -> None:
        sizes = np.bincount(parents, minlength=nodes + 1)  # the extra, childless node is −1
        self.widest = max(int(sizes.max()), 1)
        self.offsets = _stored(np.r_[0, sizes.cumsum()], np.int32)
        self.words = _stored(np.pad(words, (0, self.widest)), np.int32)
        self.values = _stored(np.pad(values, (0, self.widest)), np.float32)
        self.index = PairIndex(parents, words)

    def find(self, parents: Array, words: Array) -> Array:
        """Each word's node under its parent, or −1."""
        low, end = self.range(parents)
        found = [
            xp.where((low <= at) & (at < end) & (take(self.words, at) == words), at, _ABSENT)
            for at in self.index.suspects(parents, words)
        ]
        return xp.maximum(*found)

    def overwrite(self, rows: Array, parents: Array) -> Array:
        """Rows over the vocabulary, each with the values of its parent's words put in."""
        low, end = self.range(parents)
        if not is_numpy():
            return jax.vmap(self._overwrite_row)(rows, low, end)
        # NumPy needs no fixed shapes, so it reads no more than each parent has.
        sizes, copy = end - low, np.array(rows)
        owners = np.arange(len(rows)).repeat(sizes)
        at = np.arange(len(owners)) + (end - sizes.cumsum())[owners]
        copy[owners, take(self.words, at)] = take(self.values, at)
        return xp.asarray(copy)

    def _overwrite_row(self, row: Array, low: Array, end: Array) -> Array:
        words, values = (
            jax.lax.dynamic_slice_in_dim(a, low, self.widest) for a in (self.words, self.values)
        )
        words = xp.where(xp.arange(self.widest) < end - low, words, len(row))
        return row.at[words].set(values, mode="drop")

    def range(self, parents: Array) -> tuple[Array, Array]:
        parents = xp.where(parents < 0, len(self.offsets) - 2, parents)
        return take(self.offsets, parents), take(self.offsets, parents + 1)


class NgramTables(Module):
    """Works on the model's own word numbers."""

    unigrams: Array
    levels: list[Branches]
    """Bigrams and up."""
    backoffs: list[Array]
    """Unigrams and up, each with a last entry of 0 for node −1."""
    predecessors: Branches
    """The bigrams again, grouped by their second word."""
    start: int = eqx.field(static=True)
    end: int = eqx.field(static=True)

    def __init__(self, model: Arpa) -> None:
        """Raises `LookupError` if an n-gram's context is not in the model."""
        size, ln10 = len(model.vocabulary), np.log(10)
        self.start, self.end = model.vocabulary.index(START), model.vocabulary.index(END)
        self.unigrams = _stored(model.levels[0].log_prob * ln10, np.float32)
        self.levels, backoffs = [], [model.levels[0].backoff]
        keys: list[np.ndarray] = []
        for level in model.levels[1:]:
            parents = level.grams[:, 0].astype(np.int64)
            for known, words in zip(keys, level.grams.T[1:], strict=False):
                wanted = parents * size + words
                parents = np.searchsorted(known, wanted)
                if (np.append(known, -1)[parents] != wanted).any():
                    raise LookupError(f"a {len(keys) + 2}-gram's context is not in it")
            key, order = np.unique(parents * size + level.grams[:, -1], return_index=True)
            self.levels.append(
                Branches(*np.divmod(key, size), level.log_prob[order] * ln10, len(backoffs[-1]))
            )
            keys.append(key)
            backoffs.append(level.backoff[order])
        self.backoffs = [_stored(np.append(b * ln10, 0), np.float32) for b in backoffs[:-1]]

        bigrams = model.levels[min(1, len(model.levels) - 1)]
        first, second = bigrams.grams.T[[0, -1]]
        order = np.unique(second.astype(np.int64) * size + first, return_index=True)[1]
        order = order[: len(order) if self.levels else 0]
        self.predecessors = Branches(
            second[order], first[order], bigrams.log_prob[order] * ln10, size
        )

    def log_probs(self, words: Array, lengths: Array, ended: bool = True) -> Array:
        """The log-probability of the first `lengths` words of each row and, if `ended`, of </s>."""
        words = pad(words, 0, 1).astype(xp.int32)
        opening = [self.start, *[_ABSENT] * len(self.levels)][:-1]
        start = [xp.full(len(words), node, xp.int32) for node in opening]
        longest = lengths.max() + ended

        def read(at: Array, word: Array, context_of: Callable[[int, Array], Array]) -> Any:
            """The n-grams that end at the places `at`, and the scores there."""
            word = xp.where(at < lengths, word, self.end)
            score, nodes = take(self.unigrams, word), [word]
            for n, (level, backoff) in enumerate(zip(self.levels, self.backoffs, strict=True)):
                context = context_of(n, nodes[-1])
                nodes.append(node := level.find(context, word))
                score = xp.where(
                    node >= 0, take(level.values, node), score + take(backoff, context)
                )
            return nodes[:-1], xp.where(at < lengths + ended, score, 0)

        def moved_on(n: int, nodes: Array) -> Array:
            return xp.concatenate([start[n][None], nodes])[:-1]

        if is_numpy():  # all places at once, since the cost is in the number of calls
            return read(xp.arange(longest)[:, None], words.T[:longest], moved_on)[1].sum(0)
        columns = words.T

        def add(at: Array, carry: tuple[list[Array], Array]) -> tuple[list[Array], Array]:
            contexts, total = carry
            nodes, score = read(at, columns[at], lambda n, _: contexts[n])
            return nodes, total + score

        # Word by word, so that the padding past the longest sentence costs nothing.
        return fori_loop(0, longest, add, (start, xp.zeros(len(words), xp.float32)))[1]

    def contexts(self, words: Array, gap: Array) -> list[Array]:
        """For each level, the node of the words before the gap that it is conditioned on.

        It takes one row and its gap, or a batch of them.
        """
        reach = len(self.levels)
        places = xp.asarray(gap)[..., None] + xp.arange(-reach, 0)
        before = xp.take_along_axis(words, xp.maximum(places, 0), -1).astype(xp.int32)
        history = xp.where(places < -1, _ABSENT, xp.where(places < 0, self.start, before))
        contexts, nodes = [], history  # the n-gram that ends at each place in the history
        for n, level in enumerate(self.levels, 1):
            contexts.append(nodes[..., -1])
            if n < reach:
                nodes = level.find(nodes[..., :-1], history[..., n:])
        return contexts

    def following(self, words: Array, gaps: Array) -> Array:
        """log p(w | the words before the gap), for each row and every word w."""
        rows = xp.broadcast_to(xp.asarray(self.unigrams), (len(words), len(self.unigrams)))
        contexts = self.contexts(words, gaps)
        for level, backoff, context in zip(self.levels, self.backoffs, contexts, strict=True):
            rows = level.overwrite(rows + take(backoff, context)[:, None], context)
        return rows

    def preceding(self, words: Array) -> Array:
        """log p(word | w) under the bigrams, for each of `words` and every word w."""
        nothing = xp.zeros(len(self.unigrams), xp.float32)
        backoffs = xp.asarray(self.backoffs[0])[:-1] if self.levels else nothing
        return self.predecessors.overwrite(take(self.unigrams, words)[:, None] + backoffs, words)
