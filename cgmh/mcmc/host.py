"""Where array code meets Python functions, and which way it is run.

A bound function that holds a `HostFunction` or a `PythonStep` runs in NumPy, and compiles nothing.
Any other is compiled. Users' own JAX code is compiled either way, and so is all that another
library traces. From there a `HostFunction` is reached by a callback.
"""

import itertools
import weakref
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

import equinox as eqx
import jax
import numpy as np
from jax import Array

from cgmh.errors import InputError
from cgmh.mcmc.arrays import Module, as_numpy, bits, in_numpy, is_numpy, outside_numpy

T = TypeVar("T")

_PACKAGE = __name__.partition(".")[0]
_UNTRACEABLE = (
    "this kernel is plain Python, which JAX cannot trace; run it with sample or run_chains, "
    "and not within NumPyroKernel or a kernel that is written in JAX"
)


class _Entry:
    """A function, and what it raised in a callback."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.error: BaseException | None = None


_entries: dict[int, _Entry] = {}
_numbers = itertools.count()


class Handle(Module):
    """A Python function as a number, so that a compiled program that holds one suits any other."""

    handle: np.ndarray

    def __init__(self, function: Callable[..., Any]) -> None:
        number = next(_numbers)
        _entries[number] = _Entry(function)
        self.handle = np.array(number, np.int32)
        weakref.finalize(self.handle, _entries.pop, number)

    def run(self, *arguments: Any) -> Any:
        """Call it from NumPy code."""
        entry = _entries[int(self.handle)]
        if error := entry.error:  # from JAX code that hid this handle in a closure
            entry.error = None
            raise error
        with outside_numpy():
            return entry.function(*arguments)


class HostFunction(Handle):
    """A function from NumPy arrays to floats, of shape `trailing` for each row of the first."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # a type checker would take the fields for the arguments

    def __call__(self, *arguments: Any, trailing: tuple[int, ...] = ()) -> Any:
        shape = (len(jax.tree.leaves(arguments)[0]), *trailing)
        if is_numpy():
            return np.asarray(self.run(*arguments), np.float32).reshape(shape)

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


class PythonStep(Module):
    """A step in plain Python, from a NumPy generator and a state to a state and its info.

    It runs within `in_numpy`, so it can call bound functions as they are.
    """

    function: Callable[..., Any]

    def __call__(self, key: Any, state: Any) -> Any:
        if not is_numpy():
            raise InputError(_UNTRACEABLE)
        return self.function(key, state)


def _is_python(node: object) -> bool:
    return isinstance(node, HostFunction | PythonStep)


def _leaves(tree: Any) -> list[Any]:
    return jax.tree.leaves(tree, is_leaf=_is_python)


def host_functions(tree: Any) -> list[HostFunction]:
    return [leaf for leaf in _leaves(tree) if isinstance(leaf, HostFunction)]


def needs_numpy(tree: Any) -> bool:
    """Whether a bound function holds Python code."""
    return any(map(_is_python, _leaves(tree)))


def call(function: Callable[..., T], *arguments: Any) -> T:
    """Run a bound function: in NumPy if it or the caller needs that, and otherwise compiled."""
    if not is_numpy():
        leaves = _leaves((function, arguments))
        if any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
            return compiled(function, *arguments)  # it is a part of another's program
        if not any(map(_is_python, leaves)):
            return _finished(function, *arguments)
    with in_numpy():
        return invoke(function, *jax.tree.map(_off_device, arguments, is_leaf=_is_bound))


def _is_bound(node: object) -> bool:
    return isinstance(node, eqx.Module)


def _off_device(leaf: Any) -> Any:
    return np.asarray(leaf) if isinstance(leaf, Array) else leaf


def invoke(function: Callable[..., T], *arguments: Any) -> T:
    """How array code calls a function that it was given, which may be a user's JAX code.

    This package's functions are written with `xp`. Any other is taken to need JAX.
    """
    if is_numpy() and not _is_ours(function):
        return in_jax(function, *arguments)
    return function(*arguments)


def _is_ours(function: Any) -> bool:
    while isinstance(function, eqx.Partial | partial):
        function = function.func
    return str(getattr(function, "__module__", "")).partition(".")[0] == _PACKAGE


class _Seed(NamedTuple):
    """What a NumPy generator gives JAX code to make a key from."""

    bits: Array


def in_jax(function: Callable[..., T], *arguments: Any) -> T:
    """Call JAX code from array code. From NumPy it is one compiled piece, with keys of its own."""
    if not is_numpy():
        return function(*arguments)
    seeded = [_Seed(bits(a, (2,))) if isinstance(a, np.random.Generator) else a for a in arguments]
    _refuse_python_steps(function)
    with outside_numpy():
        try:
            result = _finished(_with_keys, function, *seeded)
        finally:
            error = _take_error(host_functions((function, arguments)))
    if error:
        raise error
    return as_numpy(result)


def _with_keys(function: Callable[..., T], *arguments: Any) -> T:
    def key(seed: _Seed) -> Array:
        return jax.random.fold_in(jax.random.key(seed.bits[0]), seed.bits[1])

    return function(*(key(a) if isinstance(a, _Seed) else a for a in arguments))


def _applied(function: Callable[..., T], *arguments: Any) -> T:
    return function(*arguments)


_jitted = eqx.filter_jit(_applied)


def compiled(function: Callable[..., T], *arguments: Any) -> T:
    """Bound functions count on this: it turns the NumPy tables that they hold into JAX's arrays."""
    _refuse_python_steps(function)
    return _jitted(function, *arguments)


def _refuse_python_steps(function: Any) -> None:
    """Otherwise JAX might first fail on an object that the step holds, with an obscure message."""
    if any(isinstance(leaf, PythonStep) for leaf in _leaves(function)):
        raise InputError(_UNTRACEABLE)


@cache
def _quickly_compiled() -> Callable[..., Any]:
    """`compiled` by XLA's older code generator, which takes half as long, while XLA has it."""
    options: dict[str, str | bool] = {"xla_cpu_use_fusion_emitters": False}
    try:
        jax.jit(lambda: 0).lower().compile(options)
    except jax.errors.JaxRuntimeError:
        return compiled
    return eqx.filter_jit(_applied, compiler_options=options)  # type: ignore[call-overload]


def _finished(function: Callable[..., T], *arguments: Any) -> T:
    with jax.core.eval_context():  # only a whole program takes compiler options
        return jax.block_until_ready(_quickly_compiled()(function, *arguments))


def reraise_host_errors(function: Any, value: Array) -> Array:
    """`value`, unless a host function within `function` has raised while computing it.

    It is for code that another library runs, in place of `call`. JAX wraps the error in its own.
    """
    if not (hosts := host_functions(function)):
        return value

    def passed(value: np.ndarray) -> np.ndarray:
        if error := _take_error(hosts):
            raise error
        return value

    shape = jax.ShapeDtypeStruct(value.shape, value.dtype)
    return jax.pure_callback(passed, shape, value, vmap_method="sequential")


def _take_error(hosts: list[HostFunction]) -> BaseException | None:
    entries = [_entries[int(host.handle)] for host in hosts]
    errors = [entry.error for entry in entries if entry.error is not None]
    for entry in entries:
        entry.error = None
    return errors[0] if errors else None
