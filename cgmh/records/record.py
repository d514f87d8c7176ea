"""One row of a file, and how its columns are found by name."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from cgmh.records.json_text import dumps

Row = dict[str, Any]


class Record(NamedTuple):
    line: int
    """Where it starts, counting from 1."""
    fields: Row
    key: str = ""
    """The field that holds the request."""
    error: str = ""
    """Why there is no request, if there is none."""
    plain: bool = False
    """Whether it is a line of plain text, whose one field we have named."""
    unread: str = ""
    """The line as it was, if it has no fields that can be read."""

    @property
    def value(self) -> Any:
        return self.fields[self.key]

    @property
    def text(self) -> str:
        """The request as it was given, whatever is wrong with it."""
        value = self.fields.get(self.key) if self.key else self.unread
        return value if isinstance(value, str) else "" if value is None else dumps(value)

    @property
    def blank(self) -> bool:
        return self.plain and not self.value.strip()


def folded(name: object) -> str:
    """What stays the same in the ways that people write a column's name.

    >>> folded(" Max words") == folded("max-words") == "max_words"
    True
    """
    composed = unicodedata.normalize("NFC", str(name)).replace("’", "'")
    return re.sub(r"[\s_-]+", "_", composed.strip().casefold())


def matches(names: Iterable[str], wanted: str) -> list[str]:
    """The names that are `wanted` to the letter or, failing that, those that fold to the same."""
    same = folded(wanted)
    near = [name for name in names if folded(name) == same]
    return [name for name in near if name == wanted] or near


def with_fields(line: int, fields: Row, column: str, instead: Sequence[str] = ()) -> Record:
    """A row may lack the column if it has one of those `instead`."""
    found = matches(fields, column)
    if len(found) == 1:
        return Record(line, fields, found[0])
    if found:
        return Record(line, fields, error=f'the row has "{column}" twice; rename one of {found}')
    if any(matches(fields, other) for other in instead):
        return Record(line, fields)
    advice = "add that field, or name another with --column"
    return Record(line, fields, error=f'the row has no "{column}"; {advice}')
