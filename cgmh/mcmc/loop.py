"""The one sampling loop. It takes steps in chunks, short enough for progress and Ctrl-C.

A chunk is one compiled program, or a Python loop if the step holds Python code.

A step's key and temperature depend only on its number, so neither chunking nor stopping and going
on from a checkpoint changes the draws.
"""

import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from tqdm import tqdm

from cgmh.clock import OutOfTime, interrupting
from cgmh.errors import InputError
from cgmh.mcmc.arrays import as_numpy, in_numpy, xp
from cgmh.mcmc.host import call, invoke, needs_numpy
from cgmh.mcmc.kernel import Info, Kernel, Position, State, Step, Transition
from cgmh.mcmc.schedule import Checkpoint, Counts, Schedule

_CHUNK_SECONDS = 0.25
_LONGEST_CHUNK = 256
_CHUNK_NUMBERS = 1 << 20


class Draws(NamedTuple):
    """Arrays with the axes (chain, draw, ...). The counts are since the draw before."""

    positions: Position
    log_density: np.ndarray
    proposed: Counts
    accepted: Counts


class Segment(NamedTuple):
    """What `advance` added, and the Ctrl-C that ended it, for the caller to raise."""

    draws: Draws
    checkpoint: Checkpoint
    interrupt: KeyboardInterrupt | None


def check_start(state: State) -> None:
    if not np.isfinite(state.log_density).all():
        raise InputError("a chain starts where the log-density is not finite; give another start")


def first_checkpoint(
    kernel: Kernel, transition: Transition, init: Position, schedule: Schedule
) -> Checkpoint:
    init = as_numpy(init)
    with in_numpy() if needs_numpy(transition) else nullcontext():
        state = call(transition.init, init)
    check_start(state)
    chains = len(jax.tree.leaves(init)[0])
    zero = dict.fromkeys(kernel.moves, np.zeros(chains, np.int32))
    return Checkpoint(schedule, state, chains, zero, zero)


def empty_draws(at: Checkpoint) -> Draws:
    row = (at.state.position, at.state.log_density, at.proposed, at.accepted)
    return Draws(*jax.tree.map(lambda a: np.asarray(a)[: at.chains, None][:, :0], row))


def advance(
    step: Step,
    start: Checkpoint,
    deadline: float,
    progress: bool | None,
    watch: Callable[[Position], None] = lambda positions: None,
    make_stepper: "Callable[[Step, Checkpoint, float], Stepper] | None" = None,
    label: str = "sampling",
) -> Segment:
    """Finish the schedule, or go on until the deadline.

    Warm-up's share of the time is its share of the steps, and at most a half. `watch` is shown its
    positions, with the axes (step, chain, ...).
    """
    schedule = start.schedule
    warmup = 0 if start.sampled else max(schedule.warmup - start.taken, 0)
    total, now = warmup + schedule.steps - start.sampled, time.monotonic()
    warm_by = now + min(warmup / total, 0.5) * (deadline - now) if warmup else now
    # Each chunk is entered by one `append`, so wherever Ctrl-C falls, draws and checkpoint agree.
    chunks = [(empty_draws(start), start)]
    interrupt = None
    with tqdm(
        total=total,
        desc=label,
        unit="step",
        leave=False,
        disable=None if progress is None else not progress,
    ) as bar:
        try:
            stepper, at = (make_stepper or Stepper)(step, start, deadline), start
            while at.taken < start.taken + warmup and time.monotonic() < warm_by:
                at, states, _ = stepper.take(at, start.taken + warmup - at.taken)
                chunks[0] = chunks[0][0], at
                watch(jax.tree.map(lambda a: a[:, : start.chains], states.position))
                bar.update(len(states.beta))
            while at.sampled < schedule.steps and time.monotonic() < deadline:
                at, states, infos = stepper.take(at, schedule.steps - at.sampled)
                chunks.append(_thinned(at, states, infos))
                at = chunks[-1][1]
                bar.update(len(states.beta))
        except OutOfTime:
            pass
        except KeyboardInterrupt as error:
            interrupt = error
    draws = jax.tree.map(lambda *a: np.concatenate(a, 1), *(draws for draws, _ in chunks))
    return Segment(draws, chunks[-1][1], interrupt)


class Stepper:
    def __init__(self, step: Step, start: Checkpoint, deadline: float) -> None:
        self._step = step
        self._in_numpy = needs_numpy(step)
        self._deadline = deadline
        numbers = sum(leaf.size for leaf in jax.tree.leaves(start.state))
        self._capacity = int(np.clip(_CHUNK_NUMBERS // numbers, 1, _LONGEST_CHUNK))
        self._chunk = 0

    def take(self, at: Checkpoint, at_most: int) -> tuple[Checkpoint, State, Info]:
        """The checkpoint after one chunk, and the state and info after each of its steps."""
        if not self._chunk:
            self.prepare(at)
        self._chunk = max(self._chunk, 1)
        began = time.perf_counter()
        with interrupting(self._deadline):
            state, (states, infos) = self.run(at, min(self._chunk, at_most))
        seconds = max(time.perf_counter() - began, 1e-6)
        count = len(states.beta)
        affordable = count * self.chunk_seconds() / seconds
        self._chunk = int(np.clip(affordable, 1, min(2 * self._chunk, self._capacity)))
        after = replace(
            at,
            state=state,
            taken=at.taken + count,
            seconds=at.seconds + seconds,
            scored=at.scored + int(infos.scored.sum()),
        )
        return after, states, infos

    def chunk_seconds(self) -> float:
        return _CHUNK_SECONDS

    def prepare(self, at: Checkpoint) -> None:
        """It compiles, which the run's seconds leave out."""
        if not self._in_numpy:
            self._compiled(at, 0)

    def run(self, at: Checkpoint, count: int) -> Any:
        """The last state, and the state and info after each of up to `count` steps."""
        return self._stepwise(at, count) if self._in_numpy else self._compiled(at, count)

    def _compiled(self, at: Checkpoint, count: int) -> Any:
        key = jax.random.key(np.uint32(at.schedule.seed))
        betas = at.schedule.betas(at.taken + np.arange(self._capacity))
        numbers = np.int32(at.taken), np.int32(count)
        state, record = call(_run_chunk, self._step, key, at.state, betas, *numbers)
        return state, jax.tree.map(lambda a: np.asarray(a)[:count], record)

    def _stepwise(self, at: Checkpoint, count: int) -> Any:
        """It stops early if the steps turn out slow."""
        state, outcomes, end = as_numpy(at.state), [], time.perf_counter() + _CHUNK_SECONDS
        numbers = at.taken + np.arange(count)
        with in_numpy():
            for number, beta in zip(numbers.tolist(), at.schedule.betas(numbers), strict=True):
                key = np.random.default_rng([at.schedule.seed, number])
                heated = state._replace(beta=xp.full_like(state.beta, beta))
                after, info = invoke(self._step, key, heated)
                # NumPy widens types freely, and a saved state must be the one that is carried.
                state = jax.tree.map(lambda a, b: np.asarray(b, a.dtype), state, after)
                outcomes.append((state, info))
                if time.perf_counter() > end:
                    break
        return state, jax.tree.map(lambda *a: np.array(a), *outcomes)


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


def _thinned(at: Checkpoint, states: State, infos: Info) -> tuple[Draws, Checkpoint]:
    """Every `thin`-th step of a chunk, and the checkpoint with the counts that are left over."""
    count = len(states.beta)
    kept = (at.sampled + 1 + np.arange(count)) % at.schedule.thin == 0
    every = jax.tree.map(
        lambda a: a[:, : at.chains].swapaxes(0, 1),
        (states.position, states.log_density, infos.proposed, infos.accepted),
    )

    def since_last_draw(carried: np.ndarray, counts: np.ndarray) -> np.ndarray:
        running = carried[:, None] + counts.cumsum(1, np.int32)
        ends = np.column_stack([running[:, kept], running[:, -1]])
        return np.diff(ends, axis=1, prepend=np.int32(0))

    counts = jax.tree.map(since_last_draw, (at.proposed, at.accepted), every[2:])
    proposed, accepted = jax.tree.map(lambda a: a[:, -1], counts)
    draws = Draws(
        *jax.tree.map(lambda a: a[:, kept], every[:2]), *jax.tree.map(lambda a: a[:, :-1], counts)
    )
    return draws, replace(at, sampled=at.sampled + count, proposed=proposed, accepted=accepted)
