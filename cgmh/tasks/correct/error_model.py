"""The chance that a candidate mends an error: a logistic regression on what the model makes of it.

`benchmarks/fit_correction.py` fits the weights, and writes them to `weights.json`.
"""

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from statistics import fmean

import numpy as np
from rapidfuzz.distance import OSA
from scipy.special import expit

from cgmh.tasks.correct.candidates import Candidate
from cgmh.text.english.grammar.agreement import agreement
from cgmh.text.english.grammar.error_types import KIND_OF
from cgmh.text.english.spelling import is_word
from cgmh.text.english.syntax import parse
from cgmh.text.english.word_classes import AUXILIARIES, commonness, is_name
from cgmh.text.rewrites import Rewrite, near, rewritten
from cgmh.text.words import Words

_GAINS = (-5.0, 8.0)  # nats, beyond which a gain says no more
_BOOKISH = (2.5, 4.2)  # in commonness
_PROVEN = 1.5  # nats. It is set and not fitted, since the fitted rows have only a few such errors.
_RESPELLINGS = ("misspelling", "near word", "word form", "spacing")


def log_odds(words: Words, candidates: Sequence[Candidate], asked: bool) -> dict[Rewrite, float]:
    """A model that was not `asked` to correct the words has weights of its own."""
    weights = _weights()["asked" if asked else "not asked"]
    return {
        own.rewrite: sum(weights.get(name, 0) * value for name, value in cues.items())
        + _PROVEN * _is_proven(words, own)
        for own, cues in zip(candidates, features(words, candidates), strict=True)
    }


def _is_proven(words: Words, candidate: Candidate) -> bool:
    """A tense that its own sentence contradicts, or a question's order in a statement."""
    if candidate.error_type == "word order":
        return words[candidate.rewrite.start] in AUXILIARIES and words[-1] != "?"
    return candidate.error_type == "tense"


@cache
def _weights() -> Mapping[str, Mapping[str, float]]:
    return json.loads(files(__package__).joinpath("weights.json").read_bytes())


def features(words: Words, candidates: Sequence[Candidate]) -> list[dict[str, float]]:
    """Each has about the same scale. No word is named, so no weight can be about one sentence."""
    # A writer who uses rare words and names makes fewer errors.
    plain = [commonness(word) for word in words if word.islower() and is_word(word)]
    register = {
        "rare words": 5 * fmean([_BOOKISH[0] < own < _BOOKISH[1] for own in plain] or [0]),
        "names": 5 * fmean(is_name(words, at) for at in range(len(words))),
    }
    return [register | _own(words, own) | _beside(words, own, candidates) for own in candidates]


def _own(words: Words, candidate: Candidate) -> dict[str, float]:
    (start, end, _), error_type, *gains = candidate
    cues = {"bias": 1.0, error_type: 1.0}
    for name, gain in zip(("gain", "fluency"), np.clip(gains, *_GAINS).tolist(), strict=True):
        cues |= {name: gain / 2, f"{KIND_OF[error_type]}: {name}": gain / 6}
    if error_type in _RESPELLINGS:
        cues[f"{error_type}: letters"] = _letters(words, candidate.rewrite) - 1
        cues[f"{error_type}: commonness"] = commonness("".join(words[start:end])) / 2 - 1
    if error_type == "verb agreement":
        cues["agrees"] = 2 * agreement(rewritten(words, [candidate.rewrite]), start)
    if error_type.endswith("comma"):
        cues[f"{error_type}: before {parse(words)[end].pos}"] = 1
    return cues


def _beside(words: Words, candidate: Candidate, all_: Sequence[Candidate]) -> dict[str, float]:
    """Whether the model prefers a rival, and how faulty the rest seems: errors come together."""
    lead, chances = 0.0, dict[int, float]()
    for other in all_:
        if near(other.rewrite, candidate.rewrite):
            lead = max(lead, min(other.gain - candidate.gain, 6))
        else:
            chance = expit(other.gain / 2 + other.fluency / 4 - 1.5)
            chances[other.rewrite.start] = max(chance, chances.get(other.rewrite.start, 0))
    rate = (sum(chances.values()) + 0.2) / (len(words) + 5)
    cues = {"rival's lead": lead / 2, "other errors": math.log(20 * rate)}
    if candidate.error_type == "misspelling":
        rivals = (own for own in all_ if own.rewrite[:2] == candidate.rewrite[:2] and own.gain > 0)
        letters = _letters(words, candidate.rewrite)
        nearest = all(_letters(words, own.rewrite) >= letters for own in rivals)
        cues["misspelling: nearest"] = 2.0 * nearest
    return cues


def _letters(words: Words, rewrite: Rewrite) -> int:
    """How many it changes."""
    old, new = ("".join(own).lower() for own in (words[slice(*rewrite[:2])], rewrite.words))
    return OSA.distance(old, new)
