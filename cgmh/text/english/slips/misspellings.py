"""What a writer may have meant by a word, going by its letters and its sound."""

import re
from itertools import chain

from rapidfuzz import process
from rapidfuzz.distance import OSA

from cgmh.text.english.inflection import regularized, related_forms
from cgmh.text.english.slips.slip import Context, Cues, Slips
from cgmh.text.english.slips.typos import typos
from cgmh.text.english.spelling import (
    Suggestion,
    is_british,
    is_word,
    negative_contraction,
    suggestions,
    with_apostrophe,
)
from cgmh.text.english.word_classes import (
    AUXILIARIES,
    MODALS,
    PERSONS,
    commonness,
    is_function_word,
    is_inflectable,
    is_number,
)

_SUGGESTIONS = 6
# In `commonness`. No misspelling is as frequent as "blog", and what is rarer than "hostel" is not
# typed by accident.
_COMMON, _IN_USE, _RARE = 4.0, 3.5, 3.0
_SHORT_NAME = 6  # letters. Most such names are a letter away from some word.
_EACH_WITH_ITS_MEANING = ({*AUXILIARIES, *MODALS}, {"it", *chain(*PERSONS)})
_PREFIXES = "re|un|de|pre|non|sub|multi|micro|hyper|hypo|inter|intra|peri|anti|auto|over|under|co"
_AFFIXES = re.compile(
    f"(?:{_PREFIXES})?"
    r"(\w{3,}?)(?:ers?|ors?|ees?|able|less|ness|ish|i[sz](?:e[sd]?|ing|ation)|ed|ing|s|al|ly)?"
)


def misspellings(context: Context, at: int) -> Slips:
    word = context[at]
    if word in context.terms and not with_apostrophe(word):
        return
    if contraction := negative_contraction(word) or with_apostrophe(word):
        yield from _contracted(context, at, contraction)
    if not word.replace("'", "").isalpha() or is_british(word) or negative_contraction(word):
        return
    if is_word(word) or commonness(word) >= _IN_USE:
        yield from _real_words(context, at)
    elif not (word.endswith("'s") and word[:-2] in context.terms):
        yield from _unknown(context, at)
    yield from _split(context, at)


def joins(context: Context, at: int) -> Slips:
    """Of the word at `at` and the next."""
    first, second, parse = context[at], context[at + 1], context.parse
    joined = first + second
    if is_word(joined) and commonness(joined) >= _RARE and parse[at].tag != "RP":
        small = f"function words {is_function_word(first)} {is_function_word(second)}"
        unknown = not (is_word(first) and is_word(second))
        flags = small, "into a function word" * is_function_word(joined), "unknown part" * unknown
        yield context.slip(at, at + 2, joined, "join", *flags, common=commonness(joined) - _COMMON)
    before_noun = parse[at + 1].dep in ("amod", "compound") and parse[at].head == at + 1
    if before_noun and not is_function_word(first) and not first.endswith("ly"):
        yield context.slip(at, at + 2, f"{first}-{second}", "hyphen")


def _contracted(context: Context, at: int, contraction: str) -> Slips:
    word = context[at]
    known = "is a word" * (is_inflectable(word) or is_function_word(word))
    known = known and f"{known}, {'common' if commonness(word) > _COMMON + 1 else 'rare'}"
    yield context.slip(at, at + 1, contraction, "apostrophe", known)
    if contraction == "don't":  # "he dont"
        yield context.slip(at, at + 1, "doesn't", "apostrophe", "another form")


def _unknown(context: Context, at: int) -> Slips:
    """A word that the dictionary lacks may be a slip, or new, or technical."""
    word = context[at]
    for form in regularized(word):
        yield context.slip(at, at + 1, form, "regularized")
    near = suggestions(word, 1 if len(word) < 4 else 2 if len(word) < 8 else 3)
    near = [found for found in near if _may_be_meant(context, at, found)]
    for rank, found in enumerate(near[:_SUGGESTIONS]):
        cues = _respelling(context, at, found) | {f"rank {min(rank, 2)}": 1.0}
        yield context.slip(at, at + 1, found.word, "misspelling", **cues)
        for form, change in related_forms(found.word) if rank == 0 else ():
            if change in ("agreement", "number") and is_word(form):
                yield context.slip(at, at + 1, form, "misspelling", "another form", **cues)
    if len(word) > 4 and not commonness(word):
        for term, *_ in process.extract(
            word, [*context.terms], scorer=OSA.distance, score_cutoff=1
        ):
            if term not in (word[:-1], word + "s") and not is_word(term):
                cues = _respelling(context, at, Suggestion(term, 1, False))
                cues |= {"meant": 0.0, "meant is rare": 0.0, "rank 0": 1.0}
                yield context.slip(at, at + 1, context.terms[term], "misspelling", **cues)


def _may_be_meant(context: Context, at: int, found: Suggestion) -> bool:
    """Not if the word looks like a name, a coinage or a term that is in use."""
    word, meant = context[at], found.word
    typed = commonness(word)
    if commonness(meant) <= typed + 0.5 or negative_contraction(meant):  # such as "cant"
        return False
    if typed and found.distance > 1 and not found.sounds_alike:
        return False
    acts = context.parse[at].dep.startswith("nsubj") or context[at + 1] in ("and", "&")
    if context.words[at] != word and acts and len(word) <= _SHORT_NAME:
        return is_function_word(meant)
    if meant == word[1:]:  # trades make words so: "xray", "bcrypt"
        return commonness(meant) > _COMMON + 1
    stems = (word.removeprefix(prefix) for prefix in _PREFIXES.split("|"))
    coined = any(len(stem) > 2 and _is_stem(stem) for stem in stems)
    return not coined or typos(word, meant).keys() - {"last letter"} <= {"doubling", "swap"}


def _is_stem(word: str) -> bool:
    """Whether it is well enough known for others to be made from it."""
    return is_word(word) and commonness(word) > _RARE - 1


def _respelling(context: Context, at: int, found: Suggestion) -> Cues:
    word, meant = context[at], commonness(found.word)
    typed, stem = commonness(word), _AFFIXES.fullmatch(word)
    capital, node = context.words[at] != word, context.parse[at]
    stems = (stem[1], stem[1] + "e") if stem and stem[1] != word else ()
    slips = typos(word, found.word)
    fumbled = found.distance == 1 and bool(slips.keys() & {"swap", "next key"})
    return slips | {
        "a common word fumbled": fumbled * max(meant - _COMMON, 0),
        "distance": found.distance - 1,
        "share of letters": 5 * found.distance / len(word) - 1,
        "sounds alike": found.sounds_alike,
        "meant": meant - _COMMON,
        "meant is rare": max(_RARE - meant, 0),
        "typed": typed,
        "never seen": not typed,
        # A misspelling is hundreds of times rarer than its word, and more so the worse it is.
        "too frequent": max(typed - meant + 1.5 + found.distance, 0) if typed else 0,
        "derived from a word": any(map(_is_stem, stems)),
        "may be a name": capital,
        "tagged as a name": capital and node.pos == "PROPN",
        "a subject with a capital": capital and node.dep.startswith("nsubj"),
        "typed, with a capital": capital * typed,
        "a common noun": not capital and node.pos in ("NOUN", "PROPN"),
        "short": max(6 - len(word), 0),
    }


def _real_words(context: Context, at: int) -> Slips:
    """A slip of one letter can make another word, but a rare word was most likely chosen."""
    word = context[at]
    for found in suggestions(word, 1)[:_SUGGESTIONS]:
        other, slips = found.word, typos(word, found.word)
        if found.distance > 1 or "'" in other or is_number(other) or commonness(other) < _COMMON:
            continue
        if any({word, other} <= own for own in _EACH_WITH_ITS_MEANING):
            continue
        small = is_function_word(word), is_function_word(other)
        subtle = slips.keys() & {"doubling", "swap", "vowel added", "vowel dropped"}
        chosen = commonness(word) < _COMMON and "doubling" not in slips and not any(small)
        short = min(len(word), len(other)) < 3 and not all(small)
        if (any(small) or subtle) and not (chosen or short or other in dict(related_forms(word))):
            rarer = commonness(other) - commonness(word)
            flags = f"function words {small}", "sounds alike" * found.sounds_alike
            yield context.slip(at, at + 1, other, "near word", *flags, rarer=rarer, **slips)


def _split(context: Context, at: int) -> Slips:
    """ "alot" and "infact" are slips, but "dataset" and "into" are words."""
    word = context[at]
    for cut in range(1, len(word) - 1):
        parts = word[:cut], word[cut:]
        small, rarest = any(map(is_function_word, parts)), min(map(commonness, parts))
        whole = all(is_word(part) and (len(part) > 2 or is_function_word(part)) for part in parts)
        opens_small = is_function_word(parts[0]) and rarest > _COMMON + 1
        derived = re.fullmatch(_PREFIXES, parts[0]) or parts[1] in ("less", "able")
        if whole and not derived and (opens_small if is_word(word) else rarest >= _IN_USE):
            flags = "is a word" * is_word(word), "has a function word" * small
            cues = {"typed": commonness(word), "rarest part": rarest - _COMMON}
            yield context.slip(at, at + 1, " ".join(parts), "split", *flags, **cues)
