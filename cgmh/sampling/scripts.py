"""The likeliest rewrites under a target that has a `Channel`, and the probability of each."""

import math
import time
from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy.special import softmax

from cgmh.factors.channel import Channel, Script, overlap, toggled
from cgmh.factors.target import BoundTarget
from cgmh.search.beam import GroupedBeam
from cgmh.search.loop import run_search
from cgmh.search.tree import Prefix, Tree
from cgmh.text.rewrites import Rewrite, near, rewritten
from cgmh.text.words import Words

_WIDTH, _MARGIN = 2, 1.0
_RIVALS_WITHIN = 2  # words
_MIN_RIVAL = -4.0  # its gain, in nats


class ScriptSearch:
    """Beam search in which a step is a choice among rewrites, or of none.

    Its lookahead is the source: a beam is scored by the whole target, with all that it has not yet
    decided left as it is. So the steps may come in any order, and a word that no rewrite touches
    takes no step. Over tokens, as in `Modes`, every word would cost a pass of the model.
    """

    def __init__(self, bound: BoundTarget, channel: Channel) -> None:
        self._bound, self._channel = bound, channel
        self.gains: dict[Rewrite, float] = {}
        """The most that each rewrite has added to a beam's log π."""
        self.scored: dict[Words, float] = {}

    def best(self, steps: Sequence[Sequence[Rewrite]], deadline: float = math.inf) -> Script:
        """Past the `deadline` it takes its first step, and makes no further rewrite."""

        def script(beam: Prefix) -> Script:
            chosen = (step[at - 1] for step, at in zip(steps, beam.tokens, strict=False) if at)
            return reduce(toggled, chosen, ())

        def rows(beams: Sequence[Prefix]) -> np.ndarray:
            done = len(beams[0].tokens)
            step = steps[done] if not done or time.monotonic() < deadline else ()
            bases = [*map(script, beams)]
            options = [s for base in bases for s in (base, *(toggled(base, r) for r in step))]
            values = self._log_densities(options).reshape(len(beams), -1)
            gains = values - values[:, :1]
            self.gains |= zip(step, gains[:, 1:].max(0).tolist(), strict=True)
            return np.where(values > values.max() - _MARGIN, gains, -np.inf)

        self._log_densities([()])
        if not steps:
            return ()
        search = GroupedBeam(Tree((), len(steps)), _WIDTH, 1, 0.0)
        run_search(search, [Prefix()], rows)
        return script(search.in_turn()[0])

    def probability(self, rewrite: Rewrite, script: Script) -> float:
        """Under the target, given the script's other rewrites.

        It sums over making one more nearby, in its place or beside it, since an error can often be
        mended at either of two words.
        """
        base = tuple(other for other in script if not overlap(other, rewrite))
        rivals = [
            other
            for other, gain in self.gains.items()
            if near(other, rewrite, _RIVALS_WITHIN) and gain > _MIN_RIVAL
            if not any(overlap(other, made) for made in base)
        ]
        others = [base, *(toggled(base, other) for other in rivals if other != rewrite)]
        with_it = [toggled(other, rewrite) for other in others]
        distinct: dict[Words, Script] = {}
        for option in (*with_it, *others):
            distinct.setdefault(rewritten(self._channel.source, option), option)
        chances = softmax(self._log_densities([*distinct.values()]))
        return float(chances @ [rewrite in option for option in distinct.values()])

    def _log_densities(self, scripts: Sequence[Script]) -> np.ndarray:
        sentences = [rewritten(self._channel.source, script) for script in scripts]
        if new := [words for words in dict.fromkeys(sentences) if words not in self.scored]:
            self.scored |= zip(new, self._bound.log_densities(new).tolist(), strict=True)
        return np.array([self.scored[words] for words in sentences])
