"""English inflection, from LemmInflect's dictionary."""

from cgmh.text.words import Words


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
    tables = [getAllInflections(lemma) for lemma in lemmas]
    if not lemmas:
        tables = [getAllInflectionsOOV(word, part) for part in ("NOUN", "VERB")]
    forms = {
        form for table in tables for group in table.values() for form in group if form.isalpha()
    }
    if not lemmas:  # the regular rules must not reach another word: "the" to "thing"
        forms = {form for form in forms if not getAllLemmas(form)}
    return (word, *sorted(forms - {word}))
