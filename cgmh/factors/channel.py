"""A noisy channel: what it costs to reach a sentence by rewriting a source."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from heapq import heappop, heappush
from itertools import chain
from typing import NamedTuple

from cgmh.errors import InputError
from cgmh.factors.automaton import Automaton
from cgmh.factors.factor import as_words
from cgmh.lm.base import LanguageModel
from cgmh.text.rewrites import Rewrite, rewritten
from cgmh.text.words import Words

Script = tuple[Rewrite, ...]
"""Rewrites in order, of which no two overlap."""


class _Place(NamedTuple):
    """In the lattice of all scripts: the next slot to decide, and the words to write before it."""

    slot: int
    unwritten: Words
    changed: bool


_Way = tuple[float, Script]
_Ways = dict[_Place, _Way]
_State = frozenset[tuple[_Place, float]]


class Channel(Automaton):
    """A noisy channel: the sentence is a source with some of the given rewrites made.

    It scores minus the cost of the cheapest set of rewrites that gives the sentence, or −∞ if none
    does. Rewrites that overlap cannot both be made. It is an automaton, so `sample` needs no start
    and `smc` draws from it.

    Args:
        source: the sentence before any rewrite, as words.
        costs: each rewrite that may be made, with its cost in nats.
        first_cost: nats paid once by a sentence that has any rewrite.

    Raises:
        InputError: a key of `costs` is not a `Rewrite` within the source.

    Examples:
        >>> import cgmh
        >>> channel = cgmh.Channel(("He", "go", "."), {cgmh.Rewrite(1, 2, ("goes",)): 2.0})
        >>> channel.score(("He", "goes", ".")), channel.score(("He", "went", "."))
        (-2.0, -inf)
    """

    name = "edits"
    cost = 1.0
    _compiles = False

    def __init__(
        self, source: Words, costs: Mapping[Rewrite, float], *, first_cost: float = 0.0
    ) -> None:
        for rewrite in costs:
            if not (
                isinstance(rewrite, Rewrite) and 0 <= rewrite.start <= rewrite.end <= len(source)
            ):
                raise InputError(f"{rewrite!r} is not a Rewrite within {len(source)} words")
        self.source, self.costs, self._first_cost = tuple(source), costs, first_cost
        self._starting: dict[int, list[Rewrite]] = defaultdict(list)
        for rewrite in costs:
            self._starting[_slots(rewrite).start].append(rewrite)
        self._words = frozenset(chain(self.source, *(rewrite.words for rewrite in costs)))
        self._opening = self._onward([(_Place(0, (), False), (0.0, ()))])
        self.start = frozenset((place, cost) for place, (cost, _) in self._opening.items())
        self._arcs = lru_cache(maxsize=1024)(self._determinized)
        self.script = lru_cache(maxsize=1024)(self._cheapest)
        """The cheapest script for a sentence, or None."""

    def score(self, words: Words) -> float:
        if (script := self.script(as_words(words))) is None:
            return -math.inf
        return -self.cost_of(script) - self._first_cost * bool(script)

    def words(self, lm: LanguageModel) -> Iterable[str]:
        return (*self.source, *(word for rewrite in self.costs for word in rewrite.words))

    def cost_of(self, script: Script) -> float:
        return sum(self.costs[rewrite] for rewrite in script)

    def neighbours(self, words: Words, merits: Mapping[Rewrite, float]) -> dict[Words, float]:
        """List the sentences that are one rewrite away, for the kernel `Neighbours`.

        Args:
            words: the current sentence.
            merits: the rewrites that may be added, each with an estimate of its gain in log π. Any
                rewrite already made may be undone.

        Returns:
            Each sentence with a log-weight, which is half the estimated gain. There are none if the
            channel rules `words` out.
        """
        if (script := self.script(words)) is None:
            return {}
        found: dict[Words, float] = {}
        here = sum(merits.get(rewrite, 0) for rewrite in script)
        for other in (toggled(script, rewrite) for rewrite in dict.fromkeys([*merits, *script])):
            near = rewritten(self.source, other)
            weight = (sum(merits.get(rewrite, 0) for rewrite in other) - here) / 2
            found[near] = max(weight, found.get(near, weight))
        found.pop(words, None)
        return found

    def symbol(self, item: str) -> str:
        return item if item in self._words else ""

    def step(self, state: _State, symbol: str) -> _State | None:
        return self._arcs(state).get(symbol, (None, 0.0))[0]

    def gain(self, state: _State, symbol: str) -> float:
        return self._arcs(state).get(symbol, (None, 0.0))[1]

    def accepts(self, state: _State) -> bool:
        return any(self._is_end(place) for place, _ in state)

    def _cheapest(self, words: Words) -> Script | None:
        ways = self._opening
        for word in words:
            ways = self._after(ways, word)
        return min((way for at, way in ways.items() if self._is_end(at)), default=(0, None))[1]

    def _determinized(self, state: _State) -> dict[str, tuple[_State, float]]:
        """The next state and the gain, for each word that may come (Mohri 1997).

        A state has the cost of each of its places, less what the gains have paid. They have paid
        for the cheapest place or, where the sentence may end, for that.
        """
        ways: _Ways = {place: (cost, ()) for place, cost in state}
        arcs = {}
        for word in {place.unwritten[0] for place in ways if place.unwritten}:
            costs = {place: cost for place, (cost, _) in self._after(ways, word).items()}
            paid = min([c for place, c in costs.items() if self._is_end(place)] or costs.values())
            arcs[word] = frozenset((at, round(c - paid, 9)) for at, c in costs.items()), -paid
        return arcs

    def _after(self, ways: _Ways, word: str) -> _Ways:
        going = ((at, way) for at, way in ways.items() if at.unwritten[:1] == (word,))
        return self._onward([(at._replace(unwritten=at.unwritten[1:]), way) for at, way in going])

    def _onward(self, reached: list[tuple[_Place, _Way]]) -> _Ways:
        """The cheapest ways from these to each place that has a word to write, and to the end."""
        ways: _Ways = {}
        heap = sorted(reached)  # by slot, so a place's cheapest way comes before it is left
        while heap:
            place, (cost, script) = heappop(heap)
            if place in ways:
                continue
            ways[place], (slot, unwritten, changed) = (cost, script), place
            if unwritten or self._is_end(place):
                continue
            kept = self.source[slot // 2 : (slot + 1) // 2]
            heappush(heap, (_Place(slot + 1, kept, changed), (cost, script)))
            for rewrite in self._starting[slot]:
                paid = cost + self.costs[rewrite] + self._first_cost * (not changed)
                onward = _Place(_slots(rewrite).stop, rewrite.words, bool(self._first_cost))
                heappush(heap, (onward, (paid, (*script, rewrite))))
        return {at: way for at, way in ways.items() if at.unwritten or self._is_end(at)}

    def _is_end(self, place: _Place) -> bool:
        return place.slot > 2 * len(self.source) and not place.unwritten


def toggled(script: Script, rewrite: Rewrite) -> Script:
    """The script without the rewrite if it has it; or else with it, less what it displaces."""
    others = [other for other in script if not overlap(other, rewrite)]
    return tuple(others if rewrite in script else sorted([*others, rewrite]))


def overlap(first: Rewrite, second: Rewrite) -> bool:
    a, b = _slots(first), _slots(second)
    return a.start < b.stop and b.start < a.stop


def _slots(rewrite: Rewrite) -> range:
    """Slot 2i is the gap before word i, and slot 2i + 1 is the word."""
    start, end, _ = rewrite
    return range(2 * start + 1, 2 * end) if start < end else range(2 * start, 2 * start + 1)
