"""The engine's own time beside the model's, and how the time grows with the text.

    python benchmarks/engine.py [--rounds 3]

One beam writes 20 words, and then 200, under five rules. The time includes the tables and the
lookahead, but not loading the model or making its bigram, which are done once.
"""

import argparse
import sys
import time
from statistics import median

import numpy as np
from experiment import print_table
from speed import Stopwatch

import cgmh
from cgmh.factors.target import bind
from cgmh.lm.options import LARGE_MODEL
from cgmh.sampling.modes import Modes
from cgmh.search.steered import Beam
from cgmh.text.rendering import render

KEYWORDS = [("harbour", "lantern"), ("orchard", "ladder"), ("glacier", "camera")]


def written(
    lm: cgmh.LanguageModel, words: int, keywords: tuple[str, ...], watch: Stopwatch
) -> tuple[float, float]:
    """The seconds in all, and in forward passes."""
    asked = f"Write a story of {words} words, with the words {' and '.join(keywords)}."
    watch.seconds, began = 0.0, time.perf_counter()
    rules = [
        cgmh.Length(words * 9 // 10, words),
        cgmh.Keywords(keywords),
        cgmh.Banned(["very", "suddenly"]),
        cgmh.WordLength(12),
        cgmh.Regex(r"[A-Z][A-Za-z']*([,.]?( |\n\n)[A-Za-z']+)*\."),
    ]
    bound = bind(cgmh.Target(lm.with_prompt([{"role": "user", "content": asked}]), *rules), ())
    bound.max_length = 2 * words
    bound.look_ahead_roughly()
    (text,) = Modes(bound, np.random.default_rng(0)).find(Beam(1, lookahead_weights=[1]))[:1]
    print(repr(render(text)), file=sys.stderr)
    return time.perf_counter() - began, watch.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lm", default=LARGE_MODEL)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    lm, watch = cgmh.load_lm(options.lm, dtype="int8"), Stopwatch()
    written(lm, 10, ("dog", "cat"), watch)
    rounds = [KEYWORDS[number % len(KEYWORDS)] for number in range(options.rounds)]
    times = np.array([[written(lm, words, own, watch) for words in (20, 200)] for own in rounds])
    totals, passes = times.transpose(2, 1, 0)
    table = {
        f"{words} words": {
            "s": median(totals[at]),
            "ratio": median(totals[at] / totals[0]),
            "% outside passes": median(100 * (1 - passes[at] / totals[at])),
        }
        for at, words in enumerate((20, 200))
    }
    print_table("text", table)


if __name__ == "__main__":
    main()
