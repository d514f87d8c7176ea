"""Beam search over words, where a guide says what may come next and what that is worth."""

import time
from collections.abc import Iterable
from typing import Protocol, TypeVar

import numpy as np

from cgmh.lm.base import NextWords
from cgmh.text.lexicon import NO_WORD, Lexicon
from cgmh.text.words import Words

State = TypeVar("State")


class Guide(Protocol[State]):
    """Scores are added to the language model's."""

    start: State

    def steps(self, words: Words, state: State, row: np.ndarray) -> Iterable[tuple[str, State]]:
        """The words that may follow, given the model's `row`; none, once it is too long."""

    def promise(self, state: State) -> float:
        """The score of an unfinished sentence, for comparing it with others of its length."""

    def finish(self, words: Words, state: State) -> float:
        """The score of ending here, or −∞."""


def guided_search(
    next_words: NextWords,
    lexicon: Lexicon,
    guide: Guide[State],
    width: int,
    margin: float,
    wanted: int,
    deadline: float = np.inf,
) -> dict[Words, float]:
    """Finished sentences with their scores, best first.

    A beam is dropped once it is `margin` nats behind the best beam or finished sentence, or behind
    `wanted` finished ones. Past the `deadline`, on the monotonic clock, the search narrows to
    finish the first sentence that it can.
    """
    finished: dict[Words, float] = {}
    beams: dict[Words, State] = {(): guide.start}
    while beams:
        children: dict[Words, tuple[float, State]] = {}
        for (words, state), total, row in zip(beams.items(), *next_words([*beams]), strict=True):
            if (score := guide.finish(words, state)) > -np.inf:
                finished[words] = float(total + row[NO_WORD] + score)
            for word, child in guide.steps(words, state, row):
                score = total + row[lexicon.ids[word]] + guide.promise(child)
                if score > children.get((*words, word), (-np.inf,))[0]:
                    children[*words, word] = score, child
        late = time.monotonic() > deadline
        if late and finished:
            break
        ranked = sorted(children, key=lambda words: -children[words][0])[: 2 if late else width]
        floor = max([*finished.values(), *(children[words][0] for words in ranked[:1])], default=0)
        floor = max([floor - margin, *sorted(finished.values(), reverse=True)[wanted - 1 : wanted]])
        beams = {words: children[words][1] for words in ranked if children[words][0] > floor}
    return dict(sorted(finished.items(), key=lambda item: -item[1]))
