"""Whether 8 chains under a transformer mix on keyword targets of 6 to 12 words.

    python benchmarks/keyword_chains.py dog dog,town

Each target gets the time in which plain transformers, in float32 and batches of 100 by 14 tokens,
reads 150,000 tokens. That time covers the tables, the adaptation, the starts and warm-up.
"""

import argparse
import re
import sys
import time

import numpy as np
import torch
import transformers
from experiment import print_table

import cgmh
from cgmh.diagnostics.mixing import mixing
from cgmh.text.words import count_words, split

TOKENS, BATCH, TIMED_BATCHES = 150_000, (100, 14), 4


def allowed_seconds(name: str) -> float:
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    seconds = []
    with torch.inference_mode():
        for _ in range(1 + TIMED_BATCHES):
            began = time.perf_counter()
            model(torch.randint(model.config.vocab_size, BATCH))
            seconds.append(time.perf_counter() - began)
    return TOKENS * float(np.median(seconds[1:])) / np.prod(BATCH)


def statistics(run: cgmh.Run, keywords: list[str]) -> dict[str, np.ndarray]:
    def place(text: str, keyword: str) -> int:
        return count_words(split(re.split(rf"(?i)(?<![^\W_]){keyword}(?![^\W_])", text)[0]))

    texts = run.texts()
    values = {
        "characters": [[*map(len, chain)] for chain in texts],
        "words": [[*map(count_words, chain)] for chain in run.words()],
        "log density": run.log_density,
    }
    for keyword in keywords:
        values[f"place of {keyword}"] = [[place(t, keyword) for t in chain] for chain in texts]
    return {name: np.array(each) for name, each in values.items()}


def measure(
    lm: cgmh.LanguageModel, keywords: list[str], seconds: float, seed: int, **options: object
) -> dict[str, float]:
    target = cgmh.Target(lm.with_fresh_cache(), cgmh.Keywords(keywords), cgmh.Length(6, 12))
    options = {"warmup": 10, "steps": 1000} | options
    began = time.perf_counter()
    run = cgmh.sample(target, chains=8, seed=seed, time_limit=seconds, progress=False, **options)
    seconds = time.perf_counter() - began
    rows = {name: mixing(each, seconds) for name, each in statistics(run, keywords).items()}
    details = (f"{name} {row.r_hat:.3f}/{row.ess:.0f}" for name, row in rows.items())
    print(*keywords, *details, run.acceptance_rate, sep="; ", file=sys.stderr)
    others = [row for name, row in rows.items() if not name.startswith("place")]
    return {
        "s": seconds,
        "draws": run.log_density.size,
        "R-hat": max(row.r_hat for row in rows.values()),
        "ESS": min(row.ess for row in rows.values()),
        "R-hat without the places": max(row.r_hat for row in others),
        "ESS without the places": min(row.ess for row in others),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("keywords", nargs="+", help="each a set, with commas")
    parser.add_argument("--share", type=float, default=1.0, help="of the allowed time to use")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    lm = cgmh.load_lm()
    cgmh.smc(cgmh.Target(lm, cgmh.Length(1, 1)), 1, seed=0)  # fills the model's cache on disk
    allowed = allowed_seconds(lm.name)
    print(f"allowed: {allowed:.0f} s")
    seconds = options.share * allowed
    table = {each: measure(lm, each.split(","), seconds, options.seed) for each in options.keywords}
    print_table("keywords", table)


if __name__ == "__main__":
    main()
