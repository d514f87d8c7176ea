"""The options of `decode`. They are checked before a model is loaded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Literal, get_args

from cgmh.errors import InputError, check_count

Method = Literal["stochastic", "beam", "diverse", "sample"]
METHODS = get_args(Method)
MAX_TOKENS = 10_000
_MAX_PENALTY = 10


@dataclass(frozen=True)
class DecodeSettings:
    n: int
    method: Method
    temperature: float
    max_tokens: int | None
    stop: Sequence[str]
    groups: int | None
    diversity: float | None
    length_penalty: float | None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"the method is one of {', '.join(METHODS)}, not {self.method!r}")
        check_count("n, the number k of sequences,", self.n)
        if not (isinstance(self.temperature, Real) and 0 < self.temperature < math.inf):
            raise InputError(
                f"the temperature must be a positive number, not {self.temperature!r}; "
                "for the likeliest sequences, use the method beam"
            )
        if self.max_tokens is not None:
            check_count("max_tokens", self.max_tokens, 1, MAX_TOKENS)
        if not (isinstance(self.stop, Sequence) and all(s and type(s) is str for s in self.stop)):
            raise InputError(f"stop takes strings that are not empty, not {self.stop!r}")
        self._check_own("groups", "diverse")
        self._check_own("diversity", "diverse")
        self._check_own("length_penalty", "beam", "diverse")
        if self.groups is not None:
            check_count("groups", self.groups, 1, self.n)
        _check_number("diversity", self.diversity, 0, 10**6)
        _check_number("length_penalty", self.length_penalty, -_MAX_PENALTY, _MAX_PENALTY)

    def _check_own(self, option: str, *methods: Method) -> None:
        if getattr(self, option) is not None and self.method not in methods:
            raise InputError(
                f"{option} is for the method {' or '.join(methods)}, not {self.method}; "
                "change the method, or leave it out"
            )


def _check_number(name: str, value: float | None, least: int, most: int) -> None:
    if value is not None and not (isinstance(value, Real) and least <= value <= most):
        raise InputError(f"{name} must be a number from {least} to {most}, not {value!r}")
