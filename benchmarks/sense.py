"""Whether sentences make sense, by a judge that no job consults.

    python benchmarks/sense.py OUTPUT.jsonl [OUTPUT.jsonl ...]

Each file has a `text` on every row. It downloads Flan-T5-large, which is 3 GB.
"""

import argparse
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from experiment import json_rows, print_table
from scipy.special import expit

JUDGE = "google/flan-t5-large"
QUESTIONS = (
    "{}\nDoes this sentence make sense? yes or no",
    "Is the following sentence plausible according to common sense?\n{}\nyes or no",
)
_BATCH = 32


@cache
def _judge() -> tuple[Any, Any]:
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(JUDGE)
    return model, transformers.AutoTokenizer.from_pretrained(JUDGE)


def log_odds(texts: Sequence[str]) -> np.ndarray:
    """Of "yes" against "no", averaged over the questions."""
    model, tokenizer = _judge()
    yes, no = (tokenizer(word).input_ids[0] for word in ("yes", "no"))
    asked, odds = [question.format(text) for question in QUESTIONS for text in texts], []
    for first in range(0, len(asked), _BATCH):
        batch = tokenizer(asked[first : first + _BATCH], return_tensors="pt", padding=True)
        with torch.inference_mode():
            start = torch.zeros(len(batch.input_ids), 1, dtype=torch.long)
            logits = model(**batch, decoder_input_ids=start).logits[:, 0]
        odds += (logits[:, yes] - logits[:, no]).tolist()
    return np.reshape(odds, (len(QUESTIONS), -1)).mean(0)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("outputs", type=Path, nargs="+")
    parser.add_argument("--rows", type=int)
    options = parser.parse_args()
    files = {p: [row["text"] for row in json_rows(p)][: options.rows] for p in options.outputs}
    distinct = sorted({text for texts in files.values() for text in texts}, key=len)
    chances = dict(zip(distinct, 100 * expit(log_odds(distinct)), strict=True))
    sense = {str(path): np.mean([*map(chances.get, texts)]) for path, texts in files.items()}
    print_table("output", {name: {"sense": value} for name, value in sense.items()})


if __name__ == "__main__":
    main()
