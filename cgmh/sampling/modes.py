"""A target's most probable sentences, by beam search under its lookahead."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from cgmh.clock import is_past
from cgmh.errors import InputError
from cgmh.factors.automaton import Preference, steering
from cgmh.factors.counting import WordScore
from cgmh.factors.factor import Factor
from cgmh.factors.fluency import Fluency
from cgmh.factors.steering import TargetSteering
from cgmh.factors.tables import TooLarge
from cgmh.factors.target import BoundTarget
from cgmh.mcmc.arrays import in_numpy
from cgmh.sampling.draws import find_starts
from cgmh.search.beam import GroupedBeam
from cgmh.search.loop import run_search
from cgmh.search.steered import SteeredTree
from cgmh.search.tree import Prefix
from cgmh.text.words import Words, bare

_TOKENS_A_WORD = 2  # of room, which itself is generous
_SPARE_TOKENS, _REPEAT_COST = 6, 2.0
URGENT_TRUSTS = (1.0, 2.0, 4.0)
"""Under these, a search meets its constraints as soon as it can."""


class Beam(NamedTuple):
    """`rescored` is how many finds the whole target scores, and `spread` is the tree's margin. From
    the time `last_call`, the lookahead's bigram stands in for the model, so that a text is finished
    at once. The rest are as in `GroupedBeam`, `SteeredTree` and `TargetSteering`.
    """

    width: int
    rescored: int = 20
    groups: int = 1
    max_alike: int = 2
    trusts: Sequence[float] = SteeredTree.trusts
    diversity: float = 0.5
    margin: float = 4.0
    spread: float = 7.0
    noise: float = 0.2
    sure: bool = False
    examined: float = SteeredTree.examined
    last_call: float = math.inf
    lead: float = math.inf


def find_modes(
    bound: BoundTarget,
    beam: Beam,
    rng: np.random.Generator,
    deadline: float = math.inf,
    wanted: int = 1,
) -> list[Words]:
    """At least one sentence that the target allows, best first.

    If the search finds fewer than `wanted`, it is made again with no margins. If it finds none, it
    is made again with the fullest lookahead, and then by SMC if a factor has no automaton. Past the
    `deadline` it narrows, and stops at the first sentence.

    Raises:
        InputError: the constraints clash, or no sentence that was tried met them.
    """
    found = search_modes(bound, beam, rng, deadline)
    if 0 < len({*map(bare, found)}) < wanted and not is_past(deadline):
        unpruned = beam._replace(margin=math.inf, spread=math.inf, lead=math.inf)
        broad = unpruned._replace(groups=1, max_alike=beam.width)
        found = bound.ranked(found + search_modes(bound, broad, rng, deadline))
    if found:
        return found
    with suppress(TooLarge):
        bound.lookahead = bound.make_lookahead(with_room=False)
    urgent = beam._replace(groups=1, trusts=URGENT_TRUSTS, sure=True)
    if is_past(beam.last_call) and (found := search_modes(bound, urgent, rng, deadline)):
        return found
    if found := search_modes(bound, urgent._replace(last_call=math.inf), rng, math.inf):
        return found
    if any(_is_blind(factor, bound) for factor in bound.target.factors):
        return find_starts(bound, rng, 1)
    names = " and ".join(bound.automata(with_room=False))
    raise InputError(f"found no sentence that meets {names} together; loosen or drop one")


def _is_blind(factor: Factor, bound: BoundTarget) -> bool:
    """Whether it may have ruled out what the search found."""
    known = isinstance(factor, Preference | WordScore | Fluency)
    return not (known or steering(factor, bound.lm))


def search_modes(
    bound: BoundTarget, beam: Beam, rng: np.random.Generator, deadline: float
) -> list[Words]:
    """What one search finds that the target allows, best first. It may be nothing."""
    units, named = bound.lookahead.units, sum(map(len, bound.lookahead.named))
    steered = TargetSteering(bound, bound.lookahead, [units.end], beam.sure)
    tree = SteeredTree(
        (units.end,),
        min(units.room(bound.max_length), _TOKENS_A_WORD * bound.max_length + named),
        steering=steered,
        trusts=beam.trusts,
        max_alike=beam.max_alike,
        margin=beam.spread,
        noise=beam.noise,
        lead=beam.lead,
        examined=beam.examined,
        rng=rng,
    )
    search = GroupedBeam(tree, beam.width, beam.groups, beam.diversity, margin=beam.margin)

    def rows(beams: Sequence[Prefix]) -> np.ndarray:
        prefixes = [prefix.tokens for prefix in beams]
        if not (bound.lm.slow and is_past(beam.last_call)):
            return units.rows(prefixes)
        # A bigram's likeliest text goes round in circles, so it has little room, and repeats cost.
        needed = min(map(steered.units_needed, prefixes))
        tree.max_tokens = int(min(tree.max_tokens, len(prefixes[0]) + needed + _SPARE_TOKENS))
        tree.trusts = URGENT_TRUSTS
        scores = bound.lookahead.rows(prefixes)
        for row, prefix in zip(scores, prefixes, strict=True):
            np.subtract.at(row, np.array(prefix, int), _REPEAT_COST)
        return scores

    with in_numpy():
        run_search(search, Prefix(), rows, deadline)
    written = [leaf.tokens[: -1 if leaf.ended else None] for leaf in search.in_turn()]
    found = [*dict.fromkeys(units.decode(written))][: beam.rescored]
    return (is_past(beam.last_call) and bound.ranked(found[:1])) or bound.ranked(found)
