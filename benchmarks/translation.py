"""What the two experiments with t5-small share: the rows, BLEU, and a record to resume from."""

import argparse
import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from sacrebleu.metrics import BLEU
from tqdm import tqdm

import cgmh
from cgmh.files import read_lines

MODEL = "google-t5/t5-small"
Row = dict[str, Any]

_BLEU = BLEU(effective_order=True)


def parser_for(description: str | None, plot: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("--plot", type=Path, default=Path(__file__).parents[1] / "docs" / plot)
    parser.add_argument("--record", type=Path, help="keep results here, and reuse those it has")
    return parser


def read_rows(folder: Path) -> list[Row]:
    return [json.loads(line) for line in read_lines(folder / "translate-wmt14-en-fr.jsonl")]


@cache
def _model() -> cgmh.TokenModel:
    return cgmh.load_token_model(MODEL)


def translate(row: Row, **settings: Any) -> cgmh.Decoded:
    prompt = "translate English to French: " + row["source"]
    longest = 4 * len(row["source"].split()) + 16
    return cgmh.decode(prompt, lm=_model(), max_tokens=longest, **settings)


def bleu(text: str, row: Row) -> float:
    return _BLEU.sentence_score(text, row["references"]).score


def run_all(jobs: Sequence[Row], work: Callable[..., Any], record: Path | None) -> list[Any]:
    """`work(**job)` for each job."""
    lines = record.read_text().splitlines() if record and record.exists() else []
    done = dict(map(json.loads, lines))
    for job in tqdm(jobs):
        if (name := json.dumps(job)) not in done:
            done[name] = work(**job)
            if record:
                with record.open("a") as file:
                    print(json.dumps([name, done[name]]), file=file)
    return [done[json.dumps(job)] for job in jobs]
