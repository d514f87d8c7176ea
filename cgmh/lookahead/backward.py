"""The backward pass over one table. For state s after a unit of class c, the chance of ending well:

h(s, c) = B(end | c) · [s accepts] + Σ_w B(w | c) · h(step(s, w), class(w))
"""

from collections.abc import Iterator

import numpy as np

from cgmh.automata.tables import DEAD, Table, joint_groups

FLOOR = 1e-250  # h of a state that can still end, however unlikely
_SETTLED = 0.02
_MAX_ROUNDS = 200


def backward(
    table: Table,
    bigram: np.ndarray,
    classes: np.ndarray,
    columns: np.ndarray,
    scales: np.ndarray | None,
) -> np.ndarray:
    """h with the axes (state, class). The last state is `DEAD`.

    `bigram` has the axes (class, cell). Each cell has a class, and a column of the table or, for
    the end, one more. `scales` multiply each column's probability in each state.
    """
    first, merged = joint_groups([classes, columns])  # cells that only other tables tell apart
    order = np.argsort(merged, kind="stable")
    weights = np.add.reduceat(bigram.T[order], np.searchsorted(merged[order], range(len(first))))
    classes, columns, count = classes[first], columns[first], len(table.states)
    following = np.column_stack([table.next, np.where(table.accepts, count, DEAD)])
    values = np.zeros((count + 2, len(bigram)))
    values[count], values[:count][table.live[:-1]] = 1, FLOOR
    for states, loops in _levels(table):
        places = following[states][:, columns] * len(bigram) + classes
        scale = None if scales is None else scales[states][:, columns]
        totals, old = 1 if scale is None else scale @ weights, FLOOR
        for _ in range(min(_MAX_ROUNDS, 30 + len(states)) if loops else 1):
            after = values.take(places)
            new = after @ weights if scale is None else (scale * after) @ weights / totals
            values[states] = new = np.maximum(new, FLOOR)
            if not loops or ((1 - _SETTLED) * new <= old).all():
                break
            old = new
    return np.delete(values, count, 0)


def _levels(table: Table) -> Iterator[tuple[np.ndarray, bool]]:
    """The live states in batches that lead only to earlier ones, and whether to their own too."""
    from scipy.sparse import csr_array  # slow to import, and not every job needs it
    from scipy.sparse.csgraph import connected_components

    count, labels = connected_components(table.graph, connection="strong")
    sources, targets = table.graph.nonzero()
    sources, targets = (labels[own[table.live[targets]]] for own in (sources, targets))
    loops, across = np.zeros(count, bool), sources != targets
    loops[sources[~across]] = True
    edges = csr_array((across[across], (targets[across], sources[across])), (count, count))
    earlier, bounds = edges.indices.tolist(), edges.indptr.tolist()
    waiting, levels = np.bincount(edges.indices, minlength=count).tolist(), [0] * count
    ready = [label for label in range(count) if not waiting[label]]
    for label in ready:
        for other in earlier[bounds[label] : bounds[label + 1]]:
            waiting[other] -= 1
            if not waiting[other]:
                levels[other] = levels[label] + 1
                ready.append(other)
    live = np.flatnonzero(table.live)
    own = np.array(levels)[labels[live]]
    for states in np.split(live[np.argsort(own, kind="stable")], np.bincount(own).cumsum()[:-1]):
        yield states, bool(loops[labels[states]].any())
