"""Factors on the shape of the whole sentence."""

from collections.abc import Iterable

import equinox as eqx
import numpy as np
from jax import Array

from cgmh.errors import InputError
from cgmh.factors.factor import Factor
from cgmh.factors.matching import log_indicator
from cgmh.lm.base import LanguageModel
from cgmh.mcmc.arrays import fori_loop, pad, put, xp
from cgmh.mcmc.kernel import LogDensity
from cgmh.text.lexicon import NO_WORD, Lexicon, padded
from cgmh.text.words import SENTENCE_ENDS, split

_ONE_WORD, _ANY_MORE = -1, -2


class Template(Factor):
    """A hard factor: the sentence is `template` with its blanks filled.

    Args:
        template: text in which `_` is a blank for one word, and `___` (two or more underscores) for
            one word or more, as in "The _ sat ___."

    Raises:
        InputError: the template has no blank.
    """

    name = "template"
    cost = 0.0

    def __init__(self, template: str) -> None:
        if not any(map(_is_blank, split(template))):
            raise InputError(f"the template {template!r} has no blank; mark one with _ or ___")
        self._template = template

    def words(self, lm: LanguageModel) -> Iterable[str]:
        return (part for part in lm.split(self._template) if not _is_blank(part))

    def bind(self, lexicon: Lexicon, lm: LanguageModel) -> LogDensity:
        pattern = []
        for part in lm.split(self._template):
            blank = [_ONE_WORD] if part == "_" else [_ONE_WORD, _ANY_MORE]
            pattern += blank if _is_blank(part) else [lexicon.ids[part]]
        pattern += [NO_WORD] * (padded(len(pattern), 16) - len(pattern))
        return eqx.Partial(_fits, np.array(pattern, np.int32), lexicon.counted)


def _is_blank(part: str) -> bool:
    return not part.strip("_")


def _fits(pattern: Array, counted: Array, ids: Array) -> Array:
    def advance(at: Array, reached: Array) -> Array:
        """`reached[:, i]` says that the pattern so far can match the first i words."""
        part = xp.asarray(pattern)[at]
        matches = xp.where(part == _ONE_WORD, counted[ids], ids == part)
        stepped = pad(reached[:, :-1] & matches, 1, 0)
        return xp.select(
            [part == NO_WORD, part == _ANY_MORE], [reached, reached.cumsum(1) > 0], stepped
        )

    start = put(xp.zeros((len(ids), ids.shape[1] + 1), bool), (..., 0), True)
    reached = fori_loop(0, len(pattern), advance, start)
    return log_indicator(reached[xp.arange(len(ids)), (ids != NO_WORD).sum(-1)])


class OneSentence(Factor):
    """A hard factor: the text ends with ".", "!" or "?", and by default has no other.

    Args:
        inner_stops: how many more of those marks it may have, such as an abbreviation's dot.
    """

    name = "one_sentence"
    cost = 0.0

    def __init__(self, inner_stops: int = 0) -> None:
        self._inner_stops = inner_stops

    def words(self, lm: LanguageModel) -> Iterable[str]:
        return SENTENCE_ENDS[:1]

    def bind(self, lexicon: Lexicon, lm: LanguageModel) -> LogDensity:
        stops = lexicon.table(SENTENCE_ENDS.__contains__, bool)
        return eqx.Partial(_one_sentence, stops, np.int32(self._inner_stops))


def _one_sentence(stops: Array, inner_stops: Array, ids: Array) -> Array:
    last = ids[xp.arange(len(ids)), (ids != NO_WORD).sum(-1) - 1]
    return log_indicator(stops[last] & (stops[ids].sum(-1) <= inner_stops + 1))
