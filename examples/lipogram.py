"""Sentences about a storm without the letter e, from the tiny offline model."""

from collections import Counter
from pathlib import Path

import cgmh

lm = cgmh.load_lm(Path(__file__).parent.parent / "models" / "tiny.arpa")
target = cgmh.Target(
    lm,
    cgmh.Keywords(["storm"]),
    cgmh.Length(4, 12),
    cgmh.Require(lambda text: "e" not in text),
)
print(target.explain("A storm hit town."))

run = cgmh.sample(target, chains=8, steps=500, seed=0)
for text, count in Counter(text for chain in run.texts() for text in chain).most_common(5):
    print(f"{count:5}  {text}")
print(run.acceptance_rate)
