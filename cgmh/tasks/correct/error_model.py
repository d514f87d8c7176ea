"""How likely a writer is to make each slip, as a log-linear function of its cues.

`benchmarks/fit_correction.py` fits the weights, and writes them to `weights.json`.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from cgmh.lm.base import LanguageModel
from cgmh.text.english.slips.slip import Cues, Slip
from cgmh.text.lexicon import NO_WORD, Lexicon
from cgmh.text.words import Words, count_words

_MIN_LOG_PROB = -16.0
_MIN_LOG_ODDS, _MAX_READ = -4.75, 6
_NATS = 4.0  # to a unit of a cue, so that all cues have about one scale
_PLAIN_GAIN = 1.25  # in those units. More is often a rare word given up for a common one.


class ErrorModel(NamedTuple):
    screen: Mapping[str, float]
    """Weights for the log-odds that a slip was made, before the model has read its mending."""
    channel: Mapping[str, float]
    """Weights for minus its cost."""
    lm_weight: float
    """The power of the language model in the target. A small model is too sure of itself."""
    slips_a_word: float
    """How many true ones pass the screen, in the rows that it was fitted on."""


@cache
def error_model() -> ErrorModel:
    return ErrorModel(**json.loads(files(__package__).joinpath("weights.json").read_bytes()))


def features(slip: Slip) -> Cues:
    """Each cue under its rule. What is not a flag is also shared by all rules."""
    own = {f"{slip.rule}: {name}": float(value) for name, value in slip.cues.items() if value}
    shared = {name: value for name, value in slip.cues.items() if name.startswith("*")}
    return {"": 1.0, slip.rule: 1.0} | own | shared


def weighed(slips: Iterable[Slip], weights: Mapping[str, float]) -> np.ndarray:
    each = (features(slip).items() for slip in slips)
    return np.array([sum(weights.get(name, 0) * value for name, value in own) for own in each])


class Surprise(NamedTuple):
    """What one pass of the model over a sentence shows."""

    totals: np.ndarray
    """The log-probability of each prefix, and last that of the whole sentence."""
    expected: list[dict[str, float]]
    """For each place, the log-probability of the words that a rewrite would bring there."""


def surprise(lm: LanguageModel, words: Words, slips: Sequence[Slip]) -> Surprise:
    wanted: list[set[str]] = [set() for _ in range(len(words) + 1)]
    for start, end, new in (slip.rewrite for slip in slips):
        wanted[start].update((*new, *words[end:])[:1])
    lexicon = Lexicon(chain(words, *map(sorted, wanted)))
    totals, rows = lm.next_words(lexicon)([words[:at] for at in range(len(words) + 1)])
    expected = [
        {word: float(row[lexicon.ids[word]]) for word in own} | {"": float(row[NO_WORD])}
        for own, row in zip(wanted, rows, strict=True)
    ]
    return Surprise(np.append(totals, totals[-1] + rows[-1, NO_WORD]), expected)


def add_surprise(slips: Iterable[Slip], words: Words, seen: Surprise) -> None:
    """Adds cues for how the model took the words at each slip, and what it expected there."""
    steps = np.diff(seen.totals).clip(2 * _MIN_LOG_PROB) / _NATS
    usual = float(np.median(steps))
    for slip in slips:
        start, end, new = slip.rewrite
        first = (*new, *words[end:], "")[0]
        expected = max(seen.expected[start][first], _MIN_LOG_PROB) / _NATS
        found, following = float(steps[start]), steps[start + 1 : max(end, start + 1) + 1]
        slip.cues.update(
            {
                "*expected": expected + 1,
                "*better than found": float(np.clip(expected - found, -2, 2)),
                "*worse than found": min(expected - found, 0),
                "*found": found + 1,
                "*following": float(following.sum()) + 1,
                "*usual": usual + 1,
            }
        )


def add_company(slips: Sequence[Slip], words: Words, log_odds: np.ndarray) -> None:
    """Adds cues for how many slips the rest of the sentence seems to have: they come together."""
    chances = by_place(slips, log_odds)
    for slip in slips:
        start, end, _ = slip.rewrite
        others = [p for at, p in chances.items() if not start - 1 <= at <= end]
        rate = (sum(others) + 0.3) / (count_words(words) + 5)
        slip.cues.update(
            {"*company": float(np.log(rate / 0.05)), "*surest": max(others, default=0)}
        )


def add_gains(slips: Sequence[Slip], gains: np.ndarray) -> None:
    """Adds cues for what the model gains by each mending alone, which rules trust unequally."""
    for slip, gain in zip(slips, gains / _NATS, strict=True):
        excess = max(gain - _PLAIN_GAIN, 0)
        slip.cues.update({"*gain": gain, "*excess gain": excess, "*loss": min(gain, 0)})


def by_place(slips: Sequence[Slip], log_odds: np.ndarray) -> dict[int, float]:
    """The chance of a slip that starts at each word."""
    totals: dict[int, float] = {}
    for slip, odds in zip(slips, log_odds, strict=True):
        totals[slip.rewrite.start] = np.logaddexp(totals.get(slip.rewrite.start, -np.inf), odds)
    return {at: float(expit(total)) for at, total in totals.items()}


def passing(log_odds: np.ndarray, words: Words) -> list[int]:
    """The slips that are worth the model's reading, likeliest first."""
    order = np.argsort(-log_odds, kind="stable")[: _MAX_READ + len(words) // 2]
    return [int(at) for at in order if log_odds[at] > _MIN_LOG_ODDS]
