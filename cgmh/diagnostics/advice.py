"""What to change in a run that did not mix, by cause."""

import math
import re
from collections.abc import Iterator

from cgmh.diagnostics.plurals import counted
from cgmh.diagnostics.record import Record
from cgmh.text.lexicon import MAX_LENGTH

_SELDOM = 0.1  # of redraws that changed the sentence
_FEWEST_TRIES = 20  # to judge that share by
_USUAL_PARTICLES = 16
_LONG_WARMUP = 1 / 3  # of the steps taken; the default is a fifth


def duration(seconds: float) -> str:
    """A rough time, since it is extrapolated.

    >>> duration(0.2), duration(12.4), duration(1000), duration(40_000)
    ('under a second', 'about 12 s', 'about 17 min', 'about 11 h')
    """
    if seconds < 1:
        return "under a second"
    size, unit = (1, "s") if seconds < 120 else (60, "min") if seconds < 7200 else (3600, "h")
    return f"about {seconds / size:,.0f} {unit}"


def cut_off(share: float, limit: int) -> str:
    more = f"give `max_length={2 * limit}`, or " * (limit < MAX_LENGTH)
    return (
        f"The target is cut off: {share:.0%} of the draws are near the default `max_length` of "
        f"{limit}. To mend that, {more}limit the length with a factor."
    )


def longer_run(record: Record, draws: float) -> str:
    """The steps and the time that it takes for each chain to have `draws` draws."""
    thin = record.settings["thin"]
    steps = math.ceil(draws) * thin
    # A job is called afresh, and a search that is resumed stays at its last temperature.
    if record.from_job or record.searching:
        advice = f"Try a run of {counted(steps, 'step')}"
    else:
        steps -= record.draws.shape[1] * thin
        advice = f"Try {counted(steps, 'more step')}, with `resume(steps={steps})`"
    if record.steps_taken:
        advice += f": {duration(steps * record.seconds / record.steps_taken)} at this run's pace"
    if record.settings.get("token_budget") and record.steps_taken:
        advice += f", and {float(f'{steps * record.tokens / record.steps_taken:.2g}'):,.0f} tokens"
    timed_out = record.cut_short.startswith("the time limit")
    return f"{advice}.{' The time limit must allow for them.' * timed_out}"


def other_warmup(record: Record, settled: bool) -> Iterator[str]:
    """`settled`: the chains disagree over all their draws, but not over the second half."""
    if record.from_job:  # it has no such option
        return
    taken, warmed = record.steps_taken, record.warmup_taken
    if settled:
        warmup = warmed + record.draws.shape[1] // 2 * record.settings["thin"]
        yield (
            "The chains agree in the second half of their draws, so warm-up may have been too "
            f"short. Try `warmup={warmup}`."
        )
    elif record.cut_short and warmed > _LONG_WARMUP * taken:
        yield (
            f"Warm-up took {warmed:,} of the {counted(taken, 'step')} that there was time for. "
            f"In the same time, try `warmup={taken // 5}`."
        )


def other_moves(record: Record, apart: bool) -> Iterator[str]:
    """`apart`: the chains disagree."""
    if record.from_job:  # it chooses its own kernel
        return
    if "redraw" not in record.proposed:
        if not record.settings.get("default_kernel"):  # which lacks it only where it cannot work
            yield (
                "No move redraws the text from a cut. Try the default kernel, by leaving `kernel` "
                "out, or mix `Redraw()` into yours."
            )
    elif (tries := record.proposed["redraw"].sum()) >= _FEWEST_TRIES:
        rate = record.accepted["redraw"].sum() / tries
        if rate < _SELDOM:
            named = re.findall(r"\bRedraw\((?:[^()]*particles=)?(\d+)", record.settings["kernel"])
            particles = 4 * max(map(int, named), default=_USUAL_PARTICLES)
            yield (
                f"Only {rate:.1%} of redraws changed the sentence. "
                f"Try more particles: `Redraw(particles={particles})`."
            )
    if apart:
        yield (
            "If a longer run disagrees too, the chains are in separate modes: use "
            "`ReplicaExchange`, or a move that can cross between them."
        )


def other_starts(record: Record) -> Iterator[str]:
    given = record.settings.get("default_init") is False
    if given and len(record.starts) > 1 and len(set(record.starts)) == 1:
        yield (
            "The chains all had one start, so different starts would be a harder test. "
            "Leave `init` out, and each chain gets its own."
        )
