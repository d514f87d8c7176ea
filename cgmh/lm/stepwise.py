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
    """A model seen token by token, as `decode` runs it.

    Get one from `load_token_model`, make a `StepModel`, or subclass this with `start` and `spell`.
    """

    ends: Collection[int] = ()
    """The tokens that end a sequence."""
    continues: bool = True
    """Whether it continues the prompt, or answers it as a translator does."""
    usual_tokens: int = 100
    """The default of `max_tokens`."""
    most_sequences: int = 100_000
    """The largest `n` that `decode` accepts."""
    most_tokens: int = 100_000_000
    """The most that `decode` may write in all its sequences."""

    @abstractmethod
    def start(self, prompt: str) -> Step:
        """Begin one search.

        Args:
            prompt: the text that `decode` was given.

        Returns:
            `step(prefixes) -> logits`, as for a `StepModel`. It may keep a cache between calls:
                each prefix is one of the last call's, and a token more.
        """

    @abstractmethod
    def spell(self, prompt: str, tokens: Sequence[int]) -> str:
        """Turn tokens into text.

        Args:
            prompt: the text that they follow.
            tokens: what was written, perhaps with an end token.

        Returns:
            Their text as it reads after the prompt, without the prompt.
        """

    def spell_whole(self, prompt: str, tokens: Sequence[int]) -> str:
        """`spell`, after the prompt if the model continues that."""
        return prompt * self.continues + self.spell(prompt, tokens)

    def room(self, prompt: str) -> int | None:
        """The model's limit on length.

        Args:
            prompt: the text that `decode` was given.

        Returns:
            How many tokens it can write after that, or None if there is no limit.
        """
        return None


class StepModel(TokenModel):
    """A `TokenModel` from a function of your own. It takes no prompt.

    Args:
        step: `step(prefixes) -> logits`. `prefixes` is an integer array with a row for each beam,
            and no columns at first. `logits` has a row for each beam and a column for each token;
            they need not be normalised, and −∞ rules a token out.
        end: the token that ends a sequence, if any does.
        vocabulary: each token's text; by default its number.
        separator: what goes between the tokens' texts.

    Raises:
        InputError: `step` is no function, or `end` no token's number.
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
