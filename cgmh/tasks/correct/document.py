"""What the rest of a text says about each of its sentences: its terms, and its writer's care."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from cgmh.clock import OutOfTime, check_time, interrupting
from cgmh.lm.base import LanguageModel
from cgmh.tasks.correct.candidates import Candidate, candidates
from cgmh.tasks.correct.error_model import log_odds
from cgmh.tasks.kept_terms import Terms
from cgmh.tasks.prompting import asked, prompted
from cgmh.text.english.editing_prompts import FLUENCY_PROMPT, correction_prompt
from cgmh.text.english.grammar.error_types import KIND_OF
from cgmh.text.rewrites import Rewrite
from cgmh.text.source import Source
from cgmh.text.words import count_words

_OBEDIENT_SIZE = 1e9  # parameters. A smaller model that is not tuned to chat copies the errors.
_MEANT = 3  # uses of a word
_SURVEYED, _SURVEYED_WORDS = 10, 6  # sentences at most, of so many words at least
# A writer's rate of errors is exp(−care) times that of the rows that the weights were fitted on.
# Beforehand, a writer is most likely one of those. If not, any care is as likely as another.
_ERRORS_A_WORD = 0.04
_CARE = np.linspace(0, 5, 21)
_LOG_PRIOR = np.log(np.where(_CARE, 0.15 / 20, 0.85))
_TYPOS = ("spelling", "confused word", "extra word")  # which careful writers make too


class Reading(NamedTuple):
    lm: LanguageModel
    candidates: list[Candidate]
    log_odds: dict[Rewrite, float]
    """That each mends an error."""


class Document:
    """It reads a spread of the sentences first, until the `deadline`."""

    def __init__(
        self, sources: Sequence[Source], lm: LanguageModel, keep: Terms, deadline: float
    ) -> None:
        self._lm, self._keep = lm, keep
        uses = Counter(word.lower() for source in sources for word in source.words)
        self._terms = {word: word for word in uses if uses[word] >= _MEANT} | keep.words
        self._surveyed: dict[Source, Reading] = {}
        self._evidence: dict[Source, np.ndarray] = {}
        full = [s for s in sources if not s.fragment and count_words(s.words) >= _SURVEYED_WORDS]
        with suppress(OutOfTime), interrupting(deadline):
            for source in full[:: len(full) // _SURVEYED + 1] if len(sources) > 1 else ():
                self._surveyed[source] = self._read(source)

    def reading(self, source: Source) -> Reading:
        """An error is less likely in a text whose other sentences have few."""
        check_time()
        found = self._surveyed.pop(source, None) or self._read(source)
        others = [own for other, own in self._evidence.items() if other is not source]
        care = max(softmax(_LOG_PRIOR + sum(others)) @ _CARE - softmax(_LOG_PRIOR) @ _CARE, 0)
        for own in found.candidates:
            found.log_odds[own.rewrite] -= care * (0.4 if KIND_OF[own.error_type] in _TYPOS else 1)
        return found

    def _read(self, source: Source) -> Reading:
        check_time()
        words = source.words
        obeys = self._lm.has_chat_template or self._lm.parameters > _OBEDIENT_SIZE
        corrector = asked(self._lm, correction_prompt(words), words) if obeys else None
        plain = prompted(self._lm, FLUENCY_PROMPT, words)
        found = candidates(source, corrector, plain, self._terms, self._keep.found_in(source))
        odds = log_odds(words, found, asked=corrector is not None)
        self._evidence[source] = _log_likelihood(source, odds)
        return Reading(corrector or plain, found, odds)


def _log_likelihood(source: Source, odds: dict[Rewrite, float]) -> np.ndarray:
    """Of the sentence, under each `_CARE`, from its errors' chances (Saerens et al. 2002)."""
    by_place = {rewrite.start: odds[rewrite] for rewrite in sorted(odds, key=odds.__getitem__)}
    chances, change = expit([*by_place.values()]), np.expm1(-_CARE)
    usual = _ERRORS_A_WORD * count_words(source.words)
    return np.log1p(np.outer(change, chances)).sum(1) - usual * change
