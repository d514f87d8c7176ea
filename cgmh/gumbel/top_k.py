"""Sampling by perturbing log-probabilities (Kool, van Hoof and Welling 2019)."""

import jax
from jax import Array
from jax.typing import ArrayLike

from cgmh.errors import check_count
from cgmh.gumbel.logits import centred, checked_rows
from cgmh.mcmc.arrays import Key, gumbel, is_numpy, top_k, xp


def gumbel_max(key: Array, logits: ArrayLike) -> tuple[Array, Array]:
    """Draw from softmax(logits), as the largest of logits + Gumbel(0).

    Args:
        key: a JAX random key.
        logits: items on the last axis, and any batch axes before it. −∞ rules an item out.

    Returns:
        The largest value and its index. The index is the draw. The value is
        Gumbel(logsumexp(logits)), and independent of it.

    Raises:
        InputError: a logit is NaN or +∞.
    """
    values, indices = gumbel_top_k(key, logits, 1)
    return values[..., 0], indices[..., 0]


def gumbel_top_k(key: Array, logits: ArrayLike, k: int) -> tuple[Array, Array]:
    """Draw k items without replacement from softmax(logits): the k largest of logits + Gumbel(0).

    Args:
        key: a JAX random key.
        logits: items on the last axis, and any batch axes before it. −∞ rules an item out.
        k: from 1 to the number of items. Under `jax.jit` it must be static.

    Returns:
        The k values, largest first, and their indices, which are the ordered sample. Where fewer
        than k logits are finite, the others fill the last places in index order, with the value −∞.

    Raises:
        InputError: a logit is NaN or +∞, or `k` is out of range.

    Examples:
        >>> import jax
        >>> import cgmh
        >>> values, indices = cgmh.gumbel_top_k(jax.random.key(0), [0.0, -float("inf"), 50.0], 2)
        >>> indices.tolist()
        [2, 0]
    """
    logits = checked_rows(logits)
    check_count("k", k, 1, logits.shape[-1])
    relative, offset = centred(logits)
    values, indices = perturbed_top_k(key, relative, k)
    return values + offset, indices


def perturbed_top_k(key: Key, logits: Array, k: int) -> tuple[Array, Array]:
    """`gumbel_top_k` without its checks, for logits that are known to be normalised."""
    found = top_k(logits + gumbel(key, logits.shape), k)
    # XLA merges a later slice into top_k's, no longer knows it for one, and sorts whole rows.
    return found if is_numpy() else jax.lax.optimization_barrier(found)


def categorical(key: Key, logits: Array) -> Array:
    """The draw of `jax.random.categorical`, whose argmax is slower on a CPU for long rows."""
    return perturbed_top_k(key, logits, 1)[1][..., 0]


def log_inclusion(logits: Array, threshold: Array) -> Array:
    """log q, where q = 1 − exp(−exp(φ − κ)) is the chance that Gumbel(φ) exceeds κ."""
    excess = xp.where(xp.isneginf(threshold), xp.inf, logits - threshold)
    # Far below the threshold exp underflows, and q is exp(φ − κ) to within rounding.
    return xp.where(excess < -20, excess, xp.log(-xp.expm1(-xp.exp(excess))))
