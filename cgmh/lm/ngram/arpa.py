"""The ARPA format for back-off n-gram models."""

import io
import re
import shlex
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from xopen import xopen

from cgmh.errors import CgmhError, InputError, ModelError, first_line
from cgmh.files import FilePath, lines_of

UNKNOWN, START, END = MARKS = ("<unk>", "<s>", "</s>")
_ABSENT_UNKNOWN = -100.0  # what KenLM gives <unk> in a file that lacks it


@dataclass(frozen=True)
class Level:
    """The n-grams of one order, with base-10 logs."""

    grams: np.ndarray
    """One row of word numbers for each."""
    log_prob: np.ndarray
    backoff: np.ndarray


@dataclass(frozen=True)
class Arpa:
    vocabulary: list[str]
    """In the order of the unigrams."""
    levels: list[Level]


def write_arpa(model: Arpa, file: IO[str]) -> None:
    file.write("\\data\\\n")
    file.writelines(f"ngram {n}={len(level.grams)}\n" for n, level in enumerate(model.levels, 1))
    words = np.array(model.vocabulary, object)
    for n, level in enumerate(model.levels, 1):
        file.write(f"\n\\{n}-grams:\n")
        line = "{:.7g}\t{}\t{:.7g}\n" if n < len(model.levels) else "{:.7g}\t{}\n"
        grams = map(" ".join, zip(*words[level.grams.T], strict=True))
        file.writelines(map(line.format, level.log_prob.tolist(), grams, level.backoff.tolist()))
    file.write("\n\\end\\\n")


def read_arpa(path: FilePath, unigrams_only: bool = False) -> Arpa:
    try:
        with decompressed(path) as file:
            text = io.TextIOWrapper(file, "utf-8", "surrogateescape")
            return _Reader(path, lines_of(text, path)).read(unigrams_only)
    except InputError as error:
        raise ModelError(
            f"{error}. A model is an ARPA or KenLM file, or a transformers model's folder"
        ) from error


@contextmanager
def decompressed(path: FilePath) -> Iterator[Any]:
    """The file's bytes, whether it is plain or in gzip, bzip2, xz or Zstandard."""
    try:
        with xopen(path, "rb", threads=0) as file:
            yield file
    except (CgmhError, MemoryError):
        raise
    except Exception as error:  # each format's library has its own class for a damaged stream
        raise ModelError(
            f"cannot read {path}: {first_line(error)}; check the file, or copy it again"
        ) from error


def from_irstlm(path: FilePath, form: str) -> ModelError:
    return ModelError(
        f"{path} is in IRSTLM's {form} format, whose numbers are not those of ARPA; "
        f"convert it with `compile-lm --text=yes {shlex.quote(str(path))} model.arpa`"
    )


def corrupt(path: FilePath, cause: str) -> ModelError:
    return ModelError(
        f"{path} is not a valid ARPA model: {cause}; "
        "copy it again, or rebuild it with `cgmh train-ngram`"
    )


class _Reader:
    def __init__(self, path: FilePath, lines: Iterator[str]) -> None:
        self._path, self._lines = path, lines
        self._number = 0
        self._rows = self._fields()
        self._ids: dict[str, int] = {}

    def read(self, unigrams_only: bool) -> Arpa:
        for fields in self._rows:  # there may be remarks above the data
            if fields == ["\\data\\"]:
                break
            if fields[0] in ("iARPA", "qARPA"):
                raise from_irstlm(self._path, fields[0])
        else:
            raise corrupt(self._path, "it has no \\data\\ line")
        counts = []
        while header := re.fullmatch(r"ngram\d+=(\d+)", "".join(fields := self._next())):
            counts.append(int(header[1]))
        levels = []
        for n, count in enumerate(counts, 1):
            self._expect(fields, f"\\{n}-grams:")
            levels.append(self._level(n, count))
            if unigrams_only:
                return Arpa(list(self._ids), levels)
            fields = self._next()
        self._expect(fields, "\\end\\")
        if START not in self._ids or END not in self._ids:
            raise corrupt(self._path, f"it lacks {START} or {END}")
        return Arpa(list(self._ids), levels)

    def _fields(self) -> Iterator[list[str]]:
        for line in self._lines:
            self._number += 1
            # Not `split()`: a word may hold a no-break space.
            if fields := [*filter(None, line.rstrip("\n").replace("\t", " ").split(" "))]:
                yield fields

    def _next(self) -> list[str]:
        if (fields := next(self._rows, None)) is None:
            raise corrupt(self._path, "it is cut short")
        return fields

    def _expect(self, fields: list[str], mark: str) -> None:
        if fields != [mark]:
            raise corrupt(self._path, f"line {self._number} should be {mark}")

    def _level(self, n: int, count: int) -> Level:
        grams, log_prob, backoff = array("i"), array("f"), array("f")
        for index in range(count):
            fields = self._next()
            try:
                if len(fields) - n not in (1, 2):
                    raise ValueError
                if n == 1:
                    word = UNKNOWN if fields[1] == "<UNK>" else fields[1]
                    if self._ids.setdefault(word, index) != index:
                        raise ValueError
                    grams.append(index)
                else:
                    grams.extend([self._ids.get(w) or self._id(w) for w in fields[1 : n + 1]])
                log_prob.append(float(fields[0]))
                backoff.append(float(fields[-1]) if len(fields) == n + 2 else 0.0)
                if not (log_prob[-1] <= 0 and backoff[-1] < np.inf):
                    raise ValueError
            except (ValueError, KeyError):
                cause = f"line {self._number} should be {n}-gram {index + 1} of {count}"
                raise corrupt(self._path, cause) from None
        if n == 1 and UNKNOWN not in self._ids:
            grams.append(self._ids.setdefault(UNKNOWN, count))
            log_prob.append(_ABSENT_UNKNOWN)
            backoff.append(0.0)
        return Level(
            np.array(grams, np.int32).reshape(-1, n), np.array(log_prob), np.array(backoff)
        )

    def _id(self, word: str) -> int:
        return self._ids[UNKNOWN if word == "<UNK>" else word]
