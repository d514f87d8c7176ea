"""Between text and words. Punctuation marks at the edge of a word are words of their own."""

import unicodedata
from collections.abc import Container, Sequence

Words = tuple[str, ...]

SENTENCE_ENDS = (".", "!", "?")
_OPENING = "([{“¿¡«"
_CLOSING = ".,!?;:)]}”»…"
# `split` never makes these, but n-gram models of treebank-style text hold them.
_CLITICS = ("'s", "'m", "'d", "'re", "'ve", "'ll", "n't")
_JOINS_LEFT = frozenset((*_CLOSING, *_CLITICS))
_JOINS_RIGHT = frozenset(_OPENING)


def split(text: str, whole: Container[str] = ()) -> Words:
    """Cut at spaces, then peel off punctuation, except from what is in `whole`.

    >>> split('She paid $4.50 (for "C++"), didn\\'t she?')
    ('She', 'paid', '$4.50', '(', 'for', '"', 'C++', '"', ')', ',', "didn't", 'she', '?')
    """
    text = unicodedata.normalize("NFC", text)
    quote = '"' if text.count('"') % 2 == 0 else ""  # a lone one is an inch mark
    words: list[str] = []
    for chunk in text.split():
        if chunk in whole:
            words.append(chunk)
            continue
        rest = chunk.lstrip(_OPENING + quote)
        core = rest.rstrip(_CLOSING + quote)
        words += chunk[: len(chunk) - len(rest)]
        words += [core] if core else []
        words += rest[len(core) :]
    return tuple(words)


def render(words: Sequence[str]) -> str:
    """Join words as a person would type them. Spelling and case stay as they are.

    >>> render(["Yes", ",", '"', "now", '"', "!"])
    'Yes, "now"!'
    """
    pieces = []
    joined, quoting = True, False
    for word in words:
        quoting ^= word == '"'
        closes = word in _JOINS_LEFT or (word == '"' and not quoting)
        pieces.append(word if joined or closes else " " + word)
        joined = word in _JOINS_RIGHT or (word == '"' and quoting)
    return "".join(pieces)


def is_punctuation(word: str) -> bool:
    """Punctuation does not count towards a sentence's length."""
    return not word.isalnum() and all(unicodedata.category(c)[0] == "P" for c in word)


def count_words(words: Sequence[str]) -> int:
    return sum(not is_punctuation(word) for word in words)


def capitalized(word: str) -> str:
    """The word as it opens a sentence. One with capitals of its own, like iPhone, is left."""
    return word[0].upper() + word[1:] if word.islower() else word
