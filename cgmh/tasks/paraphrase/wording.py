"""What steers the search for a paraphrase, which would otherwise find the source or lose its way.

The target judges only whole sentences. These are read word by word, and foresee what it will say.
"""

import math
import re
from collections.abc import Collection
from typing import NamedTuple

from cgmh.factors.automaton import Preference
from cgmh.text.english.content_words import content_weights, other_number_forms
from cgmh.text.english.inflection import lemma
from cgmh.text.english.meaning.mood import asks
from cgmh.text.english.meaning.signs import barred, needed, signs
from cgmh.text.english.word_classes import is_content_word, is_inflectable, is_name, is_number
from cgmh.text.words import SENTENCE_ENDS, Words, count_words, is_punctuation

_RUNS = (2, 3, 4)
_PUT_OFF = 2.5  # words
_ORDINARY = re.compile(r",|[^\W\d_]+(?:['-][^\W\d_]+)*")
# In units of a content word's weight, which is from 0.5 to 3.
_NEEDED, _UNLISTED = 4.0, 3.0
_STANDING_IN, _PASSED, _ADDED, _BACK, _REPEATED, _OTHER_NUMBER = 0.5, 2.5, 2.0, 1.0, 6.0, 8.0
_MAX_PASSED = 3


class _Copying(NamedTuple):
    last: Words
    """Up to three words."""
    excess: float
    words: int


class Novelty(Preference):
    """A cost on words that go on with a run of the source's, beyond a share that is `enough`.

    A word counts a third for each run of two, three and four that it completes. Names, numbers and
    what is `kept` must stay, so they count as neither copied nor new. Part of the cost is put off
    until the sentence is as long as the source, so that a search can wait for a good place.
    """

    name = "novelty"
    start = _Copying(("",), 0.0, 0)

    def __init__(self, source: Words, kept: Collection[str], enough: float, weight: float) -> None:
        words = ("", *map(str.lower, source))
        self._runs = {words[at : at + length] for length in _RUNS for at in range(len(words))}
        fixed = (w for at, w in enumerate(source) if is_name(source, at) or is_number(w))
        self._fixed, self._enough, self.weight = {*map(str.lower, (*fixed, *kept))}, enough, weight
        self._length = len(source)

    def symbol(self, item: str) -> str:
        return item.lower()

    def step(self, state: _Copying, symbol: str) -> _Copying:
        run = (*state.last, symbol)
        if symbol in self._fixed or is_punctuation(symbol):
            return _Copying(run[-3:], state.excess, state.words + 1)
        copied = sum(len(run) >= n and run[-n:] in self._runs for n in _RUNS) / len(_RUNS)
        return _Copying(run[-3:], state.excess + copied - self._enough, state.words + 1)

    def gain(self, state: _Copying, symbol: str) -> float:
        return self._cost(state) - self._cost(self.step(state, symbol))

    def _cost(self, state: _Copying) -> float:
        ended = state.last[-1] in SENTENCE_ENDS
        return max(
            state.excess - _PUT_OFF * (not ended) * max(1 - state.words / self._length, 0), 0
        )


class _Covered(NamedTuple):
    places: frozenset[int] = frozenset()
    """Of the source's content words."""
    last: int = -1
    """The place of the latest of those."""
    since: int = 0
    """The new content words after it."""
    seen: frozenset[str] = frozenset()
    """Lemmas and signs."""


class Content(Preference):
    """Follows the source's content words, as phrase-based translation does (Koehn et al. 2003).

    Each earns a reward that grows with its rarity, and a new word may stand in for one. To pass
    one over, to add one or to go back costs. So that a search need not wait for its end to learn of
    `Faithful`, what that will ask for is rewarded too, and what it could never allow is ruled out.
    """

    name = "content"
    start = _Covered()

    def __init__(self, source: Words, kept: Collection[str]) -> None:
        self._lower = {*map(str.lower, source)}
        self._content = {at: lemma(w) for at, w in enumerate(source) if is_content_word(w)}
        self._lemmas, self._end = {*map(lemma, source)}, len(source)
        self._one_end = not any(word in SENTENCE_ENDS for word in source[:-1])
        # Without capitals to go by, words that the dictionary lacks are the likely names.
        self._rewards = {
            key: value + _UNLISTED * (not is_inflectable(key))
            for key, value in content_weights(source).items()
        } | dict.fromkeys((*needed(source), *map(lemma, kept)), _NEEDED)
        self._barred = barred(source)
        # "The best book" and "the best books" ask the same. "My dog" and "my dogs" are not.
        self._other_number = other_number_forms(source, only_owned=asks(source))
        self._cased = any(word != word.lower() for word in source)

    def step(self, state: _Covered, symbol: str) -> _Covered:
        seen = state.seen | {lemma(symbol), *signs(symbol)}
        if (at := self._place(state, symbol)) is None:
            return state._replace(since=state.since + is_content_word(symbol), seen=seen)
        return _Covered(state.places | {at}, at, 0, seen)

    def gain(self, state: _Covered, symbol: str) -> float:
        key, lower = lemma(symbol), symbol.lower()
        if lower not in self._lower and not self._may_add(symbol, first=not state.seen):
            return -math.inf
        if state.last == self._end and self._one_end and not is_punctuation(symbol):
            return -math.inf
        gain = sum(self._rewards.get(own, 0) for own in {key, *signs(symbol)} - state.seen)
        if (at := self._place(state, symbol)) is not None:
            passed = sum(state.last < other < at for other in self._content.keys() - state.places)
            gain -= _PASSED * min(max(passed - state.since, 0), _MAX_PASSED)
            gain -= _ADDED * max(state.since - passed, 0) + _BACK * (at < state.last)
        elif is_content_word(symbol):
            gain += _STANDING_IN - _REPEATED * (key in state.seen) - _ADDED * (state.since > 1)
        return gain - _OTHER_NUMBER * (lower in self._other_number)

    def _place(self, state: _Covered, word: str) -> int | None:
        """Where the source has it, not yet covered: further on if it can be."""
        if word in SENTENCE_ENDS:
            return self._end
        key = lemma(word)
        free = (at for at, own in self._content.items() if own == key and at not in state.places)
        return min(free, key=lambda at: (at < state.last, at), default=None)

    def _may_add(self, word: str, first: bool) -> bool:
        if lemma(word) in self._lemmas and not is_number(word):
            return bool(_ORDINARY.fullmatch(word)) and not signs(word) & self._barred
        capital = self._cased and (first or word.split("'")[0] == "I")
        plain = _ORDINARY.fullmatch(word) and (word == word.lower() or capital)
        return bool(plain) and not is_number(word) and not signs(word) & self._barred


class Fullness(Preference):
    """A reward for each word up to the source's length, since a model favours what is short."""

    name = "length"

    def __init__(self, source: Words, weight: float) -> None:
        self._length, self.weight = count_words(source), weight

    def symbol(self, item: str) -> bool:
        return not is_punctuation(item)

    def step(self, state: int, symbol: bool) -> int:
        return state + symbol

    def gain(self, state: int, symbol: bool) -> float:
        return float(symbol and state < self._length)
