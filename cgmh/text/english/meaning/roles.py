"""Who does what to whom: a sentence's participants, and the verbs and prepositions between them."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import NamedTuple

from cgmh.text.english.inflection import lemma
from cgmh.text.english.meaning.mood import ORDER, mood
from cgmh.text.english.syntax import Parse, parse
from cgmh.text.english.word_classes import (
    PERSONS,
    is_content_word,
    is_name,
    stem_of,
    without_possessive,
)
from cgmh.text.words import Words

_PERSON = {form: forms[0] for forms in PERSONS for form in forms}


class Case(NamedTuple):
    """A preposition, with the lemmas of what it hangs on and of its object."""

    governor: str
    preposition: str
    object: str


def participant(word: str) -> str:
    """One name for all the forms of a word, so that "me" is "i"."""
    return _PERSON.get(stem_of(word)) or lemma(word)


def persons(words: Words) -> set[str]:
    return {_PERSON[stem] for stem in map(stem_of, words) if stem in _PERSON}


def bare_name(word: str) -> str:
    return without_possessive(word).removesuffix("'")


def names(words: Words, start: int = 0) -> list[str]:
    """ "Tom" and "Bill" are in the dictionary, so a first word's tag is heard too."""
    opens = words[0].istitle() and parse(words)[0].pos == "PROPN" and mood(words) != ORDER
    found = (at for at in range(start, len(words)) if is_name(words, at) or (opens and not at))
    return [bare_name(words[at]) for at in found]


def owners(words: Words) -> set[tuple[str, str]]:
    """Each owner with what is owned, as in "my dog" and "Ann's dog"."""
    tree, found = parse(words), set()
    for at, word in enumerate(words[:-1]):
        if tree[at].dep == "poss":
            found.add((participant(word), lemma(words[tree[at].head])))
    return found


def doers(words: Words) -> set[tuple[str, str]]:
    """Each agent with its verb. A passive's agent follows "by"."""
    return _with_verbs(words, _agents)


def orders(words: Words) -> set[str]:
    """The verbs that the reader is told to carry out."""
    if mood(words) != ORDER:
        return set()
    tree = parse(words)
    first = next((at for at, word in enumerate(words) if is_content_word(word)), 0)
    verbs = _with_conjuncts(tree, [first])
    return {lemma(words[at]) for at in verbs if at == first or tree[at].subject is None}


def undergoers(words: Words) -> set[tuple[str, str]]:
    """Each other participant with its verb."""
    return _with_verbs(words, _others)


def _with_verbs(words: Words, find: Callable[[Parse, int], Iterable[int]]) -> set[tuple[str, str]]:
    tree = parse(words)
    pairs = ((at, verb) for verb in range(len(words)) for at in find(tree, verb))
    return {(participant(words[at]), lemma(words[verb])) for at, verb in pairs}


def ranks(words: Words) -> set[tuple[str, str]]:
    """Pairs of participants in one clause: an agent, then one that it acts on or is set against."""
    tree = parse(words)
    return {
        (participant(words[agent]), participant(words[other]))
        for at in range(len(words))
        for agent, other in product(_agents(tree, at), _others(tree, at))
    }


def cases(words: Words) -> set[Case]:
    tree = parse(words)
    return {
        Case(lemma(words[node.head]), words[at].lower(), participant(words[noun]))
        for at, node in enumerate(tree.nodes)
        if node.dep in ("prep", "dative") and node.head >= 0
        for noun in _with_conjuncts(tree, tree.children(at, "pobj"))
    }


def _agents(tree: Parse, verb: int) -> list[int]:
    if by := tree.children(verb, "agent"):
        return _with_conjuncts(tree, tree.children(by[0], "pobj"))
    subject = tree[verb].subject
    if subject is None or tree.children(verb, "nsubjpass", "auxpass", "expl"):
        return []
    if tree[subject].pos not in ("NOUN", "PROPN"):  # "several of the guests"
        parts = (tree.children(of, "pobj") for of in tree.children(subject, "prep"))
        return _with_conjuncts(tree, next(parts, [subject]))
    return _with_conjuncts(tree, [subject])


def _others(tree: Parse, verb: int) -> Iterator[int]:
    yield from _with_conjuncts(tree, tree.children(verb, "nsubjpass", "dobj", "dative"))
    for holder in (verb, *tree.children(verb, "acomp", "advmod")):
        for preposition in tree.children(holder, "prep", "dative"):
            yield from _with_conjuncts(tree, tree.children(preposition, "pobj"))


def _with_conjuncts(tree: Parse, heads: list[int]) -> list[int]:
    more = [at for head in heads for at in tree.children(head, "conj")]
    return [*heads, *(_with_conjuncts(tree, more) if more else ())]
