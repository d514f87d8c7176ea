"""A user's dictionary: a file with one term on each line."""

import re
import unicodedata
from collections.abc import Iterator

from cgmh.errors import InputError
from cgmh.files import FilePath, read_lines
from cgmh.records.formats import format_of
from cgmh.records.rows import split_rows

_QUOTED = re.compile(r'"[^"]*"')


def read_terms(path: FilePath) -> Iterator[str]:
    """A table may fill only one column: a whole row would be a term that no text has."""
    form = format_of(path, None)
    if form == "jsonl":
        raise InputError(f"{path} is named as JSON; give a .txt file with one term on each line")
    for number, line in enumerate(read_lines(path), 1):
        if form is None:
            cells = line.split("\t")
        else:
            separator = max("\t;," if form == "csv" else "\t", key=_QUOTED.sub("", line).count)
            _, cells, _ = next(split_rows(iter([(number, line)]), separator))
        terms = [term for cell in cells if (term := " ".join(cell.split()))]
        if len(terms) > 1:
            raise InputError(
                f"line {number} of {path} has {len(terms)} columns; "
                "give a .txt file with one term on each line, and no tabs"
            )
        yield from (unicodedata.normalize("NFC", term) for term in terms)
