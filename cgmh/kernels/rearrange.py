"""Moves that keep a sentence's words and change their order."""

from collections.abc import Sequence
from itertools import product

import equinox as eqx
import numpy as np
from jax import Array

from cgmh.errors import check_count
from cgmh.factors.target import BoundTarget, check_sentences
from cgmh.kernels.edits import gather, lengths, masked, randint_below
from cgmh.mcmc.arrays import Key, categorical, split, xp
from cgmh.mcmc.kernel import Kernel, Step
from cgmh.mcmc.metropolis import metropolis_step


class _Exchange(Kernel):
    """Exchange a span of a words with a later one of b.

    Exchanging b and a at the same places undoes that and is as likely, so the proposal ratio is 1.
    """

    def __init__(self, max_span: int = 3) -> None:
        check_count("max_span", max_span, 1, 100)
        self._spans = range(1, max_span + 1)

    def _bind_sizes(self, problem: BoundTarget, sizes: Sequence[Sequence[int]]) -> Step:
        check_sentences(problem)
        pairs = np.array(sizes, np.int32)
        propose = eqx.Partial(
            _exchange, pairs, -np.log(np.maximum(pairs, 1).prod(-1), dtype=np.float32)
        )
        return metropolis_step(problem.log_density, propose, self.moves[0])


class MoveSpan(_Exchange):
    """Move some adjacent words to another place in the sentence.

    Args:
        max_span: the most words moved, from 1 to 100.
    """

    moves = ("move",)

    def bind_step(self, problem: BoundTarget) -> Step:
        return self._bind_sizes(problem, [*product(self._spans, [0]), *product([0], self._spans)])


class SwapSpans(_Exchange):
    """Swap two spans of words.

    Args:
        max_span: the most words in each span, from 1 to 100.
    """

    moves = ("swap",)

    def bind_step(self, problem: BoundTarget) -> Step:
        return self._bind_sizes(problem, list(product(self._spans, repeat=2)))


def _exchange(pairs: Array, log_weights: Array, key: Key, ids: Array) -> tuple[Array, Array]:
    size_key, place_key = split(key)
    a, b = pairs[categorical(size_key, log_weights, shape=(len(ids),))].T[:, :, None]
    others = lengths(ids)[:, None] - a - b
    # The numbers of other words before each span.
    first, second = xp.sort(randint_below(place_key, xp.stack([others + 1] * 2)), axis=0)
    places = xp.arange(ids.shape[1])
    source = xp.select(
        [places < first, places < first + b, places < second + b, places < second + b + a],
        [places, places - first + second + a, places - b + a, places - second - b + first],
        places,
    )
    return gather(ids, source), masked(others[:, 0] >= 0)
