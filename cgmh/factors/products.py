"""A target's automata as a few tables over a model's units, or the reason why none can end."""

import itertools
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cgmh.errors import InputError
from cgmh.factors.automaton import Automaton
from cgmh.factors.lifting import LOST, CharactersOverTokens, TokenWords, WordsOverTokens
from cgmh.factors.spelling import word_table
from cgmh.factors.tables import DEAD, MAX_STATES, Table, TooLarge, product
from cgmh.lm.base import LanguageModel
from cgmh.lm.units import Prefix, Subwords, Units

MAX_JOINT_STATES = 6000
_STATES_A_PART = 1500  # the product of the automata's own numbers of states
_WORTH_TRYING = 50_000
_QUICK_STATES = 160  # of automata of words, which are slow to lift to tokens


class Impossible(InputError):
    """No sentence meets all the constraints."""


class Room(Automaton):
    """The limit on words and marks that arrays set."""

    limits_length = True

    def __init__(self, most: int) -> None:
        self._most, self.name = most, f"max_length={most}"

    def longest(self) -> int:
        return self._most

    def symbol(self, item: str) -> str:
        return ""

    def step(self, state: int, symbol: str) -> int | None:
        return state + 1 if state < self._most else None

    def accepts(self, state: int) -> bool:
        return True


@dataclass
class _OverWords:
    table: Table

    def features(self) -> list[np.ndarray]:
        return [np.arange(len(self.table.states))]


@dataclass
class Part:
    """A product of automata. The lookahead is the product of its parts' own, each to a power."""

    table: Table
    components: Sequence[Any]
    power: int = 1

    @cached_property
    def features(self) -> list[np.ndarray]:
        """Ways to group the states, by which what is learnt of one carries over to others."""
        owns = zip(self.components, np.array(self.table.states).T, strict=True)
        return [feature[own] for component, own in owns for feature in component.features()]

    def locate(self, prefix: Prefix, text: str | None) -> int:
        """The state after the units. Tokens come with their text."""
        if text is None:
            state = 0
            for unit in prefix:
                if (state := self.table.next[state, self.table.group[unit]]) == DEAD:
                    break
            return int(state)
        owns = tuple(component.locate(prefix, text) for component in self.components)
        if DEAD in owns:
            return DEAD
        state = self.table.numbers.get(owns, LOST)
        return state if state != LOST and self.table.live[state] else LOST


class Products:
    """`factors` has each factor's automata by its name. `quick` makes more and smaller parts."""

    def __init__(
        self,
        factors: dict[str, Sequence[Automaton]],
        units: Units,
        lm: LanguageModel,
        quick: bool = False,
    ) -> None:
        self._units, self._lm = units, lm
        self._quick = quick and isinstance(units, Subwords)
        self._names = {id(a): name for name, automata in factors.items() for a in automata}
        self._automata = [a for automata in factors.values() for a in automata]
        self.named = [*dict.fromkeys(word for a in self._automata for word in a.words(lm))]
        self._tokens = TokenWords(units, self.named) if isinstance(units, Subwords) else None
        self._components: dict[int, Any] = {}

    def parts(self, implied: Mapping[str, Sequence[Automaton]] | None = None) -> list[Part]:
        """One if it is small enough. Otherwise each has the clock, which is divided out again.

        Parts may each be possible and yet clash, which what the factors have `implied` can show.

        Raises:
            Impossible: they accept no sentence.
            TooLarge: an automaton is too large by itself.
        """
        automata = self._automata
        if whole := self._whole(automata):
            self._check(whole, automata)
            return [whole]
        self._check_pairs(implied or {})
        clock = next((a for a in automata if a.limits_length), None)
        clocks = [] if clock is None else [clock]
        bundles: list[list[Automaton]] = [[]]
        for automaton in (a for a in automata if a is not clock):
            if bundles[-1] and not self._fits([*clocks, *bundles[-1], automaton], _STATES_A_PART):
                bundles.append([])
            bundles[-1].append(automaton)
        parts, timed = [], 0
        for bundle in bundles:
            part = self._whole([*clocks, *bundle])
            timed += part is not None
            parts.append(part or self._part(bundle, MAX_STATES))
            self._check(parts[-1], [*clocks, *bundle] if part else bundle)
        if clocks and timed != 1:
            parts.append(self._part(clocks, MAX_STATES))
            parts[-1].power = 1 - timed
        return parts

    def _check_pairs(self, implied: Mapping[str, Sequence[Automaton]]) -> None:
        for name, automata in implied.items():
            for own, other in itertools.product(automata, self._automata):
                self._names[id(own)] = name
                if self._names[id(other)] == name:
                    continue
                if self._tokens is not None and other.reads == "words":  # whole words are quicker
                    tables = [self._tokens.table(own), self._tokens.table(other)]
                    with suppress(TooLarge):
                        self._check(Part(product(name, tables, MAX_STATES), ()), [own, other])
                elif part := self._whole([own, other]):
                    self._check(part, [own, other])

    def _check(self, part: Part, automata: Sequence[Automaton]) -> None:
        if part.table.possible:
            return
        for name in reversed(self._listed(automata)):  # keep only the factors that the clash needs
            rest = [a for a in automata if self._names[id(a)] != name]
            if rest and (fewer := self._whole(rest)) and not fewer.table.possible:
                automata = rest
        *others, last = self._listed(automata)
        if others:
            raise Impossible(
                f"no sentence meets {', '.join(others)} and {last} together; loosen or drop one"
            )
        advice = "loosen it"
        if self._tokens is not None and automata[0].reads != "words":
            advice += ", or ask with Template for a character that takes several tokens"
        raise Impossible(f"no sentence that {self._lm.name} can write meets {last}; {advice}")

    def _listed(self, automata: Sequence[Automaton]) -> list[str]:
        return [*dict.fromkeys(self._names[id(automaton)] for automaton in automata)]

    def _whole(self, automata: Sequence[Automaton]) -> Part | None:
        if not self._fits(automata, _WORTH_TRYING):
            return None
        try:
            return self._part(automata, MAX_JOINT_STATES)
        except TooLarge:
            return None

    def _part(self, automata: Sequence[Automaton], most: int) -> Part:
        name, apart = " and ".join(self._listed(automata)), automata
        components: list[Any] = []
        if self._tokens is not None:
            apart = [a for a in automata if a.reads != "words"]
            of_words = [a for a in automata if a.reads == "words"]
            components.append(WordsOverTokens(name, of_words, self._tokens, self._lm, most))
        components += map(self._component, apart)
        return Part(product(name, [c.table for c in components], most), components)

    def _fits(self, automata: Sequence[Automaton], most: int) -> bool:
        """Over tokens, each named word that takes several has states of its own in every state."""
        slow = [a for a in automata if self._quick and a.reads == "words"]
        long = {word for a in slow for word in a.words(self._lm)} & self._long_words
        return self._size(automata) <= most and self._size(slow) * (1 + len(long)) <= _QUICK_STATES

    @cached_property
    def _long_words(self) -> set[str]:
        units: Any = self._units
        named = self.named if self._quick else ()
        return {word for word in named if max(map(len, units.spellings(word))) > 1}

    def _size(self, automata: Sequence[Automaton]) -> int:
        return math.prod(map(self._states, automata))

    def _states(self, automaton: Automaton) -> int:
        if self._tokens is not None and automaton.reads == "words":
            return len(self._tokens.table(automaton).states)
        states = self._component(automaton).table.states
        return len(states if automaton.reads == "words" else {own for _, own in states})

    def _component(self, automaton: Automaton) -> Any:
        if id(automaton) not in self._components:
            self._components[id(automaton)] = (
                CharactersOverTokens(automaton, self._units)
                if isinstance(self._units, Subwords)
                else _OverWords(word_table(automaton, self._units.pieces))
            )
        return self._components[id(automaton)]
