"""Rewriting several adjacent words at once."""

import equinox as eqx
from jax import Array

from cgmh.errors import check_count
from cgmh.factors.target import BoundTarget, check_sentences
from cgmh.kernels.edits import insert, lengths, masked, randint_below, remove, word_at
from cgmh.kernels.proposals import BoundGaps, NextWord, WordProposal, bind_gaps
from cgmh.mcmc.arrays import Key, fold_in, fori_loop, split, xp
from cgmh.mcmc.kernel import Kernel, Step
from cgmh.mcmc.metropolis import metropolis_step
from cgmh.text.lexicon import NO_WORD


class Regrow(Kernel):
    """At one of n + 1 places, cut 0 to `max_span` words and grow 0 to `max_span` new ones.

    Both counts are uniform. The proposal ratio is (n + 1) Π q(old words) / ((n′ + 1) Π q(new
    words)). Whole words are drawn, so the result is always in the lexicon and has one tokenisation.

    Args:
        proposal: q, from which the words are drawn in turn. By default `NextWord`.
        max_span: the most words cut, and the most grown; from 1 to 100.
    """

    moves = ("regrow",)

    def __init__(self, proposal: WordProposal | None = None, *, max_span: int = 3) -> None:
        check_count("max_span", max_span, 1, 100)
        self._proposal, self._max_span = proposal or NextWord(), max_span

    def bind_step(self, problem: BoundTarget) -> Step:
        check_sentences(problem)
        propose = eqx.Partial(_regrow, bind_gaps(self._proposal, problem), self._max_span)
        return metropolis_step(problem.log_density, propose, "regrow")


def _regrow(proposal: BoundGaps, max_span: int, key: Key, ids: Array) -> tuple[Array, Array]:
    start_key, size_key, word_key = split(key, 3)
    chains, width = ids.shape
    n = lengths(ids)
    start = randint_below(start_key, n + 1)
    grown, cut = randint_below(size_key, xp.full((2, chains), max_span + 1))
    valid = (start + cut <= n) & (n - cut + grown <= width)
    grown, cut = grown * valid, cut * valid

    # One batch grows the new words and, below them, retraces the old ones for the way back.
    counts, starts = xp.concatenate([grown, cut]), xp.tile(start, 2)

    def add_word(done: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        rows, log_g = carry
        active = done < counts
        gaps = (starts + done) * active  # idle rows all ask the same, cheap question
        q = proposal(rows * active[:, None], gaps)
        new = q.draw(fold_in(word_key, done), 1)[:chains, 0]
        words = xp.where(active, xp.concatenate([new, word_at(ids, gaps[chains:])]), NO_WORD)
        log_q = xp.where(words == NO_WORD, xp.inf, q.log_probs(words[:, None])[:, 0])  # a miss
        return insert(rows, gaps, words), log_g + xp.where(active, log_q, 0)

    rest = xp.tile(remove(ids, start, cut), (2, 1))
    rows, log_g = fori_loop(0, counts.max(), add_word, (rest, xp.zeros(2 * chains)))
    log_ratio = log_g[chains:] - log_g[:chains] + xp.log((n + 1) / (n - cut + grown + 1))
    return rows[:chains], masked(valid, log_ratio)
