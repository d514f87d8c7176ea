"""Moves on whole sentences, and the weighted draws that they share a proposal with."""

import weakref
from functools import partial
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jax import Array

from cgmh.errors import check_count
from cgmh.factors.target import BoundTarget, check_sentences
from cgmh.kernels.dense_writer import DenseWriter
from cgmh.kernels.edits import randint_below
from cgmh.kernels.sparse_writer import SparseWriter
from cgmh.mcmc.arrays import Key, bernoulli, categorical, floats, logsumexp, split, xp
from cgmh.mcmc.host import PythonStep, invoke
from cgmh.mcmc.kernel import Info, Kernel, LogDensity, State, Step, select, step_info
from cgmh.mcmc.metropolis import accepts
from cgmh.search.smc import Particles, sweep
from cgmh.text.lexicon import NO_WORD

MAX_PARTICLES = 1024
_WHOLE = 0.9  # the chance of a cut at the very start
_SHARPEST = 2.5  # power of the model in a cooled chain's proposal, past which rare words underflow


class Redraw(Kernel):
    """Cuts a text, and draws the rest again by conditional SMC, steered by the lookahead.

    The current text is the particle that is kept (Andrieu, Doucet and Holenstein 2010). Most cuts
    are at the very start, so one move can reach any text. Under a transformer it writes tokens,
    and so reaches any word, spacing and spelling.

    Args:
        particles: for each chain, from 2 to 1,024. More cost more, and are accepted more often.
    """

    moves = ("redraw",)

    def __init__(self, particles: int = 16) -> None:
        check_count("particles", particles, 2, MAX_PARTICLES)
        self._particles = particles

    def bind_step(self, problem: BoundTarget) -> Step:
        check_sentences(problem)
        if _compiles(problem):
            return eqx.Partial(_redraw, writer_of(problem), problem.log_density, self._particles)
        return PythonStep(eqx.Partial(_in_batches, problem, problem.log_density, self._particles))


def writer_of(bound: BoundTarget) -> Any:
    """Made when it is first needed: a kernel that is bound later may yet close the lexicon."""
    if bound.writer is None:
        bound.estimate_lookahead()
        sparse = _compiles(bound) and SparseWriter(bound.lookahead, bound.lexicon, bound.lm)
        # A cycle would keep the model's cached tokens after the run.
        bound.writer = sparse or DenseWriter(weakref.proxy(bound))
    return bound.writer


def _compiles(bound: BoundTarget) -> bool:
    return bound.lm.compiled and not any(factor.scores_prefixes for factor in bound.target.factors)


def scored(
    writer: Any, log_density: LogDensity, particles: Particles, width: int, beta: Any = 1
) -> tuple[Array, Array, Array]:
    """Each particle as a sentence, its log π, and its log weight for the target π^β.

    One that has no weight already is not scored.
    """
    shape = particles.log_weights.shape
    units = xp.where((particles.log_weights > -xp.inf)[..., None], particles.units, writer.end)
    ids = writer.to_ids(units.reshape(-1, units.shape[-1]), width)
    values = xp.where(ids[:, 0] == NO_WORD, -xp.inf, floats(invoke(log_density, ids)))
    values = values.reshape(shape)
    log_weights = particles.log_weights - particles.log_p + beta * values
    return ids.reshape(*shape, width), values, xp.where(values > -xp.inf, log_weights, -xp.inf)


def _in_batches(
    bound: BoundTarget, log_density: LogDensity, count: int, key: Key, state: State
) -> tuple[State, Info]:
    """As many chains at a time as the model's cache can follow."""
    writer, chains = writer_of(bound), len(state.beta)
    writer.sharpness = float(np.clip(state.beta.min(), 1, _SHARPEST))
    size, moved = max(writer.max_particles // count, 1), []

    def in_place(first: int, ids: Array) -> Array:
        """Within a `Block`, the density tells the chains by their rows."""
        padded = np.pad(ids, ((first, chains * count - first - len(ids)), (0, 0)))
        return invoke(log_density, padded)[first : first + len(ids)]

    for at in range(0, chains, size):
        batch = State(*(array[at : at + size] for array in state))
        moved.append(_redraw(writer, partial(in_place, at * count), count, key, batch)[0])
    after = jax.tree.map(lambda *a: np.concatenate(a), *moved)
    return after, step_info(state, after, {"redraw": True}, count)


def _log_cut(cuts: Array, lengths: Array) -> Array:
    """The chance of that cut in a sentence of that many units."""
    return xp.log(xp.where(cuts == 0, _WHOLE, (1 - _WHOLE) / xp.maximum(lengths, 1)))


def _pick(key: Key, log_weights: Array, founders: Array) -> Array:
    """A particle in place of the first, by a step that leaves the weights invariant.

    Particles with one founder begin alike, so it first tries to leave the kept one's family, by a
    Metropolised Gibbs step (Liu 1996). If that is refused, it draws within the family.
    """
    other_key, accept_key, own_key = split(key, 3)

    def outside(members: Array) -> Array:
        return xp.where(
            founders == founders[xp.arange(len(founders)), members, None], -xp.inf, log_weights
        )

    others = outside(xp.zeros(len(founders), int))
    other = categorical(other_key, others)
    leaves = accepts(accept_key, logsumexp(others) - logsumexp(outside(other)))
    own = categorical(own_key, xp.where(founders == founders[:, :1], log_weights, -xp.inf))
    return xp.where(leaves, other, own)


def _redraw(
    writer: Any, log_density: LogDensity, count: int, key: Key, state: State
) -> tuple[State, Info]:
    whole_key, cut_key, sweep_key, pick_key = split(key, 4)
    chains, width = state.position.shape
    texts, writable = writer.to_units(state.position)
    lengths = (texts != writer.end).sum(-1)
    cuts = 1 + randint_below(cut_key, xp.maximum(lengths, 1))
    cuts = xp.where(bernoulli(whole_key, _WHOLE, (chains,)) | ~writable, 0, cuts)
    particles = sweep(writer, sweep_key, texts, cuts, count, conditional=True)
    ids, values, log_weights = scored(writer, log_density, particles, width, state.beta[:, None])
    log_weights += _log_cut(cuts[:, None], particles.lengths)

    chosen, rows = _pick(pick_key, log_weights, particles.founders), xp.arange(chains)
    moves = (chosen > 0) & writable
    after = select(moves, State(ids[rows, chosen], values[rows, chosen], state.beta), state)
    return after, step_info(state, after, {"redraw": True}, count)
