"""Sentences from nothing, by sequential Monte Carlo: weighted draws, and the starts of chains."""

import time
import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from cgmh.clock import OutOfTime, interrupting
from cgmh.diagnostics.advice import cut_off
from cgmh.errors import InputError, check_count
from cgmh.factors.target import BoundTarget, Target, bind
from cgmh.kernels.redraw import scored, writer_of
from cgmh.mcmc.arrays import in_numpy, xp
from cgmh.mcmc.schedule import resolve_seed
from cgmh.sampling.max_length import max_length_for
from cgmh.search.guide import none_found
from cgmh.search.smc import sweep
from cgmh.text.lexicon import CUT_OFF, MAX_LENGTH, NEAR_LIMIT, near_limit
from cgmh.text.rendering import words_of
from cgmh.text.words import Words

MAX_DRAWS = 100_000
_LARGEST_GROUP = 256
_PILOT_GROUP, _FIRST_PILOT = 16, 4
_PILOT_UNITS = 1.5  # for each word of room, or one endless address would hold up a whole round
_START_GROUP = 16
_START_BUDGETS = 16_384, 512  # particles, under a quick model and a slow one
_PREFIXES_A_PARTICLE = 10
_MAX_PROBES = 256


@dataclass(frozen=True)
class WeightedDraws:
    """What `smc` drew. Particles that a factor ruled out are left out.

    Attributes:
        texts: the sentences, which may repeat.
        weights: one for each, summing to 1. A mean under them estimates a mean under the target.
        log_z: the log of an unbiased estimate of Σ π(x). With only hard factors, that is the
            chance that the model meets them by itself.
        ess: the effective number of draws, 1 / Σ W², where each W is the total weight of the
            particles with one first ancestor. Copies that resampling made do not raise it.
        seed: the seed that repeats the draws.
    """

    texts: list[str]
    weights: np.ndarray
    log_z: float
    ess: float
    seed: int


def smc(
    target: Target, particles: int = 64, *, seed: int | None = None, max_length: int | None = None
) -> WeightedDraws:
    """Draw weighted sentences from a target, and estimate its normaliser.

    Args:
        target: the distribution to draw from.
        particles: how many sentences to write, up to 100,000.
        seed: from 0 to 2³² − 1. By default a new one is drawn, and the result records it.
        max_length: the most words and punctuation marks in a text, as in `sample`.

    Returns:
        The texts and their weights, their effective number, and the log of the normaliser.

    Raises:
        InputError: the constraints clash, no particle met them, or an argument is out of range.

    Examples:
        >>> import cgmh
        >>> lm = cgmh.load_lm("models/tiny.arpa")
        >>> draws = cgmh.smc(cgmh.Target(lm, cgmh.Keywords(["storm"])), particles=64, seed=0)
        >>> all("storm" in text.lower() for text in draws.texts), round(float(draws.weights.sum()))
        (True, 1)
    """
    if not isinstance(target, Target):
        raise InputError(f"smc draws from a Target, not {target!r:.60}")
    check_count("particles", particles, 1, MAX_DRAWS)
    rng = np.random.default_rng(seed := resolve_seed(seed))
    limit = max_length_for(target, [], max_length)
    while True:
        bound = bind(target, target.lm.words)
        bound.max_length = limit
        adapt(bound, rng, max(particles // 4, _FIRST_PILOT * _PILOT_GROUP))
        if max_length or limit == MAX_LENGTH or any(a.limits_length for *_, a in bound.automata):
            break
        # Draws of their own decide, since choosing by the final ones would bias those.
        pilot = weighted_draws(bound, rng, min(particles, _LARGEST_GROUP), seed)
        if _share_near(pilot, limit) <= NEAR_LIMIT:
            break
        limit *= 2
    draws = weighted_draws(bound, rng, particles, seed)
    if not max_length and (share := _share_near(draws, limit)) > CUT_OFF:
        warnings.warn(cut_off(share, limit), stacklevel=2)
    return draws


def _share_near(draws: WeightedDraws, limit: int) -> float:
    return float(draws.weights @ [near_limit(words_of(text), limit) for text in draws.texts])


def weighted_draws(
    bound: BoundTarget, rng: np.random.Generator, particles: int, seed: int
) -> WeightedDraws:
    groups = -(-particles // min(_LARGEST_GROUP, writer_of(bound).max_particles))
    size, larger = divmod(particles, groups)
    parts = [_draw(bound, rng, larger, size + 1), _draw(bound, rng, groups - larger, size)]
    ids = np.concatenate([part.ids.reshape(-1, bound.max_length) for part in parts])
    log_weights = np.concatenate([part.log_weights.ravel() for part in parts])
    if not (allowed := log_weights > -np.inf).any():
        raise _none_found(bound, ids, "use more particles")
    weights = softmax(log_weights[allowed])
    log_z = float(logsumexp(log_weights) - np.log(particles))
    texts = bound.lexicon.texts(ids[allowed])
    founders = np.append(parts[0].founders, parts[1].founders + parts[0].founders.size)
    families = np.bincount(founders[allowed], weights)
    return WeightedDraws(texts, weights, log_z, float(1 / (families**2).sum()), seed)


def adapt(
    bound: BoundTarget, rng: np.random.Generator, particles: int, deadline: float = np.inf
) -> None:
    """Fit the lookahead to the request's own distributions, in rounds of growing size.

    An n-gram model has no prompt, and its bigrams are its own already.
    """
    lookahead = bound.lookahead
    if not (bound.lm.slow and particles):
        return
    writer = writer_of(bound)
    writer.learning, bound.adapted = True, lookahead.counts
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
        _draw(bound, rng, groups, _PILOT_GROUP, pilot=True)
        writer.refit()
        # Particles that share their prefixes cost little, and so count for less.
        distinct = (bound.lm.counts["prefixes"] - asked) // _PREFIXES_A_PARTICLE
        particles -= int(np.clip(distinct, count // 3, count))
        groups = min(2 * groups, 4 * _FIRST_PILOT, max(particles // _PILOT_GROUP, 1))


def find_starts(bound: BoundTarget, rng: np.random.Generator, chains: int) -> list[Words]:
    """Each from a run of SMC of its own, unless too few of those succeed."""
    starts: list[Words] = []
    groups, left = chains, _START_BUDGETS[bound.lm.slow]
    while len(starts) < chains and left > 0:
        drawn = _draw(bound, rng, groups, _START_GROUP)
        picks = (drawn.log_weights + rng.gumbel(size=drawn.log_weights.shape)).argmax(1)
        found = np.flatnonzero((drawn.log_weights > -np.inf).any(1))
        starts += bound.lexicon.decode(drawn.ids[found, picks[found]])
        left -= groups * _START_GROUP
        groups = min(2 * groups, max(left // _START_GROUP, 1))
    if not starts:
        raise _none_found(bound, drawn.ids.reshape(-1, bound.max_length), "give a start as init")
    return [starts[chain % len(starts)] for chain in range(chains)]


class _Drawn(NamedTuple):
    """With the axes (group, particle, ...)."""

    ids: np.ndarray
    log_weights: np.ndarray
    founders: np.ndarray


def _draw(
    bound: BoundTarget, rng: np.random.Generator, groups: int, size: int, pilot: bool = False
) -> _Drawn:
    """A `pilot` is only for the writer to observe, so it may be cut short, and is not scored."""
    writer, room = writer_of(bound), bound.max_length
    units = bound.lookahead.units.max_units(room)
    units = min(units, int(_PILOT_UNITS * room)) if pilot else units
    shape = groups, size
    drawn = _Drawn(
        np.zeros((*shape, room), np.int32), np.full(shape, -np.inf), np.zeros(shape, int)
    )
    at_once = max(writer.max_particles // size, 1)
    with in_numpy():
        for first in range(0, groups, at_once):
            own = slice(first, first + at_once)
            empty = xp.full((len(drawn.ids[own]), units + 1), writer.end)
            particles = sweep(writer, rng, empty, xp.zeros(len(empty), int), size, False)
            drawn.founders[own] = particles.founders + first * size
            if not pilot:
                ids, _, log_weights = scored(writer, bound.log_density, particles, room)
                drawn.ids[own], drawn.log_weights[own] = ids, log_weights
    return drawn


def _none_found(bound: BoundTarget, ids: np.ndarray, advice: str) -> InputError:
    texts = [*filter(None, bound.lexicon.decode(ids))][:16]
    advice += f", or raise max_length from {bound.max_length}"
    return none_found(bound, filter(None, map(bound.ruled_out_by, texts)), advice)
