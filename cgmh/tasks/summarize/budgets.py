"""One budget for a whole text, shared among its sentences."""

import time
from collections.abc import Collection, Sequence

import numpy as np

from cgmh.errors import InputError
from cgmh.lm import embedding
from cgmh.tasks.summarize.shortening import Shortening
from cgmh.text.english.word_classes import CONNECTIVES, members, stem_of
from cgmh.text.rendering import render
from cgmh.text.source import Source
from cgmh.text.words import count_words

_SHARPNESS = 2
_LEAD_BONUS = 1.0  # for the first sentence; the second gets half, and so on
_FRAGMENT_SHARE, _DANGLING_SHARE = 0.5, 0.4
_OVERHEAD = 2.0  # content words, so that a few whole thoughts beat many stubs
_ALIKE = 0.5  # the cosine from which a sentence repeats another
_LOOKING_BACK = (
    *members("he she it they his her its their this that these those but"),
    *CONNECTIVES,
)


def shared_out(
    total: int,
    sentences: Sequence[Shortening],
    caps: Sequence[int],
    required: Collection[int],
    deadline: float,
) -> list[int]:
    """Each sentence's words, up to its cap; 0 drops it. The `required` ones get some.

    A sentence matters by its nearness to the whole text (Radev et al. 2004) and by coming early,
    and less if it repeats a chosen one (Carbonell and Goldstein 1998). Again and again, words go
    where they add the most content for each.
    """
    vectors = embedding.embed([render(own.source.words) for own in sentences])
    importance = _importance([own.source for own in sentences], vectors)
    dangling = np.array([_looks_back(own.source) for own in sentences])
    worth = np.full((len(sentences), max(caps) + 1), -np.inf)
    ranked = sorted(range(len(sentences)), key=lambda at: (at not in required, -importance[at]))
    for done, at in enumerate(ranked[: total + len(required)]):
        if done > len(required) and time.monotonic() > deadline:
            break
        for length, content in sentences[at].contents.items():
            if length <= caps[at]:
                worth[at, length] = max(content - _OVERHEAD, content / 10)
    worth[:, 0] = 0

    budgets = _least(total, worth, caps, required)
    rows, lengths = np.arange(len(worth)), np.arange(worth.shape[1])
    likeness = np.zeros(len(sentences))
    while True:
        fresh = np.clip((1 - likeness) / (1 - _ALIKE), 0, 1)
        alone = dangling & (np.roll(budgets, 1) == 0) & (rows > 0)
        values = importance * fresh * np.where(alone, _DANGLING_SHARE, 1)
        added = lengths - budgets[:, None]
        fits = (added > 0) & (added <= total - budgets.sum()) & (worth > -np.inf)
        gains = np.where(fits, worth, 0) - worth[rows, budgets, None].clip(0)
        rates = values[:, None] * fits * gains / added.clip(1)
        at, length = np.unravel_index(rates.argmax(), rates.shape)
        if rates[at, length] <= 0:
            break
        (cosines,) = embedding.cosines(vectors[at : at + 1], vectors)
        likeness = np.where(budgets | (rows == at), likeness, np.maximum(likeness, cosines))
        budgets[at] = length
    if not budgets.any():  # no whole sentence fits
        budgets[ranked[0]] = min(total, caps[ranked[0]])
    return budgets.tolist()


def most_important(sources: Sequence[Source], total: int) -> list[Source]:
    """As many of them as have `total` words, in their order."""
    lengths = np.array([count_words(own.words) for own in sources])
    if lengths.sum() <= total:
        return [*sources]
    order = np.argsort(-_importance(sources, embedding.embed([render(s.words) for s in sources])))
    return [sources[at] for at in sorted(order[lengths[order].cumsum() <= total])]


def _importance(sources: Sequence[Source], vectors: np.ndarray) -> np.ndarray:
    centre = np.average(vectors, 0, [len(own.words) for own in sources])
    nearness = embedding.cosines(centre[None], vectors)[0].clip(0.01)
    whole = np.array([not own.fragment for own in sources])
    lead = 1 + _LEAD_BONUS * whole / whole.cumsum().clip(1)
    return nearness**_SHARPNESS * lead * np.where(whole, 1, _FRAGMENT_SHARE)


def _looks_back(source: Source) -> bool:
    """Whether it leans on the sentence before."""
    return stem_of(source.words[0]) in _LOOKING_BACK


def _least(
    total: int, worth: np.ndarray, caps: Sequence[int], required: Collection[int]
) -> np.ndarray:
    """The shortest whole sentence for each that is required; a single one takes what there is."""
    budgets = np.zeros(len(worth), int)
    for at in required:
        budgets[at] = next(iter(np.flatnonzero(worth[at, 1:] > -np.inf) + 1), caps[at])
    if budgets.sum() > total and len(required) > 1:
        raise InputError(
            f"the sentences with the terms to keep take {budgets.sum()} words, "
            f"and only {total} are allowed"
        )
    return budgets.clip(max=total)
