"""Factors on the shape of the whole sentence."""

from collections.abc import Iterable, Sequence

from cgmh.errors import InputError, check_printable
from cgmh.factors.automaton import Automaton, Constraint
from cgmh.lm.base import LanguageModel
from cgmh.text.words import SENTENCE_ENDS, Words, is_punctuation, split

_ONE_WORD, _ANY_MORE = "_", "___"


class Template(Constraint):
    """A hard factor: the sentence is `template` with its blanks filled.

    Args:
        template: text in which `_` is a blank for one word, and `___` (two or more underscores) for
            one word or more, as in "The _ sat ___."
        stops: whether `___` may hold ".", "!" or "?", and so run over the end of a sentence.

    Raises:
        InputError: the template has no blank, or has a control character.
    """

    name = "template"

    def __init__(self, template: str, *, stops: bool = True) -> None:
        check_printable("the template", template)
        if not any(map(is_blank, split(template))):
            raise InputError(f"the template {template!r} has no blank; mark one with _ or ___")
        self._template, self._stops = template, stops

    def words(self, lm: LanguageModel) -> Iterable[str]:
        return (part for part in lm.split(self._template) if not is_blank(part))

    def longest(self) -> int | None:
        return len(split(self._template))

    def automata(self, lm: LanguageModel) -> Sequence[Automaton]:
        return [_Pattern(lm.split(self._template), self._stops)]


def is_blank(part: str) -> bool:
    return not part.strip("_")


class _Pattern(Automaton):
    """A state is every number of parts that the words so far can match."""

    name = "template"
    start = frozenset([0])

    def __init__(self, template: Words, stops: bool) -> None:
        self._barred = () if stops else SENTENCE_ENDS
        self._parts: list[str] = []
        for part in template:
            self._parts += [_ONE_WORD, _ANY_MORE] if is_blank(part) and part != "_" else [part]
        self._words = dict.fromkeys(part for part in template if not is_blank(part))
        self._open = {at for at, part in enumerate(self._parts) if part == _ANY_MORE}
        self.limits_length = not self._open

    def words(self, lm: LanguageModel) -> Iterable[str]:
        return self._words

    def longest(self) -> int | None:
        return len(self._parts)

    def symbol(self, item: str) -> tuple[str, bool]:
        return item if item in self._words or item in self._barred else "", not is_punctuation(item)

    def step(self, state: frozenset[int], symbol: tuple[str, bool]) -> frozenset[int] | None:
        word, counts = symbol
        fitting = (word, _ONE_WORD) if counts else (word,)
        reached = {at + 1 for at in state if at < len(self._parts) and self._parts[at] in fitting}
        if word not in self._barred:
            reached |= state & self._open
        if blanks := reached & self._open:  # the last can take whatever an earlier part could
            reached = {at for at in reached if at >= max(blanks)} | {max(blanks) + 1}
        return frozenset(reached) or None

    def accepts(self, state: frozenset[int]) -> bool:
        return len(self._parts) in state


class OneSentence(Automaton):
    """A hard factor: the text ends with ".", "!" or "?", and by default has no other.

    Args:
        inner_stops: how many more of those marks it may have, such as an abbreviation's dot.
    """

    name = "one_sentence"
    start = (0, False)  # the marks so far, and whether the last word was one

    def __init__(self, inner_stops: int = 0) -> None:
        self._inner_stops = inner_stops

    def words(self, lm: LanguageModel) -> Iterable[str]:
        return SENTENCE_ENDS[:1]

    def symbol(self, item: str) -> bool:
        return item in SENTENCE_ENDS

    def step(self, state: tuple[int, bool], symbol: bool) -> tuple[int, bool] | None:
        return (state[0] + symbol, symbol) if state[0] <= self._inner_stops else None

    def accepts(self, state: tuple[int, bool]) -> bool:
        return state[1]
