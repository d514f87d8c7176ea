"""The baseline: the moves of CGMH (Miao et al. 2019) in a Python loop.

A chain replaces, inserts or deletes a word at each step. It draws the word from the posterior over
the 100 that the model ranks highest after the left side, which means scoring 100 whole sentences.
"""

import math
import random
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Protocol

import numpy as np

Words = tuple[str, ...]
SHORTLIST = 100
MARKS = (".", "!", "?", ",", ";", ":")


class Model(Protocol):
    def scores(self, sentences: Sequence[Words]) -> np.ndarray:
        """Each sentence's log-probability, its end included."""

    def likeliest(self, left: Words) -> list[str]:
        """The shortlist for the word after `left`."""


class PaperChain:
    """As published, it adds the current word to the shortlist, so it is not quite exact."""

    def __init__(
        self,
        model: Model,
        start: Words,
        allows: Callable[[Words], bool],
        seed: int,
        fewest: int = 1,
    ) -> None:
        self.model, self.words, self.allows, self.fewest = model, start, allows, fewest
        self.score = float(model.scores([start])[0])
        self.shortlists = 0
        """How many it has scored. A move that the constraints rule out scores none."""
        self.rng = random.Random(seed)

    def step(self) -> None:
        self.rng.choice((self.replace, self.insert, self.delete))()

    def replace(self) -> None:
        at = self.rng.randrange(len(self.words))
        left, word, right = self.words[:at], self.words[at], self.words[at + 1 :]
        if self.allows((*left, "other", *right)):
            sentences, scores, posterior = self.posterior(left, right, word)
            chosen = self.draw(posterior)
            self.words, self.score = sentences[chosen], scores[chosen]

    def insert(self) -> None:
        at = self.rng.randrange(len(self.words) + 1)
        left, right = self.words[:at], self.words[at:]
        if self.allows((*left, "other", *right)):
            sentences, scores, posterior = self.posterior(left, right)
            chosen = self.draw(posterior)
            self.accept(sentences[chosen], scores[chosen], -posterior[chosen])

    def delete(self) -> None:
        at = self.rng.randrange(len(self.words))
        left, word, right = self.words[:at], self.words[at], self.words[at + 1 :]
        if len(self.words) > self.fewest and self.allows(left + right):
            posterior = self.posterior(left, right, word)[2]
            self.accept(left + right, self.model.scores([left + right])[0], posterior[0])

    def posterior(
        self, left: Words, right: Words, *current: str
    ) -> tuple[list[Words], np.ndarray, np.ndarray]:
        """The candidates, the current one first, with their scores and log posterior."""
        self.shortlists += 1
        words = dict.fromkeys([*current, *self.model.likeliest(left)])
        sentences = [s for word in words if self.allows(s := (*left, word, *right))]
        scores = self.model.scores(sentences)
        return sentences, scores, scores - np.logaddexp.reduce(scores)

    def draw(self, log_probs: np.ndarray) -> int:
        sums = np.exp(log_probs).cumsum()
        return int(sums.searchsorted(self.rng.random() * sums[-1]))

    def accept(self, words: Words, score: float, log_ratio: float) -> None:
        if self.rng.random() < math.exp(min(score - self.score + log_ratio, 0)):
            self.words, self.score = words, score


class Transformer:
    """Plain transformers in float32: one padded batch for a step's candidates."""

    def __init__(self, name: str) -> None:
        import torch
        from transformers import AutoModelForCausalLM, AutoTokenizer

        torch.set_grad_enabled(False)
        self.model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.tokenizer.pad_token = self.tokenizer.eos_token
        pieces = self.tokenizer.batch_decode([[token] for token in range(len(self.tokenizer))])
        self.ends = [self.tokenizer.eos_token_id]
        self.ends += [token for token, piece in enumerate(pieces) if piece.startswith("\n")]
        words = {piece[1:] for piece in pieces if piece[:1] == " " and piece[1:].isalpha()}
        self.pieces = [piece.strip() for piece in pieces]
        self.opening = torch.tensor([t for t, piece in enumerate(pieces) if piece in words])
        self.inner = torch.tensor(
            [t for t, p in enumerate(pieces) if p in MARKS or (p[:1] == " " and p[1:] in words)]
        )

    def scores(self, sentences: Sequence[Words]) -> np.ndarray:
        batch = self.encode(sentences)
        ids, mask = batch.input_ids, batch.attention_mask
        log_probs = self.model(**batch, use_cache=False).logits.log_softmax(-1)
        words = (log_probs[:, :-1].gather(-1, ids[:, 1:, None])[..., 0] * mask[:, 1:]).sum(-1)
        end = log_probs[range(len(ids)), mask.sum(-1) - 1][:, self.ends].logsumexp(-1)
        return (words + end).double().numpy()

    def likeliest(self, left: Words) -> list[str]:
        logits = self.model(**self.encode([left]), use_cache=False, logits_to_keep=1).logits[0, -1]
        tokens = self.inner if left else self.opening
        return [self.pieces[token] for token in tokens[logits[tokens].topk(SHORTLIST).indices]]

    def encode(self, sentences: Sequence[Words]) -> Any:
        texts = [self.tokenizer.bos_token + joined(words) for words in sentences]
        return self.tokenizer(texts, padding=True, add_special_tokens=False, return_tensors="pt")


class Remembered:
    """The same scores sooner, for runs too long to wait for. It is never what is timed.

    `scores` is a quicker way to the plain model's, and no sentence is scored twice.
    """

    def __init__(self, plain: Model, scores: Callable[[Sequence[Words]], np.ndarray]) -> None:
        self.likeliest, self._scores = cache(plain.likeliest), scores
        self._known: dict[Words, float] = {}

    def scores(self, sentences: Sequence[Words]) -> np.ndarray:
        if new := [words for words in sentences if words not in self._known]:
            self._known.update(zip(new, self._scores(new), strict=True))
        return np.array([self._known[words] for words in sentences])


def joined(words: Words) -> str:
    return "".join(word if word in MARKS else f" {word}" for word in words).lstrip()


def keyword_chain(model: Model, start: Words, keywords: Sequence[str], seed: int) -> PaperChain:
    """It deletes nothing from a sentence of seven words, or it would keep to the bare keywords."""
    return PaperChain(model, start, set(keywords).issubset, seed, fewest=7)


def full_run(model: Model, keywords: Sequence[str], steps: int, seed: int) -> list[Words]:
    """The sentence after each step that scored a shortlist, and last the answer: the least
    perplexing after the first fifth.
    """
    chain, visited = keyword_chain(model, tuple(keywords), keywords, seed), {}
    while chain.shortlists < steps:
        chain.step()
        visited[chain.shortlists] = chain.score / (len(chain.words) + 1), chain.words
    late = [entry for step, entry in visited.items() if step > steps / 5]
    return [*(words for _, words in visited.values()), max(late)[1]]
