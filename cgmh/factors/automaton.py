"""Factors that read a text from left to right, and so can steer its proposals."""

import math
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal

import equinox as eqx
import numpy as np
from jax import Array

from cgmh.automata.spelling import item_table, word_script
from cgmh.automata.tables import DEAD, Table, TooLarge
from cgmh.factors.factor import Factor
from cgmh.lm.adapter import on_host
from cgmh.lm.base import LanguageModel
from cgmh.mcmc.arrays import fori_loop, xp
from cgmh.mcmc.kernel import LogDensity
from cgmh.text.lexicon import NO_WORD, Lexicon, padded
from cgmh.text.rendering import render
from cgmh.text.words import Words


class Constraint(Factor):
    """A factor whose score is what its `automata` say."""

    cost = 0.0
    _compiles = True  # as tables, under a model that does
    _usual_count = 1  # of automata, up to which a new request does not compile again

    def implied(self, lm: LanguageModel) -> Sequence["Automaton"]:
        """Small automata that accept all that `automata` do together, to show a clash quickly."""
        return ()

    def log_bound(self, lm: LanguageModel) -> float:
        automata = automata_of(self, lm)
        hard = automata and not any(own._defines_gains for own in automata)
        return 0.0 if hard else super().log_bound(lm)

    def bind(self, lexicon: Lexicon, lm: LanguageModel) -> LogDensity:
        automata = self.automata(lm)
        if lm.compiled and self._compiles:
            with suppress(TooLarge):  # Python needs no table
                tables = [_word_table(automaton, lexicon) for automaton in automata]
                return eqx.Partial(_read, *_stacked(tables, lexicon.size, self._usual_count))
        return on_host(partial(_scores, automata), lexicon)


class Automaton(Constraint):
    """A hard factor written as a deterministic automaton, from which the lookahead steers.

    A subclass gives `start`, `step` and `accepts`. Its score is derived from them. A state is any
    hashable value but None, and there may be up to 20,000 of them.

    Attributes:
        start: the state before anything is read.
        reads: "words", where a punctuation mark is a word of its own and white space is left out,
            or "characters".

    Examples:
        >>> import cgmh
        >>> class Alliteration(cgmh.Automaton):
        ...     start = ""
        ...     def symbol(self, word):
        ...         return word[0].lower() if word[0].isalpha() else ""
        ...     def step(self, letter, initial):
        ...         return None if letter and initial and letter != initial else letter or initial
        ...     def accepts(self, letter):
        ...         return True
        >>> Alliteration().score_batch([("Dogs", "dig", "."), ("Dogs", "run", ".")])
        [0.0, -inf]
    """

    start: Any = 0
    reads: Literal["words", "characters"] = "words"
    limits_length = False  # whether it limits a text to about `longest()` words
    looks_ahead = True  # whether the lookahead has a table of it, or only reads it as a text grows

    def symbol(self, item: str) -> Hashable:
        """Keep of a word or character only what `step` needs. Few symbols make a quick table.

        Args:
            item: a word, or a character.

        Returns:
            What `step` gets in its place. By default the item itself.
        """
        return item

    def step(self, state: Any, symbol: Any) -> Hashable | None:
        """Read one word or character.

        Args:
            state: the state before it.
            symbol: its `symbol`.

        Returns:
            The state after it, or None if no text that begins so is allowed.
        """
        raise NotImplementedError(f"{type(self).__name__} must define step")

    def accepts(self, state: Any) -> bool:
        """Say whether a text may end.

        Args:
            state: the state after its last word or character.

        Returns:
            True if it may.
        """
        raise NotImplementedError(f"{type(self).__name__} must define accepts")

    def gain(self, state: Any, symbol: Any) -> float:
        """Nats that a step adds to the score. The lookahead does not foresee them."""
        return 0.0

    def last_gain(self, state: Any) -> float:
        """Nats for ending here."""
        return 0.0

    @property
    def _defines_gains(self) -> bool:
        return (type(self).gain, type(self).last_gain) != (Automaton.gain, Automaton.last_gain)

    def named_characters(self) -> Iterable[str]:
        """Those that it tells apart from others of their kind, such as from other capitals."""
        return ()

    def automata(self, lm: LanguageModel) -> Sequence["Automaton"]:
        return [self]

    def read_on(self, state: Any, items: Iterable[str]) -> tuple[Any, float]:
        """The state after some words or characters, or None, and what they gain."""
        total = 0.0
        for symbol in map(self.symbol, items):
            total += self.gain(state, symbol)
            if total == -math.inf or (state := self.step(state, symbol)) is None:
                return None, -math.inf
        return state, total

    def end_gain(self, state: Any) -> float:
        return self.last_gain(state) if state is not None and self.accepts(state) else -math.inf

    def read(self, words: Words) -> float:
        """The score of a text."""
        state, total = self.read_on(self.start, words if self.reads == "words" else render(words))
        return total + self.end_gain(state)


class Preference(Automaton):
    """A soft factor: the sum of its gains. Its states need not be few."""

    cost = 1.0
    looks_ahead = _compiles = False

    def accepts(self, state: Any) -> bool:
        return True


def automata_of(factor: Factor, lm: LanguageModel) -> Sequence[Automaton]:
    """A subclass with a `bind` of its own may allow what its parent's automata do not."""
    kinds = type(factor).__mro__
    binds, reads = (next(k for k in kinds if name in vars(k)) for name in ("bind", "automata"))
    return factor.automata(lm) if binds in (reads, Constraint) else ()


def _scores(automata: Sequence[Automaton], sentences: Sequence[Words]) -> list[float]:
    return [sum(automaton.read(words) for automaton in automata) for words in sentences]


def _word_table(automaton: Automaton, lexicon: Lexicon) -> tuple[Table, list[float]]:
    """With the gain for ending in each state."""
    if automaton.reads == "words":
        table = item_table(automaton, lexicon.words, gains=True)
        return table, [*map(automaton.end_gain, table.states)]
    table = word_script(lexicon.words, lexicon.kept).table(automaton, gains=True)
    return table, [automaton.end_gain(state) for _, state in table.states]


def _stacked(tables: Sequence[tuple[Table, Any]], size: int, usual: int) -> tuple[np.ndarray, ...]:
    """In one of a few shapes. The last state is dead, and "no word" is the last group."""
    count = padded(len(tables), usual)
    states = padded(max(len(table.states) for table, _ in tables) + 1, 32)
    groups = padded(max(table.next.shape[1] for table, _ in tables) + 1, 16)
    group = np.full((size, count), groups - 1, np.int32)
    following = np.full((count, states, groups), states - 1, np.int32)
    following[..., -1] = np.arange(states)
    gains = np.zeros(following.shape, np.float32)
    ends = np.full((count, states), -np.inf, np.float32)
    ends[len(tables) :] = 0
    for at, (table, last) in enumerate(tables):
        rows, columns = table.next.shape
        group[1 : len(table.group), at] = table.group[1:]
        following[at, :rows, :columns] = np.where(table.next == DEAD, states - 1, table.next)
        gains[at, :rows, :columns] = table.gains
        ends[at, :rows] = last
    return group, following, gains, ends


def _read(group: Array, following: Array, gains: Array, ends: Array, ids: Array) -> Array:
    ids, each = xp.asarray(ids), np.arange(len(ends))
    group, following, gains, ends = map(xp.asarray, (group, following, gains, ends))

    def read(at: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        edges = each, carry[0], group[ids[:, at]]
        return following[edges], carry[1] + gains[edges]

    shape = len(ids), len(ends)
    start = xp.zeros(shape, np.int32), xp.zeros(shape, np.float32)
    states, total = fori_loop(0, (ids != NO_WORD).sum(-1).max(), read, start)
    return (total + ends[each, states]).sum(-1)
