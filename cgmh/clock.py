"""Deadlines that hold in the middle of any work, since every forward pass first looks at them."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


class OutOfTime(Exception):
    """Whoever sets a deadline catches this, so no user sees it."""


@contextmanager
def interrupting(deadline: float) -> Iterator[None]:
    """Within it, a pass that would begin after the `deadline` raises `OutOfTime`."""
    token = _deadline.set(min(deadline, _deadline.get()))
    try:
        yield
    finally:
        _deadline.reset(token)


def check_time() -> None:
    if is_past(_deadline.get()):
        raise OutOfTime


def is_past(deadline: float) -> bool:
    """A deadline is a time on the monotonic clock."""
    return time.monotonic() > deadline
