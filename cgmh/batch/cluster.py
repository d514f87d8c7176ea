"""Rows on Dask workers."""

import time
from collections.abc import Callable
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from distributed import KilledWorker

from cgmh.batch.remote import ModelSource, Task, identity, mismatch
from cgmh.batch.where import Where
from cgmh.cluster import Cluster
from cgmh.errors import CgmhError, InputError
from cgmh.records.record import Row
from cgmh.tasks.settings import JobOptions

_ROWS_PER_WORKER = 8  # so that the others stay busy while one has a slow row
_RECOUNT_SECONDS = 5


class RemoteRows:
    def __init__(self, cluster: Cluster, where: Where) -> None:
        self._cluster, self._sampled = cluster, where.sampled
        self._model = ModelSource(None if where.lm is None else where.model_name, where.loading)
        self._size, self._counted = 1, -float(_RECOUNT_SECONDS)
        self._identity = self._load()
        self.model_identity = self._identity[1]

    def window(self) -> int:
        if time.monotonic() > self._counted + _RECOUNT_SECONDS:  # workers may come and go
            self._size, self._counted = len(self._cluster.workers()), time.monotonic()
        return _ROWS_PER_WORKER * self._size

    def submit(self, settings: JobOptions, request: Any) -> Callable[[], Row]:
        with_runs = self._sampled is not None
        task = Task(
            self._model, self._identity, settings.name, asdict(settings), request, with_runs
        )
        future = self._cluster.submit(task)

        def result() -> Row:
            try:
                row, runs = self._cluster.wait(future)
            except KilledWorker:
                row, runs = self._alone(task)
            for run in runs:
                self._sampled(run)  # type: ignore[misc]
            return row

        return result

    def _load(self) -> tuple[str, str]:
        """Has every worker load the model, so that a wrong one is refused before any row."""
        cluster = self._cluster
        loads = [cluster.submit(identity, self._model, on=own) for own in cluster.workers()]
        try:
            found = [*map(cluster.wait, loads)]
        except KilledWorker as error:
            raise CgmhError(
                "the workers die as they load the model; use fewer, or give them more memory"
            ) from error
        expected = version("cgmh"), found[0][1]
        for each in found:
            if each != expected:
                raise mismatch(expected, each)
        return expected

    def _alone(self, task: Task) -> Any:
        """Dask blames every row that a dead worker held, so this one is tried with no other."""
        self._cluster.settle_all()
        try:
            return self._cluster.wait(self._cluster.submit(task))
        except KilledWorker as error:
            raise InputError(
                "each worker that took this row died; it may need more memory"
            ) from error
