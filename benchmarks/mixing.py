"""Effective samples per second for each kernel, on one keyword target.

Each kernel gets the same time. docs/benchmarks.md describes the targets and the columns.
"""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from experiment import parser_for, run_all, trained

import cgmh
from cgmh import GumbelGibbs, InsertDelete, Mixture, MoveSpan, Regrow, Replace, SwapSpans
from cgmh.kernels.default import ranking_kernel
from cgmh.tasks.keywords import paper_kernel

MOST_STEPS = 100_000
SHORT = (cgmh.Keywords(["dog"]), cgmh.Length(2, 4))
SHORT_STARTS = ["a dog", "dog food", "the dog is here", "my big dog"]

# Each is given a function that makes the target under a bigram model.
KERNELS: dict[str, Callable[[Callable[[], cgmh.Target]], cgmh.Kernel]] = {
    "GumbelGibbs, shortlist 2": lambda _: GumbelGibbs(shortlist=2),
    "GumbelGibbs, shortlist 8": lambda _: GumbelGibbs(),
    "GumbelGibbs, shortlist 32": lambda _: GumbelGibbs(shortlist=32),
    "Replace and InsertDelete": lambda _: Mixture(Replace(), InsertDelete()),
    "the same, shortlist 100 (the paper)": lambda _: paper_kernel(),
    "Regrow": lambda _: Regrow(),
    "MoveSpan and SwapSpans": lambda _: Mixture(MoveSpan(), SwapSpans()),
    "DelayedAcceptance": lambda surrogate: cgmh.DelayedAcceptance(GumbelGibbs(), surrogate()),
    "ReplicaExchange": lambda _: cgmh.ReplicaExchange(GumbelGibbs(), (1, 1.25)),
    "mixture 6:2:1:1": lambda _: ranking_kernel(neural=True),
    "mixture 24:1:8:8": lambda _: ranking_kernel(neural=False),
}


class Table(NamedTuple):
    neural: bool
    seconds: float
    factors: tuple[cgmh.Factor, ...] = SHORT
    starts: list[str] = SHORT_STARTS
    kernels: tuple[str, ...] = (*KERNELS,)
    statistics: dict[str, Callable[[str], float]] | None = None


TABLES = {
    "4-gram": Table(neural=False, seconds=90),
    "neural": Table(neural=True, seconds=330),
    "order": Table(
        neural=False,
        seconds=150,
        factors=(cgmh.Keywords(["dog", "town"]), cgmh.Length(4, 8)),
        starts=[
            "The dog is in town.",
            "The town has a dog.",
            "My dog left town.",
            "In town, a dog.",
        ],
        kernels=("GumbelGibbs, shortlist 8", "mixture 6:2:1:1", "mixture 24:1:8:8"),
        statistics={"order": lambda text: text.lower().find("dog") < text.lower().find("town")},
    ),
}


@cache
def ngram(data: Path, order: int) -> cgmh.LanguageModel:
    return trained(data / "corpus-tatoeba-en.txt", order)


def measure(data: Path, model: str, kernel: str, seconds: float, seed: int) -> dict[str, float]:
    table = TABLES[model]
    run = cgmh.sample(
        cgmh.Target(cgmh.load_lm() if table.neural else ngram(data, 4), *table.factors),
        table.starts,
        kernel=KERNELS[kernel](lambda: cgmh.Target(ngram(data, 2), *table.factors)),
        steps=MOST_STEPS,
        warmup=0,
        time_limit=seconds,
        seed=seed,
        progress=False,
    )
    summary = run.summary(table.statistics)
    names = ["log_density", "length", "distance", *(table.statistics or ())]
    rows = {name: summary.statistics[name] for name in names}
    return {
        "steps": summary.draws,
        "R-hat": max(row.r_hat for row in rows.values()),
        **{f"ESS/s, {name}": row.ess_per_second for name, row in rows.items()},
    }


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--table", choices=TABLES, action="append", help="default: all")
    parser.add_argument("--seconds", type=float, help="for each kernel, compiling included")
    parser.add_argument("--kernel", choices=KERNELS, action="append", help="default: all")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.table or TABLES:
        table = TABLES[name]
        kernels = options.kernel or table.kernels
        shared = {"seconds": options.seconds or table.seconds, "seed": options.seed}
        jobs = [{"model": name, "kernel": kernel, **shared} for kernel in kernels]
        rows = run_all(jobs, partial(measure, options.data), options.record)
        print(f"\n| {name} |", " | ".join(rows[0]), "|\n" + "|---" * (len(rows[0]) + 1) + "|")
        for kernel, row in zip(kernels, rows, strict=True):
            steps, *figures = row.values()
            print(f"| {kernel} | {steps:,} |", " | ".join(f"{x:.2f}" for x in figures), "|")


if __name__ == "__main__":
    main()
