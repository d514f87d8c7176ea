"""Word proposals: guesses at which word belongs in a gap.

A proposal is shown the rest of the sentence and never the word now in the gap. It is also mixed
with a uniform tail, so every word has a way back. Hence no proposal can make a kernel inexact.

A word that the lexicon has grown by since it was made has the chance 0, so no kernel removes it.
"""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple, cast

import equinox as eqx
import numpy as np
from jax import Array

from cgmh.errors import InputError
from cgmh.factors.target import BoundTarget
from cgmh.gumbel.top_k import categorical
from cgmh.lm.adapter import Gaps, SlotLogits, slots_on_host
from cgmh.lm.base import LanguageModel
from cgmh.lm.ngram.table_model import TableLM
from cgmh.mcmc.arrays import (
    Key,
    bernoulli,
    logaddexp,
    logsumexp,
    randint,
    split,
    stacked,
    take_along,
    xp,
)
from cgmh.mcmc.host import invoke
from cgmh.mcmc.recipe import Recipe
from cgmh.text.lexicon import Lexicon
from cgmh.text.words import Words

BoundGaps = Callable[[Array, Array], Gaps]
"""(sentences, a gap in each) to the distributions of the words for them."""

_TAIL = 0.01
_NAMED_ODDS = 0.2


class WordProposal(Recipe):
    """A guess at which word belongs in a gap: the base class of the kernels' proposals.

    A subclass defines `weights`, in Python, or `bind`, in JAX. It never sees the word now in the
    gap, and is mixed with a uniform tail, so any weights keep a kernel exact.
    """

    def weights(self, left: Words, right: Words) -> Mapping[str, float]:
        """Weigh the words that might fill a gap.

        Args:
            left: the words before the gap.
            right: the words after it.

        Returns:
            Relative weights of 0 or more, not logs. Words outside the lexicon are ignored.

        Raises:
            NotImplementedError: the proposal is written with `bind`, as the built-in ones are.
        """
        raise NotImplementedError(f"{type(self).__name__} must define weights or bind")

    def bind(self, target: BoundTarget) -> SlotLogits:
        """A JAX function from (sentences, a gap in each) to logits over the lexicon."""
        lexicon = target.lexicon
        return slots_on_host(
            lambda slots: np.stack([_logits(self.weights(*map(tuple, s)), lexicon) for s in slots]),
            lexicon,
        )


class NextWord(WordProposal):
    """Proposes from a model's distribution of the next word, given the words left of the gap.

    Args:
        lm: by default the target's own model.
    """

    def __init__(self, lm: LanguageModel | None = None) -> None:
        self._lm = lm

    def bind(self, target: BoundTarget) -> SlotLogits:
        return (self._lm or target.lm).bind_next(target.lexicon)


class NextOrNamed(WordProposal):
    """`NextWord`, with a share for the words that the factors name.

    A model seldom suggests a keyword, so a chain would keep the form and place that it began with.
    """

    def bind(self, target: BoundTarget) -> SlotLogits:
        named = (word for factor in target.target.factors for word in factor.words(target.lm))
        logits = _logits(dict.fromkeys(named, 1), target.lexicon)
        return eqx.Partial(_with_named, bind_proposal(NextWord(), target), logits)


class NgramPosterior(WordProposal):
    """Proposes words that fit both sides: p(w | the left) · p(the next word | w).

    Args:
        lm: an ARPA model in JAX tables. By default the target's own, which must then be one.
    """

    def __init__(self, lm: LanguageModel | None = None) -> None:
        self._lm = lm

    def bind(self, target: BoundTarget) -> SlotLogits:
        return _tables(self, self._lm or target.lm).bind_posterior(target.lexicon)


class SeenWords(WordProposal):
    """Proposes words that an ARPA model has seen after the left side, or before the right.

    It is rougher than `NgramPosterior`, but a draw costs the same however large the vocabulary.

    Args:
        lm: an ARPA model in JAX tables. By default the target's own, which must then be one.
        backward: the chance of going by the word on the right; at least 0, and less than 1.
    """

    def __init__(self, lm: LanguageModel | None = None, *, backward: float = 0.4) -> None:
        if not 0 <= backward < 1:
            raise InputError(f"backward must be at least 0 and less than 1, not {backward!r}")
        self._lm, self._backward = lm, float(backward)

    def bind(self, target: BoundTarget) -> SlotLogits:
        return eqx.Partial(_every_word, self._bind_gaps(target), target.lexicon.size)

    def _bind_gaps(self, target: BoundTarget) -> BoundGaps:
        return _tables(self, self._lm or target.lm).bind_seen(target.lexicon, self._backward)


class FixedWords(WordProposal):
    """Proposes with the same weights in every gap, such as those of a source's words.

    Args:
        weights: relative weights of 0 or more, not logs. Words outside the lexicon are ignored.
    """

    def __init__(self, weights: Mapping[str, float]) -> None:
        self._weights = dict(weights)

    def bind(self, target: BoundTarget) -> SlotLogits:
        return eqx.Partial(_fixed, _logits(self._weights, target.lexicon))


def bind_proposal(proposal: WordProposal | None, target: BoundTarget) -> SlotLogits:
    """Log-probabilities that are finite for every word of the lexicon, and −∞ for "no word"."""
    if proposal is None:
        proposal = NgramPosterior() if target.lm.compiled else NextWord()
    return eqx.Partial(_with_tail, proposal.bind(target), np.int32(len(target.lexicon)))


def bind_gaps(proposal: WordProposal | None, target: BoundTarget) -> BoundGaps:
    """The same distribution, for a kernel that needs only draws and their chances."""
    if isinstance(proposal, SeenWords):
        return eqx.Partial(_tailed, proposal._bind_gaps(target), np.int32(len(target.lexicon)))
    return eqx.Partial(_tabled, bind_proposal(proposal, target))


class TabledGaps(NamedTuple):
    """`Gaps` from a row of log-probabilities for each."""

    rows: Array

    def draw(self, key: Key, count: int) -> Array:
        if count == 1:
            return categorical(key, self.rows)[:, None]
        return stacked(lambda key: categorical(key, self.rows), split(key, count)).T

    def log_probs(self, words: Array) -> Array:
        return take_along(self.rows, words, -xp.inf)


class _GapsWithTail(NamedTuple):
    inner: Gaps
    size: Array

    def draw(self, key: Key, count: int) -> Array:
        inner_key, coin_key, tail_key = split(key, 3)
        words = self.inner.draw(inner_key, count)
        tail = randint(tail_key, words.shape, 1, self.size)
        return xp.where(bernoulli(coin_key, _TAIL, words.shape), tail, words)

    def log_probs(self, words: Array) -> Array:
        tail = xp.where(words < self.size, _log_uniform(self.size), -xp.inf)
        return mix_with_tail(self.inner.log_probs(words), tail)


def normalized(logits: Array, otherwise: Array) -> Array:
    """log softmax of each row; `otherwise` for a row that is all −∞."""
    total = logsumexp(logits, keepdims=True)
    return xp.where(total > -xp.inf, logits - total, otherwise)


def mix_with_tail(log_probs: Array, tail: Array) -> Array:
    return logaddexp(log_probs + math.log1p(-_TAIL), tail + math.log(_TAIL))


def _log_uniform(count: Array) -> Array:
    """Over `count` numbers, less the one for "no word"."""
    return -xp.log((count - 1).astype(xp.float32))


def _with_tail(logits: SlotLogits, count: Array, ids: Array, gaps: Array) -> Array:
    rows = invoke(logits, ids, gaps)
    numbers = xp.arange(rows.shape[-1])
    is_word = (numbers > 0) & (numbers < count)
    uniform = xp.where(is_word, _log_uniform(count), -xp.inf)
    return mix_with_tail(normalized(xp.where(is_word, rows, -xp.inf), uniform), uniform)


def _tabled(log_probs: SlotLogits, ids: Array, gaps: Array) -> Gaps:
    return TabledGaps(log_probs(ids, gaps))


def _tailed(inner: BoundGaps, size: Array, ids: Array, gaps: Array) -> Gaps:
    return _GapsWithTail(inner(ids, gaps), size)


def _every_word(bound: BoundGaps, size: int, ids: Array, gaps: Array) -> Array:
    words = xp.broadcast_to(xp.arange(size, dtype=xp.int32), (len(ids), size))
    return bound(ids, gaps).log_probs(words)


def _tables(proposal: WordProposal, lm: LanguageModel) -> TableLM:
    if not lm.compiled:
        raise InputError(
            f"{type(proposal).__name__} needs JAX tables, which {lm.name} is not; "
            "give it an ARPA model"
        )
    return cast(TableLM, lm)


def _with_named(following: SlotLogits, named: Array, ids: Array, gaps: Array) -> Array:
    rows = following(ids, gaps)
    return logaddexp(rows, normalized(named, otherwise=named) + math.log(_NAMED_ODDS))


def _fixed(logits: Array, ids: Array, gaps: Array) -> Array:
    return xp.broadcast_to(logits, (len(ids), len(logits)))


def _logits(weights: Mapping[str, float], lexicon: Lexicon) -> np.ndarray:
    row = np.full(lexicon.size, -np.inf, np.float32)
    for word, weight in weights.items():
        if not 0 <= weight < math.inf:
            raise InputError(
                f"a proposal gave {word!r} the weight {weight}; weights are 0 or more, not logs"
            )
        if weight > 0 and lexicon.ids.get(word, lexicon.size) < lexicon.size:
            row[lexicon.ids[word]] = math.log(weight)
    return row
