"""The model that a factor is bound to when it is scored outside any target."""

from collections.abc import Iterable, Sequence

import numpy as np

from cgmh.errors import InputError
from cgmh.lm.base import LanguageModel, NextWords
from cgmh.text.lexicon import Lexicon
from cgmh.text.words import Words

_NO_MODEL = "this factor uses its target's language model; score it with Target.explain"


class StandInModel(LanguageModel):
    """It knows every word, and has no probabilities."""

    name = "no model"
    open_vocabulary = multiline = True

    def __init__(self, words: Iterable[str]) -> None:
        self.words = tuple(dict.fromkeys(words))

    def knows(self, word: str) -> bool:
        return True

    def log_probs(self, sentences: Sequence[Words]) -> np.ndarray:
        raise InputError(_NO_MODEL)

    def next_words(self, lexicon: Lexicon) -> NextWords:
        raise InputError(_NO_MODEL)
