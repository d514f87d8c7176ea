"""Words that a sentence must have."""

from collections.abc import Iterable, Sequence

import equinox as eqx
import numpy as np
from jax import Array

from cgmh.errors import InputError
from cgmh.factors.factor import Factor
from cgmh.factors.matching import log_indicator, occurrences, phrase_table
from cgmh.lm.base import LanguageModel
from cgmh.mcmc.arrays import fori_loop, xp
from cgmh.mcmc.kernel import LogDensity
from cgmh.text.lexicon import NO_WORD, Lexicon, padded
from cgmh.text.phrases import Keyword, alternatives, listed, spellings
from cgmh.text.words import Words


class Keywords(Factor):
    """A hard factor: every keyword is present as whole words, as typed or with a capital.

    Args:
        keywords: each is a word, a phrase, or alternatives (`["cat", "dog"]` or `"cat|dog"`). One
            that is listed twice must occur twice.
        ordered: they must come in the order given.
        inflect: any English inflection meets a keyword. A phrase inflects at its first or last
            word.
        repeat_cost: nats taken off for each occurrence beyond those asked for.

    Raises:
        InputError: there are no keywords, one is empty, or `keywords` is a single string.

    Examples:
        >>> import cgmh
        >>> factor = cgmh.Keywords(["throw", "cat|dog"], inflect=True)
        >>> factor.score_batch([("Dogs", "threw", "it", "."), ("Birds", "threw", "it", ".")])
        [0.0, -inf]
    """

    name = "keywords"
    cost = 0.0

    def __init__(
        self,
        keywords: Sequence[Keyword],
        *,
        ordered: bool = False,
        inflect: bool = False,
        repeat_cost: float = 0.0,
    ) -> None:
        self.typed = [alternatives(keyword) for keyword in listed(keywords, "keywords")]
        if not self.typed:
            raise InputError("there are no keywords; give at least one")
        self.ordered, self.inflect, self.repeat_cost = ordered, inflect, repeat_cost

    def forms(self, lm: LanguageModel) -> list[list[Words]]:
        """For each keyword, the word sequences that meet it."""
        return [
            list(dict.fromkeys(form for option in options for form in self._known(option, lm)))
            for options in self.typed
        ]

    def words(self, lm: LanguageModel) -> Iterable[str]:
        return (word for forms in self.forms(lm) for form in forms for word in form)

    def bind(self, lexicon: Lexicon, lm: LanguageModel) -> LogDensity:
        keywords = self.forms(lm)
        forms = list(dict.fromkeys(form for options in keywords for form in options))
        numbers = [[lexicon.ids[word] for word in form] for form in forms]
        table = phrase_table(numbers, rows=64 if self.inflect else 16)
        meets = np.zeros((padded(len(keywords), 8), len(table)), bool)
        for row, options in zip(meets, keywords, strict=False):
            row[[forms.index(form) for form in options]] = True
        needed = (meets[:, None] == meets).all(-1).sum(-1, dtype=np.int32) * meets.any(-1)
        return eqx.Partial(_score, table, meets, needed, self.ordered, np.float32(self.repeat_cost))

    def _known(self, option: str, lm: LanguageModel) -> list[Words]:
        """An n-gram model scores all that it lacks alike, so of that we keep what was typed."""
        typed = lm.split(option)
        # Under a model in capitals, a word is no acronym, and inflects as it does in lower case.
        usual = tuple(w.lower() if lm.split(w.lower()) == (w,) else w for w in typed)
        others = [tuple(map(lm.respelled, form)) for form in spellings(usual, self.inflect)[1:]]
        return [typed, *(form for form in others if all(lm.knows(w) or w in typed for w in form))]


def _score(
    table: Array, meets: Array, needed: Array, ordered: bool, repeat_cost: Array, ids: Array
) -> Array:
    found = occurrences(ids, table)
    counts = (found.astype(xp.float32) @ meets.T.astype(xp.float32) > 0).sum(1)
    satisfied = _in_order(found, table, meets) if ordered else (counts >= needed).all(-1)
    # A keyword that is listed k times has k rows, which share its repeats.
    repeats = (xp.maximum(counts - needed, 0) / xp.maximum(needed, 1)).sum(-1)
    return log_indicator(satisfied) - repeat_cost * repeats


def _in_order(found: Array, table: Array, meets: Array) -> Array:
    """Take each keyword's earliest-ending occurrence that starts after the keyword before."""
    width = found.shape[1]
    starts = xp.arange(width, dtype=xp.int32)[:, None]
    ends = starts + (table != NO_WORD).sum(-1, dtype=xp.int32)

    def advance(at: Array, reached: Array) -> Array:
        forms = xp.asarray(meets)[at]
        usable = found & forms & (starts >= reached[:, None, None])
        return xp.where(forms.any(), xp.where(usable, ends, width + 1).min((1, 2)), reached)

    reached = fori_loop(0, len(meets), advance, xp.zeros(len(found), xp.int32))
    return reached <= width
