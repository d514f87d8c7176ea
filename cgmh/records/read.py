"""Telling a file's format, and reading it one record at a time."""

import re
from collections.abc import Iterator
from itertools import chain, repeat
from typing import NamedTuple

from cgmh.errors import InputError
from cgmh.files import LONGEST_LINE, TOO_LONG, FilePath, read_lines
from cgmh.records.formats import TABLES, format_of
from cgmh.records.header import has_column
from cgmh.records.json_text import loads
from cgmh.records.record import Record, with_fields
from cgmh.records.table import table_records

_LONGEST_KEPT = 50_000_000
"""Up to this, a line past `LONGEST_LINE` fails alone. It is read whole, to be written as it was."""
_JSON_OPENING = re.compile(r'(\[\s*)?\{\s*("|$)|\[(\s*".*",)?$')
_WHOLE_DOCUMENT = re.compile(r"\[(?!.*\]$)|\[\s*\{|\{$|.*:\s*\[$|.*[]}],$")
"""The first line of an array, or of an object that goes on below."""


class Reading(NamedTuple):
    """What a user says about a file, where its name does not say it."""

    column: str | None = None
    input_format: str | None = None
    encoding: str = "utf-8"
    instead: tuple[str, ...] = ()
    """The columns that make a row a request even without the usual one."""


def read_records(path: FilePath, field: str, reading: Reading) -> Iterator[Record]:
    """`field` is the column to look for if none is named, and the name for a line of text.

    Only plain text has blank records. What makes the whole file unreadable is raised.
    """
    form = format_of(path, reading.input_format)
    lines = read_lines(path, reading.encoding, _LONGEST_KEPT)
    first = next(((at, line) for at, line in enumerate(lines) if line.strip()), None)
    if first is None:
        return
    form = form or _told_by(first[1], path, field, reading.column)
    numbered = enumerate(chain(repeat("\n", first[0]), first[1:], lines), 1)
    column = reading.column or field
    if form in TABLES:
        yield from table_records(numbered, path, column, form == "tsv", reading.instead)
        return
    if form == "text" and reading.column is not None:
        raise InputError("plain text has no columns; leave out --column or --input-format")
    if form == "jsonl" and _WHOLE_DOCUMENT.match(first[1].strip()):
        raise InputError(
            f"{path} is one JSON array or object, and not JSON Lines; put each row's object on a "
            "line of its own, as `jq -c '.[]'` does with an array"
        )
    for number, line in numbered:
        line = line.removesuffix("\n")
        if len(line) > LONGEST_LINE:
            yield Record(number, {}, error=TOO_LONG, unread=line)
        elif form == "text":
            yield Record(number, {field: line}, field, plain=True)
        elif line.strip():
            yield _json_record(number, line, column, reading.instead)


def _told_by(opening: str, path: FilePath, field: str, column: str | None) -> str:
    if _JSON_OPENING.match(opening.strip()):
        return "jsonl"
    if column is not None:
        return "csv"
    if has_column([(1, opening)], field):
        raise InputError(
            f"the first line of {path} could be a table's header; pass --column {field} if it is, "
            "or else --input-format text"
        )
    return "text"


def _json_record(number: int, line: str, column: str, instead: tuple[str, ...]) -> Record:
    try:
        fields = loads(line)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "too large or too deep")
    else:
        if isinstance(fields, dict):
            return with_fields(number, fields, column, instead)
        cause = "another kind of value"
    error_text = f"this is not a JSON object ({cause}); JSON Lines has one object on each line"
    return Record(number, {}, error=error_text, unread=line)
