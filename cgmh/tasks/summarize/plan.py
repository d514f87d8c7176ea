"""One sentence's summary: the model's draft under guards, or the sentence less some phrases."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np

from cgmh.errors import InputError
from cgmh.factors.counting import Length, WordScore
from cgmh.factors.factor import Factor, Require
from cgmh.factors.meaning import Entailment
from cgmh.factors.pruning import Pruning
from cgmh.factors.target import BoundTarget, bind
from cgmh.lm.base import LanguageModel
from cgmh.sampling.modes import Modes
from cgmh.search.steered import Beam
from cgmh.tasks.drafting import DRAFT, plan_from, sampling_plan
from cgmh.tasks.guards import Form, Grounded, entailment_doubts, kept_phrases, steering_to
from cgmh.tasks.plan import CUT_SHORT, Plan
from cgmh.tasks.prompting import asked
from cgmh.tasks.result import Sentence, distinct
from cgmh.tasks.revision import Draft, SourceTarget, Unsampled
from cgmh.tasks.settings import Settings
from cgmh.tasks.summarize.factors import Coverage, Cuts, Qualified
from cgmh.tasks.summarize.shortening import Shortening
from cgmh.text.english.editing_prompts import summary_prompt
from cgmh.text.english.word_classes import is_content_word, is_date
from cgmh.text.rendering import render
from cgmh.text.rewrites import TextEdit, differences
from cgmh.text.source import Source
from cgmh.text.words import Words, bare, imbalance, split

ENTAILMENT_WEIGHT = 3.0
_MIN_ENTAILMENT, _MIN_PRUNED_ENTAILMENT = 0.5, 0.05
_COVERAGE, _UNPROMPTED_COVERAGE = 1.5, 10.0  # nats for a content word
_BEAM = DRAFT._replace(width=6, margin=3, prune_margin=6, max_cost=math.inf, rescored=6)
_CUT_COST = 3.0
_LATE = 0.4  # the share of its worth that the last word loses
_SAMPLING_STARTS = 16
_MARKS = 8  # that a summary has room for


def reworded(
    source: Source,
    kept: Sequence[range],
    budget: int,
    settings: Settings,
    lm: LanguageModel,
    deadline: float,
) -> Draft | None:
    """Nothing, if the model cannot be asked, or the guards refuse all that it writes."""
    words, phrases = source.words, kept_phrases(source, kept)
    if not (writer := asked(lm, summary_prompt(words, budget), words)):
        return None
    target = SourceTarget(
        writer,
        Length(1, budget),
        *steering_to(phrases),
        Form(source, phrases),
        Grounded(words),
        Qualified(words),
        Coverage(words, _COVERAGE),
        Entailment(render(words), least=_MIN_ENTAILMENT, weight=ENTAILMENT_WEIGHT),
    )
    bound = bind(target, chain(writer.words, words))
    bound.max_length = budget + _MARKS
    bound.look_ahead_roughly(flat=True)
    if not (plan := searched(bound, _BEAM, words, bool(phrases), settings, deadline)):
        return None
    return Draft(plan, lambda new: source.edits(differences(words, tuple(new))), doubts)


def pruned(
    shortening: Shortening, budget: int, settings: Settings, lm: LanguageModel, deadline: float
) -> Draft:
    """From the first of the sentence's prunings in which the target allows anything."""
    source, rng = shortening.source, np.random.default_rng(settings.seed)
    words, n = source.words, settings.n if settings.mode == "best" else _SAMPLING_STARTS
    writer = asked(lm, summary_prompt(words, budget), words)
    beam = Beam(max(8, 2 * n), lookahead_weights=(0.01,), max_alike=n + 3, examined=math.inf)
    beam = beam._replace(rescored=8 + n, margin=_BEAM.margin if writer and n == 1 else math.inf)
    for pruning, fullest in shortening.prunings(budget):
        claims = "sentence" not in pruning.dropping  # a list of topics claims nothing
        weight = _COVERAGE if writer and claims else _UNPROMPTED_COVERAGE
        factors = [Length(1, budget), pruning, _balanced(words), _salience(words, weight)]
        factors.append(Cuts(pruning, -max(_CUT_COST, weight / 2)))
        if claims:
            least = _MIN_ENTAILMENT if "details" in pruning.dropping else _MIN_PRUNED_ENTAILMENT
            factors.append(Entailment(render(words), least=least, weight=ENTAILMENT_WEIGHT))
        bound = bind(SourceTarget(writer or lm.with_fresh_cache(), *factors), ())
        bound.max_length = 2 * len(words)
        bound.lexicon.open = False  # so that the search is shown only words that may come next
        bound.look_ahead_roughly(whole=True, flat=True)
        if starts := Modes(bound, rng, deadline).search(beam) or bound.ranked([fullest]):
            plan = _plan_for(bound, starts, settings, rng, deadline)
            warnings = partial(_warnings, shortening, pruning, budget)
            return Draft(plan._replace(pick=distinct), partial(_edits, source, pruning), warnings)
    raise InputError(f"found no summary of {render(words)[:40]!r}... in {budget} words; allow more")


def hasty(shortening: Shortening, budget: int) -> Unsampled:
    """The fullest pruning, with no model to read it."""
    pruning, summary = next(shortening.prunings(budget))
    losses = shortening.losses(pruning, budget, summary)
    warnings = [*losses, f"{CUT_SHORT}, so only the parser vouches for it"]
    return Unsampled(_edits(shortening.source, pruning, summary), warnings)


def searched(
    bound: BoundTarget,
    beam: Beam,
    source: Words,
    steered: bool,
    settings: Settings,
    deadline: float,
) -> Plan | None:
    """From a search or else a wider one, which is `steered` if it has terms to bring in."""
    wide = beam._replace(prune_margin=2 * beam.prune_margin, rescored=3 * beam.rescored).wider()
    wide = wide if steered else wide._replace(lookahead_weights=beam.lookahead_weights)
    rng = np.random.default_rng(settings.seed)
    modes = Modes(bound, rng, deadline)
    starts = modes.varied(beam, modes.search(beam) or modes.search(wide), settings.n, bare(source))
    return _plan_for(bound, starts, settings, rng, deadline) if starts else None


def _plan_for(
    bound: BoundTarget,
    found: list[Words],
    settings: Settings,
    rng: np.random.Generator,
    deadline: float,
) -> Plan:
    if settings.mode == "best":
        return plan_from(bound, found, settings)
    bound.estimate_lookahead()
    return sampling_plan(bound, settings, rng, deadline, math.inf, found)


def doubts(answer: Sentence) -> list[str]:
    return entailment_doubts(answer, ENTAILMENT_WEIGHT)


def _salience(source: Words, weight: float) -> Factor:
    """`Coverage` for a pruning, which repeats nothing, so that the lookahead can foresee it.

    Words count less the later they come, and a date half.
    """
    worth = {
        word.lower(): (1 - _LATE * at / len(source)) / (1 + is_date(word))
        for at, word in reversed([*enumerate(source)])
        if is_content_word(word)
    }
    return WordScore(lambda word: weight * worth.get(word.lower(), 0), name="coverage")


def _balanced(source: Words) -> Factor:
    """For quotation marks that are parts of words, as in TeX."""
    allowed = (imbalance(()), imbalance(source))
    return Require(lambda text: imbalance(split(text)) in allowed, name="balanced")


def _edits(source: Source, pruning: Pruning, summary: Words) -> list[TextEdit]:
    return source.edits(pruning.rewrites(summary))


def _warnings(shortening: Shortening, pruning: Pruning, budget: int, answer: Sentence) -> list[str]:
    return [*shortening.losses(pruning, budget, answer.words), *doubts(answer)]
