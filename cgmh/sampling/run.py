"""The record of chains on sentences."""

import numpy as np

from cgmh.mcmc.driver import Trace
from cgmh.text.lexicon import Lexicon
from cgmh.text.words import Words, render


class Run:
    """What `sample` returns.

    Attributes:
        starts: the sentence that each chain began from.
        log_density: log π of each draw, with the axes (chain, draw).
        acceptance_rate: for each move, the share of tries after warm-up that changed the sentence.
        seed: the seed that repeats the run.
        annealed: if so, the run was a search, and its draws are not from the target.
        timed_out: whether the time limit cut it short.
    """

    def __init__(self, trace: Trace, lexicon: Lexicon, starts: list[Words]) -> None:
        self._trace, self._lexicon = trace, lexicon
        self.starts = [render(words) for words in starts]
        self.log_density: np.ndarray = trace.log_density
        self.acceptance_rate = trace.acceptance_rate
        self.seed, self.annealed, self.timed_out = trace.seed, trace.annealed, trace.timed_out

    def words(self) -> list[list[Words]]:
        """For each chain, its draws after warm-up, as words."""
        return [self._lexicon.decode(chain) for chain in self._trace.positions]

    def texts(self) -> list[list[str]]:
        """For each chain, its draws after warm-up."""
        return self._lexicon.texts(self._trace.positions)

    def __repr__(self) -> str:
        chains, draws = self.log_density.shape
        return f"<Run: {chains} chains of {draws} draws{', annealed' * self.annealed}>"
