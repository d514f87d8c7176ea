"""The one left-to-right loop. Beam searches, sampling and SMC differ only in what they keep."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from cgmh.mcmc.arrays import while_loop

Beams = TypeVar("Beams")
Scores = TypeVar("Scores")


class Search(ABC, Generic[Beams, Scores]):
    on_arrays = False
    """Whether its beams are arrays, so that JAX can compile the loop."""

    @abstractmethod
    def select(self, beams: Beams, scores: Scores) -> Beams:
        """The children that go on, given the scores of what may follow each beam."""

    def goes_on(self, beams: Beams) -> Any:
        return bool(beams)


def run_search(
    search: Search[Beams, Scores], beams: Beams, score: Callable[[Beams], Scores]
) -> Beams:
    """Score all beams in one batch and select among their children, until all have ended."""

    def step(beams: Beams) -> Beams:
        return search.select(beams, score(beams))

    if search.on_arrays:
        return while_loop(search.goes_on, step, beams)
    while search.goes_on(beams):
        beams = step(beams)
    return beams
