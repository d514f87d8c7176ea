"""Diverse beam search (Vijayakumar et al. 2018). With one group, it is beam search."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np

from cgmh.clock import is_past
from cgmh.search.loop import Search
from cgmh.search.tree import Prefix, Tree

_HURRIED_WIDTH = 4


@dataclass
class _Group:
    width: int
    beams: list[Prefix]
    finished: list[Prefix] = field(default_factory=list)


class GroupedBeam(Search[Sequence[Prefix], np.ndarray]):
    """The k beams are split among groups, each a beam search, which choose in turn.

    For one step's choice, a token costs `diversity` nats for each beam of an earlier group that has
    just taken it. Finished sequences are ranked by log p / length^`length_penalty`. A beam is
    dropped once it is `margin` nats behind its group's best finished sequence. Past the
    `deadline` it narrows, and stops as soon as anything has finished.
    """

    def __init__(
        self,
        tree: Tree,
        k: int,
        groups: int,
        diversity: float,
        length_penalty: float = 0.0,
        margin: float = math.inf,
        deadline: float = math.inf,
        beams: Sequence[Prefix] = (Prefix(),),
    ) -> None:
        self._tree, self._diversity, self._length_penalty = tree, diversity, length_penalty
        self._groups = [_Group(len(part), [*beams]) for part in np.array_split(range(k), groups)]
        self._margin, self._deadline = margin, deadline
        self.finished: list[Prefix] = []

    def select(self, beams: Sequence[Prefix], scores: np.ndarray) -> list[Prefix]:
        rows = {beam: row for row, beam in enumerate(beams)}
        costs = np.zeros(scores.shape[1])
        for group in self._groups:
            if group.beams:
                own = scores if group.beams == beams else scores[[rows[b] for b in group.beams]]
                children = self._tree.best_children(group.beams, own, costs, group.width)
                self._advance(group, children)
                for chosen in children[: group.width]:
                    costs[chosen.tokens[-1]] += self._diversity
        self.finished = [leaf for group in self._groups for leaf in group.finished]
        for group in self._groups if is_past(self._deadline) else ():
            del group.beams[0 if self.finished else _HURRIED_WIDTH :]
        return list(dict.fromkeys(beam for group in self._groups for beam in group.beams))

    def rescore(self, gains: Callable[[Sequence[Prefix]], np.ndarray]) -> None:
        """Rank what has finished by other gains."""
        for group in (group for group in self._groups if group.finished):
            pairs = zip(group.finished, gains(group.finished).tolist(), strict=True)
            group.finished = self._ranked([leaf._replace(gain=gain) for leaf, gain in pairs])
        self.finished = [leaf for group in self._groups for leaf in group.finished]

    def found(self) -> dict[Prefix, tuple[int, ...]]:
        """The distinct results, best first, each with the groups that found it."""
        finders: dict[Prefix, tuple[int, ...]] = dict.fromkeys(self._ranked(self.finished), ())
        for number, group in enumerate(self._groups):
            for leaf in group.finished:
                finders[leaf] += (number,)
        return finders

    def in_turn(self) -> list[Prefix]:
        """The distinct results: each group's best, then each one's second best, and so on."""
        ranks = zip_longest(*(group.finished for group in self._groups))
        return [*dict.fromkeys(leaf for leaves in ranks for leaf in leaves if leaf)]

    def _advance(self, group: _Group, children: list[Prefix]) -> None:
        """The rules for finishing and for stopping are those of transformers' `generate`."""
        leaves = [child for child in children[: group.width] if child.leaf]
        group.finished = self._ranked(group.finished + leaves)[: group.width]
        floor = self._score(group.finished[0]) - self._margin if group.finished else -np.inf
        group.beams = [c for c in children if not c.leaf and self._score(c) > floor][: group.width]
        best_live = max(map(self._score, group.beams), default=-np.inf)
        if len(group.finished) == group.width and best_live <= self._score(group.finished[-1]):
            group.beams = []

    def _ranked(self, leaves: list[Prefix]) -> list[Prefix]:
        return sorted(leaves, key=self._score, reverse=True)

    def _score(self, prefix: Prefix) -> float:
        return (prefix.log_prob + prefix.gain) / len(prefix.tokens) ** self._length_penalty
