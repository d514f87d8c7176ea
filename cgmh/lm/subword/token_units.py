"""A model writing token by token, which lets it spell any word."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import logsumexp

from cgmh.lm.bigram import ClassBigram, Step, estimate_bigram
from cgmh.lm.disk_cache import Arrays, kept_on_disk
from cgmh.lm.subword.vocabulary import Vocabulary, rendered_after
from cgmh.lm.units import Prefix, Subwords
from cgmh.text.words import Words

_TOKENS_A_WORD = 8  # on average over the longest sentence
_CLASSES = 255, 128
_TEXTS, _STEPS = (16, 320), 24
_DIMENSIONS = 768  # of an embedding, which are plenty for clustering
_EFFORT = 4.4e10  # texts times parameters


class TokenUnits(Subwords):
    """A view of a `SubwordModel`. One of the tokens that end a sentence stands for all."""

    def __init__(self, lm: Any) -> None:
        self._lm, self._anchor = lm, lm._conditioning.anchor
        self._vocabulary: Vocabulary = lm._vocabulary
        self._finals = [*lm._finals]
        self.end, self.ends = self._finals[0], self._finals
        pieces = [*self._vocabulary.inner_pieces]
        for token in self._finals:
            pieces[token] = ""
        self.pieces = pieces
        self.kept = lm.shared.setdefault(f"pieces without {self._finals}", {})
        self.max_prefixes = lm.max_prefixes
        self.spaced_start = pieces[self.encode([("a",)])[0][0]].startswith(" ")
        self._fused = self._vocabulary.fused_tokens

    def rows(self, prefixes: Sequence[Prefix]) -> np.ndarray:
        self._lm.counts["prefixes"] += len(prefixes)
        totals, rows = self._lm._scorer.continuations(prefixes)
        rows = self._folded(rows)
        if self._fused:
            texts = self._spelled(prefixes)
            texts = [t.removeprefix(" ") if self._anchor != "a" else t for t in texts]
            rows = self._lm._with_fused_endings(texts, totals, rows, self.end)[1]
        return rows

    def _folded(self, rows: np.ndarray) -> np.ndarray:
        """All ends as one, and a token such as ".\\n" as its mark."""
        ends = logsumexp(rows[:, self._finals], -1)
        for mark, tokens in self._fused.items():
            rows[:, mark] = logsumexp(rows[:, [mark, *tokens]], -1)
            rows[:, tokens] = -np.inf
        rows[:, self._finals] = -np.inf
        rows[:, self.end] = ends
        return rows[:, : len(self.pieces)]

    def encode(self, sentences: Sequence[Words]) -> list[Prefix]:
        texts = [rendered_after(self._anchor, words) for words in sentences]
        return self._vocabulary.encode(self._anchor, texts)

    def decode(self, prefixes: Sequence[Prefix]) -> list[Words]:
        return [self._lm.split(text) for text in self.texts(prefixes)]

    def texts(self, prefixes: Sequence[Prefix]) -> list[str]:
        return [text.removeprefix(" ") for text in self._spelled(prefixes)]

    def _spelled(self, prefixes: Sequence[Prefix]) -> list[str]:
        """Bytes are joined only where tokens share a character."""
        texts = ["".join([self.pieces[token] for token in prefix]) for prefix in prefixes]
        pairs = zip(texts, prefixes, strict=True)
        return [self._vocabulary.decode(own) if "\ufffd" in t else t for t, own in pairs]

    def spellings(self, word: str) -> set[Prefix]:
        return {*self.encode([(word,)]), *self._vocabulary.encode("a", [f" {word}"])}

    def room(self, words: int) -> int:
        return min(_TOKENS_A_WORD * words, self._lm.sentence_room)

    def bigram(self, named: Sequence[int]) -> ClassBigram:
        lm = self._lm
        if "bigram" not in lm.shared:
            key = f"class bigram 1 {_CLASSES} {self._sample_size} {_STEPS}"
            key += f" {lm.identity} {len(self.pieces)} {lm.backend.start_token}"
            arrays = kept_on_disk(key, self._estimate) if lm.revision else self._estimate()
            shares, table = (arrays[name].astype(float) for name in ("shares", "table"))
            lm.shared["bigram"] = ClassBigram(arrays["classes"], shares, table)
        bigram = lm.shared["bigram"]
        if (usual := int(np.argmin(bigram.classes))) != self.end:  # a chat has ends of its own
            order = np.arange(len(self.pieces))
            order[[usual, self.end]] = self.end, usual
            bigram = ClassBigram(bigram.classes[order], bigram.shares[order], bigram.table)
        return bigram.with_own_classes(named)

    @property
    def _sample_size(self) -> int:
        """A larger model writes fewer texts, so that it takes about as long.

        So does an encoder-decoder, whose texts with no source say little.
        """
        most = _TEXTS[1] if self._lm.continues else 2 * _TEXTS[0]
        return int(np.clip(_EFFORT / (self._lm.parameters or _EFFORT), _TEXTS[0], most))

    def _estimate(self) -> Arrays:
        """With no prompt, so that it serves every prompt. An encoder must read something."""
        lm = self._lm.with_prompt("" if self._lm.continues else "a")
        plain = TokenUnits(lm)

        def start() -> Step:
            step = lm._stepper("")
            return lambda texts: plain._folded(step(texts))

        embeddings = lm.backend.embeddings(_DIMENSIONS)
        steps = max(min(_STEPS, lm.sentence_room), 1)
        return estimate_bigram(
            start, plain.end, _CLASSES, self._sample_size, steps, None, embeddings
        )._asdict()
