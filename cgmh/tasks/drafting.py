"""The plans of the jobs in which the model drafts a text, and the target's factors correct it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from cgmh.clock import OutOfTime, interrupting, is_past
from cgmh.errors import InputError
from cgmh.factors.target import BoundTarget
from cgmh.kernels.default import default_kernel
from cgmh.kernels.neighbours import Neighbours
from cgmh.kernels.proposals import NextOrNamed
from cgmh.kernels.redraw import Redraw
from cgmh.kernels.rejection import Rejection, rejection_pilot
from cgmh.kernels.single_word import InsertDelete, Replace
from cgmh.mcmc.compose import Mixture
from cgmh.mcmc.kernel import Kernel
from cgmh.sampling.draws import adapt, find_starts
from cgmh.sampling.modes import Modes
from cgmh.search.steered import MASKING, Beam
from cgmh.tasks.plan import Plan
from cgmh.tasks.settings import Settings
from cgmh.text.words import Words

DRAFT = Beam(
    4, margin=1e-3, lookahead_weights=MASKING, prune_margin=4, max_alike=1, noise=0.1, max_cost=2.0
)
PILOT = 64
"""Particles, from which the lookahead learns before chains use it."""


def plan_from(
    bound: BoundTarget, starts: list[Words], settings: Settings, long: bool = False
) -> Plan:
    """For "best" mode, from what a search found.

    At equal time a wider beam finds more than chains do, so they write only if asked for steps.
    """
    found = _valued(bound, starts)
    kernel = writing_kernel(found, long) if settings.steps else _jump(found)
    return Plan(bound, kernel, starts, 1, 1, (2.0, 0.5), known=tuple(starts))


def sampling_plan(
    bound: BoundTarget,
    settings: Settings,
    rng: np.random.Generator,
    hurry: float,
    deadline: float,
    found: Sequence[Words] = (),
) -> Plan:
    """Exact draws if they are cheap, or else chains. These also jump among any texts `found`."""
    wanted = max(settings.n, (settings.steps or 0) * (settings.chains or 1))
    if starts := rejection_pilot(bound, rng, wanted, hurry):
        return Plan(bound, Rejection(), starts, chains=1)
    adapt(bound, rng, PILOT, hurry)
    chains = settings.chains or (4 if bound.lm.slow else 8)
    if not is_past(hurry):
        with suppress(InputError, OutOfTime), interrupting(hurry):  # the search is surer
            starts = find_starts(bound, rng, chains)
    conclusive = len(starts) == chains
    starts = starts or [*found] or Modes(bound, rng, hurry, deadline).find(DRAFT)
    kernel = default_kernel(bound.lm)
    if len(found) > 1:
        kernel = Mixture(kernel, _jump(_valued(bound, found)), weights=[1, 2])
    return Plan(bound, kernel, starts, chains, conclusive=conclusive)


def writing_kernel(found: Mapping[Words, float], long: bool) -> Kernel:
    """A chain jumps among the sentences `found`, which come with their log π, or writes new ones.

    To redraw a `long` text costs as much as the search did, so its words are edited instead.
    """
    proposal = NextOrNamed()
    explore = Mixture(Replace(proposal), InsertDelete(proposal)) if long else Redraw(4)
    return Mixture(explore, _jump(found), weights=[1, 3])


def _valued(bound: BoundTarget, texts: Sequence[Words]) -> dict[Words, float]:
    return dict(zip(map(tuple, texts), bound.log_densities(texts).tolist(), strict=True))


def _jump(found: Mapping[Words, float]) -> Kernel:
    """It costs no pass of the model."""
    return Neighbours(partial(_others, found), "jump")


def _others(found: Mapping[Words, float], words: Words) -> dict[Words, float]:
    """Weights of √π suit a chain that is to leave the best (Zanella 2020)."""
    return {other: value / 2 for other, value in found.items() if other != words and words in found}
