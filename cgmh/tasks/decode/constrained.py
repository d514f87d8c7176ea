"""The decoders under constraints: the same searches, on a tree that the lookahead steers."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from typing import Any

import numpy as np
from scipy.special import log_softmax

from cgmh.errors import InputError
from cgmh.factors.factor import Factor, label_of
from cgmh.factors.steering import TargetSteering
from cgmh.factors.tables import TooLarge
from cgmh.factors.target import Target, bind
from cgmh.lm.model import Model
from cgmh.lm.stepwise import TokenModel
from cgmh.mcmc.arrays import in_numpy
from cgmh.sampling.modes import URGENT_TRUSTS
from cgmh.search.beam import GroupedBeam
from cgmh.search.loop import run_search
from cgmh.search.steered import ProposalTree, SteeredTree
from cgmh.search.stochastic import StochasticBeam
from cgmh.search.tree import Prefix, Tree

Rows = Callable[[Sequence[Prefix]], np.ndarray]

_MIN_WIDTH = 15  # so that each trust has beams of its own
_MIN_GROUP_WIDTH = 5
_SPARE_DRAWS = 6


class Constrained:
    """`start` begins a search: it gives the function from beams to the model's rows."""

    def __init__(
        self,
        model: TokenModel,
        prompt: str,
        constraints: Sequence[Factor],
        tree: Tree,
        stop: Sequence[str],
        start: Callable[[], Rows],
    ) -> None:
        if not isinstance(model, Model):
            raise InputError(
                f"a {type(model).__name__} has no words for constraints to read; "
                "give a model from load_lm, or rule tokens out in the step function"
            )
        lm = model.with_prompt(prompt) if prompt and model.takes_prompt else model
        self._bound = bound = bind(Target(lm, *constraints), lm.words)
        bound.max_length = 8 * tree.max_tokens  # a token may be several marks
        if lm.slow and not (bound.lexicon.open and lm.subwords()):
            raise InputError("decode writes tokens, so it cannot be held to a list of words")
        self._lookahead = bound.make_lookahead(with_room=False, few_classes=True, small_parts=True)
        units = self._lookahead.units
        self.ends = frozenset((*tree.ends, *units.ends))
        """With the line breaks, since constraints read one line."""
        self._tree, self._start, self._most = (
            replace(tree, ends=self.ends),
            start,
            model.most_sequences,
        )
        pieces = enumerate(units.pieces)
        self._stop_tokens = [token for token, piece in pieces if any(s in piece for s in stop)]

    def beams(
        self, n: int, groups: int, diversity: float, length_penalty: float
    ) -> dict[Prefix, tuple[int, ...]]:
        """As `GroupedBeam.found`. Each group's best is taken before any group's second best."""
        width = max(n, _MIN_WIDTH, _MIN_GROUP_WIDTH * groups)
        search = self._search(width, groups, diversity, length_penalty)
        if not (chosen := search.in_turn()[:n]):
            raise self._none_found()
        return {leaf: by for leaf, by in search.found().items() if leaf in chosen}

    def weighted(self, n: int, rng: np.random.Generator) -> tuple[list[Prefix], list[float]]:
        """More than n sequences, and their log weights as a sample of p given the constraints.

        Draws from q ∝ p · h alone may all miss the few sequences that hold most of the mass. So a
        beam search's finds count at their exact p, and the draws stand for all the others.
        """
        likeliest = {leaf.tokens: leaf for leaf in self._search(_MIN_WIDTH, learning=True).finished}
        self._lookahead.fit()
        tree, rows = self._steered(ProposalTree), self._start()
        beam = StochasticBeam(tree, min(2 * n + _SPARE_DRAWS, self._most), rng)
        with in_numpy():
            run_search(beam, Prefix(), lambda beams: tree.proposal(beams, rows(beams)))
        weights = {leaf: leaf.log_prob for leaf in likeliest.values()}
        for leaf in beam.keys:
            if leaf.gain > -np.inf and leaf.tokens not in likeliest:
                log_p = leaf.log_prob + leaf.gain
                included = _log_inclusion(leaf.log_prob - beam.threshold)
                weights[leaf._replace(log_prob=log_p)] = log_p - included
        if not weights:
            raise self._none_found()
        return [*weights], log_softmax([*weights.values()]).tolist()

    def _search(
        self,
        width: int,
        groups: int = 1,
        diversity: float = 0.0,
        length_penalty: float = 0.0,
        learning: bool = False,
    ) -> GroupedBeam:
        """While `learning`, the lookahead is shown what this prompt makes likely."""

        def attempt(**options: Any) -> GroupedBeam:
            tree, rows = self._steered(SteeredTree, **options), self._start()

            def score(beams: Sequence[Prefix]) -> np.ndarray:
                scores = rows(beams)
                if learning:
                    tree.steering.observe([beam.tokens for beam in beams], scores)
                return scores

            search = GroupedBeam(tree, width, groups, diversity, length_penalty)
            with in_numpy():
                run_search(search, Prefix(), score)
            return search

        if (search := attempt()).finished:
            return search
        with suppress(TooLarge):
            self._lookahead = self._bound.make_lookahead(with_room=False)
        return attempt(trusts=URGENT_TRUSTS, sure=True)

    def _steered(self, kind: Any, sure: bool = False, **options: Any) -> Any:
        steering = TargetSteering(self._bound, self._lookahead, self.ends, sure)
        return kind(**vars(self._tree), steering=steering, stop_tokens=self._stop_tokens, **options)

    def _none_found(self) -> InputError:
        lm = self._bound.lm
        needed = (word for factor in self._bound.target.factors for word in factor.words(lm))
        if (word := next(filterfalse(lm.knows, needed), None)) is not None:
            return InputError(f"{lm.name} cannot write {word!r}; give another word or model")
        names = " and ".join(dict.fromkeys(map(label_of, self._bound.target.factors)))
        return InputError(
            f"found no sequence of up to {self._tree.max_tokens} tokens that meets {names}; "
            "raise max_tokens, or loosen a constraint"
        )


def _log_inclusion(excess: float) -> float:
    """log(1 − exp(−exp(log q − κ))), in float64 and with nothing to compile."""
    return excess if excess < -30 else math.log(-math.expm1(-math.exp(min(excess, 30))))
