"""What a sentence can be cut to in a number of words, and what is lost where they are too few."""

import math
from collections.abc import Collection, Iterator
from functools import cache, cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cgmh.factors.pruning import Pruning, tree_of
from cgmh.tasks.summarize.salience import Salience, chances
from cgmh.text.source import Source
from cgmh.text.words import Words, count_words


class _Liberty(NamedTuple):
    cost: float
    """How much more salience it must bring."""
    warning: str


_LIBERTIES = {
    "small words": _Liberty(1.2, "it is a headline, without articles"),
    "qualifications": _Liberty(1.2, 'it leaves out who said so, or what follows "but"'),
    "details": _Liberty(0.8, "it shortens a name or a phrase that is better whole"),
}
_MAX_TRIED = 4


class Shortening:
    """`kept` has the places of the words that must stay."""

    def __init__(self, source: Source, kept: Collection[int]) -> None:
        self.source, self.length = source, count_words(source.words)
        self._pruning = cache(lambda own: Pruning(source.words, keep=kept, dropping=own))

    @cached_property
    def chances(self) -> dict[int, float]:
        return chances(self.source.words)

    @cached_property
    def rough_chances(self) -> dict[int, float]:
        return chances(self.source.words, embedded=False)

    @cached_property
    def worth(self) -> np.ndarray:
        """The salience of the best whole sentence within each number of words, or −∞."""
        return Salience(self._pruning(()), self.chances, self.length).best

    @cached_property
    def shortest(self) -> int:
        """How many words a whole, true sentence takes."""
        best = Salience(self._pruning(()), {}, self.length).best
        return int(np.append(best[:-1] > -np.inf, True).argmax())

    def prunings(self, budget: int, hasty: bool = False) -> Iterator[Pruning]:
        """Those that have a sentence within the budget, in order of preference; then the list."""
        known = self.rough_chances if hasty else self.chances
        if hasty and self.shortest <= budget:
            return iter([self._pruning(())])
        mixes = (mix for n in range(len(_LIBERTIES) + 1) for mix in combinations(_LIBERTIES, n))
        worth = {
            mix: Salience(self._pruning(mix), known, budget).best[-1]
            - sum(_LIBERTIES[name].cost for name in mix)
            for mix in mixes
        }
        fitting = sorted((mix for mix in worth if worth[mix] > -np.inf), key=lambda m: -worth[m])
        return map(self._pruning, [*fitting[:_MAX_TRIED], ("sentence",)])

    def losses(self, pruning: Pruning, budget: int, summary: Words) -> list[str]:
        """As warnings."""
        if not tree_of(self.source.words).parse.nodes:
            return ["without a parser, nothing guards its grammar or its meaning"]
        advice = (
            f"; allow {self.shortest} words" if self.shortest > budget else "; allow more words"
        )
        if "sentence" in pruning.dropping:
            return [f"no true sentence was found within {budget}, so it only lists topics{advice}"]
        return [
            _LIBERTIES[liberty].warning + advice
            for liberty in pruning.dropping
            for others in [tuple(other for other in pruning.dropping if other != liberty)]
            if self._pruning(others).score(summary) == -math.inf
        ]
