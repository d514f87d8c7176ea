"""Sentences of words as a tokenizer's tokens, and the ways in which a sentence can end."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from importlib.metadata import version
from typing import Any, Literal, TypeVar

import numpy as np

from cgmh.lm.disk_cache import kept_as_json
from cgmh.lm.transformers.network import Tokens
from cgmh.text.lexicon import Lexicon
from cgmh.text.rendering import render
from cgmh.text.words import SENTENCE_ENDS, Words, shared_length

T = TypeVar("T")

_LAYOUT = 1  # raise it when a table that is kept on disk changes
_LARGE = 10_000  # tokens
_PUNCTUATION = (*SENTENCE_ENDS, ",", ";", ":")
_ODD_SPACE = re.compile(r"[^\S ]|  ")
_ZIPF_OFFSET = 500
_GOES_ON = 0.3  # a guess at the chance that a first token is only the start of a word

Anchor = Literal["", "\n", "a"]
"""Stands in for a prompt when tokenising: only the kind of its last character matters."""


class Vocabulary:
    """Special tokens' names are plain text here. Each table is made when it is first needed."""

    def __init__(self, tokenizer: Any, as_target: bool) -> None:
        self._tokenizer = tokenizer
        self._side = "text_target" if as_target else "text"  # a translator may have two languages
        self._kept_first_tokens: dict[Anchor, tuple[Words, np.ndarray]] = {}

    def tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        if not texts:
            return []
        return self._tokenizer(
            **{self._side: list(texts)},
            add_special_tokens=False,
            split_special_tokens=True,
            return_attention_mask=False,
            verbose=False,
        ).input_ids

    def encode(self, anchor: Anchor, texts: Sequence[str]) -> list[Tokens]:
        """The tokens of each text, as it follows `anchor`."""
        before, *encoded = self.tokenize([anchor, *(anchor + text for text in texts)])
        return [tuple(ids[shared_length(before, ids) :]) for ids in encoded]

    def decode(self, sequences: Sequence[Tokens]) -> list[str]:
        """As each reads after a word, since some tokenizers drop the space that opens a text."""
        word = self.tokenize(["a"])[0]
        start, *texts = self._tokenizer.batch_decode(
            [word, *([*word, *tokens] for tokens in sequences)], clean_up_tokenization_spaces=False
        )
        return [text.removeprefix(start) for text in texts]

    @cached_property
    def inner_pieces(self) -> list[str]:
        """Each token's text within a sentence, or "" if no sentence has it."""
        return self._kept(self._inner_pieces)

    def _inner_pieces(self) -> list[str]:
        pieces = self.decode([(token,) for token in range(len(self._tokenizer))])
        added = self._tokenizer.added_tokens_decoder.items()
        for token in {*self._tokenizer.all_special_ids, *(n for n, t in added if t.special)}:
            pieces[token] = ""
        return ["" if _ODD_SPACE.search(piece) else piece for piece in pieces]

    @cached_property
    def fused_tokens(self) -> dict[int, list[int]]:
        """For a token such as ".", those that hold its text and a line break."""
        tails = [tail for tail in self._by_tail if tail]
        plain = zip(tails, self.encode("a", tails), strict=True)
        return {tokens[0]: [*self._by_tail[tail]] for tail, tokens in plain if len(tokens) == 1}

    @cached_property
    def whole_words(self) -> Words:
        """The usual punctuation, and each word that is one token after a space."""
        whole = self._kept(self._word_tokens)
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
        nothing = self._tokenizer.eos_token_id or 0
        return np.array([(*tokens, nothing)[0] for tokens in encoded], int)

    @cached_property
    def _pieces(self) -> list[str]:
        return self._kept(self._lone_pieces)

    def _lone_pieces(self) -> list[str]:
        return self._tokenizer.batch_decode([[token] for token in range(len(self._tokenizer))])

    def _kept(self, table: Callable[[], T]) -> T:
        """On disk, for a tokenizer that is large and can say all that it does."""
        if len(self._tokenizer) < _LARGE or not hasattr(self._tokenizer, "backend_tokenizer"):
            return table()
        return kept_as_json(f"{table.__name__} {_LAYOUT} {self._side} {self._digest}", table)

    @cached_property
    def _digest(self) -> str:
        own = self._tokenizer
        settings = version("transformers"), type(own), own.clean_up_tokenization_spaces
        state = f"{settings} {own.all_special_ids} {own.backend_tokenizer.to_str()}"
        return hashlib.sha256(state.encode()).hexdigest()

    @cached_property
    def _bare_pieces(self) -> np.ndarray:
        return np.array([piece.strip() for piece in self._pieces], object)

    @cached_property
    def _by_tail(self) -> dict[str, Tokens]:
        """The tokens that hold a line break, by the text that they have before it."""
        word = self.tokenize(["a"])[0]  # some tokenizers drop the space that opens a text
        start, groups = self._tokenizer.decode(word), dict[str, list[int]]()
        for token, piece in enumerate(self._pieces):
            if "\n" in piece:
                text = self._tokenizer.decode([*word, token]).removeprefix(start)
                tail = "" if piece[0] == "\n" else text.partition("\n")[0]
                groups.setdefault(tail, []).append(token)
        # No sentence ends in white space.
        return {tail: tuple(tokens) for tail, tokens in groups.items() if not tail[-1:].isspace()}

    @cached_property
    def _longest_tail(self) -> int:
        return max(map(len, self._by_tail), default=0)


def rendered_after(anchor: Anchor, words: Words) -> str:
    """The words as text, with the space that they need after `anchor`."""
    return render(("a", *words))[1:] if anchor == "a" else render(words)
