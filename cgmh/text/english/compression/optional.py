"""The phrases that can go, and leave a sentence that is grammatical and follows from the source."""

from cgmh.text.english.compression.scopes import ADJUNCTS, COMPLEMENTS, held, is_aside, is_time
from cgmh.text.english.compression.tree import SEPARATORS, Tree
from cgmh.text.english.inflection import forms
from cgmh.text.english.word_classes import ARTICLES, is_number, members

Optional = dict[int, bool]
"""The head of each such phrase, with whether the cut is rough: the parse cannot vouch for it."""

_SHORT_QUOTATION = 6  # words, up to which it is one phrase
_VERBS, _NOUNS = ("VERB", "AUX"), ("NOUN", "PROPN")
_BINDING = members("of than between without per versus")
"""Prepositions whose phrases complete what they follow."""
_GOVERNED = members("into from with to")
"""Those that a verb may ask for after its object."""
_FREE = members("after before during amid despite following since because according")
"""Those that no verb asks for."""
_INTRANSITIVE = members(
    "arrive leave return die survive recover fall rise drop grow shrink increase decline improve "
    "begin start end stop continue happen occur meet gather sleep wait resign retire win "
    "crash collapse explode erupt sink burn escape vanish disappear fail succeed land vote protest"
)
"""Common verbs that need nothing after them."""
_NOT_INTERSECTIVE = members(
    "former ex fake false mock potential proposed planned future would-be so-called few little "
    "many most more less other same own first second third last final next previous such several"
)
"""A former judge is no judge, and a few judges are not judges at large."""
_DEGREES = members("too enough so as more less most least ago longer yet rarely seldom barely")
_DESCRIBED = ("ORG", "FAC", "LAW", "EVENT")
"""Kinds of names whose last noun says what they are: "the Bank", but not "the States"."""
_MEASURES = members("lot number series group couple pair kind sort type part rest worth percent")


def optional_phrases(tree: Tree, contrasts: bool = False) -> Optional:
    """With `contrasts`, what follows "but" is one too."""
    fixed = held(tree) | _parts(tree)
    free = (at for at in tree.nodes if at not in fixed and _may_go(tree, at, contrasts))
    return {at: _is_rough(tree, at) for at in free}


def details(tree: Tree) -> Optional:
    """What else can go and leave a true sentence, though it may be a vague or an odd one."""
    return {at: True for at in {*tree.nodes} - held(tree) if _is_detail(tree, at)}


def small_words(tree: Tree) -> set[int]:
    """Those that a headline leaves out: articles, and "be" where it only helps."""
    return {at for at in tree.nodes if _is_idle_article(tree, at) or _is_idle_helper(tree, at)}


def _is_detail(tree: Tree, at: int) -> bool:
    """A noun before a noun, part of a name after "the", or a phrase that is not quite needed."""
    dep, head = tree.deps[at], tree.heads[at]
    if head < 0 or tree.lemma(head) in _MEASURES or is_number(tree.words[head]):
        return False
    if tree.parse[head].pos in _NOUNS:
        named = tree.kind(head) or tree.parse[head].pos == "PROPN"
        whole_name = named and not (tree.kind(head) in _DESCRIBED and tree.children(head, "det"))
        modifies = dep in ("compound", "nmod", "prep") or (dep == "amod" and tree.kind(head))
        plain = tree.stem(at) not in (*_NOT_INTERSECTIVE, "per") and not is_number(tree.words[at])
        return bool(modifies and plain and not whole_name)
    if tree.parse[head].pos not in _VERBS:
        return dep == "prep" and tree.stem(at) == "than"
    filled = any(n < at for n in tree.children(head, "dobj", "prt"))
    adds = dep == "dative" and tree.stem(at) == "to"
    return filled and (adds or (dep == "prep" and tree.stem(at) == "between"))


def _is_idle_article(tree: Tree, at: int) -> bool:
    """ "A few" is not "few"."""
    following = "".join(tree.words[at + 1 : at + 2]).lower()
    article = tree.deps[at] == "det" and tree.words[at].lower() in ARTICLES
    return article and following not in ("few", "little", *_MEASURES)


def _is_idle_helper(tree: Tree, at: int) -> bool:
    """A passive needs it unless a preposition follows: "man fined $50" may have done the fining."""
    verb = tree.heads[at]
    if tree.deps[at] not in ("aux", "auxpass") or "'" in tree.words[at]:
        return False
    helpers = {*map(tree.lemma, tree.children(verb, "aux", "auxpass"))}
    plain = "be" in helpers and helpers <= {"be", "have"} and tree.stem(verb) != "being"
    return plain and not (tree.children(verb, "auxpass") and tree.children(verb, "dobj", "ccomp"))


def is_plain_perfect(tree: Tree, at: int) -> bool:
    """Whether it is the "has" of "has won", which may become "won"."""
    verb = tree.heads[at]
    if not (tree.deps[at] == "aux" and tree.words[at] in ("has", "have") and verb == at + 1):
        return False
    lasting = {*map(tree.stem, tree.children(verb))} & {"since", "for", "ever", "yet", "far"}
    alone = tree.children(verb, "aux", "auxpass", "conj") == [at] and tree.stem(verb) != "been"
    participles = forms(tree.words[verb], "VERB").get("VBN", ())
    return alone and not lasting and tree.words[verb] in participles


def _may_go(tree: Tree, at: int, contrasts: bool) -> bool:
    dep, head, stem = tree.deps[at], tree.heads[at], tree.stem(at)
    if head < 0:
        return False
    if dep == "title" or is_plain_perfect(tree, at) or _is_in_brackets(tree, at):
        return True
    if _is_afterthought(tree, at):
        return True
    if dep == "cc":
        return at == tree.nodes[0]
    if dep == "mark":  # "said that"
        return stem == "that" and tree.deps[head] == "ccomp" and tree.heads[head] == at - 1
    if dep in ("compound", "nmod"):
        return _is_outer_part(tree, at)
    if dep not in ADJUNCTS or tree.parse[at].tag.startswith("W") or _completes(tree, at):
        return False
    if dep == "conj":
        return _is_last_added(tree, at, contrasts)
    if dep == "amod":
        compares = tree.parse[at].tag in ("JJR", "JJS") or tree.children(at, "advmod")
        amount = tree.children(head, "nummod") and tree.parse[at - 1].pos == "DET"  # "an extra 5"
        return not (
            compares
            or (amount and tree.stem(at - 1) in ("a", "an"))
            or stem in _NOT_INTERSECTIVE
            or is_number(stem)
        )
    if dep == "advmod":
        return stem not in _DEGREES and not is_number(tree.words[head])
    if dep == "npadvmod":
        measures = tree.children(at, "nummod") and not is_time(tree, at)
        return tree.parse[head].pos in _VERBS and not measures
    if dep == "acl":  # "the claim that"; or the main verb, where the parser found none
        return not tree.children(at, "mark") and tree.heads[head] >= 0
    if dep == "prep" and stem == "of":
        counts = tree.lemma(head) in _MEASURES or tree.kind(head) or is_number(tree.words[head])
        bare = tree.parse[head].tag == "NN" and not tree.children(head, "det", "poss")
        return tree.parse[head].pos == "NOUN" and not (counts or bare)
    return dep != "prep" or stem not in _BINDING or is_aside(tree, at)


def _is_rough(tree: Tree, at: int) -> bool:
    dep, head = tree.deps[at], tree.heads[at]
    if is_aside(tree, at) or tree.stem(at) in _FREE:
        return dep not in ADJUNCTS and _is_afterthought(tree, at)
    if dep in ("compound", "nmod"):
        return tree.kind(at) not in ("PERSON", "GPE")
    if tree.parse[head].pos in _VERBS:
        return _follows_bare_verb(tree, at) or (dep == "prep" and tree.stem(at) in _GOVERNED)
    bare = not tree.children(head, "det", "poss", "nummod") and tree.parse[head].pos == "NOUN"
    return tree.stem(at) == "of" or (bare and dep != "conj")


def _is_afterthought(tree: Tree, at: int) -> bool:
    """A noun phrase in commas that renames another, whatever the parser made of it.

    It follows a verb that has its complement already, or is a subject's lone ", or ...,".
    """
    dep, head, own = tree.deps[at], tree.heads[at], tree.subtree(at)
    closed = "".join(tree.words[own[-1] + 1 : own[-1] + 2]) in ("", *SEPARATORS)
    if not (head < at and tree.parse[at].pos in _NOUNS and closed and tree.is_set_off(at)):
        return False
    if dep == "conj":
        return tree.deps[head] in ("nsubj", "nsubjpass") and bool(tree.children(at, "cc"))
    earlier = any(head < other < at for other in tree.children(head, *COMPLEMENTS))
    return earlier and dep in (*COMPLEMENTS, "dep", "npadvmod")


def _is_outer_part(tree: Tree, at: int) -> bool:
    """A first name, a place before a noun, or the first of three nouns in a row."""
    head = tree.heads[at]
    if tree.kind(head) == "PERSON":
        return True
    if tree.kind(at) == "GPE" and tree.children(head, "det"):
        return True
    rest = range(at + 1, head)
    return bool(rest) and all(tree.deps.get(n) == "compound" for n in rest) and not tree.kind(head)


def _is_in_brackets(tree: Tree, at: int) -> bool:
    own = tree.subtree(at)
    pairs = ((a, b) for a, b in tree.enclosures if tree.words[a] in "([")
    return any(a < own[0] and own[-1] < b and not a < tree.heads[at] < b for a, b in pairs)


def _completes(tree: Tree, at: int) -> bool:
    """Whether its head cannot stand without it, as in "depends on", "fond of" and "is here"."""
    head = tree.heads[at]
    if at < head or tree.deps[at] in ("conj", "appos") or is_aside(tree, at):
        return False
    if tree.parse[head].pos not in _VERBS:
        return tree.parse[head].pos not in _NOUNS
    if tree.deps[at] == "prep" and tree.stem(at) == "as":  # "was named as"
        return tree.words[at + 1 : at + 3] != ("part", "of")
    if tree.children(at, "pcomp") and tree.stem(at) in ("from", "with"):  # "kept him from going"
        return True
    if not _follows_bare_verb(tree, at) or tree.stem(at) in _FREE:
        return False
    passive = tree.children(head, "auxpass") and tree.stem(at) not in ("to", "into")  # "taken to"
    whole = passive or tree.children(head, "prt") or tree.words[at].endswith("ly")
    stands = whole or tree.lemma(head) in _INTRANSITIVE
    return tree.lemma(head) == "be" or tree.deps[at] == "advcl" or not stands


def _follows_bare_verb(tree: Tree, at: int) -> bool:
    """Whether it is the first phrase after a verb that has no object."""
    head = tree.heads[at]
    opened = tree.deps[at] == "advcl" and tree.stem(tree.subtree(at)[0]) != "to"
    objects = {*tree.children(head, *COMPLEMENTS)}
    if tree.deps[at] == "prep":  # "called on them to go"
        objects -= {n for n in tree.children(head, "xcomp") if n > at}
    if at < head or opened or tree.deps[at] == "conj" or objects:
        return False
    earlier = (n for n in tree.children(head) if head < n < at)
    return all(tree.deps[n] in ("prt", "advmod") or is_time(tree, n) for n in earlier)


def _is_last_added(tree: Tree, at: int, contrasts: bool) -> bool:
    """Whether it and what follows can leave a list. "Or" cannot, nor half of a plural subject."""
    first = tree.heads[at]
    if tree.deps[first] == "conj" and not tree.children(first, "cc"):
        return False
    joined = [at, *tree.children(at, "conj")]
    links = {tree.stem(n) for own in joined for n in tree.children(own, "cc")}
    joint = tree.deps[first] in ("nsubj", "nsubjpass", "compound", "nmod")
    between = tree.heads[first] >= 0 and tree.stem(tree.heads[first]) in ("between", "among")
    binding = {"or", "nor"} if contrasts else {"or", "nor", "but", "yet"}
    return not (joint or between or links & binding or tree.children(first, "preconj"))


def _parts(tree: Tree) -> set[int]:
    """The words that are within a name, an amount or a short quotation, but are not its head."""
    spans = [span for span, kind in tree.entities.values() if kind != "PERSON"]
    spans += [range(a, b) for a, b in tree.enclosures if b - a <= _SHORT_QUOTATION + 1]
    return {at for span in spans for at in span if tree.heads.get(at, -1) in span}
