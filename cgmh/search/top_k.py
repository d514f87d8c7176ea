"""The few best words of a row over the whole lexicon."""

import numpy as np

_STRIPES = 256


def top_k(row: np.ndarray, count: int) -> np.ndarray:
    """The indices of the `count` largest values, in index order. Of equals, the first are taken.

    >>> top_k(np.array([0.0, 5.0, 1.0, 1.0]), 2).tolist()
    [1, 2]
    """
    least = -np.inf
    if count <= _STRIPES <= len(row):
        # Maxima are quick to take, and at least `count` values reach the `count`-th best of them.
        least = np.sort(row[len(row) % _STRIPES :].reshape(-1, _STRIPES).max(0))[-count]
    candidates = np.flatnonzero(row >= least)
    return np.sort(candidates[np.argsort(-row[candidates], kind="stable")[:count]])
