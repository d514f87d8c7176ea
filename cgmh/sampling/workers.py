"""Chains that take their steps on Dask workers, some on each, while one loop keeps their draws."""

import io
import pickle
import time
import uuid
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import cloudpickle
import jax
import numpy as np
from distributed import KilledWorker

from cgmh.cluster import Cluster
from cgmh.errors import CgmhError, InputError, ModelError, first_line
from cgmh.factors.target import BoundTarget, bind
from cgmh.lm.base import LanguageModel
from cgmh.lm.load import load_lm
from cgmh.mcmc.kernel import Kernel, Step
from cgmh.mcmc.loop import Stepper
from cgmh.mcmc.schedule import Checkpoint
from cgmh.parallel import ONE_AT_A_TIME
from cgmh.text.lexicon import Entry, Lexicon

_CHUNK_SECONDS = 5.0  # long enough that the workers' costs even out
_bound: dict[str, tuple[BoundTarget, Step]] = {}  # on a worker, the latest run's parts


def remote_stepper(cluster: Cluster, bound: BoundTarget, kernel: Kernel) -> Callable[..., Stepper]:
    content = io.BytesIO()
    words, target = bound.lexicon.words[1:], bound.target
    try:
        _Pickler(content).dump((target, kernel, words, bound.max_length, bound.adapted))
    except (TypeError, AttributeError, pickle.PicklingError) as error:
        raise InputError(
            f"the target or the kernel cannot be sent to workers ({first_line(error)}); "
            "keep open files and locks out of it, or leave the workers out"
        ) from error
    sent = cluster.shared(content.getvalue())
    return partial(_RemoteStepper, cluster, bound, sent, uuid.uuid4().hex)


class _RemoteStepper(Stepper):
    """Each worker has some chains, with their replicas, and a seed of its own."""

    def __init__(
        self, cluster: Cluster, bound: BoundTarget, sent: Any, name: str, *usual: Any
    ) -> None:
        super().__init__(*usual)
        self._cluster, self._bound, self._sent, self._name = cluster, bound, sent, name

    def chunk_seconds(self) -> float:
        """A chunk that the deadline cuts short is lost, so the last ones are small."""
        return min(_CHUNK_SECONDS, (self._deadline - time.monotonic()) / 2)

    def prepare(self, at: Checkpoint) -> None:
        """Each worker compiles for itself."""

    def run(self, at: Checkpoint, count: int) -> Any:
        cluster, lexicon, futures = self._cluster, self._bound.lexicon, []
        workers = cluster.workers()[: at.chains]
        for part, chains in enumerate(np.array_split(np.arange(at.chains), len(workers))):
            rows = np.arange(len(at.state.beta)).reshape(-1, at.chains)[:, chains].ravel()
            seed = int(np.random.SeedSequence([at.schedule.seed, part]).generate_state(1)[0])
            state = jax.tree.map(lambda a, rows=rows: np.asarray(a)[rows], at.state)
            own = replace(at, state=state, chains=len(chains))
            own = replace(own, schedule=at.schedule._replace(seed=seed))
            seconds = self._deadline - time.monotonic()
            task = _Steps(f"{self._name} {part}", own, lexicon.added, count, seconds)
            futures.append((cluster.submit(task, self._sent, on=workers[part]), len(chains)))
        outcomes = []
        for future, _ in futures:
            try:
                states, infos, added, counts = cluster.wait(future)
            except KilledWorker as error:
                raise CgmhError("the workers die; use fewer, or give them more memory") from error
            states = states._replace(position=_renumbered(states.position, added, lexicon))
            outcomes.append((states, infos))
            self._bound.lm.counts.update(counts)

        def joined(*arrays: np.ndarray) -> np.ndarray:
            if arrays[0].ndim == 1:  # a count for each step
                return np.sum(arrays, 0)
            each = zip(arrays, futures, strict=True)
            parts = [a.reshape(count, -1, size, *a.shape[2:]) for a, (_, size) in each]
            return np.concatenate(parts, 2).reshape(count, -1, *arrays[0].shape[2:])

        states, infos = jax.tree.map(joined, *outcomes)
        return jax.tree.map(lambda a: a[-1], states), (states, infos)


@dataclass(frozen=True)
class _Steps:
    """What a worker does. It is an object so that Dask does not search its values for keys."""

    part: str
    at: Checkpoint
    added: Sequence[Entry]
    count: int
    seconds: float

    def __call__(self, sent: bytes) -> Any:
        deadline, chunks = time.monotonic() + self.seconds, []
        with ONE_AT_A_TIME:
            bound, step = self._bind(sent)
            before, lexicon, state = Counter(bound.lm.counts), bound.lexicon, self.at.state
            state = state._replace(position=_renumbered(state.position, self.added, lexicon))
            at = replace(self.at, state=state)
            stepper = Stepper(step, at, deadline)
            while left := self.at.taken + self.count - at.taken:
                at, *chunk = stepper.take(at, left)
                chunks.append(chunk)
            states, infos = jax.tree.map(lambda *a: np.concatenate(a), *chunks)
            return states, infos, [*lexicon.added], bound.lm.counts - before

    def _bind(self, sent: bytes) -> tuple[BoundTarget, Step]:
        if self.part not in _bound:
            for old in [own for own in _bound if own.split()[0] != self.part.split()[0]]:
                del _bound[old]
            target, kernel, words, max_length, adapted = pickle.loads(sent)
            bound = bind(target, words)
            bound.max_length, bound.adapted = max_length, adapted
            _bound[self.part] = bound, kernel.bind(bound).step
        return _bound[self.part]


def _renumbered(positions: np.ndarray, added: Sequence[Entry], lexicon: Lexicon) -> np.ndarray:
    """Rows of a lexicon with the same words, which has `added` others in its own order."""
    numbers, index = np.unique(positions, return_inverse=True)
    new = [n if n < lexicon.size else lexicon.number(added[n - lexicon.size]) for n in numbers]
    return np.array(new, np.int32)[index].reshape(positions.shape)


class _Pickler(cloudpickle.Pickler):
    """A model travels as the call that loaded it, and its prompt."""

    def reducer_override(self, value: Any) -> Any:
        if not (isinstance(value, LanguageModel) and value.origin):
            return super().reducer_override(value)
        date = {"date": value.template_date} if value.template_date else {}
        own = value.identity, {**value.chat_template_kwargs, **date}, value.prompt
        return _model, (cloudpickle.dumps(value.origin), *own)


def _model(origin: bytes, identity: str, kwargs: dict[str, Any], prompt: Any) -> LanguageModel:
    lm = _loaded(origin, identity).with_template_kwargs(kwargs)
    return lm.with_prompt(prompt) if prompt else lm


@lru_cache(maxsize=2)
def _loaded(origin: bytes, identity: str) -> LanguageModel:
    if (lm := load_lm(**pickle.loads(origin))).identity != identity:
        raise ModelError(f"a worker has another version of {lm.name}; give all the same")
    return lm
