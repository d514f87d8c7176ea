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
from cgmh.text.lexicon import NO_WORD, Lexicon, laid_out
from cgmh.text.rendering import gaps, tokens_of
from cgmh.text.words import Words, shared_length


class Edit(Kernel):
    """A Metropolis-Hastings kernel on sentences, from your own proposal in Python.

    A candidate that is too long, or has a word outside the lexicon, is rejected. The text
    keeps its line breaks and other spacing. A wrong ratio raises no error, so run `check_kernel`.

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
            for row, old in zip(rows, lexicon.decode(ids), strict=True):
                words, log_ratio = self._propose(rng, tuple(old))
                if isinstance(words, str) or not log_ratio < math.inf:
                    raise InputError(
                        f"{self.moves[0]} must return a list of words and a number or -inf"
                    )
                new = _numbered(tuple(words), old, lexicon)
                if new is not None and len(new) <= width:
                    row[:] = *new, *[NO_WORD] * (width - len(new)), log_ratio
            return rows

        return metropolis_step(
            problem.log_density, eqx.Partial(_on_host, HostFunction(propose)), self.moves[0]
        )


def _numbered(words: Words, old: Words, lexicon: Lexicon) -> list[int] | None:
    """The row for the words, in the old text's spacing. None if the move could not be undone.

    Gaps come and go after the first word that differs, and only usual ones may go. Words that the
    lexicon has grown by may move, but no more.
    """
    own, same, grown = gaps(old), shared_length(words, old), len(words) - len(old)
    kept, dropped, rest = own[: same + 1], own[same + 1 :][: max(-grown, 0)], own[same + 1 :]
    before, after = (sorted(w for w in each if w not in lexicon.ids) for each in (old, words))
    if tokens_of(old) or before != after or not all(words) or {*dropped} - {None}:
        return None
    return [*map(lexicon.number, laid_out(words, kept + [None] * grown + rest[len(dropped) :]))]


def _on_host(propose: HostFunction, key: Key, ids: Array) -> tuple[Array, Array]:
    rows = propose(ids, bits(key, (2,)), trailing=(ids.shape[1] + 1,))
    return rows[:, :-1].astype(xp.int32), rows[:, -1]
