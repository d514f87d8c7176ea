"""What single words show of the aspects of meaning, for a search that has no sentence to parse yet.

A sign is such as "person: i" or "negation". It only foresees the aspects' own tests.
"""

from collections.abc import Iterable
from functools import lru_cache

from cgmh.text.english.inflection import lemma
from cgmh.text.english.meaning import roles
from cgmh.text.english.meaning.aspects import free_modality, free_persons, meant_persons
from cgmh.text.english.meaning.markers import (
    CONDITIONS,
    LINKS,
    MODALITY,
    Markers,
    marked,
    negations,
)
from cgmh.text.english.meaning.mood import ORDER, mood
from cgmh.text.english.word_classes import PERSONS, is_number, stem_of
from cgmh.text.words import Words

_MARKERS = Markers(**MODALITY.phrases, **CONDITIONS.phrases, **LINKS.phrases)
_AMBIGUOUS = {"cause", "after"}  # "as" and "since" give causes too, and "follow" is a verb


@lru_cache(maxsize=50_000)
def signs(word: str) -> frozenset[str]:
    found = [f"person: {person}" for person in roles.persons((word,))]
    if name := _MARKERS.classes.get((lemma(word),)):
        found.append(f"marker: {name}")
    if stem_of(word) == "will" or word.endswith("'ll"):
        found.append("future")
    return frozenset([*found, *("negation" for _ in negations((word,)))])


def needed(source: Words) -> set[str]:
    """The signs, and the lemmas of names and numbers, that a faithful sentence should have."""
    persons = meant_persons(source) - free_persons(source)[0]
    shown = {sign for word in source for sign in signs(word) if sign in ("negation", "future")}
    fixed = map(lemma, (*roles.names(source), *filter(is_number, source)))
    return {*_named("person", persons), *_marked(source) - _free(source), *shown, *fixed}


def barred(source: Words) -> set[str]:
    """The signs that it cannot have."""
    persons = {forms[0] for forms in PERSONS} - free_persons(source)[1]
    persons -= {"i"} if mood(source) == ORDER else set()
    markers = {*_MARKERS.classes.values()} - _AMBIGUOUS
    every = {"negation", *_named("person", persons), *_named("marker", markers)}
    return every.difference(_marked(source), _free(source), *map(signs, source))


def _marked(source: Words) -> set[str]:
    return _named("marker", (name for _, name in marked(source, _MARKERS)))


def _free(source: Words) -> set[str]:
    return _named("marker", free_modality(source))


def _named(kind: str, names: Iterable[str]) -> set[str]:
    return {f"{kind}: {name}" for name in names}
