"""How far a paraphrase is to move from its source's wording, scored word by word."""

from collections.abc import Collection
from typing import NamedTuple

from cgmh.factors.automaton import Preference
from cgmh.text.english.word_classes import is_name, is_number
from cgmh.text.words import SENTENCE_ENDS, Words, is_punctuation

_RUNS = (2, 3, 4)
_PUT_OFF = 2.5  # words
_WEIGHT = 1.8  # nats for a word, at the usual distance
_MOST_COPIED = 0.7  # the share of runs that is free at a distance of 0


class _Copying(NamedTuple):
    last: Words
    """Up to three words."""
    excess: float
    words: int


class Novelty(Preference):
    """A cost on words that go on with a run of the source's, beyond a share that `distance` sets.
    Below a distance of 0.5, to fall short of that share costs too.

    A word counts a third for each run of two, three and four that it completes. Names, numbers and
    what is `kept` must stay, so they count as neither copied nor new. Part of the cost is put off
    until the sentence is as long as the source, so that a search can wait for a good place.
    """

    name = "novelty"
    max_score = 0.0
    start = _Copying(("",), 0.0, 0)

    def __init__(self, source: Words, kept: Collection[str], distance: float) -> None:
        words = ("", *map(str.lower, source))
        self._runs = {words[at : at + length] for length in _RUNS for at in range(len(words))}
        fixed = (w for at, w in enumerate(source) if is_name(source, at) or is_number(w))
        self._fixed, self._length = {*map(str.lower, (*fixed, *kept))}, len(source)
        self._enough = _MOST_COPIED * (1 - distance)
        self._costs = _WEIGHT * strength(distance), _WEIGHT * max(1 - 2 * distance, 0)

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
        slack = _PUT_OFF * (not ended) * max(1 - state.words / self._length, 0)
        over, under = max(state.excess - slack, 0), max(-state.excess - slack, 0)
        return self._costs[0] * over + self._costs[1] * under


def strength(distance: float) -> float:
    """Of the pull away from the source's wording. It is 1 at the usual distance."""
    return 0.25 + 1.5 * distance
