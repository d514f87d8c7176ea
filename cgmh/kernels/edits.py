"""Edits on batches of sentences, as rows of word numbers padded on the right."""

from jax import Array

from cgmh.mcmc.arrays import Key, randint, take_along, xp
from cgmh.text.lexicon import NO_WORD


def lengths(ids: Array) -> Array:
    return (ids != NO_WORD).sum(-1, dtype=xp.int32)


def randint_below(key: Key, bounds: Array) -> Array:
    """A uniform integer from 0 up to each bound, which is left out."""
    return randint(key, bounds.shape, 0, bounds)


def word_at(rows: Array, index: Array) -> Array:
    """One entry of each row. The gap after a full row gives its last."""
    return rows[xp.arange(len(rows)), xp.minimum(index, rows.shape[1] - 1)]


def gather(ids: Array, places: Array) -> Array:
    """Each row's words at `places`; "no word" past its end."""
    return take_along(ids, places, NO_WORD)


def remove(ids: Array, start: Array, count: Array | int = 1) -> Array:
    places = xp.arange(ids.shape[-1])
    return gather(ids, places + (places >= start[:, None]) * xp.reshape(count, (-1, 1)))


def insert(ids: Array, gap: Array, word: Array) -> Array:
    """Inserting "no word" changes nothing. A full row loses its last word, so check `fits`."""
    places = xp.arange(ids.shape[-1])
    shifted = xp.where(places > gap[..., None], xp.roll(ids, 1, -1), ids)
    filled = xp.where(places == gap[..., None], word[..., None], shifted)
    return xp.where(word[..., None] == NO_WORD, ids, filled).astype(ids.dtype)


def insert_each(ids: Array, gap: Array, words: Array) -> Array:
    """K candidates for each row, one for each of its K words."""
    return insert(ids[:, None], gap[:, None], words)


def fits(ids: Array) -> Array:
    """Whether a row has room for another word."""
    return ids[:, -1] == NO_WORD


def masked(condition: Array, log_weight: Array | float = 0.0) -> Array:
    """`log_weight` where the condition holds, and −∞ elsewhere."""
    return xp.where(condition, log_weight, -xp.inf)
