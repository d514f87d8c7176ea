"""Draws under a chat model, beside rejection sampling with transformers' `generate`.

    python benchmarks/rejection.py [--texts 1200]

Rejection uses none of cgmh's code. Errors are standard errors: over its texts, over independent
runs of `smc`, and over the chains of `sample`. The prompts get short answers, so that rejection
keeps enough of them.
"""

import argparse
import re
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from experiment import print_table

import cgmh

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MAX_CHARS, MAX_TOKENS, BATCH = 70, 32, 100
ONE_LINE = "Rewrite more simply: The canine is slumbering in the garden."
TWO_LINES = "Rewrite these two lines more simply:\n- The canine slumbers.\n- The feline dines."


class Case(NamedTuple):
    prompt: str
    factor: cgmh.Factor
    meets: Callable[[str], Any]


def words(text: str) -> list[str]:
    return [chunk.strip('.,!?;:"()') for chunk in text.split() if re.search(r"\w", chunk)]


CASES = {
    "keyword": Case(ONE_LINE, cgmh.Keywords(["dog"]), lambda t: {"dog", "Dog"} & {*words(t)}),
    "length": Case(ONE_LINE, cgmh.Length(8, 12), lambda text: 8 <= len(words(text)) <= 12),
    "two lines": Case(TWO_LINES, cgmh.Regex(r".+\n.+"), re.compile(r".+\n.+").fullmatch),
}
STATISTICS: dict[str, Callable[[str], float]] = {
    "characters": len,
    "words": lambda text: len(words(text)),
    "% with sleeps": lambda text: 100 * ("sleeps" in text),
}


@cache
@torch.inference_mode()
def generated(prompt: str, count: int) -> list[str]:
    """A text that has not ended is too long to be accepted, and is left empty."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype="float32")
    messages = [{"role": "user", "content": prompt}]
    inputs = tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, return_tensors="pt"
    )
    options = {"do_sample": True, "top_k": 0, "top_p": 1, "temperature": 1}
    torch.manual_seed(0)
    texts = []
    for _ in range(count // BATCH):
        rows = model.generate(
            **inputs, **options, max_new_tokens=MAX_TOKENS, num_return_sequences=BATCH
        )
        for text in tokenizer.batch_decode(rows[:, inputs["input_ids"].shape[1] :]):
            end = r"<\|im_end\|>" if prompt == TWO_LINES else r"<\|im_end\|>|\n"
            written, *ended = re.split(end, text)
            texts.append(written * bool(ended))
    return texts


def mean_and_error(values: Any) -> tuple[float, float]:
    return float(np.mean(values)), float(np.std(values, ddof=1) / np.sqrt(len(values)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=int, default=1200, help="that `generate` writes")
    parser.add_argument("--runs", type=int, default=8, help="of smc, and chains of sample")
    options, table = parser.parse_args(), {}
    lm = cgmh.load_lm(MODEL)
    for name, (prompt, factor, meets) in CASES.items():
        texts = generated(prompt, options.texts)
        kept = [bool(0 < len(text) <= MAX_CHARS and meets(text)) for text in texts]
        asked = lm.with_prompt([{"role": "user", "content": prompt}])
        target = cgmh.Target(asked, factor, cgmh.Characters(1, MAX_CHARS))
        runs = [cgmh.smc(target, 96, seed=seed) for seed in range(options.runs)]
        masses = np.exp([run.log_z for run in runs])
        chains = cgmh.sample(target, chains=options.runs, steps=24, seed=0, progress=False).texts()
        figures = {"% accepted": [100 * np.array(kept), 100 * masses]}
        for label, statistic in STATISTICS.items():
            means = np.array([run.weights @ [*map(statistic, run.texts)] for run in runs])
            pooled = np.average(means, weights=masses)
            figures[label] = [
                [statistic(text) for text, own in zip(texts, kept, strict=True) if own],
                pooled + (means - pooled) * masses / masses.mean(),
                [np.mean([*map(statistic, chain)]) for chain in chains],
            ]
        for label, values in figures.items():
            (truth, error), *ours = map(mean_and_error, values)
            row = {"rejection": truth, "±": error}
            for sampler, (mean, own) in zip(
                ("smc", "sample"), [*ours, (np.nan,) * 2], strict=False
            ):
                row |= {sampler: mean, f"z of {sampler}": (mean - truth) / np.hypot(error, own)}
            table[f"{name}: {label}"] = row
    print_table("figure", table)


if __name__ == "__main__":
    main()
