"""Sequential Monte Carlo over sentences, plain or conditional on one that is kept.

The target after t units is p(units) · ψ(units), where the twist ψ estimates the chance of ending
well. The caller corrects the last of these, p(sentence), to its own.
"""

from typing import Any, NamedTuple, Protocol

import jax
import numpy as np
from jax import Array

from cgmh.mcmc.arrays import Key, fold_in, logsumexp, split, uniform, while_loop, xp

FREE = -1
_MIN_SHARE = 0.5  # of effective particles, below which they are resampled
_LATE_SHARE = 0.7  # of finished particles, above which they always are
_PATIENCE = 8  # turns past twice the longest finished text, after which they always are too


class Writer(Protocol):
    """A model with a lookahead. Its arrays, and its `carry`, have a row for each particle."""

    @property
    def end(self) -> int: ...

    def start(self, units: Array, lengths: Array, conditional: bool) -> Any:
        """Unless the sweep is `conditional`, particles' draws need not be independent."""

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


def sweep(
    writer: Writer, key: Key, texts: Array, cuts: Array, count: int, conditional: bool
) -> Particles:
    """For each text, `count` ways to go on from its first `cuts` units.

    If `conditional`, particle 0 is the text itself (Andrieu, Doucet and Holenstein 2010).
    """
    groups, width = texts.shape
    size, places, end = groups * count, xp.arange(width), writer.end
    rows = xp.arange(size)
    kept = (rows % count == 0) & conditional
    units = xp.repeat(xp.where(places < cuts[:, None], texts, end), count, 0)
    lengths, zero = xp.repeat(cuts, count), xp.zeros(size)
    first = Particles(units, lengths, zero, zero, xp.zeros(size, bool), rows)

    key, resample_key = split(key)
    points = uniform(resample_key, (width, groups, 1))

    def advance(loop: tuple[Array, Any, Particles]) -> tuple[Array, Any, Particles]:
        turn, carry, now = loop
        carry, twists = writer.look(carry, now.units, now.lengths, ~now.done)
        twists = xp.where(now.done, 0, twists)
        weights = (now.log_weights + twists).reshape(groups, count)
        # A pass costs much the same for a few particles as for many, so weak stragglers go.
        late = now.done.reshape(groups, count).mean(-1, keepdims=True) > _LATE_SHARE
        ended = xp.where(now.done & (now.log_weights > -xp.inf), now.lengths, -1)
        longest = ended.reshape(groups, count).max(-1, keepdims=True)
        late |= (longest >= 0) & (turn > 2 * longest + _PATIENCE)
        parents, resampled = _ancestors(points[turn], weights, late, conditional)
        mean = xp.repeat(logsumexp(weights) - np.log(count), count)
        carry, now, twists = jax.tree.map(lambda a: a[parents], (carry, now, twists))
        log_weights = xp.where(resampled, mean - twists, now.log_weights)
        log_weights = xp.where(twists > -xp.inf, log_weights, -xp.inf)
        active = ~now.done & (twists > -xp.inf)

        forced = xp.where(kept, texts[rows // count, now.lengths], FREE)
        forced = xp.where(active, forced, end)
        carry, unit, log_p, log_q = writer.extend(
            fold_in(key, turn), carry, now.units, now.lengths, forced
        )
        goes_on = unit != end
        fails = active & ((goes_on & (now.lengths == width - 1)) | ~(log_q > -xp.inf))
        goes_on &= ~fails
        log_weights = xp.where(fails, -xp.inf, log_weights + xp.where(active, log_p - log_q, 0))
        after = Particles(
            xp.where(goes_on[:, None] & (places == now.lengths[:, None]), unit[:, None], now.units),
            now.lengths + goes_on,
            now.log_p + xp.where(active, log_p, 0),
            log_weights,
            ~goes_on,
            now.founders,
        )
        return turn + 1, carry, after

    start = xp.int32(0), writer.start(units, lengths, conditional), first
    _, _, last = while_loop(lambda loop: ~loop[2].done.all(), advance, start)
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
