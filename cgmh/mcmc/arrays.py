"""Array code that is written once, and runs compiled by JAX or step by step in NumPy.

`xp` is `jax.numpy`, except within `in_numpy`. The functions here are those that the two spell
differently. In NumPy a random key is a generator, which splitting leaves as it is.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

T = TypeVar("T")
Key = Any
"""A JAX random key, or a NumPy generator."""

_numpy: ContextVar[bool] = ContextVar("numpy", default=False)
_outer_errors: ContextVar[Any] = ContextVar("outer_errors")
is_numpy = _numpy.get


class _Namespace:
    def __getattribute__(self, name: str) -> Any:
        return getattr(np if is_numpy() else jnp, name)


xp: Any = _Namespace()


class Module(eqx.Module):
    """A pytree whose bound methods are not pytrees too. Making them so doubles a NumPy step."""

    __getattribute__ = object.__getattribute__


@contextmanager
def in_numpy() -> Iterator[None]:
    """As in JAX, −∞ and NaN come with no warning."""
    if is_numpy():
        yield
        return
    with _set(_numpy, True), _set(_outer_errors, np.geterr()), np.errstate(all="ignore"):
        yield


@contextmanager
def outside_numpy() -> Iterator[None]:
    """Undoes `in_numpy`, for a user's code."""
    if not is_numpy():
        yield
        return
    with _set(_numpy, False), np.errstate(**_outer_errors.get()):
        yield


@contextmanager
def _set(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


def as_numpy(tree: T) -> T:
    """A pytree's leaves as NumPy arrays, of the types that JAX would give them."""

    def converted(leaf: Any) -> np.ndarray:
        array = np.asarray(leaf)
        return array.astype(jax.dtypes.canonicalize_dtype(array.dtype), copy=False)

    return jax.tree.map(converted, tree)


def floats(array: Any) -> Any:
    """As JAX's default floats, which are float32 unless double precision is on."""
    return array.astype(jax.dtypes.canonicalize_dtype(np.float64))


def take(table: Any, index: Any) -> Any:
    """`table[index]` for a table that is kept as a JAX array. NumPy reads it where it lies."""
    return (np.asarray(table) if is_numpy() else table)[index]


def take_along(rows: Any, index: Any, fill: float) -> Any:
    """Each row's entries at its own row of `index`, and `fill` past its end."""
    if not is_numpy():
        return jnp.take_along_axis(rows, index, -1, mode="fill", fill_value=fill)
    inside = index < rows.shape[-1]
    return np.where(inside, rows[np.arange(len(rows))[:, None], index * inside], fill)


def pad(rows: Any, before: int, after: int) -> Any:
    """With columns of zeros on either side."""
    if not is_numpy():
        return jnp.pad(rows, ((0, 0), (before, after)))
    padded = np.zeros((len(rows), before + rows.shape[1] + after), rows.dtype)  # np.pad is slow
    padded[:, before : before + rows.shape[1]] = rows
    return padded


def put(array: Any, index: Any, values: Any) -> Any:
    """A copy with `array[index] = values`."""
    if not is_numpy():
        return array.at[index].set(values)
    copy = np.array(array)
    copy[index] = values
    return copy


def logsumexp(array: Any, keepdims: bool = False) -> Any:
    """Over the last axis."""
    if not is_numpy():
        return jax.nn.logsumexp(array, -1, keepdims=keepdims)
    top = array.max(-1, keepdims=True)
    top = np.where(np.isfinite(top), top, 0)
    total = np.log(np.exp(array - top).sum(-1, keepdims=True)) + top
    return total if keepdims else total[..., 0]


def logaddexp(first: Any, second: Any) -> Any:
    if not is_numpy():
        return jnp.logaddexp(first, second)
    # np.logaddexp has no vector instructions. fmax drops the NaN of two infinities.
    top = np.maximum(first, second)
    return np.fmax(top + np.log(1 + np.exp(np.minimum(first, second) - top)), top)


def top_k(array: Any, k: int) -> tuple[Any, Any]:
    """The k largest on the last axis, largest first, and their indices."""
    if not is_numpy():
        values, indices = jax.lax.top_k(array, k)
        return values, indices
    if k == 1:
        found = array.argmax(-1, keepdims=True)
    else:
        found = np.argpartition(-array, k - 1, -1)[..., :k]
        order = np.argsort(-np.take_along_axis(array, found, -1), -1)
        found = np.take_along_axis(found, order, -1)
    return np.take_along_axis(array, found, -1), found.astype(np.int32)


def switch(index: Any, branches: Sequence[Callable[..., T]], *arguments: Any) -> T:
    if not is_numpy():
        return jax.lax.switch(index, branches, *arguments)
    return branches[index](*arguments)


def stacked(function: Callable[[Any], Any], items: Any) -> Any:
    """The function's result for each item in turn, on a new first axis."""
    return np.stack([*map(function, items)]) if is_numpy() else jax.lax.map(function, items)


def fori_loop(first: Any, end: Any, body: Callable[[Any, T], T], carry: T) -> T:
    if not is_numpy():
        return jax.lax.fori_loop(first, end, body, carry)
    for at in range(first, end):
        carry = body(at, carry)
    return carry


def while_loop(goes_on: Callable[[T], Any], body: Callable[[T], T], carry: T) -> T:
    if not is_numpy():
        return jax.lax.while_loop(goes_on, body, carry)
    while goes_on(carry):
        carry = body(carry)
    return carry


def split(key: Key, count: int = 2) -> Any:
    return [key] * count if is_numpy() else jax.random.split(key, count)


def uniform(key: Key, shape: Sequence[int]) -> Any:
    return key.random(shape) if is_numpy() else jax.random.uniform(key, shape)


def fold_in(key: Key, number: Any) -> Key:
    return key if is_numpy() else jax.random.fold_in(key, number)


def bernoulli(key: Key, chance: float = 0.5, shape: tuple[int, ...] = ()) -> Any:
    return key.random(shape) < chance if is_numpy() else jax.random.bernoulli(key, chance, shape)


def normal(key: Key, shape: Sequence[int]) -> Any:
    return key.standard_normal(shape) if is_numpy() else jax.random.normal(key, shape)


def gumbel(key: Key, shape: Sequence[int]) -> Any:
    if not is_numpy():
        return jax.random.gumbel(key, shape)
    # Several times quicker than `key.gumbel`. Drawn as float32, some would be 0 and give +∞.
    return -np.log(key.standard_exponential(shape).astype(np.float32))


def bits(key: Key, shape: Sequence[int]) -> Any:
    """Uniform 32-bit integers."""
    if not is_numpy():
        return jax.random.bits(key, shape, jnp.uint32)
    return key.integers(1 << 32, size=shape, dtype=np.uint32)


def randint(key: Key, shape: Sequence[int], low: int, end: Any) -> Any:
    """From `low` up to `end`, which is left out. An empty range gives `low`."""
    if not is_numpy():
        return jax.random.randint(key, shape, low, end, jnp.int32)
    return key.integers(low, np.maximum(end, low + 1), shape, np.int32)


def categorical(key: Key, logits: Any, shape: tuple[int, ...] | None = None) -> Any:
    """An index on the last axis, from its softmax."""
    if not is_numpy():
        return jax.random.categorical(key, logits, shape=shape)
    size = logits.shape if shape is None else (*shape, logits.shape[-1])
    return (logits + key.gumbel(size=size)).argmax(-1)
