"""The evidence that any slip has from the words around it."""

import math

from cgmh.text.english.slips.slip import Context, Cues, Slip
from cgmh.text.english.spelling import is_word
from cgmh.text.english.word_classes import commonness, is_function_word, is_name
from cgmh.text.words import Words, is_punctuation

_BOOKISH, _OBSCURE = 4.2, 2.5  # in `commonness`


def surroundings(context: Context, slip: Slip) -> Cues:
    """No content word is named, so what is fitted to these cannot be about one sentence."""
    (start, end, new), parse = slip.rewrite, context.parse
    old = " ".join(map(context.label, range(start, end)))
    change = " ".join(w.lower() if is_function_word(w) or not w.isalpha() else "word" for w in new)
    before, after = parse[start - 1], parse[end]
    flags = [
        f"from {old}",
        f"to {change}",
        f"from {old} to {change}",
        f"after {context.label(start - 1)}",
        f"before {context.label(end)}",
        f"between {before.pos} and {after.pos}",
        f"to {change} before {after.tag}",
        f"to {change} after {before.pos}",
    ]
    beside = (context[start - 1], context[end])
    if any(word.isalpha() and commonness(word) < _OBSCURE for word in beside):
        flags.append("*beside a rare word")
    node = parse[start]
    if start < end:
        flags += [f"as {node.dep}", f"from {old} under {parse[node.head].tag}"]
    nouns = (at for at in parse.ancestors(end) if parse[at].pos in ("NOUN", "PROPN"))
    if slip.kind == "article" and (noun := next(nouns, None)) is not None:
        opens = parse[noun].span.start >= start
        determined = {*parse.children(noun, "det", "poss", "nummod")} - {*range(start, end)}
        state = f"{parse[noun].tag}, {'bare' if opens and not determined else 'determined'}"
        modified = bool(parse.children(noun, "prep", "relcl", "acl"))
        flags += [state, f"to {change}, {state}", f"to {change}, modified {modified}"]
    return dict.fromkeys(flags, 1.0)


def register(words: Words, code: bool, whole: bool) -> Cues:
    """A writer who uses rare words, names, marks and code makes fewer slips."""
    ordinary = [word for word in words if word.islower() and is_word(word)]
    tens = (len(words) + 3) / 10
    return {
        "*rare words": sum(commonness(word) < _BOOKISH for word in ordinary) / tens - 1,
        "*names": sum(is_name(words, at) for at in range(1, len(words))) / tens,
        "*marks": sum(map(is_punctuation, words[:-1])) / tens,
        "*code": code,
        "*fragment": not whole,
        "*length": math.log(tens / 2),
    }
