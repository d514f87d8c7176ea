"""What must hold for a run to go on."""

import copy
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from cgmh.errors import InputError, check_count
from cgmh.factors.automaton import Constraint
from cgmh.factors.faithful import Faithful
from cgmh.factors.fluency import Fluency
from cgmh.factors.target import BoundTarget, Target, bind
from cgmh.kernels.default import defaults
from cgmh.lm.base import LanguageModel
from cgmh.mcmc.host import call
from cgmh.mcmc.kernel import Kernel, Transition
from cgmh.mcmc.loop import empty_draws, first_checkpoint
from cgmh.mcmc.schedule import MAX_STEPS, Checkpoint
from cgmh.sampling.draws import find_starts
from cgmh.sampling.history import History
from cgmh.text.rendering import render

SCORING = 6
"""Raise it when a model or a factor comes to score a text differently. Runs of 0.1.0 have none."""
_COMPARED = 32
_ROUNDING, _ANY_SCORE = 1e-3, 1e9  # nats


def model_settings(lm: LanguageModel) -> dict[str, Any]:
    """What a run records of its model."""
    date = {"date": lm.template_date} if lm.template_date else {}
    return {
        "model": getattr(lm, "name", type(lm).__name__),
        "model_revision": lm.revision,
        "dtype": lm.dtype,
        "prompt": lm.prompt,
        "chat_template_kwargs": {**lm.chat_template_kwargs, **date},
        "scoring": SCORING,
    }


def bind_to_run(history: History, target: Target) -> tuple[BoundTarget, bool]:
    """The target on the run's own words, and whether it scores them as the run did.

    Other scores are an error, unless cgmh itself has since changed them: a model's, what a rule
    allows, or any part of a job's target.
    """
    if not isinstance(target, Target):
        raise InputError(f"this run needs its Target again, not {target!r:.60}; pass target=")
    about = history.about
    if date := about.get("chat_template_kwargs", {}).get("date"):
        target = _as_of(date, target)
    bound = bind(target, history.lexicon.words[1:])
    outdated = about.get("scoring", 1) < SCORING
    if (unknown := bound.lexicon.words[len(history.lexicon) :]) and not (
        outdated and "job" in about
    ):
        raise _another_target(history, f"it has the word {unknown[0]!r}, which the run lacks")
    bound.max_length = history.draws.positions.shape[-1]
    bound.lexicon.add(history.lexicon.added)
    now = model_settings(target.lm)
    compared = ("model_revision", "dtype", "prompt", "chat_template_kwargs")
    changed = [name for name in compared if about.get(name, now[name]) != now[name]]
    sign = _difference(history, bound, lambda lm: _ROUNDING if changed else lm.rounding)
    if not (sign or unknown):
        bound.adapted = history.adapted
        return bound, True
    if outdated and "job" in about and {*changed} <= {"prompt"}:
        return bound, False
    if changed or not outdated or _difference(history, bound, _slack_over_releases, True):
        raise _another_target(history, sign)
    return bound, False


def _slack_over_releases(lm: LanguageModel) -> float:
    return _ANY_SCORE if lm.takes_prompt else _ROUNDING


def _as_of(date: str, target: Target) -> Target:
    """With that date wherever a chat template writes today's."""

    def dated(holder: Any) -> Any:
        if isinstance(holder, Target | Fluency) and holder.lm.template_date not in (None, date):
            holder = copy.copy(holder)
            holder.lm = holder.lm.with_template_kwargs({"date": date})
        return holder

    return Target(dated(target).lm, *map(dated, target.factors), multiline=target.multiline)


def _difference(
    history: History,
    bound: BoundTarget,
    slack: Callable[[LanguageModel], float],
    stricter: bool = False,
) -> str:
    """The first sign, in a spread of the run's sentences, that it had another target.

    A model's term may differ by its `slack`, and by as much again for every 10 nats. A
    `stricter` rule may now rule a text out.
    """
    known = [*history.scores]
    sentences = known[:: -(-len(known) // _COMPARED)]
    for words, found in zip(sentences, bound.explain(sentences), strict=True):
        stored = history.scores[words]
        if found.keys() != stored.keys():
            return f"its terms are {[*found]}, and were {[*stored]}"
        for name, term in zip(found, (bound.target, *bound.target.factors), strict=True):
            most = slack(term.lm) if isinstance(term, Target | Fluency) else _ROUNDING
            if stricter and isinstance(term, Constraint | Faithful) and found[name] == -np.inf:
                continue
            if not np.isclose(now := found[name], then := stored[name], rtol=most / 10, atol=most):
                return f"{name} gives {now:.3f} to {render(words)!r}, and gave {then:.3f}"
    return ""


def restarted(history: History, bound: BoundTarget, kernel: Kernel, move: Transition) -> History:
    """New chains from the run's last sentences, which keep its draws apart.

    A chain whose text is no longer allowed gets a new start.
    """
    warnings.warn(
        "cgmh now scores this run's texts differently, so the chains "
        "start again from their last texts; the old draws are kept as the run's `earlier`",
        stacklevel=3,
    )
    at = history.checkpoint
    last = history.lexicon.decode(at.state.position[: at.chains])
    rng, allowed = np.random.default_rng(at.schedule.seed), bound.ranked(last)
    starts = [words if words in allowed else find_starts(bound, rng, 1)[0] for words in last]
    start = first_checkpoint(
        kernel, move, bound.lexicon.encode(starts, bound.max_length), at.schedule
    )
    about = history.about | model_settings(bound.lm)
    new = History(bound.lexicon, starts, start, empty_draws(start), about, history.source)
    return replace(new, earlier=history)


def _another_target(history: History, sign: str) -> InputError:
    return InputError(
        f"this is not the run's target: {sign}; "
        f"give the same factors, model ({history.about['model']}), dtype and prompt"
    )


def resumed_kernel(history: History, given: Kernel | None, lm: LanguageModel) -> Kernel:
    if not isinstance(given, Kernel | None):
        raise InputError(f"{given!r:.60} is not a kernel")
    before = history.about["kernel"]
    if given is None:
        if not (same := [kernel for kernel in defaults(lm) if repr(kernel) == before]):
            raise InputError(f"this run's kernel was {before}; pass it as kernel=")
        return same[0]
    if repr(given) != before:
        warnings.warn(
            f"the run's kernel was {before}, so its draws will not be those of an unbroken run",
            stacklevel=3,
        )
    return given


def rescheduled(
    at: Checkpoint, kernel: Kernel, transition: Transition, steps: int | None
) -> Checkpoint:
    if steps is None:
        steps = at.schedule.steps - at.sampled or at.schedule.steps
    check_count("steps", steps, 1, MAX_STEPS - at.sampled)
    if len(call(transition.init, at.state.position[: at.chains]).beta) != len(at.state.beta):
        raise InputError("this kernel has another number of replicas than the run's; give the same")
    zero = np.zeros(at.chains, np.int32)
    return replace(
        at,
        schedule=at.schedule._replace(steps=at.sampled + int(steps)),
        proposed={move: at.proposed.get(move, zero) for move in kernel.moves},
        accepted={move: at.accepted.get(move, zero) for move in kernel.moves},
    )
