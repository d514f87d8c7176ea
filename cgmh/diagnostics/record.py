"""A run as plain arrays, and the statistics of its sentences."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from cgmh.errors import InputError
from cgmh.lm.adapter import distinct_rows
from cgmh.mcmc.schedule import Counts
from cgmh.text.rendering import render
from cgmh.text.words import Words, count_words

Statistic = Callable[[str], float]
Statistics = Mapping[str, Statistic]

_RESERVED = ("log_density", "length", "distance", "score", "chain", "draw", "factor")


@dataclass(frozen=True)
class Record:
    """Each distinct sentence is held once, and `starts`, `draws` and `answers` are its numbers."""

    sentences: list[Words]
    scores: dict[str, np.ndarray]
    """Each term of log π, for each sentence."""
    starts: np.ndarray
    draws: np.ndarray
    """Like `log_density` and the counts, it has the axes (chain, draw)."""
    log_density: np.ndarray
    proposed: Counts
    accepted: Counts
    answers: list[int]
    """What a job returned, best first."""
    source: Words
    """What a job edited."""
    settings: dict[str, Any]
    seconds: float
    model_calls: int
    cut_short: str
    """By what, if it was: "the time limit" or "Ctrl-C"."""
    steps_taken: int = 0
    """By each chain, warm-up included."""
    warmup_taken: int = 0
    tokens: int = 0

    @property
    def from_job(self) -> bool:
        return "job" in self.settings

    @property
    def exact(self) -> bool:
        return bool(self.settings.get("exact"))

    @property
    def searching(self) -> bool:
        return self.settings["mode"] == "best"

    @cached_property
    def texts(self) -> list[str]:
        return [*map(render, self.sentences)]

    @cached_property
    def totals(self) -> np.ndarray:
        """Each sentence's log π."""
        return np.sum([*self.scores.values()], 0)

    @cached_property
    def paths(self) -> np.ndarray:
        """Each chain's start, then its draws."""
        return np.column_stack([self.starts, self.draws])

    @cached_property
    def steps(self) -> np.ndarray:
        """Each draw's step, counted from the end of warm-up."""
        return self.settings["thin"] * np.arange(1, self.draws.shape[1] + 1)

    @cached_property
    def moves(self) -> np.ndarray:
        """The moves that led to each draw, joined by "+" if there were several."""
        names = np.array([*self.proposed])
        tried = np.stack([*self.proposed.values()], -1).reshape(-1, len(names)) > 0
        kinds, index = distinct_rows(tried)
        labels = np.array(["+".join(names[kind]) for kind in kinds], object)
        return labels[index].reshape(self.draws.shape)

    def best(self, count: int) -> list[int]:
        """A job's answers, then the other sentences seen, by log π."""
        ranked = np.argsort(-self.totals, kind="stable")[:count].tolist()
        return [*dict.fromkeys([*self.answers, *ranked])][:count]

    @cached_property
    def built_in(self) -> dict[str, np.ndarray]:
        # From one start for all chains: R-hat can compare only a function of the sentence alone.
        start = self.sentences[self.starts[0]]
        return {
            "log_density": self.log_density,
            "length": np.array([*map(count_words, self.sentences)])[self.draws],
            "distance": np.array([Levenshtein.distance(start, s) for s in self.sentences])[
                self.draws
            ],
        }

    def measured(self, statistics: Statistics | None) -> dict[str, np.ndarray]:
        """The built-in statistics and the user's, with the axes (chain, draw)."""
        statistics = {} if statistics is None else statistics
        if not isinstance(statistics, Mapping) or not all(map(callable, statistics.values())):
            raise InputError('statistics map names to functions of text, as in {"letters": len}')
        for name in statistics:
            if not (isinstance(name, str) and name) or "/" in name or name in _RESERVED:
                raise InputError(
                    f"a statistic cannot be called {name!r}; give a name with no slash that is "
                    f"none of {', '.join(_RESERVED)}"
                )
        return self.built_in | {name: self.of(f, name) for name, f in statistics.items()}

    def of(self, statistic: Statistic, name: str) -> np.ndarray:
        numbers, index = np.unique(self.draws, return_inverse=True)
        values = measure(statistic, name, [self.texts[number] for number in numbers])
        return values[index].reshape(self.draws.shape)

    @property
    def by_factor(self) -> dict[str, np.ndarray]:
        return {f"score[{name}]": values[self.draws] for name, values in self.scores.items()}


def measure(statistic: Statistic, name: str, texts: Sequence[str]) -> np.ndarray:
    """It is called once for each distinct text."""
    if not callable(statistic):
        raise InputError(f"give a function of text, such as len, not {statistic!r:.60}")
    values = {text: statistic(text) for text in dict.fromkeys(texts)}
    for text, value in values.items():
        if not (isinstance(value, Real | np.bool_) and math.isfinite(value)):
            raise InputError(f"{name} gave {value!r:.40} for {text!r}; return a finite number")
    return np.array([values[text] for text in texts], float)
