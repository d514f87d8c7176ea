"""An output file that a job can go on with, wherever it was stopped.

Beside `out.csv` stands `.out.csv.resume`, in JSON Lines. Its first line says what job this is.
Each further line describes one piece of the output, the heading or a row, and is on disk before
that piece is. So all of the output is accounted for, and at most its last piece is torn.
"""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import NamedTuple

from cgmh.batch.migration import migrated
from cgmh.errors import InputError
from cgmh.files import FilePath
from cgmh.outputs import hidden_beside, unshare, writing
from cgmh.records.record import Row

FORMAT = 1
_AFRESH = "or start again with --overwrite"
_WHEN_FULL = "make room or mend the cause, then pass --resume"


class Piece(NamedTuple):
    request: int
    """The CRC-32 of the row that it answers."""
    size: int
    crc: int
    failed: bool


class Journal:
    def __init__(self, output: FilePath) -> None:
        self._output = Path(output)
        self._path = hidden_beside(self._output, ".resume")
        self._ends = (0, 0)  # of what is kept: in the journal, and in the output

    def forget(self) -> None:
        """For an output that has been replaced by something else."""
        with suppress(OSError):
            self._path.unlink()

    def begun(self) -> Row | None:
        """What job the output is of, or None if nothing has been written."""
        if not (self._output.is_file() and self._output.stat().st_size):
            return None
        try:
            with self._path.open("rb") as journal:
                about = json.loads(journal.readline())
            if about["format"] <= FORMAT:
                return migrated(about)
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise self.refusal(
                f"its record {self._path.name} is missing or damaged", "restore it"
            ) from error
        raise self.refusal("a newer cgmh began it", "upgrade")

    def pieces(self) -> Iterator[Piece]:
        """Those that the output has whole. `appending` goes on after them."""
        with (
            writing(self._output),
            self._path.open("rb") as journal,
            self._output.open("rb") as out,
        ):
            self._ends = len(journal.readline()), 0
            for line in journal:
                try:
                    piece = Piece(*json.loads(line))
                    data = out.read(piece.size)
                except (ValueError, TypeError):
                    break
                if not line.endswith(b"\n"):
                    break
                if len(data) < piece.size:
                    return
                if zlib.crc32(data) != piece.crc:
                    raise self._edited()
                self._ends = self._ends[0] + len(line), out.tell()
                yield piece
            out.seek(self._ends[1])
            if out.readline().endswith(b"\n"):
                raise self._edited()

    @contextmanager
    def appending(self, about: Row) -> Iterator["Appender"]:
        with ExitStack() as stack:
            with writing(self._output, _WHEN_FULL):
                if not self._ends[0]:
                    unshare(self._output)
                    unshare(self._path)
                out = stack.enter_context(FileIO(self._output, "a"))
                journal = stack.enter_context(FileIO(self._path, "a"))
                out.truncate(self._ends[1])
                journal.truncate(self._ends[0])
                if not self._ends[0]:
                    _append(journal, _line({"format": FORMAT} | about))
            yield Appender(journal, out)

    def refusal(self, cause: str, advice: str) -> InputError:
        return InputError(f"cannot resume {self._output}: {cause}; {advice}, {_AFRESH}")

    def _edited(self) -> InputError:
        return self.refusal("it has been changed since it was written", "undo that")


class Appender(NamedTuple):
    journal: FileIO
    output: FileIO

    def __call__(self, data: bytes, request: int, failed: bool) -> None:
        with writing(self.output.name, _WHEN_FULL):
            _append(self.journal, _line(Piece(request, len(data), zlib.crc32(data), failed)))
            _append(self.output, data)


def _line(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"


def _append(file: FileIO, data: bytes) -> None:
    """All of `data` or, on a full disk, none."""
    end, rest = os.fstat(file.fileno()).st_size, memoryview(data)
    try:
        while rest:
            rest = rest[file.write(rest) :]
        os.fsync(file)
    except OSError:
        with suppress(OSError):
            file.truncate(end)
        raise
