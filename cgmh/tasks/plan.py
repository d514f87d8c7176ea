"""A job is a plan: a target, a kernel and starts. This runs one."""

import math
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from typing import NamedTuple

from cgmh.factors.target import BoundTarget, Target
from cgmh.mcmc.kernel import Kernel
from cgmh.mcmc.schedule import check_size, checked_schedule
from cgmh.sampling.sample import sample_from
from cgmh.tasks.result import Pick, Result, best_visited, distinct, diverse, last_draws
from cgmh.tasks.settings import Settings
from cgmh.text.words import Words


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


def run_plan(plan: Plan, settings: Settings, deadline: float = math.inf) -> Result:
    best = settings.mode == "best"
    chains = settings.chains or max(plan.chains, min(settings.n, len(plan.starts)))
    pick = plan.pick or (diverse if best else distinct)
    starts = list(islice(cycle(pick(plan.starts, chains) if best else plan.starts), chains))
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
        options=settings.options(),
    )
    if best:
        known = [*starts, *plan.known]
        return best_visited(run, plan.bound, known, settings.n, pick, plan.decide)
    return last_draws(run, plan.bound, starts, settings.n, pick)


def rerank(bound: BoundTarget, found: Sequence[Words], count: int) -> list[Words]:
    """About `count` of the sentences that the target allows, best first.

    Its last factor is taken to be the slow one, and sees only those that lead without it.
    """
    quick = bound.with_target(Target(bound.lm, *bound.target.factors[:-1]))
    shortlist, allowed = quick.ranked(found), []
    for first in range(0, len(shortlist), count):
        allowed += bound.ranked(shortlist[first : first + count])
        if 2 * len(allowed) >= count:
            break
    return bound.ranked(allowed)
