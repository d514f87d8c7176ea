"""A target's automata as a few tables over a model's units, or the reason why none can end."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cgmh.automata.alphabet import Alphabet
from cgmh.automata.lifting import WordsOverTokens
from cgmh.automata.reach import Reach
from cgmh.automata.spelling import (
    Automaton,
    Script,
    Spellings,
    item_table,
    token_spacing,
    word_script,
)
from cgmh.automata.tables import MAX_STATES, Table, TooLarge, product
from cgmh.errors import InputError
from cgmh.lm.base import LanguageModel
from cgmh.lm.units import Subwords, Units

MAX_JOINT_STATES = 6000
_MAX_TIMED_STATES = 40_000  # of one automaton with the one that limits the length
_MAX_VISITS = 5000  # of states, in looking for a clash between parts: about a second


class Impossible(InputError):
    """No text meets all the constraints."""


class Component:
    """One automaton, with its table and the name of its factor."""

    def __init__(
        self, name: str, automaton: Automaton, units: Units, script: Script, lm: LanguageModel
    ) -> None:
        self.name, self.automaton, self._lifted = name, automaton, None
        if automaton.reads != "words":
            self.table = script.table(automaton)
        elif isinstance(units, Subwords):
            self._lifted = WordsOverTokens(automaton, [*automaton.words(lm)], units, script)
            self.table = self._lifted.table
        else:
            self.table = item_table(automaton, units.pieces)

    def locate(self, state: Hashable, mode: Hashable, chunk: str) -> int | None:
        """The table's state for the automaton's own, if it has one. `chunk` is a word begun."""
        if self._lifted:
            return self._lifted.locate(state, chunk)
        return self.table.numbers.get(state if self.automaton.reads == "words" else (mode, state))


@dataclass
class Part:
    """A product of automata. The lookahead is the product of its parts' own, each to a power."""

    components: Sequence[Component]
    table: Table
    power: int = 1

    @cached_property
    def features(self) -> list[np.ndarray]:
        """Ways to group the states, by which what is learnt of one carries over to others."""
        return [*np.array(self.table.states).T]


class Products:
    """The tables' units are the model's and then, if it writes bytes, the `alphabet`'s characters,
    which stand for all that it would write so.

    Raises:
        Impossible: the automata accept no text.
        TooLarge: one is too large by itself.
    """

    def __init__(
        self,
        automata: Sequence[tuple[str, Automaton]],
        implied: Sequence[tuple[str, Automaton]],
        units: Units,
        lm: LanguageModel,
        max_states: int,
    ) -> None:
        self.units, self._lm, self._max_states = units, lm, max_states
        self.named = [*dict.fromkeys(word for _, own in automata for word in own.words(lm))]
        named = [*"".join(self.named), *(c for _, own in automata for c in own.named_characters())]
        self.alphabet = Alphabet(named) if units.fragments else None
        self.script = self._script()
        self.components = [Component(*own, units, self.script, lm) for own in automata]
        self.parts = self._parts(self.components)
        if not _is_possible(self.parts):
            raise self._clash(self.components)
        clocks = [own for own in self.components if own.automaton.limits_length]
        for own in implied if clocks and len(self.parts) > 1 else ():
            pair = [Component(*own, units, self.script, lm), clocks[0]]
            if not _is_possible(self._parts(pair)):
                raise self._clash(pair)

    def _script(self) -> Script:
        units: Any = self.units
        if not isinstance(units, Subwords):
            return word_script(units.pieces, units.kept)
        spacing = token_spacing(units.spaced_start)
        if "spellings" not in units.kept:
            units.kept["spellings"] = Spellings(units.pieces, spacing)
        if self.alphabet is None:
            return Script([units.kept["spellings"]], spacing)
        spelt = [
            "" if c == "\n" and not self._lm.multiline else c for c in self.alphabet.characters
        ]
        sizes = [len(c.encode(errors="surrogatepass")) for c in self.alphabet.characters]
        lengths = np.append(np.ones(len(units.pieces)), sizes).astype(np.int32)
        return Script([units.kept["spellings"], Spellings(spelt, spacing)], spacing, lengths)

    def _parts(self, components: Sequence[Component]) -> list[Part]:
        """As few as fit. Each has the automaton that limits the length, which is divided out again.

        That tells each other automaton how much time it has.
        """
        clock = [own for own in components if own.automaton.limits_length][:1]
        parts: list[Part] = []
        for own in (own for own in components if own not in clock):
            with suppress(TooLarge):
                if parts and 2 * len(parts[-1].table.states) <= self._max_states:
                    parts[-1] = _part([*parts[-1].components, own], self._max_states)
                    continue
            try:
                parts.append(_part([*clock, own], _MAX_TIMED_STATES))
            except TooLarge:
                parts.append(_part([own], 4 * MAX_STATES))
        timed = sum(part.components[0] in clock for part in parts)
        if clock and timed != 1:
            parts.append(_part(clock, 4 * MAX_STATES))
            parts[-1].power = 1 - timed
        return parts

    def _clash(self, components: Sequence[Component]) -> Impossible:
        for name in reversed(_names(components)):  # keep only the factors that the clash needs
            rest = [own for own in components if own.name != name]
            if rest and not _is_possible(self._parts(rest)):
                components = rest
        *others, last = _names(components)
        if others:
            return Impossible(
                f"no text meets {', '.join(others)} and {last} together; loosen or drop one"
            )
        named = {c for own in components for c in own.automaton.named_characters()}
        advice = "loosen it"
        if not self.alphabet and (lacked := sorted(named - {*self.script.alphabet})):
            advice = f"it cannot write {', '.join(map(repr, lacked[:10]))}, so give another model"
        return Impossible(f"no text that {self._lm.name} can write meets {last}; {advice}")


def locate(parts: Sequence[Part], states: Mapping[Component, int | None]) -> tuple[int, ...] | None:
    """Each part's state, from its components' own. None if any is outside its table."""
    found = [part.table.numbers.get(tuple(map(states.get, part.components))) for part in parts]
    return None if None in found else tuple(found)  # type: ignore[arg-type]


def _part(components: Sequence[Component], max_states: int) -> Part:
    tables = [own.table for own in components]
    return Part(components, product(" and ".join(_names(components)), tables, max_states))


def _is_possible(parts: Sequence[Part]) -> bool:
    tables = [part.table for part in parts]
    if not all(table.possible for table in tables):
        return False
    return len(tables) == 1 or Reach(tables, _MAX_VISITS).is_alive((0,) * len(tables))


def _names(components: Sequence[Component]) -> list[str]:
    return [*dict.fromkeys(own.name for own in components)]
