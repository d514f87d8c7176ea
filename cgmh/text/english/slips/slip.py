"""A possible error, and the sentence that it is looked for in."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from cgmh.text.english.syntax import Parse
from cgmh.text.english.word_classes import is_function_word, keeps_capital
from cgmh.text.rewrites import Rewrite
from cgmh.text.words import Words, capitalized, is_punctuation

Cues = dict[str, float]
"""Named evidence. The error model has a weight for each name, under each rule."""

RULES = {
    "spelling": ("misspelling", "apostrophe", "regularized", "split", "join", "hyphen"),
    "confused word": ("confusion", "near word", "of for have"),
    "agreement": ("agreement", "determiner"),
    "verb form": ("verb form", "infinitive", "needless be"),
    "tense": ("perfect", "past"),
    "noun number": ("noun number",),
    "word form": ("adverb", "comparative", "possessive"),
    "article": ("a or an", "article", "missing article", "extra article"),
    "preposition": ("preposition", "duration", "missing preposition", "extra preposition"),
    "pronoun": ("pronoun",),
    "missing word": ("missing verb", "missing pronoun"),
    "extra word": ("repeat", "extra pronoun"),
    "word order": ("order", "inversion"),
    "punctuation": ("missing comma", "extra comma", "end mark", "missing space"),
    "run-on": ("run-on", "comma splice"),
    "capital": ("capital", "proper noun", "small letter"),
}
"""The kinds of error that users see, each with the rules that find it."""
_KINDS = {rule: kind for kind, rules in RULES.items() for rule in rules}


class Slip(NamedTuple):
    rewrite: Rewrite
    """What mends it."""
    rule: str
    cues: Cues

    @property
    def kind(self) -> str:
        return _KINDS[self.rule]

    @property
    def place(self) -> tuple[int, bool]:
        """Slips at one word, or in one gap, are rivals."""
        start, end, _ = self.rewrite
        return start, start == end or self.rule == "run-on"


Slips = Iterator[Slip]


@dataclass(frozen=True)
class Context:
    """A sentence, with what is known of it."""

    words: Words
    parse: Parse
    terms: Mapping[str, str]
    """The writer's own words, by their lower case. They are meant."""
    whole: bool = True
    """Whether it should be a full sentence, as a heading or a table's cell need not."""

    def __getitem__(self, at: int | None) -> str:
        """The word in lower case, or nothing outside the sentence."""
        return self.words[at].lower() if at is not None and 0 <= at < len(self.words) else ""

    def label(self, at: int | None) -> str:
        """A function word or a mark itself, and any other word's tag."""
        word = self[at]
        closed = not word or is_function_word(word) or word in ",.?!;:()"
        return (
            word if closed else self.parse[at].tag or ("mark" if is_punctuation(word) else "word")
        )

    def slip(self, start: int, end: int, new: str, rule: str, *flags: str, **cues: float) -> Slip:
        """`new` has spaces between its words. Each of `flags` that is not empty is a cue of 1."""
        words = (capitalized(w) if keeps_capital(capitalized(w)) else w for w in new.split())
        evidence = dict.fromkeys(filter(None, flags), 1.0) | cues
        return Slip(Rewrite(start, end, tuple(words)), rule, evidence)
