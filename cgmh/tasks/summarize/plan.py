"""One sentence's summary: a target over its prunings, starts from the beam search, and a kernel."""

import math
from functools import partial

import numpy as np

from cgmh.errors import InputError
from cgmh.factors.counting import Length
from cgmh.factors.factor import Factor, Require
from cgmh.factors.meaning import Similarity
from cgmh.factors.pruning import Pruning
from cgmh.factors.target import BoundTarget, Target, bind
from cgmh.kernels.edit import Edit
from cgmh.lm.base import LanguageModel
from cgmh.sampling.modes import Modes
from cgmh.search.steered import Beam
from cgmh.tasks.plan import CUT_SHORT, Plan
from cgmh.tasks.prompting import prompted
from cgmh.tasks.result import Sentence, distinct
from cgmh.tasks.revision import Draft, SourceTarget, Unsampled
from cgmh.tasks.settings import Settings
from cgmh.tasks.soundness import DOUBT, MIN_CHANCE, EntailmentOdds, soundness
from cgmh.tasks.summarize.factors import Cuts, Ending
from cgmh.tasks.summarize.salience import Salience
from cgmh.tasks.summarize.shortening import Shortening
from cgmh.text.english.editing_prompts import fluency_prompt, summary_prompt
from cgmh.text.rendering import render
from cgmh.text.rewrites import TextEdit
from cgmh.text.source import Source
from cgmh.text.words import Words, imbalance, split

_WORD_WORTH = 6.0
"""The log-odds of soundness that are given for one more word of those that a person would keep."""
_LIST_STRESS = 4  # on salience, since the model finds every item of a list unlikely
_MIN_ENTAILMENT, _WITHOUT_DETAILS = 0.05, 0.5
_WIDTH, _RESCORED = 14, 10
_MARGIN = 1.2  # in such words


def draft(
    shortening: Shortening, budget: int, settings: Settings, lm: LanguageModel, deadline: float
) -> Draft:
    """From the first of the sentence's prunings in which the target allows anything."""
    source, rng = shortening.source, np.random.default_rng(settings.seed)
    weight = soundness("summarize").nats(_WORD_WORTH)
    writer = summarizer(lm, source.words)
    beam = Beam(max(_WIDTH, 2 * settings.n), rescored=_RESCORED + settings.n)
    beam = beam._replace(lookahead_weights=(0.01,), max_alike=settings.n + 3, examined=math.inf)
    beam = beam._replace(margin=_MARGIN * weight if settings.n == 1 else math.inf)
    for pruning in shortening.prunings(budget):
        stress = _LIST_STRESS if "sentence" in pruning.dropping else 1
        salience = Salience(pruning, shortening.chances, budget, stress * weight)
        terms = soundness("summarize").weighted(soundness_terms(lm, pruning))
        quick = [Length(1, budget), pruning, salience, _balanced(source.words)]
        bound = bind(SourceTarget(writer, *quick, *terms), ())
        bound.max_length = 2 * len(source.words)
        if starts := _starts(bound, Target(writer, *quick), beam, rng, deadline):
            kernel = Edit(salience.propose, "prune")
            plan = Plan(bound, kernel, starts, 4, 2, (1.0, 0.5), distinct, tuple(starts))
            plan = plan._replace(conclusive=len(starts) == 1)  # the search found no other
            warnings = partial(_warnings, shortening, pruning, budget, writer.prompt != lm.prompt)
            return Draft(plan, partial(_edits, source, pruning), warnings)
    text = render(source.words)
    raise InputError(f"found no summary of {text[:40]!r}... in {budget} words; allow more")


def hasty(shortening: Shortening, budget: int) -> Unsampled:
    """The most salient pruning, with no model to read it."""
    pruning = next(shortening.prunings(budget, hasty=True))
    summary = Salience(pruning, shortening.rough_chances, budget).best_summary()
    losses = shortening.losses(pruning, budget, summary)
    warnings = [*losses, f"{CUT_SHORT}, so only the parser vouches for it"]
    return Unsampled(_edits(shortening.source, pruning, summary), warnings)


def summarizer(lm: LanguageModel, source: Words) -> LanguageModel:
    return prompted(lm, summary_prompt(render(source), source), source)


def soundness_terms(lm: LanguageModel, pruning: Pruning) -> list[Factor]:
    """Besides the `summarizer`. A list of topics is no sentence, and claims nothing."""
    words, text = pruning.source, render(pruning.source)
    terms = [Cuts(pruning), Similarity(text)]
    if "sentence" not in pruning.dropping:
        least = _WITHOUT_DETAILS if "details" in pruning.dropping else _MIN_ENTAILMENT
        terms.append(EntailmentOdds(text, least=least))
        if lm.takes_prompt:
            terms.append(Ending(prompted(lm, fluency_prompt(text, words, news=True), words)))
    return terms


def _starts(
    bound: BoundTarget, quick: Target, beam: Beam, rng: np.random.Generator, deadline: float
) -> list[Words]:
    """The search takes whole words, so that it is shown only those that may come next."""
    bound.lexicon.open = False
    searched = bound.with_target(quick)
    searched.look_ahead_roughly(whole=True, flat=True)
    return bound.ranked(Modes(searched, rng, deadline).search(beam))


def _balanced(source: Words) -> Factor:
    """For quotation marks that are parts of words, as in TeX."""
    allowed = ([0] * len(imbalance(source)), imbalance(source))
    return Require(lambda text: imbalance(split(text)) in allowed, name="balanced")


def _edits(source: Source, pruning: Pruning, summary: Words) -> list[TextEdit]:
    return source.edits(pruning.rewrites(summary))


def _warnings(
    shortening: Shortening, pruning: Pruning, budget: int, read_source: bool, answer: Sentence
) -> list[str]:
    losses = shortening.losses(pruning, budget, answer.words)
    sure = soundness("summarize").chance(answer.scores, read_source) >= MIN_CHANCE
    return losses if sure or "sentence" in pruning.dropping else [*losses, DOUBT]
