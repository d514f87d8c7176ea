"""A transformers model as a `Model`."""

from typing import Any

from cgmh.errors import InputError
from cgmh.lm.stepwise import Step
from cgmh.lm.subword.model import SubwordModel
from cgmh.lm.transformers.backend import TransformersBackend


class TransformerModel(SubwordModel):
    """A transformers model and tokenizer that you have loaded yourself. Neither is changed.

    It is what `load_lm(model, tokenizer=tokenizer)` gives, and serves as a `TokenModel` and as a
    `LanguageModel`. `decode`'s prompt is tokenised as `tokenizer(prompt)` does it. Of the model's
    generation settings, only the tokens that start and end a sequence are used.

    Args:
        model: from `AutoModelForCausalLM` or `AutoModelForSeq2SeqLM`, perhaps under a LoRA adapter.
        tokenizer: the model's tokenizer.
        context: text that comes before every prompt.

    Raises:
        InputError: the model cannot generate text.
    """

    backend: TransformersBackend

    def __init__(self, model: Any, tokenizer: Any, *, context: str = "") -> None:
        if not (hasattr(model, "can_generate") and model.can_generate()):
            raise InputError(
                f"a {type(model).__name__} cannot generate; "
                "load it with AutoModelForCausalLM or AutoModelForSeq2SeqLM"
            )
        if not hasattr(tokenizer, "batch_decode"):
            raise InputError(f"{tokenizer!r:.60} is no tokenizer; load one with AutoTokenizer")
        super().__init__(TransformersBackend(model, tokenizer), context)

    def start(self, prompt: str) -> Step:
        if self.backend.network.model.training:
            raise InputError("the model is in training mode, with dropout; call model.eval() first")
        return super().start(prompt)
