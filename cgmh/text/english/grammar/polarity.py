"""Whether a rewrite keeps what is denied."""

import re
from functools import lru_cache

from rapidfuzz.distance import OSA

from cgmh.text.english.spelling import is_word, negative_contraction, suggestions
from cgmh.text.english.word_classes import is_negation
from cgmh.text.words import Words

_NEGATIVE_AFFIX = re.compile(r"(?:un|non|dis|anti|i[nmlr]|de|mis|ab?)(\w{4,})|(\w{3,})less")


def keeps_polarity(old: Words, new: Words) -> bool:
    """Whether it has as many negations, however they were spelt, and as many negative affixes.

    >>> keeps_polarity(("should'nt",), ("should",)), keeps_polarity(("unsynced",), ("synced",))
    (False, False)
    """
    if sum(map(_reads_as_negation, old)) != sum(map(_reads_as_negation, new)):
        return False
    before, after = ("".join(words).lower() for words in (old, new))
    return not (_negates(before, after) or _negates(after, before))


@lru_cache(maxsize=4096)
def _reads_as_negation(word: str) -> bool:
    """An unknown word does if no word is nearer to it than a negation that begins like it."""
    word = word.lower()
    if is_negation(word) or negative_contraction(word):
        return True
    near = [] if is_word(word) or not word.isalpha() else suggestions(word, 2)
    nearest = [found.word for found in near if found.distance == min(s.distance for s in near)]
    negations = [other for other in nearest if is_negation(other)]
    return any(other[0] == word[0] or other == near[0].word for other in negations)


def _negates(word: str, other: str) -> bool:
    """Whether `other` is more like the word without its negative affix than like the word."""
    found = _NEGATIVE_AFFIX.fullmatch(word)
    stem = found and (found[1] or found[2])
    return bool(stem and other and OSA.distance(stem, other) < min(OSA.distance(word, other), 2))
