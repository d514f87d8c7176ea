"""What a sentence can be cut to in a number of words, and what is lost where they are too few."""

import math
from collections.abc import Collection, Iterator
from functools import cache, cached_property

import numpy as np

from cgmh.factors.pruning import Pruning, tree_of
from cgmh.tasks.summarize.salience import Salience, chances
from cgmh.text.source import Source
from cgmh.text.words import Words, count_words

_LIBERTIES = {
    (): 0.0,
    ("small words",): 1.2,
    ("qualifications",): 1.2,
    ("small words", "qualifications"): 2.0,
    ("sentence",): math.inf,
}
"""What a `Pruning` may drop, with how much more salience that must bring."""


class Shortening:
    """`kept` has the places of the words that must stay."""

    def __init__(self, source: Source, kept: Collection[int]) -> None:
        self.source, self.length = source, count_words(source.words)
        self._pruning = cache(lambda own: Pruning(source.words, keep=kept, dropping=own))

    @cached_property
    def chances(self) -> dict[int, float]:
        return chances(self.source.words)

    @cached_property
    def worth(self) -> np.ndarray:
        """The salience of the best whole sentence within each number of words, or −∞."""
        return Salience(self._pruning(()), self.chances, self.length).best

    @property
    def shortest(self) -> int:
        """How many words a whole, true sentence takes."""
        return int(np.append(self.worth[:-1] > -np.inf, True).argmax())

    def prunings(self, budget: int) -> Iterator[Pruning]:
        """Those that have something within the budget, in order of preference."""
        each = ((self._pruning(own), cost) for own, cost in _LIBERTIES.items())
        best = [(Salience(p, self.chances, budget).best[-1], cost, p) for p, cost in each]
        fitting = [(cost - worth, p) for worth, cost, p in best if worth > -np.inf]
        return (pruning for _, pruning in sorted(fitting, key=lambda pair: pair[0]))

    def losses(self, pruning: Pruning, budget: int, summary: Words) -> list[str]:
        """As warnings."""
        if not tree_of(self.source.words).parse.nodes:
            return ["without a parser, nothing guards its grammar or its meaning"]
        advice = (
            f"; allow {self.shortest} words" if self.shortest > budget else "; allow more words"
        )
        if "sentence" in pruning.dropping:
            return [f"no true sentence was found within {budget}, so it only lists topics{advice}"]
        said = {
            "small words": "it is a headline, without articles",
            "qualifications": 'it leaves out who said so, or what follows "but"',
        }
        return [
            said[liberty] + advice
            for liberty in pruning.dropping
            for others in [tuple(other for other in pruning.dropping if other != liberty)]
            if self._pruning(others).score(summary) == -math.inf
        ]
