"""Where English puts capitals."""

from cgmh.text.english.word_classes import (
    is_function_word,
    is_inflectable,
    is_name,
    lowered,
)
from cgmh.text.rewrites import Rewrite
from cgmh.text.words import Words, capitalized


def without_opening_capital(source: Words) -> Words:
    """The source's words as they would be spelt after the first place."""
    first = source[0]
    ordinary = (is_function_word(first) or is_inflectable(first)) and not is_name(source, 0)
    return (lowered(first) if ordinary else first, *source[1:])


def with_opening_capital(words: Words, rewrite: Rewrite) -> Rewrite:
    """A rewrite at the start hands the capital on to whichever word comes first."""
    start, end, new = rewrite
    if start or not words[0][0].isupper():
        return rewrite
    if end < len(words) and not (end and new):
        end, new = end + 1, (*new, words[end] if end else without_opening_capital(words)[0])
    return Rewrite(0, end, (*map(capitalized, new[:1]), *new[1:]))


def recased(words: Words) -> Words:
    """Text in lower case, with a capital on its first word and on what the dictionary lacks."""
    return tuple(
        capitalized(word)
        if not at or (word.isalpha() and not (is_function_word(word) or is_inflectable(word)))
        else word
        for at, word in enumerate(words)
    )
