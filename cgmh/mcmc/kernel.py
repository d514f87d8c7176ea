"""The shape that every kernel has.

A `Kernel` is a recipe. Bound to a `Problem` it gives a `Transition`: `init`, and
`step(key, state) -> (state, info)`, pure functions of arrays whose first axis is the chain. The
built-in ones are written with `arrays.xp`, and so run compiled or in NumPy.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import equinox as eqx
import jax
from jax import Array
from jax.typing import ArrayLike

from cgmh.errors import InputError
from cgmh.mcmc.arrays import Key, floats, xp
from cgmh.mcmc.host import invoke
from cgmh.mcmc.recipe import Recipe

Position = Any
"""A pytree of arrays, each with one row per chain."""
LogDensity = Callable[[Position], Array]


class State(NamedTuple):
    """What a chain carries. A step leaves π^beta invariant."""

    position: Position
    log_density: Array
    beta: Array


class Info(NamedTuple):
    """For each kind of move, how often a chain tried it and how often that changed its position."""

    proposed: dict[str, Array]
    accepted: dict[str, Array]
    scored: ArrayLike = 0
    """How many positions the target was asked to score, over all chains."""


Step = Callable[[Key, State], tuple[State, Info]]


class Transition(NamedTuple):
    init: Callable[[Position], State]
    step: Step


class Problem:
    """A batched log-density, with whatever kernels need to know of its space."""

    def __init__(self, log_density: LogDensity) -> None:
        self.log_density = log_density

    def with_target(self, target: Any) -> "Problem":
        """Another density on the same space."""
        return Problem(target)

    def part(self, name: str, log_density: LogDensity) -> "Problem":
        """A density on the space of one part of the position."""
        return Problem(log_density)


class Kernel(Recipe, ABC):
    """A move that leaves its target invariant: the base class of all kernels.

    To write your own, give a function to `Edit`, `Neighbours`, `MetropolisHastings` or `Gibbs`. A
    kernel's `repr` is the call that made it, which a saved run records.
    """

    moves: tuple[str, ...] = ("move",)
    """The names of its moves, which are the keys of a run's acceptance rates."""
    reversible: bool = True
    """Whether it satisfies detailed balance."""

    def bind(self, problem: Problem) -> Transition:
        return Transition(eqx.Partial(init_state, problem.log_density), self.bind_step(problem))

    @abstractmethod
    def bind_step(self, problem: Any) -> Step:
        """The step function. As an `equinox.Partial` over arrays, it compiles once per shape."""


def init_state(log_density: LogDensity, position: Position) -> State:
    values = floats(invoke(log_density, position))
    return State(position, values, xp.ones_like(values))


def check_parts(position: Position, names: Iterable[str]) -> None:
    parts = sorted(position) if isinstance(position, dict) else []
    if missing := [name for name in names if name not in parts]:
        raise InputError(f"the position has no part {missing[0]!r}; its named parts are {parts}")


def select(condition: Array, chosen: Any, other: Any) -> Any:
    """`where` on pytrees, with one condition per chain."""

    def where(a: Array, b: Array) -> Array:
        return xp.where(condition.reshape(-1, *[1] * (a.ndim - 1)), a, b)

    return jax.tree.map(where, chosen, other)


def step_info(
    before: State, after: State, tried: Mapping[str, Array | bool], scored: int = 1
) -> Info:
    """The `Info` of a step, given which chains tried which move, and how many each `scored`."""
    differs = jax.tree.map(
        lambda a, b: (a != b).reshape(len(a), -1).any(-1), before.position, after.position
    )
    moved = xp.stack(jax.tree.leaves(differs)).any(0)
    proposed = {
        move: xp.broadcast_to(did, moved.shape).astype(xp.int32) for move, did in tried.items()
    }
    accepted = {move: count * moved for move, count in proposed.items()}
    return Info(proposed, accepted, xp.int32(scored * len(moved)))
