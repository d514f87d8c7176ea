"""Sequential Monte Carlo over sentences, plain or conditional on one that is kept.

The target after t units is p(units) · ψ(units), where the twist ψ estimates the chance of ending
well. The caller corrects the last of these, p(sentence), to its own.
"""

from typing import Any, NamedTuple, Protocol

import jax
import numpy as np
from jax import Array

from cgmh.mcmc.arrays import Key, fold_in, logsumexp, split, uniform, xp
from cgmh.search.loop import Search, run_search

FREE = -1
_MIN_SHARE = 0.5  # of effective particles, below which they are resampled
_LATE_SHARE = 0.7  # of finished particles, above which they always are
_PATIENCE = 8  # turns past twice the longest finished text, after which they always are too


class Writer(Protocol):
    """A model with a lookahead. Its arrays, and its `carry`, have a row for each particle."""

    @property
    def end(self) -> int: ...

    def start(self, units: Array, lengths: Array, strata: int) -> Any:
        """The draws of each `strata` particles in a row need not be independent."""

    def look(self, carry: Any, units: Array, lengths: Array, active: Array) -> tuple[Any, Array]:
        """The carry, and log ψ."""

    def extend(
        self, key: Key, carry: Any, units: Array, lengths: Array, forced: Array
    ) -> tuple[Any, Array, Array, Array]:
        """The carry, the next unit, log p and log q. The unit is drawn where `forced` is `FREE`."""


class Particles(NamedTuple):
    """With the axes (group, particle, ...). A group is a run of SMC by itself."""

    units: Array
    """Padded with the end."""
    lengths: Array
    log_p: Array
    """Of the units after the cut, and the end."""
    log_weights: Array
    """For the target p. A group's mean weight estimates the probability of what it can reach."""
    done: Array
    founders: Array
    """Which of the first particles each descends from."""


class _Turn(NamedTuple):
    number: Array
    carry: Any
    particles: Particles
    """With all groups on one axis."""


class _Resampling(Search[_Turn, tuple[Any, Array]]):
    """It keeps particles in proportion to their weights, and lets the writer extend each."""

    on_arrays = True

    def __init__(
        self, writer: Writer, key: Key, texts: Array, count: int, conditional: bool
    ) -> None:
        self._writer, self._texts, self._count = writer, texts, count
        self._conditional, (self._key, resample_key) = conditional, split(key)
        self._points = uniform(resample_key, (texts.shape[1], len(texts), 1))

    def goes_on(self, beams: _Turn) -> Array:
        return ~beams.particles.done.all()

    def select(self, beams: _Turn, scores: tuple[Any, Array]) -> _Turn:
        (turn, _, now), (carry, twists) = beams, scores
        (groups, width), count, end = self._texts.shape, self._count, self._writer.end
        twists = xp.where(now.done, 0, twists)
        weights = (now.log_weights + twists).reshape(groups, count)
        # A pass costs much the same for a few particles as for many, so weak stragglers go.
        late = now.done.reshape(groups, count).mean(-1, keepdims=True) > _LATE_SHARE
        ended = xp.where(now.done & (now.log_weights > -xp.inf), now.lengths, -1)
        longest = ended.reshape(groups, count).max(-1, keepdims=True)
        late |= (longest >= 0) & (turn > 2 * longest + _PATIENCE)
        parents, resampled = _ancestors(self._points[turn], weights, late, self._conditional)
        mean = xp.repeat(logsumexp(weights) - np.log(count), count)
        carry, now, twists = jax.tree.map(lambda a: a[parents], (carry, now, twists))
        log_weights = xp.where(resampled, mean - twists, now.log_weights)
        log_weights = xp.where(twists > -xp.inf, log_weights, -xp.inf)
        active = ~now.done & (twists > -xp.inf)

        rows = xp.arange(groups * count)
        kept = (rows % count == 0) & self._conditional
        forced = xp.where(kept, self._texts[rows // count, now.lengths], FREE)
        carry, unit, log_p, log_q = self._writer.extend(
            fold_in(self._key, turn), carry, now.units, now.lengths, xp.where(active, forced, end)
        )
        goes_on = unit != end
        fails = active & ((goes_on & (now.lengths == width - 1)) | ~(log_q > -xp.inf))
        goes_on &= ~fails
        log_weights = xp.where(fails, -xp.inf, log_weights + xp.where(active, log_p - log_q, 0))
        written = goes_on[:, None] & (xp.arange(width) == now.lengths[:, None])
        after = Particles(
            xp.where(written, unit[:, None], now.units),
            now.lengths + goes_on,
            now.log_p + xp.where(active, log_p, 0),
            log_weights,
            ~goes_on,
            now.founders,
        )
        return _Turn(turn + 1, carry, after)


def sweep(
    writer: Writer, key: Key, texts: Array, cuts: Array, count: int, conditional: bool
) -> Particles:
    """For each text, `count` ways to go on from its first `cuts` units.

    If `conditional`, particle 0 is the text itself (Andrieu, Doucet and Holenstein 2010).
    """
    groups, width = texts.shape
    units = xp.repeat(xp.where(xp.arange(width) < cuts[:, None], texts, writer.end), count, 0)
    lengths, zero = xp.repeat(cuts, count), xp.zeros(size := groups * count)
    first = Particles(units, lengths, zero, zero, xp.zeros(size, bool), xp.arange(size))

    def look(turn: _Turn) -> tuple[Any, Array]:
        now = turn.particles
        return writer.look(turn.carry, now.units, now.lengths, ~now.done)

    start = _Turn(xp.int32(0), writer.start(units, lengths, 1 if conditional else count), first)
    last = run_search(_Resampling(writer, key, texts, count, conditional), start, look).particles
    return Particles(*(a.reshape(groups, count, *a.shape[1:]) for a in last))


def _ancestors(
    point: Array, log_weights: Array, late: Array, conditional: bool
) -> tuple[Array, Array]:
    """Systematic resampling on a circle, in the groups that need it: each particle's parent.

    Turning the circle changes nothing, so the kept particle can stay first: its own offspring is
    the first point, which is uniform over its weight (Chopin and Singh 2015).
    """
    groups, count = log_weights.shape
    weights = xp.exp(log_weights - logsumexp(log_weights, keepdims=True))
    needed = (weights**2).sum(-1, keepdims=True) * _MIN_SHARE * count > ~late  # never for NaN
    offsets = point * (weights[:, :1] if conditional else 1)
    points = (offsets + xp.arange(count) / count) % 1
    sums = weights.cumsum(-1)
    parents = ((sums / sums[:, -1:])[:, None, :-1] <= points[..., None]).sum(-1)
    parents = xp.where(
        needed & ((xp.arange(count) > 0) | (not conditional)), parents, xp.arange(count)
    )
    return (parents + count * xp.arange(groups)[:, None]).ravel(), xp.repeat(needed[:, 0], count)
