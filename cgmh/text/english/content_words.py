"""The words that carry an English sentence's meaning."""

from collections.abc import Iterable

from cgmh.text.english.inflection import lemma
from cgmh.text.english.word_classes import (
    commonness,
    is_content_word,
    is_name,
    is_number,
)
from cgmh.text.words import Words

_KEY_COMMONNESS = 5.0


def content_lemmas(words: Iterable[str]) -> set[str]:
    return {*map(lemma, filter(is_content_word, words))}


def key_words(words: Words) -> list[str]:
    """Names, numbers and uncommon words; failing those, the rarest content word."""
    found = [
        word
        for at, word in enumerate(words)
        if is_content_word(word)
        and (is_name(words, at) or is_number(word) or commonness(word) < _KEY_COMMONNESS)
    ]
    return found or sorted(filter(is_content_word, words), key=commonness)[:1]
