"""Moving one part of a position while the rest stands still."""

from dataclasses import replace

import equinox as eqx
import jax
from jax import Array

from cgmh.errors import InputError
from cgmh.mcmc.arrays import Key, xp
from cgmh.mcmc.host import invoke
from cgmh.mcmc.kernel import Info, Kernel, LogDensity, Position, Problem, State, Step, check_parts


class Block(Kernel):
    """A kernel that moves one part of a dict, under its conditional given the other parts.

    Args:
        part: the key of the part that moves. In a `JointModel`, the sentence is "sentence".
        kernel: the move, which sees that part as the whole position.
    """

    def __init__(self, part: str, kernel: Kernel) -> None:
        if not (isinstance(part, str) and isinstance(kernel, Kernel)):
            raise InputError(f"a Block takes a part's name and a kernel, not {part!r}, {kernel!r}")
        self._part, self._kernel = part, kernel
        self.moves, self.reversible = kernel.moves, kernel.reversible

    def bind_step(self, problem: Problem) -> Step:
        conditional = _Conditional(problem.log_density, self._part)
        inner = self._kernel.bind_step(problem.part(self._part, conditional))
        return eqx.Partial(_step, inner, self._part)


class _Conditional(eqx.Module):
    """Kernels are bound once, so each step puts the other parts' values into this."""

    joint: LogDensity
    part: str
    rest: dict[str, Position] | None = None

    def __call__(self, values: Position) -> Array:
        if self.rest is None:
            raise InputError("a kernel in a Block must hold the density in an equinox.Partial")
        rows = len(jax.tree.leaves(values)[0])
        # A kernel may score several candidates for each chain, in adjacent rows.
        rest = jax.tree.map(lambda a: xp.repeat(a, rows // len(a), 0), self.rest)
        return invoke(self.joint, rest | {self.part: values})


def _step(inner: Step, part: str, key: Key, state: State) -> tuple[State, Info]:
    check_parts(state.position, [part])
    rest = {name: value for name, value in state.position.items() if name != part}
    after, info = invoke(_given(rest, inner), key, state._replace(position=state.position[part]))
    return after._replace(position=rest | {part: after.position}), info


def _given(rest: dict[str, Position], step: Step) -> Step:
    def unfilled(node: object) -> bool:
        # The conditional of a Block within this one holds ours, and is filled after it.
        return isinstance(node, _Conditional) and node.rest is None and not unfilled(node.joint)

    return jax.tree.map(
        lambda node: replace(node, rest=rest) if unfilled(node) else node, step, is_leaf=unfilled
    )
