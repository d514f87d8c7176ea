"""Checking a draft in one pass, and following the model wherever it would have left it."""

from collections.abc import Callable, Sequence

import numpy as np

from cgmh.lm.units import Units
from cgmh.search.loop import Search, run_search
from cgmh.search.tree import Prefix, Tokens, largest
from cgmh.text.words import Words, shared_length

_AT_ONE_PLACE = 4
_REJOINED = 3  # tokens in a row that the draft has too
_MAX_TOKENS = 7  # in a departure, and in what it passes over


def departures(
    units: Units, draft: Words, margin: float, count: int, may_begin: Callable[[str], bool]
) -> list[Words]:
    """The draft with one stretch as the model would write it, for up to `count` stretches.

    Each begins with a token that `may_begin` one, and is at most `margin` nats less likely than
    the draft's own. If the draft has no such rival, this costs one pass of the model.
    """
    tokens = (*units.encode([draft])[0], units.end)
    rows = units.rows([tokens[:at] for at in range(len(tokens))])
    rivals: dict[Tokens, float] = {}
    for at, (token, row) in enumerate(zip(tokens, rows, strict=True)):
        best = [t for t in largest(row, _AT_ONE_PLACE + 1).tolist() if may_begin(units.pieces[t])]
        rivals |= {(*tokens[:at], other): row[other] - row[token] for other in best}
        rivals.pop(tokens[: at + 1], None)
    likely = sorted((own for own in rivals if rivals[own] > -margin), key=lambda o: -rivals[o])
    search = _Rejoining(tokens)
    beams = search.unfinished([Prefix(own) for own in likely[:count]])
    run_search(search, beams, lambda beams: units.rows([beam.tokens for beam in beams]))
    return [*filter(None, units.decode(search.found))]


class _Rejoining(Search[Sequence[Prefix], np.ndarray]):
    """Each beam takes its likeliest token, until it is back in the draft or has gone too far."""

    def __init__(self, draft: Tokens) -> None:
        self._draft = draft
        self.found: list[Tokens] = []

    def select(self, beams: Sequence[Prefix], scores: np.ndarray) -> list[Prefix]:
        best = scores.argmax(1).tolist()
        return self.unfinished([Prefix((*b.tokens, t)) for b, t in zip(beams, best, strict=True)])

    def unfinished(self, beams: Sequence[Prefix]) -> list[Prefix]:
        going, draft = [], self._draft
        for beam in beams:
            left = shared_length(beam.tokens, draft)
            written, ahead = beam.tokens[left:], draft[left:]
            ends = range(_REJOINED, _REJOINED + _MAX_TOKENS)
            back = [end for end in ends if ahead[end - _REJOINED : end] == written[-_REJOINED:]]
            if written[-1] == draft[-1]:
                self.found.append(beam.tokens[:-1])
            elif back and len(written) >= _REJOINED:
                self.found.append((beam.tokens + ahead[back[0] :])[:-1])
            elif len(written) == _MAX_TOKENS:
                self.found.append(beam.tokens + ahead[_MAX_TOKENS:-1])
            else:
                going.append(beam)
        return going
