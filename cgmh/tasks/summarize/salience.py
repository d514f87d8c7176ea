"""What the words of a summary are worth, and the most that a summary can still come to."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from cgmh.factors.automaton import Preference
from cgmh.factors.pruning import Place, Pruning, tree_of
from cgmh.lm import embedding
from cgmh.text.english.compression.clauses import clauses
from cgmh.text.english.compression.cues import Cues, word_cues
from cgmh.text.english.compression.links import START, Link
from cgmh.text.rendering import render
from cgmh.text.words import Words, count_words, is_punctuation

BIAS = "bias"
_WORTH_KEEPING = 0.1  # the chance from which a word adds to a summary
_ROUGH_COST = 0.25  # in words
_PROPOSAL_POWER = 3.0
_USUAL_NEARNESS = 0.2


def cues_of(words: Words, embedded: bool = True) -> dict[int, Cues]:
    nearness = np.full(len(words), _USUAL_NEARNESS)
    if embedded:
        (nearness,) = embedding.cosines(embedding.embed([render(words)]), embedding.embed(words))
    return word_cues(tree := tree_of(words), clauses(tree), nearness.tolist())


def chances(words: Words, embedded: bool = True) -> dict[int, float]:
    """For each word's place, the chance that a person's summary has it, by logistic regression."""
    weights = _weights()
    return {
        at: float(expit(weights[BIAS] + sum(weights.get(n, 0) * v for n, v in cues.items())))
        for at, cues in cues_of(words, embedded).items()
    }


@cache
def _weights() -> dict[str, float]:
    return json.loads((files(__package__) / "salience.json").read_text("utf-8"))


class _State(NamedTuple):
    ways: tuple[tuple[Place, float], ...]
    """Each place that the words so far lead to, with the score of the way there."""
    left: int
    """Words."""


class Salience(Preference):
    """The sum over the kept words of their `chances`, for a `pruning` within the `budget`.

    The gains are pushed towards the start (Mohri 1997): those paid so far are the most that the
    summary can still come to. So a search sees at once what a word will cost it later.
    """

    name = "salience"

    def __init__(
        self, pruning: Pruning, chances: Mapping[int, float], budget: int, weight: float = 1.0
    ) -> None:
        self._pruning, self._chances, self._budget, self.weight = pruning, chances, budget, weight
        self._best = self._to_the_end(np.maximum, 1.0)
        self.start = _State(((Place(START), 0.0),), budget)

    @property
    def best(self) -> np.ndarray:
        """The greatest score within each number of words, from 0 to the budget; or −∞."""
        return self._best[Place(START)]

    def best_summary(self) -> Words:
        """One that has the greatest score within the budget."""
        state, words = self.start, list[str]()
        while True:
            edges = (edge for at, _ in state.ways for edge in self._pruning.edges.get(at, ()))
            onward = {edge.word: after for edge in edges if (after := self.step(state, edge.word))}
            word = max(onward, key=lambda word: self._outlook(onward[word]), default=None)
            ending = max(self._endings(state, 1.0), default=-math.inf)
            if word is None or ending >= self._outlook(onward[word]):
                return tuple(words)
            state = onward[word]
            words.append(word)

    def step(self, state: _State, symbol: str) -> _State | None:
        return self._after(state, symbol, np.maximum, 1.0)

    def gain(self, state: _State, symbol: str) -> float:
        if (after := self.step(state, symbol)) is None:
            return -math.inf
        return self._outlook(after) - (0 if state == self.start else self._outlook(state))

    def last_gain(self, state: _State) -> float:
        return max(self._endings(state, 1.0), default=-math.inf) - self._outlook(state)

    def propose(self, rng: np.random.Generator, words: Words) -> tuple[Words, float]:
        """For `Edit`: a fresh summary, drawn with a chance that grows with its score."""
        place, left, new = Place(START), self._budget, list[str]()
        while True:
            options = [
                (edge, left - cost, _PROPOSAL_POWER * self._worth(edge.link))
                for edge in self._pruning.edges.get(place, ())
                if (cost := count_words([edge.word])) <= left
            ]
            logits = [worth + self._totals[edge.place][rest] for edge, rest, worth in options]
            ending = max(
                self._endings(_State(((place, 0.0),), left), _PROPOSAL_POWER), default=-np.inf
            )
            if (at := rng.choice(len(options) + 1, p=softmax([*logits, ending]))) == len(options):
                return tuple(new), self._log_weight(words) - self._log_weight(tuple(new))
            edge, left, _ = options[at]
            place = edge.place
            new.append(edge.word)

    @cached_property
    def _totals(self) -> dict[Place, np.ndarray]:
        return self._to_the_end(np.logaddexp, _PROPOSAL_POWER)

    def _log_weight(self, words: Words) -> float:
        """Of proposing them, by any path, up to a constant."""
        state: _State | None = self.start
        for word in words:
            state = state and self._after(state, word, np.logaddexp, _PROPOSAL_POWER)
        return (
            float(np.logaddexp.reduce([*self._endings(state, _PROPOSAL_POWER)]))
            if state
            else -math.inf
        )

    def _worth(self, link: Link | None) -> float:
        if link is None:
            return 0.0
        kept = count_words(link.word) * self._chances.get(link.after.at, 0)
        kept -= _WORTH_KEEPING * len(link.word)
        return kept - _ROUGH_COST * link.rough

    def _after(self, state: _State, word: str, add: Callable, power: float) -> _State | None:
        left, ways = state.left - (not is_punctuation(word)), dict[Place, float]()
        for place, score in state.ways if left >= 0 else ():
            for edge in self._pruning.edges.get(place, ()):
                if edge.word == word and self._best[edge.place][left] > -math.inf:
                    total = score + power * self._worth(edge.link)
                    ways[edge.place] = add(total, ways.get(edge.place, -math.inf))
        return _State(tuple(ways.items()), left) if ways else None

    def _outlook(self, state: _State) -> float:
        return max(score + self._best[place][state.left] for place, score in state.ways)

    def _endings(self, state: _State, power: float) -> Iterator[float]:
        last = self._pruning.last_links
        return (score + power * self._worth(last[at]) for at, score in state.ways if at in last)

    def _to_the_end(self, add: Callable, power: float) -> dict[Place, np.ndarray]:
        """From each place, the best or the total score of the ways on, by the words left."""
        edges, last = self._pruning.edges, self._pruning.last_links
        places = {Place(START), *last, *edges, *(e.place for own in edges.values() for e in own)}
        table: dict[Place, np.ndarray] = {}
        for place in sorted(places, key=lambda p: (-p.stop.at, len(p.unwritten), p)):
            ending = power * self._worth(last[place]) if place in last else -np.inf
            table[place] = row = np.full(self._budget + 1, ending)
            for edge in edges.get(place, ()):
                cost = count_words([edge.word])
                onward = table[edge.place][: len(row) - cost] + power * self._worth(edge.link)
                row[cost:] = add(row[cost:], onward)
        return table
