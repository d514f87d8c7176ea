"""An ARPA file's tables, which for a large file are made once and kept on disk."""

import os
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import jax
import numpy as np

from cgmh.files import FilePath, digest
from cgmh.lm.disk_cache import Arrays, kept_on_disk
from cgmh.lm.ngram.arpa import corrupt, read_arpa
from cgmh.lm.ngram.pair_index import PairIndex
from cgmh.lm.ngram.tables import Branches, NgramTables

_LAYOUT = 1  # raise it when the tables' arrays come to mean something else
_LARGE = 1 << 20  # bytes
_CLASSES = {kind.__name__: kind for kind in (NgramTables, Branches, PairIndex)}


def read_tables(path: FilePath) -> tuple[list[str], NgramTables]:
    """With the vocabulary."""
    if os.path.getsize(path) < _LARGE:
        return _made(path)

    def make() -> Arrays:
        vocabulary, tables = _made(path)
        words = np.frombuffer("\n".join(vocabulary).encode(), np.uint8)
        return {"vocabulary": words, **dict(_taken_apart(tables, "tables"))}

    arrays = kept_on_disk(f"n-gram tables {_LAYOUT} {digest([path])}", make)
    return arrays["vocabulary"].tobytes().decode().split("\n"), _put_together(arrays, "tables")


def _made(path: FilePath) -> tuple[list[str], NgramTables]:
    model = read_arpa(path)
    try:
        return model.vocabulary, NgramTables(model)
    except LookupError as error:
        raise corrupt(path, str(error)) from error


def _taken_apart(value: Any, name: str) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, list):
        yield f"{name}.length", np.array(len(value))
        for at, item in enumerate(value):
            yield from _taken_apart(item, f"{name}.{at}")
    elif type(value) in _CLASSES.values():
        yield f"{name}.class", np.array(type(value).__name__)
        for field in fields(value):
            yield from _taken_apart(getattr(value, field.name), f"{name}.{field.name}")
    else:
        yield name, np.asarray(value)


def _put_together(arrays: Arrays, name: str) -> Any:
    if name in arrays:
        array = arrays.pop(name)
        return jax.device_put(array) if array.ndim else int(array)
    if f"{name}.length" in arrays:
        return [_put_together(arrays, f"{name}.{at}") for at in range(arrays[f"{name}.length"])]
    value: Any = object.__new__(_CLASSES[str(arrays[f"{name}.class"])])
    for field in fields(value):
        object.__setattr__(value, field.name, _put_together(arrays, f"{name}.{field.name}"))
    return value
