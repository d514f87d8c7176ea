"""A table's lines as rows of cells."""

import csv
from collections import deque
from collections.abc import Iterator

from cgmh.files import LONGEST_LINE, TOO_LONG

Line = tuple[int, str]

_BAD_QUOTES = 'a quoted cell does not end where it should; close it, and double each " inside it'
_ONE_OR_SEVERAL = (
    "a quote runs on to line {}; pass --input-format csv if that is one cell, or else remove the "
    "header and pass --input-format text"
)


def split_rows(
    lines: Iterator[Line], separator: str, after: int = 0, tab_width: int = 0
) -> Iterator[tuple[int, list[str], str]]:
    """From the row after the one that starts at line `after`: its line, cells and any error.

    A quote left open would swallow the rows below it, so only its own line is given up. TSV is
    often written with no quoting at all, so there a quote does not join two lines that each have
    the header's `tab_width`.
    """
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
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
        widths = {text.count("\t") + 1 for _, text in (taken[0], taken[-1])}
        if cells is not None and len(taken) > 1 and number > after and widths == {tab_width}:
            if tab_width == 1:
                error = _ONE_OR_SEVERAL.format(taken[-1][0])
            elif len(cells) < tab_width or sum(text.count('"') for _, text in taken) == 2:
                cells = None
        if cells is None:
            again.extendleft(reversed(taken[1:]))
            if len(line := line.removesuffix("\n")) > LONGEST_LINE:
                cells, error = [], TOO_LONG
            else:
                cells = line.split(separator)
                if separator in ",;":  # the others are often written with no quoting at all
                    error = _BAD_QUOTES
        if number > after:
            yield number, cells, error
