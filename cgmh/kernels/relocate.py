"""Deleting a word and inserting one elsewhere, in one step."""

import math

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

from cgmh.gumbel.top_k import log_inclusion, perturbed_top_k
from cgmh.kernels.edits import at, below, insert, lengths, remove
from cgmh.kernels.proposals import WordProposal, bind_proposal
from cgmh.lm.adapter import SlotLogits
from cgmh.mcmc.gibbs import choose
from cgmh.mcmc.kernel import Info, Kernel, LogDensity, State, Step, report
from cgmh.targets.target import BoundTarget, check_sentences


class Relocate(Kernel):
    """`GumbelGibbs` over two gaps at once: the one that a word is taken out of, and another.

    The pair is as likely from either, and the length stays, so the weights are π / q alone. It gets
    a word past a keyword without going through a shorter or longer sentence.
    """

    moves = ("relocate",)

    def __init__(self, proposal: WordProposal | None = None, *, shortlist: int = 8) -> None:
        self._proposal, self._shortlist = proposal, shortlist

    def bind_step(self, problem: BoundTarget) -> Step:
        check_sentences(problem)
        size = min(self._shortlist, 2 * len(problem.lexicon) - 2)
        return eqx.Partial(_step, problem.log_density, bind_proposal(self._proposal, problem), size)


def _step(
    log_density: LogDensity, proposal: SlotLogits, size: int, key: Array, state: State
) -> tuple[State, Info]:
    place_key, shortlist_key, choice_key = jax.random.split(key, 3)
    ids = state.position
    n = lengths(ids)
    place, ahead = below(place_key, jnp.stack([n, n - 1]))
    gaps = jnp.column_stack([place, (place + 1 + ahead) % n])
    current, rest = at(ids, place), remove(ids, place)

    # The second gap's row follows the first's.
    phi = proposal(rest.repeat(2, 0), gaps.ravel()).reshape(len(ids), -1) - math.log(2)
    keys, others = perturbed_top_k(
        shortlist_key, phi.at[jnp.arange(len(ids)), current].set(-jnp.inf), size
    )
    values = jnp.column_stack([current, others[:, :-1]])
    log_q = log_inclusion(jnp.take_along_axis(phi, values, -1), keys[:, -1:])
    sides, words = jnp.divmod(values, phi.shape[1] // 2)
    candidates = insert(rest[:, None], jnp.take_along_axis(gaps, sides, -1), words)
    after = choose(choice_key, log_density, state, candidates, -log_q)
    return after, report(state, after, {"relocate": True}, scored=size)
