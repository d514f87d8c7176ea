"""What a target says of a text that is still being written. Every search and sampler asks it."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from cgmh.automata.lifting import chunk_words, chunks
from cgmh.automata.products import locate
from cgmh.automata.reach import Reach, States
from cgmh.errors import InputError
from cgmh.factors.automaton import Automaton
from cgmh.factors.counting import WordScore
from cgmh.factors.target import LM_COST, BoundTarget
from cgmh.lm.units import Prefix, Subwords
from cgmh.lookahead.fragments import decoded
from cgmh.mcmc.arrays import outside_numpy

_LOST_COST = 5.0  # nats, for a prefix that is outside the lookahead's tables
_MISREAD_COST = 20.0  # for one that is allowed only if a quotation mark is part of a word
_MAX_NODES, _MAX_VISITS = 50_000, 40_000


class _Reading(NamedTuple):
    states: tuple[Hashable, ...]
    gain: float = 0.0


class _Readers:
    """Automata that read the same items, with their factors' weights."""

    def __init__(self, weighted: Sequence[tuple[Automaton, float]]) -> None:
        self.automata, self._weights = [a for a, _ in weighted], [w for _, w in weighted]
        self._steps = [lru_cache(1 << 13)(automaton.read_on) for automaton in self.automata]
        self.start = _Reading(tuple(automaton.start for automaton in self.automata))

    def read(self, reading: _Reading | None, items: Sequence[str]) -> _Reading | None:
        """None if any rules the text out."""
        if reading is None or not items:
            return reading
        states, total = [], reading.gain
        for step, weight, state in zip(self._steps, self._weights, reading.states, strict=True):
            state, gain = step(state, items)
            if state is None:
                return None
            states.append(state)
            total += weight * gain
        return _Reading(tuple(states), total)

    def total(self, reading: _Reading, last: Callable[[Automaton, Any], float]) -> float:
        own = [*map(last, self.automata, reading.states)]
        return -math.inf if -math.inf in own else reading.gain + float(np.dot(self._weights, own))


class Node(NamedTuple):
    """All that is known of a prefix that no factor has ruled out."""

    text: str
    mode: Hashable
    """Of the script's spacing."""
    begun: bytes
    """Of a character that is not yet whole."""
    characters: _Reading
    words: _Reading | None
    """Up to `chunk`. None if they break a rule, but may have been misread."""
    chunk: str = ""
    """The text since the last white space, which may yet grow into another word."""
    length: int = 0
    """In words and marks, before `chunk`."""
    score: float = 0.0
    """The factors' weighted guess at the finished text's score."""
    parts: States | None = None
    """The lookahead's states, unless it is outside the tables."""


class Guide:
    """Automata and prefix scores read the text exactly, and the lookahead guesses at the rest.

    Each of `ends` stands for the lookahead's end. A finished text must pass the factors that cost
    less than `max_cost`. A `thorough` guide rules out every unit after which the lookahead's parts
    cannot end together.
    """

    def __init__(
        self,
        bound: BoundTarget,
        ends: Collection[int] = (),
        max_cost: float = LM_COST,
        thorough: bool = False,
    ) -> None:
        self._bound, self._max_cost, lookahead = bound, max_cost, bound.lookahead
        self.lookahead, self._units = lookahead, lookahead.units
        self._components, self._spacing = (
            lookahead.products.components,
            lookahead.products.script.spacing,
        )
        weights = {id(own.automaton): (own.automaton, 1.0) for own in self._components}
        weights |= {id(own): (own, factor.weight) for _, factor, own in bound.automata}
        self._characters = _Readers([w for w in weights.values() if w[0].reads != "words"])
        self._words = _Readers([w for w in weights.values() if w[0].reads == "words"])
        self.partial = [factor for factor in bound.target.factors if factor.scores_prefixes]
        self.rejections: Counter[str] = Counter()
        """How many finished texts each factor has ruled out."""
        self._cells = lookahead.cells.copy()
        self._cells[[end for end in ends if end < len(self._cells)]] = 0
        tables = [part.table for part in lookahead.parts]
        reach = Reach(tables, _MAX_VISITS) if thorough and len(tables) > 1 else None
        # It does not refer to `self`: a cycle would keep the model's cached tokens after a search.
        self.by_cell = lru_cache(4096)(partial(lookahead.log_h, reach=reach))
        first = self._characters.start, self._words.start
        self._root = Node("", self._spacing.start, b"", *first, parts=(0,) * len(tables))
        self._nodes: dict[Prefix, Node | None] = {(): self._root}

    def node(self, tokens: Prefix) -> Node | None:
        if len(self._nodes) > _MAX_NODES:
            self._nodes = {(): self._root}
        known = len(tokens)
        while tokens[:known] not in self._nodes:
            known -= 1
        node = self._nodes[tokens[:known]]
        for length in range(known + 1, len(tokens) + 1):
            node = self._nodes[tokens[:length]] = node and self._child(node, tokens[length - 1])
        return node

    def log_h(self, tokens: Prefix, left: float = math.inf) -> np.ndarray:
        """After each cell, if `left` more tokens may be written. −∞ is only the tables' guess."""
        node: Any = self.node(tokens)
        if node.parts is None:
            log_h = np.where(self.lookahead.usable, self.lost_value(tokens), -np.inf)
        else:
            limit = left if left <= self.lookahead.max_distance else math.inf
            log_h = self.by_cell(node.parts, node.begun, limit).copy()
        if left == 1:
            log_h[log_h > -np.inf] = 0
        if not node.text.strip():
            log_h[0] = -np.inf
        return log_h

    def by_unit(self, by_cell: np.ndarray) -> np.ndarray:
        return by_cell.astype(np.float32).take(self._cells)

    def lost_value(self, tokens: Prefix) -> float:
        """log h of a prefix that the tables give no hope: less than that of its last good one."""
        while True:
            node: Any = self.node(tokens)
            value = (
                self.lookahead.log_value(node.parts, self.last_class(tokens))
                if node.parts
                else -np.inf
            )
            if value > -np.inf or not tokens:
                return value - _LOST_COST
            tokens = tokens[:-1]

    def last_class(self, tokens: Prefix) -> int:
        return self.lookahead.classes[tokens[-1]] if tokens else 0

    def end_score(self, node: Node) -> float:
        """What the factors that steer give the text, if it ends here."""
        score = self._characters.total(node.characters, Automaton.end_gain)
        if node.begun or score == -math.inf or not node.text.strip():
            return -math.inf
        ended = self._words.read(node.words, chunk_words(node.chunk))
        if ended is None or (own := self._words.total(ended, Automaton.end_gain)) == -math.inf:
            own = -_MISREAD_COST if self._may_be_misread(node.text) else -math.inf
        return score + own + self._partial_score(node.text, "score_text")

    def final_score(self, tokens: Prefix) -> float:
        """`end_score`, or −∞ if any other factor rules the text out."""
        if (node := self.node(tokens)) is None or (score := self.end_score(node)) == -math.inf:
            return -math.inf
        (words,) = self._units.decode([tokens])
        if name := self._bound.ruled_out_by(words, self._max_cost, lm=False):
            self.rejections[name] += 1
            return -math.inf
        return score

    def units_needed(self, tokens: Prefix) -> float:
        """Enough to end, if the parts can be met one after another. Outside the tables it is 0."""
        pairs = zip(self.lookahead.parts, self.node(tokens).parts or (), strict=False)  # type: ignore[union-attr]
        return sum(part.table.distances[state] for part, state in pairs)

    @cached_property
    def rewards(self) -> np.ndarray:
        """What each unit would gain as a whole word, where a `WordScore` favours it."""
        bound, scores = self._bound, np.zeros(len(self._units.pieces), np.float32)
        if any(isinstance(factor, WordScore) for factor in bound.target.factors):
            table, ids = bound.lexicon.table(bound.word_score, np.float32), bound.lexicon.ids
            scores = table[[ids.get(piece.strip(), 0) for piece in self._units.pieces]].clip(0)
        return scores

    def observe(self, prefixes: Sequence[Prefix], rows: np.ndarray) -> None:
        """Show the lookahead the model's log-probabilities after these prefixes."""
        lookahead, size = self.lookahead, min(rows.shape[1], len(self._cells))
        for tokens, row in zip(prefixes, rows, strict=True):
            if (node := self.node(tokens)) and node.parts and not node.begun:
                masses = np.bincount(self._cells[:size], np.exp(row[:size]), lookahead.size)
                seen = [node.parts], [self.last_class(tokens)], [masses]
                lookahead.observe(*map(np.array, seen))

    def _child(self, parent: Node, unit: int) -> Node | None:
        units, begun = self._units, b""
        piece = units.pieces[unit] if unit < len(units.pieces) else ""
        if unit in units.fragments and (read := decoded(parent.begun + units.fragments[unit])):
            piece, begun = read
        elif parent.begun or not piece:
            return None
        added, mode = self._spacing.write(parent.mode, piece)
        if (characters := self._characters.read(parent.characters, added)) is None:
            return None
        text, done, chunk = parent.text + added, (piece,), ""
        if isinstance(units, Subwords):
            *finished, chunk = chunks(parent.chunk + added)
            done = tuple(word for own in finished for word in chunk_words(own))  # type: ignore[assignment]
        length, words = (
            parent.length + len(done) - done.count('"'),
            self._words.read(parent.words, done),
        )
        if length + bool(chunk) > self._bound.max_length:
            return None
        if words is None and not self._may_be_misread(text):
            return None
        score = self._characters.total(characters, lambda own, state: own.last_gain(state))
        score += (
            (self._words.read(words, chunk_words(chunk)) or words).gain if words else -_MISREAD_COST
        )
        score += self._partial_score(text, "score_prefix") if text.strip() else 0
        if score == -math.inf:
            return None
        parts = self._locate(characters, words, mode, chunk) if words else None
        return Node(text, mode, begun, characters, words, chunk, length, score, parts)

    def _may_be_misread(self, text: str) -> bool:
        """Only the whole text shows whether a quotation mark has a partner, and so is a word."""
        return isinstance(self._units, Subwords) and '"' in text

    def _locate(
        self, characters: _Reading, words: _Reading, mode: Hashable, chunk: str
    ) -> States | None:
        automata = map(id, (*self._characters.automata, *self._words.automata))
        states = dict(zip(automata, (*characters.states, *words.states), strict=True))
        own = {c: c.locate(states[id(c.automaton)], mode, chunk) for c in self._components}
        return locate(self.lookahead.parts, own)

    def _partial_score(self, text: str, method: str) -> float:
        with outside_numpy():
            scores = [f.checked_score(getattr(f, method)(text), text) for f in self.partial]
        pairs = zip(self.partial, scores, strict=True)
        return -math.inf if -math.inf in scores else sum(f.weight * score for f, score in pairs)


def none_found(bound: BoundTarget, rejections: Iterable[str], advice: str) -> InputError:
    """`rejections` has the factor that ruled out each finished text."""
    if worst := Counter(rejections).most_common(1):
        return InputError(
            f"{worst[0][0]} ruled out every text that was tried; "
            f"{advice}, or write it as a Regex or an Automaton, which steers the search"
        )
    factors = bound.target.factors
    hard = [name for name, _, own in bound.automata if own.looks_ahead]
    names = " and ".join(dict.fromkeys(hard or (own.factor_name for own in factors)))
    return InputError(f"found no text that meets {names}; loosen one, or {advice}")
