"""A sentence's dependency tree, rearranged so that what is dropped together is one subtree."""

from collections.abc import Iterator
from functools import cached_property

from cgmh.text.english.inflection import lemma
from cgmh.text.english.syntax import parse_whole
from cgmh.text.english.word_classes import stem_of
from cgmh.text.words import SENTENCE_ENDS, Words, enclosures

SEPARATORS = (",", ";", ":", "-", "--", "–", "—", "…", *SENTENCE_ENDS)
_BEFORE_A_NOUN = ("det", "amod", "compound", "nmod", "poss")


class Tree:
    """Its nodes are the places of the words that are no marks.

    Attributes:
        enclosures: the places of each pair of brackets or quotation marks.
        entities: for each word of a name, a date or an amount, its span and its kind.
        heads: each node's head, or −1 for a root.
    """

    def __init__(self, words: Words) -> None:
        self.words = words
        self.parse, found = parse_whole(words)
        self.entities = {at: (span, kind) for span, kind in found for at in span}
        self.enclosures = enclosures(words)
        paired = {at for pair in self.enclosures for at in pair}
        self.nodes = [at for at, w in enumerate(words) if w not in SEPARATORS and at not in paired]
        self.deps = {at: self.parse[at].dep for at in self.nodes}
        self.heads = {at: self._head(at) for at in self.nodes}
        for at in self.nodes:  # merging a word's parts can close a cycle
            if at in [*self.ancestors(at)][1:]:
                self.heads[at] = -1
        for at in self.nodes:
            self._find_speaker(at)
            self._join_conjunction(at)
            self._gather_title(at)

    def children(self, at: int, *deps: str) -> list[int]:
        """Those with one of these relations, or else all."""
        return [child for child in self._children[at] if not deps or self.deps[child] in deps]

    def subtree(self, at: int) -> list[int]:
        return self._subtrees[at]

    def ancestors(self, at: int) -> Iterator[int]:
        """The node itself, its head, and so on."""
        for _ in range(len(self.nodes) + 1):
            if at < 0:
                return
            yield at
            at = self.heads[at]

    def stem(self, at: int) -> str:
        return stem_of(self.words[at])

    def lemma(self, at: int) -> str:
        return lemma(self.words[at])

    def kind(self, at: int) -> str:
        """Of the entity that it is in, such as PERSON or DATE."""
        return self.entities.get(at, (None, ""))[1]

    def is_set_off(self, at: int) -> bool:
        """Whether a comma or the like opens its phrase, and does not just close another."""
        first = self.subtree(at)[0]
        if not (first > 1 and self.words[first - 1] in (*SEPARATORS, "(", "[")):
            return False
        before = self.ancestors(first - 2) if first - 2 in self.deps else ()
        closed = (n for n in before if self.subtree(n)[-1] == first - 2)
        if self.deps[at] == "prep":
            closed = (n for n in closed if self.deps[n] == "appos")
        return self.deps[at] not in ("prep", "xcomp") or not any(map(self.is_set_off, closed))

    @cached_property
    def _children(self) -> dict[int, list[int]]:
        return {at: [n for n in self.nodes if self.heads[n] == at] for at in (-1, *self.nodes)}

    @cached_property
    def _subtrees(self) -> dict[int, list[int]]:
        below: dict[int, list[int]] = {at: [] for at in self.nodes}
        for at in self.nodes:
            for above in self.ancestors(at):
                below[above].append(at)
        return below

    def _head(self, at: int) -> int:
        return next((a for a in [*self.parse.ancestors(at)][1:] if a in self.deps), -1)

    def _siblings(self, at: int) -> list[int]:
        return [other for other in self.nodes if self.heads[other] == self.heads[at]]

    def _find_speaker(self, at: int) -> None:
        """In "..., the mayor said", the parser may hang the mayor on the noun before the comma."""
        if self.heads[at] >= 0:
            return
        own = {self.deps[n] for n in self.nodes if self.heads[n] == at and n < at}
        if "ccomp" not in own or own & {"nsubj", "nsubjpass"}:
            return
        last = max(n for n in self.nodes if n < at)
        hung = [
            n
            for n in self.ancestors(last)
            if self.deps[n] in ("appos", "conj", "npadvmod")
            and self.words[: self.parse[n].span.start][-1:] == (",",)
        ]
        if self.words[at - 1] == ",":  # the nearest is the speaker's own apposition
            hung = hung[1:]
        if hung:
            self.heads[hung[0]], self.deps[hung[0]] = at, "nsubj"

    def _join_conjunction(self, at: int) -> None:
        """ "And" goes with what follows it."""
        if self.deps[at] == "cc":
            later = (n for n in self._siblings(at) if n > at and self.deps[n] == "conj")
            self.heads[at] = next(later, self.heads[at])

    def _gather_title(self, at: int) -> None:
        """All that stands before a person's name hangs on its last word: "the former president"."""
        span, kind = self.entities.get(at, (range(0), ""))
        if kind != "PERSON" or at != span[-1]:
            return
        before = [n for n in self.nodes if self.heads[n] == at and n < span.start]
        title = span.start - 1
        if title in before and self.parse[title].pos in ("NOUN", "PROPN"):
            self.deps[title] = "title"
            for other in before[:-1]:
                if self.deps[other] in _BEFORE_A_NOUN:
                    self.heads[other] = title
