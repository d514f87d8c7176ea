"""Array code that is written once, and runs compiled by JAX or step by step in NumPy.

`xp` is `jax.numpy`, except within `in_numpy`. The functions here are those that the two spell
differently. In NumPy a random key is a generator, which splitting leaves as it is.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

T = TypeVar("T")
Key = Any
"""A JAX random key, or a NumPy generator."""

_numpy: ContextVar[bool] = ContextVar("numpy", default=False)
is_numpy = _numpy.get


class _Namespace:
    def __getattr__(self, name: str) -> Any:
        return getattr(np if is_numpy() else jnp, name)


xp: Any = _Namespace()


@contextmanager
def in_numpy() -> Iterator[None]:
    """As in JAX, −∞ and NaN come with no warning."""
    token = _numpy.set(True)
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        _numpy.reset(token)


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
