"""A model writing token by token, which lets it spell any word."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from cgmh.lm.bigram import ClassBigram, Step, estimate_bigram
from cgmh.lm.disk_cache import Arrays, kept_on_disk, shipped
from cgmh.lm.subword.vocabulary import Vocabulary, rendered_after
from cgmh.lm.units import Prefix, Subwords
from cgmh.text.rendering import render, words_of
from cgmh.text.words import Words

_TOKENS_A_WORD = 8  # on average over the longest sentence
_CLASSES = 255, 128
_TEXTS, _STEPS = (16, 320), 24
_DIMENSIONS = 768  # of an embedding, which are plenty for clustering
_EFFORT = 4.4e10  # texts times parameters


class TokenUnits(Subwords):
    """A view of a `SubwordModel`. One of the tokens that end a sentence stands for all."""

    def __init__(self, lm: Any) -> None:
        self._lm = lm
        self._vocabulary: Vocabulary = lm._vocabulary
        self._finals = [*lm._finals]
        self.end, self.ends = self._finals[0], self._finals
        self.kept = lm.shared.setdefault(("tokens", lm.multiline, *self._finals), {})
        if not self.kept:
            pieces = [*self._vocabulary.inner_pieces]
            for token in {*self._finals, *(() if lm.multiline else self._vocabulary.with_breaks)}:
                pieces[token] = ""
            self.kept["pieces"] = pieces
        self.pieces = self.kept["pieces"]
        fragments = self._vocabulary.fragments.items()
        self.fragments = {t: own for t, own in fragments if lm.multiline or b"\n" not in own}
        self.max_prefixes, self.spaced_start = lm.max_prefixes, lm._spaced_start

    def rows(self, prefixes: Sequence[Prefix]) -> np.ndarray:
        self._lm.counts["prefixes"] += len(prefixes)
        totals, rows = self._lm._scorer.continuations(prefixes)
        return self._lm._with_fused_endings(totals, self._folded(rows), self.end, prefixes)[1]

    def exact_rows(self, prefixes: Sequence[Prefix]) -> np.ndarray:
        """The model's own rows, in which every token that `ended` knows has its own entry."""
        self._lm.counts["prefixes"] += len(prefixes)
        return self._lm._scorer.continuations(prefixes)[1][:, : len(self.pieces)]

    @cached_property
    def irregular(self) -> np.ndarray:
        """The tokens that may be written though they have no piece."""
        return np.array([*self.fragments, *self._vocabulary.with_breaks], int)

    def ended(self, prefix: Prefix, token: int) -> Words | None:
        """The text, if `token` ends one. One that ends in ".\\n" is spelt as it is scored."""
        lm, vocabulary = self._lm, self._vocabulary
        if token in self._finals:
            return self.decode([prefix])[0]
        if lm.multiline or b"\n" not in vocabulary.decode((token,)):
            return None
        words, anchor = (
            words_of(lm._string((*prefix, token)).split("\n")[0]),
            lm._conditioning.anchor,
        )
        if prefix in vocabulary.fused_text_endings(anchor, rendered_after(anchor, words)):
            return words
        tails = (tail for tail, fused in vocabulary.fused_tokens.items() if token in fused)
        return next((self.decode([prefix + tail])[0] for tail in tails), ())

    def _folded(self, rows: np.ndarray) -> np.ndarray:
        """All ends as one and, where a line break is one, a token such as ".\\n" as its mark."""
        ends = np.logaddexp.reduce(rows[:, self._finals], -1)
        for mark, tokens in () if self._lm.multiline else self._vocabulary.fused_tokens.items():
            if len(mark) == 1:
                rows[:, mark[0]] = np.logaddexp.reduce(rows[:, [*mark, *tokens]], -1)
                rows[:, tokens] = -np.inf
        rows[:, self._finals] = -np.inf
        rows[:, self.end] = ends
        return rows[:, : len(self.pieces)]

    def encode(self, sentences: Sequence[Words]) -> list[Prefix]:
        return self._lm._encode(sentences)

    def decode(self, prefixes: Sequence[Prefix]) -> list[Words]:
        texts = [words_of(self._lm._string(own)) if self._is_text(own) else () for own in prefixes]
        each = zip(texts, prefixes, self.encode(texts), strict=True)
        return [
            () if not words else words if own == usual else words_of(render(words), own)
            for words, own, usual in each
        ]

    def _is_text(self, tokens: Prefix) -> bool:
        written = self._vocabulary.decode(tokens)
        return written.decode(errors="replace").encode() == written

    def spellings(self, word: str) -> set[Prefix]:
        return {*self.encode([(word,)]), *self._vocabulary.encode("a", [f" {word}"])}

    def max_units(self, words: int) -> int:
        return min(_TOKENS_A_WORD * words, self._lm.sentence_room)

    def bigram(self, named: Sequence[int]) -> ClassBigram:
        lm = self._lm
        if "bigram" not in lm.shared:
            key = f"class bigram 1 {_CLASSES} {self._sample_size} {_STEPS}"
            key += f" {lm.identity} {len(self.pieces)} {lm.backend.start_token}"
            arrays = shipped(self.tokenizer_key) or (
                kept_on_disk(key, self._estimate) if lm.revision else self._estimate()
            )
            shares, table = (arrays[name].astype(float) for name in ("shares", "table"))
            lm.shared["bigram"] = ClassBigram(arrays["classes"], shares, table)
        bigram = lm.shared["bigram"]
        if (usual := int(np.argmin(bigram.classes))) != self.end:  # a chat has ends of its own
            order = np.arange(len(self.pieces))
            order[[usual, self.end]] = self.end, usual
            bigram = ClassBigram(bigram.classes[order], bigram.shares[order], bigram.table)
        if lm.multiline:
            lengths = {t: len(self.pieces[t]) for t in self._vocabulary.line_breaks}
            bigram = bigram.with_line_breaks({t: 1 / n**3 for t, n in lengths.items() if n})
        return bigram.with_own_classes(named)

    @property
    def tokenizer_key(self) -> str:
        """The package's bigram serves every model with the same tokens. It need only be rough."""
        tokens = repr([*self._lm.backend.token_bytes]).encode()
        return f"class bigram 1 {self._lm.continues} {hashlib.sha256(tokens).hexdigest()}"

    @property
    def _sample_size(self) -> int:
        """A larger model writes fewer texts, so that it takes about as long.

        So does an encoder-decoder, whose texts with no source say little.
        """
        most = _TEXTS[1] if self._lm.continues else 2 * _TEXTS[0]
        return int(np.clip(_EFFORT / (self._lm.parameters or _EFFORT), _TEXTS[0], most))

    def _estimate(self) -> Arrays:
        """With no prompt, so that it serves every prompt. An encoder must read something."""
        lm = self._lm.with_prompt("" if self._lm.continues else "a").with_lines(False)
        plain = TokenUnits(lm)

        def start() -> Step:
            step = lm._stepper("")
            return lambda texts: plain._folded(step(texts))

        embeddings = lm.backend.embeddings(_DIMENSIONS)
        steps = max(min(_STEPS, lm.sentence_room), 1)
        return estimate_bigram(
            start, plain.end, _CLASSES, self._sample_size, steps, None, embeddings
        )._asdict()
