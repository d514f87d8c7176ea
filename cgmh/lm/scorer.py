"""Scoring token sequences that follow one prompt, and the way that any back end allows."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np
from scipy.special import logsumexp

from cgmh.clock import check_time
from cgmh.errors import InputError
from cgmh.lm.cache import Cache

Tokens = tuple[int, ...]

_ROWS_A_CALL = 128


class Scorer(Protocol):
    def log_probs(self, sequences: Sequence[Tokens], finals: Sequence[Tokens]) -> np.ndarray:
        """The log-probability of each sequence, and then of any one of its `finals`."""

    def continuations(self, sequences: Sequence[Tokens]) -> tuple[np.ndarray, np.ndarray]:
        """The log-probability of each sequence, and of every token after it."""

    def step(self, sequences: Sequence[Tokens]) -> np.ndarray:
        """Logits for the token after each. Each is one of the last call's, and a token more."""


class RowScorer:
    """A `Scorer` from a function that gives each prefix's row of next-token log-probabilities.

    The cache has rows, which are large, and each sequence's own log-probability, which is not.
    """

    def __init__(self, rows: Callable[[Sequence[Tokens]], np.ndarray], cache: Cache) -> None:
        self._function, self._cache, self._scope = rows, cache, cache.scope(self)

    def log_probs(self, sequences: Sequence[Tokens], finals: Sequence[Tokens]) -> np.ndarray:
        scores = np.empty(len(sequences))
        for place, total, row in self._scored(sequences):
            scores[place] = total + logsumexp(row[[*finals[place]]])
        return scores

    def continuations(self, sequences: Sequence[Tokens]) -> tuple[np.ndarray, np.ndarray]:
        _, totals, rows = zip(*sorted(self._scored(sequences)), strict=True)
        return np.array(totals), np.stack(rows)

    def step(self, sequences: Sequence[Tokens]) -> np.ndarray:
        check_time()
        rows = np.array(self._function(sequences), np.float32)  # a copy, which callers overwrite
        if rows.ndim != 2 or len(rows) != len(sequences) or not (rows.max(1) < 1e-3).all():
            raise InputError(
                "next_log_probs must give a row for each prefix, with a log-probability for each "
                "token; normalise logits with log_softmax, and rule a token out with -inf"
            )
        return rows

    def _scored(self, sequences: Sequence[Tokens]) -> Iterator[tuple[int, float, np.ndarray]]:
        """Each one's place, its log-probability and its row, in the order of their tokens."""
        places: dict[Tokens, list[int]] = {}
        children: dict[Tokens, set[Tokens]] = {}  # whose totals need that prefix's row
        totals: dict[Tokens, float] = {(): 0.0}
        for place, tokens in enumerate(sequences):
            places.setdefault(tokens, []).append(place)
            while tokens not in totals:
                if (total := self._cache.get((self._scope, "total", tokens))) is not None:
                    totals[tokens] = total
                    break
                children.setdefault(tokens[:-1], set()).add(tokens)
                tokens = tokens[:-1]
        for prefix, row in self._rows(sorted({*places, *children})):
            for child in children.get(prefix, ()):
                totals[child] = totals[prefix] + float(row[child[-1]])
                self._cache.put((self._scope, "total", child), totals[child], 0, self._scope)
            yield from ((place, totals[prefix], row) for place in places.get(prefix, ()))

    def _rows(self, prefixes: Sequence[Tokens]) -> Iterator[tuple[Tokens, np.ndarray]]:
        for first in range(0, len(prefixes), _ROWS_A_CALL):
            batch = prefixes[first : first + _ROWS_A_CALL]
            rows = {prefix: self._cache.get((self._scope, prefix)) for prefix in batch}
            if new := [prefix for prefix in batch if rows[prefix] is None]:
                for prefix, row in zip(new, self.step(new), strict=True):
                    rows[prefix] = row.copy()  # so that its memory goes with it
                    self._cache.put((self._scope, prefix), rows[prefix], row.nbytes, self._scope)
            yield from rows.items()
