"""Different ways to begin a text, by stochastic beam search."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax

from cgmh.search.steered import SteeredTree
from cgmh.search.stochastic import StochasticBeam
from cgmh.search.tree import Prefix, Tree

_TOKENS = 2, 24  # the fewest in an opening, and the most, where a rule fixes the first words
_DRAWS_AN_OPENING = 3
_MARGIN = 6.0  # nats behind the best, under the model or the factors, at which a prefix is dropped


class Openings(StochasticBeam):
    """It samples prefixes without replacement, until `count` differ from each other and from the
    text that is `taken`, in more than case and punctuation.
    """

    def __init__(self, tree: SteeredTree, count: int, taken: str) -> None:
        super().__init__(Tree((), _TOKENS[1]), _DRAWS_AN_OPENING * count, tree.rng)
        self._steered, self._count, self._taken = tree, count, _letters(taken)
        self.found: list[Prefix] = []
        """In the order drawn, but that a first token comes again only after the others."""

    def select(self, beams: Sequence[Prefix], scores: np.ndarray) -> list[Prefix]:
        tree = self._steered
        allowed = np.stack([tree.log_h(beam, scores.shape[1]) > -np.inf for beam in beams])
        allowed[:, [*tree.ends]] = False
        if not len(going := np.flatnonzero(allowed.any(1))):
            return []
        scores = np.where(allowed, scores, -np.inf)[going]
        scores[scores < scores.max(1, keepdims=True) - _MARGIN] = -np.inf
        drawn = super().select([beams[at] for at in going.tolist()], log_softmax(scores, 1))
        nodes = {beam: node for beam in drawn if (node := tree.guide.node(beam.tokens))}
        least = max((node.score for node in nodes.values()), default=0.0) - _MARGIN
        nodes = {beam: node for beam, node in nodes.items() if node.score > least}
        texts, firsts, turns = [self._taken], Counter[int](), {}
        for beam, node in nodes.items():
            text = _letters(node.text)
            if not any(text.startswith(other) or other.startswith(text) for other in texts):
                texts.append(text)
                turns[Prefix(beam.tokens, gain=node.score)] = firsts[beam.tokens[0]]
                firsts[beam.tokens[0]] += 1
        if len(turns) >= len(self.found):
            self.found = sorted(turns, key=turns.__getitem__)
        enough = len(turns) >= self._count and len(drawn[0].tokens) >= _TOKENS[0]
        return [] if enough else [*nodes]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
