"""Paraphrase and summarization beside their plain baselines.

    python benchmarks/editing.py {statements,quora,ablation,summarize} DATA_FOLDER [--judge]

Needs the `benchmarks` extra. docs/quality.md describes the data and the columns.
"""

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

import measures
from experiment import json_rows
from tqdm import tqdm

import cgmh


class System(NamedTuple):
    data: str
    name: str
    job: Callable[..., cgmh.Revision] | None = None
    baseline: Callable[[dict], str] = itemgetter("source")
    rows: slice = slice(200)


def first_words(count: int, row: dict) -> str:
    return " ".join(measures.words_of(row["source"])[:count])


TABLES = {
    "statements": [System("paraphrase-statements", "default", cgmh.paraphrase, rows=slice(100))],
    "quora": [
        system
        for part, rows in (("first", slice(200)), ("last", slice(-200, None)))
        for system in (
            System("paraphrase-quora", f"{part} rows, UPSA", None, itemgetter("upsa"), rows),
            System("paraphrase-quora", f"{part} rows", cgmh.paraphrase, rows=rows),
        )
    ],
    "ablation": [
        System("paraphrase-quora", method, partial(cgmh.paraphrase, method=method), rows=slice(50))
        for method in ("none", "kw", "kw+wva", "kw+wvm", "kw+st")
    ],
    "summarize": [
        system
        for data, count in (("summarize-gigaword", 8), ("summarize-google", 11))
        for system in (
            System(data, f"first {count} words", baseline=partial(first_words, count)),
            System(data, f"{count} words", partial(cgmh.summarize, max_words=count)),
        )
    ],
}


def answer(system: System, row: dict, options: argparse.Namespace) -> dict:
    if system.job is None:
        return {"text": system.baseline(row)}
    began = time.perf_counter()
    chosen = {"lm": options.lm, "quality": options.quality}
    revision = system.job(row["source"], **chosen, seed=0, progress=False)
    seconds = time.perf_counter() - began
    new = any(part.text not in part.run.starts for part in revision.parts) and revision.changed
    return {"text": revision.text, "warnings": revision.warnings, "seconds": seconds, "new": new}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, help="take only so many")
    parser.add_argument("--skip", type=int, default=0, help="tune on rows that are not reported")
    parser.add_argument("--judge", action="store_true", help="add fluency and meaning (2 GB more)")
    parser.add_argument("--lm")
    parser.add_argument("--quality", default="fast")
    parser.add_argument("--output", type=Path, help="a folder for each system's answers")
    options = parser.parse_args()
    summaries = options.table == "summarize"

    runs = []
    for system in TABLES[options.table]:
        rows = json_rows(options.data / f"{system.data}-dev.jsonl")[options.skip :][system.rows]
        rows = rows[: options.rows]
        found = [answer(system, row, options) for row in tqdm(rows, disable=None)]
        runs.append((system, rows, found))
        if options.output:
            options.output.mkdir(parents=True, exist_ok=True)
            path = (
                options.output
                / f"{system.data}-{system.name.replace(',', '').replace(' ', '-')}.jsonl"
            )
            path.write_text("".join(json.dumps(row) + "\n" for row in found), "utf-8")
    print(f"Peak memory, without the judges: {measures.peak_gigabytes():.2f} GB\n")

    for number, (system, rows, found) in enumerate(runs):
        texts = [row["text"] for row in found]
        figures = (measures.summary if summaries else measures.paraphrase)(rows, texts)
        if options.judge:
            figures |= measures.judged(rows, texts, mutual=not summaries)
        figures["% from chains"] = 100 * mean(row.get("new", 0) for row in found)
        figures["% warned"] = 100 * mean(bool(row.get("warnings")) for row in found)
        figures["median s"] = median(row.get("seconds", 0) for row in found)
        if not number:
            print(
                "| data | system |", " | ".join(figures), "|\n" + "|---" * (len(figures) + 2) + "|"
            )
        cells = (system.data, system.name, *(f"{value:.2f}" for value in figures.values()))
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
