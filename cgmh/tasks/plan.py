"""A job is a plan: a target, a kernel and starts. This runs one."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle, islice
from typing import Any, NamedTuple

from cgmh.factors.target import BoundTarget
from cgmh.mcmc.kernel import Kernel
from cgmh.mcmc.schedule import check_size, checked_schedule
from cgmh.sampling.run import Run
from cgmh.sampling.sample import sample_from
from cgmh.tasks.result import Pick, Result, best_visited, distinct, diverse, last_draws
from cgmh.tasks.settings import Settings
from cgmh.text.words import Words

CUT_SHORT = "the time limit cut it short"


class Plan(NamedTuple):
    bound: BoundTarget
    kernel: Kernel
    starts: list[Words]
    """In order of preference."""
    chains: int
    steps: int
    anneal: tuple[float, float] | None
    """For "best" mode."""
    pick: Pick | None = None
    """By default, diverse sentences in "best" mode and distinct ones in "sample" mode."""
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


def run_plan(plan: Plan, settings: Settings, deadline: float = math.inf) -> Result:
    best = settings.mode == "best"
    chains = settings.chains or max(plan.chains, min(settings.n, len(plan.starts)))
    starts = list(
        islice(cycle(_pick(plan, settings)(plan.starts, chains) if best else plan.starts), chains)
    )
    schedule = checked_schedule(
        settings.steps or plan.steps,
        warmup=0 if best else None,
        seed=settings.seed,
        anneal=plan.anneal if best else None,
    )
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
    )
    return picked(run, plan, starts, settings)


def picked(run: Run, plan: Plan, starts: list[Words], settings: Settings) -> Result:
    pick = _pick(plan, settings)
    if settings.mode == "best":
        known = [*starts, *plan.known]
        result = best_visited(run, plan.bound, known, settings.n, pick, plan.decide)
    else:
        result = last_draws(run, plan.bound, starts, settings.n, pick)
    if plan.hurried or run.timed_out:
        warned = [replace(sentence, warnings=(CUT_SHORT,)) for sentence in result.sentences]
        return replace(result, sentences=warned)
    return result


def _pick(plan: Plan, settings: Settings) -> Pick:
    return plan.pick or (diverse if settings.mode == "best" else distinct)
