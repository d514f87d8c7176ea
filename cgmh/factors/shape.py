"""Factors on the shape of the whole text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from cgmh.automata.tables import MAX_STATES
from cgmh.errors import InputError, check_printable
from cgmh.factors.automaton import Automaton, Constraint
from cgmh.factors.regex import Regex
from cgmh.lm.base import LanguageModel
from cgmh.text.rendering import render
from cgmh.text.words import (
    CLOSING_MARKS,
    OPENING_MARKS,
    SENTENCE_ENDS,
    WIDE_CLOSING_MARKS,
    WIDE_ENDS,
    WIDE_MARKS,
    split,
)

BLANK = re.compile(r"(__+|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9]))")
"""A single underscore between letters, as in "user_name", is none."""
_CLOSERS = re.escape(CLOSING_MARKS + WIDE_CLOSING_MARKS + '"')
_EDGE = rf"[^\s_{_CLOSERS}{re.escape(OPENING_MARKS)}{WIDE_MARKS}]"
_WORD = rf"(?:{_EDGE}[^\s_]*)?[^\W_](?:[^\s_]*{_EDGE})?"
_NO_STOP = rf"(?![.!?][{_CLOSERS}]*(?:\s|\Z)|[{WIDE_ENDS}])"


class Template(Constraint):
    """A hard factor: the text is `template` with its blanks filled.

    Args:
        template: text in which `_` is a blank for one word, and `___` (two or more underscores) for
            one word or more on one line, as in "Save _% on ___." It may have several lines.
        stops: whether `___` may hold ".", "!" or "?", and so run over the end of a sentence.

    Raises:
        InputError: the template has no blank, or has a control character.
    """

    name = "template"

    def __init__(self, template: str, *, stops: bool = True) -> None:
        check_printable("the template", template)
        if not BLANK.search(template):
            raise InputError(f"the template {template!r} has no blank; mark one with _ or ___")
        self._template = unicodedata.normalize("NFC", "\n".join(template.strip().splitlines()))
        self._stops, self.multiline = stops, "\n" in self._template

    def words(self, lm: LanguageModel) -> Iterable[str]:
        return (word for word in lm.split(self._template) if not BLANK.search(word))

    def longest(self) -> int | None:
        return len(split(self._template)) + self._template.count("\n")

    def automata(self, lm: LanguageModel) -> Sequence[Automaton]:
        as_typed = lm.open_vocabulary or self.multiline
        parts = BLANK.split(self._template if as_typed else render(lm.split(self._template)))
        return [_Filled(parts, self._stops, [*self.words(lm)], self.longest())]


class _Filled(Regex):
    """`parts` are fixed text and blanks, in turn."""

    name = "template"

    def __init__(self, parts: list[str], stops: bool, words: list[str], length: int | None) -> None:
        rest = "" if stops else _NO_STOP
        more = rf"{_WORD}(?:(?:{rest}[^\n_])*{rest}[^\s_])?"
        blanks = [_WORD if blank == "_" else more for blank in parts[1::2]]
        pairs = zip(map(re.escape, parts[::2]), (*blanks, ""), strict=True)
        self._compile("".join(map("".join, pairs)), MAX_STATES)
        self._named = sorted({*"".join(parts[::2])})  # the blanks name only what is named anyway
        self._words, self._length, self.limits_length = words, length, more not in blanks

    def words(self, lm: LanguageModel) -> Iterable[str]:
        return self._words

    def longest(self) -> int | None:
        return self._length


class OneSentence(Automaton):
    """A hard factor: the text ends with ".", "!" or "?", and by default has no other.

    Args:
        inner_stops: how many more of those marks it may have, such as an abbreviation's dot.
    """

    name = "one_sentence"
    reads = "characters"
    start = (0, 0, False)  # the stops so far, those that count if the word ends, and if one is last

    def __init__(self, inner_stops: int = 0) -> None:
        self._inner_stops = inner_stops

    def words(self, lm: LanguageModel) -> Iterable[str]:
        return SENTENCE_ENDS[:1]

    def symbol(self, item: str) -> str:
        if item in SENTENCE_ENDS or item in WIDE_ENDS:
            return "stop" if item in SENTENCE_ENDS else "wide stop"
        return "space" if item.isspace() else "closes" if item in CLOSING_MARKS + '"' else ""

    def step(self, state: tuple[int, int, bool], symbol: str) -> tuple[int, int, bool] | None:
        stops, unsure, _ = state
        if stops > self._inner_stops:
            return None
        unsure = min(unsure + symbol.endswith("stop"), self._inner_stops + 2) if symbol else 0
        if symbol in ("space", "wide stop"):
            stops, unsure = stops + unsure, 0
        return stops, unsure, symbol.endswith("stop")

    def accepts(self, state: tuple[int, int, bool]) -> bool:
        return state[2] and state[0] + state[1] <= self._inner_stops + 1
