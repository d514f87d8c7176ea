"""A user's own move, written in Python on words."""

import math
from collections.abc import Callable, Sequence

import equinox as eqx
import numpy as np
from jax import Array

from cgmh.errors import InputError
from cgmh.factors.target import BoundTarget, check_sentences
from cgmh.mcmc.arrays import Key, bits, xp
from cgmh.mcmc.host import HostFunction
from cgmh.mcmc.kernel import Kernel, Step
from cgmh.mcmc.metropolis import metropolis_step
from cgmh.text.lexicon import NO_WORD, Lexicon
from cgmh.text.words import Words


class Edit(Kernel):
    """A Metropolis-Hastings kernel on sentences, from your own proposal in Python.

    A candidate that is too long, or has a word outside the lexicon, is rejected. A wrong ratio
    raises no error, so run `check_kernel` on it.

    Args:
        propose: takes a NumPy generator and the words x. It gives the new words x′ and log g(x |
            x′) − log g(x′ | x), where g is the chance of proposing one from the other.
        name: the move's key in a run's acceptance rates.
    """

    def __init__(
        self,
        propose: Callable[[np.random.Generator, Words], tuple[Sequence[str], float]],
        name: str = "edit",
    ) -> None:
        self._propose = propose
        self.moves = (name,)

    def bind_step(self, problem: BoundTarget) -> Step:
        check_sentences(problem)
        lexicon = problem.lexicon

        def propose(ids: np.ndarray, seed: np.ndarray) -> np.ndarray:
            rng, width = np.random.default_rng(seed), ids.shape[1]
            rows = np.column_stack([ids, np.full(len(ids), -np.inf)])
            for row, numbers, old in zip(rows, ids.tolist(), lexicon.decode(ids), strict=True):
                words, log_ratio = self._propose(rng, old)
                if isinstance(words, str) or not log_ratio < math.inf:
                    raise InputError(
                        f"{self.moves[0]} must return a list of words and a number or -inf"
                    )
                new = _numbered(words, old, numbers, lexicon)
                if new is not None and len(new) <= width:
                    row[:] = *new, *[NO_WORD] * (width - len(new)), log_ratio
            return rows

        return metropolis_step(
            problem.log_density, eqx.Partial(_on_host, HostFunction(propose)), self.moves[0]
        )


def _numbered(
    words: Sequence[str], old: Words, old_numbers: list[int], lexicon: Lexicon
) -> list[int] | None:
    """None if a word is unknown. Words that the lexicon has grown by may move, but no more."""
    own, size = dict(zip(old, old_numbers, strict=False)), lexicon.size
    numbers = [own.get(word) or lexicon.ids.get(word, NO_WORD) for word in words]
    before, after = (sorted(n for n in row if n >= size) for row in (old_numbers, numbers))
    return numbers if all(numbers) and before == after else None


def _on_host(propose: HostFunction, key: Key, ids: Array) -> tuple[Array, Array]:
    rows = propose(ids, bits(key, (2,)), trailing=(ids.shape[1] + 1,))
    return rows[:, :-1].astype(xp.int32), rows[:, -1]
