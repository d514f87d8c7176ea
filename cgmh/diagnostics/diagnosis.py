"""A run's figures and its verdict."""

import math
import textwrap
from dataclasses import dataclass

import numpy as np

from cgmh.diagnostics.mixing import Mixing, most_variable_phrase
from cgmh.diagnostics.plurals import counted
from cgmh.diagnostics.record import Record, Statistics
from cgmh.diagnostics.verdict import Finding, is_curable, judge_draws, judge_search
from cgmh.mcmc.driver import acceptance_rates


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """A run's convergence figures and their verdict, from `Run.summary`. Print it.

    Attributes:
        mode: "sample", or "best" for a search.
        chains: how many chains ran.
        draws: how many draws each chain kept.
        seconds: spent on steps, warm-up included and compiling left out.
        statistics: for each, its `mean`, `r_hat`, `ess` and `ess_per_second`. A search has none.
            The last two are NaN if the chains are too short, are stuck or disagree, or if there is
            only one. `ess` is at most the number of draws.
        acceptance_rate: for each move, the share of tries that changed the sentence.
        distinct: how many different sentences were drawn.
        model_calls: sentences that the language model scored, and prefixes that it continued.
    """

    mode: str
    chains: int
    draws: int
    seconds: float
    statistics: dict[str, Mixing]
    acceptance_rate: dict[str, float]
    distinct: int
    model_calls: int
    _findings: list[Finding]

    @property
    def problems(self) -> tuple[str, ...]:
        """Any of "stuck", "disagree", "too few draws", "still improving" and "one chain"."""
        return tuple(finding.problem for finding in self._findings if finding.problem)

    @property
    def converged(self) -> bool:
        """Whether no problem was found. No finite run can prove that there is none."""
        return not self.problems

    @property
    def verdict(self) -> str:
        """What was found and what to try, in plain words, with a line for each finding."""
        return "\n".join(finding.text for finding in self._findings)

    @property
    def size_line(self) -> str:
        """How large the run was, and what it cost."""
        kind = "A search by " if self.mode == "best" else ""
        return (
            f"{kind}{counted(self.chains, 'chain')} of {counted(self.draws, 'draw')}, "
            f"in {self.seconds:.2f} s: {counted(self.distinct, 'distinct sentence')}, "
            f"{counted(self.model_calls, 'model call')}."
        )

    @property
    def acceptance_line(self) -> str:
        rates = (f"{move} {rate:.1%}" for move, rate in self.acceptance_rate.items())
        return f"Tries that changed the sentence: {', '.join(rates) or 'none were made'}."

    @property
    def table(self) -> list[tuple[str, ...]]:
        """The headings, then a row of formatted figures for each statistic."""

        def shown(value: float, form: str) -> str:
            return "-" if math.isnan(value) else format(value, form)

        rows = [
            (name, *map(shown, row, (".2f", ".3f", ",.0f", ",.1f")))
            for name, row in self.statistics.items()
        ]
        return [("statistic", "mean", "R-hat", "ESS", "ESS/s"), *rows]

    def __repr__(self) -> str:
        lines = [self.size_line]
        if self.statistics:
            rows = self.table
            width = max(len(row[0]) for row in rows)
            lines += ["", *(r[0].ljust(width) + "".join(c.rjust(10) for c in r[1:]) for r in rows)]
        paragraphs = (textwrap.fill(text, 100) for text in self.verdict.splitlines())
        return "\n".join([*lines, "", self.acceptance_line, "", *paragraphs])

    def _repr_html_(self) -> str:
        from cgmh.diagnostics.pages import fragment

        return fragment("diagnosis", self)


def diagnose(record: Record, statistics: Statistics | None = None) -> Diagnosis:
    values = record.measured(statistics)
    rows: dict[str, Mixing]
    if record.searching:
        rows, findings = {}, judge_search(record)
    else:
        varying = {name: v for name, v in record.by_factor.items() if v.size and np.ptp(v)}
        if len(varying) > 1:  # one alone is log π again
            values |= varying
        values |= most_variable_phrase(record)
        rows, findings = judge_draws(record, values)
    if record.cut_short:
        note = f"The run was cut short by {record.cut_short}. Its `resume` goes on from there."
        findings = [Finding("", note), *findings]
    elif (budget := record.settings.get("token_budget")) and is_curable(p for p, _ in findings):
        note = f"The run has scored {record.tokens:,} tokens, and its budget was {budget:,}."
        findings = [Finding("", note), *findings]
    chains, draws = record.draws.shape
    return Diagnosis(
        record.settings["mode"],
        chains,
        draws,
        record.seconds,
        rows,
        acceptance_rates(record.proposed, record.accepted),
        len({record.texts[number] for number in np.unique(record.draws)}),
        record.model_calls,
        findings,
    )
