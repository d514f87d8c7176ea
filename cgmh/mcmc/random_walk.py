"""Random-walk Metropolis-Hastings."""

from collections.abc import Mapping

import equinox as eqx
import jax
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from cgmh.errors import InputError
from cgmh.mcmc.arrays import Key, normal, split, xp
from cgmh.mcmc.kernel import Position, check_parts
from cgmh.mcmc.metropolis import MetropolisHastings


class RandomWalk(MetropolisHastings):
    """Random-walk Metropolis: adds normal noise to a position's floating-point arrays.

    Args:
        scale: the noise's standard deviation, as a number or an array with one for each coordinate.
            It is not adapted. If the position is a dict, it may be a dict too: then only the parts
            that it names move, each at its own scale.
        name: the move's key in a run's acceptance rates.
    """

    def __init__(
        self, scale: ArrayLike | Mapping[str, ArrayLike] = 1.0, name: str = "walk"
    ) -> None:
        if isinstance(scale, Mapping):
            walk = eqx.Partial(_walk_parts, {part: _checked(s) for part, s in scale.items()})
        else:
            walk = eqx.Partial(_walk, _checked(scale))
        super().__init__(walk, name)


def _checked(scale: ArrayLike) -> np.ndarray:
    values = np.asarray(scale, np.float32)
    if not ((values > 0) & (values < np.inf)).all():
        raise InputError(f"a random walk's scale must be positive, not {values}")
    return values


def _walk(scale: Array, key: Key, position: Position) -> tuple[Position, Array]:
    floats, others = eqx.partition(position, eqx.is_inexact_array)
    arrays, structure = jax.tree.flatten(floats)
    if not arrays:
        raise InputError("a random walk moves floating-point arrays; start from 0.0, not 0")
    moved = [
        (array + scale * normal(own_key, array.shape)).astype(array.dtype)
        for array, own_key in zip(arrays, split(key, len(arrays)), strict=True)
    ]
    return eqx.combine(jax.tree.unflatten(structure, moved), others), xp.zeros(())


def _walk_parts(scales: dict[str, Array], key: Key, position: Position) -> tuple[Position, Array]:
    check_parts(position, scales)
    keys = split(key, len(scales))
    moved = {
        part: _walk(scale, own_key, position[part])[0]
        for (part, scale), own_key in zip(scales.items(), keys, strict=True)
    }
    return position | moved, xp.zeros(())
