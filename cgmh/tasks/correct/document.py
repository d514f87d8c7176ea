"""What the rest of a text says about each of its sentences: its terms, and its writer's care."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from cgmh.clock import OutOfTime, check_time, interrupting
from cgmh.lm.base import LanguageModel
from cgmh.tasks.correct.candidates import candidates
from cgmh.tasks.correct.error_model import (
    add_company,
    add_gains,
    add_surprise,
    by_place,
    error_model,
    passing,
    surprise,
    weighed,
)
from cgmh.tasks.kept_terms import Terms
from cgmh.tasks.prompting import prompted
from cgmh.text.english.editing_prompts import CORRECTION_PROMPT
from cgmh.text.english.slips.slip import Slip
from cgmh.text.english.syntax import parse
from cgmh.text.rewrites import rewritten
from cgmh.text.source import Source
from cgmh.text.words import Words, count_words

_MEANT = 3  # uses of a word
_READ_AT_ONCE = 12
_SURVEYED, _SURVEYED_WORDS = 40, 6  # sentences at most, of so many words at least
# A writer's rate of slips is exp(−care) times that of the rows that the weights were fitted on.
# Beforehand, a writer is most likely one of those. If not, any care is as likely as another.
_CARE = np.linspace(0, 5, 21)
_LOG_PRIOR = np.log(np.where(_CARE, 0.15 / 20, 0.85))
# The share of that which bears on a kind of slip. Those who know the grammar still mistype.
_CURED_BY_CARE = {
    "spelling": 0.4,
    "confused word": 0.4,
    "extra word": 0.4,
    "run-on": 0.4,
    "agreement": 0.7,
}


class Screened(NamedTuple):
    """A sentence's model, and the slips that passed the screen, likeliest first."""

    lm: LanguageModel
    slips: list[Slip]
    costs: np.ndarray
    gains: np.ndarray
    """In the model's log-probability, by each mending alone."""

    @property
    def log_odds(self) -> np.ndarray:
        return error_model().lm_weight * self.gains - self.costs


class Document:
    def __init__(
        self, sources: Sequence[Source], lm: LanguageModel, keep: Terms, deadline: float
    ) -> None:
        self._lm, self._keep = lm, keep
        uses = Counter(word.lower() for source in sources for word in source.words)
        self._terms = {word: word for word in uses if uses[word] >= _MEANT} | keep.words
        self._screened: dict[Source, Screened] = {}
        self._evidence: dict[Source, np.ndarray] = {}
        full = [s for s in sources if not s.fragment and count_words(s.words) >= _SURVEYED_WORDS]
        for source in full[:: len(full) // _SURVEYED + 1] if len(sources) > 1 else ():
            with suppress(OutOfTime), interrupting(deadline):
                self._screened[source] = self._screen(source, math.inf)
                self._evidence[source] = _log_likelihood(source, self._screened[source])

    def screened(self, source: Source, deadline: float) -> Screened:
        """A slip costs more in a text whose other sentences have few."""
        check_time()
        found = self._screened.pop(source, None) or self._screen(source, deadline)
        others = [own for other, own in self._evidence.items() if other is not source]
        care = softmax(_LOG_PRIOR + sum(others)) @ _CARE - softmax(_LOG_PRIOR) @ _CARE
        shares = np.array([_CURED_BY_CARE.get(slip.kind, 1) for slip in found.slips])
        return found._replace(costs=found.costs + max(care, 0) * shares)

    def _screen(self, source: Source, deadline: float) -> Screened:
        check_time()
        words, model = source.words, error_model()
        lm = prompted(self._lm, CORRECTION_PROMPT, words)
        slips = [
            slip
            for slip in candidates(source, parse(words), self._terms, self._keep.found_in(source))
            if all(word in words or lm.knows(word) for word in slip.rewrite.words)
        ]
        add_surprise(slips, words, surprise(lm, words, slips))
        log_odds = weighed(slips, model.screen)
        add_company(slips, words, log_odds)
        slips = [slips[at] for at in passing(log_odds, words)]
        gains = _gains(lm, words, slips, deadline)
        slips = slips[: len(gains)]
        add_gains(slips, gains)
        return Screened(lm, slips, -weighed(slips, model.channel), gains)


def _gains(lm: LanguageModel, words: Words, slips: Sequence[Slip], deadline: float) -> np.ndarray:
    """Of as many as there is time for."""
    texts = [words, *(rewritten(words, [slip.rewrite]) for slip in slips)]
    scores: list[float] = []
    while len(scores) < len(texts) and (not scores or time.monotonic() < deadline):
        scores.extend(lm.log_probs(texts[len(scores) :][:_READ_AT_ONCE]))
    return np.subtract(scores[1:], scores[0])


def _log_likelihood(source: Source, screened: Screened) -> np.ndarray:
    """Of the sentence, under each `_CARE`, from its slips' chances (Saerens et al. 2002)."""
    chances = np.array([*by_place(screened.slips, screened.log_odds).values()])
    usual, change = error_model().slips_a_word * count_words(source.words), np.expm1(-_CARE)
    return np.log1p(np.outer(change, chances)).sum(1) - usual * change
