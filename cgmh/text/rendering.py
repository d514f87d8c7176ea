"""Words as text."""

from collections.abc import Iterator, Sequence

from cgmh.text.words import CLITICS, CLOSING_MARKS, OPENING_MARKS

# `split` never makes a clitic a word, but n-gram models of treebank-style text hold them.
_KINDS = (
    dict.fromkeys((*CLOSING_MARKS, *CLITICS), "closes")
    | dict.fromkeys(OPENING_MARKS, "opens")
    | {'"': "quote"}
)

Spacing = tuple[bool, bool]
"""Whether the next word joins the last, and whether a quotation is open."""
START: Spacing = (True, False)


def render(words: Sequence[str]) -> str:
    """Join words as a person would type them. Spelling and case stay as they are.

    >>> render(["Yes", ",", '"', "now", '"', "!"])
    'Yes, "now"!'
    """
    return "".join(space + word for space, word in zip(spaces(words), words, strict=True))


def spaces(words: Sequence[str]) -> Iterator[str]:
    """What `render` puts before each word."""
    spacing = START
    for word in words:
        space, spacing = space_before(spacing, _KINDS.get(word, ""))
        yield space


def spacing_kind(word: str) -> str:
    return _KINDS.get(word, "")


def space_before(spacing: Spacing, kind: str) -> tuple[str, Spacing]:
    """What comes before a word of that `spacing_kind`, and the spacing after it."""
    joined, quoting = spacing
    if kind == "quote":
        kind, quoting = "closes" if quoting else "opens", not quoting
    return "" if joined or kind == "closes" else " ", (kind == "opens", quoting)
