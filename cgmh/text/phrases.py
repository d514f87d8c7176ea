"""Keywords as the sets of word sequences that meet them."""

from collections.abc import Iterable, Mapping, Sequence

from cgmh.errors import InputError
from cgmh.text.inflection import inflections
from cgmh.text.words import Words, capitalized, is_text, split

Keyword = str | Sequence[str]
"""A word or phrase; or alternatives, as a list or as "cat|dog"."""


def listed(keywords: Iterable[Keyword], what: str) -> list[Keyword]:
    """Refuse a bare string, which would otherwise be taken letter by letter."""
    if isinstance(keywords, str | bytes | Mapping) or not isinstance(keywords, Iterable):
        raise InputError(f'{what} must be a list such as ["storm", "ice cream"], not {keywords!r}')
    return list(keywords)


def alternatives(keyword: Keyword) -> tuple[str, ...]:
    """Each alternative of a keyword, as typed."""
    options = keyword.split("|") if isinstance(keyword, str) else keyword
    if not isinstance(options, list | tuple) or not all(isinstance(o, str) for o in options):
        raise InputError(f"a keyword is a string or a list of alternatives, not {keyword!r}")
    if not all(map(is_text, options)):
        raise InputError(f"the keyword {keyword!r} has bytes that are not text; type it again")
    if not options or not all(map(split, options)):
        raise InputError(f"the keyword {keyword!r} is empty or has an empty alternative; remove it")
    return tuple(" ".join(option.split()) for option in options)


def spellings(phrase: Words, inflect: bool) -> list[Words]:
    """The phrase as typed, then its inflections, then each of those with a capital.

    A phrase inflects at its first word ("took off") or its last ("hot dogs").
    """
    forms = [phrase]
    if inflect:
        for at in (0, len(phrase) - 1):
            forms += [(*phrase[:at], form, *phrase[at + 1 :]) for form in inflections(phrase[at])]
    forms += [(capitalized(form[0]), *form[1:]) for form in forms]
    return list(dict.fromkeys(forms))
