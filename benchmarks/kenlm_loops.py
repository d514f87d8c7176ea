"""The n-gram baselines: Python loops around kenlm."""

import heapq
import math
import random
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path

import kenlm
import numpy as np
from paper_method import SHORTLIST, Words

LN10 = math.log(10)


class Ngram:
    """A model for `PaperChain`. It ranks the vocabulary once for each state of the model."""

    def __init__(self, path: Path, vocabulary: Sequence[str]) -> None:
        config = kenlm.Config()
        config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
        self.model, self.vocabulary = kenlm.Model(str(path), config), vocabulary
        self.ranked = cache(self.ranked)

    def scores(self, sentences: Sequence[Words]) -> np.ndarray:
        return LN10 * np.array([self.model.score(" ".join(words)) for words in sentences])

    def likeliest(self, left: Words) -> list[str]:
        state = kenlm.State()
        self.model.BeginSentenceWrite(state)
        for word in left:
            self.model.BaseScore(state, word, state := kenlm.State())
        return self.ranked(state)

    def ranked(self, state: kenlm.State) -> list[str]:
        score, unused = self.model.BaseScore, kenlm.State()
        return heapq.nlargest(SHORTLIST, self.vocabulary, lambda word: score(state, word, unused))


class Counted:
    def __init__(self, counts: Counter[str]) -> None:
        self.counts, self.words, self.sums = counts, [*counts], [*accumulate(counts.values())]
        self.total = self.sums[-1]


class Neighbouring:
    """Like `SeenWords`: words that follow the left one in the corpus, precede the right, or any."""

    def __init__(self, corpus: Iterable[Words]) -> None:
        after, before, every = defaultdict(Counter), defaultdict(Counter), Counter()
        for words in corpus:
            every.update(words)
            for left, word in pairwise(("", *words)):
                after[left][word] += 1
            for word, right in pairwise((*words, "")):
                before[right][word] += 1
        self.after = {word: Counted(counts) for word, counts in after.items()}
        self.before = {word: Counted(counts) for word, counts in before.items()}
        self.every = Counted(every)

    def lists(self, left: Words, right: Words) -> tuple[Counted, Counted, Counted]:
        after = self.after.get(left[-1] if left else "", self.every)
        return after, self.before.get(right[0] if right else "", self.every), self.every


class OneDrawChain:
    """The moves of `Replace` and `InsertDelete`: one word is proposed, and one sentence scored."""

    def __init__(
        self, lm: Ngram, near: Neighbouring, start: Words, allows: Callable, seed: int
    ) -> None:
        self.model, self.near, self.words, self.allows = lm.model, near, start, allows
        self.score = LN10 * self.model.score(" ".join(start))
        self.uniform = random.Random(seed).random

    def step(self) -> None:
        uniform, words = self.uniform, self.words
        move = uniform()
        cuts, adds = move < 0.75, move < 0.5 or move >= 0.75
        at = int(uniform() * (len(words) + (not cuts)))
        left, right = words[:at], words[at + cuts :]
        lists, new = self.near.lists(left, right), ()
        if adds:
            chosen = lists[bisect((0.4, 0.8), uniform())]
            new = (chosen.words[bisect(chosen.sums, uniform() * chosen.total)],)
        if not self.allows(candidate := left + new + right):
            return
        score = LN10 * self.model.score(" ".join(candidate))
        back = chance(lists, words[at]) if cuts else 1
        forth = chance(lists, new[0]) if adds else 1
        if uniform() * forth < back * math.exp(score - self.score):
            self.words, self.score = candidate, score


def chance(lists: tuple[Counted, Counted, Counted], word: str) -> float:
    a, b, c = lists
    return (
        0.4 * (a.counts[word] / a.total + b.counts[word] / b.total) + 0.2 * c.counts[word] / c.total
    )
