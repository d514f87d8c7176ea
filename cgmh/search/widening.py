"""Beam search whose width follows what the constraints cost."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from cgmh.clock import is_past
from cgmh.search.beam import GroupedBeam
from cgmh.search.loop import Search
from cgmh.search.steered import COST_MEMORY, Beam, SteeredTree
from cgmh.search.tree import Prefix, Tokens


class WideningBeam(Search[Sequence[Prefix], np.ndarray]):
    """When even its cheapest text has cost more than `Beam.max_cost`, it goes back over the tokens
    that a cost remembers, with a wider beam. It narrows again once the text is cheap.

    `trees` gives the tree for a beam, and `root` is where all texts begin. Past the `deadline` it
    does not widen, and stops as soon as anything has finished.
    """

    def __init__(
        self,
        trees: Callable[[Beam], SteeredTree],
        beam: Beam,
        root: Prefix = Prefix(),  # noqa: B008
        deadline: float = math.inf,
    ) -> None:
        self._trees, self._first, self._root, self._deadline = trees, beam, root, deadline
        self._visited: dict[Tokens, Prefix] = {}
        self._searches: list[GroupedBeam] = []
        self._early: list[Prefix] = []
        self._wide_until = 0  # tokens
        self._begin(beam, [root])

    def select(self, beams: Sequence[Prefix], scores: np.ndarray) -> Sequence[Prefix]:
        self._visited |= {own.tokens: own for own in beams}
        search, beam = self._searches[-1], self._beam
        if beam.early_ends:
            (end,), tree = self._tree.ends, self._tree
            leaves = (tree.child(own, end, row) for own, row in zip(beams, scores, strict=True))
            self._early += [leaf for leaf in leaves if leaf.gain > -math.inf]
        live = search.select(beams, scores)
        if self._early:
            floor = max(map(_score, self._early)) - beam.margin
            live = live if any(_score(own) > floor for own in live) else []
        if is_past(self._deadline):
            return [] if self.finished() else live
        contenders = [*live, *search.in_turn()[:1]]
        cost = min((own.cost for own in contenders), default=math.inf)
        tokens = (contenders or beams)[0].tokens
        if cost > beam.max_cost:
            cut = max(len(tokens) - COST_MEMORY, len(self._root.tokens))
            self._wide_until = len(tokens) + COST_MEMORY // 2
            return self._begin(beam.wider(), [self._visited[tokens[:cut]]._replace(cost=0.0)])
        calm = len(tokens) > self._wide_until and cost < self._first.max_cost / 2
        if calm and beam.width > self._first.width and not search.finished:
            narrow = beam._replace(width=self._first.width, max_cost=self._first.max_cost)
            return self._begin(narrow, live[: narrow.width])
        return live

    def finished(self) -> list[Prefix]:
        """What each width found, the latest first, and each in the order of `in_turn`.

        With `early_ends`, all are in the order of their scores.
        """
        found = [leaf for search in reversed(self._searches) for leaf in search.in_turn()]
        if self._early:
            return sorted([*found, *self._early], key=_score, reverse=True)
        return found

    def _begin(self, beam: Beam, beams: list[Prefix]) -> list[Prefix]:
        self._beam, self._tree = beam, self._trees(beam)
        self._searches.append(GroupedBeam(self._tree, *beam[:5], self._deadline, beams))
        return beams


def _score(prefix: Prefix) -> float:
    return prefix.log_prob + prefix.gain
