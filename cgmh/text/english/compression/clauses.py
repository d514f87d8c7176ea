"""The clauses of a sentence that can stand for it: itself, what it reports, and what it joins."""

from collections.abc import Iterator
from typing import NamedTuple

from cgmh.text.english.compression.scopes import held
from cgmh.text.english.compression.tree import Tree
from cgmh.text.english.meaning.markers import REPORTS, negations
from cgmh.text.english.meaning.mood import FINITE, STATEMENT, mood
from cgmh.text.english.meaning.roles import persons
from cgmh.text.english.word_classes import members

_SUBJECTS = ("nsubj", "nsubjpass", "csubj", "expl")
_MAKING_KNOWN = members("announce report confirm reveal show disclose")
_INFORMANTS = members(
    "police official authority spokesman spokeswoman spokesperson source witness ministry report "
    "agency statement media medium radio television newspaper data datum figure study survey "
    "researcher scientist investigator"
)
"""Those who are cited for a fact, and are no party to it."""
_THIRD_PERSONS = members("it he she they")


class Clause(NamedTuple):
    root: int
    nodes: tuple[int, ...]
    unattributed: bool = False
    """Whether it is someone's word, and no longer says whose."""
    resaid: bool = False
    """Whether its speaker has become its subject, so that "would" becomes "will"."""
    whole: bool = False


def clauses(tree: Tree) -> list[Clause]:
    """The whole sentence first."""
    roots = tree.children(-1)
    whole = Clause(max(roots, key=lambda at: len(tree.subtree(at))), tuple(tree.nodes), whole=True)
    plain = len(roots) == 1 and mood(tree.words) == STATEMENT
    return [whole, *(_within(tree, whole) if plain else ())]


def _within(tree: Tree, clause: Clause) -> Iterator[Clause]:
    """A condition or a hedge on the outer verb may hold for the inner ones too."""
    own = [at for at in tree.children(clause.root, "advcl", "advmod", "prep") if at in clause.nodes]
    if held(tree) & {*own}:
        return
    for inner in (*_reported(tree, clause), *_joined(tree, clause)):
        yield inner
        yield from _within(tree, inner)


def _reported(tree: Tree, clause: Clause) -> Iterator[Clause]:
    """ "Police said that" may go. "Denied", "claims", "thinks" and "did not say" may not."""
    verb, speakers = clause.root, tree.children(clause.root, "nsubj")
    hedged = any(tree.lemma(at) not in ("have", "be") for at in tree.children(verb, "aux"))
    hedged |= any(tree.words[at].endswith("ly") for at in tree.children(verb, "advmod"))
    if REPORTS.classes.get((tree.lemma(verb),)) != "statement" or hedged or _is_denied(tree, verb):
        return
    for said in tree.children(verb, "ccomp"):
        subjects, marks = tree.children(said, *_SUBJECTS), tree.children(said, "mark")
        whole = subjects and (said < verb or _is_finite(tree, said))
        if not whole or {*map(tree.stem, marks)} - {"that"}:
            continue
        nodes = [at for at in tree.subtree(said) if at not in marks]
        helpers = {*map(tree.stem, tree.children(said, "aux"))}
        words = tuple(tree.words[at] for at in nodes)
        if persons(words) & {"i", "we", "you"} or tree.parse[nodes[0]].tag.startswith("W"):
            continue
        if tree.stem(subjects[0]) not in _THIRD_PERSONS:
            cited = tree.lemma(verb) in _MAKING_KNOWN or any(
                tree.lemma(at) in _INFORMANTS for at in speakers
            )
            needed = helpers & {"should", "must", "would"} or tree.parse[nodes[0]].tag == "PRP$"
            yield Clause(said, tuple(nodes), bool(clause.unattributed or needed or not cited))
        elif speakers and speakers[0] < said and _is_own_deed(tree, speakers[0], said):
            rest = (at for at in nodes if at > subjects[0])
            plain = helpers & {"will", "would"} or tree.lemma(verb) in _MAKING_KNOWN
            nodes = [*tree.subtree(speakers[0]), *rest]
            yield Clause(said, tuple(nodes), clause.unattributed or not plain, resaid=True)


def _is_own_deed(tree: Tree, speaker: int, said: int) -> bool:
    """Whether "Acme said it will" can be "Acme will". "He said he was innocent" cannot."""
    (subject, *_) = tree.children(said, *_SUBJECTS)
    person = tree.kind(speaker) == "PERSON"
    plural = tree.parse[speaker].tag in ("NNS", "NNPS") or bool(tree.children(speaker, "conj"))
    agrees = {"it": not (person or plural), "they": plural}.get(tree.stem(subject), person)
    acts = tree.parse[said].pos == "VERB" and "'" not in tree.words[subject]
    return agrees and acts and not _is_denied(tree, said) and tree.deps[subject] == "nsubj"


def _joined(tree: Tree, clause: Clause) -> Iterator[Clause]:
    """What follows "and" or "but", with a subject of its own or with the first verb's."""
    first = clause.root
    for verb in tree.children(first, "conj"):
        links = tree.children(verb, "cc", "mark")
        if not _is_finite(tree, verb) or {*map(tree.stem, links)} not in ({"and"}, {"but"}):
            continue
        nodes = [at for at in tree.subtree(verb) if at not in links]
        if subjects := tree.children(verb, *_SUBJECTS):
            if tree.stem(subjects[0]) not in (*_THIRD_PERSONS, "this", "that"):
                yield Clause(verb, tuple(nodes), clause.unattributed)
        elif tree.children(verb, "aux", "auxpass") or not tree.children(first, "aux", "auxpass"):
            shared = [
                at for own in tree.children(first, "nsubj", "nsubjpass") for at in tree.subtree(own)
            ]
            if shared and {*shared} <= {*clause.nodes}:
                yield Clause(verb, (*shared, *nodes), clause.unattributed)


def _is_finite(tree: Tree, verb: int) -> bool:
    return tree.parse[[*tree.children(verb, "aux", "auxpass"), verb][0]].tag in FINITE


def _is_denied(tree: Tree, verb: int) -> bool:
    near = [n for at in tree.children(verb) for n in (at, *tree.children(at, "det"))]
    return bool({*near} & {*negations(tree.words)})
