"""What a factor is, and the two that wrap a user's function of text."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from cgmh.errors import InputError
from cgmh.factors.stand_in import StandInModel
from cgmh.lm.adapter import on_host, scores_any_word
from cgmh.lm.base import LanguageModel
from cgmh.mcmc.host import call
from cgmh.mcmc.kernel import LogDensity
from cgmh.text.lexicon import Lexicon
from cgmh.text.rendering import render, words_of
from cgmh.text.words import Words

_MIN_PARTIAL_SCORE = -50.0


class Factor:
    """A constraint or a preference on texts: one term of a `Target`'s log π.

    A subclass scores a finished text. It defines one of `score_text`, which takes the string,
    `score` or `score_batch`, which take its words, and `bind`, in JAX. The others are derived. A
    score must depend on the text alone, and −∞ rules the text out. To steer the model as it
    writes, define `score_prefix` too, or write an `Automaton`. `check_factor` tests all this.

    Attributes:
        name: its key in `Target.explain`. By default the class's name, in snake case.
        weight: multiplies the score in log π. No weight lets in a text that scores −∞.
        cost: its place in the order of evaluation. Factors run cheapest first, and none sees what
            an earlier one ruled out. Built-in constraints cost 0, a Python function 1, and the
            language model 100.
        multiline: whether it asks for a line break, so that its target's texts may have them.
        max_score: a score that no text passes, if you know one. When every factor is hard or has
            this bound and a positive weight, `sample` may give exact draws by rejection.

    Examples:
        >>> import cgmh
        >>> class ShortWords(cgmh.Factor):
        ...     def score(self, words):
        ...         return -max(map(len, words))
        >>> ShortWords().score_batch([("A", "dog", "."), ("A", "storm", ".")])
        [-3, -5]
        >>> ShortWords().score_text("A storm.")
        -5.0
    """

    name: str = ""
    weight: float = 1.0
    cost: float = 1.0
    multiline: bool = False
    max_score: float = math.inf

    def score_text(self, text: str) -> float:
        """Score a finished text, outside any target.

        With no language model at hand, every word counts as known. So `Keywords` accepts a form
        here that it would not under an n-gram model which lacks that form.

        Args:
            text: as it is written, with its spaces and line breaks.

        Returns:
            The log of the factor, without its weight. It is −∞ if the text is ruled out.

        Raises:
            InputError: the factor's `bind` uses the target's model.
            NotImplementedError: the class defines no way to score.
        """
        return float(self._checked([words_of(text)])[0])

    def score_prefix(self, text: str) -> float:
        """Score a text that is still being written, to steer searches and samplers.

        It changes how soon good texts are found, and never the target.

        Args:
            text: what is written so far. It may end within a word.

        Returns:
            A guess at the finished text's score, by default 0. Give −∞ only if every text that
            begins so is ruled out.
        """
        return 0.0

    def score(self, words: Words) -> float:
        """`score_text`, on the text's words.

        Args:
            words: with punctuation marks as words of their own, and without white space.

        Returns:
            The score of those words, with the usual spaces between them.

        Raises:
            InputError: `words` is a string.
        """
        sentences = [as_words(words)]
        own = self._defines("score_batch")
        return float((self._checked if own else self._score_texts)(sentences)[0])

    def score_batch(self, sentences: Sequence[Words]) -> Sequence[float]:
        """Score many texts. Define this for a factor that is quicker in batches.

        Args:
            sentences: each as `score` takes it.

        Returns:
            The `score` of each, in order.
        """
        sentences = [*map(as_words, sentences)]
        if self._defines("score"):
            return [self.score(words) for words in sentences]
        return [*map(float, self._score_texts(sentences))]

    def words(self, lm: LanguageModel) -> Iterable[str]:
        """Name the words that the factor needs, so that every move can propose them.

        Args:
            lm: the target's model, whose `split` makes words of a text.

        Returns:
            Words to add to the lexicon. By default none.
        """
        return ()

    def longest(self) -> int | None:
        """Say how long a text chains must have room for.

        Returns:
            A number of words, or by default None, which asks for no more than the usual room.
        """
        return None

    def automata(self, lm: LanguageModel) -> Sequence[Any]:
        """The `Automaton`s that together give its score, if any do."""
        return ()

    def log_bound(self, lm: LanguageModel) -> float:
        """The most that it adds to log π, or ∞ if that is not known."""
        if self.weight == 0:
            return 0.0
        return self.weight * self.max_score if self.weight > 0 else math.inf

    def bind(self, lexicon: Lexicon, lm: LanguageModel) -> LogDensity:
        """The factor as a JAX function of rows of word numbers, padded with 0."""
        if not any(map(self._defines, ("score_text", "score", "score_batch"))):
            raise self._undefined()
        return on_host(self._checked, lexicon)

    @property
    def factor_name(self) -> str:
        return self.name or re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type(self).__name__).lower()

    @property
    def scores_prefixes(self) -> bool:
        return self._defines("score_prefix")

    def _defines(self, method: str) -> bool:
        return getattr(getattr(self, method), "__func__", None) is not getattr(Factor, method)

    def checked_score(self, score: float, text: str) -> float:
        if not score < math.inf:
            raise InputError(
                f"{self.factor_name} gave {score} for {text!r}; return a number or -inf"
            )
        return score

    def _undefined(self) -> NotImplementedError:
        return NotImplementedError(
            f"{type(self).__name__} must define score, score_batch or bind, or score_text"
        )

    def _score_texts(self, sentences: Sequence[Words]) -> Sequence[float]:
        if self._defines("score_text"):
            return [self.score_text(render(words)) for words in sentences]
        if not self._defines("bind"):
            raise self._undefined()
        lm = StandInModel(chain(*sentences))
        lexicon = Lexicon(chain(lm.words, self.words(lm)))
        term = self.bind(lexicon, lm)
        lexicon.open = scores_any_word(term)
        return np.asarray(call(term, lexicon.encode_padded(sentences)))[: len(sentences)].tolist()

    def _checked(self, sentences: Sequence[Words]) -> np.ndarray:
        if self._defines("score") or self._defines("score_batch"):
            scores = np.asarray(self.score_batch([*map(tuple, sentences)]), float)
        else:
            scores = np.asarray(self._score_texts(sentences), float)
        if scores.shape != (len(sentences),):
            raise InputError(f"{self.factor_name} must give one number for each sentence")
        for at in np.flatnonzero(~(scores < math.inf)).tolist():
            self.checked_score(scores[at], render(sentences[at]))
        return scores


def as_words(sentence: Sequence[str]) -> Words:
    """Refuse a plain string, which would otherwise be scored letter by letter."""
    if isinstance(sentence, str):
        raise InputError(
            f'a factor scores words, such as ("A", "dog", "."), not the string {sentence!r:.60}; '
            "split it, or give it to score_text"
        )
    return tuple(sentence)


class Require(Factor):
    """A hard factor from a function of the text.

    Args:
        test: takes the text, and gives a true value to allow it.
        name: its key in `Target.explain`.

    Examples:
        >>> import cgmh
        >>> cgmh.Require(lambda text: "e" not in text).score(("The", "dog", "."))
        -inf
    """

    def __init__(self, test: Callable[[str], object], *, name: str = "require") -> None:
        self._test = test
        self.name = name

    def score_text(self, text: str) -> float:
        return 0.0 if self._test(text) else -math.inf

    def log_bound(self, lm: LanguageModel) -> float:
        return 0.0


class Score(Factor):
    """A soft factor from a function of the text: `weight * function(text)` is added to log π.

    Args:
        function: takes the text, and gives a number or −∞. It sees only finished texts that every
            `Require` has allowed, except in `Target.explain` or with `partial`.
        weight: multiplies the score in log π.
        name: its key in `Target.explain`.
        partial: also call it on unfinished texts, and steer searches and samplers by those scores.
            The target is the same, and −∞ rules no unfinished text out.
        max_score: a value that `function` never passes, such as 0 for a log-probability. It lets
            `sample` give exact draws by rejection.
    """

    cost = 2.0  # after any Require, so that the function sees only text that passed

    def __init__(
        self,
        function: Callable[[str], float],
        *,
        weight: float = 1.0,
        name: str = "score",
        partial: bool = False,
        max_score: float = math.inf,
    ) -> None:
        self._function, self._partial, self.max_score = function, partial, max_score
        self.weight = weight
        self.name = name

    def score_text(self, text: str) -> float:
        return self._function(text)

    def score_prefix(self, text: str) -> float:
        score = self._function(text) if self._partial else 0.0
        return _MIN_PARTIAL_SCORE * np.sign(self.weight) if score == -math.inf else score

    @property
    def scores_prefixes(self) -> bool:
        return self._partial
