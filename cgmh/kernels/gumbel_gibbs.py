"""Gibbs sampling over a random shortlist, with no truncation bias."""

import math

import equinox as eqx

from cgmh.errors import check_count
from cgmh.factors.target import BoundTarget, check_sentences
from cgmh.gumbel.top_k import log_inclusion, perturbed_top_k
from cgmh.kernels.proposals import WordProposal, bind_proposal
from cgmh.kernels.slots import EMPTY, fill_slot, pick_slot
from cgmh.lm.adapter import SlotLogits
from cgmh.mcmc.arrays import Key, put, split, take_along, xp
from cgmh.mcmc.kernel import Info, Kernel, LogDensity, State, Step, step_info
from cgmh.text.lexicon import NO_WORD


class GumbelGibbs(Kernel):
    """Replace, insert or delete in one step that scores `shortlist` sentences and never rejects.

    One of the 2n + 1 words and gaps is the slot. Every value but its current one, "no word"
    included, gets the key φ_w + Gumbel(0), where φ is the proposal. The shortlist is the current
    value and the largest keys, and κ is the largest key left out. A value is chosen from it in
    proportion to π(x with w) / (q_w · (2 n_w + 1)), where q_w = 1 − exp(−exp(φ_w − κ)).

    Args:
        proposal: where words come from. By default `NgramPosterior` under an ARPA model in JAX
            tables, and `NextWord` under any other.
        shortlist: sentences scored in a step, the current one included; at least 2.
    """

    moves = ("gibbs",)

    def __init__(self, proposal: WordProposal | None = None, *, shortlist: int = 8) -> None:
        check_count("shortlist", shortlist, 2)
        self._proposal, self._shortlist = proposal, shortlist

    def bind_step(self, problem: BoundTarget) -> Step:
        check_sentences(problem)
        size = min(self._shortlist, len(problem.lexicon))
        return eqx.Partial(_step, problem.log_density, bind_proposal(self._proposal, problem), size)


def _step(
    log_density: LogDensity, proposal: SlotLogits, size: int, key: Key, state: State
) -> tuple[State, Info]:
    slot_key, shortlist_key, choice_key = split(key, 3)
    slot = pick_slot(slot_key, state.position)
    rest, gap, current = slot

    phi = put(proposal(rest, gap) + math.log1p(-EMPTY), (..., NO_WORD), math.log(EMPTY))
    is_current = xp.arange(phi.shape[1]) == current[:, None]
    keys, others = perturbed_top_k(shortlist_key, xp.where(is_current, -xp.inf, phi), size)
    words = xp.column_stack([current, others[:, :-1]])
    # A current word that cannot be proposed has q = 0, and so it stays.
    log_q = log_inclusion(take_along(phi, words, -xp.inf), keys[:, -1:])
    after = fill_slot(choice_key, log_density, state, slot, words, -log_q)
    return after, step_info(state, after, {"gibbs": True}, scored=size)
