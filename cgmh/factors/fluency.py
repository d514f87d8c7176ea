"""A second language model as a factor."""

from cgmh.factors.factor import Factor
from cgmh.lm.adapter import on_host
from cgmh.lm.base import LanguageModel
from cgmh.mcmc.arrays import in_numpy
from cgmh.mcmc.kernel import LogDensity
from cgmh.text.lexicon import Lexicon


class Fluency(Factor):
    """A soft factor: the sentence's log-probability under a second language model.

    Args:
        lm: a model from `load_lm`, or the target's own under another prompt. With the target's
            model itself, that is raised to the power 1 + `weight`, and proposals follow it.
        weight: multiplies the score in log π.
        name: its key in `Target.explain`.
    """

    cost = 100.0
    max_score = 0.0

    def __init__(self, lm: LanguageModel, *, weight: float = 1.0, name: str = "fluency") -> None:
        self.lm = lm
        self.weight = weight
        self.name = name

    def bind(self, lexicon: Lexicon, lm: LanguageModel) -> LogDensity:
        if self.lm.compiled and lm.compiled:
            return self.lm.bind(lexicon)
        log_probs = self.lm.with_lines(lm.multiline).log_probs
        return on_host(in_numpy()(log_probs) if self.lm.compiled else log_probs, lexicon)
