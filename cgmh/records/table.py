"""CSV and TSV as spreadsheets save them: any usual separator, and perhaps a title above."""

import csv
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from cgmh.errors import InputError
from cgmh.files import LONGEST_LINE, TOO_LONG, FilePath
from cgmh.records.record import Record, matches

Line = tuple[int, str]

_SEPARATORS = ",;\t"
_NO_SEPARATOR = "\0"  # for a table of one column: no line has it
_HEADER_WITHIN = 30  # lines
_BAD_QUOTES = 'a quoted cell does not end where it should; close it, and double each " inside it'


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]
    """Without the spaces around them. A column may have none."""
    at: int
    """The request's column."""

    @property
    def width(self) -> int:
        return sum(map(bool, self.names))


def table_records(
    lines: Iterator[Line], path: FilePath, column: str, tabs: bool, instead: Sequence[str] = ()
) -> Iterator[Record]:
    """The rows below the header that has `column`, less the empty ones.

    With `tabs`, a table of one column is read as TSV, where a separator means another cell.
    A header may have one of the columns `instead`, and its rows then have no request.
    """
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    opening = list(islice(lines, _HEADER_WITHIN))
    named = next((name for name in (column, *instead) if any(_headers(opening, name))), column)
    header = _find_header(opening, path, named)
    separator = header.separator if len(header.names) > 1 else "\t" if tabs else _NO_SEPARATOR
    keys = _keys(header.names)
    rows = _rows(chain(opening, lines), separator, after=header.line)
    for number, cells, error in rows:
        if not (error or any(map(str.strip, cells))):
            continue
        if any(map(str.strip, cells[len(keys) :])):
            error = (
                f"the row has {len(cells)} cells, and the header has {len(keys)}; "
                f"put quotes around a cell that has a {separator!r} in it"
            )
            cells[len(keys) - 1 :] = [separator.join(cells[len(keys) - 1 :])]
        cells += [""] * (len(keys) - len(cells))
        cells[header.at] = cells[header.at].strip()
        fields = zip(keys, header.names, cells, strict=False)
        kept = {key: cell for key, name, cell in fields if name or cell.strip()}
        yield Record(number, kept, keys[header.at] if named == column else "", error)


def could_be_header(line: str, column: str) -> bool:
    return any(_headers([(1, line)], column))


def _find_header(opening: list[Line], path: FilePath, column: str) -> _Header:
    """The first line that names the column, unless a wider one shows it to be a title."""
    headers = _headers(opening, column)
    if (header := next(headers, None)) is None:
        rows = (_names(opening[at:], s) for at in range(len(opening)) for s in _SEPARATORS)
        widest = max(rows, key=lambda names: sum(map(bool, names)))
        raise InputError(
            f'{path} has no column "{column}", but has {", ".join(filter(None, widest))[:200]}; '
            "name one with --column or, if there is no header, pass --input-format text"
        )
    for other in headers:
        apart = not opening[other.line - 2][1].strip(_SEPARATORS + " \n")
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


def _headers(opening: list[Line], column: str) -> Iterator[_Header]:
    for at, (number, _) in enumerate(opening):
        readings = [
            _Header(number, separator, names, names.index(found[0]))
            for separator in _SEPARATORS
            if (found := matches(names := _names(opening[at:], separator), column))
        ]
        if readings:
            yield max(readings, key=lambda header: len(header.names))


def _names(lines: list[Line], separator: str) -> list[str]:
    return [" ".join(cell.split()) for cell in next(_rows(iter(lines), separator))[1]]


def _keys(names: list[str]) -> list[str]:
    """A distinct name for each column."""
    keys: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        key = name or f"column_{number}"
        while key in keys:
            key += f"_{number}"
        keys[key] = None
    return list(keys)


def _rows(
    lines: Iterator[Line], separator: str, after: int = 0
) -> Iterator[tuple[int, list[str], str]]:
    """From the row after the one that starts at line `after`: its line, cells and any error.

    A quote left open would swallow the rows below it, so only its own line is given up.
    """
    again: deque[Line] = deque()
    taken: list[Line] = []

    def feed() -> Iterator[str]:
        size = 0
        while size <= LONGEST_LINE and (line := again.popleft() if again else next(lines, None)):
            taken.append(line)
            if (size := size + len(line[1].removesuffix("\n"))) <= LONGEST_LINE:
                yield line[1]

    for _ in range(after - 1):
        next(lines)
    while True:
        taken.clear()
        try:
            reader = csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True)
            cells = next(reader, None)
        except csv.Error:
            cells = None
        if not taken:
            return
        (number, line), error = taken[0], ""
        if cells is None:
            again.extendleft(reversed(taken[1:]))
            cells = line.removesuffix("\n").split(separator)
            if len(line.removesuffix("\n")) > LONGEST_LINE:
                cells, error = [], TOO_LONG
            elif separator in ",;":  # the others are often written with no quoting at all
                error = _BAD_QUOTES
        if number > after:
            yield number, cells, error
