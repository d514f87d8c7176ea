"""Text as words. Punctuation marks at the edge of a word are words of their own."""

import re
import unicodedata
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

Words = tuple[str, ...]

SENTENCE_ENDS = (".", "!", "?")
OPENING_MARKS = "([{“¿¡«"
CLOSING_MARKS = ".,!?;:)]}”»…"
CLITICS = ("'s", "'m", "'d", "'re", "'ve", "'ll", "n't")
WIDE_ENDS, WIDE_OPENING_MARKS, WIDE_CLOSING_MARKS = "。！？", "「『（【《", "」』）】》"
WIDE_MARKS = WIDE_ENDS + WIDE_OPENING_MARKS + WIDE_CLOSING_MARKS + "，、；："
UNSPACED = (
    *((0x0E00, 0x109F), (0x1780, 0x17FF), (0x2E80, 0x9FFF), (0xF900, 0xFAFF), (0xFE30, 0xFE4F)),
    *((0xFF01, 0xFF0F), (0xFF1A, 0xFF20), (0xFF5B, 0xFF9F), (0x20000, 0x3FFFF)),
)
"""The scripts that put no space between words, with their marks: Thai, Lao, Tibetan, Burmese,
Khmer, Chinese and Japanese.
"""
BROKEN_CHARACTER = "\ufffd"  # how some of the bytes of a character are decoded
_BRACKETS = (("(", ")"), ("[", "]"), ("{", "}"), ("“", "”"), ("«", "»"), ("``", "''"))
_STRAIGHT = str.maketrans("“”‘’", "\"\"''")


def split(text: str, whole: Container[str] = ()) -> Words:
    """Cut at spaces, then peel off punctuation, except from what is in `whole`.

    >>> split('She paid $4.50 (for "C++"), didn\\'t she?')
    ('She', 'paid', '$4.50', '(', 'for', '"', 'C++', '"', ')', ',', "didn't", 'she', '?')
    """
    text = unicodedata.normalize("NFC", text)
    return tuple(text[start:end] for start, end in spans(text, whole))


def spans(text: str, whole: Container[str] = ()) -> Iterator[tuple[int, int]]:
    """Where each word of `split` starts and ends."""
    quote = '"' if text.count('"') % 2 == 0 else ""  # a lone one is an inch mark
    for chunk in re.finditer(r"\S+", text):
        if chunk[0].isalnum():  # as most are
            yield chunk.span()
            continue
        start, end = first, last = chunk.span()
        if chunk[0] not in whole:
            rest = chunk[0].lstrip(OPENING_MARKS + quote)
            first = end - len(rest)
            last = first + len(rest.rstrip(CLOSING_MARKS + quote))
        yield from pairwise(sorted({*range(start, first + 1), *range(last, end + 1)}))


def is_punctuation(word: str) -> bool:
    """Punctuation does not count towards a sentence's length."""
    return not word.isalnum() and all(unicodedata.category(c)[0] == "P" for c in word)


def is_unspaced(character: str) -> bool:
    return not character.isascii() and any(a <= ord(character) <= b for a, b in UNSPACED)


def count_words(words: Sequence[str]) -> int:
    return sum(not is_punctuation(word) for word in words)


def capitalized(word: str) -> str:
    """The word as it opens a sentence. One with capitals of its own, like iPhone, is left."""
    return word[0].upper() + word[1:] if word.islower() else word


def bare(words: Sequence[str]) -> Words:
    """Without case and punctuation."""
    return tuple(word.casefold() for word in words if not is_punctuation(word))


def straightened(text: str) -> str:
    """With plain quotation marks and apostrophes for those that a word processor curls."""
    return text if text.isascii() else text.translate(_STRAIGHT)


def imbalance(words: Sequence[str]) -> list[int]:
    """For each kind of bracket and quotation mark, how many more open than close."""
    text = " ".join(words)
    return [words.count('"') % 2, *(text.count(a) - text.count(b) for a, b in _BRACKETS)]


def enclosures(words: Sequence[str]) -> list[tuple[int, int]]:
    """The places of each bracket or quotation mark, and of the one that closes it."""
    found = []
    for opening, closing in (*_BRACKETS, ('"', '"')):
        opened: list[int] = []
        for at, word in enumerate(words):
            if word == closing and opened:
                found.append((opened.pop(), at))
            elif word == opening:
                opened.append(at)
    return sorted(found)


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    """The length of the common prefix."""
    differences = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))
