"""Words as a view of a text, and the way back.

A plain tuple of words stands for the text with the usual spacing, in its canonical tokens. Any
other text is a `Text`, which is its words too, and remembers the rest.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Self

from cgmh.text.words import CLITICS, CLOSING_MARKS, OPENING_MARKS, Words, spans

# `split` never makes a clitic a word, but n-gram models of treebank-style text hold them.
_KINDS = (
    dict.fromkeys((*CLOSING_MARKS, *CLITICS), "closes")
    | dict.fromkeys(OPENING_MARKS, "opens")
    | {'"': "quote"}
)

Spacing = tuple[bool, bool]
"""Whether the next word joins the last, and whether a quotation is open."""
START: Spacing = (True, False)


class Text(tuple[str, ...]):
    """It equals only the same string in the same tokens. Make one with `words_of`."""

    string: str
    tokens: tuple[int, ...] | None
    """As the model wrote it, or None for its canonical tokens."""

    def __new__(cls, string: str, tokens: Sequence[int] | None = None) -> Self:
        text = super().__new__(cls, (string[start:end] for start, end in spans(string)))
        text.string, text.tokens = string, None if tokens is None else tuple(tokens)
        return text

    def __getnewargs__(self) -> Any:
        return self.string, self.tokens

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Text) and self.__getnewargs__() == other.__getnewargs__()

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((self.string, self.tokens))


def words_of(string: str, tokens: Sequence[int] | None = None) -> Words:
    """The view from which `render` gives the string back.

    >>> words_of("Hi, you!"), render(words_of("Hi,\\n you !"))
    (('Hi', ',', 'you', '!'), 'Hi,\\n you !')
    """
    words = tuple(text := Text(string, tokens))
    return words if tokens is None and render(words) == string else text


def tokens_of(words: Words) -> tuple[int, ...] | None:
    """The tokens that it was written in, unless they are the canonical ones."""
    return words.tokens if isinstance(words, Text) else None


def respelled(words: Words) -> Words:
    """The same text in its canonical tokens."""
    return words if tokens_of(words) is None else words_of(render(words))


def gaps(words: Words) -> list[str | None]:
    """The white space before each word and after the last, or None where it is the usual."""
    if not isinstance(words, Text):
        return [None] * (len(words) + 1)
    edges = [0, *(edge for span in spans(words.string) for edge in span), len(words.string)]
    own = (words.string[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    pairs = zip(own, (*spaces(words), ""), strict=True)
    return [None if gap == usual else gap for gap, usual in pairs]


def with_gaps(words: Words, own: Sequence[str | None]) -> str:
    """The inverse of `gaps`."""
    each = zip(own, (*spaces(words), ""), (*words, ""), strict=True)
    return "".join((usual if gap is None else gap) + word for gap, usual, word in each)


def render(words: Sequence[str]) -> str:
    """Join words as a person would type them. Spelling and case stay as they are.

    >>> render(["Yes", ",", '"', "now", '"', "!"])
    'Yes, "now"!'
    """
    if isinstance(words, Text):
        return words.string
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
