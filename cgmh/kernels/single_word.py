"""Replace, insert and delete: the moves of CGMH (Miao et al. 2019), with exact ratios."""

from collections.abc import Callable

import equinox as eqx
from jax import Array

from cgmh.errors import check_count
from cgmh.factors.target import BoundTarget, check_sentences
from cgmh.kernels.edits import (
    fits,
    insert,
    insert_each,
    lengths,
    masked,
    randint_below,
    remove,
    word_at,
)
from cgmh.kernels.proposals import (
    BoundGaps,
    TabledGaps,
    WordProposal,
    bind_gaps,
    bind_proposal,
    mix_with_tail,
    normalized,
)
from cgmh.lm.adapter import Gaps, SlotLogits
from cgmh.mcmc.arrays import Key, bernoulli, put, split, top_k, xp
from cgmh.mcmc.gibbs import score_all
from cgmh.mcmc.kernel import Info, Kernel, LogDensity, State, Step, select, step_info
from cgmh.mcmc.metropolis import accept
from cgmh.text.lexicon import NO_WORD

_Q = Callable[[Array, Array, Array], Gaps]
"""(the rest of each sentence, the gap, beta) to q(w | the rest)."""


class _SingleWord(Kernel):
    def __init__(
        self, proposal: WordProposal | None = None, *, shortlist: int | None = None
    ) -> None:
        if shortlist is not None:
            check_count("shortlist", shortlist)
        self._proposal, self._shortlist = proposal, shortlist

    def _bind(self, step: Callable[..., tuple[State, Info]], target: BoundTarget) -> Step:
        check_sentences(target)
        size = self._shortlist and min(self._shortlist, len(target.lexicon) - 1)
        if size:
            prior = bind_proposal(self._proposal, target)
            q = eqx.Partial(_posterior, target.log_density, prior, size)
        else:
            q = eqx.Partial(_prior, bind_gaps(self._proposal, target))
        return eqx.Partial(step, target.log_density, q, 1 + (size or 0))


class Replace(_SingleWord):
    """Redraw the word at a uniform position. The proposal ratio is q(old) / q(new).

    Args:
        proposal: q, the distribution of the new word. By default `NgramPosterior` under an ARPA
            model in JAX tables, and `NextWord` under any other.
        shortlist: if given, q is instead the target's posterior over this many of the proposal's
            best words, with the proposal as a tail. Each step then scores that many more sentences.
    """

    moves = ("replace",)

    def bind_step(self, problem: BoundTarget) -> Step:
        return self._bind(_replace, problem)


class InsertDelete(_SingleWord):
    """Insert a word in one of n + 1 gaps, or delete one, with equal chance. Each undoes the other.

    The proposal ratio is 1 / q(w) for an insertion and q(w) for a deletion.

    Args:
        proposal: q, the distribution of an inserted word, with the same default as in `Replace`.
        shortlist: if given, q is instead the target's posterior over this many of the proposal's
            best words, with the proposal as a tail.
    """

    moves = ("insert", "delete")

    def bind_step(self, problem: BoundTarget) -> Step:
        return self._bind(_insert_delete, problem)


def _prior(proposal: BoundGaps, rest: Array, gap: Array, beta: Array) -> Gaps:
    return proposal(rest, gap)


def _posterior(
    log_density: LogDensity, proposal: SlotLogits, size: int, rest: Array, gap: Array, beta: Array
) -> Gaps:
    prior = proposal(rest, gap)
    _, words = top_k(prior, size)
    values = beta[:, None] * score_all(log_density, insert_each(rest, gap, words))
    posterior = xp.full(prior.shape, -xp.inf, values.dtype)
    posterior = put(posterior, (xp.arange(len(rest))[:, None], words), values)
    return TabledGaps(mix_with_tail(normalized(posterior, otherwise=prior), prior))


def _draw_and_score(q: Gaps, key: Key, old: Array) -> tuple[Array, Array, Array]:
    """A new word, its log q, and that of the `old` one."""
    word = q.draw(key, 1)[:, 0]
    log_new, log_old = q.log_probs(xp.column_stack([word, old])).T
    return word, log_new, log_old


def _replace(
    log_density: LogDensity, q: _Q, scored: int, key: Key, state: State
) -> tuple[State, Info]:
    place_key, word_key, accept_key = split(key, 3)
    ids = state.position
    place = randint_below(place_key, lengths(ids))
    rest = remove(ids, place)
    word, log_new, log_old = _draw_and_score(
        q(rest, place, state.beta), word_key, word_at(ids, place)
    )
    log_ratio = masked(word != NO_WORD, log_old - log_new)
    after = accept(accept_key, log_density, state, insert(rest, place, word), log_ratio)
    return after, step_info(state, after, {"replace": True}, scored)


def _insert_delete(
    log_density: LogDensity, q: _Q, scored: int, key: Key, state: State
) -> tuple[State, Info]:
    kind_key, place_key, word_key, accept_key = split(key, 4)
    ids = state.position
    # The chance stays a half at a length limit too: a move that is impossible is rejected.
    grows = bernoulli(kind_key, shape=(len(ids),))
    place = randint_below(place_key, lengths(ids) + grows)
    shorter = select(grows, ids, remove(ids, place))
    word, log_new, log_old = _draw_and_score(
        q(shorter, place, state.beta), word_key, word_at(ids, place)
    )
    log_ratio = xp.where(grows, masked(fits(ids) & (word != NO_WORD), -log_new), log_old)
    candidate = select(grows, insert(ids, place, word), shorter)
    after = accept(accept_key, log_density, state, candidate, log_ratio)
    return after, step_info(state, after, {"insert": grows, "delete": ~grows}, scored)
