"""A job is a plan: a target, a kernel and starts. This runs one."""

import math
import time
from itertools import cycle, islice
from typing import NamedTuple

from cgmh.mcmc.kernel import Kernel
from cgmh.sampling.sample import sample_from
from cgmh.targets.target import BoundTarget
from cgmh.tasks.result import Result, best_visited, last_draws, varied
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


def carry_out(plan: Plan, settings: Settings, deadline: float = math.inf) -> Result:
    best = settings.mode == "best"
    chains = settings.chains or max(plan.chains, min(settings.n, len(plan.starts)))
    starts = list(islice(cycle(varied(plan.starts, chains) if best else plan.starts), chains))
    run = sample_from(
        plan.bound,
        plan.kernel,
        starts,
        steps=settings.steps or plan.steps,
        warmup=0 if best else None,
        anneal=plan.anneal if best else None,
        time_limit=None if deadline == math.inf else max(deadline - time.monotonic(), 1e-9),
        seed=settings.seed,
        progress=settings.progress,
    )
    return (best_visited if best else last_draws)(run, plan.bound, starts, settings.n)
