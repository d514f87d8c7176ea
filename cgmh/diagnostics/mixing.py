"""R-hat and effective sample size (Vehtari et al. 2021), also for chains that stand still."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cgmh.diagnostics.arviz_versions import arviz
from cgmh.diagnostics.record import Record
from cgmh.text.rendering import render
from cgmh.text.words import Words

_FEWEST_DRAWS = 4  # ArviZ's own limit
_ROUNDING = 1e-6  # relative: float32 scores of one sentence may differ by this between batches


class Mixing(NamedTuple):
    """One statistic over all chains. What cannot be estimated is NaN."""

    mean: float
    r_hat: float
    """Rank-normalised and split. It is infinite if chains hold different values and never vary."""
    ess: float
    """The bulk effective sample size."""
    ess_per_second: float


def mixing(values: np.ndarray, seconds: float) -> Mixing:
    values = values.astype(float)
    chains, draws = values.shape
    mean = float(values.mean()) if draws else math.nan
    # ArviZ would count every draw of a constant as effective.
    if draws < _FEWEST_DRAWS or np.ptp(values) <= _ROUNDING * abs(mean):
        return Mixing(mean, math.nan, math.nan, math.nan)
    # It also leaves out the middle one of an odd number of draws, which may be all that differs.
    if draws % 2 and np.ptp(np.delete(values, draws // 2, 1)) <= _ROUNDING * abs(mean):
        values = values[:, 1:]
    with np.errstate(all="ignore"):
        ess = float(arviz().ess(values))
        r_hat = math.nan if chains == 1 else _r_hat(values)
    return Mixing(mean, r_hat, ess, ess / seconds)


def _r_hat(values: np.ndarray) -> float:
    # Its other half, on distances from the median, is 0/0 for two values that are equally common.
    r_hat = float(np.fmax(arviz().rhat(values), arviz().rhat(values, method="z_scale")))
    # All that varied within a chain was rounding, which under Numba can make a variance negative.
    return math.inf if np.isfinite(values).all() and not r_hat <= 1e6 else r_hat


def most_variable_phrase(record: Record) -> dict[str, np.ndarray]:
    """Whether each draw has the word, or pair of words, whose share varies most between chains.

    Two modes can be alike in log π, length and distance, but they differ in their wording.
    """
    from scipy.sparse import coo_array  # every job imports this module, and few call this

    if not record.draws.size:
        return {}
    numbers: dict[Words, int] = {}
    cells = np.array(
        [
            (row, numbers.setdefault(phrase, len(numbers)))
            for row, words in enumerate(record.sentences)
            for phrase in dict.fromkeys([*zip(words), *pairwise(words)])
        ]
    )
    has = coo_array((np.ones(len(cells)), tuple(cells.T))).tocsc()
    chains, draws = record.draws.shape
    visited = (np.repeat(np.arange(chains), draws), record.draws.ravel())
    shares = coo_array((np.ones(chains * draws), visited), (chains, has.shape[0])) @ has / draws
    spread = shares.power(2).mean(0) - shares.mean(0) ** 2
    if spread[phrase := int(spread.argmax())] < 1e-12:
        return {}
    return {f'has "{render([*numbers][phrase])}"': has[:, [phrase]].toarray()[record.draws, 0]}
