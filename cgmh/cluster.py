"""Dask workers: a cluster of our own on loopback, or the user's."""

import logging
import os
import sys
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from typing import Any
from weakref import WeakSet

import dask.config
from dask.system import CPU_COUNT
from distributed import Client, Future, LocalCluster
from tqdm import tqdm

from cgmh.errors import CgmhError, InputError, first_line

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
_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 5
_WAITING = "cgmh: waiting for a worker to join the scheduler"


@contextmanager
def connect(workers: int | None, address: str | None, advice: str) -> Iterator["Cluster"]:
    """The `advice` says how to go on if the scheduler is lost."""
    with ExitStack() as stack:
        if workers is not None:
            address = stack.enter_context(_local(workers))
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot reach a Dask scheduler at {address} ({first_line(error)}); "
                "give the address that `dask scheduler` prints"
            ) from error
        stack.callback(client.close)
        yield Cluster(client, advice)


@contextmanager
def _local(count: int) -> Iterator[str]:
    """Each worker takes one task at a time, with its share of the cores."""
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


class Cluster:
    """It has at least one worker, and cgmh is installed on all of it."""

    def __init__(self, client: Client, advice: str) -> None:
        self._client, self._advice = client, advice
        self._pending: WeakSet[Future] = WeakSet()
        if not client.nthreads():
            tqdm.write(_WAITING, file=sys.stderr)
            client.wait_for_workers(1)
        try:  # a worker shuts down if it is sent a task that it cannot import
            with self._connected():
                client.run_on_scheduler(version, "cgmh")
                for found in client.run(version, "cgmh", on_error="return").values():
                    if isinstance(found, ImportError):
                        raise found
        except (ImportError, RuntimeError) as error:
            raise CgmhError(
                f"the cluster cannot run cgmh ({first_line(error)}); "
                "install cgmh[dask] on its scheduler and its workers"
            ) from error

    def workers(self) -> list[str | None]:
        """Their addresses. While it has none, None stands for the next to join."""
        with self._connected():
            return [*sorted(self._client.nthreads())] or [None]

    def shared(self, content: bytes) -> Future:
        """An argument for many tasks, which is sent once."""
        with self._connected():
            return self._client.scatter(content, broadcast=True, hash=False)

    def submit(self, *call: Any, on: str | None = None) -> Future:
        placing: Any = {"workers": [on], "allow_other_workers": True} if on else {}
        with self._connected():
            future = self._client.submit(*call, key=f"cgmh-{uuid.uuid4().hex}", **placing)
        self._pending.add(future)
        return future

    def wait(self, future: Future) -> Any:
        """Raises what the task raised, or `KilledWorker`."""
        self._settle(future)
        with self._connected():
            return future.result()

    def settle_all(self) -> None:
        for future in list(self._pending):
            self._settle(future)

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
        """A lost scheduler is no task's fault, and ends the job."""
        try:
            yield
        except Exception as error:
            if isinstance(error, CancelledError | OSError) or self._client.status != "running":
                raise CgmhError(
                    f"lost the Dask scheduler ({first_line(error)}); {self._advice}"
                ) from error
            raise
