"""The tests of a `Faithful` from the first release's pickles, which hold facts, not a source."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from cgmh.text.english.meaning import roles
from cgmh.text.english.meaning.aspects import OPPOSITES
from cgmh.text.english.word_classes import is_negation, is_number, question_kind
from cgmh.text.words import Words


def stored_breaches(facts: Mapping[str, Any], words: Words) -> Iterator[str]:
    """The aspects of those facts that the sentence does not keep."""
    negations, numbers, kind = facts["_facts"]
    optional = facts["_optional"] if question_kind(words) else set()
    owned = {what: who for who, what in roles.owners(words)}
    present = {*map(roles.participant, words)}
    added = {name.lower() for name in roles.names(words, 1)} - facts["_stems"]
    cases = {(case.preposition, case.object) for case in roles.cases(words)} - facts["_cases"]
    lost = {
        "names": added or facts["_names"] - {*map(roles.bare_name, words)},
        "persons": (facts["_persons"] ^ roles.persons(words)) - optional
        or present & facts["_owners"].keys() - owned.keys(),
        "negation": sum(map(is_negation, words)) != negations,
        "numbers": Counter(word.lower() for word in words if is_number(word)) != numbers,
        "mood": question_kind(words) != kind,
        "roles": any((b, a) in facts["_roles"] for a, b in roles.ranks(words) - facts["_roles"]),
        "prepositions": any(
            {old, new} in OPPOSITES and noun == other
            for old, noun in facts["_cases"]
            for new, other in cases
        ),
    }
    return (aspect for aspect, found in lost.items() if found)
