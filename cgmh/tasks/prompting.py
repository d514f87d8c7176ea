"""How the jobs condition a model on a prompt."""

from collections.abc import Sequence

from cgmh.lm.base import LanguageModel
from cgmh.lm.prompts import Prompt
from cgmh.text.words import Words


def dialogue(lm: LanguageModel, examples: Sequence[tuple[str, str]], question: str) -> Prompt:
    """As chat messages, if the model has a template for them."""
    if lm.has_chat_template and not lm.prompt:
        turns = [*(turn for example in examples for turn in example), question]
        return [{"role": ("user", "assistant")[at % 2], "content": t} for at, t in enumerate(turns)]
    shown = (f"{asked}\nAnswer: {text}" for asked, text in examples)
    return "\n\n".join(filter(None, (str(lm.prompt), *shown, f"{question}\nAnswer:")))


def asked(lm: LanguageModel, prompt: Prompt, source: Words) -> LanguageModel | None:
    """Under the prompt, if it has room for that and an answer, and no prompt of its own."""
    fits = not lm.prompt and lm.room_after(prompt) > 3 * len(source) + 32
    return lm.with_prompt(prompt) if fits else None


def prompted(lm: LanguageModel, prompt: Prompt, source: Words) -> LanguageModel:
    """Where it cannot be `asked`, it goes without."""
    return asked(lm, prompt, source) or lm.with_fresh_cache()
