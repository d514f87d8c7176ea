"""Changes to a text, by characters and by words."""

from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import Any, NamedTuple, Self

from cgmh.text.words import Words


class _Replacement(NamedTuple):
    start: int
    end: int
    replacement: str


class TextEdit(_Replacement):
    """Put `replacement` in the place of `text[start:end]`.

    It unpacks and compares as the tuple of those three.

    Attributes:
        start: the first character replaced, as a Python string index.
        end: the character after the last one replaced. It equals `start` for an insertion.
        replacement: the new text, which is empty for a deletion.
        kind: from `correct`, the sort of error that it mends, such as "spelling". Otherwise None.
        confidence: from `correct`, its probability under the target. Otherwise None.
    """

    kind: str | None = None
    confidence: float | None = None

    def __new__(
        cls,
        start: int,
        end: int,
        replacement: str,
        kind: str | None = None,
        confidence: float | None = None,
    ) -> Self:
        edit = super().__new__(cls, start, end, replacement)
        if kind is not None or confidence is not None:
            edit.kind, edit.confidence = kind, confidence
        return edit

    def _replace(self, /, **changes: Any) -> Self:
        return type(self)(**fields_of(self) | changes)


def fields_of(edit: TextEdit) -> dict[str, Any]:
    """The arguments that make it again. `kind` and `confidence` are there only if it has them."""
    return edit._asdict() | vars(edit)


class Rewrite(NamedTuple):
    """Put `words` in the place of the source's words from `start` up to `end`.

    Attributes:
        start: the first word replaced, counting from 0. Punctuation marks are words.
        end: the word after the last one replaced. It equals `start` for an insertion.
        words: a tuple of the new words, which is empty for a deletion.
    """

    start: int
    end: int
    words: Words


def apply_edits(text: str, edits: Iterable[TextEdit]) -> str:
    """`edits` are in order, and do not overlap."""
    pieces: list[str] = []
    done = 0
    for start, end, replacement in edits:
        pieces += text[done:start], replacement
        done = end
    return "".join([*pieces, text[done:]])


def rewritten(words: Words, rewrites: Iterable[Rewrite]) -> Words:
    """`rewrites` are in order, and do not overlap."""
    result: Words = ()
    done = 0
    for start, end, new in rewrites:
        result += words[done:start] + new
        done = end
    return result + words[done:]


def differences(old: Words, new: Words) -> list[Rewrite]:
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [Rewrite(i, j, new[k:m]) for kind, i, j, k, m in steps if kind != "equal"]


def near(first: Rewrite, second: Rewrite, reach: int = 1) -> bool:
    """Whether fewer than `reach` words lie between them. By default, whether they touch."""
    return first.start - second.end < reach and second.start - first.end < reach
