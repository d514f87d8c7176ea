"""Whether several tables can all end together, which each alone cannot say."""

from collections.abc import Sequence

import numpy as np

from cgmh.automata.tables import Table, joint_groups

States = tuple[int, ...]


class Reach:
    """Depth-first search in the tables' product, which is too large to build. Once it has visited
    too many states, it takes any other to be alive.
    """

    def __init__(self, tables: Sequence[Table], max_visits: int) -> None:
        first, _ = joint_groups([table.group for table in tables])
        self._tables, self._columns = tables, [table.group[first] for table in tables]
        self._alive: dict[States, bool] = {}
        self._visits_left = max_visits

    def is_alive(self, start: States) -> bool:
        parents: dict[States, States | None] = {start: None}
        stack = [start]
        while stack:
            states: States | None = stack.pop()
            assert states is not None
            if (known := self._alive.get(states)) is False:
                continue
            ends = all(t.accepts[state] for t, state in zip(self._tables, states, strict=True))
            if known or ends or not self._visits_left:
                while states is not None:
                    self._alive[states], states = True, parents[states]
                return True
            self._visits_left -= 1
            for new in self._successors(states):
                if new not in parents:
                    parents[new] = states
                    stack.append(new)
        self._alive |= dict.fromkeys(parents, False)
        return False

    def _successors(self, states: States) -> list[States]:
        """Those from which each table alone can end, the nearest to that last."""
        each = zip(self._tables, self._columns, states, strict=True)
        following = [table.next[state, columns] for table, columns, state in each]
        distances = sum(t.distances[own] for t, own in zip(self._tables, following, strict=True))
        order = np.argsort(-distances)[np.isinf(distances).sum() :]
        return [*zip(*(own[order].tolist() for own in following), strict=True)]
