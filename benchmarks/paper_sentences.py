"""What the paper's method writes in 500 steps, beside the default's sentence.

python benchmarks/paper_sentences.py [--plain]
"""

import argparse
import time

from paper_method import Remembered, Transformer, full_run, joined

import cgmh

KEYWORDS = (
    ["lottery", "scholarships"],
    ["decision", "build", "home"],
    ["attempt", "copy", "painting", "denounced"],
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plain", action="store_true", help="score in transformers: an hour more")
    plain = parser.parse_args().plain
    lm = cgmh.load_lm()
    model = Transformer(lm.name) if plain else Remembered(Transformer(lm.name), lm.log_probs)
    print("| keywords | the paper's method | its seconds | default |\n|---|---|---|---|")
    for keywords in KEYWORDS:
        began = time.perf_counter()
        theirs = joined(full_run(model, keywords, steps=500, seed=0)[-1])
        seconds = time.perf_counter() - began
        ours = cgmh.keywords_to_sentence(keywords, lm=lm, seed=0, progress=False)
        print(f"| {', '.join(keywords)} | {theirs} | {seconds:.0f} | {ours} |", flush=True)


if __name__ == "__main__":
    main()
