"""Which rewrites a correction makes, and what it says of them."""

import math
from collections.abc import Mapping
from itertools import groupby

import numpy as np
from scipy.special import logit

from cgmh.factors.channel import Script, overlap, toggled
from cgmh.sampling.scripts import ScriptSearch
from cgmh.text.rewrites import Rewrite, TextEdit
from cgmh.text.source import Source

_THRESHOLDS = (0.1, 0.35, 0.9)  # at a caution of 0, 0.5 and 1
_SLACK = 1.0  # nats, that a rewrite may gain from those that the search made after it


def threshold(caution: float) -> float:
    """The least confidence of an edit. F0.5 is highest where that is about 0.35."""
    return float(np.interp(caution, (0, 0.5, 1), _THRESHOLDS))


def confident(search: ScriptSearch, script: Script, least: float) -> Script:
    """The script with the rewrites that are at least so probable, and without the others."""
    for rewrite in sorted(search.gains, key=lambda rewrite: -search.gains[rewrite]):
        free = not any(overlap(rewrite, other) for other in script)
        promising = free and search.gains[rewrite] > logit(least) - _SLACK
        if promising and search.probability(rewrite, script) >= least:
            script = toggled(script, rewrite)
    while script:
        chance, weakest = min((search.probability(rewrite, script), rewrite) for rewrite in script)
        if chance >= least:
            break
        script = toggled(script, weakest)
    return script


def labelled(
    source: Source, script: Script, search: ScriptSearch, kinds: Mapping[Rewrite, str]
) -> list[TextEdit]:
    """An edit for each rewrite. Those that touch can make one, with the least sure's labels."""
    alone = {rewrite: source.edits([rewrite]) for rewrite in script}

    def distance(edit: TextEdit, rewrite: Rewrite) -> float:
        gaps = (max(own.start - edit.end, edit.start - own.end, 0) for own in alone[rewrite])
        return -1 if edit in alone[rewrite] else min(gaps, default=math.inf)

    def cause(edit: TextEdit) -> tuple[float, Rewrite]:
        nearest = min(distance(edit, rewrite) for rewrite in script)
        own = (rewrite for rewrite in script if distance(edit, rewrite) == nearest)
        return min((search.probability(rewrite, script), rewrite) for rewrite in own)

    return [
        TextEdit(*source.joined([*edits]), kinds[rewrite], round(chance, 4))
        for (chance, rewrite), edits in groupby(source.edits(script), cause)
    ]
