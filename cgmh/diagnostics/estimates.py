"""Means with their Monte Carlo errors, from chains and from independent replicates."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from cgmh.diagnostics.arviz_versions import arviz

_Z_90 = 1.645
_MOST_WIDENING = 0.9
_ROUNDING = 1e-3


@dataclass(frozen=True)
class Estimate:
    """A mean under a target, with its Monte Carlo error.

    Attributes:
        value: the estimate.
        error: its standard error, or ∞ if the draws cannot tell.
    """

    value: float
    error: float

    @property
    def interval(self) -> tuple[float, float]:
        """The 90% interval, which is 1.645 errors to each side."""
        return self.value - _Z_90 * self.error, self.value + _Z_90 * self.error

    def __str__(self) -> str:
        decimals = max(1 - math.floor(math.log10(self.error)), 0) if 1e-9 < self.error < 1e9 else 2
        return f"{self.value:.{decimals}f} ± {self.error:.{decimals}f}"


def mean_of_chains(values: np.ndarray, size: float, independent: bool) -> Estimate:
    """`values` has the axes (chain, draw), and `size` is the run's least effective size.

    A function's own may be larger only because the chains have not yet seen what slows it.
    """
    if not independent and np.ptp(values):
        size = np.fmin(arviz().ess(values, method="mean"), size)
    error = values.std(ddof=1) / math.sqrt(size) if size > 1 else math.inf
    return _estimate(values, values.mean(), error, size)


def mean_of_replicates(
    values: np.ndarray, weights: np.ndarray, replicates: np.ndarray, count: int
) -> Estimate:
    """`replicates` says which of `count` each value is from. The weights sum to 1."""
    shares, sums = (np.bincount(replicates, own, count) for own in (weights, weights * values))
    with np.errstate(all="ignore"):
        error = _jackknife((sums.sum() - sums) / (shares.sum() - shares), shares)
    return _estimate(values, weights @ values, error, 1 / (weights**2).sum())


def replicate_ess(
    statistics: np.ndarray,
    weights: np.ndarray,
    families: np.ndarray,
    replicates: np.ndarray,
    count: int,
) -> float:
    """How many exact draws would give the least precise of these means.

    Copies, which are of one family, add nothing, whatever a few replicates happen to show.
    """
    ess = 1 / (np.bincount(families, weights) ** 2).sum()
    for values in statistics[np.ptp(statistics, axis=1) > _ROUNDING]:
        mean = mean_of_replicates(values, weights, replicates, count)
        ess = min(ess, weights @ (values - mean.value) ** 2 / max(mean.error, 1e-9) ** 2)
    return float(max(ess, 1))


def log_total_error(shares: np.ndarray, sizes: np.ndarray) -> float:
    """That of log Z, given each replicate's share of the weight, and its number of particles."""
    with np.errstate(all="ignore"):
        return _jackknife(np.log((shares.sum() - shares) / (1 - sizes / sizes.sum())), shares)


def _jackknife(left_out: np.ndarray, shares: np.ndarray) -> float:
    """From the estimate without each replicate in turn. It is widened as Student's t is.

    Uneven replicates mean a heavy tail, whose largest weights most runs miss. So it is widened
    again, by twice their relative spread. `benchmarks/coverage.py` shows the result.
    """
    if (count := len(left_out)) < 2 or not np.isfinite(left_out).all():
        return math.inf
    widening = (
        stdtrit(count - 1, 0.95) / _Z_90 * (1 + min(2 * shares.std() * count, _MOST_WIDENING))
    )
    return float(math.sqrt((count - 1) * left_out.var()) * widening)


def _estimate(values: np.ndarray, mean: float, error: float, size: float) -> Estimate:
    """An event that no draw had, or that all had, is still uncertain by about one draw."""
    floor = 1 / (size + 1) if np.isin(values, (0, 1)).all() else 0
    return Estimate(float(mean), float(max(error, floor)))
