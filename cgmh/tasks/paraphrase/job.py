"""Paraphrase: a language model times the same meaning times different wording."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, get_args

from cgmh.files import FilePath
from cgmh.lm import embedding, nli
from cgmh.lm.base import LanguageModel
from cgmh.lm.load import resolve_lm
from cgmh.lm.options import Quality
from cgmh.mcmc.schedule import resolve_seed
from cgmh.tasks.kept_terms import KeepingJob
from cgmh.tasks.paraphrase.plan import Rewording
from cgmh.tasks.revision import FOREIGN, Draft, Drafter, Passage, Revision, Unsampled, revise
from cgmh.tasks.settings import check_choice, check_share
from cgmh.text.source import Source

Method = Literal["guided", "none", "kw", "kw+wva", "kw+wvm", "kw+st"]


def paraphrase(
    text: str,
    *,
    distance: float = 0.5,
    keep: Sequence[str] = (),
    method: Method = "guided",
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
    """Say each sentence of English text in other words.

    Args:
        text: plain text or Markdown, of up to 200,000 characters and 200 words a sentence.
        distance: from 0, which changes a word or two, to 1, which moves as far as it can.
        keep: words and phrases of the text that must stay, in their own case.
        method: "guided" asks the model, and guards the meaning with a parser and an entailment
            model. The rest are the CGMH paper's variants: "none" matches nothing, "kw" keeps the
            key words, and the others add word vectors (average, minimum) or sentence vectors.
        n: the most distinct versions to return, from 1 to 100.
        lm: a model from `load_lm`, or a name or path for it. By default, that of the `quality`.
        quality: "fast", "standard" or "best", whose models have 360M, 1.7B and 3B parameters.
        device: as in `load_lm`, unless `lm` is loaded already.
        dtype: likewise.
        mode: "best" anneals and returns the best sentences visited. "sample" returns n draws from
            the target, which may repeat, or fails if its chains do not mix.
        chains: how many chains for each sentence, up to 1,024. By default 1 for each version, and 4
            or more in "sample" mode and for the variants.
        steps: steps for each chain. With none, "guided" only chooses among its drafts, and the
            variants take 30. "sample" mode runs until they mix.
        time_limit: seconds for the whole text, from when the models are loaded. An answer that
            it cuts short has a warning.
        seed: from 0 to 2³² − 1. By default a new one is drawn, and the result records it.
        progress: whether to show a progress bar. By default, if standard error is a terminal.

    Returns:
        The reworded text and its edits. A sentence for which no other wording is found stays, and
        if all do, `changed` is false. Its `warnings` name those, and the answers that are doubtful.

    Raises:
        InputError: the text is too long, is not English or lacks a term to keep, or an argument
            is out of range.
        ModelError: a model cannot be found or read.
    """
    job = Paraphrase(
        distance=distance,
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
class Paraphrase(KeepingJob):
    name = "paraphrase"
    warns = True

    distance: float = 0.5
    method: str = "guided"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("distance", self.distance)
        check_choice("method", self.method, *get_args(Method))

    @property
    def follows_a_request(self) -> bool:
        return self.method == "guided"

    def load(self) -> None:
        if self.method == "guided":
            nli.log_entailment([(".", ".")])
        if self.method not in ("none", "kw"):
            embedding.embed(["."])

    def drafters(
        self, passage: Passage, lm: LanguageModel, deadline: float
    ) -> dict[Source, Drafter]:
        def draft(source: Source, deadline: float) -> Draft | Unsampled:
            if source in passage.foreign:
                return Unsampled(warnings=[FOREIGN])
            rewording = Rewording(source, self.kept_in(source), self.distance, self)
            return rewording.draft(self.method, lm, deadline)

        return {source: partial(draft, source) for source in passage.sources}
