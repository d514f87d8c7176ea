"""How promising each next unit is: a backward pass over the automata, under a class bigram.

For state s after a unit of class c, the chance of ending well is

    h(s, c) = B(end | c) · [s accepts] + Σ_w B(w | c) · h(step(s, w), class(w))

Units of one class that move every automaton alike are one cell, and the sum is over cells.

A bigram cannot tell a text about pets from one about tax, but the model can. So h is also scaled by
the model's recent interest in the rare units that are still needed.
"""

import warnings
import weakref
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache, partial

import numpy as np

from cgmh.factors.demand import demands
from cgmh.factors.products import Part
from cgmh.factors.tables import Table, joint_groups
from cgmh.lm.bigram import flat_bigram
from cgmh.lm.units import Subwords, Units

Counts = dict[str, np.ndarray]

_FLOOR = 1e-250  # h of a state that can still end, however unlikely
_SETTLED = 0.02
_MAX_ROUNDS = 200
_CLASS_PRIOR, _STATE_PRIOR = 8.0, 4.0  # in rows of the model
_FITS = 2
_FEW_CLASSES = 96
_MEMORY = 0.6  # of interest, from one unit to the next
_INTEREST_RANGE = -3.0, 6.0  # nats about the mean
_INTEREST_POWER, _INTEREST_OFFSET = 0.55, 0.5  # the offset keeps the scale's mean near 1


class Lookahead:
    """Cell 0 is the end. `counts` holds all that it has learnt of the request's own model."""

    def __init__(
        self,
        units: Units,
        parts: Sequence[Part],
        named: Sequence[str],
        counts: Counts,
        few_classes: bool = False,
        flat: bool = False,
    ) -> None:
        self.units, self.parts = units, parts
        self.named = [*_spellings(units, named)]
        own = sorted({tokens[at] for tokens in self.named for at in (0, -1)} - {units.end})
        own = own[:256]
        bigram = flat_bigram(len(units.pieces), units.end) if flat else units.bigram(own)
        coarse = few_classes and isinstance(units, Subwords)
        classes, self.shares, table = bigram.coarsened(_FEW_CLASSES, own) if coarse else bigram
        self.classes = classes
        usable = np.array([bool(piece) for piece in units.pieces])
        usable[units.end] = True
        groups = [part.table.group for part in parts]
        first, self.cells = joint_groups([~usable * 1, classes, *groups])
        self.usable, self.cell_classes = usable[first], classes[first]
        self.groups = [group[first] for group in groups]
        self._prior = table[:, self.cell_classes] * np.bincount(self.cells, self.shares)
        self.counts: Counts = {"rows": np.zeros_like(self._prior, np.float32)}
        for at, part in enumerate(parts):
            states, columns = part.table.next.shape
            self.counts[f"moves_{at}"] = np.zeros((states, columns + 1), np.float32)
            self.counts[f"logs_{at}"] = np.zeros((1, columns + 1), np.float32)
            self.counts[f"visits_{at}"] = np.zeros((states, len(table)), np.float32)
        shapes = [{name: a.shape for name, a in each.items()} for each in (counts, self.counts)]
        if shapes[0] == shapes[1]:
            self.counts = counts
        elif counts:
            warnings.warn(
                "the model's classes are not those that the run adapted to, so its draws will not "
                "be those of an unbroken run",
                stacklevel=2,
            )
        self.fit()

    def rows(self, prefixes: Sequence[Sequence[int]]) -> np.ndarray:
        """`Units.rows` under the bigram, which costs no pass."""
        before = [self.classes[prefix[-1]] if prefix else 0 for prefix in prefixes]
        within = self.shares / np.bincount(self.cells, self.shares)[self.cells]
        with np.errstate(divide="ignore"):
            return np.log((self.bigram[before][:, self.cells] * within).astype(np.float32))

    def observe(self, states: np.ndarray, classes: np.ndarray, masses: np.ndarray) -> None:
        """The model's probabilities of the cells, in these states (one for each part)."""
        np.add.at(self.counts["rows"], classes, masses)
        for at, own in enumerate(states.T):
            moves = masses @ self._members[at]
            np.add.at(self.counts[f"moves_{at}"], own, moves)
            self.counts[f"logs_{at}"] += np.log(moves + _FLOOR).sum(0)
            np.add.at(self.counts[f"visits_{at}"], (own, classes), 1)

    def fit(self) -> None:
        """Move B towards what was observed, after each class and in each state, and redo h."""
        rows = self.counts["rows"].astype(float)
        seen = rows.sum(1, keepdims=True)
        usual = _CLASS_PRIOR * self._prior.mean(0)
        prior = self._prior * (rows.sum(0) + usual) / (seen[:, 0] @ self._prior + usual)
        prior /= prior.sum(1, keepdims=True)
        self.bigram = (rows + _CLASS_PRIOR * prior) / (seen + _CLASS_PRIOR)
        self._scales = [self._rescaling(at) for at in range(len(self.parts))]
        self.values = [self._backward(at) for at in range(len(self.parts))]
        """For each part, h with the axes (state, class). The last state is `DEAD`."""
        self._find_demands(rows.sum(0))
        self._cached = lru_cache(4096)(partial(Lookahead._twists, weakref.proxy(self)))  # no cycle

    def interests(self, before: np.ndarray, masses: np.ndarray) -> np.ndarray:
        """A moving average of how far the needed columns' log-probabilities are above the usual."""
        excess = np.log(masses @ self._needed + _FLOOR) - self._usual_logs
        return _MEMORY * before + (1 - _MEMORY) * excess.clip(*_INTEREST_RANGE)

    def log_twists(self, states: tuple[int, ...], interests: np.ndarray) -> np.ndarray:
        """log h after each cell."""
        plain, needs = self._cached(states)
        return plain + needs @ (_INTEREST_POWER * (interests - _INTEREST_OFFSET))

    def log_value(self, states: Sequence[int], last: int) -> float:
        pairs = zip(self.parts, self.values, states, strict=True)
        return sum(part.power * np.log(values[state, last]) for part, values, state in pairs)

    def after(self, at: int, states: np.ndarray) -> np.ndarray:
        """A part's h after each cell, with the axes (state, cell)."""
        return self._after(at, self.values[at], states)

    def _find_demands(self, masses: np.ndarray) -> None:
        """There are none until something has been observed."""
        self._demands, members, logs = [], [np.zeros((len(masses), 0))], [np.zeros(0)]
        for at, part in enumerate(self.parts if masses.any() else ()):
            chances = self._scales[at] * (masses @ self._members[at])
            wanted, counts = demands(part.table, chances / chances.sum(1, keepdims=True))
            self._demands.append(part.power * counts)
            members.append(self._members[at][:, wanted])
            logs.append(self.counts[f"logs_{at}"][0, wanted] / self.counts[f"visits_{at}"].sum())
        self._needed, self._usual_logs = np.hstack(members), np.concatenate(logs)
        self.no_interest = np.full(len(self._usual_logs), _INTEREST_OFFSET)

    def _twists(self, states: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """After each cell: log h, and how many of each needed column are still to come."""
        total, possible = np.zeros(len(self.usable)), self.usable.copy()
        for at, (part, state) in enumerate(zip(self.parts, states, strict=True)):
            after = self.after(at, np.array([state]))[0]
            total += part.power * np.log(np.maximum(after, _FLOOR))
            possible &= after > 0
        pairs = zip(self.parts, self.groups, self._demands, states, strict=False)
        needs = [counts[part.table.next[state, group]] for part, group, counts, state in pairs]
        stacked = np.hstack([np.zeros((len(total), 0)), *needs])
        stacked[0] = 0
        return np.where(possible, total, -np.inf), stacked

    def _after(self, at: int, values: np.ndarray, states: np.ndarray) -> np.ndarray:
        table = self.parts[at].table
        after = values[table.next[states][:, self.groups[at]], self.cell_classes] * self.usable
        after[:, 0] = table.accepts[states]
        return after

    def _columns(self, at: int) -> np.ndarray:
        """Each cell's column in a part's table. The end has one more."""
        return np.append(self.parts[at].table.next.shape[1], self.groups[at][1:])

    @cached_property
    def _members(self) -> list[np.ndarray]:
        """For each part, whether each cell is in each column."""
        each = map(self._columns, range(len(self.parts)))
        return [(own[:, None] == np.arange(own[0] + 1)).astype(np.float32) for own in each]

    def _rescaling(self, at: int) -> np.ndarray:
        """How much likelier each column is in each state than B says, by proportional fitting."""
        moves, visits = self.counts[f"moves_{at}"], self.counts[f"visits_{at}"]
        scales = np.ones(moves.shape)
        if not visits.any():
            return scales
        expected = visits @ (self.bigram @ self._members[at])
        prior = _STATE_PRIOR * expected.sum(0) / visits.sum() + _FLOOR
        for feature in self.parts[at].features * _FITS:
            sums = np.zeros((2, feature.max() + 1, len(prior)))
            np.add.at(sums[0], feature, moves)
            np.add.at(sums[1], feature, expected * scales)
            scales *= ((sums[0] + prior) / (sums[1] + prior))[feature]
        return scales

    def _backward(self, at: int) -> np.ndarray:
        table, scales, columns = self.parts[at].table, self._scales[at], self._columns(at)
        values = np.zeros((len(table.states) + 1, len(self.bigram)))
        rescaled = (scales != 1).any()
        for states, loops in _levels(table):
            scale = scales[states][:, columns]
            totals = scale @ self.bigram.T if rescaled else 1
            values[states] = _FLOOR
            for _ in range(min(_MAX_ROUNDS, 30 + len(states)) if loops else 1):
                old = values[states]
                new = (scale * self._after(at, values, states)) @ self.bigram.T / totals
                values[states] = new = np.maximum(new, _FLOOR)
                if (new - old <= _SETTLED * new).all():
                    break
        return values


def _levels(table: Table) -> Iterator[tuple[np.ndarray, bool]]:
    """The live states in batches that lead only to earlier ones, and whether to their own too."""
    from scipy.sparse.csgraph import connected_components  # slow to import, and no job needs it

    count, labels = connected_components(table.graph, connection="strong")
    live = table.live[:-1]
    sources, targets = table.graph.nonzero()
    sources, targets = labels[sources[live[targets]]], labels[targets[live[targets]]]
    loops = np.zeros(count, bool)
    loops[sources[sources == targets]] = True
    sources, targets = sources[sources != targets], targets[sources != targets]
    left = np.zeros(count, bool)
    left[labels[live]] = True
    while left.any():
        ready = left.copy()
        ready[sources[left[targets]]] = False
        yield np.flatnonzero(ready[labels]), bool(loops[ready].any())
        left &= ~ready


def _spellings(units: Units, words: Sequence[str]) -> Iterator[tuple[int, ...]]:
    if isinstance(units, Subwords):
        return (tokens for word in words for tokens in sorted(units.spellings(word)) if tokens)
    known = frozenset(units.pieces)
    return iter(units.encode([(word,) for word in words if word in known]))
