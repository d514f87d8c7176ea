"""Automata as arrays: only the reachable states, and one column for all units that move alike."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cgmh.errors import InputError

DEAD = -1
MAX_STATES = 20_000
_MAX_STEPS = 3_000_000  # calls of a Python function


class TooLarge(InputError):
    """An automaton, or a product of them, is past a limit."""


@dataclass(frozen=True)
class Table:
    """State 0 is the start. A unit is a word, a token or a character."""

    states: list[Any]
    group: np.ndarray
    """Each unit's column."""
    next: np.ndarray
    """With the axes (state, column)."""
    accepts: np.ndarray
    gains: np.ndarray

    @cached_property
    def numbers(self) -> dict[Hashable, int]:
        return {state: number for number, state in enumerate(self.states)}

    @cached_property
    def graph(self) -> Any:
        from scipy.sparse import csr_array  # every job imports this module, and few call this

        sources, columns = np.nonzero(self.next != DEAD)
        edges = sources, self.next[sources, columns]
        return csr_array((np.ones(len(sources), bool), edges), (len(self.states),) * 2)

    @cached_property
    def live(self) -> np.ndarray:
        """Whether an accepting state can be reached from each state, and last from `DEAD`."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import breadth_first_order

        count, (sources, targets) = len(self.states), self.graph.nonzero()
        ends = np.flatnonzero(self.accepts)
        edges = np.append(targets, np.full_like(ends, count)), np.append(sources, ends)
        backward = csr_array((np.ones(len(edges[0])), edges), (count + 1,) * 2)
        live = np.zeros(count + 1, bool)
        live[breadth_first_order(backward, count, return_predecessors=False)[1:]] = True
        return live

    @cached_property
    def distances(self) -> np.ndarray:
        """The fewest units that lead from each state to an accepting one, and last from `DEAD`."""
        from scipy.sparse.csgraph import dijkstra

        ends = np.flatnonzero(self.accepts)
        return np.append(dijkstra(self.graph.T, indices=ends, min_only=True), np.inf)

    @property
    def possible(self) -> bool:
        """Whether it accepts anything that is not empty."""
        return bool(self.live[self.next[0]].any())


def numbered(values: Iterable[Hashable]) -> tuple[list[Any], np.ndarray]:
    """The distinct values in order of appearance, and each value's number among them."""
    values = [*values]
    numbers = {value: number for number, value in enumerate(dict.fromkeys(values))}
    return [*numbers], np.fromiter(map(numbers.__getitem__, values), np.int32, len(values))


def tabulate(
    name: str,
    start: Hashable,
    step: Callable[[Any, Any], Hashable | None],
    accepts: Callable[[Any], bool],
    symbols: Iterable[Hashable | None],
    gain: Callable[[Any, Any], float] | None = None,
    most: int = MAX_STATES,
) -> Table:
    """`symbols` has one for each unit."""
    distinct, index = numbered(symbols)
    states, numbers, rows = [start], {None: DEAD, start: 0}, []
    for state in states:
        row = [step(state, symbol) for symbol in distinct]
        for new in dict.fromkeys(row):
            if new not in numbers:
                numbers[new] = len(states)
                states.append(new)
        rows.append([numbers[new] for new in row])
        if len(states) > most:
            raise TooLarge(f"{name} has over {most:,} states; loosen it, or make it a Require")
        if len(states) * len(distinct) > _MAX_STEPS:
            raise TooLarge(
                f"{name} has over {_MAX_STEPS:,} pairs of a state and a symbol; "
                "give it a `symbol` that keeps less of a word"
            )
    following = np.array(rows, np.int32)
    gains = np.zeros(following.shape, np.float32)
    if gain is not None:
        gains[:] = [[gain(state, symbol) for symbol in distinct] for state in states]
    first, group = distinct_columns(np.vstack([following, gains.view(np.int32)]))
    accepting = np.array([bool(accepts(state)) for state in states])
    return Table(states, group[index], following[:, first], accepting, gains[:, first])


def distinct_columns(array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first of each kind of column, and each column's kind."""
    _, kinds = numbered(column.tobytes() for column in np.ascontiguousarray(array.T))
    return np.unique(kinds, return_index=True)[1], kinds


def joint_groups(groups: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """As `distinct_columns` of these rows of small numbers, but sorted, and quick for long ones."""
    keys = np.zeros(len(groups[0]), np.int64)
    for group in groups:
        if (int(keys.max()) + 1) * (size := int(group.max()) + 1) >> 62:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * size + group
    return np.unique(keys, True, True)[1:]


def product(name: str, tables: Sequence[Table], most: int) -> Table:
    """Its states are tuples of the tables' state numbers, none of them past hope."""
    first, group = joint_groups([table.group for table in tables])
    steps = [np.where(t.live[t.next], t.next, DEAD)[:, t.group[first]] for t in tables]
    states = [(0,) * len(tables)]
    numbers, blocks, done = {states[0]: 0}, [], 0
    while done < len(states):
        frontier = np.array(states[done : done + 256])
        done += len(frontier)
        reached = np.stack([step[own] for step, own in zip(steps, frontier.T, strict=True)])
        alive = (reached != DEAD).all(0)
        blocks.append(block := np.full(alive.shape, DEAD, np.int32))
        if alive.any():
            firsts, kinds = joint_groups([*reached[:, alive]])
            found = [*map(tuple, reached[:, alive][:, firsts].T.tolist())]
            for new in found:
                if numbers.setdefault(new, len(states)) == len(states):
                    states.append(new)
            block[alive] = np.array([numbers[new] for new in found])[kinds]
        if len(states) > most:
            raise TooLarge(f"{name} together have over {most:,} states; loosen or drop one")
    following, owns = np.concatenate(blocks), np.array(states).T
    accepts = np.all([table.accepts[own] for table, own in zip(tables, owns, strict=True)], 0)
    first, merged = distinct_columns(following)
    following = following[:, first]
    return Table(states, merged[group], following, accepts, np.zeros(following.shape, np.float32))
