"""A step function's logits as log-probabilities, at a temperature."""

from collections.abc import Collection, Sequence

import numpy as np

from cgmh.errors import InputError
from cgmh.lm.stepwise import Step
from cgmh.search.tree import Prefix


def log_probs(
    step: Step, ends: Collection[int], temperature: float, beams: Sequence[Prefix]
) -> np.ndarray:
    """log softmax(logits / T), a row for each beam."""
    logits = _checked(step, np.array([beam.tokens for beam in beams], np.int64), ends)
    limits = np.finfo(logits.dtype)
    with np.errstate(over="ignore"):
        logits /= np.clip(temperature, float(limits.tiny), float(limits.max))
    logits -= np.log(np.exp(logits).sum(-1, keepdims=True))
    return logits


def _checked(step: Step, prefixes: np.ndarray, ends: Collection[int]) -> np.ndarray:
    """A copy, in which each row's maximum is 0."""
    logits = np.asarray(step(prefixes.copy()))
    if logits.ndim != 2 or len(logits) != len(prefixes):
        raise InputError(
            f"the model gave logits of shape {logits.shape} for {len(prefixes)} prefixes; "
            "give a row for each prefix, with a column for each token"
        )
    if logits.shape[1] <= max(ends, default=0):
        raise InputError(
            f"the model scores {logits.shape[1]} tokens, so it has no token "
            f"{max(ends, default=0)}; the end token must be one of them"
        )
    logits = logits if logits.dtype == np.float32 else logits.astype(float)
    top = logits.max(-1, keepdims=True)
    for prefix, value in zip(prefixes, top[:, 0].tolist(), strict=True):
        if value == -np.inf:
            raise InputError(
                f"the model rules out every token after {prefix.tolist()}; "
                "allow the end there, or rule that prefix out"
            )
        if not value < np.inf:
            raise InputError(
                f"the model's scores after the tokens {prefix.tolist()} hold "
                f"{'+inf' if value > 0 else 'NaN'}; each must be a number, or -inf"
            )
    return logits - top
