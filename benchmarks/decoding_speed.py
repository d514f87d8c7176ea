"""Stochastic beam search's time as a ratio to that of transformers' beam search.

    python benchmarks/decoding_speed.py [--tokens 32] [--repeats 5]

Neither may end early, so both write the same number of tokens. docs/benchmarks.md has the columns.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import torch
import transformers

import cgmh

SIZES = (5, 10, 20)
CASES = [
    (
        "google-t5/t5-small",
        transformers.AutoModelForSeq2SeqLM,
        "translate English to French: The storm closed the harbour for two days, and the fishing "
        "boats that had left on Monday had to shelter further up the coast.",
    ),
    ("HuggingFaceTB/SmolLM2-135M", transformers.AutoModelForCausalLM, "Once upon a time"),
]


def medians(runs: list[Callable[[], object]], repeats: int) -> list[float]:
    """The runs take turns, after one round that is not counted."""

    def seconds(run: Callable[[], object]) -> float:
        began = time.perf_counter()
        run()
        return time.perf_counter() - began

    rounds = [[seconds(run) for run in runs] for _ in range(repeats + 1)]
    return [median(times) for times in zip(*rounds[1:], strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=32)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print("model | k | transformers | on the same model object | as cgmh loads it")
    for name, loader, prompt in CASES:
        model = loader.from_pretrained(name, dtype=torch.float32)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        ours = [cgmh.TransformerModel(model, tokenizer), cgmh.load_token_model(name, device="cpu")]
        for lm in ours:
            lm.ends = ()
        for k in SIZES:
            generate = partial(
                model.generate,
                **tokenizer(prompt, return_tensors="pt"),
                num_beams=k,
                num_return_sequences=k,
                min_new_tokens=options.tokens,
                max_new_tokens=options.tokens,
                pad_token_id=0,
            )
            decode = partial(cgmh.decode, prompt, n=k, max_tokens=options.tokens, seed=0)
            runs = [generate, *(partial(decode, lm=lm) for lm in ours)]
            theirs, *times = medians(runs, options.repeats)
            ratios = (f"{seconds / theirs:.2f}" for seconds in times)
            print(name, k, f"1 ({theirs:.2f} s)", *ratios, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
