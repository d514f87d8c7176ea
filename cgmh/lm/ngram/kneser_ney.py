"""Training n-gram models with interpolated, modified Kneser-Ney (Chen and Goodman 1998)."""

from array import array
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from cgmh.errors import InputError, check_count
from cgmh.files import FilePath, is_text
from cgmh.lm.ngram.arpa import END, MARKS, START, Arpa, Level, write_arpa
from cgmh.outputs import check_output, written_whole
from cgmh.records.read import Reading, read_records
from cgmh.text.words import split, straightened

_START, _END = MARKS.index(START), MARKS.index(END)
_SMALL_CORPUS_DISCOUNTS = (0.0, 0.5, 1.0, 1.5)
_NEVER = -99.0  # ARPA's log-probability for <s>


class _Counts(NamedTuple):
    """The n-grams of one order. `context` and `suffix` index those of the order below."""

    grams: np.ndarray
    context: np.ndarray
    suffix: np.ndarray
    occurrences: np.ndarray


def train_ngram(
    corpus: FilePath,
    output: FilePath,
    *,
    order: int = 4,
    overwrite: bool = False,
    column: str | None = None,
    input_format: str | None = None,
    encoding: str = "utf-8",
) -> None:
    """Train on a file with a sentence on each line or row, and write an ARPA file.

    Case is kept, curly quotes are made straight, and punctuation is split from words.

    Args:
        corpus: the file, which is read as `run_batch` reads one.
        output: where the model goes; it is gzipped if the name ends in `.gz`.
        order: the longest n-gram, from 2 to 6 words, as KenLM requires.
        overwrite: replace an output that exists.
        column: the field of a table or of JSON Lines that has the sentences; by default "text".
        input_format: "text", "jsonl", "csv" or "tsv", where the file's name does not tell.
        encoding: the corpus's text encoding.

    Raises:
        InputError: the corpus or one of its rows cannot be read, or the output cannot be written.
    """
    check_count("the order", order, 2, 6)
    check_output(output, overwrite, [corpus])
    model = estimate(_sentences(corpus, Reading(column, input_format, encoding)), order)
    with written_whole(output) as file:
        write_arpa(model, file)


def _sentences(corpus: FilePath, reading: Reading) -> Iterator[str]:
    for record in read_records(corpus, "text", reading):
        if record.error or not (isinstance(record.value, str) and is_text(record.value)):
            cause = record.error or f"{record.key} is not text; mend or remove the row"
            raise InputError(f"cannot read line {record.line} of {corpus}: {cause}")
        yield record.value


def estimate(lines: Iterable[str], order: int) -> Arpa:
    """p(w | h) = (c(hw) − D(c(hw))) / c(h·) + γ(h) p(w | h less its first word).

    γ(h) is the mass that the discounts took, and the unigrams back off to the uniform distribution.
    """
    vocabulary, stream = _encode(lines)
    counts = _count(stream, len(vocabulary), order)
    lower = np.array([1 / (len(vocabulary) - 1)])  # <s> is never predicted
    log_probs, backoffs = [], []
    for level, above in zip(counts, [*counts[1:], None], strict=True):
        adjusted = _adjusted(level, above)
        discount = _discounts(adjusted)[np.minimum(adjusted, 3)]
        totals = np.bincount(level.context, adjusted, len(lower))
        taken = np.bincount(level.context, discount, len(lower))
        gamma = np.divide(taken, totals, out=np.ones(len(lower)), where=totals > 0)
        lower = (adjusted - discount) / totals[level.context] + gamma[level.context] * lower[
            level.suffix
        ]
        log_probs.append(np.minimum(np.log10(lower), 0))
        backoffs.append(np.log10(gamma))
    log_probs[0][_START] = _NEVER
    backoffs = [*backoffs[1:], np.zeros(len(lower))]
    return Arpa(
        vocabulary, list(map(Level, (level.grams for level in counts), log_probs, backoffs))
    )


def _encode(lines: Iterable[str]) -> tuple[list[str], np.ndarray]:
    ids = {mark: number for number, mark in enumerate(MARKS)}
    stream = array("i")
    for line in lines:
        if words := [
            ids.setdefault(w, len(ids)) for w in split(straightened(line)) if w not in (START, END)
        ]:
            stream.extend([_START, *words, _END])
    if not stream:
        raise InputError("the corpus has no words; give a text file with a sentence on each line")
    return list(ids), np.array(stream, np.int64)


def _count(stream: np.ndarray, size: int, order: int) -> list[_Counts]:
    root = np.zeros(size, int)
    occurrences = np.bincount(stream[stream != _START], minlength=size)
    levels = [_Counts(np.arange(size, dtype=np.int32)[:, None], root, root, occurrences)]
    nodes = stream  # the n-gram that ends at each position, or −1
    for n in range(2, order + 1):
        ends = np.flatnonzero((nodes[:-1] >= 0) & (stream[:-1] != _END)) + 1
        if not len(ends):
            raise InputError(
                f"the corpus's sentences are too short for order {order}; use order {n - 1}"
            )
        keys, first, index, occurrences = np.unique(
            nodes[ends - 1] * size + stream[ends],
            return_index=True,
            return_inverse=True,
            return_counts=True,
        )
        context, word = np.divmod(keys, size)
        grams = np.column_stack([levels[-1].grams[context], word.astype(np.int32)])
        levels.append(_Counts(grams, context, nodes[ends[first]], occurrences))
        nodes = np.full_like(stream, -1)
        nodes[ends] = index
    return levels


def _adjusted(level: _Counts, above: _Counts | None) -> np.ndarray:
    """Below the top order, an n-gram counts the distinct words before it, if it can have any."""
    if above is None:
        return level.occurrences
    before = np.bincount(above.suffix, minlength=len(level.grams))
    return np.where(level.grams[:, 0] == _START, level.occurrences, before)


def _discounts(adjusted: np.ndarray) -> np.ndarray:
    """D(k) = k − (k + 1) Y t(k + 1) / t(k), with Y = t(1) / (t(1) + 2 t(2)), for k = 0 to 3.

    t(k) is the number of n-grams seen k times. A small corpus can make that undefined or negative.
    """
    t = np.bincount(np.minimum(adjusted, 5), minlength=6)
    if t[1:4].all():
        k = np.arange(1, 4)
        discounts = k - (k + 1) * t[1] / (t[1] + 2 * t[2]) * t[k + 1] / t[k]
        if (discounts > 0).all():
            return np.array([0, *discounts])
    return np.array(_SMALL_CORPUS_DISCOUNTS)
