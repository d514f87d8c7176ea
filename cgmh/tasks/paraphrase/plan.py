"""One sentence's paraphrase: the model's drafts under guards, or word moves from the source."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from typing import Literal

import numpy as np

from cgmh.clock import check_time, is_past
from cgmh.factors.counting import Length
from cgmh.factors.factor import Factor, Require, Score
from cgmh.factors.faithful import Faithful
from cgmh.factors.meaning import Entailment, Similarity
from cgmh.factors.target import LM_COST, BoundTarget, Target, bind
from cgmh.factors.wording import Reworded
from cgmh.kernels.gumbel_gibbs import GumbelGibbs
from cgmh.lm.base import LanguageModel
from cgmh.mcmc.kernel import Kernel
from cgmh.mcmc.metropolis import DelayedAcceptance
from cgmh.sampling.modes import Modes
from cgmh.search.departures import departures
from cgmh.tasks.drafting import DRAFT, plan_from, sampling_plan
from cgmh.tasks.guards import Form, Grounded, entailment_doubts, kept_phrases, steering_to
from cgmh.tasks.paraphrase.wording import Novelty, strength
from cgmh.tasks.plan import Plan
from cgmh.tasks.prompting import asked, prompted
from cgmh.tasks.result import Sentence, distinct, diverse
from cgmh.tasks.revision import Draft, SourceTarget
from cgmh.tasks.settings import Settings
from cgmh.text.english.content_words import key_words
from cgmh.text.english.editing_prompts import fluency_prompt, paraphrase_prompt
from cgmh.text.english.meaning.mood import asks
from cgmh.text.rendering import render
from cgmh.text.rewrites import Rewrite, differences, near, rewritten
from cgmh.text.source import Source
from cgmh.text.words import Words, bare, count_words, is_punctuation, split

_BEAM = DRAFT._replace(width=5, margin=3, prune_margin=5, max_cost=math.inf, rescored=5)
_GROUPS = _BEAM._replace(width=9, groups=3, diversity=2.0, rescored=9)
_ENTAILMENT_WEIGHT, _MIN_ENTAILMENT = 10.0, 0.3
_QUESTION_POWER = 2  # of its distance: a question is best put as people usually put it
_MAX_ADDED = 8  # words
_DEPARTURES, _DEPARTURE_MARGIN = 12, 4.0

# Of the word moves.
_WORD_BONUS, _SHORTLIST, _STEPS = 2.0, 4, 30
_OVERLAP_WEIGHT, _FEWEST_WORDS = 1.8, 8  # for each word of the source, but for no fewer
_MATCHERS: dict[str, tuple[Literal["mean", "min", "sentence"], float]] = {
    "kw+wva": ("mean", 100.0),
    "kw+wvm": ("min", 20.0),
    "kw+st": ("sentence", 50.0),
    "guided": ("sentence", 50.0),
}


class Rewording:
    """`kept` has the places of the terms that must stay. So must code, symbols and links."""

    def __init__(
        self, source: Source, kept: Sequence[range], distance: float, settings: Settings
    ) -> None:
        self._source, self._words, self._settings = source, source.words, settings
        self._distance, self._is_copy = distance, Reworded(source.words).is_copy
        fixed = [
            range(at, at + 1)
            for at, word in enumerate(source.words)
            if at in source.verbatim | source.linked
            or not (is_punctuation(word) or any(map(str.isalnum, word)))
        ]
        self._phrases = kept_phrases(source, [*kept, *fixed])

    def draft(self, method: str, lm: LanguageModel, deadline: float) -> Draft:
        check_time()
        words, guided = self._words, method == "guided"
        writer = guided and asked(lm, paraphrase_prompt(words), words)
        plan = self._drafted(writer, deadline) if writer else self._moved(method, lm)
        choose = partial(diverse, opening=2) if guided else distinct

        def pick(sentences: Iterable[Words], n: int) -> list[Words]:
            return choose((s for s in sentences if not self._is_copy(s)), n) or [words]

        def warnings(answer: Sentence) -> list[str]:
            if self._is_copy(answer.words):
                return ["found no other wording"]
            return entailment_doubts(answer, _ENTAILMENT_WEIGHT)

        edits = self._source.edits
        return Draft(plan._replace(pick=pick), lambda new: edits(differences(words, new)), warnings)

    def _guards(self) -> list[Factor]:
        entailment = Entailment(
            render(self._words), mutual=True, least=_MIN_ENTAILMENT, weight=_ENTAILMENT_WEIGHT
        )
        faithful = Faithful(self._words)
        faithful.cost = LM_COST  # a beam whose every end it refused would only ramble on
        return [Grounded(self._words), faithful, entailment]

    def _drafted(self, writer: LanguageModel, deadline: float) -> Plan:
        words, settings, phrases = self._words, self._settings, self._phrases
        distance = self._distance ** (_QUESTION_POWER if asks(words) else 1)
        factors = [Form(self._source, phrases), *self._guards()]
        factors.append(Novelty(words, {*chain(*phrases)}, distance))
        copying = Reworded(words, enough=1)  # which allows the source, for want of anything else
        bound = bind(SourceTarget(writer, *factors, copying), chain(writer.words, words))
        bound.max_length = len(words) + _MAX_ADDED
        rng = np.random.default_rng(settings.seed)
        if settings.mode == "sample":
            return sampling_plan(bound, settings, rng, deadline, math.inf, [words])
        new = Require(lambda text: not self._is_copy(split(text)), name="reworded")
        searched = Target(writer, *steering_to(phrases), *factors, new)
        found = self._found(bind(searched, bound.lexicon.words), bound.max_length, rng, deadline)
        return plan_from(bound, bound.ranked(found) or [words], settings)

    def _found(
        self, bound: BoundTarget, max_length: int, rng: np.random.Generator, deadline: float
    ) -> list[Words]:
        """If the guards refuse all of a first search, or several are wanted, groups
        of beams avoid each other's words."""
        bound.max_length = max_length
        bound.look_ahead_roughly(flat=True)
        words, modes = self._words, Modes(bound, rng, deadline)
        if not (found := modes.search(_BEAM)) and not is_past(deadline):
            found = bound.ranked([*modes.search(_GROUPS), *self._near(bound)])
        elif self._settings.n > 1:
            found += modes.search(_GROUPS)
        found += modes.varied(_BEAM, found, self._settings.n, bare(words))
        return [*map(tuple, found)]  # an edit keeps the source's own spacing

    def _near(self, bound: BoundTarget) -> list[Words]:
        """The source with the model's best departure from it, its best two, and so on."""
        words, units, found = self._words, bound.lookahead.units, []
        script: list[Rewrite] = []
        drafts = departures(units, words, _DEPARTURE_MARGIN, _DEPARTURES, lambda token: True)
        for draft in bound.ranked(drafts):
            new = differences(words, tuple(draft))
            if not any(near(own, other, 2) for own in new for other in script):
                script = sorted([*script, *new])
                found.append(rewritten(words, script))
        return found

    def _moved(self, method: str, lm: LanguageModel) -> Plan:
        """As in the CGMH paper, and for a model that cannot be shown the source."""
        words, distance = self._words, self._distance
        keys = [(word,) for word in key_words(words) if method.startswith("kw")]
        weight = _OVERLAP_WEIGHT * strength(distance) * max(count_words(words), _FEWEST_WORDS)
        factors = [
            Length(bonus=_WORD_BONUS),
            Form(self._source, [*self._phrases, *keys]),
            Reworded(words, enough=0.9 * (1 - distance), weight=weight),
        ]
        if method in _MATCHERS:
            by, weight = _MATCHERS[method]
            factors.append(Similarity(render(words), by=by, weight=weight))
        plain, kernel = prompted(lm, fluency_prompt(words), words), word_moves()
        if method == "guided":  # the slow guards see only the moves that pass the rest
            grounded, *slow = self._guards()
            worst = _ENTAILMENT_WEIGHT * math.log(_MIN_ENTAILMENT)  # or no chain leaves the source
            guess = Score(lambda text: split(text) != words, weight=worst)
            kernel = DelayedAcceptance(kernel, Target(plain, *factors, grounded, guess))
            factors += [grounded, *slow]
        bound = bind(SourceTarget(plain, *factors), chain(lm.words, words))
        return Plan(bound, kernel, [words], 4, _STEPS, (2.0, 1.0))


def word_moves() -> Kernel:
    """Each step replaces, inserts or deletes a word, and scores only the likeliest few."""
    return GumbelGibbs(shortlist=_SHORTLIST)
