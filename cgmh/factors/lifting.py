"""Automata of words and of characters, as tables over a model's tokens.

A token may be only a part of a word, so the table for words is a guess: its state holds where the
automata are if the word ends here, and where they are if it goes on to be some other word. Only the
words that the automata name are followed token by token. `locate` corrects the guess from the text.
"""

import weakref
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from cgmh.factors.automaton import Automaton
from cgmh.factors.spelling import item_table, text_table
from cgmh.factors.tables import DEAD, Table, joint_groups, numbered, tabulate
from cgmh.lm.base import LanguageModel
from cgmh.lm.units import Prefix, Subwords
from cgmh.text.words import BROKEN_CHARACTER, CLOSING_MARKS, OPENING_MARKS, Words, split

LOST = -2
"""In no state of the table, though the sentence may still be allowed."""

_MORE = "xq"  # makes a word into one that no automaton names
_MARKS = CLOSING_MARKS + '"'
_OPENERS = OPENING_MARKS + '"'

Numbers = tuple[int, ...]
States = tuple[Hashable, ...] | None
"""One for each automaton, or None if any is dead."""


def _paired(text: str) -> Words:
    """As `split`, if every quotation mark will find its partner."""
    if text.isalnum():
        return (text,)
    return split(f'{text} "')[:-1] if text.count('"') % 2 else split(text)


def _unpaired(text: str) -> Words:
    return split(text) if text.count('"') % 2 else split(f'{text} "')[:-1]


def _shape(text: str) -> str:
    opens, closes = not text.strip(_OPENERS), not text.strip(_MARKS)
    return "quotes" if opens and closes else "opens" if opens else "closes" if closes else "letters"


class _Shapes:
    """What each token is as text. It is made once for a vocabulary."""

    def __init__(self, pieces: Sequence[str]) -> None:
        self._pieces, self.numbers = pieces, {"a": 0}
        self._known: dict[int, tuple[bool, str, Numbers, Numbers, Numbers]] = {}
        numbers, summaries = self.numbers, list[int]()
        for token, piece in enumerate(pieces):
            if (bare := piece.strip()).isalnum():
                alone = numbers.setdefault(bare, len(numbers))
                summaries += piece[0] == " ", alone, numbers.setdefault(bare + _MORE, len(numbers))
            else:
                self.of(token)  # which numbers its words
                summaries += 2 + token, 0, 0
        self.kind, self.alone, self.more = np.array(summaries).reshape(-1, 3).T
        """For letters: whether a space opens them, and their two words. Any other token is a kind
        of its own."""

    def of(self, token: int) -> tuple[bool, str, Numbers, Numbers, Numbers]:
        """Whether a space opens it, its shape, its words by themselves and with more after them,
        and the marks that it ends with.
        """
        if token not in self._known:
            piece = self._pieces[token]
            bare, spaced = piece.strip(), piece[:1] == " "
            marks = () if spaced else tuple(bare[len(bare.rstrip(_MARKS)) :])
            alone, more, last = map(self._numbered, (_paired(bare), _paired(bare + _MORE), marks))
            self._known[token] = spaced, _shape(bare) if piece else "", alone, more, last
        return self._known[token]

    def _numbered(self, words: Words) -> Numbers:
        return tuple([self.numbers.setdefault(word, len(self.numbers)) for word in words])


class TokenWords:
    """The words that a model's tokens make, alone and with more after them."""

    def __init__(self, units: Subwords, named: Sequence[str]) -> None:
        self.units = units
        if "shapes" not in units.kept:
            units.kept["shapes"] = _Shapes(units.pieces)
        self.shapes: _Shapes = units.kept["shapes"]
        known = self.shapes.numbers
        self.words = [*known, *(word for word in named if word not in known)]
        self._tables: dict[int, Table] = {}

    def table(self, automaton: Automaton) -> Table:
        if id(automaton) not in self._tables:
            self._tables[id(automaton)] = self._table(automaton)
        return self._tables[id(automaton)]

    def _table(self, automaton: Automaton) -> Table:
        if automaton._only_words is None:
            return item_table(automaton, self.words)
        own = sorted(automaton._only_words)
        table = item_table(automaton, [max(own, key=len) + _MORE, *own])
        group = np.full(len(self.words), table.group[0])
        group[[self._number(word) for word in own]] = table.group[1:]
        return replace(table, group=group)

    def _number(self, word: str) -> int:
        known = self.shapes.numbers
        return known[word] if word in known else self.words.index(word, len(known))


class _State(NamedTuple):
    ended: States
    """If the next token starts a word, or ends the sentence."""
    going_on: States
    before: States = None
    """Before this word, while that may be a named one, and after a space or an opening mark."""
    begun: Prefix = ()
    """The tokens so far of what may be a named word."""


class WordsOverTokens:
    """The product of some automata of words."""

    def __init__(
        self,
        name: str,
        automata: Sequence[Automaton],
        tokens: TokenWords,
        lm: LanguageModel,
        most: int,
    ) -> None:
        self._automata, self._tokens = automata, tokens
        self._units = units = tokens.units
        self._first = tuple(automaton.start for automaton in automata)
        self._read = lru_cache(1 << 18)(partial(WordsOverTokens._read_word, weakref.proxy(self)))
        named = dict.fromkeys(word for automaton in automata for word in automaton.words(lm))
        spellings = [self._last_word(tokens) for word in named for tokens in units.spellings(word)]
        self._openings = {tokens[:n] for tokens in spellings for n in range(1, len(tokens))}
        known = sorted(self._openings.union(tokens for tokens in spellings if len(tokens) > 1))
        self._texts = dict(zip(known, units.texts(known), strict=True))
        spaced = _State(self._first, None)
        start = spaced if units.spaced_start else _State(None, None, self._first)
        symbols, kinds = self._symbols()
        table = tabulate(name, start, self._step, self._ends, symbols, most=most)
        self.table = replace(table, group=table.group[kinds])

    def _symbols(self) -> tuple[list[tuple[Any, ...]], np.ndarray]:
        """Some symbols, and each token's. One word stands for all that move the automata alike."""
        words, shapes = self._tokens.words, self._tokens.shapes
        groups = [self._tokens.table(automaton).group for automaton in self._automata]
        first, alike = joint_groups([np.zeros(len(words), int), *groups])
        followed = np.full(len(shapes.kind), -1)
        for tokens in self._texts:
            followed[[*tokens]] = tokens
        stand_ins, kinds = joint_groups(
            [alike[shapes.alone], alike[shapes.more], shapes.kind, followed + 1]
        )

        @cache
        def like(numbers: Numbers) -> Words:
            return tuple(words[first[alike[number]]] for number in numbers)

        def symbol(token: int) -> tuple[Any, ...]:
            spaced, shape, *own = shapes.of(token)
            return spaced, shape, *map(like, own), followed.item(token)

        return [*map(symbol, stand_ins.tolist())], kinds

    def features(self) -> list[np.ndarray]:
        """What each state has in common with others: an automaton's state, or a place in a word."""
        states = self.table.states
        own = [state.ended or state.going_on or state.before or self._first for state in states]
        places = ((s.begun, s.ended is None, s.going_on is None) for s in states)
        return [numbered(values)[1] for values in (places, *zip(*own, strict=True))]

    def locate(self, prefix: Prefix, text: str) -> int:
        """The state after a text. It is `DEAD` only if the words that are finished rule it out."""
        if not prefix:
            return 0
        head, _, chunk = text.rpartition(" ")
        if (before := self._after(self._first, _paired(head))) is None:
            unsure = '"' in head and self._after(self._first, _unpaired(head)) is not None
            return LOST if unsure else DEAD
        word = chunk.lstrip(_OPENERS)
        before = self._after(before, tuple(chunk[: len(chunk) - len(word)]))
        if not word:
            return self.table.numbers.get(_State(None, None, before), LOST)
        state = self._within(before, self._last_word(prefix), word)
        if state is None:
            return LOST
        nearest = _State(state.ended, state.ended)
        return self.table.numbers.get(state, self.table.numbers.get(nearest, LOST))

    def _last_word(self, tokens: Prefix) -> Prefix:
        pieces = self._units.pieces
        start = max((at for at, token in enumerate(tokens) if pieces[token][:1] == " "), default=0)
        while start < len(tokens) and not pieces[tokens[start]].strip(_OPENERS + " "):
            start += 1
        return tokens[start:]

    def _step(self, state: _State, symbol: tuple[Any, ...]) -> _State | None:
        spaced, shape, alone, more, marks, token = symbol
        after_space = state.before is not None and not state.begun
        if not shape or (after_space and spaced):
            return None
        if spaced or after_space:
            before = state.before if after_space else state.ended
            if shape in ("opens", "quotes"):
                before = self._after(before, more[:-1])
                return None if before is None else _State(None, None, before)
            ended, going_on = self._after(before, alone), self._after(before, more)
            return self._state(ended, going_on, before, (token,))
        if state.begun and (longer := (*state.begun, token)) in self._texts:
            return self._within(state.before, longer, self._texts[longer])
        ended = self._after(state.ended if shape in ("closes", "quotes") else state.going_on, marks)
        return self._state(ended, state.going_on, None, ())

    def _within(self, before: States, tokens: Prefix, text: str) -> _State | None:
        ended, going_on = (self._after(before, _paired(text + more)) for more in ("", _MORE))
        return self._state(ended, going_on, before, tokens)

    def _state(
        self, ended: States, going_on: States, before: States, tokens: Prefix
    ) -> _State | None:
        if before is not None and tokens in self._openings:
            return _State(ended, going_on, before, tokens)
        return None if ended is None and going_on is None else _State(ended, going_on)

    def _ends(self, state: _State) -> bool:
        pairs = zip(self._automata, state.ended or (), strict=False)
        return state.ended is not None and all(automaton.accepts(own) for automaton, own in pairs)

    def _after(self, states: States, words: Words) -> States:
        for word in words:
            if states is None:
                break
            states = self._read(states, word)
        return states

    def _read_word(self, states: tuple[Hashable, ...], word: str) -> States:
        pairs = zip(self._automata, states, strict=True)
        after = tuple(automaton.step(own, automaton.symbol(word)) for automaton, own in pairs)
        return None if None in after else after


class CharactersOverTokens:
    """An automaton of characters. The space that may open a text is no part of it."""

    def __init__(self, automaton: Automaton, units: Subwords) -> None:
        self._automaton = automaton
        texts = [piece.removeprefix(" ") for piece in units.pieces]
        spaced = [piece[:1] == " " for piece in units.pieces]
        self.table = text_table(automaton, texts, spaced, True, _space_before)

    def features(self) -> list[np.ndarray]:
        return [np.arange(len(self.table.states))]

    def locate(self, prefix: Prefix, text: str) -> int:
        automaton, state = self._automaton, self._automaton.start
        for character in text.rstrip(BROKEN_CHARACTER):
            if (state := automaton.step(state, automaton.symbol(character))) is None:
                return DEAD
        return self.table.numbers.get((not prefix, state), LOST)


def _space_before(first: bool, spaced: bool) -> tuple[str, bool]:
    return " " * (spaced and not first), False
