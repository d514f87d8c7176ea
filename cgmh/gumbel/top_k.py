"""Sampling without replacement by perturbing log-probabilities (Kool et al. 2019)."""

import jax
import jax.numpy as jnp
from jax import Array


def gumbel_top_k(key: Array, logits: Array, k: int) -> tuple[Array, Array]:
    """The k largest of logits + Gumbel(0) along the last axis, and their indices.

    The indices are an ordered sample without replacement from softmax(logits).
    """
    values, indices = jax.lax.top_k(logits + jax.random.gumbel(key, logits.shape), k)
    return values, indices


def log_inclusion(logits: Array, threshold: Array) -> Array:
    """log q, where q = 1 − exp(−exp(φ − κ)) is the chance that Gumbel(φ) exceeds κ."""
    excess = jnp.where(jnp.isneginf(threshold), jnp.inf, logits - threshold)
    # Far below the threshold exp underflows, and q is exp(φ − κ) to within rounding.
    return jnp.where(excess < -20, excess, jnp.log(-jnp.expm1(-jnp.exp(excess))))
