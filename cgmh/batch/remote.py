"""What runs on a Dask worker. A scheduler imports this too, so it imports little until called."""

import json
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cgmh.errors import ModelError
from cgmh.lm.options import LoadOptions
from cgmh.parallel import ONE_AT_A_TIME
from cgmh.records.record import Row

if TYPE_CHECKING:
    from cgmh.lm.base import LanguageModel
    from cgmh.sampling.run import Run


@dataclass(frozen=True)
class ModelSource:
    name: str | None
    options: LoadOptions


def identity(model: ModelSource) -> tuple[str, str]:
    """This worker's version of cgmh and the identity of the model, which it loads."""
    with ONE_AT_A_TIME:
        return version("cgmh"), _model(model).identity


@dataclass(frozen=True)
class Task:
    """One row. It is an object so that Dask does not search its values for keys of tasks."""

    model: ModelSource
    expected: tuple[str, str]
    job: str
    options: Row
    request: Any
    with_runs: bool

    def __call__(self) -> tuple[Row, list["Run"]]:
        from cgmh.tasks.jobs import job_kind, prepared

        if (found := identity(self.model)) != self.expected:
            raise mismatch(self.expected, found)
        runs: list[Run] = []
        work = prepared(job_kind(self.job)(**self.options), self.request)
        with ONE_AT_A_TIME:
            row = work(_model(self.model), runs.append)
        return row, runs if self.with_runs else []


def mismatch(expected: tuple[str, str], found: tuple[str, str]) -> ModelError:
    if found[0] != expected[0]:
        return ModelError(f"a worker has cgmh {found[0]}, not {expected[0]}; install the same")
    return ModelError(
        "a worker has another version of the model than the job began with; give all the same"
    )


def _model(source: ModelSource) -> "LanguageModel":
    """Kept from job to job, until its files are written again."""
    path = Path(source.name).expanduser() if source.name else None
    files = [] if path is None else [*path.iterdir()] if path.is_dir() else [path]
    modified = max((f.stat().st_mtime_ns for f in files if f.exists()), default=0)
    plain = replace(source, options=replace(source.options, chat_template_kwargs=None))
    kwargs = json.loads(source.options.chat_template_kwargs)
    return _loaded(plain, modified).with_template_kwargs(kwargs)


@lru_cache(maxsize=2)
def _loaded(source: ModelSource, modified: int) -> "LanguageModel":
    from cgmh.lm.load import resolve_lm

    return resolve_lm(source.name, source.options)
