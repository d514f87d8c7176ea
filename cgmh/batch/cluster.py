"""Dask workers: a cluster of our own on loopback, or the user's."""

import logging
import os
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from importlib.metadata import version
from typing import Any
from weakref import WeakSet

import dask.config
from dask.system import CPU_COUNT
from distributed import Client, Future, KilledWorker, LocalCluster
from tqdm import tqdm

from cgmh.batch.remote import ModelSource, Task, identity, mismatch
from cgmh.batch.where import Where
from cgmh.errors import CgmhError, InputError, first_line
from cgmh.records.record import Row
from cgmh.tasks.settings import JobOptions

_LOOPBACK = "127.0.0.1"
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",  # torch
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",  # NumPy and SciPy
    "PJRT_NPROC",  # JAX
    "RAYON_NUM_THREADS",  # tokenizers
)
# A terminal sends it to the workers too, and it is the job that should close them.
_IGNORE_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
_LOCAL_CONFIG = {
    "distributed.nanny.pre-spawn-environ": {},  # or it sets the threads to one
    "distributed.deploy.lost-worker-timeout": "365d",  # or a worker slow to restart is given up
}
_ROWS_PER_WORKER = 8  # so that the others stay busy while one has a slow row
_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 5
_WAITING = "cgmh: waiting for a worker to join the scheduler"


@contextmanager
def cluster(where: Where) -> Iterator["_Cluster"]:
    with ExitStack() as stack:
        address = where.scheduler
        if where.workers is not None:
            address = stack.enter_context(_local(where.workers))
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot reach a Dask scheduler at {address} ({first_line(error)}); "
                "give the address that `dask scheduler` prints"
            ) from error
        stack.callback(client.close)
        yield _Cluster(client, where)


@contextmanager
def _local(count: int) -> Iterator[str]:
    """Each worker takes one row at a time, with its share of the cores."""
    threads = dict.fromkeys(_THREAD_VARIABLES, str(max(CPU_COUNT // count, 1)))
    before = dict(os.environ)
    os.environ.update(threads)  # workers inherit them, and Dask lets them outrank its own
    try:
        with (
            dask.config.set(_LOCAL_CONFIG),
            LocalCluster(
                n_workers=count,
                threads_per_worker=1,
                host=_LOOPBACK,
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
                memory_limit=0,  # or Dask pauses a worker for the size of its model
                silence_logs=logging.CRITICAL,
                preload=[_IGNORE_CTRL_C],
            ) as local,
        ):
            yield local.scheduler_address
    finally:
        for name in (*threads, "PYTHONHASHSEED", "__DASK_PARENT_PID"):  # Dask sets the last two
            os.environ.pop(name, None)
            os.environ.update({name: before[name]} if name in before else {})


class _Cluster:
    def __init__(self, client: Client, where: Where) -> None:
        self._client, self._sampled = client, where.sampled
        self._model = ModelSource(None if where.lm is None else where.model_name, where.loading)
        self._pending: WeakSet[Future] = WeakSet()
        self._size, self._counted = 1, -float(_RECOUNT_SECONDS)
        self._identity = self._load()
        self.model_identity = self._identity[1]

    def window(self) -> int:
        if time.monotonic() > self._counted + _RECOUNT_SECONDS:  # workers may come and go
            with self._connected():
                self._size, self._counted = len(self._client.nthreads()), time.monotonic()
        return _ROWS_PER_WORKER * max(self._size, 1)

    def submit(self, settings: JobOptions, request: Any) -> Callable[[], Row]:
        with_runs = self._sampled is not None
        task = Task(
            self._model, self._identity, settings.name, asdict(settings), request, with_runs
        )
        future = self._submit(task)

        def result() -> Row:
            try:
                row, runs = self._wait(future)
            except KilledWorker:
                row, runs = self._alone(task)
            for run in runs:
                self._sampled(run)  # type: ignore[misc]
            return row

        return result

    def _load(self) -> tuple[str, str]:
        """Has every worker load the model, so that a wrong one is refused before any row."""
        if not self._client.nthreads():
            tqdm.write(_WAITING, file=sys.stderr)
            self._client.wait_for_workers(1)
        try:
            self._check_installed()
            loads = [
                self._submit(identity, self._model, workers=[worker], allow_other_workers=True)
                for worker in self._client.nthreads() or [None]
            ]
            found = [self._wait(load) for load in loads]
        except KilledWorker as error:
            raise CgmhError(
                "the workers die as they load the model; use fewer, or give them more memory"
            ) from error
        except (ImportError, RuntimeError) as error:
            raise CgmhError(
                f"the cluster cannot run cgmh ({first_line(error)}); "
                "install cgmh[dask] on its scheduler and its workers"
            ) from error
        expected = version("cgmh"), found[0][1]
        for each in found:
            if each != expected:
                raise mismatch(expected, each)
        return expected

    def _check_installed(self) -> None:
        """A worker shuts down if it is sent a task that it cannot import."""
        with self._connected():
            self._client.run_on_scheduler(version, "cgmh")
            for found in self._client.run(version, "cgmh", on_error="return").values():
                if isinstance(found, ImportError):
                    raise found

    def _alone(self, task: Task) -> Any:
        """Dask blames every row that a dead worker held, so this one is tried with no other."""
        for other in list(self._pending):
            self._settle(other)
        try:
            return self._wait(self._submit(task))
        except KilledWorker as error:
            raise InputError(
                "each worker that took this row died; it may need more memory"
            ) from error

    def _submit(self, *call: Any, **placing: Any) -> Future:
        with self._connected():
            future = self._client.submit(*call, key=f"cgmh-{uuid.uuid4().hex}", **placing)
        self._pending.add(future)
        return future

    def _wait(self, future: Future) -> Any:
        self._settle(future)
        with self._connected():
            return future.result()

    def _settle(self, future: Future) -> None:
        """Returns once it has ended, well or badly."""
        told = False
        with self._connected():
            while not future.done():
                try:
                    future.exception(timeout=_RECOUNT_SECONDS)
                except TimeoutError:
                    if not (told or self._client.nthreads()):
                        told = True
                        tqdm.write(_WAITING, file=sys.stderr)

    @contextmanager
    def _connected(self) -> Iterator[None]:
        """A lost scheduler is no row's fault, and ends the job."""
        try:
            yield
        except Exception as error:
            if isinstance(error, CancelledError | OSError) or self._client.status != "running":
                raise CgmhError(
                    f"lost the Dask scheduler ({first_line(error)}); start it, and pass --resume"
                ) from error
            raise
