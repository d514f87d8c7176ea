"""A sentence's numbers, each with its unit, its bound and its preposition."""

from typing import NamedTuple

from cgmh.text.english.inflection import lemma
from cgmh.text.english.meaning.markers import BOUNDS, marked
from cgmh.text.english.syntax import parse
from cgmh.text.english.word_classes import is_number
from cgmh.text.words import Words

_LONGEST_WAY = 3  # from a number up to its preposition, as in "for 4 million people"


class Amount(NamedTuple):
    number: str
    unit: str
    """The lemma of what is counted."""
    bound: str
    """Such as "about" or "least"."""
    preposition: str


def amounts(words: Words) -> list[Amount]:
    tree = parse(words)
    bounds = {span.stop: (span, name) for span, name in marked(words, BOUNDS)}
    found = []
    for at, word in enumerate(words):
        span, bound = bounds.get(at, (range(0), ""))
        if word in ("a", "an") and len(span) > 1:  # "less than an hour", but not "about an owl"
            found.append(Amount("a", "", bound, ""))
        if not is_number(word):
            continue
        counts = tree[at].dep == "nummod" and tree[at].head > at
        preposition = ""
        for step in [*tree.ancestors(at)][:_LONGEST_WAY]:
            if tree[step].dep == "pobj" and tree[step].head not in span:
                preposition = words[tree[step].head].lower()
            if tree[step].dep not in ("nummod", "compound", "quantmod", "nmod"):
                break
        unit = lemma(words[tree[at].head]) if counts else ""
        found.append(Amount(word.lower(), unit, bound, preposition))
    return found
