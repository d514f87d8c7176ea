"""Ctrl-C ends the command with one line, wherever it comes."""

import signal

import pytest
from conftest import TINY, process

PROGRAM = """
import signal, sys
from cgmh.__main__ import program

signal.signal(signal.SIGINT, signal.{handler})

def pressed():
    signal.raise_signal(signal.SIGINT)

def swallowed():
    try:
        pressed()
    except KeyboardInterrupt:
        pass

def replaced():
    try:
        pressed()
    except KeyboardInterrupt:
        raise ImportError("initialization failed")  # as a compiled module says

class Finder:
    def find_spec(self, name, *_):
        if name == {module!r}:
            {how}()

sys.meta_path.insert(0, Finder())
sys.exit(program())
"""
IN_A_FINALIZER = """
import signal, sys
from cgmh.__main__ import program
from cgmh.cli import main

class Garbage:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def parsed(_):
    Garbage()
    sys.exit("it went on")

signal.signal(signal.SIGINT, signal.default_int_handler)
main.parsed = parsed
sys.exit(program())
"""


@pytest.mark.parametrize(
    ("module", "how"), [("argparse", "pressed"), ("numpy", "swallowed"), ("numpy", "replaced")]
)
def test_during_an_import(module, how):
    program = PROGRAM.format(module=module, how=how, handler="default_int_handler")
    done = process("-c", program, "keywords", "storm", "--lm", TINY)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "cgmh: interrupted\n")


def test_during_a_finalizer():
    done = process("-c", IN_A_FINALIZER)
    assert (done.returncode, done.stderr) == (128 + signal.SIGINT, "cgmh: interrupted\n")


def test_a_background_job_goes_on_ignoring_it():
    program = PROGRAM.format(module="argparse", how="pressed", handler="SIG_IGN")
    done = process("-c", program, "--version")
    assert (done.returncode, done.stdout[:5], done.stderr) == (0, "cgmh ", "")
