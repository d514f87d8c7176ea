"""Sampling sequences without replacement, and with it."""

import math
from collections.abc import Sequence

import numpy as np

from cgmh.gumbel.truncated import shift_to_maximum
from cgmh.search.loop import Search
from cgmh.search.tree import Prefix, Tree, largest


class StochasticBeam(Search[Sequence[Prefix], np.ndarray]):
    """Gumbel-top-k over whole sequences, drawn top-down (Kool, van Hoof and Welling 2019).

    A prefix's key is the largest key of any sequence that it opens. So the k largest prefixes hold
    the k largest sequences, and the largest key ever dropped is the next sequence's: the threshold.
    """

    def __init__(self, tree: Tree, k: int, rng: np.random.Generator) -> None:
        self._tree, self._k, self._rng = tree, k, rng
        # A root fixed at 0 would sample just as well, and bias the estimators.
        self.keys = {Prefix(): rng.gumbel()}
        """The k largest, in order."""
        self.threshold = -math.inf
        self.finished: list[Prefix] = []

    def select(self, beams: Sequence[Prefix], scores: np.ndarray) -> list[Prefix]:
        # Blocks of tokens are one more level of the tree, so that few tokens need any noise.
        blocks = _in_blocks(scores)
        offsets, maxima = np.array([(beam.log_prob, self.keys[beam]) for beam in beams]).T
        block_keys = self._children(_log_masses(blocks), offsets, maxima)
        rows, columns = np.unravel_index(largest(block_keys.ravel(), self._k + 1), block_keys.shape)
        children = self._children(blocks[rows, columns], offsets[rows], block_keys[rows, columns])

        keys = np.append(children, [self.keys[leaf] for leaf in self.finished])
        best = largest(keys, self._k + 1)
        self.threshold = max([self.threshold, *keys[best[self._k :]].tolist()])
        self.keys = {}
        for at in best[: self._k].tolist():
            if at < children.size:
                block, place = divmod(at, blocks.shape[-1])
                row, token = rows[block], columns[block] * blocks.shape[-1] + place
                kept = self._tree.child(beams[row], token, scores[row])
            else:
                kept = self.finished[at - children.size]
            self.keys[kept] = float(keys[at])
        self.finished = [prefix for prefix in self.keys if prefix.leaf]
        return [prefix for prefix in self.keys if not prefix.leaf]

    def _children(self, scores: np.ndarray, offsets: np.ndarray, maxima: np.ndarray) -> np.ndarray:
        """Keys for each row's children, whose largest is their parent's."""
        gumbels = scores + self._rng.gumbel(size=scores.shape)
        return shift_to_maximum(gumbels, offsets[:, None], maxima[:, None])


def _in_blocks(scores: np.ndarray) -> np.ndarray:
    """Each row as a square, filled up with −∞."""
    rows, tokens = scores.shape
    side = math.isqrt(tokens - 1) + 1
    blocks = np.full((rows, side * side), -np.inf, scores.dtype)
    blocks[:, :tokens] = scores
    return blocks.reshape(rows, side, side)


def _log_masses(blocks: np.ndarray) -> np.ndarray:
    """logsumexp over the last axis, several times faster than SciPy's."""
    top = np.maximum(blocks.max(-1), np.finfo(blocks.dtype).min)
    with np.errstate(divide="ignore"):
        return top + np.log(np.exp(blocks - top[..., None]).sum(-1), dtype=float)


class Sampling(Search[Sequence[Prefix], np.ndarray]):
    """Independent draws. Those that share a prefix share a beam."""

    def __init__(self, tree: Tree, count: int, rng: np.random.Generator) -> None:
        self._tree, self._rng = tree, rng
        self._draws = {Prefix(): np.arange(count)}  # which draws each beam stands for
        self.finished: dict[int, Prefix] = {}
        """By the draw's number, which has nothing to do with its length."""

    def select(self, beams: Sequence[Prefix], scores: np.ndarray) -> list[Prefix]:
        for beam, row in zip(beams, scores, strict=True):
            draws, weights = self._draws.pop(beam), np.exp(row).astype(float)
            tokens = self._rng.choice(len(row), len(draws), p=weights / weights.sum())
            for token in np.unique(tokens):
                child = self._tree.child(beam, token, row)
                if child.leaf:
                    self.finished |= dict.fromkeys(draws[tokens == token].tolist(), child)
                else:
                    self._draws[child] = draws[tokens == token]
        return list(self._draws)
