"""Whether all of a lookahead's parts can end together, which each alone cannot say."""

import numpy as np

from cgmh.factors.lookahead import Lookahead
from cgmh.factors.tables import joint_groups

States = tuple[int, ...]


class Reach:
    """Depth-first search in the parts' product, which is too large to build. Once it has visited
    too many states, it takes any other to be alive.
    """

    def __init__(self, lookahead: Lookahead, most_visits: int = 40_000) -> None:
        self._tables = [part.table for part in lookahead.parts]
        usable = lookahead.usable & (np.arange(len(lookahead.usable)) > 0)
        first, self._kinds = joint_groups([usable * 1, *lookahead.groups])
        self._usable, self._columns = usable[first], [group[first] for group in lookahead.groups]
        self._alive: dict[States, bool] = {}
        self._visits_left = most_visits

    def possible(self) -> bool:
        return len(self._tables) == 1 or self._is_alive((0,) * len(self._tables))

    def cells(self, states: States) -> np.ndarray:
        """Whether an end can be reached after each cell. Cell 0, the end itself, is left to h."""
        following, distances = self._successors(states)
        alive = np.isfinite(distances)
        alive[alive] = [self._is_alive(tuple(own)) for own in following[alive].tolist()]
        return np.append(True, alive[self._kinds[1:]])

    def _successors(self, states: States) -> tuple[np.ndarray, np.ndarray]:
        """After each kind of cell: the states, and the sum of their distances from an end."""
        each = zip(self._tables, self._columns, states, strict=True)
        following = [table.next[state, columns] for table, columns, state in each]
        distances = sum(t.distances[own] for t, own in zip(self._tables, following, strict=True))
        return np.column_stack(following), np.where(self._usable, distances, np.inf)

    def _is_alive(self, start: States) -> bool:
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
            following, distances = self._successors(states)
            nearest_last = np.argsort(-distances)[np.isinf(distances).sum() :]
            for new in map(tuple, following[nearest_last].tolist()):
                if new not in parents:
                    parents[new] = states
                    stack.append(new)
        self._alive |= dict.fromkeys(parents, False)
        return False
