"""Where one English sentence ends and the next begins."""

import re
from collections.abc import Iterator

import sentencex

from cgmh.text.english.spelling import is_word
from cgmh.text.english.word_classes import ARTICLES, PREPOSITIONS, is_function_word, is_inflectable
from cgmh.text.markup import Block

_LOOK = 40  # characters on each side of a possible break
_UNFINISHED = (*ARTICLES, *PREPOSITIONS, "and", "or", "but", "that")


def sentence_breaks(block: Block) -> Iterator[int]:
    """Where in the block's prose a sentence begins, after the first. A place may come twice."""
    prose = block.prose
    for found in sentencex.get_sentence_boundaries("en", prose)[1:]:
        at = found["start_index"]
        before, after = _around(prose, at)
        if prose[at - 1].isspace() and not _abbreviates(before, after):
            yield at
    # A line break is mere wrapping, unless the next line looks like a fresh start.
    for at in block.lines:
        before, after = _around(prose, at)
        if after[:1].isupper() and not (before.endswith((",", ";")) or before in _UNFINISHED):
            yield at


def unspaced_breaks(block: Block) -> Iterator[int]:
    """Where a sentence begins with no space before it, as in "on Tuesday.Training will"."""
    for found in re.finditer(r"(?<!\S)([\w'-]+[^\W_])[.!?]([A-Z][a-z']*),? (?=\w)", block.prose):
        before, after = found[1].lower(), found[2].lower()
        is_title = len(before) < 5 and found[1].istitle() and not is_inflectable(before)
        is_code = found[1].islower() and not (is_word(before) or before[0].isdigit())
        if is_word(after) and not (is_title or is_code):
            yield found.start(2)


def _around(prose: str, at: int) -> tuple[str, str]:
    before, after = prose[max(at - _LOOK, 0) : at].split(), prose[at : at + _LOOK].split()
    return "".join(before[-1:]), "".join(after[:1])


def _abbreviates(before: str, after: str) -> bool:
    """Without a capital after it, a dot ends a sentence only on an ordinary word."""
    if not (after[:1].isalnum() or after.startswith(('"', "'", "“", "‘", "(", "`"))):
        return not after or after[0].isascii()
    word = before.removesuffix(".")
    if after[0].isupper() or word == before or not re.search("[a-zA-Z]$", word):
        return False
    return len(word) < 2 or not (is_function_word(word) or is_inflectable(word))
