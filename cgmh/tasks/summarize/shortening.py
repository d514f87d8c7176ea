"""What a sentence can be cut to in a number of words, and what is lost where they are too few."""

import math
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from itertools import combinations

from cgmh.factors.pruning import Place, Pruning
from cgmh.text.english.compression.links import START
from cgmh.text.english.word_classes import is_content_word
from cgmh.text.source import Source
from cgmh.text.words import Words, count_words

_LIBERTIES = {
    "details": "it shortens a name or a phrase that is better whole",
    "small words": "it is a headline, without articles",
    "qualifications": 'it leaves out who said so, or what follows "but"',
}
"""In order of preference, each with its warning."""
_MAX_TRIED = 4

_Best = dict[int, tuple[int, Words]]
"""For each length, the most content words that a sentence can have, and such a sentence."""


class Shortening:
    """`kept` has the places of the words that must stay."""

    def __init__(self, source: Source, kept: Collection[int]) -> None:
        self.source, self.length = source, count_words(source.words)
        self._pruning = cache(lambda own: Pruning(source.words, keep=kept, dropping=own))

    @cached_property
    def contents(self) -> dict[int, int]:
        """For each length that a whole, true sentence can have, its most content words."""
        best = _fullest(self._pruning(()), self.length)
        return {length: content for length, (content, _) in best.items()}

    @property
    def shortest(self) -> int:
        return min(self.contents, default=self.length)

    def prunings(self, budget: int) -> Iterator[tuple[Pruning, Words]]:
        """Those that fit, in order of preference, and then the list. Each has its fullest text."""
        mixes = (mix for n in range(len(_LIBERTIES) + 1) for mix in combinations(_LIBERTIES, n))
        tried = 0
        for mix in (*mixes, ("sentence",)):
            if (tried < _MAX_TRIED or mix == ("sentence",)) and (
                best := _fullest(self._pruning(mix), budget)
            ):
                tried += 1
                yield self._pruning(mix), max(best.values())[1]

    def losses(self, pruning: Pruning, budget: int, summary: Words) -> list[str]:
        """As warnings."""
        advice = (
            f"; allow {self.shortest} words" if self.shortest > budget else "; allow more words"
        )
        if "sentence" in pruning.dropping:
            return [f"no true sentence was found within {budget}, so it only lists topics{advice}"]
        return [
            _LIBERTIES[liberty] + advice
            for liberty in pruning.dropping
            for others in [tuple(other for other in pruning.dropping if other != liberty)]
            if self._pruning(others).score(summary) == -math.inf
        ]


def _fullest(pruning: Pruning, budget: int) -> _Best:
    """By dynamic programming over its places, from the sentence's end."""
    edges, table = pruning.edges, dict[Place, _Best]()
    places = {Place(START), *pruning.last_links, *edges}
    for place in sorted(places, key=lambda own: (-own.stop.at, len(own.unwritten), own)):
        best = table[place] = {0: (0, ())} if place in pruning.last_links else {}
        for word, onward, _ in edges.get(place, ()):
            cost, worth = count_words([word]), is_content_word(word)
            for length, (content, rest) in table.get(onward, {}).items():
                if length + cost <= budget and content + worth > best.get(length + cost, (-1,))[0]:
                    best[length + cost] = content + worth, (word, *rest)
    return {length: own for length, own in table[Place(START)].items() if length}
