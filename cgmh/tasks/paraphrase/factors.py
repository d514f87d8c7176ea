"""The paraphrase job's factors on whole sentences."""

import math
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from cgmh.factors.factor import Factor
from cgmh.factors.fluency import Fluency
from cgmh.lm.adapter import on_host
from cgmh.lm.base import LanguageModel
from cgmh.mcmc.kernel import LogDensity
from cgmh.text.english.capitals import tidied
from cgmh.text.lexicon import Lexicon
from cgmh.text.rewrites import differences
from cgmh.text.source import Source
from cgmh.text.words import SENTENCE_ENDS, Words, imbalance, is_punctuation


class TidiedFluency(Fluency):
    """How much likelier the sentence is than the source, each with a capital and an end mark.

    In text that is typed carelessly, a model does not mind bad grammar either.
    """

    max_score = np.inf

    def __init__(
        self, lm: LanguageModel, source: Words, *, weight: float = 1.0, name: str = "fluency"
    ) -> None:
        super().__init__(lm, weight=weight, name=name)
        self._source = source

    def bind(self, lexicon: Lexicon, lm: LanguageModel) -> LogDensity:
        def score(sentences: Sequence[Words]) -> np.ndarray:
            values = self.lm.log_probs([*map(tidied, (self._source, *sentences))])
            return values[1:] - values[0]

        return on_host(score, lexicon)


class Form(Factor):
    """A hard factor. The sentence starts and ends as the source does, and has its code, URLs,
    symbols and links, and the given phrases.
    """

    def __init__(self, source: Source, phrases: Sequence[Words]) -> None:
        self._source, words = source, source.words
        fixed = [
            (word,)
            for at, word in enumerate(words)
            if at in source.verbatim or not (is_punctuation(word) or any(map(str.isalnum, word)))
        ]
        self._phrases = [_folded(phrase) for phrase in (*phrases, *fixed)]
        self._shape = _shape(words)
        linked = (words[at] for at in source.linked)
        self.required = {word for phrase in (*phrases, *fixed, linked) for word in phrase}
        """The words that it asks for."""

    def score(self, words: Words) -> float:
        if _shape(words) != self._shape or not all(p in _folded(words) for p in self._phrases):
            return -math.inf
        linked = self._source.linked
        for start, end, _ in differences(self._source.words, words) if linked else ():
            if linked & {*range(start, end)} or {start - 1, end} <= linked:
                return -math.inf
        return 0.0


def _folded(words: Words) -> str:
    return "\0".join(("", *words, "")).casefold()


def _shape(words: Words) -> tuple[object, ...]:
    ending = [*takewhile(is_punctuation, reversed(words))]
    stops = [sum(word in SENTENCE_ENDS for word in part) for part in (words, ending)]
    last = next((word for word in ending if word not in '"”)'), "")
    return words[0][0].islower(), last, stops, imbalance(words), words.count('"')
