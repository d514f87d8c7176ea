"""Nouns, adjectives and adverbs in the wrong form."""

from cgmh.text.english.inflection import forms, related_forms
from cgmh.text.english.slips.slip import Context, Slips
from cgmh.text.english.spelling import is_word
from cgmh.text.english.word_classes import commonness, is_function_word, is_number

_PLURAL = ("many", "several", "few", "these", "those", "both", "various", "numerous", "different")
_SINGULAR = ("a", "an", "one", "1", "each", "every", "another", "this", "that", "much")


def wrong_forms(context: Context, at: int) -> Slips:
    word, node = context[at], context.parse[at]
    if is_function_word(word):
        return
    for form, change in related_forms(word):
        if change == "adverb" and is_word(form) and node.dep != "amod":
            yield context.slip(at, at + 1, form, "adverb")
    if word in ("more", "most"):
        yield from _comparative(context, at)
    if node.pos in ("NOUN", ""):
        yield from _number(context, at)
    if word.endswith("'s") and is_word(plural := word.replace("'", "")):
        yield context.slip(at, at + 1, plural, "possessive", "to plural")
    elif node.tag == "NNS" and context.parse[at + 1].pos in ("NOUN", "ADJ"):
        for singular in forms(word, "NOUN").get("NN", ()):
            yield context.slip(
                at, at + 1, f"{singular if word[-1] == 's' else word}'s", "possessive"
            )


def _number(context: Context, at: int) -> Slips:
    word, table = context[at], forms(context[at], "NOUN")
    wanted = "NNS" if word in table.get("NN", ()) else "NN"
    for form in table.get(wanted, ())[:2]:
        if form != word and is_word(form):
            flags = f"to {wanted}", f"to {wanted}, counted as {_counted(context, at)}"
            commoner = commonness(form) - commonness(word)
            yield context.slip(at, at + 1, form, "noun number", *flags, commoner=commoner)


def _counted(context: Context, at: int) -> str:
    """What the words before a noun say of its number."""
    parse = context.parse
    if parse[at].dep == "compound":
        return "a modifier"
    own = parse.children(at, "det", "nummod", "amod", "poss") if parse.nodes else [at - 1]
    words = [context[child] for child in own]
    if any(word in _PLURAL or (is_number(word) and word not in _SINGULAR) for word in words):
        return "plural"
    if any(word in _SINGULAR for word in words):
        return "singular"
    if context[of := parse[at].head] == "of" and context[of - 1] in (
        "one",
        "lot",
        "lots",
        *_PLURAL,
    ):
        return "one of many"
    return "definite" if parse.children(at, "det", "poss") else "bare"


def _comparative(context: Context, at: int) -> Slips:
    """ "more easy" and "more easier"."""
    adjective = context[at + 1]
    table = forms(adjective, "ADJ")
    for form in table.get("JJR" if context[at] == "more" else "JJS", ())[:1]:
        if is_word(form) and context.parse[at].head in (at + 1, -1):
            yield context.slip(at, at + 2, form, "comparative", "double" * (form == adjective))
