"""What is wrong with a run, in plain words, and what to try."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from cgmh.diagnostics.advice import cut_off, longer_run, other_moves, other_starts, other_warmup
from cgmh.diagnostics.mixing import Mixing, mixing
from cgmh.diagnostics.record import Record
from cgmh.text.lexicon import CUT_OFF, near_limit

MAX_R_HAT = 1.05
MIN_ESS = 400
MIN_DRAWS = 100
_ONE_TEXT = 0.9  # of the draws
_LATE = 0.75  # of a search's steps: an answer found after that suggests that there is more to find
_MAX_NAMED = 8
_GROWTH = 4
_FEWEST_SEARCH_DRAWS = 20
_MARGIN = 1.5  # an ESS under the limit is a noisy estimate
_MAX_ADVISED_CHAINS = 64


class Finding(NamedTuple):
    problem: str
    """Empty if it is no problem."""
    text: str


def is_curable(problems: Iterable[str]) -> bool:
    """Whether more steps could mend any."""
    return bool({*problems} - {"", "cut off", "one chain"})


class Judgement(NamedTuple):
    table: dict[str, Mixing]
    """Each statistic's figures, with only those effective sizes that mean something."""
    findings: list[Finding]


def judge_draws(record: Record, values: Mapping[str, np.ndarray]) -> Judgement:
    if record.exact:
        return _judge_exact(record, values)
    raw = {name: mixing(each, record.seconds) for name, each in values.items()}
    peak = _peak(record)
    # Any of these voids every statistic's ESS: one that looks alike in two modes has a large ESS
    # in chains that never cross between them.
    unmixed = [*_stuck(record, peak), *_disagreement(values, raw)]
    short = [*_too_short(record)]
    alone = [*_one_chain(record)]
    measurable = not (unmixed or short or alone)
    table = {name: _reported(row, record, measurable) for name, row in raw.items()}

    constant = peak is not None and not least_ess(raw)[1]
    slow = [] if unmixed or short or constant else [*_too_few_effective(record, raw, measurable)]
    findings = [*unmixed, *short, *slow, *alone, *_cut_off(record)]
    if not findings:
        passed = [] if constant else [_passed(table)]
        passed += other_starts(record) if peak is None else [_one_text(record, peak)]
        return Judgement(table, [Finding("", " ".join(passed))])
    advice = []
    if unmixed or short or slow:
        apart = any(finding.problem == "disagree" for finding in unmixed)
        advice += [_more_draws(record, raw, bool(unmixed), measurable)]
        advice += other_warmup(record, settled=apart and not short and _settled(values))
        if unmixed or slow:
            advice += [*other_moves(record, apart), *other_starts(record)]
    if not measurable:
        findings.append(Finding("", "No effective sample size is given: here it would mislead."))
    return Judgement(table, [*findings, *(Finding("", text) for text in advice)])


def _judge_exact(record: Record, values: Mapping[str, np.ndarray]) -> Judgement:
    count, wanted = record.draws.size, _wanted(record)
    pace = count / record.seconds if count else math.nan
    table = {
        name: Mixing(float(each.mean()) if count else math.nan, math.nan, count, pace)
        for name, each in values.items()
    }
    findings = [Finding("", "The draws are exact and independent: they come from rejection.")]
    if count < wanted:
        text = f"Too few draws: there are {count:,}, and {wanted:,} are wanted."
        advice = longer_run(record, wanted / len(record.draws))
        findings += [Finding("too few draws", text), Finding("", advice)]
    return Judgement(table, [*findings, *_cut_off(record)])


def _wanted(record: Record) -> int:
    return record.settings.get("ess", MIN_ESS)


def _peak(record: Record) -> int | None:
    """The sentence that is nearly the whole target, if one is.

    Chains that were put on one sentence may only be unable to leave it, so they show nothing.
    """
    independent = record.settings.get("independent_starts") or np.ptp(record.starts)
    if not (record.draws.size and independent):
        return None
    peak = int(np.bincount(record.draws.ravel()).argmax())
    return peak if (record.draws == peak).mean() >= _ONE_TEXT else None


def _one_text(record: Record, peak: int) -> str:
    share = (record.draws == peak).mean()
    return f"The target is nearly one text: the chains agree on it in {share:.1%} of their draws."


def _reported(row: Mixing, record: Record, measurable: bool) -> Mixing:
    if not measurable or math.isnan(row.ess):
        return row._replace(ess=math.nan, ess_per_second=math.nan)
    # Noise, or draws that alternate, can put the estimate above the number of draws.
    ess = min(row.ess, float(record.draws.size))
    return row._replace(ess=ess, ess_per_second=ess / record.seconds)


def _passed(table: Mapping[str, Mixing]) -> str:
    r_hat = np.nanmax([row.r_hat for row in table.values()])
    return (
        f"The chains mixed: R-hat is at most {r_hat:.3f}, "
        f"and every statistic has {least_ess(table)[1]:,.0f} effective draws or more."
    )


def least_ess(table: Mapping[str, Mixing]) -> tuple[str, float]:
    """The statistic with the fewest effective draws, and their number. Constants have none."""
    estimates = [(name, row.ess) for name, row in table.items() if not math.isnan(row.ess)]
    return min(estimates, key=lambda estimate: estimate[1], default=("each statistic", 0.0))


def _stuck(record: Record, peak: int | None) -> Iterator[Finding]:
    chains, draws = record.draws.shape
    if draws < 2:
        return
    elsewhere = record.draws[:, -1] != peak
    never = np.flatnonzero(elsewhere & (np.ptp(record.draws, axis=1) == 0))
    lately = np.flatnonzero(elsewhere & (np.ptp(record.draws[:, draws // 2 :], axis=1) == 0))
    if len(never):
        what = f"{_named(never, chains)} never left one sentence"
    elif len(lately) and draws >= MIN_DRAWS:
        what = f"{_named(lately, chains)} did not move in the second half of the run"
    else:
        return
    yield Finding("stuck", f"A chain is stuck: {what}.")


def _disagreement(
    values: Mapping[str, np.ndarray], table: Mapping[str, Mixing]
) -> Iterator[Finding]:
    if over := [name for name, row in table.items() if row.r_hat > MAX_R_HAT]:
        name = max(over, key=lambda name: table[name].r_hat)
        means = values[name].mean(1)
        r_hat = "infinite" if table[name].r_hat == math.inf else f"{table[name].r_hat:.2f}"
        yield Finding(
            "disagree",
            f"The chains disagree: R-hat is {r_hat} for {name}, where {MAX_R_HAT} is the limit. "
            f"Its mean is {means.min():.3g} in chain {means.argmin()} and {means.max():.3g} in "
            f"chain {means.argmax()}.",
        )


def _settled(values: Mapping[str, np.ndarray]) -> bool:
    """Whether the chains move, and agree, in the second half of their draws."""
    late = [mixing(each[:, each.shape[1] // 2 :], 1.0).r_hat for each in values.values()]
    return not np.isnan(late).all() and np.nanmax(late) <= MAX_R_HAT


def _too_short(record: Record) -> Iterator[Finding]:
    if (draws := record.draws.shape[1]) < MIN_DRAWS:
        yield Finding(
            "too few draws",
            f"Too few draws: each chain has {draws}, and it takes {MIN_DRAWS} to judge.",
        )


def _too_few_effective(
    record: Record, table: Mapping[str, Mixing], measurable: bool
) -> Iterator[Finding]:
    name, ess = least_ess(table)
    if ess < (wanted := _wanted(record)):
        count = f"{math.floor(ess)}" if measurable else "too few"
        yield Finding(
            "too few draws",
            f"Too few draws: {name} has {count} effective ones, and {wanted} are wanted.",
        )


def _one_chain(record: Record) -> Iterator[Finding]:
    if len(record.draws) == 1:
        yield Finding("one chain", "One chain cannot show that it mixed. Try 4 chains or more.")


def _cut_off(record: Record) -> Iterator[Finding]:
    """A limit that the user gave is a part of the target."""
    if record.settings.get("default_max_length") and record.draws.size:
        limit = record.settings["max_length"]
        share = np.array([near_limit(own, limit) for own in record.sentences])[record.draws].mean()
        if share > CUT_OFF:
            yield Finding("cut off", cut_off(share, limit))


def _more_draws(record: Record, raw: Mapping[str, Mixing], unmixed: bool, measurable: bool) -> str:
    chains, draws = record.draws.shape
    ess, wanted = min(least_ess(raw)[1], record.draws.size), _wanted(record)
    if not (measurable and ess):
        # With no ESS to extrapolate from, grow by enough to tell slow mixing from none.
        growth = _GROWTH if unmixed or draws >= MIN_DRAWS else 1
        if record.settings.get("until_mixed") and ess:  # a rough guess is better than none
            growth = max(growth, math.ceil(_MARGIN * wanted / ess))
        return longer_run(record, max(growth * draws, MIN_DRAWS, wanted / chains))
    factor = _MARGIN * wanted / ess
    advice = longer_run(record, factor * draws)
    if (more := math.ceil(factor * chains)) <= _MAX_ADVISED_CHAINS:
        advice += f" Or run {more} chains of this length."
    return advice


def judge_search(record: Record) -> list[Finding]:
    findings = _search_findings(record)
    if any(finding.problem not in ("", "one chain") for finding in findings):
        draws = max(_GROWTH * record.draws.shape[1], _FEWEST_SEARCH_DRAWS)
        findings.append(Finding("", longer_run(record, draws)))
    return findings


def _search_findings(record: Record) -> list[Finding]:
    moved = np.ptp(record.paths, axis=1) > 0
    if not moved.any():
        text = (
            "No chain moved, so the chains add no evidence: the answer is the best that was known "
            "at the start."
        )
        return [Finding("stuck", text)]
    at_answer = record.paths == record.best(1)[0]
    return [_agreement(at_answer, moved), _improvement(at_answer, record.steps)]


def _agreement(at_answer: np.ndarray, moved: np.ndarray) -> Finding:
    chains, visited, began = len(moved), at_answer.any(1), at_answer[:, 0]
    enough = max(2, chains / 2)
    if chains == 1:
        return Finding("one chain", "One chain has no other to agree with. Try 4 chains or more.")
    if visited.sum() < enough:
        return Finding(
            "disagree",
            f"The chains do not agree on the answer: {visited.sum()} of {chains} visited it. It is "
            "the best that was seen, and a better one may exist. Another seed may find it.",
        )
    if (visited == began).all() and (began & moved).sum() < enough:
        return Finding(
            "stuck",
            f"Too few chains moved to test the answer: {began.sum()} of {chains} began on it, "
            f"and {(began & moved).sum()} of those left it to look further.",
        )
    return Finding("", f"The chains agree on the answer: {visited.sum()} of {chains} visited it.")


def _improvement(at_answer: np.ndarray, steps: np.ndarray) -> Finding:
    found = int(at_answer.any(0).argmax())  # 0 for a start, and for an answer that no chain was on
    if not found:
        return Finding("", "The answer was known at the start, and no step beat it.")
    when = f"the answer was first found at step {steps[found - 1]} of {steps[-1]}"
    if found > _LATE * len(steps):
        return Finding("still improving", f"It was still improving: {when}.")
    return Finding("", f"It had stopped improving: {when}.")


def _named(some: np.ndarray, chains: int) -> str:
    if len(some) == 1:
        return f"chain {some[0]}"
    if len(some) == chains:
        return f"all {chains} chains"
    if len(some) > _MAX_NAMED:
        return f"{len(some)} of {chains} chains"
    return f"chains {', '.join(map(str, some[:-1]))} and {some[-1]}"
