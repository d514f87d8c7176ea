"""What `sample` costs with its defaults, in tokens that the model reads, pilots included.

    python benchmarks/default_draws.py prompted --lm HuggingFaceTB/SmolLM2-360M-Instruct
    python benchmarks/default_draws.py steered

"prompted" asks a chat model for a sentence with two words, and requires them in 6 to 14 words.
"steered" tilts a review toward one sentiment by a classifier, with `partial=True` and without.
"""

import argparse
import sys
import time
from functools import cache
from typing import Any

import numpy as np
import torch
import transformers
from experiment import print_table
from keyword_chains import statistics

import cgmh
from cgmh.diagnostics.mixing import mixing

PAIRS = "child,library rain,street bread,kitchen phone,battery bird,morning"
REQUEST = 'Write a sentence with the words "{}" and "{}".'
CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
REVIEWS = {
    "The hotel was dirty and the staff were rude.": "POSITIVE",
    "I wasted my money on this phone.": "POSITIVE",
    "The soup arrived cold and late.": "POSITIVE",
    "What a wonderful concert that was!": "NEGATIVE",
    "I love this little bookshop.": "NEGATIVE",
}
WEIGHT = 2.0


def cost(target: cgmh.Target, keywords: list[str], **options: Any) -> dict[str, float]:
    network = target.lm.backend.network
    before, began = network.tokens_forwarded, time.perf_counter()
    run = cgmh.sample(target, progress=False, **options)
    tokens, seconds = network.tokens_forwarded - before, time.perf_counter() - began
    rows = [mixing(each, seconds) for each in statistics(run, keywords).values()]
    print(target.lm.prompt, [chain[-1] for chain in run.texts()], file=sys.stderr)
    found = {
        "exact": run.exact,
        "mixed": run.summary().converged,
        "tokens": tokens,
        "s": seconds,
        "draws": run.log_density.size,
        "R-hat": np.nan if run.exact else max(row.r_hat for row in rows),
        "ESS": run.log_density.size if run.exact else min(row.ess for row in rows),
    }
    print(found, file=sys.stderr)
    return found


def prompted(lm: cgmh.LanguageModel, options: argparse.Namespace) -> None:
    table = {}
    for pair in options.cases or PAIRS.split():
        words = pair.split(",")
        asked = lm.with_prompt([{"role": "user", "content": options.request.format(*words)}])
        target = cgmh.Target(asked, cgmh.Keywords(words), cgmh.Length(6, 14))
        table[pair] = cost(target, words, seed=options.seed)
    print_table("keywords", table)


def steered(lm: cgmh.LanguageModel, options: argparse.Namespace) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(CLASSIFIER)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        CLASSIFIER, dtype=torch.bfloat16
    )

    @cache
    @torch.inference_mode()
    def log_probs(text: str) -> list[float]:
        return (
            model(**tokenizer(text, return_tensors="pt")).logits[0].float().log_softmax(0).tolist()
        )

    table = {}
    for prompt, label in dict(own.split("=") for own in options.cases).items() or REVIEWS.items():
        for partial in (False, True):
            at = model.config.label2id[label]
            score = cgmh.Score(lambda t, at=at: log_probs(t)[at], weight=WEIGHT, partial=partial)
            target = cgmh.Target(lm.with_prompt(prompt), score, cgmh.Length(6, 14))
            row = cost(target, [], steps=options.steps, warmup=5, seed=options.seed)
            row["ESS in 10,000 tokens"] = 10_000 * row["ESS"] / row["tokens"]
            table[f"{prompt} {label.lower()}{', partial' * partial}"] = row
    print_table("prompt", table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["prompted", "steered"])
    parser.add_argument("cases", nargs="*", help="as dog,park or as 'A review.=POSITIVE'")
    parser.add_argument("--lm")
    parser.add_argument("--dtype")
    parser.add_argument("--request", default=REQUEST)
    parser.add_argument("--steps", type=int, default=32, help="for each steered chain")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_intermixed_args()
    lm = cgmh.load_lm(options.lm, dtype=options.dtype)
    lm.subwords().bigram(())  # which is made once for a model, and so counts as loading it
    {"prompted": prompted, "steered": steered}[options.table](lm, options)


if __name__ == "__main__":
    main()
