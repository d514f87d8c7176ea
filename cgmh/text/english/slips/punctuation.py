"""Commas, sentences that run on or lack their end, and capitals."""

import re

from cgmh.text.english.slips.slip import Context, Slips
from cgmh.text.english.spelling import is_word
from cgmh.text.english.word_classes import (
    CONNECTIVES,
    DAYS,
    MONTHS,
    POSSESSIVES,
    SUBORDINATORS,
    commonness,
    is_function_word,
    is_inflectable,
    keeps_capital,
    question_kind,
    stem_of,
)
from cgmh.text.words import SENTENCE_ENDS, capitalized

_SUBJECTS = ("i", "we", "you", "he", "she", "it", "they", "this", "there")
_FINITE = ("VBZ", "VBP", "VBD", "MD")
_TWO_CLAUSES = "two main clauses"


def missing_marks(context: Context, at: int) -> Slips:
    """Before the word at `at`, which follows another word."""
    if not context[at]:
        if context.whole:
            yield from (
                context.slip(at, at, end, "end mark", f"{end} {question_kind(context.words)}")
                for end in ".?"
            )
        return
    opener = at == 1 and context[0] in CONNECTIVES
    stops = [*_new_sentence(context, at, at, "run-on")]
    yield from stops
    opened = any(context[before] in SUBORDINATORS for before in range(at))
    if opened or not any(_TWO_CLAUSES in stop.cues for stop in stops):  # or it would splice them
        flags = "connective" * opener, *_gap(context, at, at)
        yield context.slip(at, at, ",", "missing comma", *flags)


def wrong_marks(context: Context, at: int) -> Slips:
    word = context.words[at]
    if word == ",":
        yield context.slip(at, at + 1, "", "extra comma", *_gap(context, at, at + 1))
        yield from _new_sentence(context, at, at + 1, "comma splice")
    elif word == "." and at == len(context.words) - 1:
        root = next((node for node in context.parse.nodes if node.head < 0), None)
        inverted = root and root.subject and context.parse[root.subject - 1].pos == "AUX"
        if question_kind(context.words[:-1] or ["."]) and inverted:
            yield context.slip(at, at + 1, "?", "end mark", "a question")
    elif (
        found := re.fullmatch(r"([A-Za-z]+)([,;]|[.!?](?=[A-Z]))([A-Za-z][a-z']*)", word)
    ) and all(is_word(part.lower()) for part in found.groups()[::2]):
        yield context.slip(at, at + 1, " ".join(found.groups()), "missing space", found[2])


def case_errors(context: Context, at: int) -> Slips:
    word, words = context.words[at], context.words
    if not word.replace("'", "").isalpha():
        return
    opens, capital = at == 0 or words[at - 1] in SENTENCE_ENDS, capitalized(word)
    if word.islower() and keeps_capital(capital):
        yield context.slip(at, at + 1, capital, "capital", "I")
    elif word.islower() and is_word(word) and (word not in context.terms or is_inflectable(word)):
        if opens and context.whole:
            yield context.slip(at, at + 1, capital, "capital", "opens")
        elif at and not is_function_word(word) and word not in context.terms:
            ordinary, dated = is_inflectable(word), word in (*DAYS[:7], *MONTHS)
            flags = "ordinary word" * ordinary, "day or month" * dated
            if not ordinary or dated or context.parse[at].tag in ("NNP", "JJ"):
                common = commonness(word) - 4
                yield context.slip(at, at + 1, capital, "proper noun", *flags, common=common)
    elif not opens and word.istitle() and is_function_word(word) and len(word) > 1:
        beside = (*words[max(at - 1, 1) : at], *words[at + 1 : at + 2])
        after_word = words[at - 1] == "," or words[at - 1][-1].isalpha()
        if after_word and all(w == w.lower() for w in beside) and word not in ("May", "Will"):
            yield context.slip(at, at + 1, word.lower(), "small letter")


def _new_sentence(context: Context, end: int, start: int, rule: str) -> Slips:
    """One sentence ends before `end`, and the next begins at `start`."""
    parse, word = context.parse, context[start]
    verbs = [at for at, node in enumerate(parse.nodes) if node.subject is not None]
    heads = [v for v in verbs if parse[parse[v].subject].span[:1] == range(start, start + 1)]
    after_noun = parse[end - 1].pos in ("NOUN", "ADJ") and word in ("the", *POSSESSIVES)
    opens = heads or after_noun or stem_of(word) in _SUBJECTS or word in (*CONNECTIVES, "please")
    if not (opens and context.whole and end >= 2 and start + 2 < len(context.words)):
        return
    left = [at for at in range(end) if parse[at].tag in _FINITE and parse[at].dep != "conj"]
    subordinate = sum(context[at] in SUBORDINATORS for at in range(end))
    spare = len(left) - subordinate  # main clauses before the break
    right = sum(parse[at].tag in _FINITE for at in range(start, len(context.words)))
    dep = parse[heads[0]].dep if heads else "none"
    flags = (
        f"main clause before {spare > 0}, verb after {right > 0}, subject {bool(heads)}",
        f"next clause {dep}, main clause before {spare > 0}",
        _TWO_CLAUSES * bool(spare > 0 and right and (heads or after_noun)),
        "pronoun" * (stem_of(word) in _SUBJECTS),
        "opens with a subordinator" * (context[0] in SUBORDINATORS),
        "connective" * (word in CONNECTIVES),
    )
    mark = "?" if question_kind(context.words[:end]) and context.parse[0].pos == "AUX" else "."
    comma = " ," * (word in CONNECTIVES and word != "also" and context[start + 1] != ",")
    new = f"{mark} {capitalized(context.words[start])}{comma}"
    yield context.slip(end, start + 1, new, rule, *flags, *_gap(context, end, start)[:2])


def _gap(context: Context, end: int, start: int) -> list[str]:
    """The largest phrases that end before `end` and begin at `start`, and how they are joined."""
    parse, words = context.parse, context.words
    ending = [at for at in parse.ancestors(end - 1) if parse[at].span.stop <= start]
    opening = [at for at in parse.ancestors(start) if parse[at].span.start >= end]
    left, right = (parse[found[-1] if found else None] for found in (ending, opening))
    commas = [at for at, word in enumerate(words) if word == "," and not end <= at < start]
    since = end - max((at + 1 for at in commas if at < end), default=0)
    until = min((at for at in commas if at >= start), default=len(words)) - start
    fronted = left.span[:1] == range(1) and left.head >= start
    flags = [
        f"after {left.dep}" + ", fronted" * fronted,
        f"before {right.dep}",
        f"between {left.dep} and {right.dep}",
        f"{since.bit_length()} bits since a comma",
        f"{until.bit_length()} bits until a comma",
        f"{right.dep} opened by {context.label(start)}",
    ]
    if fronted and left.dep not in ("nsubj", "nsubjpass", "det", "amod", "compound", "poss"):
        flags += [f"fronted, {len(left.span).bit_length()} bits", f"fronted {context.label(0)}"]
        flags += [f"fronted, before {right.dep}"]
    if parse[start].dep == "cc" or context[start] in ("so", "but", "and", "or", "yet"):
        joined = [c for c in parse.children(parse[start].head, "conj") if c > start][:1]
        clause = any(parse[c].subject is not None for c in joined or [parse[start].head])
        clause = clause and (bool(joined) or parse[start].head > start)
        flags += [f"{context[start]}, joining clauses {clause}"]
    return flags
