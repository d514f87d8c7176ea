"""A batch's requests, from a file or from any iterable, and what a first pass learns of them."""

import hashlib
import json
import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sized
from itertools import chain
from typing import IO, Any

from cgmh.batch.migration import with_fields_left_out
from cgmh.errors import InputError
from cgmh.files import FilePath
from cgmh.outputs import writing
from cgmh.records.read import Reading, read_records
from cgmh.records.record import Record, with_fields
from cgmh.tasks.jobs import option_names
from cgmh.tasks.settings import JobOptions, Settings


class Requests:
    """Records, to be gone through once after `open`, and before that by `survey` if it can.

    Attributes:
        path: the file, if they come from one.
        column: the field that has the request.
        count: how many there are, if that is known.
        digest: of them all, if they were surveyed.
        all_fields: false only to resume a job whose journal does not say so.
    """

    def __init__(
        self, source: FilePath | Iterable[Any], kind: type[JobOptions], reading: Reading
    ) -> None:
        self.path = source if isinstance(source, str | os.PathLike) else None
        if self.path is None and (
            isinstance(source, bytes | Mapping)
            or hasattr(source, "columns")
            or not isinstance(source, Iterable)
        ):
            raise InputError(
                f"the requests are a path or an iterable of rows, not a {type(source).__name__}; "
                'for a data frame, pass its to_dict("records")'
            )
        self._source: Any = source
        if reading.column is None and not kind.needs_request:
            shared = option_names(Settings)
            own = tuple(name for name in option_names(kind) if name not in shared)
            reading = reading._replace(instead=own)
        self._kind, self._reading = kind, reading
        self._spool: IO[bytes] | None = None
        self.column = reading.column or kind.request_field
        self.count = len(source) if isinstance(source, Sized) and self.path is None else None
        self.digest, self.all_fields = "", True

    @property
    def unit(self) -> str:
        """What a record's number counts."""
        return "item" if self.path is None else "line"

    @property
    def on_disk(self) -> bool:
        return self.path not in (None, "-") and os.path.isfile(self._source)

    def survey(self) -> Iterator[Record]:
        """A first pass. What can be read only once is kept for the second, in a temporary file."""
        running, count, readable, first_error = hashlib.sha256(), 0, False, ""
        with writing("a temporary copy of the input", "make room, or give a file"):
            spool = None if self.on_disk else tempfile.TemporaryFile()  # noqa: SIM115
            for record in self.open():
                running.update(fingerprint(record))
                count += 1
                readable |= not record.error
                first_error = first_error or f"{self.unit} {record.line}: {record.error}"
                if spool:
                    pickle.dump(record, spool)
                yield record
        if self.path is not None and not readable:
            raise InputError(f"no row of {self.path} can be read; {first_error}")
        self.count, self.digest, self._spool = count, running.hexdigest(), spool

    def open(self) -> Iterator[Record]:
        """Reads as far as the first record, so that an unreadable file is refused at once."""
        if self._spool:
            return self._spooled(self._spool)
        field = self._kind.request_field
        if self.path is None:
            records: Iterator[Record] = (
                self._item(number, item, field) for number, item in enumerate(self._source, 1)
            )
        else:
            records = read_records(self.path, field, self._reading)
            if (first := next(records, None)) is None:
                name = "standard input" if self.path == "-" else self.path
                raise InputError(f"{name} has no requests; give one on each line or row")
            records = chain([first], records)
        return records if self.all_fields else with_fields_left_out(records, self._kind)

    def _spooled(self, spool: IO[bytes]) -> Iterator[Record]:
        with spool:
            spool.seek(0)
            yield from (pickle.load(spool) for _ in range(self.count or 0))

    def _item(self, number: int, item: Any, field: str) -> Record:
        if isinstance(item, Mapping):
            return with_fields(number, dict(item), self.column, self._reading.instead)
        if isinstance(item, str):  # perhaps a line of an open file
            return Record(number, {field: item.removesuffix("\n")}, field, plain=True)
        return Record(number, {field: item}, field)


def fingerprint(record: Record) -> bytes:
    """The same for a row however its file was saved."""
    return json.dumps([record.line, [*record.fields.items()]], default=str).encode()
