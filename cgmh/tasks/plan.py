"""A job is a plan: a target, a kernel and starts. This runs one."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle, islice
from typing import Any, NamedTuple

from cgmh.errors import InputError
from cgmh.factors.target import BoundTarget
from cgmh.kernels.rejection import Rejection
from cgmh.mcmc.kernel import Kernel
from cgmh.mcmc.schedule import check_size, checked_schedule
from cgmh.sampling.run import Run
from cgmh.sampling.sample import sample_from
from cgmh.sampling.stopping import FIRST_STEPS, usual_warmup, wanted_ess
from cgmh.tasks.result import Pick, Result, best_visited, diverse, spaced_draws
from cgmh.tasks.settings import Settings
from cgmh.text.words import Words

CUT_SHORT = "the time limit cut it short"
_FEWEST_CHAINS = 4


class Plan(NamedTuple):
    bound: BoundTarget
    kernel: Kernel
    starts: list[Words]
    """In order of preference."""
    chains: int
    steps: int = 0
    anneal: tuple[float, float] | None = None
    pick: Pick = diverse
    """Like the steps and the temperatures, it is for "best" mode."""
    known: tuple[Words, ...] = ()
    """Sentences already scored, which compete with those visited in "best" mode."""
    decide: Callable[[Words], Words] | None = None
    """In "best" mode it makes the first answer of the most probable sentence."""
    request: str = ""
    source: Words = ()
    """Like the request, it is only for the run's record."""
    given: Any = None
    """What the job needs besides its settings to make this plan again, as JSON's values."""
    hurried: bool = False
    """Whether a time limit narrowed the search for the starts."""
    conclusive: bool = False
    """Whether starts that are all alike show that the target is nearly that one text."""


def run_plan(plan: Plan, settings: Settings, deadline: float = math.inf) -> Result:
    about: dict[str, Any] = {}
    if settings.mode == "best":
        chains = settings.chains or max(plan.chains, min(settings.n, len(plan.starts)))
        starts, steps = plan.pick(plan.starts, chains), settings.steps or plan.steps
        schedule = checked_schedule(steps, 0, seed=settings.seed, anneal=plan.anneal)
    else:
        exact, lm = isinstance(plan.kernel, Rejection), plan.bound.lm
        chains = settings.chains or (1 if exact else max(plan.chains, _FEWEST_CHAINS))
        if chains == 1 and not exact:
            raise InputError("one chain cannot show that it mixed; give 4 or more in sample mode")
        starts, ess = plan.starts, settings.n if exact else max(wanted_ess(lm), settings.n)
        about = {"ess": ess, "independent_starts": plan.conclusive}
        about |= {} if settings.steps else {"until_mixed": True}
        steps = settings.steps or min(FIRST_STEPS, math.ceil(ess / chains))
        warmup = 0 if exact else None if settings.steps else usual_warmup(lm)
        schedule = checked_schedule(steps, warmup, seed=settings.seed)
    starts = [*islice(cycle(starts), chains)]
    check_size(chains, schedule.steps, settings.time_limit)
    run = sample_from(
        plan.bound,
        plan.kernel,
        starts,
        schedule,
        deadline,
        settings.progress,
        source=plan.source,
        mode=settings.mode,
        job=settings.name,
        request=plan.request,
        given=plan.given,
        options=settings.options(),
        **about,
    )
    return picked(run, plan, starts, settings)


def picked(run: Run, plan: Plan, starts: list[Words], settings: Settings) -> Result:
    if settings.mode == "sample":
        return spaced_draws(run, plan.bound, settings.n)
    known = [*starts, *plan.known]
    result = best_visited(run, plan.bound, known, settings.n, plan.pick, plan.decide)
    if plan.hurried or run.timed_out:
        warned = [replace(sentence, warnings=(CUT_SHORT,)) for sentence in result.sentences]
        return replace(result, sentences=warned)
    return result
