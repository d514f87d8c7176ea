"""The phrases that a sentence could do without, but not stay true."""

from functools import lru_cache

from cgmh.text.english.compression.tree import Tree
from cgmh.text.english.meaning.markers import BOUNDS, CONDITIONS, MODALITY, marked, negations
from cgmh.text.english.word_classes import MODALS, is_number, members

ADJUNCTS = members("prep agent advmod amod advcl relcl acl appos npadvmod conj parataxis intj")
COMPLEMENTS = members("dobj attr acomp oprd ccomp xcomp")
_RESTRICTING = members("prep agent amod relcl acl advmod advcl compound")
_MODIFIERS = members("prep amod advmod npadvmod compound parataxis")
_UNIVERSAL = members("all every each any no those anyone everyone anything everything")
_OUTSIDE = members("after because despite although amid when while")
_DENYING = members("deny refuse reject fail ban bar forbid prohibit prevent avoid oppose")


@lru_cache(maxsize=16)
def held(tree: Tree) -> frozenset[int]:
    """The heads of conditions, negations and hedges, and of what narrows a claim."""
    words = tree.words
    openers = {*negations(words)}.union(*(span for span, _ in marked(words, CONDITIONS)))
    roots = tree.children(-1)
    if any(tree.parse[at].tag in ("VB", "VBP", "VBZ") for at in roots):  # a rule, or a plan
        openers |= {at for at in tree.nodes if tree.stem(at) in ("when", "whenever", "once")}
    hedges = [span for span, _ in marked(words, MODALITY)]
    hedges += [s for s, _ in marked(words, BOUNDS) if any(map(is_number, words[s.stop :][:1]))]
    marks = {at for at in openers.union(*hedges) if tree.deps.get(at) in _MODIFIERS}
    opened = (at for at in tree.nodes if tree.deps[at] in ("advcl", "prep", "advmod"))
    conditions = {
        at for at in opened if openers & {tree.subtree(at)[0], *tree.children(at, "mark")}
    }
    return frozenset(marks | conditions | _narrowing(tree))


def is_time(tree: Tree, at: int) -> bool:
    noun = [*tree.children(at, "pobj"), at][0]
    return tree.kind(noun) in ("DATE", "TIME") and tree.deps[at] in ("prep", "npadvmod", "advmod")


def is_aside(tree: Tree, at: int) -> bool:
    """Whether it adds to what is said without narrowing it."""
    opens = tree.subtree(at)[0] == tree.nodes[0] and tree.deps[at] in ("prep", "advcl", "advmod")
    return opens or tree.is_set_off(at) or is_time(tree, at) or tree.deps[at] in ("appos", "title")


def _narrowing(tree: Tree) -> set[int]:
    """The modifiers without which more would be claimed: under "not", "if" or "all", or on a kind.

    That nobody raised taxes on fuel does not mean that nobody raised taxes.
    """
    scopes: set[int] = set()
    for at in {*negations(tree.words)} & tree.deps.keys():
        denied = tree.heads[at] if tree.deps[at] in ("neg", "aux", "auxpass", "det") else at
        clause = tree.heads[denied] if tree.deps.get(denied, "").startswith("nsubj") else denied
        scopes |= {n for n in tree.subtree(clause) if n >= at} if clause >= 0 else set()
    for span, name in marked(tree.words, CONDITIONS):
        if span.start in tree.deps and name != "only":
            top = tree.heads[span.start] if tree.deps[span.start] == "mark" else span.start
            scopes |= {*tree.subtree(top)}
    for at in tree.nodes:
        if tree.lemma(at) in _DENYING and tree.parse[at].pos == "VERB":
            scopes.update(*map(tree.children, tree.children(at, *COMPLEMENTS)))
        if _is_general(tree, at):
            scopes |= {*tree.subtree(at)} - {at}
    apart = [n for n in scopes if tree.deps[n] in ADJUNCTS and _is_apart(tree, n)]
    return {n for n in scopes.difference(*map(tree.subtree, apart)) if tree.deps[n] in _RESTRICTING}


def _is_apart(tree: Tree, at: int) -> bool:
    """Whether it stands outside a negation before it, as a reason does, or the time of an event."""
    head, opener = tree.heads[at], tree.stem(tree.subtree(at)[0])
    helpers = {*map(tree.stem, tree.children(head, "aux"))}
    if head < 0 or tree.deps[head] in ("relcl", "acl") or helpers & {*MODALS, "do"}:
        return tree.is_set_off(at) or opener == "because"  # "do not swim after lunch"
    return is_aside(tree, at) or opener in _OUTSIDE


def _is_general(tree: Tree, at: int) -> bool:
    """Whether it stands for all of a kind: "every", a superlative, or a bare plural in a law."""
    stems = {tree.stem(n) for n in (at, *tree.children(at, "det", "predet"))}
    if stems & {*_UNIVERSAL} or any(tree.parse[n].tag == "JJS" for n in tree.children(at)):
        return True
    bare = tree.parse[at].tag == "NNS" and not tree.children(at, "det", "nummod", "poss")
    if not (bare and tree.deps[at].startswith("nsubj")):
        return False
    verb = [*tree.children(tree.heads[at], "aux", "auxpass"), tree.heads[at]][0]
    tag = tree.parse[verb].tag
    return tag == "MD" or (tag == "VBP" and tree.deps[verb] != "aux")
