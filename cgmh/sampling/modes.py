"""A target's most probable texts, by beam search under its lookahead."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from cgmh.clock import is_past
from cgmh.factors.target import BoundTarget
from cgmh.mcmc.arrays import in_numpy
from cgmh.search.guide import Guide, none_found
from cgmh.search.steered import Beam, SteeredTree, steered_search
from cgmh.search.tree import Prefix
from cgmh.text.lexicon import row_length
from cgmh.text.rendering import respelled
from cgmh.text.words import Words, bare

_TOKENS_A_WORD = 2  # of `max_length`, which itself is generous
_SPARE_TOKENS, _REPEAT_COST = 6, 2.0
_URGENT_WEIGHTS = (1.0, 2.0, 4.0)  # under which a search meets its constraints as soon as it can


def find_modes(
    bound: BoundTarget,
    beam: Beam,
    rng: np.random.Generator,
    deadline: float = math.inf,
    wanted: int = 1,
) -> list[Words]:
    """At least one text that the target allows, best first. The search widens until it has
    `wanted`. Past the `deadline` it narrows, and stops at the first text.

    Raises:
        InputError: the constraints clash, or no text that was tried met them.
    """
    found, rejections = list[Words](), Counter[str]()
    for attempt, wider in enumerate(beam.widening()):
        found = bound.ranked([*found, *search_modes(bound, wider, rng, deadline, rejections)])
        if found and (attempt or is_past(deadline) or len({*map(bare, found)}) >= wanted):
            return found
        deadline = math.inf if attempt else deadline
    raise none_found(bound, rejections.elements(), "allow a longer text")


def search_modes(
    bound: BoundTarget,
    beam: Beam,
    rng: np.random.Generator,
    deadline: float,
    rejections: Counter[str] | None = None,
) -> list[Words]:
    """What one search finds that the target allows, best first. It may be nothing."""
    lookahead, units = bound.lookahead, bound.lookahead.units
    guide = Guide(bound, [units.end], thorough=beam.thorough)
    longest = _TOKENS_A_WORD * bound.max_length + guide.units_needed(())
    limit = int(min(units.max_units(bound.max_length), longest))
    tree = SteeredTree((units.end,), limit, guide=guide, beam=beam, rng=rng)

    def rows(beams: Sequence[Prefix]) -> np.ndarray:
        prefixes = [prefix.tokens for prefix in beams]
        if not (bound.lm.slow and is_past(beam.model_deadline)):
            return units.rows(prefixes)
        # A bigram's likeliest text goes round in circles, so it has little room, and repeats cost.
        needed = min(map(guide.units_needed, prefixes))
        tree.max_tokens = int(min(tree.max_tokens, len(prefixes[0]) + needed + _SPARE_TOKENS))
        tree.beam = beam._replace(lookahead_weights=_URGENT_WEIGHTS)
        scores = lookahead.rows(prefixes)
        for row, prefix in zip(scores, prefixes, strict=True):
            np.subtract.at(row, np.array(prefix, int), _REPEAT_COST)
        return scores

    with in_numpy():
        search = steered_search(tree, rows, deadline)
    written = units.decode([leaf.tokens[: -1 if leaf.ended else None] for leaf in search.in_turn()])
    # The canonical spelling stands for a text, if the tokenizer can write it at all.
    usual = [*map(respelled, written)]
    each = zip(written, usual, units.decode(units.encode(usual)), strict=True)
    texts = (canonical if back == canonical else own for own, canonical, back in each)
    found = [w for w in dict.fromkeys(texts) if row_length(w) <= bound.max_length][: beam.rescored]
    ranked = (is_past(beam.model_deadline) and bound.ranked(found[:1])) or bound.ranked(found)
    if rejections is not None and not ranked:
        rejections.update([*guide.rejections.elements(), *map(bound.ruled_out_by, found)])
    return ranked
