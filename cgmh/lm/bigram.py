"""A small model of a model: a bigram table over classes of units, from text that it wrote."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

Step = Callable[[np.ndarray], np.ndarray]
"""Texts of equal length, each one unit longer than in the last call, to the next unit's logits."""

_TEXTS_A_BATCH = 64
_PRIOR_ROWS = 0.5  # the unigram distribution counts as that many rows of each class
_FLAT_END = 0.05
_FLAT_SHARE = 0.01  # so that no unit has probability 0


class ClassBigram(NamedTuple):
    """B(unit | class before) = table[class before, classes[unit]] · shares[unit].

    Class 0 is the end of the sentence and, as the class before, its start.
    """

    classes: np.ndarray
    shares: np.ndarray
    table: np.ndarray

    def with_own_classes(self, units: Sequence[int]) -> "ClassBigram":
        """The same probabilities, with a class to itself for each of the units."""
        marks = np.zeros(len(self.classes), np.int64)
        marks[list(units)] = 1 + np.arange(len(units))
        _, first, classes = np.unique(marks * len(self.table) + self.classes, True, True)
        old, mass = self.classes[first], np.bincount(classes, self.shares)
        return ClassBigram(classes, self.shares / mass[classes], self.table[old][:, old] * mass)

    def with_line_breaks(self, weights: Mapping[int, float]) -> "ClassBigram":
        """These units get class 1, which takes half of the end's probability and is a start too."""
        if not weights:
            return self
        classes, shares = self.classes + (self.classes > 0), self.shares.copy()
        classes[[*weights]], shares[[*weights]] = 1, [*weights.values()]
        used, classes = np.unique(classes, return_inverse=True)
        old = np.maximum(used - 1, 0)
        table = self.table[old][:, old] * np.where(old, 1, 0.5)
        return ClassBigram(classes, shares / np.bincount(classes, shares)[classes], table)

    def coarsened(self, kept: int, units: Sequence[int]) -> "ClassBigram":
        """With one class for all but the first `kept`, and those of the units."""
        count = len(self.table)
        own = (np.arange(count) < kept) | np.isin(np.arange(count), self.classes[list(units)])
        merged = np.unique(np.where(own, np.arange(count), count), return_inverse=True)[1]
        members = merged[:, None] == np.arange(merged.max() + 1)
        mass = self.table.mean(0) @ self.table
        within = mass / np.bincount(merged, mass)[merged]
        table = (members.T * within) @ self.table @ members
        return ClassBigram(merged[self.classes], self.shares * within[self.classes], table)


def flat_bigram(units: int, end: int) -> ClassBigram:
    """In which every unit but the end is as likely as any other, anywhere."""
    others = np.arange(units) != end
    table = np.array([[_FLAT_END, 1 - _FLAT_END]] * 2)
    return ClassBigram(others.astype(int), np.where(others, 1 / others.sum(), 1), table)


def estimate_bigram(
    start: Callable[[], Step],
    end: int,
    sizes: tuple[int, int],
    texts: int,
    steps: int,
    named: Sequence[int] | None = None,
    embeddings: np.ndarray | None = None,
) -> ClassBigram:
    """From the whole next-unit distribution at each step of texts that the model writes.

    `sizes` is how many of the commonest units have their own class, and how many classes the rest
    share: by `embeddings` or, without them, by frequency. With `named` units, these have their own
    too, and each class's commonest unit is also put to the model by itself.
    """
    rng = np.random.default_rng(0)
    first_texts = min(texts, _TEXTS_A_BATCH)
    first = _written(start, end, first_texts, steps, rng)
    unigram = np.mean([rows.mean(0) for _, rows in first], 0, float)
    classes = _classes(unigram, end, sizes, named or (), embeddings)
    count = classes.max() + 1
    order = np.argsort(classes, kind="stable")
    starts = np.searchsorted(classes[order], np.arange(count))
    sums, seen, total = np.zeros((count, count)), np.zeros(count), unigram * first_texts * steps

    def add(before: np.ndarray, rows: np.ndarray) -> None:
        np.add.at(sums, classes[before], np.add.reduceat(rows.take(order, 1), starts, 1))
        np.add.at(seen, classes[before], 1)

    for before, rows in _written(start, end, texts, steps, rng):
        add(before, rows)
        total += rows.sum(0)
    if named is not None:
        heads = np.lexsort((-total, classes))[starts[1:]]
        for batch in np.array_split(heads, -(-len(heads) // _TEXTS_A_BATCH)):
            for texts_so_far in (batch[:, None], np.column_stack([batch, batch])):
                add(batch, softmax(start()(texts_so_far), -1))
    unigram = (1 - _FLAT_SHARE) * total / total.sum() + _FLAT_SHARE / len(total)
    mass = np.bincount(classes, unigram)
    prior = _PRIOR_ROWS if named is None else _FLAT_SHARE
    table = (sums + prior * mass) / (seen[:, None] + prior)
    return ClassBigram(classes, unigram / mass[classes], table)


def _written(
    start: Callable[[], Step], end: int, texts: int, steps: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The last unit of each text, and the distribution after it. A text goes on past an end."""
    for first in range(0, texts, _TEXTS_A_BATCH):
        step, batch = start(), np.zeros((min(_TEXTS_A_BATCH, texts - first), 0), int)
        last = np.full(len(batch), end)
        for _ in range(steps):
            rows = softmax(step(batch), -1)
            yield last, rows
            sums = rows.cumsum(-1, float)
            last = (sums < rng.random((len(batch), 1)) * sums[:, -1:]).sum(-1)
            batch = np.column_stack([batch, last])


def _classes(
    unigram: np.ndarray,
    end: int,
    sizes: tuple[int, int],
    named: Sequence[int],
    embeddings: np.ndarray | None,
) -> np.ndarray:
    order = np.argsort(-unigram, kind="stable")
    own = [*dict.fromkeys([end, *named, *order[: sizes[0]].tolist()])]
    rest = order[~np.isin(order, own)]
    if embeddings is None or len(rest) <= sizes[1]:
        sums = unigram[rest].cumsum()
        labels = (sums / (sums[-1:] + 1e-30) * (sizes[1] - 1)).astype(int)
    else:
        from scipy.cluster.vq import kmeans2  # every job imports this module, and few call this

        points = embeddings[rest] - embeddings[rest].mean(0)
        points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-9
        # The commoner units seed the clusters, so that they are told apart most finely.
        seeds = np.linspace(0, max(len(rest) // 12, sizes[1]) - 1, sizes[1]).astype(int)
        with warnings.catch_warnings(action="ignore"):  # of an empty cluster, which is dropped
            labels = kmeans2(points, points[seeds], iter=6, minit="matrix")[1]
    classes = np.empty(len(unigram), np.int64)
    classes[own] = np.arange(len(own))
    classes[rest] = len(own) + np.unique(labels, return_inverse=True)[1]
    return classes
