"""A factor, a word proposal and a kernel of your own, and the check that the kernel is exact."""

from itertools import pairwise
from pathlib import Path

import numpy as np

import cgmh

Words = tuple[str, ...]
lm = cgmh.load_lm(Path(__file__).parent.parent / "models" / "tiny.arpa")


class Alliteration(cgmh.Factor):
    """Two nats for each pair of neighbouring words that begin alike."""

    def score(self, words: Words) -> float:
        return 2.0 * sum(a != b and a[0].lower() == b[0].lower() for a, b in pairwise(words))


class SameInitial(cgmh.WordProposal):
    """Words that begin like a neighbour of the gap."""

    def weights(self, left: Words, right: Words) -> dict[str, float]:
        initials = {word[0].lower() for word in left[-1:] + right[:1]}
        return {word: 1.0 for word in lm.words if word[0].lower() in initials}


def rotate(rng: np.random.Generator, words: Words) -> tuple[Words, float]:
    """Move the first words to the end. The way back is as likely, so the log ratio is 0."""
    cut = rng.integers(len(words))
    return words[cut:] + words[:cut], 0.0


target = cgmh.Target(lm, Alliteration(), cgmh.Length(3, 8))
kernel = cgmh.Mixture(cgmh.GumbelGibbs(SameInitial()), cgmh.Edit(rotate, "rotate"))

check = cgmh.check_kernel(kernel, target, words=["The", "dog", "door", "."], chains=3000)
print(check)
assert check.passed

run = cgmh.sample(target, init="The dog sat by the door.", kernel=kernel, steps=200, seed=0)
print(*(chain[-1] for chain in run.texts()), sep="\n")
