"""Finding phrases, as whole words, in text that is read a character at a time."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

BEFORE, AFTER, BREAK, UNSPACED = 1, 2, 4, 8
"""A character's edge is a sum of these. It may come before a whole word, as "(" may, or after one.
Or it parts words by itself, as a space does. Or it is a letter of a script without spaces. Other
letters have none of them.
"""

Symbol = tuple[str, int]
"""A character, or "" if no phrase has it, and its edge."""


class Match(NamedTuple):
    """From one place where a phrase may have started."""

    text: str = ""
    """So far, if more of a phrase may come."""
    whole: bool = False
    needs_break: bool = True


class Search(NamedTuple):
    at_edge: bool = True
    """Whether a word may start here."""
    matches: frozenset[Match] = frozenset()

    @property
    def whole(self) -> int:
        """How many phrases the end of the text would complete."""
        return sum(match.whole for match in self.matches)


_IDLE = Search(False), Search(True)


class Phrases:
    """A phrase needs no break beside a first or last character that is one, or is unspaced."""

    def __init__(self, phrases: Iterable[str], edge: Callable[[str], int]) -> None:
        self._whole, self._edge = frozenset(phrases), edge
        self.openings = {phrase[:n] for phrase in self._whole for n in range(1, len(phrase))}
        self.characters = frozenset("".join(self._whole))

    def symbol(self, character: str) -> Symbol:
        return character if character in self.characters else "", self._edge(character)

    def read(self, search: Search, symbol: Symbol) -> tuple[int, Search]:
        """How many phrases ended before the character, at most one for each place of starting."""
        character, edge = symbol
        at_edge = bool(edge & BREAK or (search.at_edge and edge & BEFORE))
        if not (search.matches or character):  # as is usual
            return 0, _IDLE[at_edge]
        going = [m for m in search.matches if not m.whole or (m.needs_break and not edge & BREAK)]
        texts = [(m.text and m.text + character, m.whole and bool(edge & AFTER)) for m in going]
        if search.at_edge or edge & (BREAK | AFTER | UNSPACED):
            texts.append((character, False))
        matches = set()
        for text, was_whole in texts:
            whole, opens = (bool(character) and text in own for own in (self._whole, self.openings))
            if whole or opens or was_whole:
                needs_break = not (whole and edge in (BREAK, BEFORE, UNSPACED))
                matches.add(Match(text if opens else "", whole or was_whole, needs_break))
        return len(search.matches) - len(going), Search(at_edge, frozenset(matches))
