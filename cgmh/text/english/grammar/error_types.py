"""The type of error that a rewrite mends, after ERRANT (Bryant et al. 2017).

A rewrite that has no type is a matter of style, or changes the meaning.
"""

import re
from itertools import pairwise

from rapidfuzz.distance import OSA

from cgmh.text.english.grammar.polarity import keeps_polarity
from cgmh.text.english.grammar.tenses import changes_tense, is_dated
from cgmh.text.english.inflection import lemma, lemmas, regularized, verb_tags
from cgmh.text.english.meaning.markers import REPORTS
from cgmh.text.english.spelling import (
    is_british,
    is_misspelt,
    is_word,
    negative_contraction,
    sound_alike,
)
from cgmh.text.english.syntax import parse
from cgmh.text.english.word_classes import (
    ARTICLES,
    AUXILIARIES,
    MODALS,
    OPPOSITE_PREPOSITIONS,
    PERSONS,
    PREPOSITIONS,
    SUBORDINATORS,
    commonness,
    is_function_word,
    is_name,
    is_number,
    keeps_capital,
    members,
    stem_of,
)
from cgmh.text.rewrites import Rewrite, differences, rewritten
from cgmh.text.words import SENTENCE_ENDS, Words, bare, is_punctuation, shared_length

KINDS = {
    "spelling": ("misspelling", "apostrophe", "spacing", "hyphen"),
    "confused word": ("near word", "near function word", "of for have"),
    "agreement": ("verb agreement", "determiner"),
    "verb form": ("verb form", "verb phrase"),
    "tense": ("tense",),
    "noun number": ("to plural", "to singular"),
    "word form": ("word form", "possessive"),
    "article": ("a or an", "wrong article", "missing article", "extra article"),
    "preposition": ("wrong preposition", "missing preposition", "extra preposition"),
    "pronoun": ("wrong pronoun",),
    "missing word": ("missing verb", "missing pronoun", "missing conjunction"),
    "extra word": ("repeat", "extra verb", "extra pronoun", "extra conjunction"),
    "word order": ("word order",),
    "punctuation": ("missing comma", "extra comma", "end mark", "missing space"),
    "run-on": ("run-on", "comma splice"),
    "capital": ("opening capital", "capital I", "proper noun", "small letter"),
}
"""The kinds of error that users see, each with its types."""
KIND_OF = {own: kind for kind, types in KINDS.items() for own in types}

_PREPOSITIONS = (*PREPOSITIONS, *members("during since like than among between through onto"))
_CLASSES = {
    "article": ARTICLES,
    "preposition": _PREPOSITIONS,
    "verb": AUXILIARIES,
    "pronoun": members("it there they them he she i we you me us which who"),
    "conjunction": ("and", "that"),
}
"""The words that a correction may add or drop."""
_ALTERNATIVES = {
    "a or an": "a an",
    "wrong article": "a an the",
    "of for have": "of have",
    "determiner": "this these; that those; much many; less fewer; little few; other another",
    "wrong pronoun": "who whom whose which that what; it they; it them; its their; it there; "
    + "; ".join(map(" ".join, PERSONS)),
    "wrong preposition": " ".join(_PREPOSITIONS),
}
_EACH_WITH_ITS_MEANING = ({*AUXILIARIES, *MODALS}, {"it", *(w for p in PERSONS for w in p)})
_PLAIN = re.compile(r"[A-Za-z]+(['`´;][a-z]*'?)?")
_PREFIXES = members("re un de pre non sub multi micro hyper inter anti auto over under co")
_MAY_DOUBLE = members("that had very so her do")
_CHOSEN = 4.0  # in commonness
_SHARED_STEM = 4  # letters


def error_type(words: Words, rewrite: Rewrite) -> str:
    """One of those in `KINDS`, or nothing.

    >>> words = ("She", "walk", "home", ".")
    >>> [error_type(words, Rewrite(1, 2, (new,))) for new in ("walks", "walked", "runs")]
    ['verb agreement', '', '']
    """
    old, new = words[rewrite.start : rewrite.end], rewrite.words
    changed = rewritten(words, [rewrite])
    if old == new or not changed or not _keeps_capitals(words, rewrite):
        return ""
    if bare(old) == bare(new):
        return _of_marks(words, rewrite)
    if len(old) == 1 and len(new) == 3 and old[0].lower() == "".join(new).lower():
        return "missing space" * (new[1] in ",;.!?" and all(map(is_word, bare(new))))
    core = _core(words, rewrite)
    start, end, new = core
    if core != rewrite and len(differences(old, rewrite.words)) > 1:
        return ""  # a change of case elsewhere would pass as part of this one
    if not all(_may_change(words, at) for at in range(start, end)):
        return ""
    if any(is_number(w) or is_punctuation(w) for w in new) or not keeps_polarity(
        old, rewrite.words
    ):
        return ""
    found = _of_letters(bare(words[start:end]), bare(new)) or _of_words(words, changed, core)
    if found.startswith("verb") and not (
        start or stem_of(words[0]) in AUXILIARIES or _has_finite_verb(words[end:])
    ):
        return ""  # it gives an order, or leaves its subject out
    of_verbs = {*map(stem_of, (*words[start:end], *new))} & {*AUXILIARIES} or "verb" in found
    if found and KIND_OF[found] not in ("spelling", "confused word") and of_verbs:
        return ("tense" * is_dated(words, changed)) if changes_tense(words, changed) else found
    return found


def splices(words: Words, rewrite: Rewrite) -> bool:
    """Whether it puts a comma between two main clauses, where a full stop is needed."""
    start, end, new = rewrite
    if new != (",",) or start != end or any(word in SUBORDINATORS for word in bare(words[:start])):
        return False
    tree = parse(rewritten(words, [rewrite]))
    return any(
        tree[at].dep == "ccomp"
        and tree[at].subject is not None
        and tree[at].head > start
        and tree[start + 1].pos != "CCONJ"
        and (lemma(words[tree[at].head - 1]),) not in REPORTS.classes
        for at in range(start)
    )


def _has_finite_verb(words: Words) -> bool:
    return any(word in (*AUXILIARIES, *MODALS) or "VBZ" in verb_tags(word)[0] for word in words)


def _may_change(words: Words, at: int) -> bool:
    """Only ordinary words change. The first may, if nothing but its capital makes it a name."""
    word = words[at]
    lone = at == 0 and word.istitle() and len(words) > 1 and not is_name(words, 1)
    plain = _PLAIN.fullmatch(word) and not is_number(word)
    return bool(plain) and (not is_name(words, at) or (lone and not _is_short_subject(words)))


def _is_short_subject(words: Words) -> bool:
    """Most short names are a letter away from some word."""
    return len(words[0]) <= 6 and (parse(words)[0].dep.startswith("nsubj") or words[1] == "and")


def _keeps_capitals(words: Words, rewrite: Rewrite) -> bool:
    """A name keeps its capital, and a function word has one only where it opens a sentence."""
    start, end, new = rewrite
    for at in range(start, end):
        lowered = words[at] not in new and words[at].lower() in map(str.lower, new)
        if lowered and is_name(words, at) and not is_function_word(words[at]):
            return False
    for before, word in pairwise((words[start - 1] if start else "", *new)):
        opens = before in ("", *SENTENCE_ENDS)
        if not opens and word[0].isupper() and is_function_word(word) and not keeps_capital(word):
            return False
    return not (words[0][0].isupper() and rewritten(words, [rewrite])[0][0].islower())


def _core(words: Words, rewrite: Rewrite) -> Rewrite:
    """Less the words at its edges that only change their case."""
    start, end, new = rewrite
    before, after = ([*map(str.lower, own)] for own in (words[start:end], new))
    head = shared_length(before, after)
    tail = shared_length(before[head:][::-1], after[head:][::-1])
    return Rewrite(start + head, end - tail, new[head : len(new) - tail])


def _of_marks(words: Words, rewrite: Rewrite) -> str:
    start, end, new = rewrite
    old = words[start:end]
    gone, come = ("".join(filter(is_punctuation, own)) for own in (old, new))
    if not gone + come:
        if len(new) > 1 or new[0][1:] != old[0][1:]:
            return ""
        if new[0].islower():
            beside = (*words[max(start - 1, 1) : start], *words[end : end + 1])
            return "small letter" * (all(map(str.islower, beside)) and not keeps_capital(old[0]))
        if keeps_capital(new[0]):
            return "capital I"
        if not start or words[start - 1] in SENTENCE_ENDS:
            return "opening capital"
        return "proper noun" * (parse(words)[start].pos in ("PROPN", "NOUN", "ADJ"))
    if end == len(words) and len(new) == 1:
        return "end mark" * (gone in ("", ".", ",") and come in (".", "?"))
    if come[:1] in (".", "?") and new[0] == come[0] and gone in ("", ",") and come[1:] in ("", ","):
        opens = (*new, *words[end:])[1][0].isupper()
        return ("comma splice" if gone else "run-on") * opens
    same_case = [w for w in old if w != ","] == [w for w in new if w != ","]
    if come == "," and splices(words, rewrite):
        return ""
    return {("", ","): "missing comma", (",", ""): "extra comma"}.get((gone, come), "") * same_case


def _of_letters(old: Words, new: Words) -> str:
    """Where the words are the same but for their spelling."""
    before, after = (re.sub(r"\W", "", "".join(own)) for own in (old, new))
    if not (old and new) or any(map(is_british, old)) or any(map(negative_contraction, new)):
        return ""
    if not all(is_word(part) or is_british(part) for w in new for part in stem_of(w).split("-")):
        return ""
    if meant := len(old) == 1 and negative_contraction(old[0]):
        same_verb = len(new) == 1 and new[0].endswith("n't") and lemmas(meant) & lemmas(new[0])
        return ("apostrophe" if before == after else "misspelling") * bool(same_verb)
    if before == after and len(old) == len(new) == 1 and "-" not in new[0]:
        owner = "'" in new[0] + old[0] and not any(map(is_function_word, old + new))
        return "possessive" if owner else "apostrophe"
    if before == after:
        parts_an_affix = len(old) == 1 and (new[0] in _PREFIXES or new[-1] in ("less", "able"))
        return "hyphen" if "-" in "".join(new) else "spacing" * (not parts_an_affix)
    if not any(map(is_misspelt, old)) or min(len(old), len(new)) > 1:
        return ""
    # Of several words, none may be nearer by itself, or the others are only being added or dropped.
    distance = OSA.distance(before, after)
    alone = len(old + new) > 2 and any(OSA.distance(a, b) <= distance for a in old for b in new)
    return "misspelling" * (not alone and (after in regularized(before) or _is_typo(before, after)))


def _is_typo(typed: str, meant: str) -> bool:
    """Not if it looks coined, as "repoint" and "fsync" are, or its mend would bring a tense."""
    stems = (typed.removeprefix(prefix) for prefix in _PREFIXES if typed.startswith(prefix))
    coined = any(len(stem) > 3 and commonness(stem) > _CHOSEN for stem in stems)
    coined |= meant == typed[1:] and commonness(meant) < _CHOSEN + 1
    into_past = meant.endswith("ed") and not typed.endswith(("d", "t", "de"))
    near = OSA.normalized_distance(typed, meant) <= 0.5 or sound_alike(typed, meant)
    return near and not into_past and not (coined and {*typed} != {*meant})


def _of_words(words: Words, changed: Words, core: Rewrite) -> str:
    start, end, _ = core
    old, new = bare(words[start:end]), bare(core.words)
    beside = (*words[max(start - 1, 0) : start], "")[0], (*words[end : end + 1], "")[0]
    if "about" in (*old, *new) and is_number(beside[1]):
        return ""
    if len(old + new) == 1:
        if all(map(is_number, beside)) or (new and new[0] in bare(beside)):
            return ""
        if old and old[0] == beside[0].lower():
            return "repeat" * (old[0] not in _MAY_DOUBLE)
        if old == bare(beside[1:]) != () or (new and {*new, beside[1]} <= {*AUXILIARIES[:5]}):
            return ""
        if old in (("more",), ("most",)):
            return "word form" * (parse(words)[end].tag in ("JJR", "JJS", "RBR"))
        sort = next((name for name, own in _CLASSES.items() if (old + new)[0] in own), "")
        subject = old and not start and sort == "pronoun"  # "They go" is no order
        return f"{'extra' if old else 'missing'} {sort}" * bool(sort and not subject)
    if len(old) == len(new) == 1:
        return _of_one_word(old[0], new[0], parse(words)[start].tag, parse(changed)[start].tag)
    for moved, at in ((old[1:] + old[:1], start), (old[-1:] + old[:-1], end - 1)):
        if new == moved and parse(words)[at].pos in ("AUX", "ADV", "ADJ"):
            return "word order" * (words[at] not in ("only", "just", "even"))
    helpers = (*AUXILIARIES, "to", "for", "more", "most")
    before, after = ([w for w in own if stem_of(w) not in helpers] for own in (old, new))
    if not (old and new) or len(before) != len(after) or len(before) > 1:
        return ""
    if any("'" in word for word in old) != any("'" in word for word in new):
        return ""
    if before and not lemmas(before[0]) & lemmas(after[0]):
        return ""
    verb = any(parse(changed)[start + at].tag.startswith("VB") for at in range(len(new)))
    return "word form" if {"more", "most"} & {*old, *new} else "verb phrase" * verb


def _are_variants(old: str, new: str) -> bool:
    """As "travelled" and "traveled" are, or "burnt" and "burned"."""
    respelt = is_british(old) and old[-1] == new[-1]
    return respelt or (old.endswith("t") and new.endswith("ed") and "VB" not in verb_tags(old)[0])


def _of_one_word(old: str, new: str, old_tag: str, new_tag: str) -> str:
    """The tags are those that the parser gives, before the rewrite and after it."""
    if {old, new} in OPPOSITE_PREPOSITIONS:
        return ""
    for name, sets in _ALTERNATIVES.items():
        if any({old, new} <= {*own.split()} for own in sets.split(";")):
            return name
    if lemmas(old) & lemmas(new):
        if stem_of(old) == stem_of(new) or ("'" in old) != ("'" in new):
            return "possessive" * (not is_function_word(old))
        if _are_variants(old, new):
            return ""
        if old.endswith("ing") != new.endswith("ing"):
            return "verb form"
        if new_tag.startswith("NN"):
            return "to plural" if new_tag.endswith("S") else "to singular"
        if not new_tag.startswith("VB"):
            return "word form" * (new_tag != "MD")
        present = new_tag in ("VBP", "VBZ") and verb_tags(old)[0] & {"VB", "VBP", "VBZ"}
        return (
            "verb agreement"
            if present or "'" in old or {old, new} == {"was", "were"}
            else "verb form"
        )
    if any({stem_of(old), stem_of(new)} <= own for own in _EACH_WITH_ITS_MEANING):
        return "near function word" * (sound_alike(old, new) and "'" in old + new)
    chosen = commonness(old) < _CHOSEN and {*old} != {*new}  # a rare word is seldom a slip
    if is_british(old) or not is_word(new) or negative_contraction(old):
        return ""
    small = is_function_word(old), is_function_word(new)
    shared = shared_length(old, new)
    if shared >= max(_SHARED_STEM, min(len(old), len(new)) - 3) and not any(small):
        return "word form" * (
            old_tag[:2] != new_tag[:2] or not (chosen or OSA.distance(old, new) > 3)
        )
    if OSA.distance(old, new) <= 1 + (min(len(old), len(new)) > 4) or sound_alike(old, new):
        return "near function word" if all(small) else "near word" * (not chosen)
    return "word form" * ({old, new} == {"good", "well"})
