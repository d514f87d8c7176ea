"""English closed word classes, and how common a word is."""

import re
from collections.abc import Sequence

from cgmh.text.words import CLITICS


def members(words: str) -> tuple[str, ...]:
    return tuple(words.split())


ARTICLES = members("a an the")
PREPOSITIONS = members("of in to for on with at by from about as into")
"""The commonest, which have little meaning of their own."""
OPPOSITE_PREPOSITIONS = [
    {*pair.split()}
    for pair in ("to from", "into from", "before after", "over under", "for against")
]
AUXILIARIES = members("am is are was were be been being have has had do does did will would")
MODALS = members("can could may might must shall should")
PERSONS = (
    members("i me my mine myself"),
    members("we us our ours ourselves"),
    members("you your yours yourself yourselves"),
    members("he him his himself"),
    members("she her hers herself"),
    members("they them their theirs themselves"),
)
POSSESSIVES = members("my our your his her their its")
QUESTION_WORDS = members("what which who whom whose when where why how")
CONNECTIVES = members(
    "however moreover furthermore therefore nevertheless meanwhile besides consequently also "
    "first firstly second secondly third thirdly finally lastly additionally unfortunately"
)
"""Adverbs that take a comma when they open a sentence."""
DAYS = members(
    "monday tuesday wednesday thursday friday saturday sunday today yesterday tomorrow tonight"
)
MONTHS = members("january february april june july september october november december")
"""Those that are no other word."""
SUBORDINATORS = QUESTION_WORDS + members(
    "if because although though while since after before unless until as once whenever whereas "
    "that whether"
)
ABOUT = members("approx. appr. ca. c. est.")
"""Abbreviations that make a number rough."""
TIME_UNITS = members("second minute hour day week month year decade century")
_NEIGHBOURS = members("de es fr it nl pt sv pl tr id")
"""Other languages in the Latin script."""
_FAMILIAR = 4.5  # in commonness
_NEGATIONS = members("not no never none nobody nothing nowhere neither nor cannot without hardly")
_NUMBERS = members(
    "zero two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety "
    "hundred thousand million billion trillion dozen half twice"
)
_OTHERS = members(
    "it its itself this that these those there here some any each every all both either such "
    "and or but so if then than because since while although though unless until whether "
    "after before during over under between through against among around up down out off "
    "also very too just"
)
_UNINFLECTED = members("amid despite onto whereas upon per toward towards versus amongst")
_FUNCTION_WORDS = frozenset().union(
    ARTICLES,
    PREPOSITIONS,
    AUXILIARIES,
    MODALS,
    QUESTION_WORDS,
    CLITICS,
    _NEGATIONS,
    _OTHERS,
    *PERSONS,
)


def stem_of(word: str) -> str:
    """The word in lower case, without a clitic: "It's" is "it", and "won't" is "will"."""
    stem = re.sub(r"(?<=\w)(n't|'(s|m|d|re|ve|ll)?)$", "", word.lower())
    return {"wo": "will", "ca": "can", "sha": "shall"}.get(stem, stem) if "'" in word else stem


def without_possessive(word: str) -> str:
    return word.removesuffix("'s")


def keeps_capital(word: str) -> bool:
    """Whether it is "I" or a contraction of it, which has a capital in any place."""
    return word.split("'")[0] == "I"


def lowered(word: str) -> str:
    """The word in lower case, unless it keeps its capital."""
    return word if keeps_capital(word) else word.lower()


def is_function_word(word: str) -> bool:
    return stem_of(word) in _FUNCTION_WORDS


def is_content_word(word: str) -> bool:
    return any(map(str.isalnum, word)) and not is_function_word(word)


def is_negation(word: str) -> bool:
    return word.lower() in _NEGATIONS or word.lower().endswith("n't")


def is_number(word: str) -> bool:
    return any(map(str.isdigit, word)) or word.lower().split("-")[0] in _NUMBERS


def is_inflectable(word: str) -> bool:
    """Whether the word is a form of a common noun, verb, adjective or adverb."""
    from lemminflect import getAllLemmas

    return bool(getAllLemmas(word.lower()))


def is_name(words: Sequence[str], at: int) -> bool:
    """By its capital. The first word's says nothing, so there we go by the dictionary."""
    word = words[at]
    if word == word.lower() or stem_of(word) == "i":
        return False
    if any(map(str.isalnum, "".join(words[:at]))) or word[1:] != word[1:].lower():
        return True
    continued = at + 1 < len(words) and is_name(words, at + 1)
    return not is_function_word(word) and (continued or not is_inflectable(stem_of(word)))


def is_date(word: str) -> bool:
    return word.lower() in (*DAYS, *MONTHS, "last", "next")


def is_ordinary(word: str) -> bool:
    """Whether it can be something other than a name."""
    return is_function_word(word) or is_inflectable(stem_of(word)) or word.lower() in _UNINFLECTED


def question_kind(words: Sequence[str]) -> str:
    """By the first word: "open", "yes or no", or nothing for a statement."""
    first = stem_of(words[0])
    if words[-1] in (".", "!"):
        return ""
    if first == "when" and words[-1] != "?":  # it may open a statement's first clause
        return "open" * bool(question_kind(words[1:] or ["."]))
    if first in QUESTION_WORDS:
        return "open"
    return "yes or no" if first in (*AUXILIARIES, *MODALS) else ""


def is_question(words: Sequence[str]) -> bool:
    return words[-1] == "?" or bool(question_kind(words))


def is_english(words: Sequence[str]) -> bool:
    """Not if it is mostly in another script, or its words are far commoner in another language."""
    from wordfreq import zipf_frequency

    letters = [c for c in "".join(words) if c.isalpha()]
    if sum(c < "\u0250" for c in letters) < len(letters) / 2:
        return False
    plain = [word for word in words if word.isalpha() and word.islower()]
    rare = [word for word in plain if commonness(word) < _FAMILIAR]
    if len(rare) < max(len(plain) / 3, 2):  # which spares loading the other languages
        return True
    totals = (sum(zipf_frequency(w, own, "small") for w in plain) for own in _NEIGHBOURS)
    return max(totals) < sum(map(commonness, plain)) + len(plain) / 2


def commonness(word: str) -> float:
    """log10 of the word's occurrences in a billion: 7 for "and", 3 for "tariff", 0 if unknown."""
    from wordfreq import zipf_frequency  # slow to import, and keywords need none of it

    return zipf_frequency(word, "en")
