"""One sentence's paraphrase: a target, starts from the shared searches, and a kernel."""

import time
from collections.abc import Mapping
from functools import partial
from itertools import chain

import numpy as np

from cgmh.factors.channel import Channel
from cgmh.factors.counting import Length
from cgmh.factors.factor import Factor, Require, Score
from cgmh.factors.faithful import Faithful
from cgmh.factors.meaning import Similarity
from cgmh.factors.target import Target, bind
from cgmh.factors.wording import Reworded
from cgmh.kernels.gumbel_gibbs import GumbelGibbs
from cgmh.kernels.neighbours import Neighbours
from cgmh.lm.base import LanguageModel
from cgmh.mcmc.compose import Mixture
from cgmh.mcmc.kernel import Kernel
from cgmh.sampling.modes import Modes
from cgmh.sampling.scripts import ScriptSearch
from cgmh.search.steered import MASKING, Beam
from cgmh.tasks.paraphrase.factors import Form, TidiedFluency
from cgmh.tasks.paraphrase.substitutions import phrase_substitutions
from cgmh.tasks.paraphrase.wording import Content, Fullness, Novelty
from cgmh.tasks.plan import Plan
from cgmh.tasks.prompting import prompted
from cgmh.tasks.result import distinct
from cgmh.tasks.revision import SourceTarget
from cgmh.tasks.settings import Settings
from cgmh.tasks.soundness import EntailmentOdds, soundness
from cgmh.text.english.capitals import is_ordinary_word, without_opening_capital
from cgmh.text.english.editing_prompts import paraphrase_prompt, tidied_fluency_prompt
from cgmh.text.english.meaning.mood import asks
from cgmh.text.rendering import render
from cgmh.text.rewrites import Rewrite, differences, near, rewritten
from cgmh.text.words import Words, capitalized, split

_OVERLAP_WORTH, _ENOUGH = 0.6, 0.7
"""The log-odds of soundness that are given for each word whose n-grams become new, and the overlap
from which they are given at a distance of 0.
"""
_QUESTION_POWER, _USAGE_WEIGHT = 2, 0.9
"""A question is best put as people usually put it, so it is drawn less to what is merely new: its
distance is raised to this power.
"""
_HOPELESS = 0.35  # a chance of being sound, below which a second search is made
_MIN_ENTAILMENT = 0.3
_NOVELTY_WEIGHT, _WORD_BONUS = 3.0, 0.4  # of the search
_WIDTH, _GROUP_WIDTH, _MAX_GROUPS = 10, 6, 5
_RESCORED = 8
_MAX_ADDED = 6  # words
_SUBSTITUTIONS, _AT_ONE_PLACE = 8, 2


class Rewording:
    def __init__(self, source: Words, form: Form, distance: float, lm: LanguageModel) -> None:
        distance **= _QUESTION_POWER if asks(source) else 1
        self._source, self._form, self._distance = source, form, distance
        self._writer, self._soundness = rewriter(lm, source), soundness("paraphrase")
        self._read_source = self._writer.prompt != lm.prompt
        weight = self._soundness.nats(_OVERLAP_WORTH) * len(source) * strength(distance)
        self._reworded = Reworded(source, enough=_ENOUGH * (1 - distance), weight=weight)
        self._guards = [form, Faithful(source)]
        terms = [*self._soundness.weighted(soundness_terms(lm, source))]
        if asks(source) and isinstance(fluency := terms[-1], TidiedFluency):
            terms.append(TidiedFluency(fluency.lm, source, weight=_USAGE_WEIGHT, name="usage"))
        inner = without_opening_capital(source)
        words = chain(lm.words, source, inner, map(capitalized, inner))
        self._bound = bind(SourceTarget(self._writer, *self._guards, self._reworded, *terms), words)

    def plan(self, settings: Settings, deadline: float) -> Plan:
        found = self._written(settings, deadline) if self._writer.takes_prompt else []
        starts = self._bound.ranked(found)
        enough = len(distinct(starts)) >= settings.n
        sure = enough and self.chance(self._bound.explain(starts[:1])[0]) > _HOPELESS
        if not starts or not (sure or time.monotonic() > deadline):
            starts = self._bound.ranked([*starts, *self._edited(found, settings.n, deadline)])
        rewrites = chain.from_iterable(differences(self._source, s) for s in (*found, *starts))
        best = settings.mode == "best"
        kernel = recombining_kernel(
            self._source, dict.fromkeys(rewrites, 1.0), 0 if best else 1 / 2
        )
        return Plan(
            self._bound, kernel, starts or [self._source], 4, 2, (1.0, 0.5), known=tuple(starts)
        )

    def chance(self, scores: Mapping[str, float]) -> float:
        """That an answer with these scores is sound."""
        return self._soundness.chance(scores, self._read_source)

    def _written(self, settings: Settings, deadline: float) -> list[Words]:
        """Sentences that the model writes afresh. For several, groups avoid each other's words."""
        source, kept, n = self._source, self._form.required, settings.n
        weight = _NOVELTY_WEIGHT * strength(self._distance)
        steering = [
            Novelty(source, kept, 0.8 * (1 - self._distance), weight),
            Content(source, kept),
            Fullness(source, _WORD_BONUS),
            Length(1),
            Require(lambda text: not self._reworded.is_copy(split(text))),
        ]
        searched = self._bound.with_target(Target(self._writer, *self._guards, *steering))
        searched.max_length = len(source) + _MAX_ADDED
        searched.look_ahead_roughly(flat=True)
        groups = min(n, _MAX_GROUPS)
        width = max(_WIDTH, _GROUP_WIDTH * groups, 3 * n)
        beam = Beam(width, groups, 1.5, margin=7, lookahead_weights=MASKING, prune_margin=8)
        beam = beam._replace(
            max_alike=1 + -(-n // groups), noise=0.1, rescored=max(_RESCORED, 3 * n)
        )
        found = Modes(searched, np.random.default_rng(settings.seed), deadline).search(beam)
        return [*dict.fromkeys(map(tuple, found))]  # an edit keeps the source's own spacing

    def _edited(self, found: list[Words], n: int, deadline: float) -> list[Words]:
        """The source with some rewrites, each of which is judged by itself.

        They are those of the sentences `found`, and phrases that the model would substitute.
        """
        source, lexicon, bound = self._source, self._bound.lexicon, self._bound
        may_add = partial(is_ordinary_word, source)
        own = chain.from_iterable(differences(source, other) for other in found)
        more = phrase_substitutions(self._writer.next_words(lexicon), lexicon, source, may_add)
        steps: list[list[Rewrite]] = []
        for rewrite in dict.fromkeys([*own, *more]):
            if sum(map(len, steps)) == _SUBSTITUTIONS + 2 * n:
                break
            step = next((step for step in steps if near(rewrite, step[0])), [])
            alone = rewritten(source, [rewrite])
            if len(step) < _AT_ONE_PLACE + n // 2 and alone and self._is_allowed(alone):
                steps += [] if step else [step]
                step.append(rewrite)
        # The cost of a copy would make the first step take a rewrite, however bad.
        factors = [f for f in bound.target.factors if f is not self._reworded]
        overlap = Score(
            lambda text: self._reworded.excess(split(text)), weight=-self._reworded.weight
        )
        channel = Channel(source, dict.fromkeys(chain(*steps), 0.0))
        search = ScriptSearch(bound.with_target(Target(self._writer, *factors, overlap)), channel)
        search.best(steps, deadline)
        return [words for words in search.scored if not self._reworded.is_copy(words)]

    def _is_allowed(self, words: Words) -> bool:
        return not self._reworded.is_copy(words) and all(g.score(words) == 0 for g in self._guards)


def rewriter(lm: LanguageModel, source: Words) -> LanguageModel:
    return prompted(lm, paraphrase_prompt(render(source), source), source)


def soundness_terms(lm: LanguageModel, source: Words) -> list[Factor]:
    """Besides the `rewriter`."""
    text = render(source)
    terms = [Similarity(text), EntailmentOdds(text, mutual=True, least=_MIN_ENTAILMENT)]
    if lm.takes_prompt:
        terms.append(TidiedFluency(prompted(lm, tidied_fluency_prompt(source), source), source))
    return terms


def strength(distance: float) -> float:
    """Of the pull away from the source's wording. It is 1 at the usual distance."""
    return 0.25 + 1.5 * distance


def recombining_kernel(
    source: Words, rewrite_gains: Mapping[Rewrite, float], single: float
) -> Kernel:
    """Makes and undoes the given rewrites. A share of `single` words lets a chain get anywhere."""
    channel = Channel(source, dict.fromkeys(rewrite_gains, 1.0))
    recombine = Neighbours(lambda words: channel.neighbours(words, rewrite_gains), "recombine")
    if not single:
        return recombine
    return Mixture(recombine, GumbelGibbs(shortlist=2), weights=[1 - single, single])
