"""Chat messages as tokens, through the model's chat template."""

import json
import re
from collections.abc import Mapping
from datetime import date
from typing import Any

from cgmh.errors import InputError, first_line
from cgmh.lm.backend import Backend
from cgmh.lm.prompts import Messages

_PRIVATE_USE = range(0xF0000, 0xFFFFE)
_CLOCK = re.compile(r"""\bstrftime_now\(\s*(["'])(.*?)\1\s*\)""")
_OPEN_THOUGHT = re.compile(r"<think>\s*\Z")


class ChatTemplate:
    """A marker that the template writes is a special token. The same in a message is text."""

    def __init__(self, backend: Backend, kwargs: Mapping[str, Any]) -> None:
        self._backend, self._marker = backend, backend.marker
        self._kwargs = {**backend.token_roles, "enable_thinking": False, **kwargs}
        self.thinks = bool(self._kwargs["enable_thinking"])
        today = date.fromisoformat(kwargs.get("date") or date.today().isoformat())
        self._source, dated = _CLOCK.subn(
            lambda call: json.dumps(today.strftime(call[2])), backend.chat_template
        )
        self.date = today.isoformat() if dated else None
        """What the template takes for today, if it asks."""

    def text(self, messages: Messages) -> str:
        """Up to where the answer starts. A last message from the assistant is its beginning."""
        begun = messages[-1]["role"] == "assistant"
        text = self._render(messages, add_generation_prompt=not begun, continue_final_message=begun)
        if not (begun or self.thinks):  # some templates have no switch, and always open a thought
            text = _OPEN_THOUGHT.sub("<think>\n\n</think>\n\n", text)
        return text.rstrip(" ")  # the space belongs to the first word's token

    def tokens(self, messages: Messages, then: str = "") -> list[int]:
        """Of the messages, and of plain text that begins the answer."""
        read = self._backend.tokenize_prompt
        typed = then + "".join(value for message in messages for value in message.values())
        if not self._marker.search(typed):
            return [*read(self.text(messages) + then, markers=True, framed=False)]
        # Break each typed marker with an unused character, until the template's have been found.
        wedge = next(chr(code) for code in _PRIVATE_USE if chr(code) not in typed)

        def broken(text: str) -> str:
            return self._marker.sub(lambda marker: wedge.join(marker[0]), text)

        safe = [{key: broken(value) for key, value in message.items()} for message in messages]
        tokens: list[int] = []
        for at, part in enumerate(self._marker.split(self.text(safe) + broken(then))):
            if at % 2:
                tokens.append(self._backend.special_tokens[part])
            else:
                tokens += read(part.replace(wedge, ""), markers=False, framed=False)
        return tokens

    def end_of_turn(self) -> list[int]:
        """The marker that follows an answer, if one does."""
        answer = chr(_PRIVATE_USE[0])
        turns = [{"role": "user", "content": "?"}, {"role": "assistant", "content": answer}]
        after = self._marker.match(self._render(turns).partition(answer)[2].lstrip())
        return [self._backend.special_tokens[after[0]]] if after else []

    def _render(self, messages: Messages, **options: bool) -> str:
        if not self._source:
            raise InputError(
                "this model has no chat template; give the prompt as text, or use an "
                "instruction-tuned model such as HuggingFaceTB/SmolLM2-360M-Instruct"
            )
        # A template is a stranger's code, and this has a sandbox for it. It does not import torch.
        from transformers.utils.chat_template_utils import render_jinja_template

        settings: Any = self._kwargs | options | {"chat_template": self._source}
        try:
            return render_jinja_template([[*map(dict, messages)]], **settings)[0][0]
        except Exception as error:  # whatever the template's own expressions raise
            raise InputError(
                f"the model's chat template refuses these messages ({first_line(error)})"
            ) from error
