"""What works on rows: this process, or a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from cgmh.batch.where import Where
from cgmh.lm.load import resolve_lm
from cgmh.records.record import Row
from cgmh.tasks.jobs import prepared
from cgmh.tasks.settings import JobOptions


class Workers(Protocol):
    """They have loaded the model."""

    model_identity: str

    def window(self) -> int:
        """How many rows to keep submitted."""

    def submit(self, settings: JobOptions, request: Any) -> Callable[[], Row]:
        """Gives the function that waits for the result."""


@contextmanager
def started(where: Where) -> Iterator[Workers]:
    if where.workers is None and where.scheduler is None:
        yield _Here(where)
    else:
        from cgmh.batch.cluster import RemoteRows  # Dask is optional
        from cgmh.cluster import connect

        with connect(where.workers, where.scheduler, "start it, and pass --resume") as cluster:
            yield RemoteRows(cluster, where)


class _Here:
    def __init__(self, where: Where) -> None:
        self._lm = resolve_lm(where.lm, where.loading)
        self._sampled = where.sampled or (lambda run: None)
        self.model_identity = self._lm.identity

    def window(self) -> int:
        return 1

    def submit(self, settings: JobOptions, request: Any) -> Callable[[], Row]:
        return lambda: prepared(settings, request)(self._lm, self._sampled)
