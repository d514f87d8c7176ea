"""Requests from JSON Lines, and one answer for each."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from cgmh.errors import InputError
from cgmh.files import FilePath, read_lines
from cgmh.tasks.result import Result

Row = dict[str, Any]


class Request(NamedTuple):
    line: int
    row: Row | None
    """None if the line is not a JSON object."""


def read_requests(path: FilePath) -> list[Request]:
    """Blank lines are not rows."""
    lines = enumerate(read_lines(path), 1)
    requests = [Request(number, _parse(line)) for number, line in lines if line.strip()]
    if all(request.row is None for request in requests):
        raise InputError(
            f'{path} has no JSON Lines; each line must be like {{"keywords": ["storm"]}}'
        )
    return requests


def answer(requests: list[Request], field: str, job: Callable[[Any], Result]) -> Iterator[Row]:
    """Each row with its result added, or with an empty `text` and an `error`."""
    for line, row in requests:
        kept = {
            key: value
            for key, value in (row or {}).items()
            if key not in ("error", "sentences", "seed")
        }
        try:
            if row is None:
                raise InputError("this is not a JSON object; put one object on each line")
            if field not in row:
                raise InputError(f'the row has no "{field}"; add that field')
            yield kept | as_row(job(row[field]))
        except InputError as error:
            yield kept | {"text": "", "error": f"line {line}: {error}"}


def as_row(result: Result) -> Row:
    sentences = [
        {"text": s.text, "log_density": s.log_density, "scores": s.scores} for s in result.sentences
    ]
    return {"text": result.text, "sentences": sentences, "seed": result.run.seed}


def _parse(line: str) -> Row | None:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else None
