"""The hard factors that keep a model's rewording to its source."""

import math
import re
from collections.abc import Sequence
from itertools import takewhile

from cgmh.factors.automaton import Preference
from cgmh.factors.factor import Factor
from cgmh.factors.keywords import Keywords
from cgmh.tasks.result import Sentence
from cgmh.text.english.capitals import without_opening_capital
from cgmh.text.english.spelling import is_word
from cgmh.text.english.word_classes import (
    is_content_word,
    is_date,
    is_number,
    is_ordinary,
    keeps_capital,
    stem_of,
)
from cgmh.text.rendering import render
from cgmh.text.rewrites import differences
from cgmh.text.source import Source
from cgmh.text.words import (
    CLOSING_MARKS,
    OPENING_MARKS,
    SENTENCE_ENDS,
    Words,
    capitalized,
    imbalance,
    is_punctuation,
)

DOUBT = "it may not be what the source says"
_SURE = 0.8
_MARKS = frozenset((",", ";", *SENTENCE_ENDS))
_LONGEST_WORD = 28  # at a limit on words, a model would run them together
_LETTERS = re.compile(r"[^\W\d_]{1,20}(?:'[a-z]{0,2})?")


class Grounded(Preference):
    """No name, number, date or symbol that the source lacks can be written.

    A new word must be an ordinary one, with a capital only where it opens a sentence. It cannot
    follow a number, whose unit it would change.
    """

    name = "grounded"
    cost = max_score = 0.0
    start = "stop"  # what has just been read: that, a "number" or a "word"

    def __init__(self, source: Words) -> None:
        self._typed = {*source, *map(capitalized, source)} | _MARKS
        self._stems = {own for word in source for own in (stem_of(word), *_parts(word))}
        self._beginnings = {own for word in source for own in re.split("[- ]", word.lower())}
        self._longest = max(_LONGEST_WORD, *(len(word) + 4 for word in source))
        self._cased = any(map(str.istitle, source))

    def step(self, state: str, symbol: str) -> str | None:
        if not (symbol in self._typed or all(self._allows(p, state) for p in symbol.split("-"))):
            return None
        if symbol in SENTENCE_ENDS or (state == "stop" and is_punctuation(symbol)):
            return "stop"
        return "number" if is_number(symbol) else "word"

    def score_prefix(self, text: str) -> float:
        """So that a search leaves such a word at its first token, while it has other beams."""
        before, _, chunk = text.rpartition(" ")
        word = chunk.strip(OPENING_MARKS + CLOSING_MARKS + '"').rpartition("-")[2]
        opens = before.rstrip('"”)')[-1:] in ("", *SENTENCE_ENDS)
        ordinary = _LETTERS.fullmatch(word) and (opens or word[0] == "I" or not word[0].isupper())
        begun = (own.startswith(word.lower()) for own in self._beginnings)
        allowed = ordinary or any(begun) or stem_of(word) in self._stems
        return 0.0 if allowed and len(chunk) <= self._longest else -math.inf

    def _allows(self, word: str, after: str) -> bool:
        if (stem := stem_of(word)) in self._stems:
            return True
        if not stem.isalpha() or not (word.islower() or after == "stop" or keeps_capital(word)):
            return False
        if is_number(word) or is_date(word) or (after == "number" and is_content_word(word)):
            return False
        return is_ordinary(word) or (self._cased and word.islower() and is_word(stem))


def _parts(word: str) -> list[str]:
    return [*filter(None, map(stem_of, word.split("-")))]


class Form(Factor):
    """The text opens and ends as its source does, and has the given phrases in their own case.
    A link keeps its words, or goes whole.
    """

    max_score = 0.0

    def __init__(self, source: Source, phrases: Sequence[Words]) -> None:
        self._source, self._phrases = source, phrases

    def score(self, words: Words) -> float:
        source, linked = self._source.words, self._source.linked
        if _shape(words) != _shape(source) or not all(_has(words, p) for p in self._phrases):
            return -math.inf
        if imbalance(words) not in (imbalance(source), imbalance(())):
            return -math.inf
        for start, end, new in differences(source, words) if linked else ():
            if new and (linked & {*range(start, end)} or {start - 1, end} <= linked):
                return -math.inf
        return 0.0


def _has(words: Words, phrase: Words) -> bool:
    opening = (capitalized(phrase[0]), *phrase[1:])
    places = zip(
        (".", *words), (words[at:][: len(phrase)] for at in range(len(words))), strict=False
    )
    return any(
        own == (opening if before in SENTENCE_ENDS else phrase) or own == phrase
        for before, own in places
    )


def entailment_doubts(answer: Sentence, weight: float) -> list[str]:
    """A warning, unless its entailment term of that `weight` is sure of it."""
    chance = math.exp(answer.scores.get("entailment", 0) / weight)
    return [DOUBT] * (chance < _SURE)


def kept_phrases(source: Source, places: Sequence[range]) -> list[Words]:
    """As they would be spelt within a sentence."""
    inner = without_opening_capital(source.words)
    return [*dict.fromkeys(inner[place.start : place.stop] for place in places)]


def steering_to(phrases: Sequence[Words]) -> list[Factor]:
    """What makes a search write the phrases that `Form` asks for."""
    return [Keywords([[render(phrase)] for phrase in phrases])] if phrases else []


def _shape(words: Words) -> tuple[bool, str]:
    """Whether it opens in lower case, and the mark that ends it."""
    ending = takewhile(is_punctuation, reversed(words))
    stop = next((mark for mark in ending if mark in (*SENTENCE_ENDS, ":", ",", ";")), "")
    return words[0][0].islower(), stop or "." * words[-1].endswith(".")
