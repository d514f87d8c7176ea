"""The `cgmh` command as a process of its own."""

import gc
import sys

from cgmh.interrupts import handling_ctrl_c


def program() -> int:
    """`main`, with Ctrl-C and the garbage collector set up for it.

    Importing and loading make millions of objects that live to the end. By default the collector
    goes over them again and again, and once more on exit.
    """
    gc.set_threshold(200_000)
    try:
        with handling_ctrl_c():
            from cgmh.cli.main import main

            return main()
    except KeyboardInterrupt:  # before `main` could catch it, or a second one
        print("cgmh: interrupted", file=sys.stderr)
        return 130
    finally:
        gc.freeze()


if __name__ == "__main__":
    sys.exit(program())
