"""What can be known of workers without Dask, which is optional and slow to import."""

import threading
from importlib.util import find_spec

from cgmh.errors import InputError, check_count

MAX_WORKERS = 256
ONE_AT_A_TIME = threading.Lock()
"""Held by a worker's task: a model's caches are not for sharing between threads."""


def check_workers(workers: int | None, scheduler: str | None) -> bool:
    """Whether any are asked for."""
    if workers is None and scheduler is None:
        return False
    if workers is not None:
        check_count("workers", workers, 1, MAX_WORKERS)
        if scheduler is not None:
            raise InputError("there are both workers and a scheduler; give one or the other")
    if find_spec("distributed") is None:
        raise InputError(
            "workers need Dask; install the extra cgmh[dask], as by `pip install '.[dask]'`"
        )
    return True
