"""Factors that add something up over a sentence's words."""

import math
from collections.abc import Callable

import equinox as eqx
import numpy as np
from jax import Array

from cgmh.errors import InputError, check_count
from cgmh.factors.factor import Factor
from cgmh.factors.matching import log_indicator
from cgmh.lm.adapter import WordTable
from cgmh.lm.base import LanguageModel
from cgmh.mcmc.kernel import LogDensity
from cgmh.text.lexicon import Lexicon

MOST_WORDS = 200


class Length(Factor):
    """A hard factor on the number of words, punctuation not counted.

    Args:
        min_words: the fewest allowed, from 0 to 200.
        max_words: the most allowed, from 1 to 200. By default there is no limit.
        bonus: nats added for each word, to offset a model's preference for short sentences.

    Raises:
        InputError: a limit is out of range, or `min_words` is above `max_words`.
    """

    name = "length"
    cost = 0.0

    def __init__(
        self, min_words: int = 1, max_words: int | None = None, *, bonus: float = 0.0
    ) -> None:
        check_count("min_words", min_words, 0, MOST_WORDS)
        if max_words is not None:
            check_count("max_words", max_words, 1, MOST_WORDS)
            if min_words > max_words:
                raise InputError(
                    f"min_words is {min_words} but max_words is {max_words}; change one of them"
                )
        self.min_words, self.max_words, self.bonus = min_words, max_words, bonus

    def longest(self) -> int | None:
        return self.max_words

    def bind(self, lexicon: Lexicon, lm: LanguageModel) -> LogDensity:
        settings = np.array([self.min_words, self.max_words or np.inf, self.bonus], np.float32)
        return eqx.Partial(_length, lexicon.counted, settings)


def _length(counted: Array, settings: Array, ids: Array) -> Array:
    least, most, bonus = settings
    count = counted[ids].sum(-1)
    return log_indicator((least <= count) & (count <= most)) + bonus * count


class WordScore(Factor):
    """A soft factor that adds up a score for each word and punctuation mark.

    Args:
        function: takes a word, and gives a number, or −∞ to rule the word out. It is called once
            for each word of the lexicon, so chains stay compiled.
        name: its key in `Target.explain`.
    """

    cost = 0.0

    def __init__(self, function: Callable[[str], float], *, name: str = "word_score") -> None:
        self._function = function
        self.name = name

    def table(self, lexicon: Lexicon) -> np.ndarray:
        return lexicon.table(self._usable, np.float32)

    def bind(self, lexicon: Lexicon, lm: LanguageModel) -> LogDensity:
        return eqx.Partial(_sum, WordTable(self.table(lexicon), self._usable, lexicon))

    def _usable(self, word: str) -> np.float32:
        if not (score := np.float32(self._function(word))) < math.inf:
            raise InputError(
                f"{self.name} gave no usable score for {word!r}; return a number or -inf"
            )
        return score


def _sum(table: WordTable, ids: Array) -> Array:
    return table[ids].sum(-1)
