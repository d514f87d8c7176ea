"""The token after a prompt of one token, which 8 bits predict badly.

At a text's first position a few activations become massive, and the last layers cancel them again.
Rounding spoils that, by up to a nat of divergence. Later positions need only that one's keys and
values, which are sound.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from cgmh.lm.disk_cache import Arrays, kept_on_disk
from cgmh.lm.scorer import Scorer, Tokens
from cgmh.lm.transformers.network import Network


class ExactFirstToken:
    """A `Scorer` like `scorer`, whose first row `spare` gives from the published weights."""

    def __init__(self, scorer: Scorer, spare: Scorer, network: Network, prompt: Tokens) -> None:
        self._scorer, self._spare, self._network, self._prompt = scorer, spare, network, prompt

    def log_probs(self, sequences: Sequence[Tokens], finals: Sequence[Tokens]) -> np.ndarray:
        scores = self._scorer.log_probs(sequences, finals) + self._shifts(sequences)
        for place in _empty(sequences):
            scores[place] = logsumexp(self._exact[[*finals[place]]])
        return scores

    def continuations(self, sequences: Sequence[Tokens]) -> tuple[np.ndarray, np.ndarray]:
        totals, rows = self._scorer.continuations(sequences)
        rows[_empty(sequences)] = self._exact
        return totals + self._shifts(sequences), rows

    def step(self, sequences: Sequence[Tokens]) -> np.ndarray:
        rows = self._scorer.step(sequences)
        rows[_empty(sequences)] = self._exact
        return rows

    def _shifts(self, sequences: Sequence[Tokens]) -> list[float]:
        return [self._shift[tokens[0]] if tokens else 0 for tokens in sequences]

    @cached_property
    def _shift(self) -> np.ndarray:
        return self._exact - self._scorer.continuations([()])[1][0]

    @cached_property
    def _exact(self) -> np.ndarray:
        weights = self._network.int8

        def make() -> Arrays:
            with weights.unrounded():
                return {"row": self._spare.continuations([()])[1][0]}

        return kept_on_disk(f"first row {weights.key} {self._prompt}", make)["row"]


def _empty(sequences: Sequence[Tokens]) -> list[int]:
    return [place for place, tokens in enumerate(sequences) if not tokens]
