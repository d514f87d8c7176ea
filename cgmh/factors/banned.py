"""Words that a sentence must not have."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property

from cgmh.factors.automaton import Automaton
from cgmh.factors.matching import Begun, Phrases
from cgmh.text.phrases import Keyword, alternatives, listed, spellings
from cgmh.text.words import Words, split, straightened


class Banned(Automaton):
    """A hard factor: none of these words or phrases, in any case.

    A word is also banned where punctuation joins it to more: "dog" rules out "dog's" and
    "dog-friendly", but not "dogma".

    Args:
        words: words and phrases, written as keywords are. The list may be empty.
        inflect: ban their English inflections too, such as "dogs".

    Raises:
        InputError: one is empty, or `words` is a single string.
    """

    name = "banned"
    start = ()

    def __init__(self, words: Sequence[Keyword], *, inflect: bool = False) -> None:
        options = [
            option for word in listed(words, "banned words") for option in alternatives(word)
        ]
        forms = {
            _folded(form)
            for option in options
            for form in spellings(split(option.lower()), inflect)
        }
        self._phrases = sorted(form for form in forms if len(form) > 1)
        singles = "|".join(re.escape(form[0]) for form in forms if len(form) == 1)
        self._pattern = re.compile(rf"(?<![^\W_])(?:{singles or '(?!)'})(?![^\W_])")

    @cached_property
    def _matcher(self) -> Phrases:
        return Phrases(self._phrases)

    def allows(self, words: Words) -> bool:
        return self.read(words) == 0

    def symbol(self, item: str) -> str | None:
        """None for a word that is banned by itself, and "" for one that is in no phrase."""
        if self._pattern.search(word := _plain(item)):
            return None
        return word if word in self._matcher.words else ""

    def step(self, state: Begun, symbol: str | None) -> Begun | None:
        if symbol is None:
            return None
        found, begun = self._matcher.read(state, symbol)
        return None if found else begun

    def accepts(self, state: Begun) -> bool:
        return True


def _folded(words: Words) -> Words:
    return tuple(map(_plain, words))


def _plain(word: str) -> str:
    """Without case, curled apostrophes, and look-alikes such as ligatures."""
    return (
        word if word.isascii() else straightened(unicodedata.normalize("NFKC", word))
    ).casefold()
