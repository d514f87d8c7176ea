"""CSV and TSV as spreadsheets save them: any usual separator, and perhaps a title above."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

from cgmh.files import FilePath
from cgmh.records.header import Header, find_header, has_column
from cgmh.records.record import Record, folded
from cgmh.records.rows import Line, split_rows

_NO_SEPARATOR = "\0"  # for a table of one column: no line has it
_HEADER_WITHIN = 30  # lines


def table_records(
    lines: Iterator[Line], path: FilePath, column: str, tabs: bool, instead: Sequence[str] = ()
) -> Iterator[Record]:
    """The rows below the header that has `column`, less the empty ones.

    With `tabs`, a table of one column is read as TSV, where a separator means another cell.
    A header may have one of the columns `instead`, and its rows then have no request.
    """
    opening = list(islice(lines, _HEADER_WITHIN))
    named = next((name for name in (column, *instead) if has_column(opening, name)), column)
    header = find_header(opening, path, named)
    separator = header.separator if len(header.names) > 1 else "\t" if tabs else _NO_SEPARATOR
    keys, begun = _keys(header.names), False
    tab_width = len(keys) * (separator == "\t")
    for number, cells, error in split_rows(
        chain(opening, lines), separator, header.line, tab_width
    ):
        if not (error or any(map(str.strip, cells))):
            continue
        # As where files were joined. In one column, a later one may be a request.
        if _repeats(header, cells) and (header.width > 1 or not begun):
            continue
        begun = True
        if any(map(str.strip, cells[len(keys) :])):
            error = (
                f"the row has {len(cells)} cells, and the header has {len(keys)}; "
                f"put quotes around a cell that has a {separator!r} in it"
            )
            cells[len(keys) - 1 :] = [separator.join(cells[len(keys) - 1 :])]
        cells += [""] * (len(keys) - len(cells))
        if _spills(header, cells):
            error = error or (
                f"the row goes on into column {header.at + 2}, which has no name; put all of the "
                f'request under "{named}", or name that column'
            )
        cells[header.at] = cells[header.at].strip()
        fields = zip(keys, header.names, cells, strict=False)
        kept = {key: cell for key, name, cell in fields if name or cell.strip()}
        yield Record(number, kept, keys[header.at] if named == column else "", error)


def _repeats(header: Header, cells: list[str]) -> bool:
    return [*filter(None, map(folded, cells))] == [*filter(None, map(folded, header.names))]


def _spills(header: Header, cells: list[str]) -> bool:
    """Whether the request may have been typed across cells."""
    beside = header.at + 1
    return header.names[beside : beside + 1] == [""] and bool(cells[beside].strip())


def _keys(names: list[str]) -> list[str]:
    """A distinct name for each column."""
    keys: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        key = name or f"column_{number}"
        while key in keys:
            key += f"_{number}"
        keys[key] = None
    return list(keys)
