"""Automata as arrays: only the reachable states, and one column for all units that move alike."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cgmh.errors import InputError

DEAD = -1
MAX_STATES = 20_000
_MAX_STEPS = 3_000_000  # calls of a Python function
_MAX_DENSE_KEYS = 1 << 22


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
    gains: Any = 0.0
    """Shaped like `next`, if there are any."""
    lengths: Any = 1
    """For each unit, how many tokens it takes to write."""

    @cached_property
    def numbers(self) -> dict[Hashable, int]:
        return {state: number for number, state in enumerate(self.states)}

    @cached_property
    def graph(self) -> Any:
        """For each pair of states, the fewest tokens in one unit that joins them."""
        from scipy.sparse import csr_array  # every job imports this module, and few call this

        lengths = np.full(self.next.shape[1], 7, np.int32)
        np.minimum.at(lengths, self.group, self.lengths)
        targets, lengths = np.divmod(np.sort(8 * self.next + lengths), 8)
        kept = np.diff(targets, prepend=DEAD) > 0
        edges = np.nonzero(kept)[0].astype(np.int32), targets[kept]
        return csr_array((lengths[kept].astype(float), edges), (len(self.states),) * 2)

    @cached_property
    def distances(self) -> np.ndarray:
        """The fewest tokens that lead from each state to an accepting one, and last from `DEAD`."""
        from scipy.sparse.csgraph import dijkstra

        ends = np.flatnonzero(self.accepts)
        return np.append(dijkstra(self.graph.T, indices=ends, min_only=True), np.inf)

    @cached_property
    def live(self) -> np.ndarray:
        return self.distances < np.inf

    @property
    def possible(self) -> bool:
        """Whether it accepts anything that is not empty."""
        return bool(self.live[self.next[0]].any())

    def trimmed(self) -> "Table":
        """Without the states that cannot be reached, and with equal columns merged."""
        from scipy.sparse.csgraph import breadth_first_order

        kept = breadth_first_order(self.graph, 0, return_predecessors=False)
        numbers = np.full(len(self.states) + 1, DEAD, np.int32)
        numbers[kept] = np.arange(len(kept))
        following = numbers[self.next[kept]]
        gains = np.where(following == DEAD, 0, self.gains[kept]).astype(np.float32)
        first, merged = distinct_columns(np.vstack([following, gains.view(np.int32)]))
        states, accepts = [self.states[at] for at in kept], self.accepts[kept]
        own = Table(states, merged[self.group], following[:, first], accepts, gains[:, first])
        return replace(own, lengths=self.lengths)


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
    max_states: int = MAX_STATES,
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
        if len(states) > max_states:
            raise TooLarge(
                f"{name} has over {max_states:,} states; loosen it, or make it a Require"
            )
        if len(states) * len(distinct) > _MAX_STEPS:
            raise TooLarge(
                f"{name} has over {_MAX_STEPS:,} pairs of a state and a symbol; "
                "loosen it, or give it a `symbol` that keeps less of a word"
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
    keys, count = np.zeros(len(groups[0]), np.int64), 1
    for group in groups:
        keys = keys * (size := int(group.max()) + 1) + group
        if count * size > _MAX_DENSE_KEYS:
            used, keys = np.unique(keys, return_inverse=True)
        else:
            seen, numbers = np.zeros(count * size, bool), np.empty(count * size, np.int64)
            seen[keys] = True
            used = np.flatnonzero(seen)
            numbers[used] = np.arange(len(used))
            keys = numbers[keys]
        count = len(used)
    first = np.full(count, len(keys))
    np.minimum.at(first, keys, np.arange(len(keys)))
    return first, keys


def product(name: str, tables: Sequence[Table], max_states: int) -> Table:
    """Its states are tuples of the tables' state numbers, each of which can still accept."""
    sizes = [len(table.states) for table in tables]
    too_large = f"{name} together have over {max_states:,} states; loosen or drop one"
    if (total := math.prod(sizes)) >> 55:
        raise TooLarge(too_large)
    # A state is one number, whose digits are the tables' own. A dead one makes the sum negative.
    first, group = joint_groups([table.group for table in tables])
    places = np.cumprod([1, *sizes[:-1]])
    steps = [
        np.where(table.live[table.next], table.next * place, -total)[:, table.group[first]]
        for table, place in zip(tables, places, strict=True)
    ]
    keys, seen, blocks, done = [0], {DEAD, 0}, [], 0
    while done < len(keys):
        digits = np.array(keys[done : done + 1024]) // places[:, None] % np.c_[sizes]
        blocks.append(np.maximum(sum(map(np.ndarray.__getitem__, steps, digits)), DEAD))
        done += len(blocks[-1])
        ordered = np.sort(blocks[-1], None)
        new = {*ordered[1:][ordered[1:] > ordered[:-1]].tolist(), int(ordered[0])} - seen
        keys += sorted(new)
        seen |= new
        if len(keys) > max_states:
            raise TooLarge(too_large)
    reached = np.concatenate(blocks)
    kinds, merged = distinct_columns(reached)
    order = np.argsort(known := np.array([*keys, DEAD]))
    following = np.where(order == len(keys), DEAD, order).astype(np.int32)
    following = following[np.searchsorted(known[order], reached[:, kinds])]
    digits = known[:-1] // places[:, None] % np.c_[sizes]
    accepts = np.all([table.accepts[own] for table, own in zip(tables, digits, strict=True)], 0)
    states = [*map(tuple, digits.T.tolist())]
    return Table(states, merged[group], following, accepts, lengths=tables[0].lengths)
