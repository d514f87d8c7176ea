"""Effective samples per second for each kernel, on one keyword target.

Each kernel gets the same time. docs/benchmarks.md describes the targets and the columns.
"""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from experiment import parser_for, print_table, run_all, trained

import cgmh
from cgmh import GumbelGibbs, InsertDelete, Mixture, Replace
from cgmh.diagnostics.mixing import mixing
from cgmh.kernels.default import ranking_kernel, word_kernel
from cgmh.sampling.run import record_of
from cgmh.tasks.write.plan import paper_kernel

MAX_STEPS = 1_000_000
SHORT = (cgmh.Keywords(["dog"]), cgmh.Length(2, 4))
SHORT_STARTS = ["a dog", "dog food", "the dog is here", "my big dog"]

SEEN = cgmh.SeenWords()
KERNELS: dict[str, Callable[[Callable[[], cgmh.Target]], cgmh.Kernel | None]] = {
    "GumbelGibbs, shortlist 2": lambda _: GumbelGibbs(shortlist=2),
    "GumbelGibbs, shortlist 8": lambda _: GumbelGibbs(),
    "GumbelGibbs, shortlist 32": lambda _: GumbelGibbs(shortlist=32),
    "MultipleTry": lambda _: cgmh.MultipleTry(),
    "Replace and InsertDelete, SeenWords": lambda _: Mixture(Replace(SEEN), InsertDelete(SEEN)),
    "the paper's moves": lambda _: paper_kernel(),
    "DelayedAcceptance": lambda surrogate: cgmh.DelayedAcceptance(GumbelGibbs(), surrogate()),
    "mixture 24:1:8:8": lambda _: ranking_kernel(),
    "mixture 12:1:4:4": lambda surrogate: word_kernel(surrogate().lm),
    "default": lambda _: None,
}
"""Each is given a function that makes the target under the 4-gram."""
GIBBS = ("GumbelGibbs, shortlist 2", "GumbelGibbs, shortlist 8", "GumbelGibbs, shortlist 32")


class Table(NamedTuple):
    neural: bool
    seconds: float
    kernels: tuple[str, ...]
    factors: tuple[cgmh.Factor, ...] = SHORT
    starts: list[str] = SHORT_STARTS
    statistics: dict[str, Callable[[str], float]] | None = None


TABLES = {
    "4-gram": Table(
        neural=False,
        seconds=25,
        kernels=(
            *GIBBS,
            "MultipleTry",
            "Replace and InsertDelete, SeenWords",
            "the paper's moves",
            "mixture 24:1:8:8",
            "mixture 12:1:4:4",
            "default",
        ),
    ),
    "neural": Table(neural=True, seconds=120, kernels=(GIBBS[1], "DelayedAcceptance", "default")),
    "order": Table(
        neural=False,
        seconds=40,
        factors=(cgmh.Keywords(["dog", "town"]), cgmh.Length(4, 8)),
        starts=[
            "The dog is in town.",
            "The town has a dog.",
            "My dog left town.",
            "In town, a dog.",
        ],
        kernels=("MultipleTry", "mixture 24:1:8:8", "mixture 12:1:4:4", "default"),
        statistics={"order": lambda text: text.lower().find("dog") < text.lower().find("town")},
    ),
}


@cache
def ngram(data: Path) -> cgmh.LanguageModel:
    return trained(data / "corpus-tatoeba-en.txt", 4)


def measure(data: Path, model: str, kernel: str, seconds: float, seed: int) -> dict[str, float]:
    table = TABLES[model]
    run = cgmh.sample(
        cgmh.Target(cgmh.load_lm() if table.neural else ngram(data), *table.factors),
        table.starts,
        kernel=KERNELS[kernel](lambda: cgmh.Target(ngram(data), *table.factors)),
        steps=MAX_STEPS,
        warmup=0,
        thin=1 if table.neural else 4,
        time_limit=seconds,
        seed=seed,
        progress=False,
    )
    # A summary withholds its ESS on the evidence of statistics that this table does not show.
    record = record_of(run)
    values = record.measured(table.statistics)
    rows = {name: mixing(each, record.seconds) for name, each in values.items()}
    return {
        "draws": record.draws.shape[1],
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
        print_table(name, dict(zip(kernels, rows, strict=True)))


if __name__ == "__main__":
    main()
