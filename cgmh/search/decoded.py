"""What a decoder returns, and the estimates that a sample gives."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cgmh.errors import InputError
from cgmh.gumbel.estimators import importance_weights


@dataclass(frozen=True)
class Hypothesis:
    """One sequence that `decode` wrote.

    Attributes:
        text: with the prompt in front, if the model continues it.
        continuation: only what the model wrote.
        tokens: the numbers of the tokens that it wrote, its end token included.
        log_prob: the log-probability of those tokens, at the search's temperature.
        finished: false if `max_tokens` cut it off, or if constraints ended it where the model
            would have gone on.
        key: in stochastic beam search, log_prob + Gumbel(0); otherwise None.
        groups: in a plain or diverse beam search, the groups that found it, counting from 0.
        log_share: for a draw under constraints, the log of its weight in the pool that it was
            drawn from, which stands for `log_prob` in `key`; otherwise None.
    """

    text: str
    continuation: str
    tokens: tuple[int, ...]
    log_prob: float
    finished: bool
    key: float | None = None
    groups: tuple[int, ...] = ()
    log_share: float | None = None


@dataclass(frozen=True)
class Decoded:
    """What `decode` returns. It can be indexed and iterated, as its `sequences` can.

    Attributes:
        sequences: samples in the order drawn, or a beam search's results best first.
        method: the `method` of `decode` that wrote them.
        seed: the seed that repeats them.
        threshold: in stochastic beam search, the largest key left out, or −∞ if these are all the
            sequences; otherwise None.
    """

    sequences: list[Hypothesis]
    method: str
    seed: int
    threshold: float | None = None

    @property
    def text(self) -> str:
        """The first sequence's text."""
        return self.sequences[0].text

    @property
    def texts(self) -> list[str]:
        """Every sequence's text, in order."""
        return [sequence.text for sequence in self.sequences]

    def __iter__(self) -> Iterator[Hypothesis]:
        return iter(self.sequences)

    def __getitem__(self, index: int) -> Hypothesis:
        return self.sequences[index]

    def __len__(self) -> int:
        return len(self.sequences)

    def weights(self, *, normalized: bool = False) -> np.ndarray:
        """Weigh the sequences for an estimate.

        Args:
            normalized: scale the weights to sum to 1.

        Returns:
            A weight for each: p / q as in `importance_weights` for "stochastic", and 1 / n for
            "sample".

        Raises:
            InputError: they come from a plain or diverse beam search, which gives no sample, or
                were drawn under constraints, where their error is not known.
        """
        if any(sequence.log_share is not None for sequence in self):
            raise InputError(
                "draws under constraints are approximate, and one pool of them cannot show its "
                "error; use smc(target).estimate or sample(target).estimate, which give one"
            )
        if self.method == "sample":
            return np.full(len(self), 1 / len(self))
        if self.threshold is None:
            raise InputError(
                f'the method "{self.method}" gives no sample to estimate from; '
                'use "stochastic" or "sample"'
            )
        log_probs = np.array([sequence.log_prob for sequence in self])
        return np.array(importance_weights(log_probs, self.threshold, normalized=normalized), float)

    def estimate(self, function: Callable[[Hypothesis], Any], *, normalized: bool = False) -> Any:
        """Estimate a mean over all of the model's sequences, at the search's temperature.

        Args:
            function: takes a `Hypothesis`, and gives a number or an array.
            normalized: divide by the sum of the weights, which gives a small bias and usually much
                less variance.

        Returns:
            The estimate, shaped like the function's value. It is unbiased unless `normalized`.

        Raises:
            InputError: `weights` refuses the sequences, or the function gives NaN.
        """
        weights = self.weights(normalized=normalized)
        values = np.array([function(sequence) for sequence in self], float)
        for sequence, value in zip(self, values, strict=True):
            if math.isnan(value.max()):
                raise InputError(f"the function gave NaN for {sequence.text!r}; return a number")
        return np.tensordot(weights, values, 1)[()]

    def entropy(self, *, normalized: bool = False) -> float:
        """Estimate the entropy of the model's sequences, at the search's temperature.

        Args:
            normalized: as in `estimate`.

        Returns:
            The estimated mean of −log p, in nats.
        """
        return float(self.estimate(lambda sequence: -sequence.log_prob, normalized=normalized))
