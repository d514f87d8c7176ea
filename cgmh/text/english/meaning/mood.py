"""Whether a sentence tells, asks or orders, and of what time."""

from cgmh.text.english.inflection import lemma, verb_tags
from cgmh.text.english.syntax import parse
from cgmh.text.english.word_classes import (
    ARTICLES,
    AUXILIARIES,
    MODALS,
    POSSESSIVES,
    QUESTION_WORDS,
    members,
    question_kind,
    stem_of,
)
from cgmh.text.words import Words, is_punctuation

ORDER, STATEMENT = "order", "statement"
_LEAD_INS = members("please kindly just now then also first next always never hey ok okay and so")
_OPENS_OBJECT = (*ARTICLES, *POSSESSIVES, *members("me us him them it this these some all"))
_OPENS_CONDITION = members("if unless when once before after until")
FINITE = ("VBD", "VBP", "VBZ", "MD")


def mood(words: Words) -> str:
    """`ORDER`, `STATEMENT`, or a kind of question: "open" or "yes or no"."""
    if words[-1] != "?" and _is_order(words):
        return ORDER
    kind = question_kind(words)
    if kind or "?" not in words[-2:]:
        return kind or STATEMENT
    opened = (stem_of(words[at + 1]) for at, word in enumerate(words[:-1]) if word == ",")
    wh = any(word in QUESTION_WORDS for word in (*opened, *map(stem_of, words[1:2])))
    return "open" if wh else "yes or no"


def asks(words: Words) -> bool:
    return mood(words) not in (ORDER, STATEMENT)


def _is_order(words: Words) -> bool:
    """A parser trained on newspapers takes "Book a flight" for a noun, so the dictionary helps."""
    if words[0].lower() in _OPENS_CONDITION and "," in words[1:-1]:
        return _is_order(words[words.index(",") + 1 :])
    tree, stems = parse(words), [*map(stem_of, words), ""]
    first = next(
        at
        for at, stem in enumerate(stems)
        if not stem or not (stem in _LEAD_INS or is_punctuation(stem))
    )
    verb, following = stems[first], "".join(stems[first + 1 : first + 2])
    if verb in (*AUXILIARIES, *MODALS, *QUESTION_WORDS) and verb != "be":
        return verb in ("do", "have") and _lacks_subject(words, first)
    if "please" in stems[:first] or ("VB" in verb_tags(verb)[0] and tree[first].pos != "ADP"):
        if following in _OPENS_OBJECT or tree[first].tag == "VB":
            return True
        clause = any(n.tag in FINITE and n.subject is not None and n.head < 0 for n in tree.nodes)
        helped = any(
            n.dep.startswith("aux") and n.tag in FINITE and tree[n.head].head < 0
            for n in tree.nodes
        )
        return "please" in stems[:first] or not (clause or helped)
    root = next((at for at, node in enumerate(tree.nodes) if node.head < 0), None)
    return root is not None and tree[root].tag == "VB" and _lacks_subject(words, root)


def _lacks_subject(words: Words, at: int) -> bool:
    tree = parse(words)
    verb = tree[at].head if tree[at].dep.startswith("aux") else at
    helpers = {stem_of(words[child]) for child in tree.children(verb, "aux")}
    return tree[verb].subject is None and helpers <= {"do"}


def is_fragment(words: Words) -> bool:
    """Whether it has no main verb."""
    return all(node.pos not in ("VERB", "AUX") for node in parse(words).nodes if node.head < 0)


def times(words: Words) -> set[tuple[str, str]]:
    """The lemma of each verb that is not in the present, with its time.

    That is "past", "perfect", "pluperfect", "future" or, after "would", "unreal".
    """
    tree, found = parse(words), set()
    for at in range(len(words)):
        if time := _time(words, at):
            helped = tree[at].head if tree[at].dep.startswith("aux") else at
            verb = tree.children(at, "xcomp")[0] if stem_of(words[at]) == "going" else helped
            found.add((lemma(words[verb]), time))
    return found


def _time(words: Words, at: int) -> str:
    tree, word, stem = parse(words), words[at], stem_of(words[at])
    if tree[at].pos in ("NOUN", "PROPN") and "'" not in word:
        return ""
    if stem == "provided" and words[at + 1 : at + 2] == ("that",):
        return ""
    if stem == "going":
        return "future" if tree.children(at, "xcomp") else ""
    if stem in ("will", "shall") or word.endswith("'ll"):
        return "future"
    if stem == "would" or word.endswith("'d"):
        wishes = {*map(lemma, words[at + 1 : at + 3])} & {"like", "love", "prefer", "rather"}
        return "" if wishes else "unreal"
    if tree[at].dep == "aux" and (lemma(word) == "have" or word.endswith("'ve")):
        return "pluperfect" if stem == "had" else "perfect"
    return "past" if tree[at].tag == "VBD" else ""
