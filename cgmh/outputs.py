"""Writing files without losing one."""

import gzip
import os
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from cgmh.errors import InputError
from cgmh.files import FilePath, cause_of, is_gzipped

_LOCK_NAME_BYTES = 240  # of the 255 that most file systems allow


def check_output(
    path: FilePath,
    overwrite: bool,
    inputs: Iterable[FilePath | None] = (),
    resume: bool | None = None,
) -> None:
    """Refuse, before any work is done, an output that cannot be written or would destroy a file.

    `resume` is None for an output that cannot be resumed.
    """
    target = Path(path)
    if overwrite and resume:
        raise InputError("there are both --resume and --overwrite; give one or the other")
    with writing(path), suppress(FileNotFoundError, NotADirectoryError):
        target.stat()  # fails on a name that is too long
    if target.is_dir() or not target.parent.is_dir():
        raise InputError(f"cannot write {path}: name a file in a folder that exists")
    if target.is_file():
        if any(_is_same(target, source) for source in inputs if source is not None):
            raise InputError(f"{path} is also the input; write to another file")
        if not (overwrite or resume):
            onward = "" if resume is None else "go on with it by --resume, "
            raise InputError(
                f"{path} exists; {onward}name another file, or pass --overwrite (overwrite=True)"
            )
    if not is_stream(path):
        with locked(path):
            pass


def is_stream(path: FilePath) -> bool:
    """A pipe or a device, which can be neither replaced nor read back."""
    return os.path.exists(path) and not os.path.isfile(path)


def _is_same(target: Path, source: FilePath) -> bool:
    try:
        return os.path.samestat(
            target.stat(), os.stat(sys.stdin.fileno() if source == "-" else source)
        )
    except (OSError, ValueError):
        return False


@contextmanager
def locked(path: FilePath) -> Iterator[None]:
    """Every writer of a file holds this. The system frees it however the process ends."""
    with writing(path):
        target = Path(path).resolve()
        name = os.fsencode(target.name)[:_LOCK_NAME_BYTES].decode(errors="ignore")
        lock = FileLock(target.with_name(f".{name}.lock"), timeout=0, thread_local=False)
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
    if is_stream(path):
        raise InputError(f"cannot write {path}: it is not a regular file; choose another place")
    with locked(path), writing(path):
        target = Path(path).resolve()
        draft = target.with_name(f".{uuid.uuid4().hex}{Path(path).suffix}")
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


def print_lines(*lines: object) -> None:
    with writing("to standard output"):
        print(*lines, sep="\n", flush=True)
