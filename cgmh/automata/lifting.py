"""An automaton of words, as a table over a model's tokens.

A token may be only a part of a word, so the table is a guess. Its state holds where the automaton
is if the word ends here, and where it is if the word goes on to be some other. Only the words that
the automaton names are followed token by token. `locate` corrects the guess from the real text.
"""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate, chain
from typing import Any, NamedTuple

from cgmh.automata.spelling import Automaton, Script, item_table
from cgmh.automata.tables import Table, tabulate
from cgmh.lm.units import Subwords
from cgmh.text.words import CLOSING_MARKS, OPENING_MARKS, Words, split

_MORE = "xq"  # makes a word into one that no automaton names
_CLOSERS, _OPENERS = CLOSING_MARKS + '"', OPENING_MARKS + '"'
_SPACE = re.compile(r"\s+")


def chunk_words(chunk: str) -> Words:
    """`split` of text with no space in it, if every quotation mark will find its partner."""
    if chunk.isalnum():
        return (chunk,)
    return split(f'{chunk} "')[:-1] if chunk.count('"') % 2 else split(chunk)


def chunks(text: str) -> list[str]:
    """Cut at white space. The last is empty if the text ends with that."""
    return _SPACE.split(text)


class _State(NamedTuple):
    ended: Hashable
    """If the word ends here. Each of the automaton's states is None where it is dead."""
    going_on: Hashable = None
    before: Hashable = None
    """Before this word, while that is yet to start or may be a named one."""
    begun: str = ""


class WordsOverTokens:
    def __init__(
        self, automaton: Automaton, named: Sequence[str], units: Subwords, script: Script
    ) -> None:
        self._read = cache(partial(_read, automaton))
        self._openings: dict[str, set[str]] = {}  # the named words that each text may become
        followed = set[str]()
        for word in named:
            for tokens in units.spellings(word):
                pieces = [units.pieces[token] for token in tokens]
                if len(pieces := pieces if all(pieces) else [" ", *word]) > 1:
                    followed.update(pieces)
                    for opening in accumulate(pieces[:-1]):
                        self._openings.setdefault(opening.strip(), set()).add(word)

        # One token stands for all whose words move the automaton alike.
        if "shapes" not in units.kept:
            units.kept["shapes"] = [*map(_shape, units.pieces)]
        others = [piece for own in script.spellings[1:] for piece in own.pieces]
        shapes = [*units.kept["shapes"], *map(_shape, others)]
        words = [*dict.fromkeys(chain.from_iterable(own for _, own in shapes))]
        kinds = dict(zip(words, item_table(automaton, words).group.tolist(), strict=True))
        first: dict[Hashable, str] = {}
        symbols = [
            piece if piece in followed else first.setdefault((form, *map(kinds.get, own)), piece)
            for piece, (form, own) in zip(chain(units.pieces, others), shapes, strict=True)
        ]

        def accepts(state: _State) -> bool:
            return state.ended is not None and automaton.accepts(state.ended)

        start = self._state(automaton.start, "")
        table = tabulate(automaton.factor_name, start, self._step, accepts, symbols)
        self.table: Table = replace(table, lengths=script.lengths)

    def locate(self, before: Hashable, chunk: str) -> int | None:
        """The table's state, given the automaton's at the last white space and the text since."""
        if (state := self._state(before, chunk)) is None:
            return None
        numbers = self.table.numbers
        return numbers.get(state, numbers.get(_State(state.ended, state.ended)))

    def _step(self, state: Any, piece: str) -> _State | None:
        joined, *later = chunks(piece)
        if state.before is not None:
            state = self._state(state.before, state.begun + joined)
        elif joined:
            marks = joined[len(joined.rstrip(_CLOSERS)) :]
            ended = self._read(state.ended if marks == joined else state.going_on, tuple(marks))
            state = _alive(_State(ended, state.going_on))
        for chunk in later:
            state = state and self._state(state.ended, chunk)
        return state if piece else None

    def _state(self, before: Hashable, chunk: str) -> _State | None:
        word = chunk.lstrip(_OPENERS)
        before = self._read(before, tuple(chunk[: len(chunk) - len(word)]))
        ended, going_on = (self._read(before, chunk_words(word + more)) for more in ("", _MORE))
        named = (self._read(before, (own,)) is not None for own in self._openings.get(word, ()))
        if before is not None and (not word or any(named)):
            return _State(ended, going_on, before, word)
        return _alive(_State(ended, going_on))


def _shape(piece: str) -> tuple[Hashable, Words]:
    """A token's form, and its words: by themselves, and with more letters after them."""
    if (bare := piece.removeprefix(" ")).isalnum():
        return bare == piece, (bare, bare + _MORE)
    own = [chunk_words(chunk + more) for chunk in chunks(piece) for more in ("", _MORE)]
    marks = (not chunks(piece)[0].strip(edge) for edge in (_OPENERS, _CLOSERS))
    return (bool(piece), *marks, *map(len, own)), tuple(chain(*own))


def _alive(state: _State) -> _State | None:
    return None if state.ended is None and state.going_on is None else state


def _read(automaton: Automaton, state: Hashable, words: Words) -> Hashable:
    for word in words:
        if state is not None:
            state = automaton.step(state, automaton.symbol(word))
    return state
