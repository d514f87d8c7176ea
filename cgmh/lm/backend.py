"""The one interface to whatever runs a model: transformers, llama.cpp, n-grams, or your own."""

import math
import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from cgmh.lm.cache import Cache
from cgmh.lm.scorer import RowScorer, Scorer, Tokens
from cgmh.lm.stepwise import Step, TokenModel

_END_OF_TEXT = "<|endoftext|>"


class Backend(TokenModel):
    """A model as its tokens. Given to `load_lm`, it serves in every job and sampler.

    Subclass it, set `token_bytes` and `ends`, and write `tokenize` and `next_log_probs`. The other
    members have defaults.
    """

    token_bytes: Sequence[bytes]
    """Each token's text in UTF-8, with any space before it. A special token has none."""
    name: str = "your back end"
    revision: str = ""
    """Names the weights. With it, tables for the model are kept on disk."""
    dtype: str = "float32"
    device: str | None = None
    parameters: int = 0
    """How many weights it has, by which searches judge what a token costs."""
    rounding: float = 1e-3
    """The nats by which a sentence's score may differ on another machine, or in another batch."""
    context_length: float = math.inf
    """The most tokens in a prompt and its text together."""
    special_tokens: Mapping[str, int] = {}
    """By name."""
    token_roles: Mapping[str, str] = {}
    """Some of their names, under keys such as "bos_token", "eos_token" and "unk_token"."""
    configured_bos: int | None = None
    """The start token that the model's own settings name, which its tokenizer may not."""
    chat_template: str = ""
    """In Jinja, as transformers has it. It may use the keys of `token_roles`."""
    tokenizer_revision: str = ""
    """Names the tokenizer. With it, the word list is kept on disk."""

    @abstractmethod
    def tokenize(self, text: str) -> Sequence[int]:
        """Cut plain text into tokens.

        Args:
            text: any text. A special token's name in it is only characters.

        Returns:
            Its canonical tokens, with no start or end token.
        """

    @abstractmethod
    def next_log_probs(self, prompt: Tokens, prefixes: Sequence[Tokens]) -> np.ndarray:
        """Run the model. Prefixes often share tokens, with each other and with earlier calls'.

        Args:
            prompt: the tokens that every prefix follows; at least a start token.
            prefixes: what has been written after it, each as a tuple of tokens, perhaps empty.

        Returns:
            A row for each prefix, with the natural log of each token's probability after it.
        """

    @cached_property
    def cache(self) -> Cache:
        return Cache()

    def token_for(self, role: str) -> int | None:
        """The token that has one of the `token_roles`, if any does."""
        return self.special_tokens.get(self.token_roles.get(role, ""))

    @cached_property
    def start_token(self) -> int:
        """What a document follows. A "bos" or "eos" that marks a chat's turns will not do."""
        special, template = self.special_tokens, self.chat_template
        bos, eos = self.token_for("bos_token"), self.token_for("eos_token")
        frame = self.tokenize_prompt("", markers=False, framed=True)
        turns = {token for name, token in special.items() if name in template} - {*frame}
        separator = special.get(_END_OF_TEXT) if template else None
        named = [own for own in (bos, self.configured_bos, separator, eos) if own is not None]
        return min([*named, *self.ends], key=turns.__contains__, default=0)

    @cached_property
    def marker(self) -> re.Pattern[str]:
        """Finds the name of a special token."""
        longest_first = sorted(self.special_tokens, key=len, reverse=True)
        return re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")

    def tokenize_batch(self, texts: Sequence[str]) -> Sequence[Sequence[int]]:
        return [self.tokenize(text) for text in texts]

    def tokenize_prompt(self, text: str, *, markers: bool, framed: bool) -> Sequence[int]:
        """With `markers`, a special token's name is that token. If `framed`, the text has the
        special tokens that the tokenizer puts around any input, of which there are none here.
        """
        tokens: list[int] = []
        for at, part in enumerate(self.marker.split(text) if markers else [text]):
            tokens += [self.special_tokens[part]] if at % 2 else self.tokenize(part)
        return tokens

    def detokenize(self, before: Tokens, tokens: Sequence[int]) -> str:
        """The text that `tokens` add. A byte that belongs to no character is dropped."""
        known = self.token_bytes  # a network may have rows to spare
        text = b"".join(known[token] for token in tokens if token < len(known))
        if self._adds_space and not any(known[token] for token in before):
            text = text.removeprefix(b" ")
        return text.decode(errors="ignore")

    @cached_property
    def _adds_space(self) -> bool:
        """SentencePiece puts one before a text."""
        return self.token_bytes[self.tokenize("a")[0]].startswith(b" ")

    def max_tokens_after(self, prompt: Tokens) -> float:
        return self.context_length - len(prompt)

    def scorer(self, prompt: Tokens, cache: Cache, common: Tokens = ()) -> Scorer:
        """Override it to score faster than by whole rows. Other prompts may open with `common`."""
        return RowScorer(lambda prefixes: self.next_log_probs(prompt, prefixes), cache)

    def warn_if_slow(self, tokens: int | None = None) -> None:
        """Of sentences that have that many tokens with their prompt, or else of usual ones."""

    @property
    def max_prefixes(self) -> int:
        """How many sentences it can have under way, before it forgets their beginnings."""
        return 128

    def embeddings(self, dimensions: int) -> np.ndarray | None:
        """A vector for each token, by which the lookahead groups the rare ones."""
        return None

    def start(self, prompt: str) -> Step:
        opening = self.start_token, *self.tokenize(prompt)
        return lambda prefixes: self.next_log_probs(opening, [*map(tuple, prefixes.tolist())])

    def spell(self, prompt: str, tokens: Sequence[int]) -> str:
        return self.detokenize(tuple(self.tokenize(prompt)), tokens)
