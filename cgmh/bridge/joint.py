"""A sentence and a NumPyro model's parameters, as one target."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jax import Array
from numpy.typing import ArrayLike

from cgmh.bridge.model import NumPyroModel, Posterior, Sites
from cgmh.errors import InputError
from cgmh.factors.target import Target
from cgmh.lm.adapter import on_host
from cgmh.mcmc.arrays import xp
from cgmh.mcmc.host import call
from cgmh.mcmc.kernel import LogDensity, Problem
from cgmh.sampling.sample import bind_starts, encode_starts
from cgmh.text.lexicon import NO_WORD, Lexicon
from cgmh.text.rendering import render
from cgmh.text.words import Words

SENTENCE = "sentence"


class JointModel(NumPyroModel):
    """A sentence x and a NumPyro model's parameters θ, as one target for `run_chains`.

    log π(x, θ) = log target(x) + log p(θ, data | x). A position is the model's, with the part
    "sentence" added, for a sentence kernel to move in a `Block`.

    Args:
        model: a NumPyro model that takes the statistics as keyword arguments. Bind its data with
            `functools.partial`.
        target: the prior over sentences.
        init: the sentence that chains start from.
        statistics: names for Python functions from a text to a number.
        max_length: the most words and punctuation marks in a sentence, as in `sample`.

    Raises:
        InputError: the target rules `init` out, or a statistic is NaN for it.
    """

    def __init__(
        self,
        model: Callable[..., Any],
        target: Target,
        init: str,
        statistics: Mapping[str, Callable[[str], float]],
        *,
        max_length: int | None = None,
    ) -> None:
        super().__init__(model)
        self._sentences, starts = bind_starts(target, [init])
        self._start = encode_starts(self._sentences, starts, max_length)
        self._statistics = {
            name: _statistic(name, function, self._sentences.lexicon)
            for name, function in statistics.items()
        }
        self._given = {name: call(f, self._start)[0] for name, f in self._statistics.items()}
        self.log_density = eqx.Partial(
            _joint, self._sentences.log_density, self._statistics, self._posterior
        )

    def texts(self, sentences: ArrayLike) -> Any:
        """Read drawn sentences.

        Args:
            sentences: values of the part "sentence", with word numbers on the last axis.

        Returns:
            The texts, in nested lists for the other axes.
        """
        return self._sentences.lexicon.texts(sentences)

    def part(self, name: str, log_density: LogDensity) -> Problem:
        if name == SENTENCE:
            return self._sentences.with_log_density(log_density)
        return super().part(name, log_density)

    def _starts(self, keys: Array) -> Sites:
        sites = self._posterior.starts(keys, self._given)
        if SENTENCE in sites:
            raise InputError(f'the model has a site "{SENTENCE}"; give it another name')
        return sites | {SENTENCE: jnp.repeat(self._start, len(keys), 0)}

    def _values(self, position: Sites) -> Sites:
        ids, sites = _split_position(position)
        return self._posterior.constrain(sites, _measured(self._statistics, ids)) | {SENTENCE: ids}


def _statistic(name: str, function: Callable[[str], float], lexicon: Lexicon) -> LogDensity:
    def value(words: Words) -> float:
        if math.isnan(number := function(text := render(words))):
            raise InputError(f"the statistic {name} is NaN for {text!r}; return a number")
        return number

    return on_host(lambda sentences: [*map(value, sentences)], lexicon)


def _split_position(position: Sites) -> tuple[Array, Sites]:
    return position[SENTENCE], {name: a for name, a in position.items() if name != SENTENCE}


def _measured(statistics: dict[str, LogDensity], ids: Array) -> Sites:
    return {name: statistic(ids) for name, statistic in statistics.items()}


def _joint(
    target: LogDensity, statistics: dict[str, LogDensity], posterior: Posterior, position: Sites
) -> Array:
    ids, sites = _split_position(position)
    prior = target(ids)
    allowed = prior > -xp.inf
    given = _measured(statistics, xp.where(allowed[:, None], ids, NO_WORD))
    likelihood = posterior.log_density(sites, given)
    # NumPyro gives NaN where a statistic is no valid parameter, and a Gibbs step would choose it.
    return xp.where(allowed & ~xp.isnan(likelihood), prior + likelihood, -xp.inf)
