"""Summarization: a text less the phrases, and perhaps the sentences, that matter least."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from cgmh.clock import OutOfTime, check_time
from cgmh.errors import InputError, check_count
from cgmh.files import FilePath
from cgmh.lm import embedding, nli
from cgmh.lm.base import LanguageModel
from cgmh.lm.load import resolve_lm
from cgmh.lm.options import Quality
from cgmh.mcmc.schedule import resolve_seed
from cgmh.tasks.kept_terms import KeepingJob, Terms
from cgmh.tasks.revision import Draft, Drafter, Passage, Revision, Unsampled, revise
from cgmh.tasks.settings import check_share
from cgmh.tasks.summarize.budgets import shared_out
from cgmh.tasks.summarize.plan import draft, hasty
from cgmh.tasks.summarize.shortening import Shortening
from cgmh.text.english import syntax
from cgmh.text.omission import omissions
from cgmh.text.source import Source
from cgmh.text.words import count_words

_DEFAULT_RATIO = 0.5
_SHORT_ENOUGH = 8  # words, below which the default ratio does not cut


def summarize(
    text: str,
    *,
    max_words: int | None = None,
    ratio: float | None = None,
    total_words: int | None = None,
    keep: Sequence[str] = (),
    n: int = 1,
    lm: LanguageModel | FilePath | None = None,
    quality: Quality = "standard",
    device: str | None = None,
    dtype: str | None = None,
    mode: Literal["best", "sample"] = "best",
    chains: int | None = None,
    steps: int | None = None,
    time_limit: float | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Revision:
    """Cut English text down to its main points, in its own words and their order.

    It loads a parser, an embedding model and an entailment model besides `lm`.

    Args:
        text: plain text or Markdown, of up to 200,000 characters and 200 words a sentence.
        max_words: the most words for each sentence, punctuation not counted. A sentence that is no
            longer stays as it is.
        ratio: instead, the most as a share of each sentence's words, above 0 and up to 1. With no
            budget, a sentence is cut to half, but never below 8 words or what its meaning needs.
        total_words: the most words for the whole text. The sentences that matter least are dropped.
        keep: words and phrases of the text that must stay.
        n: the most distinct versions to return, from 1 to 100.
        lm: a model from `load_lm`, or a name or path for it. By default, that of the `quality`.
        quality: "fast" and "standard" have one model. That of "best" is twelve times as large.
        device: as in `load_lm`, unless `lm` is loaded already.
        dtype: likewise.
        mode: "best" anneals and returns the best sentences visited. "sample" returns n draws from
            the target, which may repeat, or fails if its chains do not mix.
        chains: how many chains for each sentence, up to 1,024. By default 4, or up to `n` if that
            is more.
        steps: steps for each chain. By default 2, or in "sample" mode until they mix.
        time_limit: seconds for the whole text, from when the models are loaded. An answer that
            it cuts short has a warning.
        seed: from 0 to 2³² − 1. By default a new one is drawn, and the result records it.
        progress: whether to show a progress bar. By default, if standard error is a terminal.

    Returns:
        The shortened text, and the edits that make it from `text`. Its `warnings` say where the
        budget could not hold the meaning, and which sentences are doubtful.

    Raises:
        InputError: the text is too long or lacks a term to keep, no summary fits in so few words,
            or an argument is out of range.
        ModelError: a model cannot be found or read.
    """
    job = Summary(
        max_words=max_words,
        ratio=ratio,
        total_words=total_words,
        keep=keep,
        n=n,
        mode=mode,
        chains=chains,
        steps=steps,
        time_limit=time_limit,
        seed=resolve_seed(seed),
        progress=progress,
    )
    job.check(passage := Passage(text))
    return revise(passage, job, resolve_lm(lm, job.loading(quality, device, dtype)))


@dataclass(frozen=True, kw_only=True)
class Summary(KeepingJob):
    name = "summarize"
    warns = True

    max_words: int | None = None
    ratio: float | None = None
    total_words: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("max_words", "total_words"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        if self.ratio is not None:
            check_share("ratio", self.ratio)
            if self.max_words is not None:
                raise InputError("there are both max_words and a ratio; give one or the other")
            if self.ratio == 0:
                raise InputError("a ratio of 0 leaves no words; give a greater one")

    def budget(self, length: int) -> int:
        """The most that one sentence may have."""
        if self.ratio is None:
            usual = self.total_words or max(math.floor(_DEFAULT_RATIO * length), _SHORT_ENOUGH)
            return self.max_words or usual
        return max(math.floor(round(self.ratio * length, 6)), 1)

    def check(self, passage: Passage) -> None:
        super().check(passage)
        for source in passage.sources:
            self._required(source)

    def _required(self, source: Source) -> set[int]:
        required = {at for term in self.kept_in(source) for at in term}
        needed = count_words([source.words[at] for at in required])
        if needed > (
            budget := min(self.budget(count_words(source.words)), self.total_words or math.inf)
        ):
            raise InputError(
                f"the terms to keep have {needed} words, and only {budget} are allowed"
            )
        return required

    def load(self) -> None:
        syntax.pipeline()
        embedding.embed(["."])
        nli.log_entailment([(".", ".")])

    def drafter(self, passage: Passage, lm: LanguageModel, deadline: float) -> Drafter:
        sources = passage.sources
        waiting = {source: Shortening(source, self._required(source)) for source in sources}
        budgets = dict(zip(sources, self._budgets([*waiting.values()], deadline), strict=True))
        dropped = [source for source in sources if not budgets[source]]
        omitted = {dropped[0]: omissions(passage.text, sources, {*dropped})} if dropped else {}

        def needed(source: Source) -> int:
            """The budget; or 0, if the sentence stays or goes whole."""
            sentence, budget = waiting[source], budgets[source]
            if budget < sentence.length and not (self.max_words or self.ratio or self.total_words):
                budget = max(budget, sentence.shortest)
            return budget * (budget < sentence.length)

        # A budget holds even if time runs out, so those answers are made first.
        spare = {s: hasty(waiting[s], needed(s)) for s in sources if self.time_limit and needed(s)}

        def drafted(source: Source, deadline: float) -> Draft | Unsampled:
            budget, sentence = needed(source), waiting.pop(source)
            if not budget:
                return Unsampled(omitted.get(source, ()))
            try:
                check_time()
                return draft(sentence, budget, self, lm, deadline)
            except OutOfTime:
                return spare[source]

        return drafted

    def _budgets(self, sentences: list[Shortening], deadline: float) -> list[int]:
        caps = [min(self.budget(own.length), own.length) for own in sentences]
        if self.total_words is None or sum(caps) <= self.total_words:
            return caps
        having = (
            (at for at, own in enumerate(sentences) if term.found_in(own.source))
            for term in (Terms([term]) for term in self.keep)
        )
        required = {next(places, None) for places in having} - {None}
        return shared_out(self.total_words, sentences, caps, required, deadline)  # type: ignore[arg-type]
