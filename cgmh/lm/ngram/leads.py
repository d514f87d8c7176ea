"""The words that lead up to a given word, from the n-grams that end in it."""

from collections.abc import Iterator

import numpy as np

from cgmh.lm.ngram.tables import NgramTables
from cgmh.mcmc.arrays import in_numpy, xp


def leading(tables: NgramTables, words: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """For a lead anywhere, and then for one that opens a sentence: its probability, the chance that
    each of `words` follows it within an n-gram, and the part of that which follows after a gap.

    The last two have the axes (word, lead).
    """
    distinct, rows = np.unique(words, return_inverse=True)
    chances = np.zeros((2, 2, len(distinct), len(tables.unigrams)))  # by opening, and by gap
    for order, level in enumerate(tables.levels, 2):
        nodes = np.flatnonzero(np.isin(np.asarray(level.words)[: -level.widest], distinct))
        grams: list[np.ndarray] = []
        steps: list[np.ndarray] = []
        for own in tables.levels[: order - 1][::-1]:
            grams.insert(0, np.asarray(own.words)[nodes])
            steps.insert(0, np.asarray(own.values)[nodes])
            nodes = np.searchsorted(np.asarray(own.offsets), nodes, "right") - 1
        opens = nodes == tables.start
        leads, gaps = np.where(opens, grams[0], nodes), order - 2 - opens
        values = np.exp(np.sum(steps, 0) - opens * steps[0]) * (gaps >= 0)
        places = opens * 1, (gaps > 0) * 1, np.searchsorted(distinct, grams[-1]), leads
        np.add.at(chances, places, values)
    with in_numpy():
        first = tables.following(xp.zeros((1, 1), np.int32), xp.zeros(1, int))[0]
    for priors, (at_once, later) in zip((tables.unigrams, first), chances, strict=True):
        yield np.exp(np.asarray(priors)), (at_once + later)[rows], later[rows]
