"""Tenses that the sentence itself contradicts.

A language model prefers one tense or another on very little, so no other change is offered.
"""

import re

from cgmh.text.english.inflection import forms
from cgmh.text.english.slips.slip import Context, Slips
from cgmh.text.english.slips.small_words import is_duration
from cgmh.text.english.slips.verbs import BE, DO, number_of_subject
from cgmh.text.english.word_classes import DAYS, TIME_UNITS, stem_of

_FINITE = ("VB", "VBP", "VBZ", "VBD")
_PAST_OF = {"am": "was", "is": "was", "are": "were", "do": "did", "does": "did"}


def tense_errors(context: Context, at: int) -> Slips:
    """Of the clause whose main verb is at `at`."""
    parse = context.parse
    if parse[at].pos not in ("VERB", "AUX") or parse[at].dep in ("aux", "auxpass"):
        return
    first = min(parse.children(at, "aux", "auxpass"), default=at)
    has_subject = parse[at].subject is not None or parse[at].dep == "conj"
    if parse[first].tag not in _FINITE or not has_subject or first > at:
        return
    if reason := _lasting(context, at):
        yield from _to_perfect(context, first, at, reason)
    elif parse[first].tag != "VBD" and (reason := _over(context, at)):
        yield from _to_past(context, first, at, reason)


def _own_words(context: Context, verb: int) -> list[int]:
    """Those of the verb's clause, and the words that open its subordinate clauses."""
    parse = context.parse

    def clause(at: int) -> int | None:
        verbs = (a for a in parse.ancestors(at) if parse[a].pos in ("VERB", "AUX"))
        verbs = (a for a in verbs if parse[a].dep != "xcomp")
        return next(verbs if parse[at].dep != "mark" else iter([*verbs][1:]), None)

    return [at for at in parse[verb].span if clause(at) == verb]


def _lasting(context: Context, verb: int) -> str:
    """What says that the clause runs from the past until now."""
    parse = context.parse
    for at in _own_words(context, verb):
        if context[at] == "for" and is_duration(context, at + 1):
            if "now" in map(context.__getitem__, range(at, at + 6)):
                return "for a time now"
        elif context[at] == "since" and context[parse[verb].subject] != "it":
            if is_duration(context, at + 1):
                return "since a duration"
            if parse[at].dep != "mark":  # not "the best since 1990", nor "ten years since"
                return "since a time" if parse[parse[at].head].pos != "NOUN" else "a noun since"
            if parse[parse[at].head].tag == "VBD" and at > verb and context[at - 1] != ",":
                return "since an event"  # or it means "because"
        elif context[at] == "since" and parse[at].dep != "mark":
            return "it, since"
    return ""


def _over(context: Context, verb: int) -> str:
    """What says that the clause is in the past."""
    parse = context.parse
    for at in _own_words(context, verb):
        last = context[at - 1] == "last" and context[at - 2] not in ("the", "this", "these")
        dated = last and context[at] in (*TIME_UNITS, *DAYS, "night", "summer", "winter", "weekend")
        above = [a for a in parse.ancestors(at) if a != at][: 1 + (context[at] == "ago")]
        adverbial = parse[at].dep in ("npadvmod", "advmod") and verb in above
        if (dated or context[at] in ("yesterday", "ago")) and adverbial:
            return "a past time"
        year = re.fullmatch(r"19\d\d|20[01]\d", context[at])
        if year and context[at - 1] == "in" and parse[at - 1].head == verb:
            return "a past year"
    head = parse[verb].head
    if parse[verb].dep == "conj" and parse[verb].subject is None and head < verb:
        if parse[head].tag == "VBD" and not parse.children(verb, "aux"):
            return "after a past verb"
        return _over(context, head)
    return ""


def _to_perfect(context: Context, first: int, verb: int, reason: str) -> Slips:
    word, main = stem_of(context[first]), forms(context[verb], "VERB")
    have = "has" if number_of_subject(context, first) == "singular" else "have"
    have += "n't" * context[first].endswith("n't")
    flags = reason, "from the past" * (context.parse[first].tag == "VBD")
    subject, _, clitic = context[first].partition("'")
    if clitic in ("m", "re"):
        yield context.slip(first, first + 1, f"{subject}'ve been", "perfect", *flags)
    elif word in BE:
        end = first + 1 + (context[first + 1] == "not")
        new = " ".join([have, *context.words[first + 1 : end], "been"])
        yield context.slip(first, end, new, "perfect", *flags)
    elif (first == verb or word in DO) and "VBN" in main and verb - first <= 2:
        new = " ".join([have, *context.words[first + 1 : verb], main["VBN"][0]])
        yield context.slip(first, verb + 1, new, "perfect", *flags)


def _to_past(context: Context, first: int, verb: int, reason: str) -> Slips:
    word, main = stem_of(context[first]), forms(context[verb], "VERB")
    negation = "n't" * context[first].endswith("n't")
    if word in _PAST_OF and (first < verb or word in BE):
        yield context.slip(first, first + 1, _PAST_OF[word] + negation, "past", reason)
    elif "VBD" in main and context[verb] not in (main["VBD"] if first == verb else ()):
        perfect = word in ("have", "has") and verb == first + 1 and not negation
        plural = context[verb] == "been" and number_of_subject(context, first) == "plural"
        if first == verb or perfect:
            new = "were" if plural else main["VBD"][0]
            yield context.slip(first, verb + 1, new, "past", reason, "from the perfect" * perfect)
