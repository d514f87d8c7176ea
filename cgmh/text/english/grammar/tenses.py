"""Whether a sentence contradicts its own tense. A model prefers one tense on very little."""

import re
from datetime import date
from itertools import pairwise

from cgmh.text.english.inflection import lemma, verb_tags
from cgmh.text.english.meaning.mood import times
from cgmh.text.english.syntax import parse
from cgmh.text.english.word_classes import DAYS, MONTHS, TIME_UNITS, members
from cgmh.text.words import Words, bare

_AFTER_LAST = (*TIME_UNITS, *DAYS, *MONTHS, *members("night weekend spring summer autumn winter"))


def changes_tense(old: Words, new: Words) -> bool:
    return _times(old) != _times(new)


def is_dated(old: Words, new: Words) -> bool:
    """Whether the old sentence has words that ask for the tense which the new one brings."""
    words, brought = bare(old), {time for _, time in _times(new) - _times(old)}
    if brought == {"perfect"}:
        return "since" in words or {"for", "now"} <= {*words}
    return brought == {"past"} and (_names_the_past(words) or _follows_a_past_verb(old, new))


def _times(words: Words) -> set[tuple[str, str]]:
    """Less each past that is only an error, as in "to went", or a guess, as in "the dog run"."""
    tree, false = parse(words), set()
    for at, word in enumerate(map(str.lower, words)):
        governed = tree[at - 1].tag == "MD" or words[at - 1 : at] == ("to",)
        present = verb_tags(word)[0] & {"VB", "VBD"} == {"VB"}
        false |= (
            {(lemma(word), "past")} if tree[at].tag == "VBD" and (governed or present) else set()
        )
    return times(words) - false


def _names_the_past(words: Words) -> bool:
    for earlier, (before, word) in zip(("", *words), pairwise(words), strict=False):
        year = re.fullmatch(r"\d{4}", word) and before == "in" and int(word) < date.today().year
        last = before == "last" and word in _AFTER_LAST and earlier not in ("the", "this", "these")
        if year or last:
            return True
    return not {"yesterday", "ago"}.isdisjoint(words)


def _follows_a_past_verb(old: Words, new: Words) -> bool:
    """As in "went in and sit down", where the two share a subject."""
    tree = parse(new)
    joined = (at for at, n in enumerate(tree.nodes) if n.dep == "conj" and n.subject is None)
    return any(new[at] not in old and tree[tree[at].head].tag == "VBD" for at in joined)
