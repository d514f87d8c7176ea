"""What a summary is rewarded for, and what it may not claim."""

import math
from functools import cache

from cgmh.factors.automaton import Preference
from cgmh.factors.factor import Factor
from cgmh.factors.pruning import Pruning
from cgmh.lm import nli
from cgmh.text.english.content_words import content_lemmas
from cgmh.text.english.inflection import lemma
from cgmh.text.english.meaning.qualifications import lost_qualifications
from cgmh.text.rendering import render
from cgmh.text.words import SENTENCE_ENDS, Words, count_words

_EVIDENCE = 4  # sentences, besides the first
_RESTATED = 0.6  # the share of its content words that one sentence of the source has


class Coverage(Preference):
    """How many of the source's content words it has. Left alone, a model says too little."""

    name = "coverage"
    start: frozenset[str] = frozenset()

    def __init__(self, source: Words, weight: float) -> None:
        self._lemmas, self.weight = content_lemmas(source), weight

    def symbol(self, item: str) -> str:
        return lemma(item) if lemma(item) in self._lemmas else ""

    def step(self, state: frozenset[str], symbol: str) -> frozenset[str]:
        return state | {symbol}

    def gain(self, state: frozenset[str], symbol: str) -> float:
        return float(bool(symbol) and symbol not in state)


class Cuts(Factor):
    """How many cuts the parse cannot vouch for, as that of "of the deal" from "the terms"."""

    cost = 2.0

    def __init__(self, pruning: Pruning, weight: float) -> None:
        self._pruning, self.weight = pruning, weight

    def score(self, words: Words) -> float:
        return sum(link.rough for link in self._pruning.links(words))


class Qualified(Factor):
    """A hard factor: what it says of the source keeps its conditions, hedges and amounts."""

    cost = 10.0
    max_score = 0.0

    def __init__(self, source: Words) -> None:
        self._source = source

    def score(self, words: Words) -> float:
        return -math.inf if any(lost_qualifications(self._source, words)) else 0.0


class Supported(Preference):
    """For a text of several sentences: the log-probability that the source entails each.

    A sentence is judged as it ends, so a search drops a false one before it builds on it. One that
    restates a sentence of the source must also be `Qualified` by that.
    """

    name = "entailment"
    cost = 50.0
    max_score = 0.0
    start: Words = ()  # the sentence so far

    def __init__(self, sentences: list[Words], least: float, weight: float) -> None:
        self._sentences, self._floor, self.weight = sentences, math.log(least), weight
        self._contents = [content_lemmas(own) for own in sentences]
        self._judged = cache(self._judge)

    def step(self, state: Words, symbol: str) -> Words:
        return () if _ends(state, symbol) else (*state, symbol)

    def gain(self, state: Words, symbol: str) -> float:
        return self._judged((*state, symbol)) if _ends(state, symbol) else 0.0

    def last_gain(self, state: Words) -> float:
        return self._judged(state) if count_words(state) else 0.0

    def _judge(self, claim: Words) -> float:
        """The entailment model loses its way in a long premise, so it reads what bears on it."""
        left, chosen = content_lemmas(claim), [0]
        wanted = len(left)
        for turn in range(_EVIDENCE):
            shares = [len(left & own) for own in self._contents]
            at = shares.index(max(shares))
            restated = not turn and shares[at] > _RESTATED * wanted
            if restated and any(lost_qualifications(self._sentences[at], claim)):
                return -math.inf
            chosen += [at] * bool(shares[at])
            left -= self._contents[at]
        premise = " ".join(render(self._sentences[at]) for at in sorted({*chosen}))
        score = float(nli.log_entailment([(premise, render(claim))])[0])
        return score if score >= self._floor else -math.inf


def _ends(sentence: Words, mark: str) -> bool:
    """Not after a title or an initial."""
    last = "".join(sentence[-1:])
    return (
        mark in SENTENCE_ENDS
        and bool(last)
        and not (last[0].isupper() and (len(last) < 3 or "." in last or last == "Mrs"))
    )
