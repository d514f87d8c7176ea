"""Soft factors that make the likeliest text one that a person would write."""

import math
import re
from collections.abc import Iterable, Sequence
from hashlib import blake2b

from cgmh.factors.automaton import Automaton, Constraint, Preference
from cgmh.factors.counting import WordScore
from cgmh.factors.factor import Factor
from cgmh.lm.base import LanguageModel
from cgmh.text.words import BROKEN_CHARACTER, SENTENCE_ENDS, Words, is_punctuation, split

_ODD_COST, _ODD_SPACE_COST = 8.0, 20.0
_UNKNOWN_WORD_COST = 10.0
_ORDINARY = re.compile(r"[.,!?]|[$£€]?[^\W_]+(?:[-'’][^\W_]+|[.,:]\d+)*[%'’]?")
_MARKS = {":": 2.0, ";": 2.0}
USUAL_WORDS = 12
_FRAGMENT_COST = 2.5
_OPENING_WORDS, _OPENING_COST = 2, 2.5
_COPIED_RUN, _COPY_COST = 4, 4.0
_LIST_COST = 5.0
_LONG_WORDS, _LONG_COST = 24, 1.0


class Pace(Preference):
    """A `bonus` for each of a sentence's first 12 words, since a model's likeliest text is its
    shortest. Each word that a sentence lacks of `least` costs, and so does each past 24.
    """

    name = "pace"

    def __init__(self, bonus: float, least: int) -> None:
        self._bonus, self._least = bonus, least
        self.max_score = math.inf if bonus > 0 else 0.0

    def symbol(self, item: str) -> str:
        return "stop" if item in SENTENCE_ENDS else "mark" if is_punctuation(item) else "word"

    def step(self, state: int, symbol: str) -> int:
        return 0 if symbol == "stop" else state + (symbol == "word")

    def gain(self, state: int, symbol: str) -> float:
        if symbol == "word":
            return self._bonus if state < USUAL_WORDS else -_LONG_COST * (state >= _LONG_WORDS)
        return -_FRAGMENT_COST * max(self._least - state, 0) if symbol == "stop" else 0.0


class Placement(Preference):
    """A model that has just read a list of keywords copies it out, or makes a subject of its first
    word whether or not that can do anything. So a keyword costs where only a comma parts it from
    another, and one of `late` costs among the first two words.
    """

    name = "placement"
    max_score = 0.0
    start = (0, "")  # the words so far, up to two, and what was last read

    def __init__(self, keywords: Iterable[str], late: Iterable[str]) -> None:
        self._kinds = dict.fromkeys(keywords, "keyword") | dict.fromkeys(late, "late") | {",": ","}

    def symbol(self, item: str) -> str:
        return self._kinds.get(item, "")

    def step(self, state: tuple[int, str], symbol: str) -> tuple[int, str]:
        last = "" if symbol == "," and not state[1] else symbol
        return min(state[0] + 1, _OPENING_WORDS), last

    def gain(self, state: tuple[int, str], symbol: str) -> float:
        early = symbol == "late" and state[0] < _OPENING_WORDS
        listed = symbol in ("keyword", "late") and state[1] == ","
        return -_OPENING_COST * early - _LIST_COST * listed


class Originality(Preference):
    """A cost on each run of four words that a worked example has."""

    name = "originality"
    max_score = 0.0
    start = ()  # the last three words

    def __init__(self, examples: Iterable[str]) -> None:
        texts = [split(text.casefold()) for text in examples]
        self._runs = {words[at : at + _COPIED_RUN] for words in texts for at in range(len(words))}

    def symbol(self, item: str) -> str:
        return item.casefold()

    def step(self, state: Words, symbol: str) -> Words:
        return (*state, symbol)[1 - _COPIED_RUN :]

    def gain(self, state: Words, symbol: str) -> float:
        run = (*state, symbol)
        return -_COPY_COST * (len(run) == _COPIED_RUN and run in self._runs)


class Plainness(Constraint):
    """Against markup, addresses, heaps of marks and odd spaces, which would fill any length."""

    max_score = 0.0

    def __init__(self, asked: set[str]) -> None:
        self._asked = asked

    def automata(self, lm: LanguageModel) -> Sequence[Automaton]:
        return [*WordScore(self._of_word).automata(lm), _OddSpaces()]

    def _of_word(self, word: str) -> float:
        if word.isalpha() or word in self._asked or _ORDINARY.fullmatch(word):
            return 0.0
        return -math.inf if BROKEN_CHARACTER in word else -_MARKS.get(word, _ODD_COST)


class _OddSpaces(Preference):
    reads = "characters"
    start = " "  # the kind of the last character

    def symbol(self, item: str) -> str:
        return (
            item if item in " \n" else "odd" if item.isspace() else "." if item in ".,;:!?" else ""
        )

    def step(self, state: str, symbol: str) -> str:
        return symbol

    def gain(self, state: str, symbol: str) -> float:
        return -_ODD_SPACE_COST * (symbol == "odd" or (state == " " and symbol != ""))

    def accepts(self, state: str) -> bool:
        return state != " "


def known_words(lm: LanguageModel) -> Factor:
    """Where <unk> is likely, a keyword that an n-gram model lacks would fill the sentence."""
    return WordScore(lambda word: -_UNKNOWN_WORD_COST * (not lm.knows(word)), name="unknown_words")


def variety(seed: int) -> Factor:
    """A score of −1 to 1 nats for each word, so that each seed has a best sentence of its own."""

    def noise(word: str) -> float:
        return blake2b(f"{seed} {word.lower()}".encode(), digest_size=1).digest()[0] / 127.5 - 1

    return WordScore(noise, name="variety")
