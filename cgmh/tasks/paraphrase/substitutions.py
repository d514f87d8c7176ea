"""Substitutions of short phrases, found at every place of a sentence at once.

A small model that is free to leave a long source does not find its way back. So here it follows
the source, is made to turn off at each word, and must rejoin within a few.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from cgmh.lm.base import NextWords
from cgmh.text.english.content_words import content_weights
from cgmh.text.english.inflection import lemma
from cgmh.text.lexicon import NO_WORD, Lexicon
from cgmh.text.rewrites import Rewrite
from cgmh.text.words import Words, is_punctuation

_FIRST_WORDS = 4  # words tried at each place
_LONGEST, _MAX_SKIPPED = 3, 3
_KEPT = 32  # phrases that go on to their next word
_LOST_COST = 1.0  # for each unit of content that is skipped and not replaced, or added
_SWAP_BONUS = 2.0  # for a content word in the place of another: what readers call rewording


class _Phrase(NamedTuple):
    start: int
    words: Words


def phrase_substitutions(
    next_words: NextWords, lexicon: Lexicon, source: Words, may_add: Callable[[str, Words], bool]
) -> dict[Rewrite, float]:
    """Rewrites with a rough gain in nats, best first. `may_add(word, before)` is a filter."""
    totals, rows = next_words([source[:at] for at in range(len(source) + 1)])
    numbers = [*(lexicon.ids[word] for word in source), NO_WORD]
    through = totals + rows[np.arange(len(numbers)), numbers]

    def extensions(phrase: _Phrase, row: np.ndarray, count: int) -> Iterator[tuple[_Phrase, float]]:
        before = source[: phrase.start] + phrase.words
        near = {*map(lemma, source[phrase.start : phrase.start + 1] + phrase.words)}
        ranked = np.argsort(-row[1 : len(lexicon)]) + 1 if before else _first_words(row, lexicon)
        likely = (lexicon.words[n] for n in ranked[: 3 * count])
        for word in [w for w in likely if may_add(w, before) and lemma(w) not in near][:count]:
            yield _Phrase(phrase.start, (*phrase.words, word)), row[lexicon.ids[word]]

    candidates = {
        phrase: log_prob
        for at, word in enumerate(source)
        if not is_punctuation(word)
        for phrase, log_prob in extensions(_Phrase(at, ()), rows[at], _FIRST_WORDS)
    }
    gains: dict[Rewrite, float] = {}
    whole = set(content_weights(source))
    for length in range(1, _LONGEST + 1):
        live = sorted(candidates, key=lambda phrase: -candidates[phrase])[
            : _KEPT * (1 + (length == 1))
        ]
        if not live:
            break
        candidates = {}
        read = next_words([source[:start] + words for start, words in live])
        for phrase, total, row in zip(live, *read, strict=True):
            start, words = phrase
            for end in range(start + 1, min(start + _MAX_SKIPPED, len(source)) + 1):
                gain = total + row[numbers[end]] - through[end]
                gains[Rewrite(start, end, words)] = gain + _content_score(
                    source[start:end], words, whole
                )
            for longer, log_prob in extensions(phrase, row, 2):
                if longer.words[-1:] != source[start + 1 : start + 2]:
                    candidates[longer] = total + log_prob - totals[start]
    return {r: gains[r] for r in sorted(gains, key=lambda r: -gains[r]) if gains[r] > -np.inf}


def _first_words(row: np.ndarray, lexicon: Lexicon) -> np.ndarray:
    """First words, best first.

    With no space before them most words take several tokens, and are ranked by their first, so
    "IBM" and "Iceland" tie with "I". Of each tie, only the shortest word is taken.
    """
    by_length = np.argsort([*map(len, lexicon.words[1:])], kind="stable") + 1
    return by_length[np.unique(-row[by_length], return_index=True)[1]]


def _content_score(skipped: Words, words: Words, whole: set[str]) -> float:
    old, new = content_weights(skipped), content_weights(words)
    if (new.keys() - old.keys()) & whole:  # it jumps ahead, or repeats
        return -np.inf
    swapped = bool(old.keys() - new.keys() and new.keys() - old.keys())
    uneven = abs(len(old) - len(new)) * max([*old.values(), *new.values(), 0])
    return _SWAP_BONUS * swapped - _LOST_COST * (1 + 2 * uneven)
