"""Summarization: the best few words of each sentence, in their order."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from cgmh.errors import InputError, check_count
from cgmh.factors.counting import Length
from cgmh.factors.extract import Extract
from cgmh.factors.factor import Factor, Require
from cgmh.factors.fluency import Fluency
from cgmh.factors.meaning import Entailment, Similarity
from cgmh.factors.target import bind
from cgmh.files import FilePath
from cgmh.kernels.neighbours import Neighbours
from cgmh.lm import embedding, nli
from cgmh.lm.base import LanguageModel
from cgmh.lm.load import resolve_lm
from cgmh.lm.options import Quality
from cgmh.mcmc.schedule import resolve_seed
from cgmh.search.guided import guided_search
from cgmh.tasks.kept_terms import KeepingJob
from cgmh.tasks.plan import Plan, rerank
from cgmh.tasks.prompting import prompted
from cgmh.tasks.result import distinct
from cgmh.tasks.revision import Draft, Drafter, Passage, Revision, SourceTarget, revise
from cgmh.tasks.settings import check_share
from cgmh.tasks.summarize.ending import Ending
from cgmh.tasks.summarize.link_scores import headline_style, link_scores
from cgmh.text.english.editing_prompts import (
    fluency_prompt,
    summary_prompt,
)
from cgmh.text.rendering import render
from cgmh.text.source import Source
from cgmh.text.words import Words, count_words, imbalance, is_punctuation, split

_DEFAULT_RATIO = 0.5
_SHORT_ENOUGH = 8  # words, below which the default ratio does not cut
_WIDTH, _MARGIN = 20, 12.0
_RESCORED, _RERANKED = 24, 6
_FLUENCY_WEIGHT = 0.15
_ENDING_WEIGHT = 0.65
_SIMILARITY_WEIGHT = 8.0
_ENTAILMENT_WEIGHT = 1.0


def summarize(
    text: str,
    *,
    max_words: int | None = None,
    ratio: float | None = None,
    keep: Sequence[str] = (),
    n: int = 1,
    lm: LanguageModel | FilePath | None = None,
    quality: Quality = "fast",
    device: str | None = None,
    dtype: str | None = None,
    mode: Literal["best", "sample"] = "best",
    chains: int | None = None,
    steps: int | None = None,
    time_limit: float | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Revision:
    """Cut each sentence of English text down to its main point, in its own words and their order.

    It loads an embedding model and an entailment model besides `lm`.

    Args:
        text: plain text or Markdown, of up to 200,000 characters and 200 words a sentence.
        max_words: the most words for each sentence, punctuation not counted. A sentence that is no
            longer stays as it is.
        ratio: instead, the most as a share of each sentence's words, above 0 and up to 1. With
            neither, a sentence is cut to half, or to 8 words if that is more.
        keep: words and phrases of the text that must stay.
        n: the most distinct versions to return, from 1 to 100.
        lm: a model from `load_lm`, or a name or path for it. By default, that of the `quality`.
        quality: "fast", or "best" for a model that is twelve times as large.
        device: as in `load_lm`, unless `lm` is loaded already.
        dtype: likewise.
        mode: "best" anneals and returns the best sentences visited. "sample" keeps the target fixed
            and returns the chains' last draws.
        chains: how many chains for each sentence, up to 1,024. By default 4, or up to `n` if that
            is more.
        steps: steps for each chain. By default 2, or 12 in "sample" mode.
        time_limit: seconds for the whole text, from when the models are loaded. Every sentence
            still gets an answer, so a short limit is overrun.
        seed: from 0 to 2³² − 1. By default a new one is drawn, and the result records it.
        progress: whether to show a progress bar. By default, if standard error is a terminal.

    Returns:
        The shortened text, and the edits that make it from `text`.

    Raises:
        InputError: the text is too long or lacks a term to keep, no summary fits in so few words,
            or an argument is out of range.
        ModelError: a model cannot be found or read.
    """
    job = Summary(
        max_words=max_words,
        ratio=ratio,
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

    max_words: int | None = None
    ratio: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_words is not None:
            check_count("max_words", self.max_words)
        if self.ratio is not None:
            check_share("ratio", self.ratio)
            if self.max_words is not None:
                raise InputError("there are both max_words and a ratio; give one or the other")
            if self.ratio == 0:
                raise InputError("a ratio of 0 leaves no words; give a greater one")

    def budget(self, length: int) -> int:
        if self.ratio is None:
            return self.max_words or max(math.floor(_DEFAULT_RATIO * length), _SHORT_ENOUGH)
        return max(math.floor(round(self.ratio * length, 6)), 1)

    def check(self, passage: Passage) -> None:
        super().check(passage)
        for source in passage.sources:
            self._required(source)

    def _required(self, source: Source) -> set[int]:
        required = {at for term in self.kept_in(source) for at in term}
        needed = count_words([source.words[at] for at in required])
        if needed > (budget := self.budget(count_words(source.words))):
            raise InputError(
                f"the terms to keep have {needed} words, and only {budget} are allowed"
            )
        return required

    def load(self) -> None:
        embedding.embed(["."])
        nli.log_entailment([(".", ".")])

    def drafter(self, passage: Passage, lm: LanguageModel, deadline: float) -> Drafter:
        return partial(self._draft, lm)

    def _draft(self, lm: LanguageModel, source: Source, deadline: float) -> Draft | None:
        words, text = source.words, render(source.words)
        budget = self.budget(count_words(words))
        if count_words(words) <= budget:
            return None

        vectors = embedding.embed([text, *words])
        (salience,) = embedding.cosines(vectors[:1], vectors[1:])
        table = link_scores(source, salience, budget, self._required(source))
        extract = Extract(words, table, capital=not (text[0].islower() or text.islower()))
        allowed = ([0] * len(imbalance(words)), imbalance(words))
        factors: list[Factor] = [
            Length(1, budget),
            extract,
            Require(lambda text: imbalance(split(text)) in allowed, name="balanced"),
            Similarity(text, weight=_SIMILARITY_WEIGHT),
        ]
        if lm.takes_prompt:
            plain = prompted(lm, fluency_prompt(text, words, news=True), words)
            factors += Fluency(plain, weight=_FLUENCY_WEIGHT), Ending(plain, weight=_ENDING_WEIGHT)
        entailment = Entailment(text, weight=_ENTAILMENT_WEIGHT)
        prompt = summary_prompt(text, words, headline=headline_style(budget) > 0.5)
        bound = bind(SourceTarget(prompted(lm, prompt, words), *factors, entailment), ())

        guide = _Guide(extract, budget, allowed)
        next_words, width = bound.lm.next_words(bound.lexicon), max(_WIDTH, 2 * self.n)
        wanted = _RESCORED + self.n
        found = guided_search(next_words, bound.lexicon, guide, width, _MARGIN, wanted, deadline)
        starts = rerank(bound, [*found][:wanted], _RERANKED + self.n)
        if not starts:
            raise InputError(f"found no summary of {text[:40]!r}... in {budget} words; allow more")
        steps = 2 if self.mode == "best" else 12
        kernel = Neighbours(extract.neighbours, "exchange")
        plan = Plan(bound, kernel, starts, 4, steps, (1.0, 0.5), distinct, tuple(starts))
        return Draft(plan, lambda new: source.edits(extract.rewrites(new)))


class _Place(NamedTuple):
    last: int
    score: float
    spent: int


class _Guide:
    """Offers the words further on in the source from which an end is still within the budget."""

    start = _Place(-1, 0.0, 0)

    def __init__(self, extract: Extract, budget: int, balances: Sequence[list[int]]) -> None:
        self._extract, self._budget, self._balances = extract, budget, balances
        self._counted = [not is_punctuation(word) for word in extract.source]
        self._open = [imbalance(extract.source[: at + 1]) for at in range(len(extract.source))]
        # The fewest words that must follow each. The last entry is the end.
        self._fewest_after = fewest_after = np.zeros(len(extract.links))
        for at in reversed(range(len(extract.source))):
            onward = extract.links[at] > -np.inf
            fewest_after[at] = np.add(fewest_after, [*self._counted, 0])[onward].min(initial=np.inf)

    def steps(self, words: Words, state: _Place, row: np.ndarray) -> Iterator[tuple[str, _Place]]:
        for at, link in enumerate(self._extract.links[state.last, :-1]):
            count = state.spent + self._counted[at]
            if link > -np.inf and count + self._fewest_after[at] <= self._budget:
                word = self._extract.word(at, not words)
                # A bracket or a quotation is open only where it is in the source.
                pairs = zip(imbalance((*words, word)), self._open[at], strict=True)
                if all(0 <= own <= max(original, 0) for own, original in pairs):
                    yield word, _Place(at, state.score + link, count)

    def priority(self, state: _Place) -> float:
        return state.score

    def finish(self, words: Words, state: _Place) -> float:
        if not state.spent or imbalance(words) not in self._balances:
            return -np.inf
        return state.score + self._extract.links[state.last, -1]
