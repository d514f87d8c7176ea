"""Ctrl-C for the command. It imports next to nothing, so that it can come before the rest."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def handling_ctrl_c() -> Iterator[None]:
    """Raise `KeyboardInterrupt` only where it can reach its handler.

    Within an import, a library may swallow it, or turn it into an `ImportError` or a crash. Within
    a finalizer, Python prints it and goes on. So in those places it is put off. Afterwards only
    the libraries' exit handlers are left to run, and Ctrl-C ends the process at once.
    """
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:  # as in a script's background job
        yield
        return
    signal.signal(signal.SIGINT, _interrupt)
    sys.unraisablehook = _unraisable
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def _interrupt(number: int, frame: FrameType | None) -> None:
    importer = None
    while frame:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            importer = frame.f_back
        frame = frame.f_back
    if importer is None:
        raise KeyboardInterrupt
    _interrupt_on_return_to(importer)


def _unraisable(report: "sys.UnraisableHookArgs") -> None:
    if issubclass(report.exc_type, KeyboardInterrupt):
        _interrupt_on_return_to(sys._getframe(1))
    else:
        sys.__unraisablehook__(report)


def _interrupt_on_return_to(frame: FrameType) -> None:
    """As a debugger stops at a frame's next line. Python turns tracing off when that raises."""

    def interrupt(*_: object) -> None:
        raise KeyboardInterrupt

    frame.f_trace = interrupt
    sys.settrace(lambda *_: None)
