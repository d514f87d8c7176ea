"""Finding a table's header and its separator, perhaps under a title."""

import re
from collections.abc import Iterator
from itertools import dropwhile
from typing import NamedTuple

from cgmh.errors import InputError
from cgmh.files import FilePath
from cgmh.records.record import matches
from cgmh.records.rows import Line, split_rows

_SEPARATORS = ",;\t"
_MAX_NOTES = 5  # lines
_VALUE = re.compile(r"^\W?\d|[.!?]$| .+ ")
"""What no column is named: a number, a sentence, or three words."""


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]
    """Without the spaces around them. A column may have none."""
    at: int
    """The request's column."""

    @property
    def width(self) -> int:
        return sum(map(bool, self.names))


def has_column(opening: list[Line], column: str) -> bool:
    return any(_headers(opening, column))


def find_header(opening: list[Line], path: FilePath, column: str) -> Header:
    """The first line that names the column, unless a later one shows it to be a title."""
    headers = _headers(opening, column)
    if (header := next(headers, None)) is None:
        rows = (_names(opening[at:], s) for at in range(len(opening)) for s in _SEPARATORS)
        widest = max(rows, key=lambda names: sum(map(bool, names)))
        raise InputError(
            f'{path} has no column "{column}", but has {", ".join(filter(None, widest))[:200]}; '
            "name one with --column or, if there is no header, pass --input-format text"
        )
    if below := _under_notes(opening, header):
        if not matches(below.names, column):
            raise InputError(
                f'{path} has no column "{column}", but has {", ".join(below.names)[:200]}; '
                f"name one with --column or, if line {header.line} is the header, remove the "
                "empty row below it"
            )
        header = below._replace(at=below.names.index(matches(below.names, column)[0]))
    for other in (other for other in headers if other.line > header.line):
        apart = _is_empty(opening[other.line - 2])
        wider = other.width > header.width
        if wider and (apart or len(header.names) > 1):
            header = other
        elif wider or (apart and other.width == header.width and other.names != header.names):
            raise InputError(
                f"lines {header.line} and {other.line} of {path} could each be the header; "
                "remove what is above the header, or put quotes around the later line's request"
            )
    if len(matches(header.names, column)) > 1:
        raise InputError(f'{path} has two columns named "{column}"; rename one')
    return header


def _under_notes(opening: list[Line], first: Header) -> Header | None:
    """The real header, if the `first` is only a note above the table, such as "Source,Reuters".

    Such notes end in an empty row. Then come names, and then a row that has a value. A note is a
    label and its value, or one line of another width than the table's.
    """
    gap = next((at for at in range(first.line, len(opening)) if _is_empty(opening[at])), None)
    if first.at or gap is None or gap - first.line >= _MAX_NOTES:
        return None
    rest = [*dropwhile(_is_empty, opening[gap:])]
    cells = [_names(rest[at:], first.separator) for at in range(len(rest))[:2]]
    rows = [[*filter(None, row)] for row in cells]
    if len(rows) < 2 or any(map(_VALUE.search, rows[0])):
        return None
    labelled = first.width == 2 and len(rows[0]) > 1
    unlike = gap == first.line and len(cells[0]) == len(cells[1]) != len(first.names)
    if not (labelled or unlike):
        return None
    noted = (_names([line], first.separator)[0] for line in opening[first.line : gap])
    if any(map(_VALUE.search, noted)) or not any(map(_VALUE.search, rows[1])):
        return None
    return Header(rest[0][0], first.separator, _names(rest, first.separator), 0)


def _is_empty(line: Line) -> bool:
    return not line[1].strip(_SEPARATORS + " \n")


def _headers(opening: list[Line], column: str) -> Iterator[Header]:
    for at, (number, _) in enumerate(opening):
        readings = [
            Header(number, separator, names, names.index(found[0]))
            for separator in _SEPARATORS
            if (found := matches(names := _names(opening[at:], separator), column))
        ]
        if readings:
            yield max(readings, key=lambda header: len(header.names))


def _names(lines: list[Line], separator: str) -> list[str]:
    return [" ".join(cell.split()) for cell in next(split_rows(iter(lines), separator))[1]]
