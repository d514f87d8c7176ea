"""Factors against summaries that are not whole sentences."""

from collections.abc import Sequence

import numpy as np

from cgmh.factors.factor import Factor
from cgmh.factors.fluency import Fluency
from cgmh.factors.pruning import Pruning
from cgmh.lm.adapter import on_host
from cgmh.lm.base import LanguageModel
from cgmh.mcmc.kernel import LogDensity
from cgmh.text.lexicon import Lexicon
from cgmh.text.words import Words


class Ending(Fluency):
    """The part of the `Fluency` score which is for the last word or mark, and the end.

    A fragment can be fluent all the way. It shows in how little the model expects it to stop.
    """

    def __init__(self, lm: LanguageModel, *, weight: float = 1.0) -> None:
        super().__init__(lm, weight=weight, name="ending")

    def bind(self, lexicon: Lexicon, lm: LanguageModel) -> LogDensity:
        next_words = self.lm.next_words(lexicon)

        def score(sentences: Sequence[Words]) -> np.ndarray:
            return self.lm.log_probs(sentences) - next_words([s[:-1] for s in sentences])[0]

        return on_host(score, lexicon)


class Cuts(Factor):
    """How many cuts the parse cannot vouch for, as that of "of the deal" from "the terms"."""

    cost = 2.0

    def __init__(self, pruning: Pruning) -> None:
        self._pruning = pruning

    def score(self, words: Words) -> float:
        return sum(link.rough for link in self._pruning.links(words))
