"""Sentences that are left of a source when whole phrases are dropped from it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from cgmh.errors import InputError
from cgmh.factors.automaton import Automaton
from cgmh.lm.base import LanguageModel
from cgmh.text.english.compression.clauses import clauses
from cgmh.text.english.compression.links import START, Link, Stop, clause_links, topic_links
from cgmh.text.english.compression.optional import details, optional_phrases, small_words
from cgmh.text.english.compression.tree import Tree
from cgmh.text.passage import prose_words
from cgmh.text.phrases import listed
from cgmh.text.rewrites import Rewrite, differences
from cgmh.text.words import Words

LIBERTIES = ("small words", "qualifications", "details", "sentence")


class Place(NamedTuple):
    """On the way to a kept word, or to the end, with some words still to write."""

    stop: Stop
    unwritten: Words = ()


class Edge(NamedTuple):
    word: str
    place: Place
    link: Link | None
    """The link that it begins, if it begins one."""


class Pruning(Automaton):
    """A hard factor: the sentence is an English source, less phrases that it can do without.

    A dependency parser finds them. Subjects, objects, negations, modal words, conditions, parts of
    names and amounts, and modifiers under a negation all stay while what they belong to does. A
    clause after "and", or one that an informant reports, may stand alone. Commas, capitals, "a" and
    "an" are put right, and "has won" may become "won". Where the parse is wrong so may the sentence
    be, so use a language model and `Entailment` beside it.

    Args:
        source: the sentence to shorten, as text or as words.
        keep: the numbers of words that must stay, counting from 0. Punctuation marks are words.
        dropping: what else goes. Without "small words" it is a headline. Without "qualifications"
            it may leave out who said something, or what follows "but". Without "details" it may
            shorten a name or a compound noun. Without the "sentence" it is a list of the source's
            noun phrases, which claims nothing.

    Raises:
        InputError: the source has no words, or `dropping` names something else.

    Examples:
        >>> import cgmh
        >>> factor = cgmh.Pruning("An old dog slept in the barn, police said.")
        >>> factor.score(("A", "dog", "slept", "in", "the", "barn", "."))
        0.0
        >>> factor.score(("An", "old", "dog", "said", "."))
        -inf
    """

    name = "pruning"
    cost = 1.0
    _compiles = False

    def __init__(
        self, source: str | Words, *, keep: Collection[int] = (), dropping: Sequence[str] = ()
    ) -> None:
        self.source = prose_words(source) if isinstance(source, str) else tuple(source)
        self.dropping = tuple(map(str, listed(dropping, "dropping")))
        if unknown := [name for name in self.dropping if name not in LIBERTIES]:
            raise InputError(f"dropping may have {', '.join(LIBERTIES)}, not {unknown[0]!r}")
        if not (self.source and (tree := tree_of(self.source)).nodes):
            raise InputError("the source has no words; give a sentence")
        self.edges: dict[Place, list[Edge]] = defaultdict(list)
        self.last_links: dict[Place, Link | None] = {Place(Stop(len(self.source))): None}
        """Where a sentence may end, and by what link if that writes nothing."""
        for link in _links(tree, {*keep}, self.dropping):
            self._add(link)
        self._words = frozenset(e.word for edges in self.edges.values() for e in edges)
        self.start = frozenset([Place(START)])

    def words(self, lm: LanguageModel) -> Iterable[str]:
        return sorted(self._words)

    def symbol(self, item: str) -> str:
        return item if item in self._words else ""

    def step(self, state: frozenset[Place], symbol: str) -> frozenset[Place] | None:
        edges = (edge for place in state for edge in self.edges.get(place, ()))
        return frozenset(edge.place for edge in edges if edge.word == symbol) or None

    def accepts(self, state: frozenset[Place]) -> bool:
        return not state.isdisjoint(self.last_links)

    def links(self, words: Words) -> list[Link]:
        """Those of the way to a sentence that has the fewest rough cuts, or none."""
        ways: dict[Place, tuple[Link | None, ...]] = {Place(START): ()}
        for word in words:
            edges = ((e, way) for at, way in ways.items() for e in self.edges.get(at, ()))
            onward = [(e.place, (*way, e.link)) for e, way in edges if e.word == word]
            ways = dict(sorted(onward, key=lambda pair: -_roughness(pair[1])))
        whole = ((*way, self.last_links[at]) for at, way in ways.items() if at in self.last_links)
        return [link for link in min(whole, key=_roughness, default=()) if link]

    def rewrites(self, words: Words) -> list[Rewrite]:
        """What turns the source into a sentence that this factor allows."""
        found = []
        for link in self.links(words):
            first, at = link.before.at + 1, link.after.at
            cuts = differences(self.source[first:at], link.marks)
            found += [Rewrite(first + start, first + end, new) for start, end, new in cuts]
            if link.word != self.source[at : at + 1]:
                found.append(Rewrite(at, at + 1, link.word))
        return found

    def _add(self, link: Link) -> None:
        place, words = Place(link.before), link.marks + link.word
        if not words:
            self.last_links[place] = link
        for done, word in enumerate(words):
            onward = Place(link.after, words[done + 1 :])
            if not (done and self.edges[place]):
                self.edges[place].append(Edge(word, onward, None if done else link))
            place = onward


tree_of = lru_cache(maxsize=16)(Tree)


def _links(tree: Tree, kept: set[int], dropping: Sequence[str]) -> Iterable[Link]:
    if "sentence" in dropping:
        return topic_links(tree, kept)
    loose = "qualifications" in dropping
    optional = (details(tree) if "details" in dropping else {}) | optional_phrases(tree, loose)
    own = [c for c in clauses(tree) if loose or not c.unattributed]
    if "small words" in dropping:
        gone = small_words(tree) - kept
        own = [c._replace(nodes=tuple(at for at in c.nodes if at not in gone)) for c in own]
    each = (clause_links(tree, c, number, optional, kept) for number, c in enumerate(own))
    return [link for links in each for link in links]


def _roughness(links: Iterable[Link | None]) -> int:
    return sum(link.rough for link in links if link)
