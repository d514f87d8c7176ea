"""What a dictionary offers in the place of a sentence's words."""

import re
from collections.abc import Iterator, Mapping

from rapidfuzz import process
from rapidfuzz.distance import OSA

from cgmh.text.english.inflection import inflections, regularized
from cgmh.text.english.spelling import (
    is_misspelt,
    is_word,
    negative_contraction,
    suggestions,
    with_apostrophe,
)
from cgmh.text.english.word_classes import ARTICLES, PREPOSITIONS, commonness
from cgmh.text.rewrites import Rewrite
from cgmh.text.words import Words, capitalized

_SUGGESTIONS = 3
_COMMON = 5.0  # in commonness, of each half of two words that were run together


def respellings(words: Words, terms: Mapping[str, str]) -> Iterator[Rewrite]:
    """Of the words that are misspelt. `terms` are the writer's own, by their lower case."""
    for at, word in enumerate(map(str.lower, words)):
        found = [*filter(None, [negative_contraction(word) or with_apostrophe(word)])]
        if word.isalpha() and is_misspelt(word):
            near = suggestions(word, 1 if len(word) < 4 else 2 if len(word) < 8 else 3)
            found += [*regularized(word), *(own.word for own in near[:_SUGGESTIONS])]
            own = process.extract(word, [*terms], scorer=OSA.distance, score_cutoff=1)
            found += [terms[term] for term, *_ in own if len(word) > 4 and not is_word(term)]
            halves = ((word[:cut], word[cut:]) for cut in range(1, len(word) - 1))
            found += [" ".join(two) for two in halves if min(map(commonness, two)) > _COMMON]
        if joined := re.fullmatch(r"([A-Za-z]+)([,;]|[.!?](?=[A-Z]))([A-Za-z][a-z']*)", words[at]):
            found.append(" ".join(joined.groups()))
        yield from (Rewrite(at, at + 1, (*new.split(),)) for new in found)


def usual_rewrites(words: Words) -> Iterator[Rewrite]:
    """For a model that cannot be asked: other forms of each word, and the commonest small words."""
    for at, word in enumerate(map(str.lower, words)):
        small = next((own for own in (ARTICLES, PREPOSITIONS) if word in own), ())
        near = (own.word for own in suggestions(word, 1)[:_SUGGESTIONS] if word.isalpha())
        for new in (*inflections(word), *small, *near, capitalized(word)):
            yield Rewrite(at, at + 1, (new,))
        yield Rewrite(at, at + 1, ())
        yield from (Rewrite(at, at, (new,)) for new in (*ARTICLES, "to", "is", ","))
    yield from (Rewrite(len(words), len(words), (mark,)) for mark in ".?")
