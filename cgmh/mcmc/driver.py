"""The one sampling loop: warm-up, thinning, annealing, the time limit and progress."""

import math
import secrets
import time
from dataclasses import dataclass
from numbers import Real
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from tqdm import tqdm

from cgmh.errors import InputError, check_count
from cgmh.mcmc.host import call
from cgmh.mcmc.kernel import Info, Kernel, LogDensity, Position, Problem, State, Step

_CHUNK_SECONDS = 0.25
_LONGEST_CHUNK = 256
_CHUNK_NUMBERS = 1 << 20
MOST_STEPS = 10**9
MOST_SEED = 2**32 - 1


@dataclass(frozen=True)
class Trace:
    """The record of a run. Arrays have the axes (chain, draw, ...)."""

    positions: Position
    log_density: np.ndarray
    proposed: dict[str, np.ndarray]
    """For each move, its tries since the draw before."""
    accepted: dict[str, np.ndarray]
    """For each move, those of its tries that changed the position."""
    final: State
    seed: int
    annealed: bool
    """If so, the run was a search: its draws are not from the target."""
    timed_out: bool

    @property
    def acceptance_rate(self) -> dict[str, float]:
        """For each move that was tried, the share of tries that changed the position."""
        return {
            move: float(self.accepted[move].sum() / tries.sum())
            for move, tries in self.proposed.items()
            if tries.any()
        }


def resolve_seed(seed: int | None) -> int:
    seed = secrets.randbits(32) if seed is None else seed
    check_count("the seed", seed, 0, MOST_SEED)
    return int(seed)


def resolve_deadline(time_limit: float | None) -> float:
    if time_limit is not None and not (isinstance(time_limit, Real) and time_limit > 0):
        raise InputError(f"the time limit must be a positive number of seconds, not {time_limit!r}")
    return time.monotonic() + (math.inf if time_limit is None else time_limit)


def check_start(state: State) -> None:
    if not np.isfinite(state.log_density).all():
        raise InputError("a chain starts where the log-density is not finite; give another start")


def run_chains(
    log_density: LogDensity | Problem,
    kernel: Kernel,
    init: Position,
    *,
    steps: int = 1000,
    warmup: int | None = None,
    thin: int = 1,
    seed: int | None = None,
    anneal: tuple[float, float] | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Trace:
    """Sample any pytree. `init` has a row per chain, and `log_density` gives a value per row.

    The chains take `warmup` steps (by default a quarter of `steps`), then `steps` more, of which
    every `thin`-th is kept. `anneal=(first, last)` moves the temperature geometrically over all of
    them. `time_limit`, in seconds, cuts the run short; warm-up gets at most half of it. A progress
    bar shows if `progress` is true or, by default, if standard error is a terminal.
    """
    check_count("steps", steps, 1, MOST_STEPS)
    warmup = steps // 4 if warmup is None else warmup
    check_count("warmup", warmup, 0, MOST_STEPS)
    check_count("thin", thin, 1, steps)
    if anneal is not None and not (len(anneal) == 2 and all(0 < t < math.inf for t in anneal)):
        raise InputError(f"anneal takes two positive temperatures, first and last, not {anneal}")
    seed, deadline = resolve_seed(seed), resolve_deadline(time_limit)
    halfway = deadline - (time_limit or 0) / 2

    problem = log_density if isinstance(log_density, Problem) else Problem(log_density)
    transition = kernel.bind(problem)
    init = jax.tree.map(lambda a: jnp.asarray(np.asarray(a)), init)
    state = call(transition.init, init)
    check_start(state)

    chains = len(jax.tree.leaves(init)[0])
    with tqdm(
        total=warmup + steps,
        desc="sampling",
        unit="step",
        leave=False,
        disable=None if progress is None else not progress,
    ) as bar:
        loop = _Loop(transition.step, state, seed, anneal or (1.0, 1.0), warmup + steps, bar)
        while loop.taken < warmup and time.monotonic() < halfway:
            loop.advance(warmup - loop.taken)
        draws = _Draws(state, kernel.moves, chains, thin)
        while draws.steps < steps and time.monotonic() < deadline:
            draws.add(*loop.advance(steps - draws.steps))
    timed_out = loop.taken < warmup + steps
    return Trace(*draws.stacked(), loop.state, seed, anneal is not None, timed_out)


class _Loop:
    """Takes steps in compiled chunks, short enough for progress and Ctrl-C.

    A step's key and temperature depend only on its number, so chunking never changes the draws.
    """

    def __init__(
        self,
        step: Step,
        state: State,
        seed: int,
        temperatures: tuple[float, float],
        total: int,
        bar: Any,
    ) -> None:
        self.state = state
        self.taken = 0
        self._step, self._bar = step, bar
        self._key = jax.random.key(np.uint32(seed))
        self._temperatures, self._total = temperatures, total
        numbers = sum(leaf.size for leaf in jax.tree.leaves(state))
        self._capacity = int(np.clip(_CHUNK_NUMBERS // numbers, 1, _LONGEST_CHUNK))
        self._chunk = 1

    def advance(self, at_most: int) -> tuple[State, Info]:
        """The state and info after each step of one chunk."""
        count = min(self._chunk, at_most)
        first, last = self._temperatures
        along = np.minimum((self.taken + np.arange(self._capacity)) / max(self._total - 1, 1), 1)
        betas = (1 / (first * (last / first) ** along)).astype(np.float32)
        began = time.monotonic()
        self.state, record = call(
            _run_chunk,
            self._step,
            self._key,
            self.state,
            betas,
            np.int32(self.taken),
            np.int32(count),
        )
        affordable = count * _CHUNK_SECONDS / max(time.monotonic() - began, 1e-6)
        self._chunk = int(np.clip(affordable, 1, min(2 * self._chunk, self._capacity)))
        self.taken += count
        self._bar.update(count)
        return jax.tree.map(lambda a: np.asarray(a)[:count], record)


def _run_chunk(
    step: Step, key: Array, state: State, betas: Array, taken: Array, count: Array
) -> Any:
    @jax.jit  # so that its shapes and the loop's body share one trace
    def take(state: State, number: Array, beta: Array) -> tuple[State, Info]:
        heated = state._replace(beta=jnp.full_like(state.beta, beta))
        return step(jax.random.fold_in(key, number), heated)

    shapes = take.eval_shape(state, taken, betas[0])
    record = jax.tree.map(lambda a: jnp.zeros((len(betas), *a.shape), a.dtype), shapes)

    def body(at: Array, carry: Any) -> Any:
        state, record = carry
        outcome = take(state, taken + at, betas[at])
        return outcome[0], jax.tree.map(lambda a, b: a.at[at].set(b), record, outcome)

    return jax.lax.fori_loop(np.int32(0), count, body, (state, record))


class _Draws:
    """Keeps every `thin`-th step of the first `chains` rows, with the counts in between."""

    def __init__(self, state: State, moves: tuple[str, ...], chains: int, thin: int) -> None:
        self.steps = 0
        self._chains, self._thin = chains, thin
        zero = dict.fromkeys(moves, np.zeros(chains, np.int32))
        self._counts = Info(zero, zero)  # type: ignore[arg-type]
        row = (state.position, state.log_density, *self._counts)
        self._chunks = [jax.tree.map(lambda a: np.asarray(a)[None, :chains][:0], row)]

    def add(self, states: State, infos: Info) -> None:
        states, infos = jax.tree.map(lambda a: a[:, : self._chains], (states, infos))
        running = jax.tree.map(
            lambda so_far, a: so_far + a.cumsum(0, np.int32), self._counts, infos
        )
        kept = (self.steps + 1 + np.arange(len(states.beta))) % self._thin == 0
        self._chunks.append(
            jax.tree.map(lambda a: a[kept], (states.position, states.log_density, *running))
        )
        self._counts = jax.tree.map(lambda a: a[-1], running)
        self.steps += len(kept)

    def stacked(self) -> tuple[Position, np.ndarray, dict[str, np.ndarray], dict[str, np.ndarray]]:
        positions, values, *running = jax.tree.map(
            lambda *a: np.concatenate(a).swapaxes(0, 1), *self._chunks
        )
        proposed, accepted = jax.tree.map(lambda a: np.diff(a, axis=1, prepend=0), running)
        return positions, values, proposed, accepted
