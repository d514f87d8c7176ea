"""How long chains run and how hot, and how far they have come."""

import math
import secrets
import time
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np

from cgmh.errors import InputError, check_count
from cgmh.mcmc.kernel import State

MAX_STEPS = 10**9
MAX_DRAWS = 10**8
MAX_SEED = 2**32 - 1

Counts = dict[str, np.ndarray]
"""For each move, a count for each chain, or for each chain and draw."""


class Schedule(NamedTuple):
    steps: int
    warmup: int
    thin: int
    seed: int
    anneal: tuple[float, float] | None
    anneal_steps: int
    """The temperature is at its last value from the last of these on, however the run grows."""

    def betas(self, numbers: np.ndarray) -> np.ndarray:
        first, last = self.anneal or (1.0, 1.0)
        along = np.minimum(numbers / max(self.anneal_steps - 1, 1), 1)
        return (1 / (first * (last / first) ** along)).astype(np.float32)


@dataclass(frozen=True)
class Checkpoint:
    """With the target and the kernel, all that the next step depends on."""

    schedule: Schedule
    state: State
    chains: int
    """The rows of the state that are recorded. Replicas come after them."""
    proposed: Counts
    accepted: Counts
    """Both since the last draw that was kept."""
    taken: int = 0
    """All steps so far, which numbers the next."""
    sampled: int = 0
    """Those after warm-up."""
    seconds: float = 0.0
    scored: int = 0

    @property
    def cut_short(self) -> bool:
        return self.taken < self.schedule.warmup + self.schedule.steps


def checked_schedule(
    steps: int = 1000,
    warmup: int | None = None,
    thin: int = 1,
    seed: int | None = None,
    anneal: tuple[float, float] | None = None,
) -> Schedule:
    check_count("steps", steps, 1, MAX_STEPS)
    warmup = steps // 4 if warmup is None else warmup
    check_count("warmup", warmup, 0, MAX_STEPS)
    check_count("thin", thin, 1, steps)
    if anneal is not None:
        if not (len(anneal) == 2 and all(0 < t < math.inf for t in anneal)):
            raise InputError(f"anneal takes two positive temperatures (first, last), not {anneal}")
        anneal = float(anneal[0]), float(anneal[1])
    steps, warmup = int(steps), int(warmup)
    return Schedule(steps, warmup, int(thin), resolve_seed(seed), anneal, warmup + steps)


def check_size(chains: int, steps: int, time_limit: float | None, thin: int = 1) -> None:
    """Every draw is kept in memory. A time limit bounds their number by itself."""
    if time_limit is None and int(chains) * (int(steps) // thin) > MAX_DRAWS:
        thinned = f" ÷ {thin:,}" * (thin > 1)
        raise InputError(
            f"{chains:,} chains × {steps:,} steps{thinned} is over {MAX_DRAWS:,} draws; "
            "ask for fewer, or set a time limit"
        )


def resolve_seed(seed: int | None) -> int:
    seed = secrets.randbits(32) if seed is None else seed
    check_count("the seed", seed, 0, MAX_SEED)
    return int(seed)


def resolve_deadline(time_limit: float | None) -> float:
    if time_limit is not None and not (isinstance(time_limit, Real) and time_limit > 0):
        raise InputError(f"the time limit must be a positive number of seconds, not {time_limit!r}")
    return time.monotonic() + (math.inf if time_limit is None else time_limit)
