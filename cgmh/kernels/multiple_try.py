"""Gibbs sampling over independent draws from a proposal."""

import math

import equinox as eqx

from cgmh.errors import check_count
from cgmh.factors.target import BoundTarget, check_sentences
from cgmh.kernels.edits import masked
from cgmh.kernels.proposals import BoundGaps, SeenWords, WordProposal, bind_gaps
from cgmh.kernels.slots import EMPTY, fill_slot, pick_slot
from cgmh.mcmc.arrays import Key, bernoulli, pad, split, xp
from cgmh.mcmc.kernel import Info, Kernel, LogDensity, State, Step, step_info
from cgmh.text.lexicon import NO_WORD


class MultipleTry(Kernel):
    """Replace, insert or delete in one step that scores `tries` sentences and never rejects.

    It is `GumbelGibbs` with its shortlist drawn with replacement: the slot's current value, and
    independent draws from the proposal φ. A value is chosen in proportion to
    π(x with w) / (φ_w · (2 n_w + 1)). With `SeenWords`, the default for an ARPA model, a step makes
    no pass over the vocabulary.

    Args:
        proposal: where words come from. By default `SeenWords` under an ARPA model in JAX tables,
            and `NextWord` under any other.
        tries: sentences scored in a step, the current one included; at least 2.
    """

    moves = ("gibbs",)

    def __init__(self, proposal: WordProposal | None = None, *, tries: int = 8) -> None:
        check_count("tries", tries, 2)
        self._proposal, self._tries = proposal, tries

    def bind_step(self, problem: BoundTarget) -> Step:
        check_sentences(problem)
        proposal = self._proposal or (SeenWords() if problem.lm.compiled else None)
        return eqx.Partial(_step, problem.log_density, bind_gaps(proposal, problem), self._tries)


def _step(
    log_density: LogDensity, proposal: BoundGaps, tries: int, key: Key, state: State
) -> tuple[State, Info]:
    slot_key, word_key, empty_key, choice_key = split(key, 4)
    slot = pick_slot(slot_key, state.position)
    q = proposal(slot.rest, slot.gap)
    drawn = q.draw(word_key, tries - 1)
    empty = bernoulli(empty_key, EMPTY, drawn.shape)
    words = xp.column_stack([slot.current, xp.where(empty, NO_WORD, drawn)])
    missed = pad(~empty & (drawn == NO_WORD), 1, 0)
    phi = xp.where(words == NO_WORD, math.log(EMPTY), q.log_probs(words) + math.log1p(-EMPTY))
    after = fill_slot(choice_key, log_density, state, slot, words, masked(~missed, -phi))
    return after, step_info(state, after, {"gibbs": True}, scored=tries)
