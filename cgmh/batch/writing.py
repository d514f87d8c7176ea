"""A batch from its requests to its output, begun or resumed."""

import gzip
import sys
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

from tqdm import tqdm

from cgmh.batch.answers import Answer, Answerer
from cgmh.batch.journal import Journal
from cgmh.batch.layouts import JsonLines, Layout, Show, Table, plainly
from cgmh.batch.requests import Requests, fingerprint
from cgmh.batch.where import Where
from cgmh.batch.workers import started
from cgmh.errors import InputError
from cgmh.files import FilePath, is_gzipped
from cgmh.outputs import drafted, for_standard_output, is_stream, locked, writing
from cgmh.records.formats import TABLES
from cgmh.records.record import Record, Row, folded
from cgmh.tasks.jobs import unrecorded_options

Write = Callable[[str, Record | None, bool], None]
"""(a piece of the output, the record that it answers, whether that failed)."""


class BatchCount(NamedTuple):
    """What an output holds, with any rows from before a resume.

    Attributes:
        rows: how many requests it answers.
        failed: how many of those answers are errors.
    """

    rows: int
    failed: int


@dataclass(frozen=True)
class Output:
    path: FilePath | None
    """None for standard output."""
    format: str
    show: Show = plainly
    many: bool = True
    """Whether it answers a file of requests."""

    @property
    def is_stream(self) -> bool:
        """Standard output, a pipe or a device, which cannot be read back."""
        return self.path is None or is_stream(self.path)

    def layout(
        self, records: Iterator[Record], answerer: Answerer, begun: Row | None = None
    ) -> Layout:
        """A table that was `begun` without a column of warnings goes on without."""
        if self.format in TABLES:
            warns = begun.get("warns", False) if begun else None
            return Table(records, answerer, "," if self.format == "csv" else "\t", self.show, warns)
        deque(records, maxlen=0)
        if self.format == "jsonl":
            return JsonLines(answerer.row_options)
        return Layout(self.show, self.many)

    def encoded(self, text: str, heading: bool) -> bytes:
        """A table starts with a byte-order mark, without which Excel garbles accents."""
        # A lone surrogate comes from an escape in the input's JSON, and goes back as one.
        data = text.encode("utf-8-sig" if heading and text else "utf-8", "backslashreplace")
        # A gzip file may be many members, so it can be cut between any two.
        return gzip.compress(data, mtime=0) if is_gzipped(self.path or "") else data

    def write_one(self, layout: Layout, answer: Answer) -> None:
        """A file is replaced whole, or not at all."""
        heading, line = layout.heading(), layout.line(answer)
        if self.path is None or self.is_stream:
            with self.streaming() as write:
                write(heading, None, False)
                write(line, answer.record, False)
            return
        with drafted(self.path) as draft:
            draft.write_bytes(self.encoded(heading, True) + self.encoded(line, False))
        Journal(self.path).forget()

    @contextmanager
    def streaming(self) -> Iterator[Write]:
        with writing(self.path or "to standard output"), ExitStack() as stack:
            file = self.path and stack.enter_context(open(self.path, "wb"))

            def write(text: str, record: Record | None, failed: bool) -> None:
                if file:
                    file.write(self.encoded(text, record is None))
                else:
                    tqdm.write(for_standard_output(text), sys.stdout, end="")
                (file or sys.stdout).flush()

            yield write


def write_answers(
    requests: Requests,
    answerer: Answerer,
    where: Where,
    output: Output,
    *,
    resume: bool,
    any_seed: bool,
    progress: bool | None,
    watch: Callable[[Answer], None] = lambda answer: None,
) -> BatchCount:
    """All that can be refused without the model is refused before it loads.

    With `any_seed`, a resumed job takes the seed that it began with. `watch` sees each answer once
    it is written.
    """
    journal = None if output.is_stream else Journal(output.path or "")
    if resume and journal is None:
        raise InputError("only a file can be resumed; name the one that was begun with --output")
    with ExitStack() as stack:
        begun = None
        if journal:
            stack.enter_context(locked(output.path or ""))
            begun = journal.begun() if resume else None
        if begun:
            where = where.as_recorded(begun["lm"], begun["model"])
            requests.all_fields = begun["all_fields"]
            unsaid = unrecorded_options(answerer.settings.name, begun)
            unsaid |= {"seed": begun["seed"]} if any_seed else {}
            answerer = replace(answerer, settings=replace(answerer.settings, **unsaid))
        if journal:
            where = where.with_template_kwargs((begun or {}).get("chat_template_kwargs"))
        surveyed = requests.on_disk or output.format in TABLES
        layout = output.layout(requests.survey() if surveyed else iter(()), answerer, begun)
        about = _about(requests, answerer, output)
        about["chat_template_kwargs"] = where.loading.chat_template_kwargs
        records, rows, failed, headed = requests.open(), 0, 0, False
        if journal and begun:
            _check_same(journal, begun, about, requests.digest)
            headed, rows, failed = _pass_over(journal, records)

        workers = stack.enter_context(started(where))
        if journal is None:
            write = stack.enter_context(output.streaming())
        else:
            if begun and begun["model"] != workers.model_identity:
                raise journal.refusal("the model has changed", "give the same --lm and --dtype")
            about |= {"lm": where.model_name, "model": workers.model_identity}
            about |= {"input": requests.digest, "all_fields": requests.all_fields}
            about |= {"warns": True} if layout.warns else {}
            append = stack.enter_context(journal.appending(about))

            def write(text: str, record: Record | None, failed: bool) -> None:
                append(output.encoded(text, record is None), _crc(record), failed)

        if not headed:
            write(layout.heading(), None, False)
        bar = stack.enter_context(progress_bar(requests.count, progress, rows))
        for answer in answerer.answers(records, workers):
            write(layout.line(answer), answer.record, answer.failed)
            rows, failed = rows + 1, failed + answer.failed
            bar.update()
            watch(answer)
    return BatchCount(rows, failed)


def progress_bar(total: int | None, progress: bool | None, done: int = 0) -> tqdm:
    """Its time left goes by the last few dozen rows, and so forgets the first row's compiling."""
    hidden = None if progress is None else not progress
    return tqdm(total=total, initial=done, unit="row", leave=False, smoothing=0.05, disable=hidden)


def _about(requests: Requests, answerer: Answerer, output: Output) -> Row:
    """What a resumed job must agree in, besides its input and its model."""
    return {
        "job": answerer.settings.name,
        **answerer.settings.plain(),
        "row_options": answerer.row_options,
        "column": folded(requests.column),
        "output_format": output.format,
        "diff": output.show is not plainly,
    }


def _check_same(journal: Journal, begun: Row, about: Row, digest: str) -> None:
    for name, value in about.items():
        if begun.get(name, value) != value:
            cause = f"{name} was {begun[name]!r:.60}, and is now {value!r:.60}"
            raise journal.refusal(f"the settings have changed ({cause})", "give the same")
    if digest and begun["input"] and begun["input"] != digest:
        raise _other_input(journal)


def _pass_over(journal: Journal, records: Iterator[Record]) -> tuple[bool, int, int]:
    """Takes the records that are answered. Gives whether the heading is there, and their count."""
    pieces = journal.pieces()
    headed, rows, failed = next(pieces, None) is not None, 0, 0
    for piece in pieces:
        record = next(records, None)
        if record is None or _crc(record) != piece.request:
            raise _other_input(journal)
        rows, failed = rows + 1, failed + piece.failed
    return headed, rows, failed


def _other_input(journal: Journal) -> InputError:
    return journal.refusal("the input has changed", "give the same one")


def _crc(record: Record | None) -> int:
    return 0 if record is None else zlib.crc32(fingerprint(record))
