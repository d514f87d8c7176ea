"""English inflection, from LemmInflect's dictionary."""

import re
from functools import lru_cache

from cgmh.text.english.word_classes import stem_of
from cgmh.text.words import Words


@lru_cache(maxsize=50_000)
def inflections(word: str) -> Words:
    """The word, then its other forms. A word with capitals, digits or symbols stays as it is.

    >>> inflections("throw")
    ('throw', 'threw', 'throwing', 'thrown', 'throws')
    """
    from lemminflect import getAllInflections, getAllInflectionsOOV, getAllLemmas

    if not (word.isalpha() and word.islower()):
        return (word,)
    # A word that is a lemma itself stands for that lemma: "ground" does not bring in "grinding".
    lemmas = {word} if getAllInflections(word) else set().union(*getAllLemmas(word).values())
    tables = [getAllInflections(base) for base in lemmas]
    if not lemmas:
        tables = [getAllInflectionsOOV(word, part) for part in ("NOUN", "VERB")]
    forms = {
        form for table in tables for group in table.values() for form in group if form.isalpha()
    }
    if not lemmas:  # the regular rules must not reach another word: "the" to "thing"
        forms = {form for form in forms if not getAllLemmas(form)}
    return (word, *sorted(forms - {word}))


@lru_cache(maxsize=50_000)
def forms(word: str, part: str) -> dict[str, Words]:
    """All the forms of a word as a "NOUN", "VERB" or "ADJ", by Penn tag. Empty if it is not one.

    >>> forms("went", "VERB")["VBN"]
    ('gone',)
    """
    from lemminflect import getAllInflections, getAllLemmas

    bases = getAllLemmas(word, part).get(part, ())
    table = getAllInflections(bases[0], part) if bases else {}
    if part != "VERB":
        return table
    if not table.keys() >= {"VB", "VBD", "VBG", "VBZ"}:  # a modal
        return {}
    return {
        "VBN": table["VBD"],
        "VBP": table["VB"],
    } | table  # the dictionary leaves out the regular


def regularized(word: str) -> list[str]:
    """The irregular forms that a regular ending was meant for.

    >>> regularized("childs"), regularized("goed")
    (['children'], ['went', 'gone'])
    """
    from lemminflect import getAllInflections

    found: list[str] = []
    for ending, tags in (("s", ["NNS"]), ("ed", ["VBD", "VBN"]), ("d", ["VBD", "VBN"])):
        if word.endswith(ending):
            stem = word.removesuffix(ending)
            table = getAllInflections(stem) or getAllInflections(re.sub(r"(.)\1$", r"\1", stem))
            found += [form for tag in tags for form in table.get(tag, ())[:1]]
    return [form for form in dict.fromkeys(found) if form != word]


@lru_cache(maxsize=50_000)
def lemmas(word: str) -> frozenset[str]:
    """The words that it may be a form of."""
    from lemminflect import getAllLemmas

    return frozenset().union(*getAllLemmas(stem := stem_of(word)).values()) or frozenset([stem])


@lru_cache(maxsize=50_000)
def lemma(word: str) -> str:
    """One name for all the forms of a word."""
    return min(sorted(lemmas(word)), key=len)


@lru_cache(maxsize=50_000)
def verb_tags(word: str) -> tuple[frozenset[str], bool]:
    """The Penn tags that the word can have as a verb, and whether it cannot be a noun."""
    from lemminflect import getAllInflections, getAllLemmas

    lemmas = getAllLemmas(word)
    tables = [getAllInflections(base, "VERB") for base in lemmas.get("VERB", ())]
    tags = frozenset(tag for table in tables for tag, forms in table.items() if word in forms)
    return tags, "NOUN" not in lemmas
