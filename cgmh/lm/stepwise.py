"""What a decoder asks of a model: scores for the next token, one step at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence

import numpy as np
from numpy.typing import ArrayLike

from cgmh.errors import InputError, check_count

Step = Callable[[np.ndarray], ArrayLike]
"""Distinct prefixes, as an integer array (prefix, position), to logits (prefix, token).

The first call gets one empty prefix. Each later prefix is one of the last call's, and a token more.
"""


class TokenModel(ABC):
    """A model that `decode` can run. Get one from `load_token_model`, or make a `StepModel`."""

    ends: Collection[int] = ()
    """The tokens that end a sequence."""
    continues: bool = True
    """Whether it continues the prompt, or answers it as a translator does."""
    usual_tokens: int = 100
    """The default of `max_tokens`."""
    most_sequences: int = 100_000

    @abstractmethod
    def start(self, prompt: str) -> Step:
        """The step function for one search. It may keep a cache between its calls."""

    @abstractmethod
    def spell(self, prompt: str, tokens: Sequence[int]) -> str:
        """The text of `tokens`, as it reads after the prompt."""

    def room(self, prompt: str) -> int | None:
        """How many tokens it can write after `prompt`, if there is a limit."""
        return None


class StepModel(TokenModel):
    """A model from your own `step(prefixes) -> logits`.

    `prefixes` is an integer array with a row for each beam, and no columns at first. `logits` has a
    row for each beam and a column for each token; they need not be normalised, and −∞ rules a token
    out. `end` is the token that ends a sequence, if any does. Texts are the tokens' entries in
    `vocabulary`, or else their numbers, joined by `separator`.
    """

    def __init__(
        self,
        step: Step,
        *,
        end: int | None = None,
        vocabulary: Sequence[str] | None = None,
        separator: str = " ",
    ) -> None:
        if not callable(step):
            raise InputError(f"step must be a function from prefixes to logits, not {step!r}")
        if end is not None:
            check_count("the end token", end, 0)
            self.ends = (end,)
        self._step, self._vocabulary, self._separator = step, vocabulary, separator

    def start(self, prompt: str) -> Step:
        if prompt:
            raise InputError("a StepModel takes no prompt; build it into the step function")
        return self._step

    def spell(self, prompt: str, tokens: Sequence[int]) -> str:
        written = [token for token in tokens if token not in self.ends]
        if self._vocabulary is None:
            return self._separator.join(map(str, written))
        if max(written, default=-1) >= len(self._vocabulary):
            raise InputError(f"the vocabulary has no token {max(written)}; give one for each logit")
        return self._separator.join(self._vocabulary[token] for token in written)
