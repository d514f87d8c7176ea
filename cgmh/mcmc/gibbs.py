"""Gibbs steps, which never reject."""

from collections.abc import Callable

import equinox as eqx
import jax
from jax import Array

from cgmh.mcmc.arrays import Key, categorical, floats, xp
from cgmh.mcmc.host import invoke
from cgmh.mcmc.kernel import Info, Kernel, LogDensity, Position, Problem, State, Step, step_info

Conditional = Callable[[Array, Position, Array], Position]


class Gibbs(Kernel):
    """A Gibbs kernel on any pytree, from your own conditional in JAX. It never rejects.

    Args:
        draw: takes a random key, the position and each chain's beta. It gives the position with one
            part redrawn from its conditional under π^beta. Beta is 1 unless the run is annealed or
            has replicas.
        name: the move's key in a run's acceptance rates.
    """

    def __init__(self, draw: Conditional, name: str = "gibbs") -> None:
        self._draw = draw
        self.moves = (name,)

    def bind_step(self, problem: Problem) -> Step:
        return eqx.Partial(_gibbs, problem.log_density, self._draw, self.moves[0])


def _gibbs(
    log_density: LogDensity, draw: Conditional, move: str, key: Key, state: State
) -> tuple[State, Info]:
    position = invoke(draw, key, state.position, state.beta)
    after = State(position, floats(invoke(log_density, position)), state.beta)
    return after, step_info(state, after, {move: True})


def score_all(log_density: LogDensity, candidates: Position) -> Array:
    """The density of K candidates for each chain, in one batch."""
    shape = jax.tree.leaves(candidates)[0].shape[:2]
    rows = jax.tree.map(lambda a: a.reshape(shape[0] * shape[1], *a.shape[2:]), candidates)
    return invoke(log_density, rows).reshape(shape)


def choose(
    key: Key, log_density: LogDensity, state: State, candidates: Position, log_weights: Array
) -> State:
    """Move each chain to one of its K candidates, in proportion to π^β times the weight."""
    values = score_all(log_density, candidates)
    chosen = categorical(key, state.beta[:, None] * values + log_weights)
    position, value = jax.tree.map(lambda a: a[xp.arange(len(a)), chosen], (candidates, values))
    return State(position, value, state.beta)
