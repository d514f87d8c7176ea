"""Finding phrases in words that are read one at a time."""

from collections.abc import Iterable

from cgmh.text.words import Words

Begun = tuple[Words, ...]
"""The ends of the text so far that open a phrase."""


class Phrases:
    def __init__(self, phrases: Iterable[Words]) -> None:
        self._whole = frozenset(phrases)
        self._openings = {phrase[:n] for phrase in self._whole for n in range(1, len(phrase))}
        self.words = frozenset(word for phrase in self._whole for word in phrase)

    def read(self, begun: Begun, word: str) -> tuple[int, Begun]:
        """How many phrases the word completes, at most one for each place where they start."""
        if word not in self.words:
            return 0, ()
        longer = [(*opening, word) for opening in (*begun, ())]
        unfinished = [words for words in longer if words not in self._whole]
        return len(longer) - len(unfinished), tuple(filter(self._openings.__contains__, unfinished))
