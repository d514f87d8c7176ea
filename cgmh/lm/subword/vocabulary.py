"""Sentences of words as a back end's tokens, and the ways in which a sentence can end."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from cgmh.lm.backend import Backend
from cgmh.lm.disk_cache import kept_as_json
from cgmh.lm.scorer import Tokens
from cgmh.text.lexicon import Lexicon
from cgmh.text.rendering import render
from cgmh.text.words import SENTENCE_ENDS, Words, shared_length

_PUNCTUATION = (*SENTENCE_ENDS, ",", ";", ":")
_ODD_SPACE = re.compile(r"[^\S ]|  ")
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
        return [tuple(ids[shared_length(before, ids) :]) for ids in encoded]

    def decode(self, tokens: Tokens) -> str:
        return b"".join(map(self._backend.token_bytes.__getitem__, tokens)).decode(errors="replace")

    @cached_property
    def inner_pieces(self) -> list[str]:
        """Each token's text within a sentence, or "" if no sentence has it, as with `<think>`."""
        tags = {*_THOUGHT_TAGS, *_TAG.findall(self._backend.chat_template)}
        return [
            "" if piece in tags or _ODD_SPACE.search(piece) else piece for piece in self._pieces
        ]

    @cached_property
    def thought_tags(self) -> set[int]:
        return {token for token, piece in enumerate(self._pieces) if piece in _THOUGHT_TAGS}

    @cached_property
    def fused_tokens(self) -> dict[int, list[int]]:
        """For a token such as ".", those that hold its text and a line break."""
        tails = [tail for tail in self._by_tail if tail]
        plain = zip(tails, self.encode("a", tails), strict=True)
        return {tokens[0]: [*self._by_tail[tail]] for tail, tokens in plain if len(tokens) == 1}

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

    def fused_endings(self, text: str) -> Iterator[tuple[str, Tokens]]:
        """Each way for one token to hold both the end of `text` and a line break, such as ".\\n".

        It comes as the text before that token, and the tokens that could be it.
        """
        for length in range(1, min(len(text), self._longest_tail) + 1):
            if tokens := self._by_tail.get(text[-length:]):
                yield text[:-length], tokens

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
        # No sentence ends in white space.
        return {tail: tuple(tokens) for tail, tokens in groups.items() if not tail[-1:].isspace()}

    @cached_property
    def _longest_tail(self) -> int:
        return max(map(len, self._by_tail), default=0)


def rendered_after(anchor: Anchor, words: Words) -> str:
    """The words as text, with the space that they need after `anchor`."""
    return render(("a", *words))[1:] if anchor == "a" else render(words)
