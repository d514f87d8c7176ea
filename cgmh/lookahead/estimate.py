"""How promising each next unit is: h, from a backward pass over the automata under a class bigram.

Units of one class that move every automaton alike are one cell, and h is worked out for cells.

A bigram cannot tell a text about pets from one about tax, but the model can. So a sampler also
scales h by the model's recent interest in the rare units that are still needed.
"""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from cgmh.automata.products import Products
from cgmh.automata.reach import Reach, States
from cgmh.automata.tables import DEAD, joint_groups
from cgmh.lm.bigram import ClassBigram, flat_bigram
from cgmh.lm.units import Subwords, Units
from cgmh.lookahead.backward import FLOOR, backward
from cgmh.lookahead.expected_uses import expected_uses
from cgmh.lookahead.fragments import Outcomes, outcomes

Counts = dict[str, np.ndarray]

_CLASS_PRIOR, _STATE_PRIOR = 8.0, 4.0  # in rows of the model
_FITS = 2
_FEW_CLASSES = 96
_CHARACTER_SHARE = 1e-6  # of its class, for a character that is written byte by byte
_MEMORY = 0.6  # of interest, from one unit to the next
_INTEREST_RANGE = -3.0, 6.0  # nats about the mean
_INTEREST_POWER, _INTEREST_OFFSET = 0.55, 0.5  # the offset keeps the scale's mean near 1


class Lookahead:
    """Cell 0 is the end, and each fragment of a character has a cell to itself. The cells from
    `size` on have no unit of the model's: they are those of the alphabet's characters.

    `counts` holds all that it has learnt of the request's own model. `word_score` is what a word
    adds to a text's score. A named word's cost counts in h, or a search would put that word off.
    """

    def __init__(
        self,
        products: Products,
        counts: Counts,
        few_classes: bool = False,
        flat: bool = False,
        word_score: Callable[[str], float] = lambda word: 0.0,
    ) -> None:
        self.products, self.parts = products, products.parts
        self.units = units = products.units
        self.named = [*_spellings(units, products.named)]
        own = sorted({tokens[at] for tokens in self.named for at in (0, -1)} - {units.end})[:256]
        bigram = flat_bigram(len(units.pieces), units.end) if flat else units.bigram(own)
        if few_classes and isinstance(units, Subwords):
            bigram = bigram.coarsened(_FEW_CLASSES, own)
        self.classes, self.flat = bigram.classes, flat
        self._make_cells(bigram)
        self._discounts = np.ones(len(self.cell_classes))
        for unit in (unit for unit in own if (unit,) in self.named):
            score = word_score(units.pieces[unit].strip())
            self._discounts[self.cells[unit]] = np.exp(np.clip(score, -100, 0))
        self._outcomes: dict[bytes, Outcomes] = {}
        self._shapes = {"rows": self._prior.shape}
        for at, part in enumerate(self.parts):
            states, columns = part.table.next.shape
            self._shapes[f"moves_{at}"] = states, columns + 1
            self._shapes[f"logs_{at}"] = 1, columns + 1
            self._shapes[f"visits_{at}"] = states, len(bigram.table)
        fits = self._shapes == {name: array.shape for name, array in counts.items()}
        if counts and not fits:
            warnings.warn(
                "the lookahead is not the one that the run adapted, so its draws will not be those "
                "of an unbroken run",
                stacklevel=2,
            )
        self.counts = counts if fits else {}
        self.fit()

    def _make_cells(self, bigram: ClassBigram) -> None:
        units, count = self.units, len(self.units.pieces)
        groups = [part.table.group for part in self.parts]
        spelt = len(groups[0]) - count
        like = max(units.fragments, key=lambda token: bigram.shares[token], default=0)
        classes = np.append(bigram.classes, np.full(spelt, bigram.classes[like]))
        shares = np.append(bigram.shares, np.full(spelt, _CHARACTER_SHARE))
        roles = np.append(~self.products.script.spellings[0].usable, np.full(spelt, 2 + count))
        roles[[*units.fragments]] = 2 + np.arange(len(units.fragments))
        roles[units.end] = 0
        first, cells = joint_groups([roles, classes, *groups])
        self.cells, self._character_cells = cells[:count], cells[count:]
        self.size = int(self.cells.max()) + 1
        self.usable, self.cell_classes = roles[first][: self.size] != 1, classes[first]
        self.groups = [group[first] for group in groups]
        self._prior = bigram.table[:, self.cell_classes] * np.bincount(cells, shares)

    def log_h(
        self, states: States, begun: bytes, left: float = math.inf, reach: Reach | None = None
    ) -> np.ndarray:
        """After each cell, where the parts are in these states and a character is `begun`.

        It is −∞ where the text could not end within `left` tokens, or where `reach` says so.
        """
        if begun not in self._outcomes:
            kinds = self._character_cells
            self._outcomes[begun] = outcomes(self.units, self.products.alphabet, kinds, begun)
        tokens, characters, missing = self._outcomes[begun]
        whole, paths = 0 if begun else self.size, np.append(self._character_cells, 0)[characters]
        following = np.empty((len(states), whole + len(tokens)), int)
        for row, part, group, state in zip(following, self.parts, self.groups, states, strict=True):
            row[:whole], ends = part.table.next[state, group[:whole]], np.full(len(tokens), state)
            for cells in paths:
                ends = np.where(
                    (cells > 0) & (ends != DEAD), part.table.next[ends, group[cells]], ends
                )
            row[whole:] = ends
        classes = np.append(self.cell_classes[:whole], self.classes[tokens])
        log_h: Any = sum(v[own, classes] for v, own in zip(self.log_values, following, strict=True))
        if left <= self.max_distance:
            each = zip(self.parts, following, strict=True)
            needed = np.max([part.table.distances[own] for part, own in each], 0)
            log_h[needed + np.pad(missing, (whole, 0)) >= left] = -np.inf
        if reach:
            live = np.flatnonzero(log_h > -np.inf)
            dead = [not reach.is_alive(own) for own in map(tuple, following.T[live].tolist())]
            log_h[live[dead]] = -np.inf
        by_cell = np.append(log_h[:whole], np.full(self.size - whole, -np.inf))
        np.maximum.at(by_cell, self.cells[tokens], log_h[whole:])
        accept = all(part.table.accepts[own] for part, own in zip(self.parts, states, strict=True))
        by_cell[0] = 0 if accept and not begun else -np.inf
        return by_cell

    @cached_property
    def max_distance(self) -> float:
        """With more tokens left than this, every state that can end at all can end in time."""
        return 3 + max(part.table.distances[part.table.live].max() for part in self.parts)

    def log_value(self, states: States, last: int) -> float:
        """log h itself, after a unit of class `last`."""
        return sum(own[state, last] for own, state in zip(self.log_values, states, strict=True))

    def log_after(self, at: int) -> np.ndarray:
        """A part's term of log h after each cell, with the axes (state, cell)."""
        table = self.parts[at].table
        after = self.log_values[at][table.next[:, self.groups[at]], self.cell_classes]
        after[:, 0] = np.where(table.accepts, 0, -np.inf)
        return after

    def observe(self, states: np.ndarray, classes: np.ndarray, masses: np.ndarray) -> None:
        """The model's probabilities of the cells, in these states (one for each part)."""
        for name, shape in () if self.counts else self._shapes.items():
            self.counts[name] = np.zeros(shape, np.float32)
        np.add.at(self.counts["rows"][:, : self.size], classes, masses)
        for at, own in enumerate(states.T):
            moves = masses @ self._members[at][: self.size]
            np.add.at(self.counts[f"moves_{at}"], own, moves)
            self.counts[f"logs_{at}"] += np.log(moves + FLOOR).sum(0)
            np.add.at(self.counts[f"visits_{at}"], (own, classes), 1)

    def fit(self) -> None:
        """Move B towards what was observed, after each class and in each state, and redo h."""
        rows = self.counts.get("rows", np.zeros(self._prior.shape)).astype(float)
        seen = rows.sum(1, keepdims=True)
        usual = _CLASS_PRIOR * self._prior.mean(0) + FLOOR
        prior = self._prior * (rows.sum(0) + usual) / (seen[:, 0] @ self._prior + usual)
        prior /= prior.sum(1, keepdims=True)
        self.bigram = (rows + _CLASS_PRIOR * prior) / (seen + _CLASS_PRIOR)
        self.log_values: list[np.ndarray] = []
        """Each part's term of log h, with the axes (state, class). The last state is `DEAD`."""
        self._uses, needed, logs = [], [np.zeros((self.size, 0))], [np.zeros(0)]
        weights = self.bigram * self._discounts
        for at, part in enumerate(self.parts):
            scales = self._rescaling(at) if seen.any() else None
            own = backward(part.table, weights, self.cell_classes, self._columns(at), scales)
            self.log_values.append((part.power * np.log(own.clip(FLOOR))).astype(np.float32))
            self.log_values[-1][~part.table.live] = -np.inf
            if scales is not None:
                chances = scales * (rows.sum(0) @ self._members[at])
                wanted, uses = expected_uses(part.table, chances / chances.sum(1, keepdims=True))
                self._uses.append(part.power * uses)
                needed.append(self._members[at][: self.size, wanted])
                logs.append(self.counts[f"logs_{at}"][0, wanted] / seen.sum())
        self._needed, self._usual_logs = np.hstack(needed), np.concatenate(logs)
        self.no_interest = np.full(len(self._usual_logs), _INTEREST_OFFSET)

    def interests(self, before: np.ndarray, masses: np.ndarray) -> np.ndarray:
        """A moving average of how far the needed columns' log-probabilities are above the usual."""
        excess = np.log(masses @ self._needed + FLOOR) - self._usual_logs
        return _MEMORY * before + (1 - _MEMORY) * excess.clip(*_INTEREST_RANGE)

    def log_interest(self, states: States, interests: np.ndarray) -> np.ndarray:
        """What they add to log h after each cell, for the needed units that are still to come."""
        total, used = np.zeros(self.size), 0
        logs = _INTEREST_POWER * (interests - _INTEREST_OFFSET)
        for part, group, uses, state in zip(
            self.parts, self.groups, self._uses, states, strict=False
        ):
            own = uses[part.table.next[state]] @ logs[used : (used := used + uses.shape[1])]
            total[1:] += own[group[1 : self.size]]
        return total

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
        expected = visits @ (self.bigram @ self._members[at])
        prior = _STATE_PRIOR * expected.sum(0) / visits.sum() + FLOOR
        for feature in self.parts[at].features * _FITS:
            sums = np.zeros((2, feature.max() + 1, len(prior)))
            np.add.at(sums[0], feature, moves)
            np.add.at(sums[1], feature, expected * scales)
            scales *= ((sums[0] + prior) / (sums[1] + prior))[feature]
        return scales


def _spellings(units: Units, words: Sequence[str]) -> Iterator[tuple[int, ...]]:
    if isinstance(units, Subwords):
        return (tokens for word in words for tokens in sorted(units.spellings(word)) if tokens)
    known = frozenset(units.pieces)
    return iter(units.encode([(word,) for word in words if word in known]))
