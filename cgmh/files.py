"""Reading users' text files."""

import gzip
import hashlib
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO

from cgmh.errors import InputError

FilePath = str | os.PathLike[str]

LONGEST_LINE = 2_000_000
TOO_LONG = f"it has more than {LONGEST_LINE:,} characters; put less on each line"
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_SIGNATURES = {  # patterns for a file's first bytes
    rb"\x1f\x8b": "compressed with gzip; end its name with .gz, or unpack it",
    rb"PK\x03\x04": "a workbook or another zip archive; save it as CSV or text, or unpack it",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook or another office document; save it as CSV or text",
    rb"%PDF-": "a PDF; save its text",
    rb"\{\\rtf1": "rich text (RTF); save it as plain text",
    rb"\xfd7zXZ": "compressed with xz; unpack it",
    rb"\x28\xb5\x2f\xfd": "compressed with Zstandard; unpack it",
    rb"BZh[1-9]1AY": "compressed with bzip2; unpack it",
    rb"(?s).{256}\0ustar": "a tar archive; unpack it",
    rb"PAR1\x15": "a Parquet table; export it as CSV or JSON Lines",
    rb"SQLite format 3\0": "an SQLite database; export its table as CSV",
    rb"\x89HDF": "an HDF5 or NetCDF file, such as a saved run; give a text file",
    rb'(?s).{4}\0{4}\{"': "one file of a model's weights; give the model's folder as --lm",
}


def read_lines(
    path: FilePath, encoding: str | None = None, longest: int = LONGEST_LINE
) -> Iterator[str]:
    """The lines of a file, of a gzipped one, or of standard input for "-".

    With no `encoding` the file must be UTF-8, and the error offers no other. A line of more than
    `longest` characters is refused.
    """
    try:
        with _open(path, encoding or "utf-8") as file:
            yield from lines_of(file, path, encoding, longest)
    except UnicodeError as error:
        raise _not_text(str(path), encoding) from error
    except LookupError as error:
        raise InputError(
            f"there is no text encoding {encoding!r}; give --encoding one such as cp1252 or utf-16"
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        raise _unreadable(path, error) from error


def lines_of(
    file: IO[str], path: FilePath, encoding: str | None = None, longest: int = LONGEST_LINE
) -> Iterator[str]:
    """`read_lines` for a file that is open, with the error handler "surrogateescape"."""
    opening = file.buffer.peek(1)  # type: ignore[attr-defined]  # it gives a whole buffer
    if kinds := [kind for sign, kind in _SIGNATURES.items() if re.match(sign, opening)]:
        raise InputError(f"{'standard input' if path == '-' else path} is {kinds[0]}")
    for number, line in enumerate(iter(partial(file.readline, longest + 1), ""), 1):
        if "\0" in line or not (line.isascii() or is_text(line)):
            nul = ", which has a NUL character," * ("\0" in line)
            raise _not_text(f"line {number} of {path}{nul}", encoding)
        if len(line) > longest and line[-1] != "\n":
            raise InputError(f"cannot read line {number} of {path}: {TOO_LONG}")
        if line := line.removeprefix("\ufeff"):  # files joined by `cat` have several
            yield line


def is_text(text: str) -> bool:
    """False for undecodable bytes, which come from files and arguments as lone surrogates."""
    return not _NOT_TEXT.search(text)


def _not_text(what: str, encoding: str | None) -> InputError:
    other = ", or name its encoding with --encoding, such as cp1252 or utf-16" if encoding else ""
    return InputError(
        f"{what} is not {(encoding or 'utf-8').upper()} text; save it as UTF-8{other}"
    )


def is_gzipped(path: FilePath) -> bool:
    return Path(path).suffix.lower() == ".gz"


def read_bytes(path: FilePath, count: int = -1) -> bytes:
    """The whole file, or its first `count` bytes."""
    try:
        with open(path, "rb") as file:
            return file.read(count)
    except OSError as error:
        raise _unreadable(path, error) from error


def _unreadable(path: FilePath, error: Exception) -> InputError:
    return InputError(f"cannot read {path}: {cause_of(error)}; check the path and the file")


def _open(path: FilePath, encoding: str) -> IO[str]:
    if path == "-":
        return open(sys.stdin.fileno(), encoding=encoding, errors="surrogateescape", closefd=False)
    opener = gzip.open if is_gzipped(path) else open
    return opener(path, "rt", encoding=encoding, errors="surrogateescape")


def digest(paths: Iterable[FilePath]) -> str:
    """The SHA-256 of the files' bytes, one after another."""
    running = hashlib.sha256()
    for path in paths:
        with open(path, "rb") as file:
            hashlib.file_digest(file, lambda: running)
    return f"sha256:{running.hexdigest()}"


def cause_of(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
