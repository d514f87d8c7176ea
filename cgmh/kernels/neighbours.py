"""Metropolis-Hastings among the sentences that a function lists as near."""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache

import numpy as np

from cgmh.kernels.edit import Edit
from cgmh.text.words import Words


class Neighbours(Edit):
    """Propose from `neighbours(words)`, a mapping of sentences (tuples of words) to log-weights.

    Both directions' probabilities are worked out from it, so the kernel is exact for any function
    that depends on the words alone. A move with no way back is rejected. Weights that follow the
    target make it efficient (Zanella 2020).
    """

    def __init__(
        self, neighbours: Callable[[Words], Mapping[Words, float]], name: str = "neighbours"
    ) -> None:
        @lru_cache(maxsize=256)
        def log_probs(words: Words) -> dict[Words, float]:
            weights = {near: w for near, w in neighbours(words).items() if w != -math.inf}
            total = np.logaddexp.reduce([*weights.values()])
            return {near: float(weight - total) for near, weight in weights.items()}

        def propose(rng: np.random.Generator, words: Words) -> tuple[Words, float]:
            if not (forward := log_probs(words)):
                return words, -math.inf
            near = [*forward][np.argmax(rng.gumbel([*forward.values()]))]
            return near, log_probs(near).get(words, -math.inf) - forward[near]

        super().__init__(propose, name)
