"""The words that a sentence may use, and their numbers in arrays."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cgmh.text.rendering import render
from cgmh.text.words import Words, is_punctuation

NO_WORD = 0
"""Pads a sentence on the right. In a slot it means "empty"; as the next word, "the end"."""


def padded(size: int, least: int) -> int:
    """Round up to one of a few sizes, so that a new request seldom compiles again."""
    return max(least, 1 << (size - 1).bit_length())


class Lexicon:
    """Numbers distinct words from 1, in the order given.

    Tables over a lexicon have `size` entries, of which those from `len(lexicon)` on are unused.
    While it is `open`, other words are `added` as they appear, with numbers from `size` on. No
    table has those, and no proposal depends on them.
    """

    def __init__(self, words: Iterable[str]) -> None:
        self.words: Words = tuple(dict.fromkeys(("", *words)))
        self.ids = {word: number for number, word in enumerate(self.words)}
        count = len(self.words)
        self.size = padded(count, 8) if count <= 1024 else -(-count // 1024) * 1024
        self.open = True
        self.added: list[str] = []
        self._added_ids: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def counted(self) -> np.ndarray:
        """Whether each word counts towards a sentence's length."""
        return self.table(lambda word: not is_punctuation(word), bool)

    def table(
        self, value: Callable[[str], object], dtype: DTypeLike, fill: float = 0
    ) -> np.ndarray:
        """`value` of every word, by number. "No word" and the unused entries get `fill`."""
        table = np.full(self.size, fill, dtype)
        table[1 : len(self)] = [value(word) for word in self.words[1:]]
        return table

    def number(self, word: str) -> int:
        if (number := self.ids.get(word, self._added_ids.get(word))) is None:
            if not self.open:
                raise KeyError(word)
            self.add([word])
            return self._added_ids[word]
        return number

    def add(self, words: Iterable[str]) -> None:
        for word in words:
            self._added_ids[word] = self.size + len(self.added)
            self.added.append(word)

    def encode(self, sentences: Sequence[Sequence[str]], width: int) -> np.ndarray:
        ids = np.full((len(sentences), width), NO_WORD, np.int32)
        for row, words in zip(ids, sentences, strict=True):
            row[: len(words)] = [*map(self.number, words)]
        return ids

    def encode_padded(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        """`encode` into one of a few shapes, with empty rows below."""
        rows = [*sentences, *[()] * (padded(len(sentences), 32) - len(sentences))]
        return self.encode(rows, padded(max(map(len, rows)), 32))

    def decode(self, ids: ArrayLike) -> list[Words]:
        words, added, size = self.words, self.added, self.size
        return [
            tuple([words[i] if i < size else added[i - size] for i in row if i])
            for row in np.asarray(ids).tolist()
        ]

    def texts(self, ids: ArrayLike) -> Any:
        """Each sentence on the last axis as text, in nested lists for the other axes."""
        ids = np.asarray(ids)
        texts = [render(words) for words in self.decode(ids.reshape(-1, ids.shape[-1]))]
        return np.array(texts, object).reshape(ids.shape[:-1]).tolist()
