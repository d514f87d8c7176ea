"""All of Unicode as a few hundred characters, each standing for those that no rule tells apart."""

import sys
import unicodedata
from collections.abc import Iterable
from functools import cache

import numpy as np

from cgmh.text.words import CLOSING_MARKS, OPENING_MARKS, UNSPACED, WIDE_MARKS

CODES = sys.maxunicode + 1


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


@cache
def assigned() -> str:
    """Every character of the planes that are in use, and one of those that follow."""
    codes = np.r_[:0x40000, 0xE0000:0xE0200].astype(np.uint32)
    return codes.tobytes().decode("utf-32-le", "surrogatepass")


@cache
def _runs() -> tuple[np.ndarray, np.ndarray]:
    """Where each run of like characters starts, and its kind, by all that a built-in rule asks."""
    codes = code_points(assigned())
    characters, major = codes.view("U1"), np.array([*map(unicodedata.category, assigned())], "U1")
    tests = np.strings.isalnum, np.strings.isdecimal, np.strings.isspace, np.strings.islower
    unspaced = np.any([(first <= codes) & (codes <= last) for first, last in UNSPACED], 0)
    flags = [*(test(characters) for test in tests), major == "P", major == "M", unspaced]
    kinds = np.packbits(flags, 0)[0].astype(int)
    changes = np.diff(kinds, prepend=-1) != 0
    return codes[changes].astype(int), kinds[changes]


class Alphabet:
    """ASCII, the usual marks and the `named` characters stand for themselves. Between two of
    those, one character stands for all of its kind.
    """

    def __init__(self, named: Iterable[str]) -> None:
        codes = np.array(
            [*range(128), *map(ord, (*named, *OPENING_MARKS, *CLOSING_MARKS, *WIDE_MARKS))]
        )
        cuts, (starts, kinds) = np.union1d(codes, codes + 1), _runs()
        self._starts = np.union1d(starts, cuts[cuts < CODES])
        stretches = np.searchsorted(cuts, self._starts, "right")
        keys = 256 * stretches + kinds[np.searchsorted(starts, self._starts, "right") - 1]
        # The last of a kind, since the first is often a look-alike of an ASCII one, as "ª" is.
        _, last, numbers = np.unique(keys[::-1], return_index=True, return_inverse=True)
        self._numbers = numbers[::-1]
        self.characters = [*map(chr, self._starts[::-1][last])]

    def number(self, character: str) -> int:
        """Of the one that stands for it."""
        code = ord(character)
        return code if code < 128 else self.numbers(range(code, code + 1))[0]

    def numbers(self, codes: range) -> list[int]:
        """Of the `characters` that stand for any of these."""
        first, last = np.searchsorted(self._starts, [codes.start, codes.stop - 1], "right")
        return sorted({*self._numbers[first - 1 : last].tolist()}) if codes else []
