"""What a template says of a text's sentences."""

import re
from typing import Any

from cgmh.errors import InputError
from cgmh.factors.shape import BLANK
from cgmh.text.passage import sentences
from cgmh.text.rendering import render
from cgmh.text.words import SENTENCE_ENDS, Words, is_punctuation, split

_BLANK = "Word"


class Outline:
    """A stop in the template ends a sentence unless it is an abbreviation's, as in "Dr. _".

    Attributes:
        count: how many sentences the text has: as asked, or else as many as the template. A
            `free` text counts as one. None stands for any number.
        parts: the template's sentences, if it has them all; otherwise none.
        fixed: the template's words that are not blanks.
        phrases: its abbreviations, as `Sentences` takes them.
    """

    def __init__(self, template: str | None, count: Any, free: bool) -> None:
        words = split(template or "")
        self.fixed = [word for word in words if not (is_punctuation(word) or is_blank(word))]
        words, count = ((), 1) if free else (words, count)
        filled = tuple(_BLANK if is_blank(word) else word for word in words)
        stops = [
            at
            for at in range(1, len(words))
            if words[at] in SENTENCE_ENDS
            and words[at - 1] not in SENTENCE_ENDS
            and not all(map(is_punctuation, filled[at:]))
        ]
        breaks = [
            at
            for at in stops
            if count == len(stops) + 1 or is_blank(words[at - 1]) or _ends_sentence(filled, at)
        ]
        self.phrases = [f"{words[at - 1]}{words[at]} {_BLANK}" for at in stops if at not in breaks]
        self.count: int | None = count or len(breaks) + 1
        if count and count <= len(breaks):
            raise InputError(
                f"the template has {len(breaks) + 1} sentences, but sentences is {count}; "
                "change one of them"
            )
        self.parts: list[Words] = []
        if words and self.count == len(breaks) + 1:
            bounds = zip([0, *breaks], [*breaks, len(words)], strict=True)
            self.parts = [words[start:end] for start, end in bounds]


def is_blank(word: str) -> bool:
    return bool(BLANK.search(word))


def is_open(part: Words) -> bool:
    """Whether it may have any number of words."""
    return any("__" in word for word in part)


def _ends_sentence(words: Words, at: int) -> bool:
    following = next(word for word in words[at:] if not is_punctuation(word))
    text = render(("See", *words[at - 1 : at + 1], following))
    return not re.match("[a-z]", following) and len(sentences(text)) > 1
