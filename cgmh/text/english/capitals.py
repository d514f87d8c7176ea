"""Where English puts capitals."""

from cgmh.text.english.word_classes import (
    is_function_word,
    is_inflectable,
    is_name,
    is_question,
    lowered,
)
from cgmh.text.words import Words, capitalized, is_punctuation


def is_ordinary_word(source: Words, word: str, before: Words) -> bool:
    """Whether a new word is an ordinary one, in the case that suits its place."""
    capital = source[0][0].isupper()
    if not before:
        return word.isalpha() and word[0].isupper() == capital
    return word == "," or (word.isalpha() and word.islower()) or (word == "I" and capital)


def without_opening_capital(source: Words) -> Words:
    """The source's words as they would be spelt after the first place."""
    first = source[0]
    ordinary = (is_function_word(first) or is_inflectable(first)) and not is_name(source, 0)
    return (lowered(first) if ordinary else first, *source[1:])


def tidied(words: Words) -> Words:
    """The sentence with its first capital, a capital "I" and an end mark."""
    first, *rest = ("I" if word == "i" else word for word in words)
    end = (
        "" if is_punctuation(words[-1]) and words[-1] != ")" else "?" if is_question(words) else "."
    )
    return (capitalized(first), *rest, *end)


def recased(words: Words) -> Words:
    """Text in lower case, with a capital on its first word and on what the dictionary lacks."""
    return tuple(
        capitalized(word)
        if not at or (word.isalpha() and not (is_function_word(word) or is_inflectable(word)))
        else word
        for at, word in enumerate(words)
    )
