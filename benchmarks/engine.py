"""The engine's own time beside the model's, and how the time grows with the text.

    python benchmarks/engine.py [--rounds 3]

One beam writes 20 words, and then 200, under five rules. The time includes the tables and the
lookahead, but not loading the model or making its bigram, which are done once.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import median
from typing import Any
from unittest import mock

import numpy as np
from experiment import print_table

import cgmh
from cgmh.factors.target import bind
from cgmh.lm.options import LARGE_MODEL
from cgmh.lm.transformers import token_tree
from cgmh.sampling.modes import find_modes
from cgmh.search.steered import Beam
from cgmh.text.rendering import render

KEYWORDS = [("harbour", "lantern"), ("orchard", "ladder"), ("glacier", "camera")]


@contextmanager
def timed_passes(seconds: list[float]) -> Iterator[None]:
    """A pass gathers the earlier keys and values, and runs the decoder and the output layer."""

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any) -> Any:
            began, result = time.perf_counter(), function(*arguments)
            seconds.append(time.perf_counter() - began)
            return result

        return run

    with (
        mock.patch.object(token_tree, "read_stem", timed(token_tree.read_stem)),
        mock.patch.object(token_tree.TokenTree, "_compute", timed(token_tree.TokenTree._compute)),
    ):
        yield


def written(lm: cgmh.LanguageModel, words: int, keywords: tuple[str, ...]) -> tuple[float, float]:
    """The seconds in all, and in forward passes."""
    asked = f"Write a story of {words} words, with the words {' and '.join(keywords)}."
    began, passes = time.perf_counter(), list[float]()
    with timed_passes(passes):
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
        (text,) = find_modes(bound, Beam(1, lookahead_weights=[1]), np.random.default_rng(0))[:1]
    print(repr(render(text)), file=sys.stderr)
    return time.perf_counter() - began, sum(passes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lm", default=LARGE_MODEL)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    lm = cgmh.load_lm(options.lm, dtype="int8")
    written(lm, 10, ("dog", "cat"))
    rounds = [KEYWORDS[number % len(KEYWORDS)] for number in range(options.rounds)]
    times = np.array([[written(lm, words, own) for words in (20, 200)] for own in rounds])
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
