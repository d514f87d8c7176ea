"""Effective samples per second beside plain Python baselines, on one short keyword target.

python benchmarks/effective_samples.py DATA_FOLDER neural
python benchmarks/effective_samples.py DATA_FOLDER 4-gram
"""

import argparse
import math
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from experiment import print_table
from kenlm_loops import Neighbouring, Ngram, OneDrawChain
from paper_method import PaperChain, Remembered, Transformer, Words

import cgmh
from cgmh.diagnostics.mixing import mixing
from cgmh.files import read_lines
from cgmh.text.words import count_words, is_punctuation, straightened

STARTS = ["a dog", "dog food", "Dog Training", "hot dog"]
MIXED = 1.05
TIMED_STEPS = 5  # for each chain

Figures = dict[str, float]
counts = cache(lambda word: not is_punctuation(word))


class Short(NamedTuple):
    """The target: "dog" in `most` words, or one fewer."""

    most: int

    def allows(self, words: Words) -> bool:
        return ("dog" in words or "Dog" in words) and 0 <= self.most - sum(map(counts, words)) <= 1

    def under(self, lm: cgmh.LanguageModel) -> cgmh.Target:
        length = cgmh.Length(self.most - 1, self.most)
        return cgmh.Target(lm.with_fresh_cache(), cgmh.Keywords(["dog"]), length)


def figures(scores: Any, sentences: Sequence[Sequence[Words]], seconds: float) -> Figures:
    """The worst of three statistics. The first tenth of each chain is warm-up."""
    length = cache(count_words)
    place = cache(lambda words: [word.lower() for word in words].index("dog"))
    values = [scores, *([[*map(f, chain)] for chain in sentences] for f in (length, place))]
    rows = [mixing(np.array(each)[:, len(each[0]) // 10 :], seconds) for each in values]
    r_hat, ess = max(row.r_hat for row in rows), min(row.ess for row in rows)
    print(*(f"R-hat {row.r_hat:.3f}, ESS {row.ess:.0f}" for row in rows), sep="; ", file=sys.stderr)
    return {
        "chains": len(sentences),
        "s": seconds,
        "mean log π": rows[0].mean,
        "R-hat": r_hat,
        "ESS": ess,
        "ESS/s": ess / seconds if r_hat < MIXED else math.nan,
    }


def ours(
    lm: cgmh.LanguageModel, short: Short, seconds: float, thin: int = 1, **options: Any
) -> Figures:
    sample = partial(cgmh.sample, init=STARTS, warmup=0, seed=1, progress=False, **options)
    sample(short.under(lm), steps=1)  # compiles
    began = time.perf_counter()
    run = sample(short.under(lm), steps=10**7, thin=thin, time_limit=seconds)
    seconds = time.perf_counter() - began
    return figures(run.log_density, run.words(), seconds)


def looped(
    make: Callable[..., Any], short: Short, seconds: float, thin: int
) -> tuple[list[Any], Any, Any]:
    """The chains, and their scores and sentences."""
    chains = [make(tuple(text.split()), short.allows, seed) for seed, text in enumerate(STARTS)]
    draws, deadline = [], time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        for chain in chains:
            for _ in range(thin):
                chain.step()
        draws.append([(chain.score, chain.words) for chain in chains])
    by_chain = [[*zip(*each, strict=True)] for each in zip(*draws, strict=True)]
    return chains, *zip(*by_chain, strict=True)


def neural(data: Path, short: Short, seconds: float) -> dict[str, Figures]:
    """The baseline's chains get their scores the quick way, and are charged the plain time."""
    lm = cgmh.load_lm()
    plain = Transformer(lm.name)
    chains, *draws = looped(partial(PaperChain, Remembered(plain, lm.log_probs)), short, seconds, 1)
    scored, began = sum(chain.shortlists for chain in chains), time.perf_counter()
    for chain in chains:
        chain.model, chain.shortlists = plain, 0
        while chain.shortlists < TIMED_STEPS:
            chain.step()
    each = (time.perf_counter() - began) / (TIMED_STEPS * len(chains))
    return {
        "the paper's moves, transformers": figures(*draws, scored * each),
        "default": ours(lm, short, seconds, chains=8),
    }


def ngram(data: Path, short: Short, seconds: float) -> dict[str, Figures]:
    corpus = data / "corpus-tatoeba-en.txt"
    with tempfile.TemporaryDirectory() as folder:
        cgmh.train_ngram(corpus, path := Path(folder, "lm.arpa"), order=4)
        lm = cgmh.load_lm(path)
        model = Ngram(path, lm.words)
    near = Neighbouring(lm.split(straightened(line)) for line in read_lines(corpus))
    seen = cgmh.SeenWords()
    one_draw = cgmh.Mixture(cgmh.Replace(seen), cgmh.InsertDelete(seen))
    return {
        "the paper's moves, kenlm": figures(
            *looped(partial(PaperChain, model), short, seconds, 5)[1:], seconds
        ),
        "one draw, kenlm": figures(
            *looped(partial(OneDrawChain, model, near), short, seconds, 100)[1:], seconds
        ),
        "one draw, compiled": ours(
            lm, short, seconds, 100, kernel=one_draw, chains=64, max_length=8
        ),
        "default, compiled": ours(lm, short, seconds, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", choices=["neural", "4-gram"])
    parser.add_argument("--seconds", type=float, help="for each sampler")
    parser.add_argument("--words", type=int, choices=[2, 3], help="default: 2 neural, 3 4-gram")
    options = parser.parse_args()
    measure, words, seconds = (neural, 2, 150) if options.model == "neural" else (ngram, 3, 45)
    table = measure(options.data, Short(options.words or words), options.seconds or seconds)
    unit = next(iter(table.values()))["ESS/s"]
    print_table("sampler", {n: row | {"ratio": row["ESS/s"] / unit} for n, row in table.items()})


if __name__ == "__main__":
    main()
