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
_SIGNATURES = {
    b"\x1f\x8b": "compressed with gzip; end its name with .gz, or unpack it",
    b"PK\x03\x04": "a workbook or another zip archive; save it as CSV or text, or unpack it",
    b"\xd0\xcf\x11\xe0": "an Excel workbook or another office document; save it as CSV or text",
    b"%PDF-": "a PDF; save its text",
    b"\xfd7zXZ": "compressed with xz; unpack it",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard; unpack it",
    **{b"BZh%d1AY" % level: "compressed with bzip2; unpack it" for level in range(1, 10)},
}


def read_lines(path: FilePath, encoding: str | None = None, *, cut: bool = False) -> Iterator[str]:
    """The lines of a file, of a gzipped one, or of standard input for "-".

    With no `encoding` the file must be UTF-8, and the error offers no other. A line longer than
    `LONGEST_LINE` is refused or, with `cut`, comes as its first `LONGEST_LINE + 1` characters.
    """
    try:
        with _open(path, encoding or "utf-8") as file:
            opening = file.buffer.peek(8)  # type: ignore[attr-defined]
            if kinds := [kind for sign, kind in _SIGNATURES.items() if opening.startswith(sign)]:
                raise InputError(f"{'standard input' if path == '-' else path} is {kinds[0]}")
            yield from lines_of(file, path, encoding, cut=cut)
    except UnicodeError as error:
        raise _not_text(str(path), encoding) from error
    except LookupError as error:
        raise InputError(
            f"there is no text encoding {encoding!r}; give --encoding one such as cp1252 or utf-16"
        ) from error
    except (OSError, EOFError, zlib.error) as error:
        raise _unreadable(path, error) from error


def lines_of(
    file: IO[str], path: FilePath, encoding: str | None = None, *, cut: bool = False
) -> Iterator[str]:
    """`read_lines` for a file that is open, with the error handler "surrogateescape"."""
    number, whole = 0, True
    for line in iter(partial(file.readline, LONGEST_LINE + 1), ""):
        fresh, whole = whole, line[-1] == "\n"
        number += fresh
        if "\0" in line or not (line.isascii() or is_text(line)):
            nul = ", which has a NUL character," * ("\0" in line)
            raise _not_text(f"line {number} of {path}{nul}", encoding)
        if whole or len(line) <= LONGEST_LINE:
            line = line.removeprefix("\ufeff")  # files joined by `cat` have several
        elif not cut:
            raise InputError(f"cannot read line {number} of {path}: {TOO_LONG}")
        if fresh and line:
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


def read_bytes(path: FilePath, count: int) -> bytes:
    """A file's opening."""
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
