"""Exact independent draws, by adaptive rejection (Parys et al. 2025).

A trie has an upper bound W(u) on the chance that a text which opens with u is accepted. An attempt
that came to u under the bound b takes token a with probability p(a | u) · W(ua) / b, and is
otherwise rejected. The bounds telescope, so it yields t with probability p(t) · φ(t) / W(root).
Every attempt lowers the bounds on its path, and so makes later ones cheaper.
"""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cgmh.errors import InputError
from cgmh.factors.factor import Score
from cgmh.factors.target import BoundTarget
from cgmh.lm.units import Prefix
from cgmh.search.prefixes import Prefixes
from cgmh.text.lexicon import row_length
from cgmh.text.rendering import render
from cgmh.text.words import Words

_WAVE = 4, 64  # the fewest and the most attempts that begin together
_ROUNDING = 1e-3  # nats


@dataclass(eq=False, slots=True)
class _Node:
    tokens: Prefix
    bound: float = 1.0
    untried: float | None = None
    """The probability of the possible tokens that have no child yet, once the model was asked."""
    children: dict[int, tuple[float, "_Node"]] = field(default_factory=dict)
    """Each with its probability."""
    text: Words | None = None
    """If the last token ends one."""


class _Attempt(NamedTuple):
    path: list[_Node]
    bound: float


class Trie:
    """Its target's model must write tokens, and its factors must have a `log_bound`."""

    def __init__(self, bound: BoundTarget) -> None:
        self._bound, products = bound, bound.products(timed=False)
        self._units: Any = products.units
        self._prefixes = prefixes = Prefixes(bound, products)
        prefixes.partial = [own for own in prefixes.partial if not isinstance(own, Score)]
        self._root, self._drawn = _Node(()), deque[Words]()
        self.attempts = self.accepted = self.rows = 0
        self._wanted = 0

    def restart(self, wanted: int) -> None:
        """Drop the draws that wait, and make waves large enough for `wanted` new ones."""
        self._drawn.clear()
        self._wanted = wanted

    def take(self, rng: np.random.Generator, count: int, max_rows: float = math.inf) -> list[Words]:
        """The next draws, in the order begun. There are fewer if it reaches `max_rows`."""
        while len(self._drawn) < count and self.rows < max_rows and self._root.bound:
            lacking = max(count, self._wanted) - len(self._drawn)
            size = np.clip(lacking * (self.attempts + 1) // (self.accepted + 1), *_WAVE)
            self._wave(rng, min(int(size), self._units.max_prefixes), max_rows)
        self._wanted -= count
        return [self._drawn.popleft() for _ in range(min(count, len(self._drawn)))]

    def _wave(self, rng: np.random.Generator, size: int, max_rows: float) -> None:
        """Its draws count only if all its attempts end, since the first to end are short."""
        paths = [[self._root] for _ in range(size)]
        going, ended = [_Attempt(path, self._root.bound) for path in paths], {}
        while going:
            if self.rows >= max_rows:
                return
            waiting = defaultdict(list)
            for path, entered in filter(None, (_descend(rng, own) for own in going)):
                if path[-1].text is None:
                    waiting[path[-1]].append(path)
                else:
                    ended[id(path)] = entered
            going = self._extend(rng, waiting) if waiting else []
        finished = [path for path in paths if id(path) in ended]
        self._score([path[-1] for path in finished])
        drawn = [own[-1] for own in finished if rng.random() * ended[id(own)] < own[-1].bound]
        self._drawn += (leaf.text for leaf in drawn if leaf.text)
        self.attempts, self.accepted = self.attempts + size, self.accepted + len(drawn)
        for node in sorted({n for path in paths for n in path}, key=lambda n: -len(n.tokens)):
            if node.untried is not None:
                node.bound = node.untried + sum(p * own.bound for p, own in node.children.values())

    def _extend(
        self, rng: np.random.Generator, waiting: dict[_Node, list[list[_Node]]]
    ) -> list[_Attempt]:
        """Each path takes a token that its node has not tried, or is rejected."""
        going, self.rows = [], self.rows + len(waiting)
        rows = self._units.exact_rows([node.tokens for node in waiting])
        for (node, paths), row in zip(waiting.items(), rows, strict=True):
            probs = np.exp(row).astype(float) * self._prefixes.possible(node.tokens)
            probs[[*node.children]] = 0
            sums = probs.cumsum()
            points = rng.random(len(paths)) * (1 if node.untried is None else sums[-1])
            tokens = np.searchsorted(sums, points, "right").tolist()
            for path, token in zip(paths, tokens, strict=True):
                if token < len(probs):
                    if token not in node.children:
                        node.children[token] = probs[token], self._child(node.tokens, token)
                    path.append(child := node.children[token][1])
                    going += [_Attempt(path, 1.0)] * bool(child.bound)
            probs[[*node.children]] = 0
            node.untried = float(probs.sum())
        return going

    def _child(self, before: Prefix, token: int) -> _Node:
        tokens, room = (*before, token), self._bound.max_length
        if (text := self._units.ended(before, token)) is not None:
            return _Node(tokens, float(0 < row_length(text) <= room), text=text)
        fits = len(tokens) <= self._units.max_units(room)
        return _Node(tokens, float(fits and self._prefixes.node(tokens) is not None))

    def _score(self, leaves: list[_Node]) -> None:
        """A finished text's bound becomes its chance of being accepted."""
        bound, texts = self._bound, [leaf.text or () for leaf in leaves]
        allowed = bound.ranked(texts)
        terms = bound.factor_terms(allowed) - np.array(bound.log_bounds)[:, None]
        for factor, at in np.argwhere(terms > _ROUNDING)[:1].tolist():
            own = bound.target.factors[factor]
            raise InputError(
                f"{own.factor_name} scores {render(allowed[at])!r} above its max_score; "
                "raise that, or leave it out"
            )
        chances = dict(zip(allowed, np.exp(terms.sum(0).clip(max=0)).tolist(), strict=True))
        for leaf, text in zip(leaves, texts, strict=True):
            leaf.bound = chances.get(text, 0.0)


def _descend(rng: np.random.Generator, attempt: _Attempt) -> _Attempt | None:
    """Through what is known, to a finished text or a node that needs the model's row."""
    path, bound = attempt
    while (node := path[-1]).untried is not None:
        if (point := rng.random() * bound - node.untried) < 0:
            break
        for probability, child in node.children.values():
            if (point := point - probability * child.bound) < 0:
                break
        else:
            return None
        path.append(child)
        bound = child.bound
    return _Attempt(path, bound)
