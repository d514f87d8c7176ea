"""English words that are spelt or sound nearly like a given one."""

import re
from collections import defaultdict
from functools import cache, lru_cache
from typing import NamedTuple

import jellyfish
from rapidfuzz import process
from rapidfuzz.distance import OSA
from spellchecker import SpellChecker

from cgmh.text.english.word_classes import (
    commonness,
    is_function_word,
    members,
    without_possessive,
)

_SUGGESTED = 60_000  # of the commonest words, those in the dictionary
_FARTHEST_BY_SOUND = 5
_IN_USE = 3.5  # in commonness
_VARIANTS_DIFFER = 1.2  # in commonness, at most
_AMERICAN = {
    "our": "or",
    "(?<=[iy])s(?=e|ing|ation|able)": "z",
    "re(?=s?$)": "er",
    "red$": "ered",
    "ll(?=ed|ing|er|or|ous)": "l",
    "(?<!l)l(?=ment|ful|s?$)": "ll",
    "ence": "ense",
    "[ao]e": "e",
    "ogue": "og",
    "mme": "m",
    "ou(?=l)": "o",
    "^sce": "ske",
}

_NEGATIVE_CONTRACTIONS = {
    f"{stem}nt": f"{stem}n't"
    for stem in members(
        "does do did is was were are has have had could should would ca wo must need"
    )
}


class Suggestion(NamedTuple):
    word: str
    distance: int
    """Letters added, removed, changed or swapped."""
    sounds_alike: bool


def is_word(word: str) -> bool:
    """Whether a dictionary of American English has it."""
    return word in _dictionary()


def is_misspelt(word: str) -> bool:
    """Whether it may be: the dictionary lacks it, and it is rarer than "blog" or "hostel"."""
    stem = without_possessive(word)
    known = is_word(stem) or is_british(stem) or commonness(stem) >= _IN_USE
    return not known or bool(negative_contraction(word) and not word.isalpha())


def sound_alike(word: str, other: str) -> bool:
    return jellyfish.metaphone(word.replace("'", "")) == jellyfish.metaphone(other.replace("'", ""))


def is_british(word: str) -> bool:
    """Whether it is the British spelling of a word, and so in use nearly as often."""
    american = (re.sub(british, other, word) for british, other in _AMERICAN.items())
    return any(
        other != word and is_word(other) and commonness(other) - commonness(word) < _VARIANTS_DIFFER
        for other in american
    )


def with_apostrophe(word: str) -> str | None:
    """The contraction that the word would be with an apostrophe.

    >>> with_apostrophe("dont"), with_apostrophe("want")
    ("don't", None)
    """
    found = re.fullmatch("(..+?|i(?=[^st]))(t|s|m|d|re|ve|ll)", word.lower())
    contraction = f"{found[1]}'{found[2]}" if found else ""
    return contraction if is_function_word(contraction) and is_word(contraction) else None


@lru_cache(maxsize=4096)
def negative_contraction(word: str) -> str | None:
    """The one that a word is a misspelling of, wherever its apostrophe went.

    >>> [negative_contraction(word) for word in ("should'nt", "dosen't", "cant", "don't", "dent")]
    ["shouldn't", "doesn't", "can't", None, None]
    """
    letters = re.sub("['`´;]", "", word)
    if word in _NEGATIVE_CONTRACTIONS.values() or word in ("mightn't", "shan't", "ain't"):
        return None
    if letters in _NEGATIVE_CONTRACTIONS:
        return _NEGATIVE_CONTRACTIONS[letters]
    marked = letters != word
    if is_word(word) or not (letters.endswith(("nt", "tn")) or (marked and word[-1] in "tn")):
        return None
    farthest = 1 + (marked and len(letters) > 5)
    near = process.extractOne(
        letters, [*_NEGATIVE_CONTRACTIONS], scorer=OSA.distance, score_cutoff=farthest
    )
    surely = near and near[0][0] == word[0] and (marked or len(letters) > 4)
    return _NEGATIVE_CONTRACTIONS[near[0]] if near and surely else None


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
    from wordfreq import top_n_list

    words = [
        word
        for word in top_n_list("en", _SUGGESTED)
        if (is_word(word) or is_british(word)) and (len(word) > 1 or word in "ai")
    ]
    by_sound = defaultdict(list)
    for word in words:
        by_sound[jellyfish.metaphone(word)].append(word)
    return words, dict(by_sound)
