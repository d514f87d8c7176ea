"""Overlap with the source by word position, in paraphrase (an analysis of Miao et al. 2019)."""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from experiment import Row, json_rows, parser_for, run_all
from measures import bare

import cgmh
from cgmh.diagnostics.survival import kept

METHODS = {
    "guided": "default: a left-to-right search",
    "kw+wvm": "kw+wvm: short chains from the source",
}
POSITIONS = 12


def answer(rows: list[Row], row: int, method: str) -> str:
    return cgmh.paraphrase(rows[row]["source"], method=method, seed=0, progress=False).text


def overlap(rows: list[Row], texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """For each position, the percentage of answers that keep its word, and the standard error."""
    table = np.full((len(rows), POSITIONS), np.nan)
    for line, row, text in zip(table, rows, texts, strict=True):
        found = kept(tuple(bare(row["source"])), tuple(bare(text)))[:POSITIONS]
        line[: len(found)] = 100 * found
    return np.nanmean(table, 0), np.nanstd(table, 0) / np.sqrt(np.isfinite(table).sum(0))


def main() -> None:
    parser = parser_for(__doc__, "overlap.png")
    parser.add_argument("--rows", type=int, default=100)
    options = parser.parse_args()
    rows = json_rows(options.data / "paraphrase-quora-dev.jsonl")[: options.rows]
    systems = {}
    for method, label in METHODS.items():
        jobs = [{"row": row, "method": method} for row in range(len(rows))]
        systems[label] = run_all(jobs, partial(answer, rows), options.record)
    systems["the references"] = [row["references"][0] for row in rows]

    figure, ax = plt.subplots(figsize=(8, 4.2), layout="constrained")
    places = np.arange(1, POSITIONS + 1)
    for label, texts in systems.items():
        mean, error = overlap(rows, texts)
        ax.plot(places, mean, "o-", label=label, markersize=4)
        ax.fill_between(places, mean - error, mean + error, alpha=0.15)
        print(label, *mean.round().astype(int))
    ax.set(xlabel="position in the source", ylabel="answers that keep the word, %", ylim=(0, 100))
    ax.set_xticks(places)
    ax.grid(alpha=0.3)
    ax.legend(loc="lower left")
    figure.savefig(options.plot, dpi=90)


if __name__ == "__main__":
    main()
