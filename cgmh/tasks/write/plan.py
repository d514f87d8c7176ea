"""How a request is answered: a target, starts found under its lookahead, and a kernel."""

import math
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import numpy as np

from cgmh.clock import OutOfTime, interrupting, is_past
from cgmh.errors import InputError
from cgmh.factors.target import BoundTarget
from cgmh.kernels.default import default_kernel, ranking_kernel
from cgmh.kernels.neighbours import Neighbours
from cgmh.kernels.proposals import NextOrNamed
from cgmh.kernels.redraw import Redraw
from cgmh.kernels.rejection import Rejection, rejection_pilot
from cgmh.kernels.single_word import InsertDelete, Replace
from cgmh.lm.base import LanguageModel
from cgmh.mcmc.compose import Mixture
from cgmh.mcmc.kernel import Kernel
from cgmh.mcmc.schedule import resolve_deadline
from cgmh.sampling.draws import adapt, find_starts
from cgmh.sampling.modes import Modes
from cgmh.search.steered import MASKING, Beam
from cgmh.tasks.plan import Plan, run_plan
from cgmh.tasks.result import Result, diverse
from cgmh.tasks.settings import Settings
from cgmh.tasks.write.request import KeywordRequest, Request, WriteRequest
from cgmh.tasks.write.settings import WriteSettings
from cgmh.tasks.write.target import keyword_target, write_target
from cgmh.text.words import Words, bare, split

_DRAFT = Beam(
    4, margin=1e-3, lookahead_weights=MASKING, prune_margin=4, max_alike=1, noise=0.1, max_cost=2.0
)
_LONG = Beam(2, length_penalty=1.0, margin=4, lookahead_weights=(0.5, 1.0), noise=0.1, rescored=1)
_FEW_STEPS, _PILOT = 4, 64
_SEARCH_SHARE = 0.5  # of a time limit, after which the search narrows
_OPENING_WORDS, _SPARE_MARGIN = 2, 4.0
_PAPER_SHORTLIST = 100


def answer(request: Request, lm: LanguageModel) -> Result:
    settings = request.settings
    looks_ahead = getattr(settings, "method", "") != "paper"
    if settings.time_limit and looks_ahead and (units := lm.subwords()):
        units.bigram(())  # which is made once for a model, and so counts as loading it
    deadline = resolve_deadline(settings.time_limit)
    plan = plan_for(request, lm, deadline)._replace(request=str(request), given=request.given)
    return run_plan(plan, settings, deadline)


def plan_for(request: Request, lm: LanguageModel, deadline: float = math.inf) -> Plan:
    settings, rng = request.settings, np.random.default_rng(request.settings.seed)
    if isinstance(request, KeywordRequest):
        if request.settings.method == "paper":
            return _paper_plan(request, keyword_target(request, lm), rng)
        request = request.as_write_request() if lm.open_vocabulary else request
    if isinstance(request, WriteRequest):
        bound, long = write_target(request, lm), request.outline.count != 1 or request.free
    else:
        bound, long = keyword_target(request, lm), False  # type: ignore[arg-type]
        bound.look_ahead_roughly(flat=True)

    hurry = deadline - (1 - _SEARCH_SHARE) * (settings.time_limit or 0)
    if settings.mode == "sample":
        return _sampling_plan(bound, settings, rng, hurry, deadline)
    beam = _DRAFT
    if not lm.takes_prompt or (isinstance(request, WriteRequest) and request.factors):
        # The model cannot be told what is wanted, and a user's factor needs texts to choose from.
        beam = beam.wider()._replace(margin=_SPARE_MARGIN, max_alike=2)
    if not lm.slow:  # whose rows cost next to nothing
        beam = beam.wider()
    if isinstance(settings, WriteSettings) and settings.sentences == "any":
        # With no length asked, the likeliest text is next to empty, so one is judged by its score a
        # token. That beam must stay narrow: a wide one finds an endless run of likely marks.
        beam = beam if settings.total_words else _LONG
    asked = bare(split(str(request)))
    starts = Modes(bound, rng, hurry, deadline).find(beam, settings.n, asked)
    plan = Plan(bound, ranking_kernel(), starts, 8, 200, (1.0, 0.3), known=tuple(starts))
    if lm.slow:
        found = dict(zip(map(tuple, starts), bound.log_densities(starts).tolist(), strict=True))
        # At equal time a wider beam finds more than chains do, so they write only if asked to.
        kernel = writing_kernel(found, long) if settings.steps else _jump(found)
        if (settings.steps or 0) > _FEW_STEPS:
            adapt(bound, rng, _PILOT, hurry)
        plan = plan._replace(kernel=kernel, chains=1, steps=1, anneal=(2.0, 0.5))
    return plan._replace(pick=partial(diverse, opening=_OPENING_WORDS), hurried=is_past(hurry))


def _sampling_plan(
    bound: BoundTarget, settings: Settings, rng: np.random.Generator, hurry: float, deadline: float
) -> Plan:
    wanted = max(settings.n, (settings.steps or 0) * (settings.chains or 1))
    if starts := rejection_pilot(bound, rng, wanted, hurry):
        return Plan(bound, Rejection(), starts, chains=1)
    adapt(bound, rng, _PILOT, hurry)
    chains = settings.chains or (4 if bound.lm.slow else 8)
    if not is_past(hurry):
        with suppress(InputError, OutOfTime), interrupting(hurry):  # the search is surer
            starts = find_starts(bound, rng, chains)
    conclusive = len(starts) == chains
    starts = starts or Modes(bound, rng, hurry, deadline).find(_DRAFT)
    return Plan(bound, default_kernel(bound.lm), starts, chains, conclusive=conclusive)


def writing_kernel(found: Mapping[Words, float], long: bool) -> Kernel:
    """A chain jumps among the sentences `found`, which come with their log π, or writes new ones.

    To redraw a `long` text costs as much as the search did, so its words are edited instead.
    """
    proposal = NextOrNamed()
    explore = Mixture(Replace(proposal), InsertDelete(proposal)) if long else Redraw(4)
    return Mixture(explore, _jump(found), weights=[1, 3])


def _jump(found: Mapping[Words, float]) -> Kernel:
    """It costs no pass of the model."""
    return Neighbours(partial(_others, found), "jump")


def _others(found: Mapping[Words, float], words: Words) -> dict[Words, float]:
    """Weights of √π suit a chain that is to leave the best (Zanella 2020)."""
    return {other: value / 2 for other, value in found.items() if other != words and words in found}


def _paper_plan(request: KeywordRequest, bound: BoundTarget, rng: np.random.Generator) -> Plan:
    """It starts from the keywords in a row, if the target allows that."""
    typed = tuple(word for forms in request.keywords().forms(bound.lm) for word in forms[0])
    starts = [typed]
    if bound.ruled_out_by(typed, lm=False):
        bound.look_ahead_roughly()
        starts = Modes(bound, rng).find(Beam(4))[:1]
    steps = 100 if bound.lm.slow else 500
    return Plan(bound, paper_kernel(), starts, chains=1, steps=steps)


def paper_kernel() -> Kernel:
    replace, insert_delete = (
        Replace(shortlist=_PAPER_SHORTLIST),
        InsertDelete(shortlist=_PAPER_SHORTLIST),
    )
    return Mixture(replace, insert_delete, weights=[1, 2])
