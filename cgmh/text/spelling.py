"""English words that are spelt or sound nearly like a given one."""

from collections import defaultdict
from functools import cache, lru_cache
from typing import NamedTuple

import jellyfish
from rapidfuzz import process
from rapidfuzz.distance import OSA
from spellchecker import SpellChecker
from wordfreq import top_n_list

from cgmh.text.english import commonness

_SUGGESTED = 60_000  # of the commonest words, those in the dictionary
_FARTHEST_BY_SOUND = 5


class Suggestion(NamedTuple):
    word: str
    distance: int
    """Letters added, removed, changed or swapped."""
    sounds_alike: bool


def is_word(word: str) -> bool:
    """Whether a dictionary of American English has it."""
    return word in _dictionary()


@lru_cache(maxsize=4096)
def suggestions(word: str, farthest: int) -> list[Suggestion]:
    """Words within `farthest` edits, or that sound the same; near and common ones first."""
    words, by_sound = _index()
    alike = by_sound.get(jellyfish.metaphone(word), [])
    near = process.extract(word, words, scorer=OSA.distance, score_cutoff=farthest, limit=None)
    found = [
        Suggestion(other, distance, other in alike)
        for other in {*alike, *(match[0] for match in near)}
        if 0 < (distance := OSA.distance(word, other)) <= _FARTHEST_BY_SOUND
    ]
    return sorted(found, key=lambda s: (2 * s.distance - s.sounds_alike - commonness(s.word), s))


@cache
def _dictionary() -> SpellChecker:
    return SpellChecker("en")


@cache
def _index() -> tuple[list[str], dict[str, list[str]]]:
    words = [
        word
        for word in top_n_list("en", _SUGGESTED)
        if is_word(word) and (len(word) > 1 or word in "ai")
    ]
    by_sound = defaultdict(list)
    for word in words:
        by_sound[jellyfish.metaphone(word)].append(word)
    return words, dict(by_sound)
