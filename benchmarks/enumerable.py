"""The default model on a pattern whose texts can be listed: chains and `smc` beside the truth.

python benchmarks/enumerable.py
"""

import argparse
import itertools
from collections import Counter

import numpy as np
from experiment import print_table
from scipy.special import logsumexp, softmax

import cgmh
from cgmh.text.rendering import render

PLACES = (
    ("The", "My", "Our", "Tolkien's"),
    ("dog", "sister", "team", "archaeologist"),
    ("has", "found", "photographed"),
    ("2", "17", "many", "no"),
    ("friends", "bones", "zebras"),
)
CHAINS, REPEATS = 8, 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=250)
    options = parser.parse_args()
    lm = cgmh.load_lm()
    pattern = " ".join(f"({'|'.join(words)})" for words in PLACES) + r"\."
    target = cgmh.Target(lm, cgmh.Regex(pattern))
    sentences = [(*words, ".") for words in itertools.product(*PLACES)]
    scores = lm.log_probs(sentences)
    exact = softmax(scores)

    run = cgmh.sample(target, chains=CHAINS, steps=options.steps, warmup=10, thin=2, seed=0)
    counts = Counter(itertools.chain(*run.texts()))
    found = np.array([counts[render(words)] for words in sentences]) / counts.total()
    independent = np.random.default_rng(0).multinomial(counts.total(), exact, 1000) / counts.total()
    noise = np.abs(independent - exact).sum(1) / 2
    row = {"texts": len(sentences), "draws": counts.total(), "TV": np.abs(found - exact).sum() / 2}
    row |= {"TV of independent draws": noise.mean(), "its s.d.": noise.std()}
    print_table("", {"sample": row})

    errors = [cgmh.smc(target, seed=seed).log_z - logsumexp(scores) for seed in range(REPEATS)]
    print(f"\nlog Z is {logsumexp(scores):.2f}; smc's errors, by seed:", np.round(errors, 2))


if __name__ == "__main__":
    main()
