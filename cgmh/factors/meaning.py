"""Soft factors for keeping a source's meaning, from an embedding and an entailment model."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from cgmh.errors import InputError
from cgmh.factors.factor import Factor, as_words
from cgmh.lm import embedding, nli
from cgmh.text.rendering import render
from cgmh.text.words import Words, is_punctuation, split


class Similarity(Factor):
    """A soft factor: the cosine between the embeddings of the sentence and `source`, less 1.

    Args:
        source: text of any length. Past what the model reads at once, its parts are averaged.
        by: "sentence" compares whole texts. "mean" and "min" give each word its best cosine to a
            word of the source, and take the average or the least (WVA and WVM in Miao et al. 2019).
        weight: multiplies the score.
        model: a sentence-transformers embedding model, by name or folder.

    Raises:
        InputError: `by` is none of these.
    """

    name = "similarity"
    cost = 50.0
    max_score = 0.0

    def __init__(
        self,
        source: str,
        *,
        by: Literal["sentence", "mean", "min"] = "sentence",
        weight: float = 1.0,
        model: str = embedding.EMBEDDING_MODEL,
    ) -> None:
        if by not in ("sentence", "mean", "min"):
            raise InputError(f"by must be 'sentence', 'mean' or 'min', not {by!r}")
        self._source, self._by, self._model = source, by, model
        self.weight = weight
        self._cosines: dict[str, float] = {}

    def score_batch(self, sentences: Sequence[Words]) -> Sequence[float]:
        units = [self._units(as_words(words)) for words in sentences]
        if new := sorted({unit for group in units for unit in group} - self._cosines.keys()):
            best = embedding.cosines(embedding.embed(new, self._model), self._wanted).max(-1)
            self._cosines |= zip(new, best.tolist(), strict=True)
        combine = np.min if self._by == "min" else np.mean
        return [float(combine([self._cosines[unit] for unit in group])) - 1 for group in units]

    @cached_property
    def _wanted(self) -> np.ndarray:
        return embedding.embed(self._units(split(self._source)), self._model)

    def _units(self, words: Words) -> list[str]:
        single = [word for word in words if not is_punctuation(word)]
        return single if single and self._by != "sentence" else [render(words)]


class Entailment(Factor):
    """A soft factor: the log-probability that `source` entails the sentence.

    Args:
        source: the premise. With the sentence it may have 2,048 tokens under the default model.
        mutual: add the log-probability that the sentence entails `source`.
        least: a probability below which the sentence is ruled out.
        weight: multiplies the score.
        model: a sentence-transformers cross-encoder trained for NLI, by name or folder.

    Raises:
        InputError: `least` is no probability; or, on scoring, the texts are too long.
    """

    name = "entailment"
    cost = 150.0
    max_score = 0.0

    def __init__(
        self,
        source: str,
        *,
        mutual: bool = False,
        least: float = 0.0,
        weight: float = 1.0,
        model: str = nli.ENTAILMENT_MODEL,
    ) -> None:
        if not 0 <= least <= 1:
            raise InputError(f"least is a probability, from 0 to 1, not {least!r}")
        self._source, self._mutual, self._model = render(split(source)), mutual, model
        self._floor = math.log(least) if least else -math.inf
        self.weight = weight
        self._scores = {self._source: 0.0}  # which needs no judge

    def score_batch(self, sentences: Sequence[Words]) -> Sequence[float]:
        texts = [render(split(render(as_words(words)))) for words in sentences]
        new = np.array([text for text in dict.fromkeys(texts) if text not in self._scores], object)
        logs, scores = np.zeros(len(new)), np.zeros(len(new))
        for back in (False, True)[: 1 + self._mutual]:
            open_ = logs >= self._floor  # what fails one way need not be tried the other
            if pairs := [(t, self._source) if back else (self._source, t) for t in new[open_]]:
                logs[open_] += (own := nli.log_entailment(pairs, self._model))
                scores[open_] += self._scaled(own)
        self._scores |= zip(
            new, np.where(logs >= self._floor, scores, -math.inf).tolist(), strict=True
        )
        return [self._scores[text] for text in texts]

    def _scaled(self, log_probs: np.ndarray) -> np.ndarray:
        return log_probs
