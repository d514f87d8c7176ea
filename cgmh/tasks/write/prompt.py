"""The few-shot prompts that tell a model what to write."""

import warnings
from collections.abc import Sequence

import numpy as np

from cgmh.errors import InputError
from cgmh.lm.base import LanguageModel
from cgmh.lm.prompts import Prompt
from cgmh.text.english import keyword_prompts, writing_prompts
from cgmh.text.passage import sentences
from cgmh.text.words import count_words, split

_SHOWN = 7, 4  # of each kind


def keyword_prompt(keywords: Sequence[str], lm: LanguageModel, room: int, seed: int) -> str:
    """The seed picks the examples and their order, so each seed has a best sentence of its own.

    Examples are dropped until `room` tokens of sentence fit. If none is left, there is no prompt.
    """
    ask = keyword_prompts.QUESTION.format
    rng, kinds = np.random.default_rng(seed), (keyword_prompts.SCENES, keyword_prompts.STATEMENTS)
    chosen = [
        kind[at]
        for kind, count in zip(kinds, _SHOWN, strict=True)
        for at in rng.permutation(len(kind))[:count]
    ]
    shots = [f"{ask(words)} {sentence}" for words, sentence in chosen]
    return _fitted(shots, ask(", ".join(keywords)), lm, room, seed)


def request_prompt(
    request: str,
    words: Sequence[str],
    template: str,
    count: int | None,
    length: int | None,
    lm: LanguageModel,
    room: int,
    seed: int,
) -> Prompt:
    """For `count` sentences of about `length` words, or with no count for free text.

    A model's own prompt replaces the examples.
    """
    if not lm.takes_prompt:
        if request:
            warnings.warn(f"{lm.name} is an n-gram model, and ignores the prompt", stacklevel=2)
        return ""
    if lm.prompt and not request:
        return lm.prompt
    if not isinstance(lm.prompt, str):
        return [*lm.prompt, {"role": "user", "content": request}]
    subject = writing_prompts.SUBJECTS[seed % len(writing_prompts.SUBJECTS)]
    if count is None:
        return _free_prompt(request, words, template, lm, subject)
    request = " ".join(request.split())
    asked = request or (
        writing_prompts.ANY_TEXT if words or template else writing_prompts.about(subject)
    )
    question = writing_prompts.question(asked, ", ".join(words), template, count, length)
    examples = [(asks, uses, "", text) for asks, uses, text in writing_prompts.EXAMPLES]
    if template:
        examples[-2:] = [(a, "", form, text) for a, form, text in writing_prompts.FILLED_TEMPLATES]
    shots = [_shot(*example, length is not None) for example in examples]
    prompt = _fitted([lm.prompt] if lm.prompt else shots, question, lm, room, seed)
    if request and not prompt and lm.room_after(prompt := question) < room:
        raise InputError(f"{lm.name} has no room for the text after this prompt; shorten one")
    return prompt


def _free_prompt(
    request: str, words: Sequence[str], template: str, lm: LanguageModel, subject: str
) -> Prompt:
    """For text of any shape, which worked examples of sentences would only mislead."""
    asked = writing_prompts.instruction(request, ", ".join(words), template, subject)
    if lm.has_chat_template and not lm.prompt:
        return [{"role": "user", "content": asked}]
    return f"{lm.prompt}\n\n{asked}\n\n".lstrip()


def _shot(request: str, words: str, template: str, text: str, with_length: bool) -> str:
    count = len(sentences(text))
    length = count_words(split(text)) // count if with_length else None
    return f"{writing_prompts.question(request, words, template, count, length)} {text}"


def _fitted(shots: Sequence[str], question: str, lm: LanguageModel, room: int, seed: int) -> str:
    chosen = [shots[at] for at in np.random.default_rng(seed).permutation(len(shots))]
    prompts = ("\n\n".join([*chosen[first:], question]) for first in range(len(chosen)))
    return next((prompt for prompt in prompts if lm.room_after(prompt) >= room), "")
