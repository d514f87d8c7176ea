"""Finding a pair of numbers in two looks, by cuckoo hashing (Pagh and Rodler 2004)."""

from typing import Any

import jax
import numpy as np
from jax import Array

from cgmh.mcmc.arrays import Module, take
from cgmh.text.lexicon import padded

_ROOM = 2.5  # places for each pair; under 2, they would seldom all find one
_MAX_ROUNDS = 500
_MIXERS = np.array(
    [[0x9E3779B1, 0x85EBCA6B, 0x7FEB352D], [0xC2B2AE35, 0x27D4EB2F, 0x846CA68B]], np.uint32
)


class PairIndex(Module):
    """Each of some distinct pairs is at one of the two places that it hashes to."""

    table: Array

    def __init__(self, first: np.ndarray, second: np.ndarray) -> None:
        size = padded(int(_ROOM * len(first)), 64)
        while (table := _settled(np.stack(_places(first, second, size)), size)) is None:
            size *= 2
        self.table = jax.device_put(table)

    def suspects(self, first: Array, second: Array) -> list[Array]:
        """Two indices, of other pairs or −1 if not of this one. The caller checks which."""
        return [take(self.table, place) for place in _places(first, second, len(self.table))]


def _places(first: Any, second: Any, size: int) -> list[Any]:
    places = []
    for a, b, c in _MIXERS:
        mixed = first.astype(np.uint32) * a
        mixed = ((mixed ^ (mixed >> 15)) + second.astype(np.uint32)) * b
        mixed = (mixed ^ (mixed >> 16)) * c
        places.append((mixed >> (33 - size.bit_length())).astype(np.int32))
    return places


def _settled(places: np.ndarray, size: int) -> np.ndarray | None:
    """All homeless pairs move in at once, and those they turn out try their other place."""
    table = np.full(size, -1, np.int32)
    homeless = np.arange(places.shape[1])
    choice = np.zeros_like(homeless)
    for _ in range(_MAX_ROUNDS):
        wanted = places[choice[homeless], homeless]
        before = table[wanted]
        table[wanted] = homeless
        won = table[wanted] == homeless
        homeless = np.concatenate([homeless[~won], before[won & (before >= 0)]])
        if not len(homeless):
            return table
        choice[homeless] ^= 1
    return None
