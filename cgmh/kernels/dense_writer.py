"""Proposing whole sentences from a model that gives every next unit's probability."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from cgmh.factors.lookahead import Lookahead
from cgmh.factors.tables import DEAD
from cgmh.lm.adapter import distinct_rows
from cgmh.lm.units import Prefix, Subwords
from cgmh.search.smc import FREE
from cgmh.text.lexicon import Lexicon

_MASKED = 0.05  # a proposal's share for plain masking, in case h is far out
_UNMASKED = 0.002  # and for the model alone, since a table over tokens is only a guess
_LOST_COST = 5.0  # nats of ψ
_MAX_RAMBLING = 3.0
_MIN_LOG_P = -80.0  # float32 holds its exponential
_BLOCK = 1 << 15  # numbers that stay in the processor's cache
_MAX_PLACES = 200_000


class _Place(NamedTuple):
    """Where a prefix has led."""

    states: tuple[int, ...]
    last: int
    """The class of its last unit."""
    canonical: bool
    """Whether its text would be spelt so. If not, its sentence most likely has weight zero."""
    cost: float
    """What its last unit added to `_rambling`."""


class DenseWriter:
    """q(w | prefix) ∝ p(w | prefix) · h(step(s, w), class(w)), and ψ is its normaliser.

    It is plain Python. All its particles' distinct prefixes go to the model in one batch.
    """

    def __init__(self, lookahead: Lookahead, lexicon: Lexicon) -> None:
        self.lookahead, self._lexicon, self._units = lookahead, lexicon, lookahead.units
        self.end, self.max_particles = self._units.end, self._units.max_prefixes
        self.learning = False
        self.sharpness = 1.0
        """The model's probabilities are raised to this power, to suit a target that is."""
        self._order = np.argsort(lookahead.cells, kind="stable")
        self._bounds = np.searchsorted(
            lookahead.cells[self._order], np.arange(len(lookahead.usable) + 1)
        )
        self._ranks = np.argsort(self._order)
        self._places: dict[Prefix, _Place] = {}

    def to_units(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Sentences as padded units, and whether each is one that it could write."""
        distinct, index = distinct_rows(ids)
        sentences = self._lexicon.decode(distinct)
        encoded, room = self._units.encode(sentences), self._units.room(ids.shape[1])
        units, writable = np.full((len(distinct), room + 1), self.end, np.int32), []
        for row, words, own, back in zip(
            units, sentences, encoded, self._units.decode(encoded), strict=True
        ):
            pieces = map(self._units.pieces.__getitem__, own)
            writable.append(back == words and len(own) <= room and all(pieces))
            row[: len(own) * writable[-1]] = own[: len(own) * writable[-1]]
        return units[index], np.array(writable)[index]

    def to_ids(self, units: np.ndarray, width: int) -> np.ndarray:
        """A row is left empty unless it is the canonical spelling of a sentence that fits."""
        distinct, index = distinct_rows(units)
        prefixes = self._prefixes(distinct)
        sentences = self._units.decode(prefixes)
        pairs = zip(sentences, prefixes, self._units.encode(sentences), strict=True)
        valid = [
            words if own == usual and len(words) <= width else () for words, own, usual in pairs
        ]
        return self._lexicon.encode(valid, width)[index]

    def start(self, units: np.ndarray, lengths: np.ndarray, conditional: bool) -> np.ndarray:
        self._interests, self._independent = self.lookahead.no_interest[None], conditional
        return np.zeros(len(units), int)

    def look(
        self, carry: np.ndarray, units: np.ndarray, lengths: np.ndarray, active: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The carry is each particle's row of the batch."""
        distinct, index = distinct_rows(
            np.column_stack([carry, units[:, : lengths.max() + 1]])[active]
        )
        prefixes = self._prefixes(distinct[:, 1:])
        alive = np.array([DEAD not in place.states for place in self._locate(prefixes)])
        twists = np.full(len(prefixes), -np.inf)
        if alive.any():
            twists[alive] = self.read(
                [*compress(prefixes, alive)], self._interests[distinct[alive, 0]]
            )
        rows, log_twists = np.zeros(len(units), int), np.zeros(len(units))
        rows[active], log_twists[active] = np.maximum(alive.cumsum() - 1, 0)[index], twists[index]
        self._any = bool(alive.any())
        return rows, log_twists

    def read(self, prefixes: Sequence[Prefix], interests: np.ndarray) -> np.ndarray:
        """Ask the model, and make the proposal after each prefix. Gives log ψ."""
        lookahead, places = self.lookahead, self._locate(prefixes)
        rows = self._units.rows(prefixes)
        if self.sharpness != 1:
            rows *= self.sharpness  # not normalised again, so that a sweep aims at p to that power
        masses = self._cell_masses(rows)
        states = np.array([place.states for place in places])
        found = (states >= 0).all(1)
        if self.learning:
            classes = np.array([place.last for place in places])
            lookahead.observe(states[found], classes[found], masses[found])

        allowed = np.tile(lookahead.usable, (len(prefixes), 1))
        allowed[:, 0] = [*map(bool, prefixes)]  # no sentence is empty
        self._interests = np.where(
            allowed[:, :1], lookahead.interests(interests, masses), interests
        )
        log_h = np.where(allowed, 0.0, -np.inf)
        for row in np.flatnonzero(found).tolist():
            log_h[row] += lookahead.log_twists(places[row].states, self._interests[row])
        top, may_end = log_h.max(1), found & (log_h[:, 0] > -np.inf)
        stuck = top == -np.inf
        log_h[stuck] = np.where(allowed[stuck], 0.0, -np.inf)
        steered = np.exp(log_h - np.where(stuck, 0, top)[:, None])
        unmasked = _UNMASKED * isinstance(self._units, Subwords)
        shares = 1 - _MASKED - unmasked, _MASKED, unmasked
        self._masses, self._tilts = masses, np.zeros_like(masses)
        for share, tilt in zip(shares, (steered, log_h > -np.inf, allowed), strict=True):
            self._tilts += share * tilt / (masses * tilt).sum(1, keepdims=True)
        twists = np.log((masses * steered).sum(1)) + top
        for row in np.flatnonzero((~found | stuck) & bool(unmasked)).tolist():
            twists[row] = self._lost_twist(prefixes[row])
        doubts = _LOST_COST * np.array([not place.canonical for place in places])
        self._costs = np.array([place.cost for place in places])
        # A finished particle has no ψ, so one that is most likely ruled out must pay as it ends.
        # Otherwise it would outweigh all that still have a rare word to come.
        self._end_costs = doubts + np.where(may_end, 0, _LOST_COST * found - twists.clip(-500, 0))
        return twists - self._costs - doubts

    def _cell_masses(self, rows: np.ndarray) -> np.ndarray:
        """It turns the rows into probabilities in place, in the order of the cells."""
        self._probs = rows = np.require(rows, np.float32, "W")
        masses, size = np.empty((len(rows), len(self._bounds) - 1)), _BLOCK // rows.shape[1] + 1
        for first in range(0, len(rows), size):
            block = rows[first : first + size]
            np.exp(np.maximum(block.take(self._order, 1, mode="clip"), _MIN_LOG_P), out=block)
            masses[first : first + size] = np.add.reduceat(block, self._bounds[:-1], 1)
        return masses

    def extend(
        self,
        key: np.random.Generator,
        carry: np.ndarray,
        units: np.ndarray,
        lengths: np.ndarray,
        forced: np.ndarray,
    ) -> tuple[np.ndarray, ...]:
        if not self._any:
            return carry, forced, np.zeros(len(carry)), np.zeros(len(carry))
        free = np.flatnonzero(forced == FREE)
        rows, points = carry[free], key.random((2, len(free)))
        if not self._independent:
            points[0] = _stratified(key, rows)
        sums = (self._masses * self._tilts).cumsum(1)[rows]
        cells = (sums[:, :-1] <= points[0, :, None] * sums[:, -1:]).sum(1)
        ranks, ends = self._bounds[cells], self._bounds[cells + 1]
        for at in np.flatnonzero(ends - ranks > 1).tolist():
            within = self._probs[rows[at], ranks[at] : ends[at]].cumsum(dtype=float)
            ranks[at] += np.searchsorted(within[:-1], points[1, at] * within[-1], "right")
        unit = forced.copy()
        unit[free] = self._order[ranks]
        log_p = np.log(self._probs[carry, self._ranks[unit]], dtype=float)
        log_q = log_p + np.log(self._tilts[carry, self.lookahead.cells[unit]])
        costs = self._costs[carry] + (unit == self.end) * self._end_costs[carry]
        return carry, unit, log_p - costs, log_q

    def _lost_twist(self, prefix: Prefix) -> float:
        """Outside the tables, a prefix is taken to be less promising than its last place within."""
        while min((place := self._locate([prefix])[0]).states) < 0 and prefix:
            prefix = prefix[:-1]
        return self.lookahead.log_value(place.states, place.last) - _LOST_COST

    def _locate(self, prefixes: Sequence[Prefix]) -> list[_Place]:
        if len(self._places) > _MAX_PLACES:
            self._places.clear()
        if new := [prefix for prefix in prefixes if prefix not in self._places]:
            units, texts, usual = self._units, [None] * len(new), [True] * len(new)
            if isinstance(units, Subwords):
                texts, usual = units.texts(new), units.are_canonical(new)  # type: ignore[assignment]
            for prefix, text, canonical in zip(new, texts, usual, strict=True):
                states = tuple(part.locate(prefix, text) for part in self.lookahead.parts)
                last = self.lookahead.classes[prefix[-1]] if prefix else 0
                cost = self._rambling(prefix) - self._rambling(prefix[:-1]) if text else 0.0
                self._places[prefix] = _Place(states, last, canonical, cost)
        return [self._places[prefix] for prefix in prefixes]

    def _rambling(self, prefix: Prefix) -> float:
        """Nats taken off p while a sweep lasts, for many more tokens than words. The final weights
        give them back. Without this, one endless address keeps all the other particles waiting.
        """
        words = sum(self._units.pieces[token][:1] == " " for token in prefix)
        return min(max(len(prefix) - 2 * words - 12, 0) / 2, _MAX_RAMBLING)

    def _prefixes(self, units: np.ndarray) -> list[Prefix]:
        lengths = (units != self.end).sum(1).tolist()
        rows = units[:, : max(lengths)].tolist()
        return [tuple(row[:length]) for row, length in zip(rows, lengths, strict=True)]


def _stratified(rng: np.random.Generator, rows: np.ndarray) -> np.ndarray:
    """A uniform point for each. The n that share a row get one from each n-th of the range."""
    order, counts = np.lexsort((rng.random(len(rows)), rows)), np.bincount(rows)
    places = np.argsort(order) - (counts.cumsum() - counts)[rows]
    return (places + rng.random(len(counts))[rows]) / counts[rows]
