"""Which rare units an automaton still waits for, such as a keyword."""

import numpy as np

from cgmh.automata.tables import Table

_RARE = 0.01
_NEEDED = 0.3
_MAX_COLUMNS = 32


def expected_uses(table: Table, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some columns, and how many more units of each a sentence will use, from each state.

    `chances` has each column's probability in each state, and last the end's. The count is
    ∂ log h / ∂ log chance, and only uses that were unlikely count. Its last row is for `DEAD`.
    """
    from scipy.sparse import csc_array, eye_array  # slow to import, and no job needs it
    from scipy.sparse.linalg import splu

    count = len(table.states)
    sources, columns = np.nonzero(table.live[table.next])
    targets, weights = table.next[sources, columns], chances[sources, columns]
    steps = csc_array((weights, (sources, targets)), (count, count))
    solve = splu(eye_array(count, format="csc") * (1 + 1e-9) - steps).solve
    values = solve(chances[:, -1] * table.accepts).clip(1e-280)
    uses = np.zeros(table.next.shape)
    uses[sources, columns] = weights * values[targets] * (weights < _RARE)
    uses = np.nan_to_num(solve(uses) / values[:, None]).clip(0, 1)
    wanted = np.argsort(-uses[0], kind="stable")[: min((uses[0] > _NEEDED).sum(), _MAX_COLUMNS)]
    return wanted, np.vstack([uses[:, wanted], np.zeros(len(wanted))])
