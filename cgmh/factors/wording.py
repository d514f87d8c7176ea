"""How far a sentence's wording is from a source's."""

from collections import Counter
from statistics import mean

from cgmh.factors.factor import Factor, as_words
from cgmh.text.english.normal_form import normal_form
from cgmh.text.rendering import render
from cgmh.text.words import Words, bare, split

_COPY_COST = 100.0  # in units of overlap: a copy loses to anything that other factors allow


class Reworded(Factor):
    """A soft factor against the wording of a source: minus the overlap that is above `enough`.

    The overlap is the share of the sentence's n-grams that the source has, averaged over n = 1 to
    4. A copy, up to case, punctuation, contractions and filler, scores 100 less besides. It is not
    ruled out, so that chains can start from it.

    Args:
        source: the sentence to move away from, as text or as words.
        enough: the overlap, from 0 to 1, up to which there is no cost.
        weight: multiplies the score in log π.
    """

    name = "reworded"
    max_score = 0.0

    def __init__(self, source: str | Words, *, enough: float = 0.0, weight: float = 1.0) -> None:
        words = split(source) if isinstance(source, str) else source
        self._ngrams, self._gist = _ngrams(words), normal_form(render(words))
        self._enough, self.weight = enough, weight

    def score(self, words: Words) -> float:
        words = as_words(words)
        return -self.excess(words) - _COPY_COST * self.is_copy(words)

    def excess(self, words: Words) -> float:
        """The overlap that is above `enough`."""
        pairs = zip(_ngrams(words), self._ngrams, strict=True)
        overlap = mean([(own & old).total() / own.total() for own, old in pairs if own] or [0])
        return max(overlap - self._enough, 0)

    def is_copy(self, words: Words) -> bool:
        """Whether it differs only in case, punctuation, contractions and filler."""
        return normal_form(render(words)) == self._gist


def _ngrams(words: Words) -> list[Counter[Words]]:
    plain = bare(words)
    return [Counter(zip(*(plain[at:] for at in range(n)), strict=False)) for n in range(1, 5)]
