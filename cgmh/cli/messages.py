"""What the command says on standard error."""

import sys

from tqdm import tqdm

from cgmh.errors import printable


def say(message: object) -> None:
    """On one line, and above any progress bar."""
    tqdm.write(f"cgmh: {printable(' '.join(str(message).splitlines()))}", file=sys.stderr)
