"""A model seen as writing one unit at a time: a word of a lexicon, or a token."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cgmh.lm.base import LanguageModel
from cgmh.lm.bigram import ClassBigram, estimate_bigram
from cgmh.mcmc.arrays import in_numpy
from cgmh.text.lexicon import NO_WORD, Lexicon
from cgmh.text.words import Words

Prefix = tuple[int, ...]

_OWN_CLASSES, _SHARED_CLASSES, _LEADS = 90, 16, 160
_TEXTS, _STEPS = 16, 12


class Units(ABC):
    pieces: Sequence[str]
    """Each unit's text. It is empty for the end, for `fragments`, and for what no text has."""
    fragments: Mapping[int, bytes] = {}
    """The units that have only a part of some character."""
    kept: dict[str, Any]
    """For what is worked out from the pieces."""
    end: int
    ends: Sequence[int]
    """The model's own tokens that `end` stands for."""
    max_prefixes: int = 1 << 16
    """How many sentences the model can have under way."""

    @abstractmethod
    def rows(self, prefixes: Sequence[Prefix]) -> np.ndarray:
        """For each, the log-probability of every unit after it. They may be estimates.

        The caller may overwrite them.
        """

    @abstractmethod
    def encode(self, sentences: Sequence[Words]) -> list[Prefix]:
        """The units that each was written in, or else its canonical ones."""

    @abstractmethod
    def decode(self, prefixes: Sequence[Prefix]) -> list[Words]:
        """The inverse of `encode`. It is empty for what is no text, such as half a character."""

    @abstractmethod
    def max_units(self, words: int) -> int:
        """The most units in a sentence of that many words."""

    @abstractmethod
    def bigram(self, named: Sequence[int]) -> ClassBigram:
        """In which each of the `named` units has a class to itself."""


class Subwords(Units):
    """Tokens. A piece has the space before it, if there is one."""

    spaced_start: bool
    """Whether a sentence's first token has a space too."""

    @abstractmethod
    def spellings(self, word: str) -> set[Prefix]:
        """Its tokens at the start of a sentence, and after a space."""


class WordUnits(Units):
    end, ends = NO_WORD, (NO_WORD,)

    def __init__(self, lm: LanguageModel, lexicon: Lexicon) -> None:
        self._lm, self._lexicon, self.pieces = lm, lexicon, lexicon.words
        self.kept = lexicon.kept
        self._rows = lm._proposal_rows(lexicon)
        self.max_prefixes = min(lm.max_prefixes, (1 << 26) // len(lexicon))

    def rows(self, prefixes: Sequence[Prefix]) -> np.ndarray:
        self._lm.counts["prefixes"] += len(prefixes)
        with in_numpy():  # a table model compiles nothing for these few
            rows = self._rows(self.decode(prefixes))
        return np.array(rows[:, : len(self.pieces)], np.float32)

    def encode(self, sentences: Sequence[Words]) -> list[Prefix]:
        return [
            tuple(self._lexicon.ids.get(word, NO_WORD) for word in words) for words in sentences
        ]

    def decode(self, prefixes: Sequence[Prefix]) -> list[Words]:
        return [tuple(self.pieces[unit] for unit in prefix) for prefix in prefixes]

    def max_units(self, words: int) -> int:
        return words

    def bigram(self, named: Sequence[int]) -> ClassBigram:
        """It takes a few hundred rows, so it is made for each lexicon and prompt."""

        def step(texts: np.ndarray) -> np.ndarray:
            ends = [np.flatnonzero(text == self.end).max(initial=-1) for text in texts]
            return self.rows([tuple(t[e + 1 :].tolist()) for t, e in zip(texts, ends, strict=True)])

        ids = self._lexicon.ids
        leads = self._lm.leads([self.pieces[unit] for unit in named], _LEADS)
        chances = {(ids[a], ids[b]): chance for (a, b), chance in leads.items() if a in ids}
        named = [*named, *(lead for lead, _ in chances)]
        sizes = _OWN_CLASSES, _SHARED_CLASSES
        bigram = estimate_bigram(lambda: step, self.end, sizes, _TEXTS, _STEPS, named)
        for pair, chance in chances.items():  # as if there were no gap
            bigram.table[tuple(bigram.classes[[*pair]])] += chance
        return bigram._replace(table=bigram.table / bigram.table.sum(1, keepdims=True))
