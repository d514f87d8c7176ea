"""Summarization: the main points of a text, within a number of words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from cgmh.errors import InputError, check_count
from cgmh.files import FilePath
from cgmh.lm import embedding, nli
from cgmh.lm.base import LanguageModel
from cgmh.lm.load import resolve_lm
from cgmh.lm.options import Quality
from cgmh.mcmc.schedule import resolve_seed
from cgmh.tasks.kept_terms import KeepingJob
from cgmh.tasks.revision import Drafter, Passage, Revision, revise
from cgmh.tasks.settings import check_choice, check_share
from cgmh.tasks.summarize.drafters import Drafters, Limits
from cgmh.text.source import Source
from cgmh.text.words import count_words

Method = Literal["reword", "delete"]

_DEFAULT_RATIO = 0.5
_SHORT_ENOUGH = 8  # words, below which the default ratio does not cut


def summarize(
    text: str,
    *,
    max_words: int | None = None,
    ratio: float | None = None,
    total_words: int | None = None,
    keep: Sequence[str] = (),
    method: Method = "reword",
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
    """Cut English text down to its main points, within a number of words.

    It loads a parser and an entailment model besides `lm`, and for a long text an embedding model.

    Args:
        text: plain text or Markdown, of up to 200,000 characters and 200 words a sentence.
        max_words: the most words for each sentence, punctuation not counted. A sentence that is no
            longer stays as it is.
        ratio: instead, the most as a share of each sentence's words, above 0 and up to 1. With no
            budget, a sentence is cut to half, but never below 8 words or what its meaning needs.
        total_words: the most words for the whole text. It is summed up as one.
        keep: words and phrases of the text that must stay.
        method: "reword" lets the model use other words, but no new name or number. "delete" only
            takes phrases and sentences out, as does any model that takes no prompt.
        n: the most distinct versions to return, from 1 to 100.
        lm: a model from `load_lm`, or a name or path for it. By default, that of the `quality`.
        quality: "fast", "standard" or "best", whose models have 360M, 1.7B and 3B parameters.
        device: as in `load_lm`, unless `lm` is loaded already.
        dtype: likewise.
        mode: "best" anneals and returns the best sentences visited. "sample" returns n draws from
            the target, which may repeat, or fails if its chains do not mix.
        chains: how many chains for each sentence, up to 1,024. By default 1 for each version, and 4
            or more in "sample" mode.
        steps: steps for each chain. With none, it only chooses among what the search found, and
            "sample" mode runs until the chains mix.
        time_limit: seconds for the whole text, from when the models are loaded. An answer that
            it cuts short has a warning.
        seed: from 0 to 2³² − 1. By default a new one is drawn, and the result records it.
        progress: whether to show a progress bar. By default, if standard error is a terminal.

    Returns:
        The shortened text, and the edits that make it from `text`. Its `warnings` say where the
        budget could not hold the meaning, and which sentences are doubtful.

    Raises:
        InputError: the text is too long, is not English or lacks a term to keep, no summary fits
            in so few words, or an argument is out of range.
        ModelError: a model cannot be found or read.
    """
    job = Summary(
        max_words=max_words,
        ratio=ratio,
        total_words=total_words,
        keep=keep,
        method=method,
        n=n,
        mode=mode,
        chains=chains,
        steps=steps,
        time_limit=time_limit,
        seed=resolve_seed(seed),
        progress=progress,
    )
    job.check(passage := job.read(text))
    return revise(passage, job, resolve_lm(lm, job.loading(quality, device, dtype)))


@dataclass(frozen=True, kw_only=True)
class Summary(KeepingJob):
    name = "summarize"
    warns = True

    max_words: int | None = None
    ratio: float | None = None
    total_words: int | None = None
    method: str = "reword"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("method", self.method, *get_args(Method))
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
            self._limits(source)

    def _limits(self, source: Source) -> Limits:
        kept, length = self.kept_in(source), count_words(source.words)
        needed = count_words([source.words[at] for at in set().union(*kept)])
        if needed > (budget := min(self.budget(length), self.total_words or math.inf)):
            raise InputError(
                f"the terms to keep have {needed} words, and only {budget} are allowed"
            )
        soft = not (self.max_words or self.ratio or self.total_words)
        return Limits(min(self.budget(length), length), kept, soft)

    def load(self) -> None:
        nli.log_entailment([(".", ".")])
        if self.total_words:
            embedding.embed(["."])

    def drafters(
        self, passage: Passage, lm: LanguageModel, deadline: float
    ) -> dict[Source, Drafter]:
        limits = {source: self._limits(source) for source in passage.sources}
        rewords = self.method == "reword" and lm.takes_prompt and not lm.prompt
        drafters = Drafters(passage, limits, rewords, self, lm)
        if (
            self.total_words is None
            or sum(own.budget for own in limits.values()) <= self.total_words
        ):
            return drafters.by_sentence({source: own.budget for source, own in limits.items()})
        if rewords and len(limits) > 1:
            return drafters.as_one(self.total_words, self.max_words)
        return drafters.by_sentence(drafters.shares(passage.sources, self.total_words, deadline))
