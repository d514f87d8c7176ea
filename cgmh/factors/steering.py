"""A target's factors, as they judge a text that a search writes one unit at a time."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from cgmh.factors.automaton import Automaton, Preference, steering
from cgmh.factors.counting import WordScore
from cgmh.factors.lifting import LOST
from cgmh.factors.lookahead import Lookahead
from cgmh.factors.reach import Reach
from cgmh.factors.tables import DEAD
from cgmh.factors.target import BoundTarget
from cgmh.lm.units import Prefix, Subwords
from cgmh.text.words import BROKEN_CHARACTER, Words, split

_DOUBT = 5.0  # nats, for a prefix that is outside the tables or is not spelt canonically


class _Read(NamedTuple):
    """Where the automata that have gains are, after some words."""

    states: tuple[Hashable, ...]
    gain: float = 0.0
    words: int = 0


class _Place(NamedTuple):
    states: tuple[int, ...]
    """One for each part of the lookahead."""
    before: _Read
    """Up to the last space."""
    ended: _Read | None
    """If the last word is complete."""
    canonical: bool = True


class TargetSteering:
    """Hard automata steer through the lookahead's tables. Gains are read from the words, and any
    other factor sees only a finished text. Each of `ends` stands for the lookahead's end.

    If it is to be `sure`, it rules out every unit after which the parts cannot end together.
    """

    def __init__(
        self, bound: BoundTarget, lookahead: Lookahead, ends: Collection[int], sure: bool = False
    ) -> None:
        reach = Reach(lookahead) if sure and len(lookahead.parts) > 1 else None
        self._bound, self._lookahead, self._units = bound, lookahead, lookahead.units
        self._readers = readers = [*_readers(bound)]
        first = _Read(tuple(reader.start for _, reader in self._readers))
        self._places: dict[Prefix, _Place | None] = {
            (): _Place((0,) * len(lookahead.parts), first, first)
        }
        self._cells = lookahead.cells.copy()
        self._cells[[end for end in ends if end < len(self._cells)]] = 0
        self._farthest = max(
            part.table.distances[part.table.live].max(initial=0) for part in lookahead.parts
        )
        # Neither refers to `self`: a cycle would keep the model's cached tokens after the search.
        self._log_twists = lru_cache(4096)(partial(_twists, lookahead, reach))
        self._symbols = lru_cache(None)(lambda word: [r.symbol(word) for _, r in readers])

    @cached_property
    def rewards(self) -> np.ndarray:
        """What each unit would gain as a whole word, where a `WordScore` favours it."""
        scores = np.zeros(len(self._units.pieces), np.float32)
        lexicon = self._bound.lexicon
        for weight, own in self._bound.word_scores():
            if (table := weight * np.nan_to_num(own, neginf=0)).max() > 0:
                scores += table[[lexicon.ids.get(piece.strip(), 0) for piece in self._units.pieces]]
        return scores.clip(0)

    def log_h(self, tokens: Prefix, left: int) -> np.ndarray:
        lookahead, states = self._lookahead, self.state(tokens)
        if LOST in states:
            log_h = np.where(lookahead.usable, self._lost_value(tokens), -np.inf)
        else:
            log_h = self._log_twists(states).copy()
            if left <= self._farthest:
                log_h[1:][self._distances(states)[1:] >= left] = -np.inf
            if left == 1:
                log_h[log_h > -np.inf] = 0
        if not tokens:
            log_h[0] = -np.inf
        return log_h.astype(np.float32).take(self._cells)

    def gain(self, tokens: Prefix) -> float:
        if tokens not in self._places:
            self._places[tokens] = self._place(tokens)
        if (place := self._places[tokens]) is None:
            return -np.inf
        return (place.ended or place.before).gain - _DOUBT * (not place.canonical)

    def final_gain(self, tokens: Prefix) -> float:
        place, (words,) = self._places[tokens], self._units.decode([tokens])
        if not (place and place.ended and words) or BROKEN_CHARACTER in words[-1]:
            return -np.inf
        pairs = zip(self._readers, place.ended.states, strict=True)
        last = sum(weight * reader.last_gain(state) for (weight, reader), state in pairs)
        return place.ended.gain + last if self._bound.allows(words) else -np.inf

    def state(self, tokens: Prefix) -> tuple[int, ...]:
        return self._places[tokens].states  # type: ignore[union-attr]

    def units_needed(self, tokens: Prefix) -> float:
        """Enough to end, if the parts can be met one after another. Outside the tables it is 0."""
        pairs = zip(self._lookahead.parts, self.state(tokens), strict=True)
        return sum(part.table.distances[state] for part, state in pairs if state >= 0)

    def observe(self, prefixes: Sequence[Prefix], rows: np.ndarray) -> None:
        """Show the lookahead the model's log-probabilities after these prefixes."""
        lookahead, size = self._lookahead, min(rows.shape[1], len(self._cells))
        for tokens, row in zip(prefixes, rows, strict=True):
            if LOST not in (states := self.state(tokens)):
                masses = np.bincount(self._cells[:size], np.exp(row[:size]), len(lookahead.usable))
                last = lookahead.classes[tokens[-1]] if tokens else 0
                lookahead.observe(np.array([states]), np.array([last]), masses[None])

    def _place(self, tokens: Prefix) -> _Place | None:
        units, parent, unit = self._units, self._places[tokens[:-1]], tokens[-1]
        if parent is None or unit >= len(units.pieces) or not (piece := units.pieces[unit]):
            return None
        opens = plain = canonical = True
        words: Words = (piece,)
        if isinstance(units, Subwords):
            opens = piece[0] == " "
            plain = opens and piece[1:].isalpha() and LOST not in parent.states
            words, canonical = (piece[1:],), parent.canonical
        pairs = zip(self._lookahead.parts, parent.states, strict=True)
        if plain:  # for a whole word the tables make no guess
            states = tuple(int(p.table.next[state, p.table.group[unit]]) for p, state in pairs)
        else:
            (text,) = units.texts([tokens])  # type: ignore[attr-defined]
            if BROKEN_CHARACTER in text.rstrip(BROKEN_CHARACTER):
                return None
            states = tuple(part.locate(tokens, text) for part, _ in pairs)
            words = split(text.rpartition(" ")[2])
            (canonical,) = units.are_canonical([tokens])  # type: ignore[attr-defined]
        before = parent.ended if opens else parent.before
        if (
            before is None
            or before.words + len(words) > self._bound.max_length
            or self._stuck(states)
        ):
            return None
        return _Place(states, before, self._read(before, words), canonical)

    def _stuck(self, states: tuple[int, ...]) -> bool:
        """Each part may be able to go on, and yet no unit suit them all."""
        if min(states) < 0:
            return DEAD in states
        return self._log_twists(states).max() == -np.inf

    def _read(self, read: _Read, words: Words) -> _Read | None:
        states, gain = [*read.states], read.gain
        for word in words:
            for at, symbol in enumerate(self._symbols(word)):
                weight, reader = self._readers[at]
                if (own := reader.gain(states[at], symbol)) == -np.inf:
                    return None
                gain += weight * own
                states[at] = reader.step(states[at], symbol)
                if states[at] is None:
                    return None
        return _Read(tuple(states), gain, read.words + len(words))

    def _distances(self, states: tuple[int, ...]) -> np.ndarray:
        """After each cell, the fewest units that are still needed."""
        each = zip(self._lookahead.parts, self._lookahead.groups, states, strict=True)
        return np.max([p.table.distances[p.table.next[s, group]] for p, group, s in each], 0)

    def _lost_value(self, tokens: Prefix) -> float:
        while LOST in self.state(tokens):
            tokens = tokens[:-1]
        last = self._lookahead.classes[tokens[-1]] if tokens else 0
        return self._lookahead.log_value(self.state(tokens), last) - _DOUBT


def _twists(lookahead: Lookahead, reach: Reach | None, states: tuple[int, ...]) -> np.ndarray:
    log_h = lookahead.log_twists(states, lookahead.no_interest)
    return np.where(reach.cells(states), log_h, -np.inf) if reach else log_h


class _WordGains(Preference):
    def __init__(self, factor: WordScore) -> None:
        self._factor = factor

    def symbol(self, item: str) -> float:
        return float(self._factor.of_word(item))

    def step(self, state: int, symbol: float) -> int:
        return state

    def gain(self, state: int, symbol: float) -> float:
        return symbol


def _readers(bound: BoundTarget) -> Iterator[tuple[float, Any]]:
    """The automata of words that have gains, with their factors' weights."""
    for factor in bound.target.factors:
        own = [factor] if isinstance(factor, Preference) else steering(factor, bound.lm)
        for automaton in [_WordGains(factor)] if isinstance(factor, WordScore) else own:
            if automaton.reads == "words" and type(automaton).gain is not Automaton.gain:
                yield factor.weight, automaton
