"""Factors that add something up over a sentence's words."""

import math
from collections.abc import Callable

import equinox as eqx
import numpy as np
from jax import Array

from cgmh.errors import InputError, check_limits
from cgmh.factors.automaton import Automaton
from cgmh.factors.factor import Factor
from cgmh.lm.adapter import WordTable
from cgmh.lm.base import LanguageModel
from cgmh.mcmc.kernel import LogDensity
from cgmh.text.lexicon import Lexicon
from cgmh.text.words import is_punctuation

MAX_WORDS = 200


class Length(Automaton):
    """A hard factor on the number of words, punctuation not counted.

    Args:
        min_words: the fewest allowed, from 0 to 200.
        max_words: the most allowed, from 1 to 200. By default there is no limit.
        bonus: nats added for each word, to offset a model's preference for short sentences.

    Raises:
        InputError: a limit is out of range, or `min_words` is above `max_words`.
    """

    name = "length"

    def __init__(
        self, min_words: int = 1, max_words: int | None = None, *, bonus: float = 0.0
    ) -> None:
        check_limits("words", min_words, max_words, MAX_WORDS)
        self.min_words, self.max_words, self.bonus = min_words, max_words, bonus

    @property
    def limits_length(self) -> bool:  # type: ignore[override]
        return self.max_words is not None

    def longest(self) -> int | None:
        return self.max_words or self.min_words

    def symbol(self, item: str) -> bool:
        return not is_punctuation(item)

    def step(self, state: int, symbol: bool) -> int | None:
        if self.max_words is None:
            return min(state + symbol, self.min_words)
        return state + symbol if state + symbol <= self.max_words else None

    def accepts(self, state: int) -> bool:
        return state >= self.min_words

    def gain(self, state: int, symbol: bool) -> float:
        return self.bonus * symbol


class WordScore(Factor):
    """A soft factor that adds up a score for each word and punctuation mark.

    Args:
        function: takes a word, and gives a number, or −∞ to rule the word out. It is called once
            for each word, so chains on an n-gram model stay compiled.
        name: its key in `Target.explain`.
    """

    cost = 0.0

    def __init__(self, function: Callable[[str], float], *, name: str = "word_score") -> None:
        self._function = function
        self.name = name

    def table(self, lexicon: Lexicon) -> np.ndarray:
        return lexicon.table(self.of_word, np.float32)

    def bind(self, lexicon: Lexicon, lm: LanguageModel) -> LogDensity:
        return eqx.Partial(_sum, WordTable(self.table(lexicon), self.of_word, lexicon))

    def of_word(self, word: str) -> np.float32:
        if not (score := np.float32(self._function(word))) < math.inf:
            raise InputError(
                f"{self.name} gave no usable score for {word!r}; return a number or -inf"
            )
        return score


def _sum(table: WordTable, ids: Array) -> Array:
    return table[ids].sum(-1)
