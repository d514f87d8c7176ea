"""All that is kept of chains on sentences, and how it grows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import jax
import numpy as np

from cgmh.diagnostics.record import Record
from cgmh.factors.target import BoundTarget
from cgmh.lm.adapter import distinct_rows
from cgmh.mcmc.loop import Draws, Segment
from cgmh.mcmc.schedule import Checkpoint, Counts
from cgmh.text.lexicon import Lexicon
from cgmh.text.words import Words

Explain = Callable[[Sequence[Words]], list[dict[str, float]]]
Advance = Callable[[Checkpoint, str], Segment]
"""`advance` from a checkpoint, with a label for its progress."""


@dataclass(frozen=True)
class History:
    lexicon: Lexicon
    starts: list[Words]
    checkpoint: Checkpoint
    draws: Draws
    about: dict[str, Any]
    """The settings that are not the schedule's: the mode, kernel, model and job, as JSON."""
    source: Words = ()
    answers: Sequence[Words] = ()
    scores: dict[Words, dict[str, float]] = field(default_factory=dict)
    """The terms of log π, for the sentences that have been explained so far."""
    model_calls: int = 0
    tokens: int = 0
    """In all the texts that its steps scored, cached or not, so that it is the same on any day."""
    interrupted: bool = False
    adapted: dict[str, np.ndarray] = field(default_factory=dict)
    """What the lookahead learnt before the first step."""
    earlier: "History | None" = None
    """The run that this one started again from, whose target was not quite this one's."""

    @property
    def settings(self) -> dict[str, Any]:
        schedule = self.checkpoint.schedule
        return self.about | {
            "chains": self.checkpoint.chains,
            "steps": schedule.steps,
            "warmup": schedule.warmup,
            "thin": schedule.thin,
            "anneal": schedule.anneal and [*schedule.anneal],
            "max_length": self.draws.positions.shape[-1],
            "seed": schedule.seed,
        }

    def record(self, explain: Explain) -> Record:
        """Sentences that have no `scores` yet get them from `explain`."""
        positions = self.draws.positions
        rows, index = distinct_rows(positions.reshape(-1, positions.shape[-1]))
        drawn = self.lexicon.decode(rows)
        sentences = [*dict.fromkeys(chain(self.starts, self.answers, drawn))]
        numbers = {words: number for number, words in enumerate(sentences)}
        if new := [words for words in sentences if words not in self.scores]:
            self.scores.update(zip(new, explain(new), strict=True))
        at, stopped = self.checkpoint, "Ctrl-C" if self.interrupted else "the time limit"
        if at.schedule.warmup and not at.sampled:
            stopped += f", after {at.taken:,} of {at.schedule.warmup:,} steps of warm-up"
        return Record(
            sentences=sentences,
            scores={
                name: np.array([self.scores[words][name] for words in sentences], np.float32)
                for name in self.scores[sentences[0]]
            },
            starts=np.array([numbers[words] for words in self.starts], np.int32),
            draws=np.array([numbers[w] for w in drawn], np.int32)[index].reshape(
                positions.shape[:2]
            ),
            log_density=self.draws.log_density,
            proposed=self.draws.proposed,
            accepted=self.draws.accepted,
            answers=[numbers[words] for words in self.answers],
            source=self.source,
            settings=self.settings,
            seconds=at.seconds,
            model_calls=self.model_calls,
            tokens=self.tokens,
            cut_short=stopped if at.cut_short else "",
            steps_taken=at.taken,
            warmup_taken=at.taken - at.sampled,
        )


def extend_history(
    history: History, bound: BoundTarget, advance: Advance, label: str = "sampling"
) -> tuple[History, KeyboardInterrupt | None]:
    """The history once its schedule is done, the deadline has come or Ctrl-C was pressed."""
    start, asked = history.checkpoint, bound.lm.counts.total()
    draws, end, interrupt = advance(start, label)
    calls = end.scored - start.scored if bound.lm.compiled else bound.lm.counts.total() - asked
    texts, units = bound.lexicon.decode(end.state.position), bound.lm.subwords()
    length = 1 + np.mean([*map(len, units.encode(texts) if units else texts)])
    scored = max(end.scored - start.scored, (end.taken - start.taken) * end.chains)
    longer = replace(
        history,
        checkpoint=end,
        draws=_joined(history.draws, draws),
        scores=dict(history.scores),
        model_calls=history.model_calls + calls,
        tokens=history.tokens + int(scored * length),
        interrupted=interrupt is not None,
    )
    return longer, interrupt


def _joined(*parts: Draws) -> Draws:
    moves = [move for part in parts for move in part.proposed]

    def filled(part: Draws) -> Draws:
        """A run may go on with another kernel, whose moves the earlier draws never tried."""
        zeros: Counts = dict.fromkeys(moves, np.zeros(part.log_density.shape, np.int32))
        return part._replace(proposed=zeros | part.proposed, accepted=zeros | part.accepted)

    return jax.tree.map(lambda *a: np.concatenate(a, 1), *map(filled, parts))
