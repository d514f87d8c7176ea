"""Sentences from nothing, by sequential Monte Carlo: pilots, and the starts of chains."""

import time
from typing import NamedTuple

import numpy as np

from cgmh.clock import OutOfTime, interrupting
from cgmh.errors import InputError
from cgmh.factors.target import BoundTarget
from cgmh.kernels.redraw import scored, writer_of
from cgmh.mcmc.arrays import in_numpy, xp
from cgmh.search.guide import none_found
from cgmh.search.smc import sweep
from cgmh.text.words import Words

_PILOT_SHARE = 0.15  # of a time limit
_PILOT_GROUP, _FIRST_PILOT = 16, 4
_PILOT_UNITS = 1.5  # for each word of room, or one endless address would hold up a whole round
_START_GROUP = 16
_START_BUDGETS = 16_384, 512  # particles, under a quick model and a slow one
_PREFIXES_A_PARTICLE = 10
_MAX_PROBES = 256


def pilot_deadline(deadline: float) -> float:
    now = time.monotonic()
    return now + _PILOT_SHARE * (deadline - now)


def adapt(
    bound: BoundTarget, rng: np.random.Generator, particles: int, deadline: float = np.inf
) -> None:
    """Fit the lookahead to the request's own distributions, in rounds of growing size.

    An n-gram model has no prompt, and its bigrams are its own already.
    """
    _ = bound.lookahead  # which names a clash
    if not (bound.lm.slow and particles):
        return
    writer = writer_of(bound)
    writer.learning, bound.adapted = True, bound.lookahead.counts
    try:
        with interrupting(deadline):
            _pilot(bound, rng, particles, deadline)
    except OutOfTime:
        writer.refit()
    finally:
        writer.learning = False


def _pilot(bound: BoundTarget, rng: np.random.Generator, particles: int, deadline: float) -> None:
    lookahead, writer, groups = bound.lookahead, writer_of(bound), _FIRST_PILOT
    # No particle might spell a named word unless the lookahead knew how readily it goes on.
    openings = {tokens[:n] for tokens in lookahead.named for n in range(1, len(tokens))}
    if probes := sorted(filter(writer.allows, openings))[:_MAX_PROBES]:
        with in_numpy():
            writer.read(probes, lookahead.no_interest)
        writer.refit()
    while particles > 0 and time.monotonic() < deadline:
        asked, count = bound.lm.counts["prefixes"], groups * _PILOT_GROUP
        draw(bound, rng, groups, _PILOT_GROUP, pilot=True)
        writer.refit()
        # Particles that share their prefixes cost little, and so count for less.
        distinct = (bound.lm.counts["prefixes"] - asked) // _PREFIXES_A_PARTICLE
        particles -= int(np.clip(distinct, count // 3, count))
        groups = min(2 * groups, 4 * _FIRST_PILOT, max(particles // _PILOT_GROUP, 1))


def find_starts(bound: BoundTarget, rng: np.random.Generator, chains: int) -> list[Words]:
    """Each from a run of SMC of its own. There are fewer if too few of those succeed."""
    starts: list[Words] = []
    groups, left = chains, _START_BUDGETS[bound.lm.slow]
    while len(starts) < chains and left > 0:
        drawn = draw(bound, rng, groups, _START_GROUP)
        picks = (drawn.log_weights + rng.gumbel(size=drawn.log_weights.shape)).argmax(1)
        found = np.flatnonzero((drawn.log_weights > -np.inf).any(1))
        starts += bound.lexicon.decode(drawn.ids[found, picks[found]])
        left -= groups * _START_GROUP
        groups = min(2 * groups, max(left // _START_GROUP, 1))
    if not starts:
        raise none_drawn(bound, drawn.ids.reshape(-1, bound.max_length), "give a start as init")
    return starts[:chains]


class Drawn(NamedTuple):
    """With the axes (group, particle, ...)."""

    ids: np.ndarray
    log_density: np.ndarray
    log_weights: np.ndarray
    founders: np.ndarray


def draw(
    bound: BoundTarget, rng: np.random.Generator, groups: int, size: int, pilot: bool = False
) -> Drawn:
    """A `pilot` is only for the writer to observe, so it may be cut short, and is not scored."""
    writer, room = writer_of(bound), bound.max_length
    units = bound.lookahead.units.max_units(room)
    units = min(units, int(_PILOT_UNITS * room)) if pilot else units
    shape = groups, size
    ids = np.zeros((*shape, room), np.int32)
    drawn = Drawn(ids, np.zeros(shape), np.full(shape, -np.inf), np.zeros(shape, int))
    at_once = max(writer.max_particles // size, 1)
    with in_numpy():
        for first in range(0, groups, at_once):
            own = slice(first, first + at_once)
            empty = xp.full((len(drawn.ids[own]), units + 1), writer.end)
            particles = sweep(writer, rng, empty, xp.zeros(len(empty), int), size, False)
            drawn.founders[own] = particles.founders % size
            if not pilot:
                found = scored(writer, bound.log_density, particles, room)
                drawn.ids[own], drawn.log_density[own], drawn.log_weights[own] = found
    return drawn


def none_drawn(bound: BoundTarget, ids: np.ndarray, advice: str) -> InputError:
    texts = [*filter(None, bound.lexicon.decode(ids))][:16]
    advice += f", or raise max_length from {bound.max_length}"
    return none_found(bound, filter(None, map(bound.ruled_out_by, texts)), advice)
