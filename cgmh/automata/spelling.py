"""An automaton of characters, as a table over the units that a model writes."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cgmh.automata.alphabet import code_points
from cgmh.automata.tables import DEAD, Table, TooLarge, joint_groups, numbered, tabulate
from cgmh.text.rendering import START, space_before, spacing_kind

_MAX_ENTRIES = 30_000_000
_EMPTY = object()

Automaton = Any
"""`cgmh.Automaton`, which is built on this package."""


def item_table(automaton: Automaton, items: Sequence[str], gains: bool = False) -> Table:
    """Over the words or characters that it reads. An empty one is dead."""

    def step(state: Any, symbol: Any) -> Hashable | None:
        return None if symbol is _EMPTY else automaton.step(state, symbol)

    def gain(state: Any, symbol: Any) -> float:
        return 0.0 if symbol is _EMPTY else automaton.gain(state, symbol)

    symbol, own = (
        automaton.symbol,
        (automaton.factor_name, automaton.start, step, automaton.accepts),
    )
    return tabulate(*own, [symbol(i) if i else _EMPTY for i in items], gain if gains else None)


@dataclass(frozen=True)
class Spacing:
    """What comes before a unit depends on its kind, and on a mode that earlier units have set."""

    start: Hashable
    split: Callable[[str], tuple[Hashable, str]]
    """A unit's text, as its kind and what follows any space."""
    before: Callable[[Any, Any], tuple[str, Hashable]]
    """From the mode and the kind, to the space and the next mode."""

    def write(self, mode: Hashable, piece: str) -> tuple[str, Hashable]:
        kind, bare = self.split(piece)
        space, mode = self.before(mode, kind)
        return space + bare, mode


WORD_SPACING = Spacing(START, lambda word: (spacing_kind(word), word), space_before)


def token_spacing(spaced_start: bool) -> Spacing:
    """The mode is whether a space would only part the text from its prompt, and so not count."""
    return Spacing(
        spaced_start,
        lambda piece: (piece[:1] == " ", piece.removeprefix(" ")),
        lambda dropped, spaced: (" " * (spaced and not dropped), False),
    )


class Spellings:
    """Units' texts as arrays, so that an automaton can read them all at once."""

    def __init__(self, pieces: Sequence[str], spacing: Spacing) -> None:
        self.pieces = pieces
        kinds, texts = zip(*map(spacing.split, pieces), strict=True)
        self.kinds, self.kind_of = numbered(kinds)
        self.usable = np.array([*map(bool, pieces)])
        codes, characters = np.unique(code_points("".join(texts)), return_inverse=True)
        self.alphabet = [*map(chr, codes)]
        lengths = np.array([*map(len, texts)])
        self.order = np.argsort(-lengths, kind="stable")
        starts = (lengths.cumsum() - lengths)[self.order]
        self.layers = [characters[starts[: (lengths > n).sum()] + n] for n in range(lengths.max())]
        """The n-th character of each text that has one, the longest texts first."""


class _Effects:
    """A text's effect is the state and the gain to which it takes each state. Few texts differ."""

    def __init__(self, name: str, table: Table) -> None:
        self._name, self._columns = name, table.next.shape[1]
        self.next = np.vstack([table.next, np.full_like(table.next[0], DEAD)])
        self.gains = np.vstack([table.gains, np.zeros_like(table.gains[0])])
        self.maps = [np.append(np.arange(len(table.states)), DEAD).astype(np.int32)]
        self.totals = [self.gains[:, 0] * 0]
        self._known: dict[bytes, int] = {}
        self._longer = np.full(self._columns, -1)  # by effect and column

    def of(self, spellings: Spellings, columns: np.ndarray) -> np.ndarray:
        effects = np.zeros(len(spellings.order), int)
        for layer in spellings.layers:
            keys = effects[: len(layer)] * self._columns + columns[layer]
            if (unknown := keys[self._longer[keys] < 0]).size:
                self._add(np.unique(unknown))
            effects[: len(layer)] = self._longer[keys]
        effects[spellings.order] = effects.copy()
        return effects

    def _add(self, keys: np.ndarray) -> None:
        for key in keys.tolist():
            effect, column = divmod(key, self._columns)
            states = self.maps[effect]
            new = self.next[states, column], self.totals[effect] + self.gains[states, column]
            self._longer[key] = self._known.setdefault(b"".join(new), len(self.maps))
            if self._longer[key] == len(self.maps):
                self.maps.append(new[0])
                self.totals.append(new[1])
                if len(self.maps) * len(self.next) > _MAX_ENTRIES:
                    raise TooLarge(f"{self._name} tells too many words apart; loosen it")
        room = len(self.maps) * self._columns - len(self._longer)
        self._longer = np.append(self._longer, np.full(room, -1))


@dataclass(frozen=True)
class Script:
    """All that a model can write. `lengths` is as in `Table`."""

    spellings: Sequence[Spellings]
    spacing: Spacing
    lengths: Any = 1

    @cached_property
    def alphabet(self) -> list[str]:
        return [" ", *(character for own in self.spellings for character in own.alphabet)]

    @cached_property
    def _kinds(self) -> tuple[list[Any], np.ndarray]:
        """The kinds of spacing, and each unit's: 0 if no text has it, and otherwise from 1."""
        kinds, _ = numbered(kind for own in self.spellings for kind in own.kinds)
        each = ((own, np.array([*map(kinds.index, own.kinds)]) + 1) for own in self.spellings)
        return kinds, np.concatenate([numbers[own.kind_of] * own.usable for own, numbers in each])

    def table(self, automaton: Automaton, gains: bool = False) -> Table:
        """A state is a mode of the spacing, and one of the automaton's."""
        own, (kinds, kind_of) = item_table(automaton, self.alphabet, gains), self._kinds
        effects, sizes = (
            _Effects(automaton.factor_name, own),
            [len(s.alphabet) for s in self.spellings],
        )
        (space,), *columns = np.split(own.group, np.cumsum([1, *sizes[:-1]]))
        effect_of = np.concatenate([*map(effects.of, self.spellings, columns)])
        first, group = joint_groups([kind_of, effect_of])
        maps = np.stack([effects.maps[effect] for effect in effect_of[first]], 1)
        totals = np.stack([effects.totals[effect] for effect in effect_of[first]], 1)

        before = self.spacing.before
        modes = tabulate("", self.spacing.start, lambda m, k: before(m, k)[1], bool, kinds)
        count, kind, every = len(own.states), kind_of[first] - 1, np.arange(len(first))
        nexts, gained = [], []
        for mode, after in zip(modes.states, modes.next[:, modes.group[kind]], strict=True):
            spaced = np.array([bool(before(mode, each)[0]) for each in kinds])[kind]
            states = np.where(spaced, effects.next[:count, [space]], np.arange(count)[:, None])
            reached = np.where(kind < 0, DEAD, maps[states, every])
            nexts.append(np.where(reached == DEAD, DEAD, after * count + reached).astype(np.int32))
            gained.append(totals[states, every] + spaced * effects.gains[:count, [space]])
        pairs = [(mode, state) for mode in modes.states for state in own.states]
        accepts = np.tile(own.accepts, len(modes.states))
        whole = Table(pairs, group, np.vstack(nexts), accepts, np.vstack(gained), self.lengths)
        return whole.trimmed()


def word_script(words: Sequence[str], kept: dict[str, Any]) -> Script:
    if "script" not in kept:
        kept["script"] = Script([Spellings(words, WORD_SPACING)], WORD_SPACING)
    return kept["script"]
