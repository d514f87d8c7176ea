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
from cgmh.sampling.modes import find_modes
from cgmh.search.steered import Beam
from cgmh.tasks.plan import Plan, run_plan
from cgmh.tasks.result import Result
from cgmh.tasks.write.request import KeywordRequest, Request, WriteRequest
from cgmh.tasks.write.target import LARGE, keyword_target, write_target
from cgmh.text.words import Words

_WIDTHS = (2e8, 26), (LARGE, 21), (math.inf, 32)  # of the beam, under so many parameters
_MAX_GROUPS, _GROUP_WIDTH = 10, 8
_WEIGHTS = (0.2, 0.5, 0.9, 1.4)
_KEYWORD_WEIGHTS = (0.15, 0.3, 0.5, 1.0)  # a prompt that is only their list makes them very likely
_KEYWORD_MARGIN = (
    2.0  # fluency, which the search leaves out, costs more than a longer text can gain
)
_LONG_WEIGHTS = (0.5, 1.0)
_FEW_STEPS, _PILOT = 4, 64
_SEARCH_SHARE, _MODEL_SHARE = 0.5, 0.8  # of a time limit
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
        bound, several = keyword_target(request, lm), False
        if request.settings.method == "paper":
            return _paper_plan(request, bound, rng)
    else:
        assert isinstance(request, WriteRequest)
        bound, several = write_target(request, lm), request.outline.count > 1 or request.free

    limit = settings.time_limit or 0
    last, deadline = (deadline - (1 - own) * limit for own in (_MODEL_SHARE, _SEARCH_SHARE))
    best, starts = settings.mode == "best", list[Words]()
    chains = 8 if not lm.slow else 1 if best else 4
    wanted = max(settings.n, (settings.steps or 0) * (settings.chains or 1))
    if not best and (starts := rejection_pilot(bound, rng, wanted, deadline)):
        return Plan(bound, Rejection(), starts, chains=1)
    if not best or (settings.steps or 0) > _FEW_STEPS:
        adapt(bound, rng, _PILOT, deadline)
    if not best and not is_past(deadline):
        with suppress(InputError, OutOfTime), interrupting(deadline):  # the search is surer
            starts = find_starts(bound, rng, settings.chains or chains)
    conclusive = len(starts) == (settings.chains or chains)
    beam = _beam(settings.n, lm, several)._replace(model_deadline=last)
    if getattr(settings, "sentences", None) == "any":
        # A long text's likeliest form is next to empty, so it is written nearly greedily, and
        # judged by its score for each token.
        beam = beam._replace(width=2 * settings.n, rescored=settings.n, length_penalty=1.0)
        beam = beam._replace(lookahead_weights=_LONG_WEIGHTS)
    if isinstance(request, KeywordRequest) and bound.lm.prompt and not lm.prompt:
        beam = beam._replace(lookahead_weights=_KEYWORD_WEIGHTS)
        if settings.n == 1 and best and lm.parameters < LARGE and not request.prompt:
            beam = beam._replace(finished_margin=_KEYWORD_MARGIN)
    starts = starts or find_modes(bound, beam, rng, deadline, settings.n)
    plan = _from_starts(bound, starts, chains, best, several)
    return plan._replace(hurried=is_past(deadline), conclusive=conclusive)


def _from_starts(
    bound: BoundTarget, starts: list[Words], chains: int, best: bool, several: bool
) -> Plan:
    if not best:
        return Plan(bound, default_kernel(bound.lm), starts, chains)
    if not bound.lm.slow:  # the steps are few, so each should be a good one
        return Plan(bound, ranking_kernel(), starts, chains, 200, (1.0, 0.3), known=tuple(starts))
    found = dict(zip(map(tuple, starts), bound.log_densities(starts).tolist(), strict=True))
    kernel = writing_kernel(found, several)
    return Plan(bound, kernel, starts, chains, _FEW_STEPS, (2.0, 0.5), known=tuple(starts))


def _beam(n: int, lm: LanguageModel, several: bool) -> Beam:
    """For several answers, groups that avoid each other's words."""
    width = next(width for size, width in _WIDTHS if lm.parameters < size)
    width, groups = (2 * width // 3 if several else width), min(n, _MAX_GROUPS)
    width = max(width, 3 * n, _GROUP_WIDTH * groups)
    max_alike = math.ceil(n / groups) + (not several)
    beam = Beam(width, groups, margin=4, lookahead_weights=_WEIGHTS, prune_margin=7, noise=0.2)
    return beam._replace(max_alike=max_alike, rescored=max(3 * width // 4, 2 * n))


def writing_kernel(found: Mapping[Words, float], long: bool) -> Kernel:
    """A chain jumps among the sentences `found`, which come with their log π, or writes new ones.

    To redraw a `long` text costs as much as the search did, so its words are edited instead.
    """
    proposal = NextOrNamed()
    explore = Mixture(Replace(proposal), InsertDelete(proposal)) if long else Redraw(4)
    return Mixture(explore, Neighbours(partial(_others, found), "jump"), weights=[1, 3])


def _others(found: Mapping[Words, float], words: Words) -> dict[Words, float]:
    """Weights of √π suit a chain that is to leave the best (Zanella 2020)."""
    return {other: value / 2 for other, value in found.items() if other != words and words in found}


def _paper_plan(request: KeywordRequest, bound: BoundTarget, rng: np.random.Generator) -> Plan:
    """It starts from the keywords in a row, if the target allows that."""
    bare = tuple(word for forms in request.keywords().forms(bound.lm) for word in forms[0])
    starts = [bare]
    if bound.ruled_out_by(bare, lm=False):
        bound.look_ahead_roughly()
        starts = find_modes(bound, Beam(4), rng)[:1]
    steps = 100 if bound.lm.slow else 500
    return Plan(bound, paper_kernel(), starts, chains=1, steps=steps)


def paper_kernel() -> Kernel:
    replace, insert_delete = (
        Replace(shortlist=_PAPER_SHORTLIST),
        InsertDelete(shortlist=_PAPER_SHORTLIST),
    )
    return Mixture(replace, insert_delete, weights=[1, 2])
