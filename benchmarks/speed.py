"""A keyword run under SmolLM2-135M beside the paper's method, and its share of time in the model.

python benchmarks/speed.py DATA_FOLDER [--rows 5]

The paper's 500 steps are estimated from 10, taken from a sentence as long as the default's answer.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from statistics import mean, median
from typing import Any

from experiment import json_rows, print_table
from paper_method import Transformer, keyword_chain

import cgmh
from cgmh.lm.transformers import token_tree
from cgmh.text.english.inflection import inflections

PAPER_STEPS, TIMED_STEPS = 500, 10


class Stopwatch:
    """Adds up the time in a tree's passes: the decoder, the output layer and its softmax."""

    def __init__(self) -> None:
        self.seconds = 0.0
        token_tree.TokenTree._compute = self.timed(token_tree.TokenTree._compute)
        token_tree.read_stem = self.timed(token_tree.read_stem)

    def timed(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            began = time.perf_counter()
            result = function(*arguments)
            self.seconds += time.perf_counter() - began
            return result

        return call


def paper_seconds(model: Transformer, words: tuple[str, ...], keywords: list[str]) -> float:
    forms = {form for keyword in keywords for form in inflections(keyword)}
    chain = keyword_chain(model, words, [w for w in words if w.lower() in forms], seed=0)
    began = time.perf_counter()
    while chain.shortlists < TIMED_STEPS:
        chain.step()
    return (time.perf_counter() - began) * PAPER_STEPS / TIMED_STEPS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=5)
    options = parser.parse_args()
    rows = json_rows(options.data / "keywords-commongen-dev.jsonl")[: options.rows]

    lm, watch, table = cgmh.load_lm(), Stopwatch(), {}
    plain = Transformer(lm.name)
    cgmh.keywords_to_sentence(["warm", "up"], lm=lm, inflect=True, seed=0, progress=False)
    for keywords in (row["keywords"] for row in rows):
        watch.seconds, began = 0.0, time.perf_counter()
        result = cgmh.keywords_to_sentence(keywords, lm=lm, inflect=True, seed=0, progress=False)
        seconds = time.perf_counter() - began
        paper = paper_seconds(plain, result.sentences[0].words, keywords)
        table[", ".join(keywords)] = {
            "default, s": seconds,
            "% in passes": 100 * watch.seconds / seconds,
            "the paper's, s": paper,
            "ratio": paper / seconds,
        }
    columns = {name: [row[name] for row in table.values()] for name in next(iter(table.values()))}
    for average in (mean, median):
        table[average.__name__] = {name: average(values) for name, values in columns.items()}
    print_table("keywords", table)


if __name__ == "__main__":
    main()
