"""A back-off n-gram model as a trie of JAX arrays, with natural logs."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from cgmh.lm.arpa import END, START, Arpa

_ABSENT = -1


class Branches(eqx.Module):
    """Words grouped by parent node and sorted within each group, with a value for each."""

    offsets: Array
    words: Array
    values: Array
    widest: int = eqx.field(static=True)

    def __init__(
        self, parents: np.ndarray, words: np.ndarray, values: np.ndarray, nodes: int
    ) -> None:
        sizes = np.bincount(parents, minlength=nodes + 1)  # the extra, childless node is −1
        self.widest = max(int(sizes.max()), 1)
        self.offsets = jnp.asarray(np.r_[0, sizes.cumsum()], jnp.int32)
        self.words = jnp.asarray(np.pad(words, (0, self.widest)), jnp.int32)
        self.values = jnp.asarray(np.pad(values, (0, self.widest)), jnp.float32)

    def find(self, parents: Array, words: Array) -> Array:
        """Each word's node under its parent, or −1, by binary search."""
        low, end = self._range(parents)

        def halve(_: int, bounds: tuple[Array, Array]) -> tuple[Array, Array]:
            low, high = bounds
            middle = (low + high) // 2
            after = (low < high) & (self.words[middle] < words)
            return jnp.where(after, middle + 1, low), jnp.where(after, high, middle)

        low, _ = jax.lax.fori_loop(0, self.widest.bit_length(), halve, (low, end))
        return jnp.where((low < end) & (self.words[low] == words), low, _ABSENT)

    def overwrite(self, row: Array, parent: Array) -> Array:
        """A row over the vocabulary, with the values of the parent's words put in."""
        low, end = self._range(parent)
        words, values = (
            jax.lax.dynamic_slice_in_dim(a, low, self.widest) for a in (self.words, self.values)
        )
        words = jnp.where(jnp.arange(self.widest) < end - low, words, len(row))
        return row.at[words].set(values, mode="drop")

    def _range(self, parents: Array) -> tuple[Array, Array]:
        parents = jnp.where(parents < 0, len(self.offsets) - 2, parents)
        return self.offsets[parents], self.offsets[parents + 1]


class NgramTables(eqx.Module):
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
        self.unigrams = jnp.asarray(model.levels[0].log_prob * ln10, jnp.float32)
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
        self.backoffs = [jnp.asarray(np.append(b * ln10, 0), jnp.float32) for b in backoffs[:-1]]

        bigrams = model.levels[min(1, len(model.levels) - 1)]
        first, second = bigrams.grams.T[[0, -1]]
        order = np.lexsort((first, second))[: len(first) if self.levels else 0]
        self.predecessors = Branches(
            second[order], first[order], bigrams.log_prob[order] * ln10, size
        )

    def log_probs(self, words: Array, lengths: Array, ended: bool = True) -> Array:
        """The log-probability of the first `lengths` words of each row and, if `ended`, of </s>."""
        at = jnp.arange(words.shape[1] + 2)
        words = jnp.pad(words, ((0, 0), (1, 1)), constant_values=self.start)
        words = jnp.where(at > lengths[:, None], self.end, words)
        scores, nodes = self.unigrams[words], words
        for level, backoff in zip(self.levels, self.backoffs, strict=True):
            contexts = jnp.pad(nodes[:, :-1], ((0, 0), (1, 0)), constant_values=_ABSENT)
            nodes = level.find(contexts, words)
            scores = jnp.where(nodes >= 0, level.values[nodes], scores + backoff[contexts])
        return jnp.where((at > 0) & (at <= lengths[:, None] + ended), scores, 0).sum(-1)

    def following(self, words: Array, gap: Array) -> Array:
        """log p(w | words[:gap]) for every word w."""
        reach = len(self.levels)
        history = jnp.concatenate(
            [jnp.full(reach, _ABSENT), jnp.array([self.start]), words]
        ).astype(jnp.int32)
        history = jax.lax.dynamic_slice_in_dim(history, gap + 1, reach)
        row, nodes = (
            self.unigrams,
            history,
        )  # nodes: the n-gram that ends at each place in the history
        for n, (level, backoff) in enumerate(zip(self.levels, self.backoffs, strict=True), 1):
            row = level.overwrite(row + backoff[nodes[-1]], nodes[-1])
            nodes = level.find(nodes[:-1], history[n:])
        return row

    def preceding(self, word: Array) -> Array:
        """log p(word | w) under the bigrams, for every word w."""
        row = self.unigrams[word] + (
            self.backoffs[0][:-1] if self.levels else jnp.zeros_like(self.unigrams)
        )
        return self.predecessors.overwrite(row, word)
