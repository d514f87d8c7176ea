"""The errors that cgmh raises on purpose. Each message is one line: the cause, and the way out."""

import re
from numbers import Integral
from typing import Any

_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class CgmhError(Exception):
    """Base class of the errors below."""

    def __str__(self) -> str:
        return printable(super().__str__())


class InputError(CgmhError, ValueError):
    """An argument, a request or an input file cannot be used."""


class Unmixed(InputError):
    """A job's chains did not mix. Their `run` can be saved and resumed."""

    def __init__(self, message: str, run: Any = None) -> None:
        super().__init__(message)
        self.run = run


class ModelError(CgmhError):
    """A model cannot be found, fetched, read or run, as on a device that is absent or full."""


def check_count(name: str, value: object, least: int = 1, most: int | None = None) -> None:
    """Refuse anything but a whole number from `least` to `most`."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (whole and least <= int(value) and (most is None or int(value) <= most)):  # type: ignore[call-overload]
        bounds = f"of at least {least}" if most is None else f"from {least} to {most}"
        raise InputError(f"{name} must be a whole number {bounds}, not {value!r}")


def check_limits(unit: str, least: int, most: int | None, highest: int) -> None:
    """For the arguments `min_<unit>` and `max_<unit>`, of which the second may be None."""
    check_count(f"min_{unit}", least, 0, highest)
    if most is not None:
        check_count(f"max_{unit}", most, 1, highest)
        if least > most:
            raise InputError(f"min_{unit} is {least} but max_{unit} is {most}; change one of them")


def check_printable(what: str, text: str) -> None:
    """Refuse a character that a terminal would obey, in words that an answer is to have."""
    if found := _CONTROLS.search(" ".join(text.split())):
        raise InputError(
            f"{what} {text!r:.60} has the control character U+{ord(found[0]):04X}; remove it"
        )


def printable(message: str) -> str:
    """With escapes in the place of the characters that a terminal would obey."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], message)


def first_line(error: BaseException) -> str:
    """Another library's error, cut down to fit in one of ours."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
