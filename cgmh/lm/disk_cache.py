"""Tables and weights that are made once for a model, and kept on disk for every process."""

import hashlib
import json
import os
import shutil
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_dir

from cgmh.errors import InputError, ModelError, first_line
from cgmh.files import FilePath, digest
from cgmh.outputs import drafted

Arrays = dict[str, np.ndarray]

SHIPPED = Path(__file__).with_name("shipped")
"""It has what `scripts/ship-bigram` makes."""
_SLOW_TO_READ = 100_000_000  # bytes
_unwritable: set[Path] = set()


def shipped(key: str) -> Arrays:
    """The package's entry, or an empty one."""
    return _read(SHIPPED / "bigram.npz", key)


def kept_on_disk(key: str, make: Callable[[], Arrays]) -> Arrays:
    """A second process waits for the first one's. A file that cannot be read is made again."""
    path = _place(key).with_suffix(".npz")
    folder = path.parent
    if arrays := _read(path, key):
        return arrays
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        except OSError as error:
            _warn(folder, error)
            return make()
        if arrays := _read(path, key):
            return arrays
        arrays = make()
        try:
            with drafted(path) as draft, draft.open("wb") as file:
                np.savez(file, allow_pickle=False, key=np.array(key), **arrays)
        except InputError as error:
            _warn(folder, error)
        return arrays


def kept_as_json(key: str, make: Callable[[], Any]) -> Any:
    """`kept_on_disk` for lists, numbers and text."""

    def encoded() -> Arrays:
        return {"json": np.frombuffer(json.dumps(make()).encode(), np.uint8)}

    return json.loads(kept_on_disk(key, encoded)["json"].tobytes())


def kept_folder(key: str, version: str, make: Callable[[Path], None]) -> Path:
    """A folder that `make` fills, for files too large to check by reading them. It is made again
    in the same place if one has changed its size, or if it has another `version`.
    """
    folder = _place(key)
    listing = folder.with_suffix(".json")

    def sizes() -> str:
        return json.dumps([version, sorted((f.name, f.stat().st_size) for f in folder.iterdir())])

    def is_whole() -> bool:
        return listing.exists() and folder.exists() and listing.read_bytes() == sizes().encode()

    try:
        if not is_whole():
            with FileLock(folder.with_suffix(".lock")):
                if not is_whole():
                    _fill(folder, make)
                    listing.write_text(sizes())
    except OSError as error:
        raise ModelError(
            f"cannot keep a model's weights in {folder.parent} ({first_line(error)}); "
            "set CGMH_CACHE to a folder that can be written, and has room"
        ) from error
    return folder


def _fill(folder: Path, make: Callable[[Path], None]) -> None:
    folder.with_suffix(".json").unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        make(folder)
        for path in folder.iterdir():
            with path.open("r+b") as file:
                os.fsync(file)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def kept_digest(paths: Sequence[FilePath]) -> str:
    """`digest`, for files that take seconds to read."""
    if sum(map(os.path.getsize, paths)) < _SLOW_TO_READ:
        return digest(paths)
    return kept_as_json(f"digest {stamps(paths)}", lambda: digest(paths))


def stamps(paths: Iterable[FilePath]) -> list[tuple[str, int, int, int]]:
    """For a key that changes when one of the files does."""
    found = ((os.path.realpath(path), os.stat(path)) for path in paths)
    return sorted((path, own.st_size, own.st_mtime_ns, own.st_ctime_ns) for path, own in found)


def _place(key: str) -> Path:
    folder = Path(os.environ.get("CGMH_CACHE") or user_cache_dir("cgmh"))
    return folder / hashlib.sha256(key.encode()).hexdigest()[:32]


def _read(path: Path, key: str) -> Arrays:
    """The zip format has a checksum for each array."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            arrays = dict(stored)
        return arrays if arrays.pop("key") == key else {}
    except Exception:  # a damaged file can raise almost anything
        return {}


def _warn(folder: Path, error: Exception) -> None:
    """Once for a folder. Python's filter would not do: each table's error has its own words."""
    if folder in _unwritable:
        return
    _unwritable.add(folder)
    warnings.warn(
        f"cannot keep a model's tables in {folder} ({first_line(error)}), so each process "
        "makes them again; set CGMH_CACHE to a folder that can be written",
        stacklevel=2,
    )
