"""Verbs that do not agree with their subject, or with the word that governs them.

None of these rewrites changes a tense.
"""

from cgmh.text.english.inflection import forms
from cgmh.text.english.slips.slip import Context, Slips
from cgmh.text.english.word_classes import MODALS, PREPOSITIONS, is_negation, members, stem_of

BE = ("am", "is", "are", "was", "were", "be", "been", "being")
HAVE = ("have", "has", "had", "having")
DO = ("do", "does", "did")
_AGREEING = (
    "am is are",
    "was were",
    "isn't aren't",
    "wasn't weren't",
    "don't doesn't",
    "hasn't haven't",
)
_SINGULAR_FORMS = ("is", "was", "isn't", "wasn't", "doesn't", "hasn't")
_PERSONS = dict.fromkeys(("we", "you", "they", "these", "those", "many", "both"), "plural")
_PERSONS |= dict.fromkeys(
    ("he", "she", "it", "this", "each", "one", "either", "neither"), "singular"
) | {"i": "I"}
_BEFORE_GERUND = (*PREPOSITIONS, "after", "before", "without", "while", "through", "worth")
_TAKE_TO_AS_PREPOSITION = members(
    "forward accustomed addicted committed dedicated devoted opposed object objects objected "
    "addition comes prior due confessed admitted"
)
_OF_A_GERUND = ("VBZ", "VBD", "MD")  # the verbs that one can be the subject of
_GOVERNED = {
    "modal": ("VB",),
    "do": ("VB",),
    "to": ("VB", "VBG"),
    "to as a preposition": ("VBG",),
    "have": ("VBN",),
    "be": ("VBG", "VBN"),
    "preposition": ("VBG",),
    "verb": ("VBG", "VB"),
    "start": ("VBG",),
}


def verb_errors(context: Context, at: int) -> Slips:
    word, table = context[at], forms(context[at], "VERB")
    own = {tag for tag, spellings in table.items() if word in spellings}
    governor = governor_of(context, at)
    if governor not in ("modal", "do", "to") and (at or stem_of(word) in (*BE, *HAVE, *DO)):
        yield from _agreement(context, at, own)
    if not own or word in (*MODALS, "will", "would"):
        return
    if governor == "start" and not any(n.tag in _OF_A_GERUND for n in context.parse.nodes[1:]):
        return  # it gives an order
    finite = context.parse[at].tag in ("VBD", "VBZ", "VBP")
    for tag in _GOVERNED.get(governor, ()) if not (governor == "verb" and finite) else ():
        if tag not in own and tag in table:
            yield context.slip(at, at + 1, table[tag][0], "verb form", f"{tag} after {governor}")
    if own == {"VBN"} and governor not in ("have", "be") and context.parse[at].subject is not None:
        yield context.slip(at, at + 1, table["VBD"][0], "verb form", "participle for past")
    if own == {"VBG"} and governor == "verb":
        yield context.slip(at, at + 1, f"to {table['VB'][0]}", "infinitive", "for a gerund")
    if "VB" in own and context[at - 1] == "to" and context.parse[at - 2].pos in ("VERB", ""):
        yield context.slip(at - 1, at + 1, table["VBG"][0], "infinitive", "to a gerund")
    if "VBG" in own and context[at - 1] == "for":
        yield context.slip(at - 1, at + 1, f"to {table['VB'][0]}", "infinitive", "of purpose")
    if context[at - 1] in BE[:5] and own & {"VB", "VBZ"} and "VBN" not in own:  # "I am agree"
        tag = {"is": "VBZ", "was": "VBD", "were": "VBD"}.get(context[at - 1], "VB")
        only_verb = not (forms(word, "NOUN") or forms(word, "ADJ"))
        yield context.slip(at - 1, at + 1, table[tag][0], "needless be", "only a verb" * only_verb)
    node = context.parse[at]
    if node.dep == "conj" and context.parse[node.head].tag == "VBG" and "VB" in own:
        yield context.slip(at, at + 1, table["VBG"][0], "verb form", "parallel")


def governor_of(context: Context, at: int) -> str:
    """The sort of word that decides the verb's form, if there is one."""
    before = at - 1
    while (is_negation(context[before]) and "'" not in context[before]) or (
        context.parse[before].tag == "RB"
    ):
        before -= 1
    before = max(context.parse.children(at, "aux", "auxpass"), default=before)
    word = context[before]
    stem = {"ve": "have", "ll": "will", "re": "are", "m": "am"}.get(word.partition("'")[2])
    stem = stem or stem_of(word)
    if word == "to":
        used = context[before - 1] == "used" and context[before - 2] in (*BE, "get", "got", "not")
        return (
            "to as a preposition"
            if used or context[before - 1] in _TAKE_TO_AS_PREPOSITION
            else "to"
        )
    sorts = {"modal": (*MODALS, "will", "would", "cannot"), "do": DO, "have": HAVE, "be": BE}
    for sort, own in (sorts | {"preposition": _BEFORE_GERUND, "start": ("",)}).items():
        if stem in own:
            return sort
    after_object = context.parse[at].dep in ("xcomp", "ccomp") and context.parse[at].head < at
    causative = after_object and context[context.parse[at].head][:3] in ("mak", "mad", "let")
    return "verb" if context.parse[before].pos == "VERB" or causative else ""


def number_of_subject(context: Context, at: int) -> str:
    """ "singular", "plural" or "I"; or nothing, where the parse does not say."""
    parse, verb = context.parse, at
    if parse[at].dep in ("aux", "auxpass"):
        verb = parse[at].head
    while parse[verb].subject is None and parse[verb].dep == "conj" and parse[verb].head < verb:
        verb = parse[verb].head
    subject = parse[verb].subject if parse.nodes else at - 1
    if context[subject] == "there":
        subject = next(iter(parse.children(verb, "attr")), None)
    elif context[subject] in ("who", "which", "that") and parse[verb].dep == "relcl":
        subject = parse[verb].head
    if subject is None:
        return ""
    if any(context[child] == "and" for child in parse.children(subject, "cc")):
        return "plural"
    by_tag = {"NN": "singular", "NNP": "singular", "VBG": "singular", "NNS": "plural"}
    return _PERSONS.get(context[subject]) or by_tag.get(parse[subject].tag, "")


def _agreement(context: Context, at: int, own: set[str]) -> Slips:
    word, table = context[at], forms(context[at], "VERB")
    others = [form for row in map(str.split, _AGREEING) if word in row for form in row]
    if (
        not others and own & {"VBP", "VBZ"} and "VBD" not in own and word != "be"
    ):  # "he put" is past
        others = [table[tag][0] for tag in ("VBP", "VBZ") if tag in table]
    number = number_of_subject(context, at)
    for form in others:
        if form != word and (form != "am" or number == "I"):
            singular = form in _SINGULAR_FORMS or form in table.get("VBZ", ())
            agrees = singular == (number == "singular" or (number == "I" and form[:3] == "was"))
            flag = f"agrees {agrees}" if number else "no subject"
            yield context.slip(
                at, at + 1, form, "agreement", flag, f"{flag}, {context.parse[at].pos}"
            )
