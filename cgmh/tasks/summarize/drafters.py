"""Which sentences of a text a summary works on, and with how many words for each."""

import math
from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

from cgmh.clock import OutOfTime, check_time
from cgmh.lm.base import LanguageModel
from cgmh.tasks.guards import kept_phrases
from cgmh.tasks.plan import CUT_SHORT
from cgmh.tasks.revision import FOREIGN, Draft, Drafter, Passage, Unsampled
from cgmh.tasks.settings import Settings
from cgmh.tasks.summarize.budgets import shared_out
from cgmh.tasks.summarize.passage import parts, rewritten_passage
from cgmh.tasks.summarize.plan import doubts, hasty, pruned, reworded
from cgmh.tasks.summarize.shortening import Shortening
from cgmh.text.omission import omissions
from cgmh.text.rewrites import TextEdit
from cgmh.text.source import Source
from cgmh.text.words import Words, bare, count_words

_EXTRACTED = "no true summary was found in other words, so this is cut from the text's sentences"


class Limits(NamedTuple):
    """Of one sentence."""

    budget: int
    kept: Sequence[range]
    """The places of the terms that must stay."""
    soft: bool
    """Whether the budget gives way where no true sentence fits it."""


class Drafters:
    def __init__(
        self,
        passage: Passage,
        limits: Mapping[Source, Limits],
        rewords: bool,
        settings: Settings,
        lm: LanguageModel,
    ) -> None:
        self._passage, self._limits, self._rewords = passage, limits, rewords
        self._settings, self._lm = settings, lm
        self._extract = cache(self._cut)

    def by_sentence(self, budgets: Mapping[Source, int]) -> dict[Source, Drafter]:
        """A budget of 0 drops its sentence."""
        dropped = [source for source in budgets if not budgets[source]]
        omitted = {dropped[0]: self._omissions(dropped)} if dropped else {}

        def draft(source: Source, deadline: float) -> Draft | Unsampled:
            if budgets[source] and source in self._passage.foreign:
                return Unsampled(warnings=[FOREIGN])
            if budgets[source] in (0, count_words(source.words)):
                return Unsampled(omitted.get(source, ()))
            return self._sentence(source, budgets[source], deadline)

        return {source: partial(draft, source) for source in budgets}

    def as_one(self, total: int, longest: int | None) -> dict[Source, Drafter]:
        """Each part's summary takes the place of its first plain sentence, and the others go."""
        sources, places = self._passage.sources, dict[Source, tuple[list[Source], int]]()
        for part, share in parts(sources, total):
            plainest = min(part, key=lambda own: (own.fragment, own.all_caps, bool(own.pairs)))
            places |= {plainest: (part, share)} if share else {}
            if share and self._settings.time_limit:  # the budget holds even if time runs out
                self._extract(tuple(part), share)
        omitted = {next(iter(places)): self._omissions([s for s in sources if s not in places])}
        return {
            place: partial(self._part, place, part, share, longest, omitted.get(place, []))
            for place, (part, share) in places.items()
        }

    def shares(self, sources: Sequence[Source], total: int, deadline: float) -> dict[Source, int]:
        """Of one budget, among sentences that are only cut."""
        own = [source for source in sources if source not in self._passage.foreign] or sources
        required = {own.index(source) for source in self._kept(own)}
        caps = [self._limits[source].budget for source in own]
        budgets = shared_out(total, [*map(self._shortening, own)], caps, required, deadline)
        return dict.fromkeys(sources, 0) | dict(zip(own, budgets, strict=True))

    def _sentence(self, source: Source, budget: int, deadline: float) -> Draft | Unsampled:
        """A budget holds even if time runs out."""
        limits, shortening = self._limits[source], self._shortening(source)
        if limits.soft and (budget := max(budget, shortening.shortest)) == shortening.length:
            return Unsampled()
        own = budget, self._settings, self._lm, deadline
        try:
            check_time()
            draft = self._rewords and reworded(source, limits.kept, *own)
            return draft or pruned(shortening, *own)
        except OutOfTime:
            return hasty(shortening, budget)

    def _part(
        self,
        place: Source,
        part: list[Source],
        budget: int,
        longest: int | None,
        omitted: list[TextEdit],
        deadline: float,
    ) -> Draft | Unsampled:
        def edits(words: Words) -> list[TextEdit]:
            return [*place.replaced(tuple(words), part), *omitted]

        try:
            check_time()
            own = self._kept(part), budget, longest, self._settings, self._lm, deadline
            if plan := rewritten_passage(part, *own):
                return Draft(plan, edits, doubts)
            warning = _EXTRACTED
        except OutOfTime:
            warning = f"{CUT_SHORT}, so this is cut from the text's sentences"
        return Unsampled(edits(self._extract(tuple(part), budget)), [warning])

    def _cut(self, part: Sequence[Source], budget: int) -> Words:
        """Its main sentences, shortened by the parser alone."""
        shares = self.shares(part, budget, math.inf)
        return tuple(
            chain(*(next(self._shortening(s).prunings(shares[s]))[1] for s in part if shares[s]))
        )

    def _kept(self, sources: Sequence[Source]) -> dict[Source, list[Words]]:
        """Each term to keep, under the first of these sentences that has it."""
        first: dict[Words, tuple[Source, Words]] = {}
        for source in sources:
            for phrase in kept_phrases(source, self._limits[source].kept):
                first.setdefault(bare(phrase), (source, phrase))
        return {s: [p for own, p in first.values() if own is s] for s, _ in first.values()}

    def _shortening(self, source: Source) -> Shortening:
        return Shortening(source, set().union(*self._limits[source].kept))

    def _omissions(self, dropped: Sequence[Source]) -> list[TextEdit]:
        return omissions(self._passage.text, self._passage.sources, {*dropped})
