"""Where rows are to be worked on, and with which model."""

import json
import os
from dataclasses import dataclass, field, replace
from datetime import date
from typing import TYPE_CHECKING

from cgmh.errors import InputError
from cgmh.files import FilePath
from cgmh.lm.options import DTYPES, LoadOptions
from cgmh.parallel import check_workers

if TYPE_CHECKING:
    from cgmh.lm.base import LanguageModel
    from cgmh.tasks.jobs import Sampled


@dataclass(frozen=True)
class Where:
    """Checked on creation. Nothing is loaded or started until `workers.started`."""

    lm: "LanguageModel | FilePath | None" = None
    workers: int | None = None
    scheduler: str | None = None
    loading: LoadOptions = field(default_factory=LoadOptions)
    sampled: "Sampled | None" = None

    def __post_init__(self) -> None:
        if check_workers(self.workers, self.scheduler) and self.model_name is None:
            raise InputError("each worker loads the model itself; give lm as a name or a path")

    @property
    def model_name(self) -> str | None:
        """A hub name or an absolute path, or None for a model that is loaded already."""
        if not isinstance(self.lm, str | os.PathLike):
            return self.loading.default if self.lm is None else None
        return os.path.abspath(self.lm) if os.path.exists(self.lm) else os.fspath(self.lm)

    def with_template_kwargs(self, recorded: str | None) -> "Where":
        """With those that a journal has, under the user's. A new job takes today as its date."""
        own = json.loads(self.loading.chat_template_kwargs)
        dated = "date" in getattr(self.lm, "chat_template_kwargs", ())
        today = {} if dated else {"date": date.today().isoformat()}
        kwargs = (json.loads(recorded) if recorded else today) | own
        return replace(self, loading=replace(self.loading, chat_template_kwargs=kwargs))

    def as_recorded(self, name: str | None, identity: str) -> "Where":
        """With a journal's model and dtype, in the place of those that the user has not chosen."""
        if self.model_name is None:
            return self
        chosen = self.lm is not None or self.loading.quality is not None
        last = identity.rpartition(" ")[2]
        dtype = self.loading.dtype or (last if last in DTYPES else "float32")
        lm = self.lm if chosen or name == self.loading.default else name
        return replace(self, lm=lm, loading=replace(self.loading, dtype=dtype))
