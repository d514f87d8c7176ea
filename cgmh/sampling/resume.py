"""What must hold for a run to go on."""

import warnings
from dataclasses import replace

import numpy as np

from cgmh.errors import InputError, check_count
from cgmh.factors.target import BoundTarget, Target, bind
from cgmh.kernels.default import defaults
from cgmh.lm.base import LanguageModel
from cgmh.mcmc.host import call
from cgmh.mcmc.kernel import Kernel, Transition
from cgmh.mcmc.schedule import MOST_STEPS, Checkpoint
from cgmh.sampling.history import History
from cgmh.text.rendering import render

_COMPARED = 32
_ROUNDING = {"rtol": 1e-4, "atol": 1e-3}  # a transformer's score varies so with batch and machine


def bind_to_run(history: History, target: Target) -> BoundTarget:
    """The target on the run's own words, if it scores a spread of its sentences as the run did."""
    if not isinstance(target, Target):
        raise InputError(f"this run needs its Target again, not {target!r:.60}; pass target=")
    bound = bind(target, history.lexicon.words[1:])
    if unknown := bound.lexicon.words[len(history.lexicon) :]:
        raise _another_target(history, f"it has the word {unknown[0]!r}, which the run lacks")
    bound.room, bound.adapted = history.draws.positions.shape[-1], history.adapted
    bound.lexicon.add(history.lexicon.added)
    known = [*history.scores]
    sentences = known[:: -(-len(known) // _COMPARED)]
    for words, found in zip(sentences, bound.explain(sentences), strict=True):
        stored = history.scores[words]
        if found.keys() != stored.keys():
            raise _another_target(history, f"its terms are {[*found]}, and were {[*stored]}")
        for name, value in stored.items():
            if not np.isclose(found[name], value, **_ROUNDING):  # type: ignore[call-overload]
                raise _another_target(
                    history,
                    f"{name} gives {found[name]:.3f} to {render(words)!r}, and gave {value:.3f}",
                )
    return bound


def _another_target(history: History, sign: str) -> InputError:
    return InputError(
        f"this is not the run's target: {sign}; "
        f"give the same factors, model ({history.about['model']}) and prompt"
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
    check_count("steps", steps, 1, MOST_STEPS - at.sampled)
    if len(call(transition.init, at.state.position[: at.chains]).beta) != len(at.state.beta):
        raise InputError("this kernel has another number of replicas than the run's; give the same")
    zero = np.zeros(at.chains, np.int32)
    return replace(
        at,
        schedule=at.schedule._replace(steps=at.sampled + int(steps)),
        proposed={move: at.proposed.get(move, zero) for move in kernel.moves},
        accepted={move: at.accepted.get(move, zero) for move in kernel.moves},
    )
