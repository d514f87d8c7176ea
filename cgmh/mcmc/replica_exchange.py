"""Replica exchange: hotter copies of each chain cross barriers, and hand their positions down."""

import math
from collections.abc import Sequence
from itertools import pairwise

import equinox as eqx
import jax
import numpy as np
from jax import Array

from cgmh.errors import InputError
from cgmh.mcmc.arrays import Key, bernoulli, split, xp
from cgmh.mcmc.host import invoke
from cgmh.mcmc.kernel import Info, Kernel, Position, Problem, State, Step, Transition, step_info
from cgmh.mcmc.metropolis import accepts


class ReplicaExchange(Kernel):
    """Runs hotter copies of each chain, which cross barriers and hand their positions down.

    After each step, neighbouring copies exchange positions with probability min(1, exp((β_i − β_j)
    (log π(x_j) − log π(x_i)))). Only the copy at temperature 1 is recorded. It cannot be a part of
    another kernel.

    Args:
        kernel: the move that every copy makes.
        temperatures: two or more, rising from 1. Each β is 1 / temperature.
    """

    reversible = False

    def __init__(self, kernel: Kernel, temperatures: Sequence[float] = (1.0, 1.5, 2.5)) -> None:
        rising = all(a < b < math.inf for a, b in pairwise(temperatures))
        if len(temperatures) < 2 or temperatures[0] != 1 or not rising:
            raise InputError(f"give two or more temperatures that rise from 1, not {temperatures}")
        self._kernel = kernel
        self._ladder = 1 / np.array(temperatures, np.float32)
        self.moves = (*kernel.moves, "exchange")

    def bind(self, problem: Problem) -> Transition:
        inner = self._kernel.bind(problem)
        return Transition(
            eqx.Partial(_init, inner, self._ladder), eqx.Partial(_step, inner, self._ladder)
        )

    def bind_step(self, problem: Problem) -> Step:
        raise InputError("ReplicaExchange cannot be part of another kernel; put it around them all")


def _init(inner: Transition, ladder: Array, position: Position) -> State:
    return jax.tree.map(lambda a: xp.concatenate([a] * len(ladder)), invoke(inner.init, position))


def _step(inner: Transition, ladder: Array, key: Key, state: State) -> tuple[State, Info]:
    step_key, parity_key, accept_key = split(key, 3)
    rows = xp.arange(len(state.beta))
    chains = len(rows) // len(ladder)
    rung = rows // chains
    moved, info = invoke(inner.step, step_key, state._replace(beta=state.beta * ladder[rung]))

    upward = rung % 2 == bernoulli(parity_key)
    partner = rows + xp.where(upward, chains, -chains)
    partner = xp.where((partner >= 0) & (partner < len(rows)), partner, rows)
    log_odds = (moved.beta - moved.beta[partner]) * (moved.log_density[partner] - moved.log_density)
    agreed = accepts(accept_key, log_odds)[xp.minimum(rows, partner)]  # one coin for the pair
    after = jax.tree.map(lambda a: a[xp.where(agreed, partner, rows)], moved)._replace(
        beta=state.beta
    )
    exchange = step_info(moved, after, {"exchange": partner != rows})
    proposed, accepted = info.proposed | exchange.proposed, info.accepted | exchange.accepted
    return after, Info(proposed, accepted, info.scored)
