"""The half of the back end that a transformers tokenizer gives."""

import hashlib
import re
from collections.abc import Sequence
from functools import cached_property
from importlib.metadata import version
from typing import Any

from cgmh.lm.backend import Backend
from cgmh.lm.disk_cache import kept_as_json
from cgmh.lm.scorer import Tokens
from cgmh.text.words import BROKEN_CHARACTER, shared_length

_LARGE = 10_000  # tokens, from which tables are worth keeping on disk
_FALLBACK = re.compile(r"<0x([0-9A-F]{2})>")
# A byte-level tokenizer names a printable byte by itself, and the others in order from U+0100.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTES = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(code): byte for code, byte in enumerate(sorted({*range(256)} - {*_PRINTABLE}), 256)
}


class TokenizerBackend(Backend):
    def __init__(self, tokenizer: Any, width: int) -> None:
        """The network scores `width` tokens."""
        self.tokenizer, self._width = tokenizer, width
        added, named = tokenizer.added_tokens_decoder.items(), {*tokenizer.all_special_ids}
        self.special_tokens = {t.content: n for n, t in added if t.special or n in named}
        self.token_roles = tokenizer.special_tokens_map
        template = tokenizer.chat_template or ""
        self.chat_template = template if isinstance(template, str) else template.get("default", "")

    @cached_property
    def tokenizer_revision(self) -> str:  # type: ignore[override]
        """Only for a tokenizer that is large, and can say all that it does."""
        own = self.tokenizer
        if len(own) < _LARGE or not hasattr(own, "backend_tokenizer"):
            return ""
        settings = version("transformers"), type(own), self.continues, self._width
        state = f"{settings} {own.all_special_ids} {own.backend_tokenizer.to_str()}"
        return hashlib.sha256(state.encode()).hexdigest()

    @cached_property
    def token_bytes(self) -> list[bytes]:  # type: ignore[override]
        key = self.tokenizer_revision
        pieces = kept_as_json(f"bytes 1 {key}", self._hex_pieces) if key else self._hex_pieces()
        return [*map(bytes.fromhex, pieces)]

    def _hex_pieces(self) -> list[str]:
        """Each is decoded after a word, since some tokenizers drop the space that opens a text."""
        word, tokens = self.tokenize("a"), range(min(len(self.tokenizer), self._width))
        start, *texts = self.tokenizer.batch_decode(
            [word, *([*word, token] for token in tokens)], clean_up_tokenization_spaces=False
        )
        pieces = [text.removeprefix(start).encode() for text in texts]
        for token in (token for token in tokens if BROKEN_CHARACTER in texts[token]):
            name = self.tokenizer.convert_ids_to_tokens(token)
            if byte := _FALLBACK.fullmatch(name):
                pieces[token] = bytes.fromhex(byte[1])
            elif {*name} <= _BYTES.keys():
                pieces[token] = bytes(map(_BYTES.__getitem__, name))
        special = {*self.special_tokens.values()}
        return ["" if token in special else piece.hex() for token, piece in enumerate(pieces)]

    def tokenize(self, text: str) -> Sequence[int]:
        return self.tokenize_batch([text])[0]

    def tokenize_batch(self, texts: Sequence[str]) -> Sequence[Sequence[int]]:
        if not texts:
            return []
        side = "text" if self.continues else "text_target"  # a translator may have two languages
        return self.tokenizer(
            **{side: list(texts)},
            add_special_tokens=False,
            split_special_tokens=True,
            return_attention_mask=False,
            verbose=False,
        ).input_ids

    def tokenize_prompt(self, text: str, *, markers: bool, framed: bool) -> Sequence[int]:
        return self.tokenizer(
            text, add_special_tokens=framed, split_special_tokens=not markers, verbose=False
        ).input_ids

    def detokenize(self, before: Tokens, tokens: Sequence[int]) -> str:
        """One without bytes may have other rules for spaces, such as a mark at a word's end."""
        if self._has_bytes:
            return super().detokenize(before, tokens)
        last = [*before[-4:]]
        start, whole = self.tokenizer.decode([last, [*last, *tokens]], skip_special_tokens=True)
        return whole[shared_length(start, whole) :]

    @cached_property
    def _has_bytes(self) -> bool:
        return b"\x80" in self.token_bytes
