"""Exact draws as a kernel, so that they are kept, saved and resumed as a chain's are."""

import math
import weakref
from contextlib import suppress
from typing import Any

import equinox as eqx
import numpy as np

from cgmh.automata.tables import TooLarge
from cgmh.clock import OutOfTime, interrupting
from cgmh.errors import InputError
from cgmh.factors.target import BoundTarget
from cgmh.mcmc.arrays import in_numpy
from cgmh.mcmc.host import PythonStep
from cgmh.mcmc.kernel import Info, Kernel, State, Step, init_state, step_info
from cgmh.search.rejection import Trie
from cgmh.text.words import Words

_PILOT_DRAWS = 6
_CHAINS_COST = 60_000  # tokens: about what chains take to mix where rejection is in question
_LONGEST_PILOT = 12_000  # tokens


class Rejection(Kernel):
    """Each step is a new exact draw for every chain, whatever text it had."""

    moves = ("rejection",)

    def bind_step(self, problem: BoundTarget) -> Step:
        if not may_reject(problem):
            raise InputError("this run's draws are exact, so give each soft factor its max_score")
        return PythonStep(eqx.Partial(_step, problem))


def _step(bound: BoundTarget, rng: np.random.Generator, state: State) -> tuple[State, Info]:
    trie = _trie_of(bound)
    before, (chains, width) = trie.attempts, state.position.shape
    after = init_state(bound.log_density, bound.lexicon.encode(trie.take(rng, chains), width))
    info = step_info(state, after, {"rejection": True})
    return after, info._replace(scored=np.int32(trie.attempts - before))


def _trie_of(bound: Any) -> Trie:
    proxy: Any = weakref.proxy(bound)  # a cycle would keep the model's cached tokens after the run
    bound.trie = bound.trie or Trie(proxy)
    return bound.trie


def may_reject(bound: BoundTarget) -> bool:
    """Only a token's probability is known exactly, and an n-gram model's chains are cheap."""
    return bool(bound.lexicon.open and bound.lm.subwords()) and math.inf not in bound.log_bounds


def rejection_pilot(
    bound: BoundTarget, rng: np.random.Generator, wanted: int, deadline: float
) -> list[Words]:
    """A few exact draws, if `wanted` more would cost less than chains do. Otherwise none.

    They must not be kept as draws, since they were chosen for coming quickly.
    """
    count = min(wanted, _PILOT_DRAWS)
    allowance = min(count * _CHAINS_COST / min(wanted, 100), _LONGEST_PILOT)
    with suppress(OutOfTime, TooLarge), interrupting(deadline), in_numpy():
        if may_reject(bound) and (drawn := _trie_of(bound).take(rng, 1, allowance / 2)):
            drawn += bound.trie.take(rng, count - 1, allowance)
            if len(drawn) == count:
                bound.trie.restart(wanted)
                return drawn
    bound.trie = None
    return []
