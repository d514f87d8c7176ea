"""A prompt as the tokens that a model reads before it writes, and those that end what it writes."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from cgmh.lm.backend import Backend
from cgmh.lm.prompts import Prompt
from cgmh.lm.scorer import Tokens
from cgmh.lm.subword.chat import ChatTemplate
from cgmh.lm.subword.vocabulary import Anchor


class Opening(NamedTuple):
    tokens: Tokens
    room: float
    """How many tokens may follow."""
    common: Tokens = ()
    """What other prompts may open with too."""


class Conditioning:
    """Spaces at a prompt's end are left out, since a space belongs to the next word's token."""

    def __init__(self, backend: Backend, prompt: Prompt, kwargs: Mapping[str, Any]) -> None:
        self._backend, self._causal = backend, backend.continues
        self._chat = ChatTemplate(backend, kwargs)
        self._messages = None if isinstance(prompt, str) else prompt
        self._text = prompt.rstrip(" ") if isinstance(prompt, str) else self._chat.text(prompt)
        self.prompt = self._messages or self._text
        self.date = self._chat.date if self._messages else None
        self.hides_thoughts = bool(self._messages) and not self._chat.thinks
        self._decoded: dict[str, Opening] = {}

        turn = self._chat.end_of_turn() if self._messages else []
        self.ends = tuple(dict.fromkeys((*backend.ends, *turn)))
        """What ends a decoded sequence."""
        eos = backend.token_for("eos_token")
        self.end_tokens = self.ends if eos is None else (eos, *self.ends)
        """What ends a sentence, besides a line break."""

    @property
    def looks_templated(self) -> bool:
        return not self._messages and bool(self._backend.marker.match(self._text))

    @cached_property
    def anchor(self) -> Anchor:
        at_marker = self._messages and self._backend.marker.split(self._text)[-1] == ""
        if at_marker or not (self._text and self._causal):
            return ""
        return "\n" if self._text[-1].isspace() else "a"

    @cached_property
    def of_sentences(self) -> Opening:
        """Text is all plain, and follows the start token."""
        if self._messages or not self._causal:
            opening = self._opening(self._tokens("", markers=False))
            if self._causal and len(turns := self._messages or ()) > 2:
                # Chats that differ only in their last message share the work on the rest, and on
                # as much of it as opens like the question before.
                again = (*turns[:-1], {**turns[-1], "content": turns[-3]["content"]})
                return opening._replace(common=tuple(self._chat.tokens(again)))
            return opening
        start, tokenize = self._backend.start_token, self._backend.tokenize
        whole = self._before_text(self._text, lambda more: tokenize(self._text + more))
        # Prompts that differ only in their last paragraph share the work on the rest.
        common = tokenize(self._text.rpartition("\n\n")[0]) or whole
        return self._opening((start, *whole))._replace(common=(start, *common))

    def of_decoding(self, more: str) -> Opening:
        """With `more` after it, as `tokenizer(text)` has it. The last one is kept, for `spell`."""
        if (opening := self._decoded.get(more)) is None:
            apart = self._text and (self.anchor == "a" or not self._causal) and more[:1].strip()
            tokens = self._tokens((" " if apart else "") + more.rstrip(" "), markers=True)
            if self._causal and not tokens:
                tokens = (self._backend.start_token,)
            self._decoded = {more: (opening := self._opening(tokens))}
        return opening

    def _tokens(self, added: str, markers: bool) -> Tokens:
        text = self._text + added

        def read(more: str) -> Sequence[int]:
            if self._messages:
                return self._chat.tokens(self._messages, added + more)
            return self._backend.tokenize_prompt(text + more, markers=markers, framed=True)

        if self._causal:
            return self._before_text(text, read)
        return tuple(read("")) if text.strip() else ()

    def _before_text(self, prompt: str, read: Callable[[str], Sequence[int]]) -> Tokens:
        """White space at its end has the tokens that it has when text follows.

        For many tokenizers a blank line is one token at the end of a text, and two within one.
        """
        for follower in "a1" if prompt[-1:].isspace() else "":
            *tokens, last = read(follower)
            if self._backend.token_bytes[last] == follower.encode():
                return tuple(tokens)
        return tuple(read(""))

    def _opening(self, tokens: Tokens) -> Opening:
        return Opening(tokens, self._backend.max_tokens_after(tokens))
