"""Sentences of words as a back end's tokens, and the ways in which a sentence can end."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from cgmh.lm.backend import Backend
from cgmh.lm.disk_cache import kept_as_json
from cgmh.lm.scorer import Tokens
from cgmh.text.lexicon import Lexicon
from cgmh.text.rendering import render, spacing_kind
from cgmh.text.words import SENTENCE_ENDS, Words

_PUNCTUATION = (*SENTENCE_ENDS, ",", ";", ":")
_TAG = re.compile(r"<[^<>\s]+>")
_THOUGHT_TAGS = ("<think>", "</think>")
_ZIPF_OFFSET = 500
_GOES_ON = 0.3  # a guess at the chance that a first token is only the start of a word

Anchor = Literal["", "\n", "a"]
"""Stands in for a prompt when tokenising: only the kind of its last character matters."""


class Vocabulary:
    """Special tokens' names are plain text here. Each table is made when it is first needed."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self.tokenize = backend, backend.tokenize_batch
        self._kept_first_tokens: dict[Anchor, tuple[Words, np.ndarray]] = {}

    def encode(self, anchor: Anchor, texts: Sequence[str]) -> list[Tokens]:
        """The tokens of each text, as it follows `anchor`."""
        before, *encoded = self.tokenize([anchor, *(anchor + text for text in texts)])
        return [
            tuple(ids[len(before) :] if ids[: len(before)] == before else self.tokenize([text])[0])
            for text, ids in zip(texts, encoded, strict=True)  # a text may fuse with the anchor
        ]

    def decode(self, tokens: Tokens) -> bytes:
        return b"".join(map(self._backend.token_bytes.__getitem__, tokens))

    @cached_property
    def inner_pieces(self) -> list[str]:
        """Each token's text, or "" if it is among the `fragments` or is a tag such as `<think>`."""
        tags = {*_THOUGHT_TAGS, *_TAG.findall(self._backend.chat_template)}
        each = enumerate(self._pieces)
        return ["" if piece in tags or token in self.fragments else piece for token, piece in each]

    @cached_property
    def fragments(self) -> dict[int, bytes]:
        """The tokens that have only a part of some character."""
        each = enumerate(zip(self._pieces, self._backend.token_bytes, strict=True))
        return {token: own for token, (piece, own) in each if piece.encode() != own}

    @cached_property
    def thought_tags(self) -> set[int]:
        return {token for token, piece in enumerate(self._pieces) if piece in _THOUGHT_TAGS}

    @cached_property
    def fused_tokens(self) -> dict[Tokens, Tokens]:
        """For the tokens of a text such as ".", those that hold that text and a line break."""
        tails = [tail for tail in self._by_tail if tail]
        pairs = zip(self.encode("a", tails), tails, strict=True)
        return {
            own: self._by_tail[tail] for own, tail in pairs if self.decode(own) == tail.encode()
        }

    @cached_property
    def whole_words(self) -> Words:
        """The usual punctuation, and each word that is one token after a space."""
        key = self._backend.tokenizer_revision
        whole = kept_as_json(f"words 1 {key}", self._word_tokens) if key else self._word_tokens()
        words = (*_PUNCTUATION, *whole)
        tokens = np.array([*self._first_tokens(_PUNCTUATION, "a"), *whole.values()])
        self._kept_first_tokens["a"] = words, tokens  # rather than tokenise them all again
        return words

    def _word_tokens(self) -> dict[str, int]:
        candidates = [*dict.fromkeys(piece for piece in self._bare_pieces if piece.isalpha())]
        before, *encoded = self.tokenize(["a", *(f"a {word}" for word in candidates)])
        pairs = zip(candidates, encoded, strict=True)
        return {word: ids[-1] for word, ids in pairs if ids[:-1] == before}

    @cached_property
    def line_breaks(self) -> Tokens:
        """The tokens that begin with a line break."""
        return self._by_tail.get("", ())

    @cached_property
    def with_breaks(self) -> list[int]:
        """The tokens that have one anywhere."""
        return [token for tokens in self._by_tail.values() for token in tokens]

    def fused_endings(self, tokens: Tokens) -> dict[Tokens, Tokens]:
        """Each way for one token, such as ".\\n", to stand for the last `tokens` and a line break.

        For the tokens before that one, it gives the tokens that could be it.
        """
        cuts = range(1, min(len(tokens), self._longest_tail) + 1)
        return {tokens[:-n]: own for n in cuts if (own := self.fused_tokens.get(tokens[-n:]))}

    def fused_text_endings(self, anchor: Anchor, text: str) -> dict[Tokens, Tokens]:
        """Likewise for the last characters of a text, after the canonical tokens of the rest."""
        cuts = [
            n
            for n in range(1, min(len(text), self._longest_tail) + 1)
            if text[-n:] in self._by_tail
        ]
        heads = self.encode(anchor, [text[:-n] for n in cuts]) if cuts else []
        return {head: self._by_tail[text[-n:]] for head, n in zip(heads, cuts, strict=True)}

    def fused_marks(self, lexicon: Lexicon) -> dict[int, Tokens]:
        """For each word of `lexicon` that some tokens hold with a line break, those tokens."""
        tails = self._by_tail.items()
        return {lexicon.ids[tail]: tokens for tail, tokens in tails if tail and tail in lexicon.ids}

    def first_tokens(self, lexicon: Lexicon, anchor: Anchor, own: Words) -> np.ndarray:
        """Of each word. A lexicon mostly opens with the model's `own` words, whose part is kept."""
        if self._kept_first_tokens.get(anchor, [None])[0] is not own:
            self._kept_first_tokens[anchor] = own, self._first_tokens(own, anchor)
        words, table = lexicon.words[1:], self._kept_first_tokens[anchor][1]
        shared = len(own) if words[: len(own)] == own else 0
        return np.append(table[:shared], self._first_tokens(words[shared:], anchor))

    def log_shares(self, lexicon: Lexicon, first_tokens: np.ndarray) -> np.ndarray:
        """Each word's share of its first token: by Zipf's law, as commoner words come first."""
        whole = np.array(lexicon.words[1:], object) == self._bare_pieces[first_tokens]
        weights = ~whole / (_ZIPF_OFFSET + np.arange(len(whole)))
        totals = np.bincount(first_tokens, weights)[first_tokens]
        return np.log(np.divide(_GOES_ON * weights, totals, np.ones(len(whole)), where=~whole))

    def _first_tokens(self, words: Words, anchor: Anchor) -> np.ndarray:
        encoded = self.encode(anchor, [rendered_after(anchor, (word,)) for word in words])
        nothing = next(iter(self._backend.ends), 0)
        return np.array([(*tokens, nothing)[0] for tokens in encoded], int)

    @cached_property
    def _pieces(self) -> list[str]:
        return [piece.decode(errors="replace") for piece in self._backend.token_bytes]

    @cached_property
    def _bare_pieces(self) -> np.ndarray:
        return np.array([piece.strip() for piece in self._pieces], object)

    @cached_property
    def _by_tail(self) -> dict[str, Tokens]:
        """The tokens that hold a line break, by the text that they have before it."""
        groups: dict[str, list[int]] = {}
        for token, piece in enumerate(self._pieces):
            if "\n" in piece:
                groups.setdefault(piece.partition("\n")[0], []).append(token)
        return {tail: tuple(tokens) for tail, tokens in groups.items()}

    @cached_property
    def _longest_tail(self) -> int:
        return max(map(len, self._by_tail), default=0)


def rendered_after(anchor: Anchor, words: Words) -> str:
    """The words as text, with the space that they need after `anchor`."""
    text = render(words)
    closes = bool(words) and spacing_kind(words[0]) == "closes" and text[0] != " "
    return text if anchor != "a" or closes or text[:1] in "\r\n" else f" {text}"
