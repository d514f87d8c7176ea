"""The settings that all jobs share."""

import json
from dataclasses import asdict, dataclass
from numbers import Integral, Real
from typing import Any, ClassVar

from cgmh.errors import InputError, check_count
from cgmh.mcmc.schedule import MOST_STEPS, check_size, resolve_deadline, resolve_seed
from cgmh.sampling.sample import MOST_CHAINS

MOST_RESULTS = 100
_OF_THE_RUN = ("mode", "chains", "steps", "seed")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Checked on creation, so that a wrong call fails before a model loads or a row runs."""

    name: ClassVar[str] = ""
    """The job's command."""
    usual_seed: ClassVar[int | None] = None
    """None for a new one each time."""

    n: int = 1
    mode: str = "best"
    chains: int | None = None
    steps: int | None = None
    time_limit: float | None = None
    seed: int
    progress: bool | None = None

    def __post_init__(self) -> None:
        check_count("n", self.n, 1, MOST_RESULTS)
        check_choice("mode", self.mode, "best", "sample")
        if self.chains is not None:
            check_count("chains", self.chains, 1, MOST_CHAINS)
        if self.steps is not None:
            check_count("steps", self.steps, 1, MOST_STEPS)
            check_size(self.chains or 1, self.steps, self.time_limit)
        resolve_deadline(self.time_limit)
        resolve_seed(self.seed)

    def plain(self) -> dict[str, Any]:
        """All that bear on the result, as JSON's values."""
        own = {name: value for name, value in asdict(self).items() if name != "progress"}
        plain = json.dumps(own, default=lambda v: int(v) if isinstance(v, Integral) else float(v))
        return json.loads(plain)

    def options(self) -> dict[str, Any]:
        """`plain`, less those that a run records for itself."""
        return {name: value for name, value in self.plain().items() if name not in _OF_THE_RUN}


def check_choice(name: str, value: object, *choices: str) -> None:
    if value not in choices:
        raise InputError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")


def check_share(name: str, value: object) -> None:
    if isinstance(value, bool) or not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise InputError(f"{name} must be a number from 0 to 1, not {value!r}")
