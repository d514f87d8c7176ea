"""Tokens that hold only a part of a character.

Automata read whole characters, so the bytes of one that is begun wait beside their states. A token
that leaves such bytes is worth as much as the best character that they can become.
"""

import codecs
from typing import NamedTuple

import numpy as np

from cgmh.automata.alphabet import CODES, Alphabet
from cgmh.lm.units import Units

_FIRST_CODES = {2: 0x80, 3: 0x800, 4: 0x10000}  # that UTF-8 writes in so many bytes


def decoded(data: bytes) -> tuple[str, bytes] | None:
    """The whole characters, and the bytes of the next. None if it is not the start of UTF-8."""
    try:
        text, used = codecs.utf_8_decode(data, "strict", False)
    except UnicodeDecodeError:
        return None
    return text, data[used:]


def _completions(begun: bytes) -> tuple[range, int]:
    """The code points that these bytes begin, and how many more bytes they take."""
    size = 2 + (begun[0] >= 0xE0) + (begun[0] >= 0xF0)
    code, missing = begun[0] & 0xFF >> size + 1, size - len(begun)
    for byte in begun[1:]:
        code = code << 6 | byte & 0x3F
    first, end = code << 6 * missing, code + 1 << 6 * missing
    return range(max(first, _FIRST_CODES[size]), min(end, CODES)), missing


class Outcomes(NamedTuple):
    """One for each token that may come, and each kind of character that it may leave begun."""

    tokens: np.ndarray
    characters: np.ndarray
    """With the axes (place, outcome): the alphabet's numbers for its text, and then −1."""
    missing: np.ndarray
    """How many bytes the last of those still lacks."""


def outcomes(units: Units, alphabet: Alphabet | None, kinds: np.ndarray, begun: bytes) -> Outcomes:
    """After the bytes `begun`. Characters of the alphabet that have the same of `kinds` are one."""
    found = []
    for token, data in units.fragments.items():
        if alphabet is None or not (read := decoded(begun + data)):
            continue
        whole = [*map(alphabet.number, read[0])]
        if read[1]:
            codes, missing = _completions(read[1])
            last = {kinds[number]: number for number in alphabet.numbers(codes)}
            found += [(token, [*whole, number], missing) for number in last.values()]
        else:
            found.append((token, whole, 0))
    characters = np.full((max((len(own) for _, own, _ in found), default=1), len(found)), -1)
    for column, (_, own, _) in zip(characters.T, found, strict=True):
        column[: len(own)] = own
    tokens, missing_bytes = (np.array([own[at] for own in found], int) for at in (0, 2))
    return Outcomes(tokens, characters, missing_bytes)
