"""Writing files without losing one."""

import gzip
import os
import re
import shutil
import stat
import sys
import uuid
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from cgmh.errors import InputError, printable
from cgmh.files import FilePath, cause_of, is_gzipped

_NAME_BYTES = 255  # the most that common file systems allow
_HARMLESS = re.compile("(\r\n|\x1b\\[(?:0|31|32)m)")  # a table's line end, and a diff's colours


def check_output(
    path: FilePath,
    overwrite: bool,
    inputs: Iterable[FilePath | None] = (),
    resume: bool | None = None,
    *,
    streams: bool = False,
) -> None:
    """Refuse, before any work is done, an output that cannot be written or would destroy a file.

    `resume` is None for an output that cannot be resumed. With `streams`, it may be a pipe or a
    device.
    """
    target = Path(path)
    if overwrite and resume:
        raise InputError("there are both --resume and --overwrite; give one or the other")
    with writing(path), suppress(FileNotFoundError, NotADirectoryError):
        target.stat()  # fails on a name that is too long
    named = os.path.basename(path) and not target.is_dir()
    if not (named and target.parent.is_dir() and target.resolve().parent.is_dir()):
        raise InputError(f"cannot write {path}: name a file in a folder that exists")
    if not streams:
        _check_regular(path)
    if target.is_file():
        _check_unread(path, target.stat(), inputs)
        if not (overwrite or resume):
            onward = "" if resume is None else "go on with it by --resume, "
            raise InputError(
                f"{path} exists; {onward}name another file, or pass --overwrite (overwrite=True)"
            )
    if not is_stream(path):
        with locked(path):
            pass


def check_standard_output(inputs: Iterable[FilePath | None]) -> None:
    """After `--input rows.txt >> rows.txt`, a job would answer its own answers for ever."""
    try:
        status = os.fstat(sys.stdout.fileno())
    except (OSError, ValueError):
        return
    if stat.S_ISREG(status.st_mode):
        _check_unread("the file behind standard output", status, inputs)


def is_stream(path: FilePath) -> bool:
    """A pipe or a device, which can be neither replaced nor read back."""
    return os.path.exists(path) and not os.path.isfile(path)


def _check_regular(path: FilePath) -> None:
    if is_stream(path):
        raise InputError(f"cannot write {path}: it is not a regular file; choose another place")


def _check_unread(
    name: FilePath, status: os.stat_result, inputs: Iterable[FilePath | None]
) -> None:
    if any(_is_same(status, source) for source in inputs if source is not None):
        raise InputError(f"{name} is also the input; write to another file")


def _is_same(status: os.stat_result, source: FilePath) -> bool:
    try:
        return os.path.samestat(status, os.stat(sys.stdin.fileno() if source == "-" else source))
    except (OSError, ValueError):
        return False


def hidden_beside(path: Path, suffix: str) -> Path:
    """`.out.csv.lock` for `out.csv`. If that is too long, a checksum replaces the name's end."""
    name, room = os.fsencode(path.name), _NAME_BYTES - len(suffix) - 1
    if len(name) <= room:
        return path.with_name(f".{path.name}{suffix}")
    checksum = f"{zlib.crc32(name):08x}"
    opening = name[: room - len(checksum)].decode(errors="ignore")
    return path.with_name(f".{opening}{checksum}{suffix}")


def unshare(path: Path) -> None:
    """Before a file is emptied in place: its hard links keep their content, and their own lock."""
    with suppress(FileNotFoundError):
        if (status := path.stat()).st_nlink > 1:
            (target := path.resolve()).unlink()
            target.touch(stat.S_IMODE(status.st_mode))


@contextmanager
def locked(path: FilePath) -> Iterator[None]:
    """Every writer of a file holds this. The system frees it however the process ends."""
    with writing(path):
        hidden = hidden_beside(Path(path).resolve(), ".lock")
        lock = FileLock(hidden, timeout=0, thread_local=False)
        try:
            lock.acquire()
        except Timeout as error:
            raise InputError(f"another job is writing {path}; wait for it, or stop it") from error
    try:
        yield
    finally:
        with suppress(OSError):  # while it is held, so that no other job has it yet
            os.unlink(lock.lock_file)
        lock.release()


@contextmanager
def written_whole(path: FilePath) -> Iterator[IO[str]]:
    """A UTF-8 file to write, gzipped if it is named so. It appears only once it is complete."""
    opener = gzip.open if is_gzipped(path) else open
    with drafted(path) as draft, opener(draft, "wt", encoding="utf-8", newline="\n") as file:
        yield file


@contextmanager
def drafted(path: FilePath) -> Iterator[Path]:
    """A place to write a file, which takes the place of `path` once it is whole and on disk."""
    _check_regular(path)
    with locked(path), writing(path):
        target = Path(path).resolve()
        draft = target.with_name(f".{uuid.uuid4().hex}.draft")
        try:
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file)
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def writing(path: FilePath, advice: str = "choose another place") -> Iterator[None]:
    """Turns the system's error into one that names the file."""
    try:
        yield
    except BrokenPipeError:  # the reader has all that it wants
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {cause_of(error)}; {advice}") from error


def set_apart(texts: Sequence[str]) -> str:
    """Each as it is, on a line of its own. If any has several lines, "---" comes between them."""
    return ("\n---\n" if any("\n" in text for text in texts) else "\n").join(texts)


def print_lines(*lines: object) -> None:
    with writing("to standard output"):
        print(for_standard_output("\n".join(map(str, lines))), flush=True)


def for_standard_output(text: str) -> str:
    """A terminal gets escapes for what it would obey. A pipe or a file gets the text as it is."""
    if sys.stdout.isatty():
        parts = _HARMLESS.split(text)
        parts[::2] = map(printable, parts[::2])
        text = "".join(parts)
    return text.encode(errors="backslashreplace").decode()
