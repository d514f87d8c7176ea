"""The one adapter through which compiled code calls Python: models, and users' functions.

A `HostFunction` enters compiled code as a number, so that another function of the same shapes
reuses the compiled program. What the function raises is kept, and raised as itself by `call`.
"""

import itertools
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

import equinox as eqx
import jax
import numpy as np
from jax import Array

T = TypeVar("T")


class _Entry:
    """A function, and what it raised."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.error: BaseException | None = None


_entries: dict[int, _Entry] = {}
_numbers = itertools.count()


class HostFunction(eqx.Module):
    """A function from NumPy arrays to floats, of shape `trailing` for each row of the first."""

    handle: np.ndarray

    def __init__(self, function: Callable[..., Any]) -> None:
        number = next(_numbers)
        _entries[number] = _Entry(function)
        self.handle = np.array(number, np.int32)
        weakref.finalize(self.handle, _entries.pop, number)

    def __call__(self, *arguments: Any, trailing: tuple[int, ...] = ()) -> Array:
        shape = (len(jax.tree.leaves(arguments)[0]), *trailing)

        def dispatch(handle: Array, arguments: Any) -> np.ndarray:
            entry = _entries[int(np.asarray(handle))]
            if entry.error is None:
                try:
                    result = entry.function(*jax.tree.map(np.asarray, arguments))
                    return np.asarray(result, np.float32).reshape(shape)
                except BaseException as error:  # XLA would wrap it, even Ctrl-C
                    entry.error = error
            return np.zeros(shape, np.float32)

        result = jax.ShapeDtypeStruct(shape, np.float32)
        return jax.pure_callback(dispatch, result, self.handle, arguments, vmap_method="sequential")


def _is_host(node: object) -> bool:
    return isinstance(node, HostFunction)


def host_functions(tree: Any) -> list[HostFunction]:
    return [leaf for leaf in jax.tree.leaves(tree, is_leaf=_is_host) if _is_host(leaf)]


@eqx.filter_jit
def compiled(function: Callable[..., T], *arguments: Any) -> T:
    """Bound functions count on this: it turns the NumPy tables that they hold into JAX's arrays."""
    return function(*arguments)


def call(function: Callable[..., T], *arguments: Any) -> T:
    """Compile and run `function`, and raise what any host function within it raised."""
    try:
        result = jax.block_until_ready(compiled(function, *arguments))
    except jax.errors.JaxRuntimeError as error:
        if "KeyboardInterrupt" in str(error):  # Ctrl-C fell in JAX's own part of a callback
            raise KeyboardInterrupt from None
        raise
    _raise_kept(host_functions((function, arguments)))
    return result


def raising(function: Any, value: Array) -> Array:
    """`value`, unless a host function within `function` has raised while computing it.

    It is for code that another library runs, in place of `call`. JAX wraps the error in its own.
    """
    if not (hosts := host_functions(function)):
        return value

    def passed(value: np.ndarray) -> np.ndarray:
        _raise_kept(hosts)
        return value

    shape = jax.ShapeDtypeStruct(value.shape, value.dtype)
    return jax.pure_callback(passed, shape, value, vmap_method="sequential")


def _raise_kept(hosts: list[HostFunction]) -> None:
    entries = [_entries[int(host.handle)] for host in hosts]
    errors = [entry.error for entry in entries if entry.error is not None]
    for entry in entries:
        entry.error = None
    if errors:
        raise errors[0]
