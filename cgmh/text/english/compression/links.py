"""A sentence's shortenings as links between the words that they keep, with what each writes."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from cgmh.text.english.compression.clauses import Clause
from cgmh.text.english.compression.optional import Optional, is_plain_perfect
from cgmh.text.english.compression.tree import SEPARATORS, Tree
from cgmh.text.english.inflection import forms
from cgmh.text.english.word_classes import is_content_word, is_number
from cgmh.text.words import SENTENCE_ENDS, Words, capitalized

_VOWEL_SOUND = re.compile(
    r"(?!eu|one\b|on[ce]e|uni|u[bcfklrst][aeiou]|u\.)[aeiou]|hour|hon[eo]|heir|8|1[18]\b"
)
_IN_A_PHRASE = 4  # rough cuts, for a cut within a noun phrase
_IN_A_NOUN = ("compound", "amod", "nummod", "nmod", "quantmod", "title")


class Stop(NamedTuple):
    """A kept word. Paths through different clauses do not meet."""

    at: int
    clause: int = 0
    article: str = ""
    """ "A" or "an" as it is written, which decides what may follow."""


START = Stop(-1)


class Link(NamedTuple):
    """It writes the `marks` and then the kept word, or at the end only the marks."""

    before: Stop
    after: Stop
    marks: Words
    word: Words
    rough: int = 0
    """How many of its cuts the parse cannot vouch for."""


def end_of(tree: Tree) -> Stop:
    return Stop(len(tree.words))


def clause_links(
    tree: Tree, clause: Clause, number: int, optional: Optional, kept: Collection[int]
) -> Iterator[Link]:
    """A subtree is dropped whole, so any run of optional ones makes a link."""
    nodes, own = clause.nodes, {*clause.nodes}
    if {*kept} & {*tree.nodes} - own:
        return
    landings = [{rank: 0} for rank in range(len(nodes) + 1)]  # each with its rough cuts
    heads = own & optional.keys() - {*tree.ancestors(clause.root)}
    spans = (([at for at in tree.subtree(head) if at in own], optional[head]) for head in heads)
    for span, rough in sorted(spans, reverse=True):
        first = nodes.index(span[0])
        if [*nodes[first : first + len(span)]] == span and not any(at in kept for at in span):
            for landing, cuts in landings[first + len(span)].items():
                landings[first][landing] = min(
                    cuts + rough, landings[first].get(landing, len(nodes))
                )
    places = (-1, *nodes, len(tree.words))
    for rank, before in enumerate(places[:-1]):
        for landing, cuts in sorted(landings[rank].items()):
            after = places[landing + 1]
            marks, form = _marks(tree, clause, before, after), _form(tree, clause, before, after)
            for link in _links(tree, number, before, after, marks, form):
                yield link._replace(rough=cuts)


def topic_links(tree: Tree, kept: Collection[int]) -> Iterator[Link]:
    """Noun phrases in a list, which claims nothing."""
    nouns = [at for at in tree.nodes if _is_in_noun(tree, at) or at in kept]
    nodes = nouns or tree.nodes
    places = (-1, *nodes, len(tree.words))
    for rank, before in enumerate(places[:-1]):
        stops = tuple(tree.words[at] for at in _ending(tree, before))
        for after in places[rank + 1 :]:
            ends = after == len(tree.words)
            apart = before >= 0 and not ends and after > before + 1
            marks = stops if ends else (",",) * apart
            cut = after > before + 1 and (_runs_on(tree, before) or _runs_on(tree, after - 1))
            if (before, ends) != (-1, True):
                word = () if ends else (_cased(tree, after, tree.words[after], before < 0),)
                yield Link(Stop(before), Stop(after), marks, word, _IN_A_PHRASE * cut)
            if after in kept:
                break


def _is_in_noun(tree: Tree, at: int) -> bool:
    if not is_content_word(tree.words[at]) or tree.parse[at].pos not in (
        "NOUN",
        "PROPN",
        "NUM",
        "ADJ",
    ):
        return False
    return tree.parse[at].pos != "ADJ" or tree.deps[at] == "amod"


def _runs_on(tree: Tree, at: int) -> bool:
    """Whether the word and the next are one phrase."""
    return tree.deps.get(at) in _IN_A_NOUN or (
        at in tree.deps and is_number(tree.words[at]) and tree.heads[at] == at + 1
    )


def _links(
    tree: Tree, number: int, before: int, after: int, marks: Words, form: str
) -> Iterator[Link]:
    left = START if before < 0 else Stop(before, number)
    if _is_indefinite(tree, before):
        sounded = "an" if _VOWEL_SOUND.match(form.lower()) else "a"
        left = left._replace(article=tree.stem(before) if after == before + 1 else sounded)
    if after == len(tree.words):
        yield from [Link(left, end_of(tree), marks, ())] * (before >= 0)
        return
    for article in ("a", "an") if _is_indefinite(tree, after) else ("",):
        written = form if article in ("", form.lower()) else form[0] + article[1:]
        word = _cased(tree, after, written, before < 0)
        yield Link(left, Stop(after, number, article), marks, (word,))


def _is_indefinite(tree: Tree, at: int) -> bool:
    return tree.deps.get(at) == "det" and tree.stem(at) in ("a", "an")


def _form(tree: Tree, clause: Clause, before: int, at: int) -> str:
    word = "".join(tree.words[at : at + 1])
    if before < at - 1 and at - 1 in tree.deps and is_plain_perfect(tree, at - 1):
        pasts = forms(word, "VERB")["VBD"]
        return word if word in pasts else pasts[0]
    return "will" if clause.resaid and word == "would" and tree.heads[at] == clause.root else word


def _cased(tree: Tree, at: int, word: str, opens: bool) -> str:
    first = tree.words[tree.nodes[0]]
    return (
        capitalized(word)
        if opens and not (first[0].islower() or "".join(tree.words).islower())
        else word
    )


def _marks(tree: Tree, clause: Clause, before: int, after: int) -> Words:
    """Each mark between the two stays with what it encloses or sets off."""
    words, ends = tree.words, after == len(tree.words)
    gap = range(before + 1, after)
    if not any(at in tree.deps for at in gap) and (clause.whole or not (before < 0 or ends)):
        return words[gap.start : gap.stop]
    kept = set()
    for first, last in tree.enclosures:
        around_all = first < clause.nodes[0] and clause.nodes[-1] < last
        if clause.whole or not around_all:
            kept |= {first} if before < first < after < last else set()
            kept |= {last} if first < before < last < after else set()
    if ends:
        kept |= {*_ending(tree, before)}
    elif before >= 0:
        parting = (
            at for at in gap if words[at] in SEPARATORS and _parts(tree, clause, at, before, after)
        )
        kept |= {*[*parting][:1]}
    return tuple(words[at] for at in sorted(kept))


def _parts(tree: Tree, clause: Clause, mark: int, before: int, after: int) -> bool:
    """Whether the mark closes a phrase that `before` is in, or opens one that `after` is in."""
    left = max(at for at in tree.nodes if at < mark)
    right = min(at for at in tree.nodes if at > mark)
    inner = {*clause.nodes} - {*tree.ancestors(clause.root)}
    for at in inner.intersection(tree.ancestors(before)):
        span = tree.subtree(at)
        opened = tree.is_set_off(at) or span[0] == clause.nodes[0] or tree.deps[at] == "ccomp"
        if span[-1] == left and opened and tree.deps[at] not in ("nsubj", "nsubjpass", "conj"):
            return tree.deps[at] not in _IN_A_NOUN or tree.deps[after] == "amod"
    if tree.deps[after] in _IN_A_NOUN and tree.deps[left] in _IN_A_NOUN:
        return False
    phrases = (
        at for at in inner.intersection(tree.ancestors(after)) if tree.subtree(at)[0] == right
    )
    if any(tree.heads[at] < mark and tree.is_set_off(at) for at in phrases):
        return True
    lone = sum(word in SEPARATORS for word in tree.words[before + 1 : after]) == 1
    return lone and mark == after - 1


def _ending(tree: Tree, before: int) -> list[int]:
    """The source's last stops. An abbreviation's own full stop serves for both."""
    doubled = "." * (before >= 0 and tree.words[before].endswith("."))
    last = range(tree.nodes[-1], len(tree.words))
    return [at for at in last if tree.words[at] in SENTENCE_ENDS and tree.words[at] != doubled]
