"""How likely an answer is to be grammatical and true: a logistic regression on a target's terms.

A job's target is these log-odds, scaled so that the language model counts once, plus what the job
is for. `benchmarks/fit_editing.py` fits the weights.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from cgmh.factors.factor import Factor
from cgmh.factors.meaning import Entailment

DOUBT = "it may be ungrammatical, or not what the source says"
MIN_CHANCE = 0.6
"""Below it, an answer has that warning."""
_SUREST = 9.0  # log-odds


class Soundness(NamedTuple):
    bias: float
    weights: dict[str, float]
    """By the terms' names, of which one is "lm"."""
    usual: dict[str, float]
    """Each term's mean. It stands in for one that a target lacks."""

    def nats(self, log_odds: float) -> float:
        """As much of log π."""
        return log_odds / self.weights["lm"]

    def weighted(self, terms: Sequence[Factor]) -> Sequence[Factor]:
        """The same factors, which now have their weights."""
        for term in terms:
            term.weight = self.nats(self.weights[term.factor_name])
        return terms

    def chance(self, scores: Mapping[str, float], read_source: bool) -> float:
        """From an answer's scores. The model's says nothing, unless it has `read_source`."""
        known = scores.keys() - (set() if read_source else {"lm"})
        terms = (
            self.weights["lm"] * scores[name] if name in known else weight * self.usual[name]
            for name, weight in self.weights.items()
        )
        return float(expit(self.bias + sum(terms)))


@cache
def soundness(job: str) -> Soundness:
    return Soundness(**json.loads((files(__package__) / "soundness.json").read_text("utf-8"))[job])


class EntailmentOdds(Entailment):
    """Log-odds in the place of log-probabilities, which are near 0 for good and bad alike."""

    def _scaled(self, log_probs: np.ndarray) -> np.ndarray:
        others = np.log(np.maximum(-np.expm1(log_probs), np.exp(-_SUREST)))
        return log_probs - others - _SUREST
