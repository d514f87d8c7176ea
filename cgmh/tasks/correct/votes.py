"""Which rewrites a correction makes: rival sentences vote on each, by their probability."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np
from scipy.special import logit, softmax

from cgmh.factors.channel import Channel, Script, overlap, toggled
from cgmh.factors.target import BoundTarget
from cgmh.text.rewrites import Rewrite, TextEdit, near, rewritten
from cgmh.text.source import Source
from cgmh.text.words import Words

_THRESHOLDS = (0.1, 0.5, 0.9)  # at a caution of 0, 0.5 and 1
_SLACK = 1.0  # nats, that a rewrite may gain from the others
_RIVALS_WITHIN, _MIN_RIVAL = 2, -2.0  # words; log-odds


def threshold(caution: float) -> float:
    """The least confidence of an edit."""
    return float(np.interp(caution, (0, 0.5, 1), _THRESHOLDS))


class Votes:
    """`log_odds` has what each rewrite adds to log π alone, or an estimate of that."""

    def __init__(
        self, bound: BoundTarget, channel: Channel, log_odds: Mapping[Rewrite, float]
    ) -> None:
        self._bound, self._channel = bound, channel
        self._log_odds = dict(sorted(log_odds.items(), key=lambda own: -own[1]))
        self._scored: dict[Words, float] = {}

    def likeliest(self, count: int) -> list[Words]:
        """By the estimates: the best sentence, and then its best neighbours."""
        script: Script = ()
        for rewrite, log_odds in self._log_odds.items():
            if log_odds > 0 and not any(overlap(rewrite, other) for other in script):
                script = toggled(script, rewrite)
        best = rewritten(self._channel.source, script)
        others = self._channel.neighbours(best, self._log_odds)
        return [best, *sorted(filter(None, others), key=lambda own: -others[own])][:count]

    def confident(self, script: Script, least: float) -> Script:
        """The script with the rewrites that are at least so probable, and without the others."""
        for rewrite, log_odds in self._log_odds.items():
            free = not any(overlap(rewrite, other) for other in script)
            promising = free and log_odds > logit(least) - _SLACK
            if promising and self.probability(rewrite, script) >= least:
                script = toggled(script, rewrite)
        while script:
            chance, weakest = min((self.probability(own, script), own) for own in script)
            if chance >= least:
                break
            script = toggled(script, weakest)
        return script

    def probability(self, rewrite: Rewrite, script: Script) -> float:
        """Under the target, given the script's other rewrites.

        It sums over making one more nearby, in its place or beside it, since an error can often be
        mended at either of two words.
        """
        base = tuple(other for other in script if not overlap(other, rewrite))
        rivals = [
            other
            for other, log_odds in self._log_odds.items()
            if near(other, rewrite, _RIVALS_WITHIN) and log_odds > _MIN_RIVAL and other != rewrite
            if not any(overlap(other, made) for made in base)
        ]
        others = [base, *(toggled(base, other) for other in rivals)]
        distinct: dict[Words, Script] = {}
        for option in (*(toggled(other, rewrite) for other in others), *others):
            distinct.setdefault(rewritten(self._channel.source, option), option)
        chances = softmax(self._log_densities([*distinct]))
        return float(chances @ [rewrite in option for option in distinct.values()])

    def labelled(
        self, source: Source, script: Script, kinds: Mapping[Rewrite, str]
    ) -> list[TextEdit]:
        """An edit for each rewrite. Those that touch can make one, with the least sure's labels."""
        alone = {rewrite: source.edits([rewrite]) for rewrite in script}

        def distance(edit: TextEdit, rewrite: Rewrite) -> float:
            gaps = (max(own.start - edit.end, edit.start - own.end, 0) for own in alone[rewrite])
            return -1 if edit in alone[rewrite] else min(gaps, default=math.inf)

        def cause(edit: TextEdit) -> tuple[float, Rewrite]:
            nearest = min(distance(edit, rewrite) for rewrite in script)
            own = (rewrite for rewrite in script if distance(edit, rewrite) == nearest)
            return min((self.probability(rewrite, script), rewrite) for rewrite in own)

        return [
            TextEdit(*source.joined([*edits]), kinds[rewrite], round(chance, 4))
            for (chance, rewrite), edits in groupby(source.edits(script), cause)
        ]

    def _log_densities(self, sentences: Sequence[Words]) -> list[float]:
        if new := [words for words in sentences if words not in self._scored]:
            self._scored |= zip(new, self._bound.log_densities(new).tolist(), strict=True)
        return [self._scored[words] for words in sentences]
