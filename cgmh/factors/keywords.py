"""Words that a sentence must have."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from cgmh.automata.phrases import AFTER, BEFORE, BREAK, UNSPACED, Phrases, Search, Symbol
from cgmh.errors import InputError
from cgmh.factors.automaton import Automaton, Constraint
from cgmh.factors.counting import MAX_WORDS, Length
from cgmh.lm.base import LanguageModel
from cgmh.text.phrases import Keyword, alternatives, listed, spellings
from cgmh.text.rendering import render
from cgmh.text.words import (
    CLOSING_MARKS,
    OPENING_MARKS,
    WIDE_MARKS,
    WIDE_OPENING_MARKS,
    Words,
    is_punctuation,
    is_unspaced,
)

_OPENERS = OPENING_MARKS + WIDE_OPENING_MARKS + '"*`'  # with Markdown's marks of emphasis
_CLOSERS = CLOSING_MARKS + WIDE_MARKS + '"*`'


class Keywords(Constraint):
    """A hard factor: every keyword is present as whole words, as typed or with a capital.

    A keyword in a script without spaces, such as Chinese, is met wherever it occurs.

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
    _usual_count = 4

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
        self.max_score = 0.0 if repeat_cost >= 0 else math.inf

    def forms(self, lm: LanguageModel) -> list[list[Words]]:
        """For each keyword, the word sequences that meet it."""
        return [
            list(dict.fromkeys(form for option in options for form in self._known(option, lm)))
            for options in self.typed
        ]

    def words(self, lm: LanguageModel) -> Iterable[str]:
        return (word for forms in self.forms(lm) for form in forms for word in form)

    def automata(self, lm: LanguageModel) -> Sequence[Automaton]:
        """One for each keyword, so that the lookahead can take many keywords a few at a time."""
        keywords = [*map(frozenset, self.forms(lm))]
        counts = Counter(keywords).items()
        required = [_InOrder(keywords)] if self.ordered else [_Count(*own) for own in counts]
        return [
            *required,
            *(_Repeats(*own, self.repeat_cost) for own in counts if self.repeat_cost),
        ]

    def implied(self, lm: LanguageModel) -> Sequence[Automaton]:
        """Keywords that cannot start at the same word need as many words as there are of them."""
        keywords = Counter(map(frozenset, self.forms(lm)))
        firsts = [word for forms in keywords for word in {form[0] for form in forms}]
        shared = len(set(firsts)) < len(firsts)
        if shared or any(is_punctuation(word) or any(map(is_unspaced, word)) for word in firsts):
            return ()
        return [Length(min(keywords.total(), MAX_WORDS))]

    def _known(self, option: str, lm: LanguageModel) -> list[Words]:
        """An n-gram model scores all that it lacks alike, so of that we keep what was typed."""
        typed = lm.split(option)
        # Under a model in capitals, a word is no acronym, and inflects as it does in lower case.
        usual = tuple(w.lower() if lm.split(w.lower()) == (w,) else w for w in typed)
        others = [tuple(map(lm.respelled, form)) for form in spellings(usual, self.inflect)[1:]]
        return [typed, *(form for form in others if all(lm.knows(w) or w in typed for w in form))]


@lru_cache(1 << 16)
def _edge(character: str) -> int:
    if character.isspace():
        return BREAK
    if is_unspaced(character) and not is_punctuation(character):
        return UNSPACED
    return BEFORE * (character in _OPENERS) + AFTER * (character in _CLOSERS)


class _Matcher(Automaton):
    """A state is how many keywords were found, and the search for the next."""

    name = "keywords"
    reads = "characters"
    start = (0, Search())

    def __init__(self, keywords: Sequence[frozenset[Words]]) -> None:
        self._words = sorted({word for forms in keywords for form in forms for word in form})
        self._all = Phrases((render(form) for forms in keywords for form in forms), _edge)

    def words(self, lm: LanguageModel) -> Iterable[str]:
        return self._words

    def named_characters(self) -> Iterable[str]:
        return self._all.characters

    def symbol(self, item: str) -> Symbol:
        return self._all.symbol(item)


class _Count(_Matcher):
    """One keyword, `needed` times or more."""

    def __init__(self, forms: frozenset[Words], needed: int) -> None:
        super().__init__([forms])
        self._needed = needed

    def step(self, state: tuple[int, Search], symbol: Symbol) -> tuple[int, Search]:
        if state[0] == self._needed:
            return state
        found, search = self._all.read(state[1], symbol)
        count = min(state[0] + found, self._needed)
        return count, search if count < self._needed else Search()

    def accepts(self, state: tuple[int, Search]) -> bool:
        return state[0] + state[1].whole >= self._needed


class _Repeats(_Count):
    """A cost for each time past those."""

    looks_ahead = False

    def __init__(self, forms: frozenset[Words], needed: int, cost: float) -> None:
        super().__init__(forms, needed)
        self._cost = cost

    def step(self, state: tuple[int, Search], symbol: Symbol) -> tuple[int, Search]:
        found, search = self._all.read(state[1], symbol)
        return min(state[0] + found, self._needed), search

    def accepts(self, state: tuple[int, Search]) -> bool:
        return True

    def gain(self, state: tuple[int, Search], symbol: Symbol) -> float:
        found = self._all.read(state[1], symbol)[0] if state[1].whole else 0
        return -self._cost * max(state[0] + found - self._needed, 0)

    def last_gain(self, state: tuple[int, Search]) -> float:
        return -self._cost * max(state[0] + state[1].whole - self._needed, 0)


class _InOrder(_Matcher):
    """Takes each keyword's earliest-ending occurrence that starts after the keyword before."""

    def __init__(self, keywords: Sequence[frozenset[Words]]) -> None:
        super().__init__(keywords)
        self._keywords = [Phrases(map(render, forms), _edge) for forms in keywords]

    def step(self, state: tuple[int, Search], symbol: Symbol) -> tuple[int, Search]:
        done, search = state
        while done < len(self._keywords):
            found, after = self._keywords[done].read(search, symbol)
            if not found:
                return done, after
            done, search = done + 1, Search(search.at_edge)
        return done, Search()

    def accepts(self, state: tuple[int, Search]) -> bool:
        return state[0] + bool(state[1].whole) >= len(self._keywords)
