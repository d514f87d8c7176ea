"""An automaton of words or characters, as a table over the units that a model writes."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol

import numpy as np

from cgmh.factors.factor import label_of
from cgmh.factors.tables import DEAD, MAX_STATES, Table, TooLarge, numbered, tabulate
from cgmh.text.rendering import START, space_before, spacing_kind

_MAX_ENTRIES = 50_000_000
_EMPTY = object()


class Reader(Protocol):
    """What a table needs of an `Automaton`."""

    start: Any

    @property
    def reads(self) -> str: ...
    def symbol(self, item: str) -> Hashable: ...
    def step(self, state: Any, symbol: Any) -> Hashable | None: ...
    def accepts(self, state: Any) -> bool: ...
    def gain(self, state: Any, symbol: Any) -> float: ...


def item_table(reader: Reader, items: Sequence[str]) -> Table:
    """Over the words or characters that it reads. An empty one is dead."""

    def step(state: Any, symbol: Any) -> Hashable | None:
        return None if symbol is _EMPTY else reader.step(state, symbol)

    def gain(state: Any, symbol: Any) -> float:
        return 0.0 if symbol is _EMPTY else reader.gain(state, symbol)

    symbol = reader.symbol
    symbols = [symbol(item) if item else _EMPTY for item in items]
    return tabulate(label_of(reader), reader.start, step, reader.accepts, symbols, gain)


def word_table(reader: Reader, words: Sequence[str]) -> Table:
    """Over a lexicon's words. Characters come with the spaces that `render` puts in."""
    if reader.reads == "words":
        return item_table(reader, words)
    return text_table(reader, words, [*map(spacing_kind, words)], START, space_before)


def text_table(
    reader: Reader,
    texts: Sequence[str],
    kinds: Sequence[Hashable],
    mode: Hashable,
    spacing: Callable[[Any, Any], tuple[str, Hashable]],
) -> Table:
    """A reader of characters, over whole texts. A state is a mode and one of the reader's.

    `spacing` takes a mode and a text's kind, and gives what comes before it and the next mode.
    """
    alphabet = sorted({" ", *"".join(texts)})
    table = item_table(reader, alphabet)
    columns = dict(zip(alphabet, table.group.tolist(), strict=True))
    following = np.vstack([table.next, np.full_like(table.next[0], DEAD)])
    gains = np.vstack([table.gains, np.zeros_like(table.gains[0])])

    # A text's effect is a map from states to states, with its gains. Few texts differ in it.
    effects = [(np.append(np.arange(len(table.states), dtype=np.int32), DEAD), gains[:, 0] * 0)]
    known: dict[bytes, int] = {}
    longer: dict[tuple[int, int], int] = {}

    def effect_of(text: str) -> int:
        number = 0
        for column in map(columns.__getitem__, text):
            if (number, column) not in longer:
                states, total = effects[number]
                effect = following[states, column], total + gains[states, column]
                key = effect[0].tobytes() + effect[1].tobytes()
                if (new := known.setdefault(key, len(effects))) == len(effects):
                    effects.append(effect)
                if len(effects) * len(following) > _MAX_ENTRIES:
                    raise TooLarge(f"{label_of(reader)} tells too many words apart; loosen it")
                longer[number, column] = new
            number = longer[number, column]
        return number

    symbols, group = numbered(zip(kinds, map(effect_of, texts), strict=True))
    symbol_kinds, kind_of = numbered(kind for kind, _ in symbols)
    chosen = [effects[number] for _, number in symbols]
    maps, totals = (np.stack(arrays, 1) for arrays in zip(*chosen, strict=True))
    modes = tabulate(label_of(reader), mode, lambda m, k: spacing(m, k)[1], bool, symbol_kinds)
    count, every = len(table.states), np.arange(len(symbols))
    if count * len(modes.states) > 4 * MAX_STATES or maps.size > _MAX_ENTRIES:
        raise TooLarge(f"{label_of(reader)} tells too many words apart; loosen it")
    nexts, gained = [], []
    for before, after in zip(modes.states, modes.next[:, modes.group[kind_of]], strict=True):
        spaced = np.array([bool(spacing(before, kind)[0]) for kind in symbol_kinds])[kind_of]
        own = np.where(spaced, following[:count, [columns[" "]]], np.arange(count)[:, None])
        reached = maps[own, every]
        alive = (reached != DEAD) & (after != DEAD)
        nexts.append(np.where(alive, after * count + reached, DEAD).astype(np.int32))
        gained.append(totals[own, every] + spaced * gains[:count, [columns[" "]]])
    states = [(before, state) for before in modes.states for state in table.states]
    accepts = np.tile(table.accepts, len(modes.states))
    return Table(states, group, np.vstack(nexts), accepts, np.vstack(gained))
