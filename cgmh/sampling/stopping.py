"""Running until the verdict finds that the chains mixed, or a budget of tokens is spent.

The verdict is asked at lengths that grow by a fifth or more. To ask after every step would stop at
the first lucky estimate.
"""

import math
from dataclasses import replace

import numpy as np

from cgmh.diagnostics.diagnosis import Diagnosis, diagnose
from cgmh.diagnostics.verdict import MIN_DRAWS, MIN_ESS, is_curable, least_ess
from cgmh.errors import check_count
from cgmh.factors.target import BoundTarget
from cgmh.lm.base import LanguageModel
from cgmh.mcmc.host import needs_numpy
from cgmh.mcmc.kernel import Step
from cgmh.mcmc.schedule import MAX_DRAWS
from cgmh.sampling.history import Advance, History, extend_history

FIRST_STEPS = 4
"""They show what a step costs, before the budget is shared out."""
_SLOW_ESS = 100
_TOKENS_A_DRAW = {"slow": 2000, "python": 5000, "compiled": 100_000}  # for each effective one
_WARMUP, _SLOW_WARMUP = 250, 10
_GROWTH, _BLIND_GROWTH = (1.2, 4.0), 1.5  # with an ESS to go by, and without
_MARGIN = 1.1


def wanted_ess(lm: LanguageModel, ess: int | None = None) -> int:
    if ess is None:
        return _SLOW_ESS if lm.slow else MIN_ESS
    check_count("ess", ess, 1, MAX_DRAWS)
    return int(ess)


def usual_warmup(lm: LanguageModel) -> int:
    return _SLOW_WARMUP if lm.slow else _WARMUP


def usual_budget(lm: LanguageModel, step: Step, ess: int, deadline: float) -> int | None:
    """In tokens. A time limit takes its place."""
    kind = "slow" if lm.slow else "python" if needs_numpy(step) else "compiled"
    return _TOKENS_A_DRAW[kind] * max(ess, wanted_ess(lm)) if deadline == math.inf else None


def extend_until_mixed(
    history: History, bound: BoundTarget, advance: Advance
) -> tuple[History, KeyboardInterrupt | None]:
    """`extend_history`, again and again."""
    about, chains = history.about, history.checkpoint.chains
    thin, budget = history.checkpoint.schedule.thin, about["token_budget"] or math.inf
    budget += history.tokens
    goal = thin * (math.ceil(about["ess"] / chains) if about["exact"] else MIN_DRAWS)
    label = "exact draws" if about["exact"] else "too soon to judge"
    while True:
        history, interrupt = extend_history(history, bound, advance, label)
        at = history.checkpoint
        if interrupt or at.sampled < at.schedule.steps:
            return history, interrupt
        try:
            if at.sampled >= goal:
                diagnosis = diagnose(history.record(bound.explain))
                if not is_curable(diagnosis.problems):
                    return history, None
                growth, label = _outlook(diagnosis, about["ess"])
                goal = min(math.ceil(growth * at.sampled), thin * MAX_DRAWS // chains)
        except KeyboardInterrupt as error:
            return replace(history, interrupted=True), error
        affordable = (budget - history.tokens) * at.taken / history.tokens
        if (steps := int(min(goal - at.sampled, affordable))) < 1:
            return history, None
        longer = replace(at, schedule=at.schedule._replace(steps=at.sampled + steps))
        history = replace(history, checkpoint=longer)


def _outlook(diagnosis: Diagnosis, wanted: int) -> tuple[float, str]:
    """How many times longer to make the run, and what the progress bar says meanwhile."""
    if ess := least_ess(diagnosis.statistics)[1]:
        label = f"{ess:,.0f} of {wanted:,} effective draws"
        return float(np.clip(_MARGIN * wanted / ess, *_GROWTH)), label
    r_hats = [row.r_hat for row in diagnosis.statistics.values() if row.r_hat >= 0]
    stuck = "stuck" in diagnosis.problems or not r_hats
    return _BLIND_GROWTH, "a chain is stuck" if stuck else f"R-hat is {max(r_hats):.2f}"
