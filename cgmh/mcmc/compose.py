"""Kernels made of kernels."""

import math
from collections.abc import Sequence
from functools import partial

import equinox as eqx
import numpy as np
from jax import Array

from cgmh.errors import InputError
from cgmh.mcmc.arrays import Key, categorical, split, switch, xp
from cgmh.mcmc.host import invoke
from cgmh.mcmc.kernel import Info, Kernel, Problem, State, Step


class Mixture(Kernel):
    """A kernel that takes one of several kernels at each step, at random.

    All chains take the same one at a step, so that their candidates share a batch.

    Args:
        *kernels: one or more.
        weights: a positive number for each kernel, in proportion to which it is drawn. By default
            they are equal.
    """

    def __init__(self, *kernels: Kernel, weights: Sequence[float] | None = None) -> None:
        self.moves = _moves_of(kernels)
        weights = [1.0] * len(kernels) if weights is None else weights
        if len(weights) != len(kernels) or not all(0 < weight < math.inf for weight in weights):
            raise InputError(f"a Mixture needs one positive weight for each kernel, not {weights}")
        self._kernels = kernels
        self._log_weights = np.log(np.array(weights, np.float32))
        self.reversible = all(kernel.reversible for kernel in kernels)

    def bind_step(self, problem: Problem) -> Step:
        steps = [kernel.bind_step(problem) for kernel in self._kernels]
        return eqx.Partial(_mixture, steps, self._log_weights, self.moves)


class Cycle(Kernel):
    """A kernel that takes all of several kernels at each step, in turn. It is not reversible.

    Args:
        *kernels: one or more, in the order in which they run.
    """

    reversible = False

    def __init__(self, *kernels: Kernel) -> None:
        self.moves = _moves_of(kernels)
        self._kernels = kernels

    def bind_step(self, problem: Problem) -> Step:
        return eqx.Partial(
            _cycle, [kernel.bind_step(problem) for kernel in self._kernels], self.moves
        )


def _moves_of(kernels: Sequence[Kernel]) -> tuple[str, ...]:
    if not kernels or not all(isinstance(kernel, Kernel) for kernel in kernels):
        raise InputError("give one or more kernels, each as an argument of its own")
    return tuple(dict.fromkeys(move for kernel in kernels for move in kernel.moves))


def _total(infos: Sequence[Info], moves: Sequence[str], state: State) -> Info:
    """The sum of the infos, with a count for each of `moves`."""
    zero = xp.zeros(state.beta.shape, xp.int32)
    return Info(
        {move: sum((info.proposed.get(move, zero) for info in infos), zero) for move in moves},
        {move: sum((info.accepted.get(move, zero) for info in infos), zero) for move in moves},
        sum((info.scored for info in infos), xp.int32(0)),
    )


def _mixture(
    steps: list[Step], log_weights: Array, moves: tuple[str, ...], key: Key, state: State
) -> tuple[State, Info]:
    choice_key, step_key = split(key)
    branches = [partial(_cycle, [step], moves) for step in steps]
    return switch(categorical(choice_key, log_weights), branches, step_key, state)


def _cycle(steps: list[Step], moves: tuple[str, ...], key: Key, state: State) -> tuple[State, Info]:
    infos = []
    for step, step_key in zip(steps, split(key, len(steps)), strict=True):
        state, info = invoke(step, step_key, state)
        infos.append(info)
    return state, _total(infos, moves, state)
