"""The words by which English marks modality, conditions, reports and amounts, in classes.

Two markers of one class may stand for each other.
"""

from collections.abc import Iterator
from functools import cached_property

from cgmh.text.english.inflection import lemma
from cgmh.text.english.syntax import parse
from cgmh.text.english.word_classes import ABOUT, is_name, is_negation, stem_of
from cgmh.text.words import Words


class Markers:
    """Each class with its phrases, parted by commas."""

    def __init__(self, **phrases: str) -> None:
        self.phrases = phrases

    @cached_property
    def classes(self) -> dict[Words, str]:
        """By each phrase's lemmas. The dictionary is slow to import, and not every job needs it."""
        return {
            tuple(map(lemma, phrase.split())): name
            for name, phrases in self.phrases.items()
            for phrase in phrases.split(", ")
        }


MODALITY = Markers(
    ability="can, cannot, could, able, unable, capable, possible, impossible",
    permission="allowed, permitted",
    chance="may, might, maybe, perhaps, possibly, potentially",
    likelihood="probably, likely, unlikely, presumably, expected to",
    duty="must, have to, have got to, need to, required to, obliged to, necessary",
    advice="should, ought, supposed to, had better",
    appearance="seem, appear, apparently, seemingly, look like, look as",
    hearsay="allegedly, alleged, reportedly, supposedly, purportedly, suspected, rumoured, rumored",
    near="almost, nearly",
    attempt="try, attempt",
)
CONDITIONS = Markers(
    condition="if, whether, provided that, providing that, as long as, so long as, on condition, "
    "in case, in the event, assuming, subject to, depending on",
    exception="unless, except, apart from, other than, excluding, barring",
    limit="until, till, pending",
    only="only, solely, merely, exclusively",
)
LINKS = Markers(
    cause="because, due to, owing to, thanks to",
    contrast="but, although, though, however, despite, in spite of, whereas, nevertheless",
    before="before, prior to, ahead of",
    after="after, following",
    alternative="or",
    instead="instead, rather than",
)
REPORTS = Markers(
    statement="say, tell, state, announce, report, confirm, reveal, show, indicate, note, add, "
    "explain, mention, declare, disclose, inform, stress, according to",
    claim="claim, allege, argue, insist, assert, contend, maintain, accuse",
    belief="think, believe, feel, suppose, guess, reckon, suspect, opinion",
    denial="deny, dispute, refute",
    doubt="doubt",
)
DEGREES = Markers(
    always="always, invariably, constantly, every time, all the time",
    usually="usually, generally, normally, typically, mostly, tend to",
    often="often, frequently, regularly, commonly, repeatedly, many times",
    sometimes="sometimes, occasionally, at times, now and then, from time to time",
    seldom="seldom, rarely, infrequently",
)
QUANTIFIERS = Markers(
    all="all, every, each",
    most="most, majority",
    many="many, numerous, lot of, plenty of",
    some="some, several, a few, a number of",
)
BOUNDS = Markers(
    about=", ".join(("about, around, roughly, approximately, some", *ABOUT)),
    near="almost, nearly",
    above="over, above, more than, upwards of",
    least="at least",
    below="under, below, less than, fewer than",
    most="at most, up to",
)


def marked(words: Words, markers: Markers) -> Iterator[tuple[range, str]]:
    """Where the sentence has a marker, and its class. A name, as the month May, is none."""
    tree, lemmas = parse(words), tuple(map(lemma, words))
    for at in range(len(words)):
        if (at and is_name(words, at)) or (lemmas[at] in _ALSO_NOUNS and _is_noun(words, at)):
            continue
        for phrase, name in markers.classes.items():
            if lemmas[at : at + len(phrase)] == phrase and _is_meant(words, at, name):
                yield range(at, at + len(phrase)), name
                break
        else:
            # "Provided you pay", with no "that".
            opens = lemmas[at] == "provide" and tree[at].tag in ("VBN", "VBG")
            if markers is CONDITIONS and opens and tree[at].dep in ("prep", "mark", "advcl"):
                yield range(at, at + 1), "condition"


_ALSO_NOUNS = ("may", "can", "might", "must")


def _is_noun(words: Words, at: int) -> bool:
    return (
        parse(words)[at].pos in ("NOUN", "PROPN") or "".join(words[at + 1 : at + 2])[:1].isdigit()
    )


def _is_meant(words: Words, at: int, name: str) -> bool:
    """A report has something reported: "she told me the way" and "a weather report" are none."""
    if name not in ("statement", "belief"):
        return True
    tree = parse(words)
    if stem_of(words[at]) in ("according", "opinion"):
        return True
    return bool(tree.children(at, "ccomp")) or tree[at].dep == "parataxis"


def negations(words: Words) -> list[int]:
    """ "Not only" denies nothing, and "unable" does."""
    return [
        at
        for at, word in enumerate(words)
        if is_negation(word) or word.lower() in ("unable", "impossible", "unlikely")
        if "".join(words[at + 1 : at + 2]) != "only" and not (at and word.istitle())
    ]
