"""An answer for each record, in order, whatever goes wrong with any one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from cgmh.batch.row_options import options_in, with_options
from cgmh.batch.workers import Workers
from cgmh.errors import CgmhError, InputError, first_line
from cgmh.records.record import Record, Row
from cgmh.tasks.jobs import prepared
from cgmh.tasks.kept_terms import KeepingJob
from cgmh.tasks.revision import Passage
from cgmh.tasks.settings import JobOptions
from cgmh.tasks.write.settings import KeywordSettings
from cgmh.text.phrases import read_keywords
from cgmh.text.words import straightened


class Answer(NamedTuple):
    record: Record
    request: Any
    """The text, or the keywords as a list."""
    settings: JobOptions
    """With the row's own options."""
    result: Row

    @property
    def failed(self) -> bool:
        return "error" in self.result


@dataclass(frozen=True)
class Answerer:
    settings: JobOptions
    row_options: bool
    unit: str
    """What an error calls the record's number."""

    def options(self, record: Record) -> Row:
        return options_in(record, type(self.settings)) if self.row_options else {}

    def settings_for(self, record: Record) -> JobOptions:
        return with_options(self.settings, self.options(record))

    def answers(self, records: Iterable[Record], workers: Workers) -> Iterator[Answer]:
        """Reads no further ahead than the workers need, so memory does not grow with the input."""
        pending: deque[Callable[[], Answer]] = deque()
        for record in records:
            pending.append(self._begin(record, workers))
            while len(pending) >= workers.window():
                yield pending.popleft()()
        while pending:
            yield pending.popleft()()

    def _begin(self, record: Record, workers: Workers) -> Callable[[], Answer]:
        answer = Answer(record, record.fields.get(record.key), self.settings, {"text": ""})
        if record.blank:
            return lambda: answer
        try:
            if record.error:
                raise InputError(record.error)
            settings = self.settings_for(record)
            request = self._request(record, settings)
            if settings.lacks_subject(request) and "seed" not in self.options(record):
                settings = replace(settings, seed=(settings.seed + record.line) % (1 << 32))
            answer = answer._replace(request=request, settings=settings)
            prepared(settings, answer.request)  # so that only what is sound goes to a worker
        except Exception as error:
            failed = self._failed(answer, error)
            return lambda: failed
        result = workers.submit(settings, answer.request)

        def finish() -> Answer:
            try:
                return answer._replace(result=result())
            except Exception as error:
                return self._failed(answer, error)

        return finish

    def _request(self, record: Record, settings: JobOptions) -> Any:
        if isinstance(settings, KeywordSettings):
            if isinstance(record.value, str):
                return read_keywords(record.value)
            return _straight(record.value)
        if not settings.needs_request:
            value = record.fields.get(record.key)  # pandas has NaN for an empty cell
            return None if isinstance(value, float) and value != value else value
        # The job's terms to keep hold where a row has them. A row's own must be there.
        shared = len(getattr(self.settings, "keep", ()))
        if isinstance(settings, KeepingJob) and (own := settings.keep[shared:]):
            replace(settings, keep=own).check(Passage(record.value))
        return record.value

    def _failed(self, answer: Answer, error: Exception) -> Answer:
        """Even a fault of our own should not end a night's work. A model that is missing must."""
        if isinstance(error, InputError):
            cause = str(error)
        elif isinstance(error, CgmhError):
            raise error
        else:
            cause = f"{type(error).__name__}: {first_line(error)}"
        message = f"{self.unit} {answer.record.line}: {cause:.500}"
        return answer._replace(result={"text": "", "error": message})


def _straight(keywords: Any) -> Any:
    if isinstance(keywords, str):
        return straightened(keywords)
    is_list = isinstance(keywords, Iterable) and not isinstance(keywords, bytes | dict)
    return [*map(_straight, keywords)] if is_list else keywords
