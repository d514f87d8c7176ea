"""What the jobs that edit a text share: going through it by sentence, and what they return."""

import math
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from textwrap import shorten
from typing import NamedTuple

from tqdm import tqdm

from cgmh.clock import OutOfTime, interrupting, is_past
from cgmh.diagnostics.plurals import counted
from cgmh.errors import InputError
from cgmh.factors.counting import MAX_WORDS
from cgmh.factors.target import Target
from cgmh.files import is_text
from cgmh.lm.base import LanguageModel
from cgmh.lm.transformers import sentence_models
from cgmh.mcmc.schedule import resolve_deadline
from cgmh.sampling.run import Run
from cgmh.tasks.plan import CUT_SHORT, Plan, run_plan
from cgmh.tasks.result import Result, Sentence
from cgmh.tasks.settings import Settings
from cgmh.text.english import syntax
from cgmh.text.english.word_classes import is_english
from cgmh.text.passage import prose_words, sentences
from cgmh.text.rendering import render
from cgmh.text.rewrites import TextEdit, apply_edits
from cgmh.text.source import Source
from cgmh.text.words import Words, count_words

FOREIGN = "it is not in English, so it stays as it is"
MAX_CHARACTERS = 200_000
_MAX_SLOTS = 2 * MAX_WORDS  # words and punctuation marks
_QUOTED = 40  # characters of a sentence, in a warning
_READING_SHARE = 0.3  # of the time that the text has
_SEARCH_SHARE, _CHAINS_SHARE = 0.6, 0.9  # of the time that a sentence has
_AFTER_COMPILING = 0.25  # seconds


@dataclass(frozen=True)
class Version(Sentence):
    """The whole text after `edits`. Its scores are summed over its sentences."""

    edits: list[TextEdit] = field(default_factory=list)


@dataclass(frozen=True)
class Revision:
    """What `correct`, `paraphrase` and `summarize` return.

    Attributes:
        source: the text as it was given.
        sentences: distinct versions of the whole text, best first. In "sample" mode they are
            draws, which may repeat.
        parts: a `Result` for each sentence that was sampled.
        seed: the seed that repeats it.
    """

    source: str
    sentences: list[Version]
    parts: list[Result]
    seed: int

    @property
    def text(self) -> str:
        """The best version."""
        return self.sentences[0].text

    @property
    def edits(self) -> list[TextEdit]:
        """What turns `source` into `text`, in order. Positions are Python's string indices."""
        return self.sentences[0].edits

    @property
    def warnings(self) -> tuple[str, ...]:
        """Why `text` should be read before it is used. Each version has its own."""
        return self.sentences[0].warnings

    @property
    def changed(self) -> bool:
        """Whether `text` differs from `source`."""
        return self.text != self.source

    @property
    def run(self) -> Run | None:
        """The first part's chains, if there was anything to sample."""
        return self.parts[0].run if self.parts else None

    @property
    def target(self) -> Target | None:
        """The first part's target."""
        return self.parts[0].target if self.parts else None

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        from cgmh.diagnostics.pages import fragment

        return fragment("revision", self)


class Draft(NamedTuple):
    """A job's plan for one sentence, and how to express an answer as edits of the text."""

    plan: Plan
    edits: Callable[[Words], list[TextEdit]]
    warnings: Callable[[Sentence], list[str]] = lambda answer: []


class Unsampled(NamedTuple):
    """A sentence's edits, where there was nothing to sample, or no time."""

    edits: Sequence[TextEdit] = ()
    warnings: Sequence[str] = ()


Drafter = Callable[[float], Draft | Unsampled]
"""Works on one sentence, given a deadline for its search. It may raise `OutOfTime`."""


class SourceTarget(Target):
    """Reads the text that it is asked to explain as the jobs read their sources."""

    def read(self, text: str) -> Words:
        return prose_words(text)


class Passage:
    """A text that is fit to work on. It is checked on creation, before any model loads."""

    def __init__(self, text: str, unspaced: bool = True) -> None:
        if not isinstance(text, str):
            raise InputError(f"the text must be a string, not {text!r:.60}")
        if len(text) > MAX_CHARACTERS:
            raise InputError(
                f"the text has {len(text):,} characters; give it in parts of {MAX_CHARACTERS:,}"
            )
        if not is_text(text):
            raise InputError("the text has bytes that are not text; save or type it as UTF-8")
        self.text, self.sources = text, sentences(text, unspaced)
        self.foreign = {source for source in self.sources if not is_english(source.words)}
        """The sentences in other languages, whose meaning nothing could guard."""
        for source in self.sources:
            if count_words(source.words) > MAX_WORDS or len(source.words) > _MAX_SLOTS:
                raise InputError(
                    f"the sentence {render(source.words)[:40]!r}... is longer than {MAX_WORDS} "
                    "words; divide it with full stops or blank lines"
                )
        if self.sources:
            syntax.pipeline()  # whose absence is refused before a large model is fetched


class Job(Settings, ABC):
    """The settings of an editing job, and what they make of each sentence."""

    def read(self, text: str) -> Passage:
        passage = Passage(text)
        sizes = [sum(len(own.text) for own in part) for part in (passage.foreign, passage.sources)]
        if sizes[0] > sizes[1] / 2:
            raise InputError(
                f"{self.name} edits English, and {text.strip()[:_QUOTED]!r} is in another "
                "language; translate it first, or ask `write` for it with a prompt"
            )
        return passage

    @abstractmethod
    def drafters(
        self, passage: Passage, lm: LanguageModel, deadline: float
    ) -> dict[Source, Drafter]:
        """For each sentence to work on. It may read the whole text first, until the `deadline`."""

    @abstractmethod
    def load(self) -> None:
        """Load what it needs besides the language model, so that a time limit leaves that out."""

    def check(self, passage: Passage) -> None:
        """Refuse settings that make no sense for this text alone."""


def revise(
    passage: Passage, job: Job, lm: LanguageModel, sampled: Callable[[Run], None] = lambda run: None
) -> Revision:
    """The k-th version of the text has each sentence's k-th answer, or its best if it has none.

    `sampled` is given each sentence's run as it ends.
    """
    with sentence_models.beside(lm):
        return _revise(passage, job, lm, sampled)


def _revise(
    passage: Passage, job: Job, lm: LanguageModel, sampled: Callable[[Run], None]
) -> Revision:
    if job.time_limit:
        job.load()
    end, now = resolve_deadline(job.time_limit), time.monotonic()
    sources = job.drafters(passage, lm, now + (end - now) * _READING_SHARE)
    several = len(sources) > 1
    each = replace(job, progress=False) if several else job
    hidden = None if several and job.progress is None else not (several and job.progress)
    parts, answers = [], []
    give_up, untouched, hurried = end if lm.slow else math.inf, 0, False
    for done, source in enumerate(tqdm(sources, unit="sentence", leave=False, disable=hidden)):
        now = time.monotonic()
        share = (end - now) / (len(sources) - done)
        try:
            with interrupting(give_up):
                draft = sources[source](now + share * _SEARCH_SHARE)
        except OutOfTime:
            untouched += 1
            continue
        late = is_past(now + share * _SEARCH_SHARE)  # and so, perhaps, with a rougher target
        hurried |= late
        if isinstance(draft, Draft):
            plan = draft.plan._replace(
                request=render(draft.plan.source or source.words),
                source=draft.plan.source or source.words,
                given={"text": passage.text, "sentence": done},
                hurried=late,
            )
            parts.append(run_plan(plan, each, now + share * _CHAINS_SHARE))
            sampled(parts[-1].run)
            answers.append([_answer(draft, found, several) for found in parts[-1].sentences])
        else:
            warnings = _about(render(source.words), draft.warnings, several)
            answers.append([Version("", {}, edits=[*draft.edits], warnings=warnings)])
        # An n-gram model's first sentence compiles, which may take all the time, and then a
        # moment more does several.
        give_up = min(give_up, max(end, time.monotonic() + _AFTER_COMPILING))
    drawing = job.mode == "sample"
    if drawing and (untouched or hurried):
        raise InputError("sample mode has no draws to give: the time limit ended first; raise it")
    if untouched:
        which = f"the last {counted(untouched, 'sentence')}" if several else "the sentence"
        answers.append([Version("", {}, warnings=(f"{CUT_SHORT}, and left {which} unchanged",))])
    versions = [
        _version(passage.text, [found[rank if rank < len(found) else 0] for found in answers])
        for rank in range(max(map(len, answers), default=1))
    ]
    first = {version.text: version for version in reversed(versions)}
    return Revision(
        passage.text, [v for v in versions if drawing or first[v.text] is v], parts, job.seed
    )


def _answer(draft: Draft, found: Sentence, several: bool) -> Version:
    warnings = _about(found.text, [*draft.warnings(found), *found.warnings], several)
    return Version(
        found.text, found.scores, found.words, draft.edits(found.words), warnings=warnings
    )


def _about(text: str, warnings: Sequence[str], several: bool) -> tuple[str, ...]:
    """Where there are `several` sentences, a warning says which it is of."""
    which = f"{shorten(text, _QUOTED, placeholder=' …')!r}: " * several
    return tuple(which + warning for warning in warnings)


def _version(text: str, answers: list[Version]) -> Version:
    scores: Counter[str] = Counter()
    for answer in answers:
        scores.update(answer.scores)
    edits = sorted((edit for answer in answers for edit in answer.edits), key=lambda e: e.start)
    words = tuple(word for answer in answers for word in answer.words)
    warnings = tuple(warning for answer in answers for warning in answer.warnings)
    return Version(apply_edits(text, edits), dict(scores), words, edits, warnings=warnings)
