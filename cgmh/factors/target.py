"""The product of a language model and factors."""

import copy
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, takewhile
from typing import Any

import equinox as eqx
import numpy as np
from jax import Array

from cgmh.errors import InputError
from cgmh.factors.automaton import Automaton, implied, steering
from cgmh.factors.counting import WordScore
from cgmh.factors.factor import Factor, label_of
from cgmh.factors.lookahead import Counts, Lookahead
from cgmh.factors.products import Products, Room
from cgmh.lm.adapter import scores_any_word
from cgmh.lm.base import LanguageModel
from cgmh.lm.units import WordUnits
from cgmh.mcmc.arrays import floats, xp
from cgmh.mcmc.host import call, invoke
from cgmh.mcmc.kernel import LogDensity, Problem
from cgmh.text.lexicon import NO_WORD, Lexicon
from cgmh.text.words import Words

_LM_COST = 100.0
_EXPLAINED_AT_ONCE = 32  # the least padded size, so that any number compiles once


class Target:
    """A distribution over sentences: a language model times factors.

    log π(x) = log p_LM(x) + Σ weight_i · log s_i(x), over sentences x that are not empty.

    Args:
        lm: a model from `load_lm`.
        *factors: the constraints and preferences s_i. None is added that you do not pass.

    Attributes:
        lm: the language model.
        factors: the factors, in the order given.

    Raises:
        InputError: `lm` is not a loaded model, or a factor is not a `Factor` with a finite weight.

    Examples:
        >>> import cgmh
        >>> lm = cgmh.load_lm("models/tiny.arpa")
        >>> target = cgmh.Target(lm, cgmh.Keywords(["storm"]), cgmh.Length(1, 4))
        >>> {name: round(term, 1) for name, term in target.explain("A storm hit the town.").items()}
        {'lm': -8.8, 'keywords': 0.0, 'length': -inf}
    """

    def __init__(self, lm: LanguageModel, *factors: Factor) -> None:
        if not isinstance(lm, LanguageModel):
            raise InputError(f"a target starts with a language model from load_lm, not {lm!r}")
        check_factors(factors)
        self.lm = lm
        self.factors = factors

    def explain(self, text: str) -> dict[str, float]:
        """Score a sentence term by term, even one that a factor rules out.

        Args:
            text: any sentence. The model splits it into words.

        Returns:
            Each term of log π, weight included: "lm", then the factors by name. A name that is
            repeated gets a number, as in "score_2".

        Raises:
            InputError: the text is empty.
        """
        words = self._split(text)
        if not words:
            raise InputError("the text is empty; give a sentence")
        return bind(self, words).explain([words])[0]

    def log_density(self, text: str) -> float:
        """Score a sentence.

        Args:
            text: any sentence that is not empty.

        Returns:
            log π up to its normalising constant, or −∞ if the sentence is ruled out.
        """
        return sum(self.explain(text).values())

    def _split(self, text: str) -> Words:
        return self.lm.split(text)


class BoundTarget(Problem):
    """A target on arrays: each row is a sentence, as numbers of `lexicon`, padded with 0."""

    max_length = 32
    """The width of the rows, for the lookahead. It is set before a kernel is bound."""
    writer: Any = None
    """What proposes whole sentences, once a kernel has made it."""

    def __init__(self, target: Target, lexicon: Lexicon) -> None:
        self.adapted: Counts = {}
        """What the lookahead has learnt, here or in the run that this goes on with."""
        self.target, self.lexicon, self.lm = target, lexicon, target.lm
        factors = target.factors
        self._names = _numbered(["lm", *map(label_of, factors)])
        self._terms = [
            self.lm.bind(lexicon),
            *(factor.bind(lexicon, self.lm) for factor in factors),
        ]
        lexicon.open &= all(map(scores_any_word, self._terms))
        self._weights = np.array([1, *(factor.weight for factor in factors)], np.float32)
        self._order = order = np.argsort(
            [_LM_COST, *(factor.cost for factor in factors)], kind="stable"
        )
        super().__init__(
            eqx.Partial(_product, [self._terms[i] for i in order], self._weights[order])
        )

    def automata(self, with_room: bool = True) -> dict[str, Sequence[Automaton]]:
        """By their factors' names. One more stands for `room`, unless another ends sooner."""
        own = (steering(factor, self.lm) for factor in self.target.factors)
        found = {name: a for name, a in zip(self._names[1:], own, strict=True) if a}
        limits = [a.longest() for each in found.values() for a in each if a.limits_length]
        if with_room and not any(limit <= self.max_length for limit in limits if limit is not None):
            found[f"max_length={self.max_length}"] = [Room(self.max_length)]
        return found

    @cached_property
    def lookahead(self) -> Lookahead:
        return self.make_lookahead()

    def make_lookahead(
        self,
        with_room: bool = True,
        few_classes: bool = False,
        small_parts: bool = False,
        flat: bool = False,
    ) -> Lookahead:
        """Raises `Impossible` if the factors clash, before the model is asked anything.

        `few_classes` and `small_parts` make it rougher and several times quicker, which suits a
        beam search. A `flat` one asks the model nothing, and only rules out what cannot end well.
        """
        units = (self.lexicon.open and self.lm.subwords()) or WordUnits(self.lm, self.lexicon)
        products = Products(self.automata(with_room), units, self.lm, small_parts)
        factors = zip(self._names[1:], self.target.factors, strict=True)
        parts = products.parts({name: implied(factor, self.lm) for name, factor in factors})
        return Lookahead(units, parts, products.named, self.adapted, few_classes, flat)

    def word_scores(self) -> Iterator[tuple[float, np.ndarray]]:
        """The weight of each `WordScore`, and its table over the lexicon."""
        for factor, term in zip(self.target.factors, self._terms[1:], strict=True):
            if type(factor) is WordScore:
                yield factor.weight, np.asarray(term.args[0].table)  # type: ignore[attr-defined]

    def allows(self, words: Words) -> bool:
        """Whether the sentence passes the factors that cost less than the model."""
        ids, cheap = self.lexicon.encode_padded([words]), takewhile(bool, self._order)
        return all(call(self._terms[i], ids)[0] > -math.inf for i in cheap)

    def ranked(self, sentences: Sequence[Words]) -> list[Words]:
        """The distinct ones that the target allows, best first."""
        sentences = [*dict.fromkeys(sentences)]
        values = self.log_densities(sentences) if sentences else np.zeros(0)
        return [sentences[i] for i in np.argsort(-values, kind="stable") if values[i] > -math.inf]

    def with_target(self, target: Target) -> "BoundTarget":
        if not isinstance(target, Target):
            raise InputError(f"a surrogate for sentences is a Target, not {target!r}")
        for factor in target.factors:
            if missing := [
                word for word in factor.words(target.lm) if word not in self.lexicon.ids
            ]:
                raise InputError(
                    f"the surrogate's {label_of(factor)} needs {missing[0]!r}, "
                    "which the target lacks"
                )
        other = BoundTarget(target, self.lexicon)
        other.max_length = self.max_length
        return other

    def with_log_density(self, log_density: LogDensity) -> "BoundTarget":
        """For kernels to sample another density, with this one's words and proposals."""
        self.lexicon.open = False
        other = copy.copy(self)
        other.log_density = log_density
        return other

    def explain(self, sentences: Sequence[Words]) -> list[dict[str, float]]:
        rows: list[list[float]] = []
        for first in range(0, len(sentences), _EXPLAINED_AT_ONCE):
            batch = sentences[first : first + _EXPLAINED_AT_ONCE]
            table = call(_each, self._terms, self._weights, self.lexicon.encode_padded(batch))
            rows += np.asarray(table)[: len(batch)].tolist()
        return [dict(zip(self._names, row, strict=True)) for row in rows]

    def ruled_out_by(self, words: Words) -> str:
        """The name of the cheapest term that rules the sentence out."""
        ids = self.lexicon.encode_padded([words])
        return next(
            self._names[i] for i in self._order if call(self._terms[i], ids)[0] == -math.inf
        )

    def log_densities(self, sentences: Sequence[Words]) -> np.ndarray:
        return np.asarray(call(self.log_density, self.lexicon.encode_padded(sentences)))[
            : len(sentences)
        ]


def bind(target: Target, words: Iterable[str]) -> BoundTarget:
    """The target over `words` and its factors' words."""
    own = (factor.words(target.lm) for factor in target.factors)
    return BoundTarget(target, Lexicon(chain(words, *own)))


def check_factors(factors: Sequence[Factor], name: str = "factors") -> None:
    if not isinstance(factors, list | tuple):
        raise InputError(f"{name} must be a list of factors, not {factors!r:.60}")
    for factor in factors:
        if not isinstance(factor, Factor):
            raise InputError(f"{factor!r} is not a factor; wrap a function in Require or Score")
        if not math.isfinite(factor.weight):
            raise InputError(
                f"the weight of {label_of(factor)} is {factor.weight}; give a finite number"
            )


def check_sentences(problem: Problem) -> None:
    if not isinstance(problem, BoundTarget):
        raise InputError(
            "this kernel moves sentences, and needs a Target; "
            'for a JointModel, put it in Block("sentence", kernel)'
        )


def _weighted(term: LogDensity, weight: Array, ids: Array) -> Array:
    score = floats(invoke(term, ids))
    return (
        xp.where(xp.isneginf(score), score, weight * score) + 0.0
    )  # ruled out, whatever the weight


def _each(terms: list[LogDensity], weights: Array, ids: Array) -> Array:
    return xp.stack(
        [_weighted(term, weight, ids) for term, weight in zip(terms, weights, strict=True)], -1
    )


def _product(terms: list[LogDensity], weights: Array, ids: Array) -> Array:
    total = xp.where(ids[:, 0] == NO_WORD, -xp.inf, 0.0)
    for term, weight in zip(terms, weights, strict=True):
        # What is already ruled out is emptied, and the host adapter passes no empty row on.
        alive = total > -xp.inf
        score = _weighted(term, weight, xp.where(alive[:, None], ids, NO_WORD))
        total = xp.where(alive, total + score, -xp.inf)
    return floats(total)


def _numbered(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    return numbered
