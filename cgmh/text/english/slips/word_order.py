"""Words out of order."""

from cgmh.text.english.slips.slip import Context, Slips
from cgmh.text.english.word_classes import AUXILIARIES, MODALS, QUESTION_WORDS

_LONGEST_SUBJECT = 4


def swaps(context: Context, at: int) -> Slips:
    """Of the word at `at` and the next, where that cannot change who does what."""
    first, second = context[at], context[at + 1]
    tags = context.parse[at].tag, context.parse[at + 1].tag
    adverb = "RB" in tags and not {first, second} & {"only", "just", "even"}
    verbs = {first, second} & {*AUXILIARIES, *MODALS}
    if first != second and (adverb or (verbs and context[at - 1] in QUESTION_WORDS)):
        yield context.slip(at, at + 2, f"{second} {first}", "order", "adverb" * adverb)


def inversions(context: Context, at: int) -> Slips:
    """A reported question in the order of a direct one, as in "ask where is he"."""
    parse, word = context.parse, context[at]
    asks = [back for back in range(max(at - 3, 1), at) if context[back] in QUESTION_WORDS]
    if not asks or word not in (*AUXILIARIES, *MODALS) or word in ("do", "does", "did"):
        return
    reported = parse[asks[-1] - 1].pos in ("VERB", "PRON")
    heads = (a for a in parse.ancestors(at + 1) if parse[a].span.start == at + 1)
    nouns = [parse[a].span for a in heads if parse[a].pos in ("NOUN", "PRON", "PROPN")]
    if reported and nouns and len(subject := nouns[-1]) <= _LONGEST_SUBJECT:
        new = " ".join([*context.words[at + 1 : subject.stop], word])
        adverbial = context[asks[-1]] in ("where", "when", "why", "how")
        yield context.slip(at, subject.stop, new, "inversion", "adverbial" * adverbial)
