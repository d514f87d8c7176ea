"""Tables that are made once for a model, and kept on disk for every process."""

import hashlib
import json
import os
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_dir

from cgmh.errors import InputError, first_line
from cgmh.outputs import drafted

Arrays = dict[str, np.ndarray]

SHIPPED = Path(__file__).with_name("shipped")
"""Entries for the default models, which `scripts/ship-bigrams` makes."""
_unwritable: set[Path] = set()


def kept_on_disk(key: str, make: Callable[[], Arrays]) -> Arrays:
    """A second process waits for the first one's. A file that cannot be read is made again."""
    folder = Path(os.environ.get("CGMH_CACHE") or user_cache_dir("cgmh"))
    path = folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"
    if arrays := _read(SHIPPED / path.name, key) or _read(path, key):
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
