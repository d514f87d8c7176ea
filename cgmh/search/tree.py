"""The sequences that a search may write, as a tree of prefixes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

Tokens = tuple[int, ...]


class Prefix(NamedTuple):
    tokens: Tokens = ()
    log_prob: float = 0.0
    ended: bool = False
    """By an end token or a stop string."""
    leaf: bool = False
    """Ended, or cut off at the longest length."""
    gain: float = 0.0
    """What the target adds to `log_prob`. It is −∞ if a constraint is broken."""
    cost: float = 0.0
    """−log of the probability that constraints have lately taken from the model's choices."""


@dataclass
class Tree:
    """A sequence ends with one of `ends`, or where `stops` says, or is cut off."""

    ends: Collection[int]
    max_tokens: int
    stops: Callable[[Tokens], bool] = lambda tokens: False

    def child(self, parent: Prefix, token: int, row: np.ndarray) -> Prefix:
        tokens = (*parent.tokens, int(token))
        ended = token in self.ends or self.stops(tokens)
        leaf = ended or len(tokens) == self.max_tokens
        return Prefix(tokens, parent.log_prob + float(row[token]), ended, leaf)

    def best_children(
        self, beams: Sequence[Prefix], scores: np.ndarray, costs: np.ndarray, width: int
    ) -> list[Prefix]:
        """Best first, and so many that `width` go on even if every beam's likeliest tokens end it.

        `costs` are taken off each token's score for this choice alone.
        """
        totals = scores + np.array([beam.log_prob for beam in beams])[:, None]
        totals -= costs
        best = largest(totals.ravel(), width * (1 + max(len(self.ends), 1)))
        return [
            self.child(beams[row], token, scores[row])
            for row, token in zip(*np.unravel_index(best, totals.shape), strict=True)
        ]


def largest(values: np.ndarray, count: int) -> np.ndarray:
    """The indices of up to `count` of the largest values above −∞, largest first."""
    count = min(count, len(values))
    best = np.argpartition(values, -count)[-count:]
    best = best[values[best] > -np.inf]
    return best[np.lexsort((best, -values[best]))]
