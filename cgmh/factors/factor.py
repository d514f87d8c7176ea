"""What a factor is, and the two that wrap a user's function of text."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import numpy as np

from cgmh.errors import InputError
from cgmh.factors.stand_in import StandInModel
from cgmh.lm.adapter import on_host
from cgmh.lm.base import LanguageModel
from cgmh.mcmc.host import call
from cgmh.mcmc.kernel import LogDensity
from cgmh.text.lexicon import Lexicon
from cgmh.text.rendering import render
from cgmh.text.words import Words


class Factor:
    """A constraint or a preference on sentences: one term of a `Target`'s log π.

    A subclass defines one of `score`, `score_batch` and, in JAX, `bind`. The other two are derived
    from it. A score must depend on the sentence alone, and −∞ rules the sentence out. Such a factor
    judges finished sentences; an `Automaton` also steers proposals.

    Attributes:
        name: its key in `Target.explain`. By default the class's name, in snake case.
        weight: multiplies the score in log π. No weight lets in a sentence that scores −∞.
        cost: its place in the order of evaluation. Factors run cheapest first, and none sees what
            an earlier one ruled out. Compiled constraints cost 0, a Python function 1, and the
            language model 100.

    Examples:
        >>> import cgmh
        >>> class ShortWords(cgmh.Factor):
        ...     def score(self, words):
        ...         return -max(map(len, words))
        >>> ShortWords().score_batch([("A", "dog", "."), ("A", "storm", ".")])
        [-3, -5]
    """

    name: str = ""
    weight: float = 1.0
    cost: float = 1.0

    def score(self, words: Words) -> float:
        """Score one sentence, outside any target.

        With no language model at hand, every word counts as known. So `Keywords` accepts a form
        here that it would not under an n-gram model which lacks that form.

        Args:
            words: the sentence, with punctuation marks as words of their own.

        Returns:
            The log of the factor, without its weight. It is −∞ if the sentence is ruled out.

        Raises:
            InputError: `words` is a string, or the factor's `bind` uses the target's model.
            NotImplementedError: the class defines none of `score`, `score_batch` and `bind`.
        """
        sentences = [as_words(words)]
        own = self._defines("score_batch")
        return float((self._checked if own else self._score_by_bind)(sentences)[0])

    def score_batch(self, sentences: Sequence[Words]) -> Sequence[float]:
        """Score many sentences. Define this for a factor that is quicker in batches.

        Args:
            sentences: each as `score` takes it.

        Returns:
            The `score` of each, in order.
        """
        sentences = [*map(as_words, sentences)]
        if self._defines("score"):
            return [self.score(words) for words in sentences]
        return self._score_by_bind(sentences).tolist()

    def words(self, lm: LanguageModel) -> Iterable[str]:
        """Name the words that the factor needs, so that every move can propose them.

        Args:
            lm: the target's model, whose `split` makes words of a text.

        Returns:
            Words to add to the lexicon. By default none.
        """
        return ()

    def longest(self) -> int | None:
        """Say how long a sentence chains must have room for.

        Returns:
            A number of words, or by default None, which asks for no more than the usual room.
        """
        return None

    def bind(self, lexicon: Lexicon, lm: LanguageModel) -> LogDensity:
        """The factor as a JAX function of rows of word numbers, padded with 0."""
        if not (self._defines("score") or self._defines("score_batch")):
            raise self._undefined()
        return on_host(self._checked, lexicon)

    def _defines(self, method: str) -> bool:
        return getattr(getattr(self, method), "__func__", None) is not getattr(Factor, method)

    def _undefined(self) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} must define score, score_batch or bind")

    def _score_by_bind(self, sentences: Sequence[Words]) -> np.ndarray:
        if not self._defines("bind"):
            raise self._undefined()
        lm = StandInModel(chain(*sentences))
        lexicon = Lexicon(chain(lm.words, self.words(lm)))
        scores = call(self.bind(lexicon, lm), lexicon.encode_padded(sentences))
        return np.asarray(scores, float)[: len(sentences)]

    def _checked(self, sentences: Sequence[Words]) -> np.ndarray:
        label = self.name or type(self).__name__
        scores = np.asarray(self.score_batch(sentences), float)
        if scores.shape != (len(sentences),):
            raise InputError(f"{label} must give one number for each sentence")
        for words, score in zip(sentences, scores, strict=True):
            if not score < math.inf:
                raise InputError(
                    f"{label} gave {score} for {render(words)!r}; return a number or -inf"
                )
        return scores


def label_of(factor: object) -> str:
    own = getattr(factor, "name", "")
    return own or re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type(factor).__name__).lower()


def as_words(sentence: Sequence[str]) -> Words:
    """Refuse a plain string, which would otherwise be scored letter by letter."""
    if isinstance(sentence, str):
        raise InputError(
            f'a factor scores words, such as ("A", "dog", "."), not the string {sentence!r:.60}; '
            "split it, or give it to Target.explain"
        )
    return tuple(sentence)


class Require(Factor):
    """A hard factor from a function of the text.

    Args:
        test: takes a sentence as a string, and gives a true value to allow it.
        name: its key in `Target.explain`.

    Examples:
        >>> import cgmh
        >>> cgmh.Require(lambda text: "e" not in text).score(("The", "dog", "."))
        -inf
    """

    def __init__(self, test: Callable[[str], object], *, name: str = "require") -> None:
        self._test = test
        self.name = name

    def score(self, words: Words) -> float:
        return 0.0 if self._test(render(as_words(words))) else -math.inf


class Score(Factor):
    """A soft factor from a function of the text: `weight * function(text)` is added to log π.

    Args:
        function: takes a sentence as a string, and gives a number or −∞. It sees only sentences
            that every `Require` has allowed, except in `Target.explain`.
        weight: multiplies the score in log π.
        name: its key in `Target.explain`.
    """

    cost = 2.0  # after any Require, so that the function sees only text that passed

    def __init__(
        self, function: Callable[[str], float], *, weight: float = 1.0, name: str = "score"
    ) -> None:
        self._function = function
        self.weight = weight
        self.name = name

    def score(self, words: Words) -> float:
        return self._function(render(as_words(words)))
