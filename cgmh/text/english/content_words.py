"""The words that carry an English sentence's meaning."""

from itertools import pairwise

from cgmh.text.english.inflection import lemma, noun_forms
from cgmh.text.english.word_classes import (
    POSSESSIVES,
    commonness,
    is_content_word,
    is_name,
    is_number,
)
from cgmh.text.words import Words

_KEY_COMMONNESS = 5.0


def content_weights(words: Words) -> dict[str, float]:
    """Each content word's lemma, with a weight from 0.5 to 3 that grows with its rarity."""
    return {
        lemma(word): min(max(6.2 - commonness(word), 0.5), 3.0)
        for word in words
        if is_content_word(word)
    }


def key_words(words: Words) -> list[str]:
    """Names, numbers and uncommon words; failing those, the rarest content word."""
    found = [
        word
        for at, word in enumerate(words)
        if is_content_word(word)
        and (is_name(words, at) or is_number(word) or commonness(word) < _KEY_COMMONNESS)
    ]
    return found or sorted(filter(is_content_word, words), key=commonness)[:1]


def other_number_forms(words: Words, only_owned: bool) -> set[str]:
    """The plural of each singular noun, and the reverse, unless the sentence has that form too.

    With `only_owned`, only nouns that follow a possessive count.
    """
    return {
        form
        for before, word in pairwise(("", *map(str.lower, words)))
        if not only_owned or before in POSSESSIVES or before.endswith("'s")
        for form in noun_forms(word)
    } - {*map(str.lower, words)}
