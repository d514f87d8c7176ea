"""Requests from JSON Lines, and one answer for each."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from cgmh.errors import InputError
from cgmh.files import FilePath, read_lines
from cgmh.tasks.result import Result, Sentence
from cgmh.tasks.revision import Revision, Version

Row = dict[str, Any]


class Request(NamedTuple):
    line: int
    row: Row | None
    """None if the line is not a JSON object."""


def read_requests(path: FilePath, example: str) -> list[Request]:
    """Blank lines are not rows."""
    lines = enumerate(read_lines(path), 1)
    requests = [Request(number, _parse(line)) for number, line in lines if line.strip()]
    if all(request.row is None for request in requests):
        raise InputError(f"{path} has no JSON Lines; each line must be like {example}")
    return requests


def answer(
    requests: list[Request], field: str, job: Callable[[Any], Result | Revision]
) -> Iterator[Row]:
    """Each row with its result added, or with an empty `text` and an `error`."""
    stale = ("error", "sentences", "seed", *("edits", "changed") * (field == "source"))
    for line, row in requests:
        kept = {key: value for key, value in (row or {}).items() if key not in stale}
        try:
            if row is None:
                raise InputError("this is not a JSON object; put one object on each line")
            if field not in row:
                raise InputError(f'the row has no "{field}"; add that field')
            yield kept | as_row(job(row[field]))
        except InputError as error:
            yield kept | {"text": "", "error": f"line {line}: {error}"}


def as_row(result: Result | Revision) -> Row:
    sentences = [*map(_sentence, result.sentences)]
    if isinstance(result, Result):
        return {"text": result.text, "sentences": sentences, "seed": result.run.seed}
    changes = {"changed": result.changed, "edits": sentences[0]["edits"]}
    return {"text": result.text, **changes, "sentences": sentences, "seed": result.seed}


def _sentence(sentence: Sentence) -> Row:
    row = {"text": sentence.text, "log_density": sentence.log_density, "scores": sentence.scores}
    if isinstance(sentence, Version):
        row["edits"] = [edit._asdict() for edit in sentence.edits]
    return row


def _parse(line: str) -> Row | None:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else None
