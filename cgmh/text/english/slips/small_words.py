"""Function words that are wrong, missing or needless, and words often confused."""

from collections import defaultdict

from cgmh.text.english.slips.slip import Context, Slips
from cgmh.text.english.word_classes import (
    ARTICLES,
    MODALS,
    PERSONS,
    PREPOSITIONS,
    TIME_UNITS,
    is_function_word,
    is_number,
    stem_of,
)
from cgmh.text.words import is_punctuation

_BE = ("is", "are", "am", "was", "were", "be")
_SETS = {
    "determiner": "this these; that those; much many; less fewer; little few; other another; "
    "other others",
    "confusion": "their there they're; your you're; its it's; then than; that than; to too; "
    "lose loose; losing loosing; affect effect; affects effects; affected effected; "
    "accept except; whose who's; were where; were we're; weather whether; of off; advice advise; "
    "quite quiet; live life; lives life; threw through; though through thought; thing think; "
    "things thinks; form from; hear here; right write; peace piece; by buy; passed past; "
    "principal principle; brake break; breath breathe; choose chose; lead led; sight site; "
    "weak week; whole hole; new knew; sea see; wait weight; would wood; which witch; are our; "
    "allowed aloud; desert dessert; cloths clothes; belief believe; safe save; loss lose; "
    "compliment complement; stationary stationery; later latter; personal personnel; good well; "
    "bare bear; sale sell; proof prove; choice choose; meat meet; wear where; lets let's",
    "article": "a the; an the",
    "preposition": " ".join(PREPOSITIONS) + "; in during; for during; as like; than from",
    "pronoun": "who which; what that; what which; who whom; it they; it them; its their; it there; "
    + "; ".join(" ".join(person[:3]) for person in PERSONS),
}
_OPPOSITES = ({"to", "from"}, {"into", "from"}, {"by", "to"}, {"for", "from"})
# With the tags that they cannot follow, and precede. "He killed" must not become "he was killed".
_MISSING = {
    "article": (ARTICLES, "DT PRP$ MD", "DT PRP PRP$ IN TO CC MD VBZ VBP VBD WDT"),
    "preposition": (PREPOSITIONS[:-2], "DT PRP$ MD TO IN", "IN TO CC MD VBZ VBP VBD"),
    "verb": (_BE, "DT PRP$ IN JJ VB VBZ VBP VBD VBG VBN", "CC MD VBZ VBP VBD WDT"),
    "pronoun": (("it",), "DT PRP PRP$ JJ MD", "NN NNS NNP PRP"),
}
_EXTRA = {
    "article": ARTICLES,
    "preposition": PREPOSITIONS,
    "pronoun": ("it", "they", "he", "she", "them"),
}
_MAY_DOUBLE = ("that", "had", "very", "so", "really", "far", "many", "long", "her", "do", "no")
_BOUNDS = ("under", "over", "below", "above", "than", "within")
_AMOUNTS = ("a", "an", "one", "many", "several", "few", "over", "about", "almost", "more", "long")


def _alternatives() -> dict[str, list[tuple[str, str]]]:
    found: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for rule, sets in _SETS.items():
        for members in map(str.split, sets.split(";")):
            for word in members:
                found[word] += [(other, rule) for other in members if other != word]
    return dict(found)


_ALTERNATIVES = _alternatives()


def wrong_words(context: Context, at: int) -> Slips:
    """Those that are to be replaced or removed."""
    word, before, after = context[at], context[at - 1], context[at + 1]
    if word in (before, after):  # the repeat is the slip, or there is none
        if word == before and word not in _MAY_DOUBLE and context.parse[at - 1].tag != "RP":
            yield context.slip(at, at + 1, "", "repeat", "function word" * is_function_word(word))
        return
    ranging = is_number(before) and is_number(after)
    if ranging or (word == "about" and (is_number(after) or before in _BOUNDS)):
        return  # it is a part of the number
    for other, rule in _ALTERNATIVES.get(word, ()):
        if {word, other} not in _OPPOSITES:
            yield context.slip(at, at + 1, other, rule)
    if word in ("a", "an") and after[:1].isalpha():
        other = "an" if word == "a" else "a"
        yield context.slip(at, at + 1, other, "a or an", "by letter" * _suits(other, after))
    if word == "of" and stem_of(context[at - 2] if before == "not" else before) in (
        *MODALS,
        "would",
    ):
        yield context.slip(at, at + 1, "have", "of for have")
    if word == "since" and is_duration(context, at + 1):
        yield context.slip(at, at + 1, "for", "duration")
    for sort, members in _EXTRA.items():
        if word in members and (at or sort != "pronoun"):  # "They go" is no order
            yield context.slip(at, at + 1, "", f"extra {sort}")


def missing_words(context: Context, at: int) -> Slips:
    """Before the word at `at`."""
    word, before, after = context[at], context.parse[at - 1], context.parse[at]
    for sort, (members, not_after, not_before) in _MISSING.items():
        fits = before.tag not in not_after.split() and after.tag not in not_before.split()
        if fits and (context.whole or sort == "preposition"):
            for new in members:
                if new not in (word, context[at - 1]) and _suits(new, word):
                    yield context.slip(at, at, new, f"missing {sort}")


def is_duration(context: Context, at: int) -> bool:
    """Whether a length of time starts there: "two years", but not "two years ago"."""
    for end in range(at, at + 5):
        word, after = context[end], context[end + 1]
        if word.removesuffix("s") in (*TIME_UNITS, "age", "time", "while"):
            ends = not after or is_punctuation(after) or after in ("now", "and", "but", "already")
            return ends and (end > at or word.endswith("s"))
        if not (is_number(word) or word in (*_AMOUNTS, "than")):
            break
    return False


def _suits(article: str, word: str) -> bool:
    """By spelling, which only "h" and "u" leave in doubt. Any other word suits."""
    vowel = word[:1] in "aeio"
    return {"a": not vowel, "an": vowel or word[:1] in "hu"}.get(article, True)
