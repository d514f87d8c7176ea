"""Metropolis-Hastings, at once or with delayed acceptance."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
from jax import Array

from cgmh.errors import InputError
from cgmh.mcmc.arrays import Key, floats, split, uniform, xp
from cgmh.mcmc.host import invoke
from cgmh.mcmc.kernel import (
    Info,
    Kernel,
    LogDensity,
    Position,
    Problem,
    State,
    Step,
    select,
    step_info,
)

Propose = Callable[[Array, Position], tuple[Position, Array]]


def accept(
    key: Key, log_density: LogDensity, state: State, candidate: Position, log_ratio: Array
) -> State:
    """Move to x′ with probability min(1, (π(x′) / π(x))^β · g(x | x′) / g(x′ | x)).

    `log_ratio` is log g(x | x′) − log g(x′ | x). Where it is −∞, the candidate is not scored.
    """
    log_ratio = xp.broadcast_to(log_ratio, state.beta.shape)
    candidate = select(log_ratio > -xp.inf, candidate, state.position)
    proposed = State(candidate, floats(invoke(log_density, candidate)), state.beta)
    log_odds = state.beta * (proposed.log_density - state.log_density) + log_ratio
    return select(accepts(key, log_odds), proposed, state)


def accepts(key: Key, log_odds: Array) -> Array:
    """True with probability min(1, exp(log_odds)); never for NaN."""
    return xp.log(uniform(key, log_odds.shape)) < log_odds


class MetropolisHastings(Kernel):
    """A Metropolis-Hastings kernel on any pytree, from your own proposal in JAX.

    Args:
        propose: takes a random key and the position x, which has a row for each chain. It gives the
            candidate x′ and, for each chain or for all, log g(x | x′) − log g(x′ | x).
        name: the move's key in a run's acceptance rates.
    """

    def __init__(self, propose: Propose, name: str = "metropolis") -> None:
        self._propose = propose
        self.moves = (name,)

    def bind_step(self, problem: Problem) -> Step:
        return metropolis_step(problem.log_density, self._propose, self.moves[0])


def metropolis_step(log_density: LogDensity, propose: Propose, move: str) -> Step:
    return eqx.Partial(_metropolis, log_density, propose, move)


def _metropolis(
    log_density: LogDensity, propose: Propose, move: str, key: Key, state: State
) -> tuple[State, Info]:
    propose_key, accept_key = split(key)
    after = accept(accept_key, log_density, state, *invoke(propose, propose_key, state.position))
    return after, step_info(state, after, {move: True})


class DelayedAcceptance(Kernel):
    """Screens moves on a cheap surrogate s, so that the target scores only those that pass.

    A move that passed is kept with probability min(1, π(x′) s(x) / (π(x) s(x′))) (Christen and Fox
    2005).

    Args:
        kernel: a reversible kernel, which runs on the surrogate.
        surrogate: a `Target` for sentences, and otherwise a batched log-density. It must be
            positive wherever the target is.

    Raises:
        InputError: the kernel is not reversible, as a `Cycle` is not.
    """

    def __init__(self, kernel: Kernel, surrogate: Any) -> None:
        if not kernel.reversible:
            raise InputError(
                "delayed acceptance needs a reversible kernel; use a Mixture, not a Cycle"
            )
        self._kernel = kernel
        self._surrogate = surrogate
        self.moves = kernel.moves

    def bind_step(self, problem: Problem) -> Step:
        cheap = problem.with_target(self._surrogate)
        return eqx.Partial(
            _delayed, problem.log_density, cheap.log_density, self._kernel.bind_step(cheap)
        )


def _delayed(
    log_density: LogDensity, surrogate: LogDensity, inner: Step, key: Key, state: State
) -> tuple[State, Info]:
    inner_key, accept_key = split(key)
    here = state._replace(log_density=floats(invoke(surrogate, state.position)))
    there, info = invoke(inner, inner_key, here)
    log_ratio = state.beta * (here.log_density - there.log_density)
    after = accept(accept_key, log_density, state, there.position, log_ratio)
    return after, step_info(state, after, info.proposed)
