"""Paraphrase: a language model times the same meaning times different wording."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Literal, get_args

from cgmh.factors.channel import Channel
from cgmh.factors.counting import Length
from cgmh.factors.factor import Factor
from cgmh.factors.faithful import Faithful
from cgmh.factors.meaning import Entailment, Similarity
from cgmh.factors.target import bind
from cgmh.factors.wording import Reworded
from cgmh.files import FilePath
from cgmh.kernels.gumbel_gibbs import GumbelGibbs
from cgmh.kernels.neighbours import Neighbours
from cgmh.lm import embedding, nli
from cgmh.lm.base import LanguageModel
from cgmh.lm.load import resolve_lm
from cgmh.lm.options import Quality
from cgmh.mcmc.compose import Mixture
from cgmh.mcmc.kernel import Kernel
from cgmh.mcmc.schedule import resolve_seed
from cgmh.tasks.kept_terms import KeepingJob
from cgmh.tasks.paraphrase.factors import Content, Form, TidiedFluency
from cgmh.tasks.paraphrase.search import ParaphraseGuide
from cgmh.tasks.paraphrase.starts import find_starts
from cgmh.tasks.paraphrase.substitutions import phrase_substitutions
from cgmh.tasks.plan import Plan
from cgmh.tasks.prompting import prompted
from cgmh.tasks.result import distinct
from cgmh.tasks.revision import Draft, Drafter, Passage, Revision, SourceTarget, revise
from cgmh.tasks.settings import check_choice, check_share
from cgmh.text.english.capitals import is_ordinary_word, without_opening_capital
from cgmh.text.english.content_words import key_words
from cgmh.text.english.editing_prompts import (
    fluency_prompt,
    paraphrase_prompt,
    tidied_fluency_prompt,
)
from cgmh.text.rendering import render
from cgmh.text.rewrites import Rewrite, differences
from cgmh.text.source import Source
from cgmh.text.words import Words, capitalized, count_words

Method = Literal["guided", "none", "kw", "kw+wva", "kw+wvm", "kw+st"]

_FLUENCY_WEIGHT = 0.75
_SIMILARITY_WEIGHT = 30.0
_ENTAILMENT_WEIGHT = 2.0
_LEAST_ENTAILMENT = 0.3
_WORD_BONUS, _PAPER_WORD_BONUS = 1.7, 2.0
_OVERLAP_WEIGHT = 1.8  # for each word of the source
_MATCHERS: dict[str, tuple[Literal["mean", "min", "sentence"], float]] = {
    "kw+wva": ("mean", 100.0),
    "kw+wvm": ("min", 20.0),
    "kw+st": ("sentence", 50.0),
}


def paraphrase(
    text: str,
    *,
    distance: float = 0.5,
    keep: Sequence[str] = (),
    method: Method = "guided",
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
    """Say each sentence of English text in other words.

    Args:
        text: plain text or Markdown, of up to 200,000 characters and 200 words a sentence.
        distance: from 0, which changes a word or two, to 1, which moves as far as it can.
        keep: words and phrases of the text that must stay.
        method: "guided" guards the meaning with an embedding model and an entailment model. The
            rest are the CGMH paper's variants: "none" matches nothing, "kw" keeps the key words,
            and the others add word vectors (average, minimum) or sentence vectors.
        n: the most distinct versions to return, from 1 to 100.
        lm: a model from `load_lm`, or a name or path for it. By default, that of the `quality`.
        quality: "fast", or "best" for a model that is twelve times as large.
        device: as in `load_lm`, unless `lm` is loaded already.
        dtype: likewise.
        mode: "best" anneals and returns the best sentences visited. "sample" keeps the target fixed
            and returns the chains' last draws.
        chains: how many chains for each sentence, up to 1,024. By default 4, or up to `n` if that
            is more.
        steps: steps for each chain. For "guided" the default is 2, or 10 in "sample" mode. For the
            variants it is 10 under a transformer, and 40 under an n-gram model.
        time_limit: seconds for the whole text, from when the models are loaded. Every sentence
            still gets an answer, so a short limit is overrun.
        seed: from 0 to 2³² − 1. By default a new one is drawn, and the result records it.
        progress: whether to show a progress bar. By default, if standard error is a terminal.

    Returns:
        The reworded text and its edits. A sentence for which no other wording is found stays, and
        if all do, `changed` is false.

    Raises:
        InputError: the text is too long or lacks a term to keep, or an argument is out of range.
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
    job.check(passage := Passage(text))
    return revise(passage, job, resolve_lm(lm, job.loading(quality, device, dtype)))


@dataclass(frozen=True, kw_only=True)
class Paraphrase(KeepingJob):
    name = "paraphrase"

    distance: float = 0.5
    method: str = "guided"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("distance", self.distance)
        check_choice("method", self.method, *get_args(Method))

    def load(self) -> None:
        if self.method == "guided":
            nli.log_entailment([(".", ".")])
        if self.method not in ("none", "kw"):
            embedding.embed(["."])

    def drafter(self, passage: Passage, lm: LanguageModel, deadline: float) -> Drafter:
        return partial(self._draft, lm)

    def _draft(self, lm: LanguageModel, source: Source, deadline: float) -> Draft:
        words = source.words
        reworded = Reworded(
            words,
            enough=0.9 * (1 - self.distance),
            weight=_OVERLAP_WEIGHT * (0.25 + 1.5 * self.distance) * max(count_words(words), 8),
        )
        phrases = [words[term.start : term.stop] for term in self.kept_in(source)]
        if self.method == "guided":
            plan = self._guided(source, lm, Form(source, phrases), reworded, deadline)
        else:
            phrases += [(word,) for word in key_words(words) if self.method != "none"]
            plan = self._as_published(words, lm, Form(source, phrases), reworded)

        def pick(sentences: Iterable[Words], n: int) -> list[Words]:
            return distinct((s for s in sentences if not reworded.is_copy(s)), n) or [words]

        return Draft(plan._replace(pick=pick), lambda new: source.edits(differences(words, new)))

    def _guided(
        self, source: Source, lm: LanguageModel, form: Form, reworded: Reworded, deadline: float
    ) -> Plan:
        words, text = source.words, render(source.words)
        faithful, content = Faithful(words), Content(words)
        factors: list[Factor] = [
            Length(bonus=_WORD_BONUS),
            form,
            faithful,
            reworded,
            content,
            Similarity(text, weight=_SIMILARITY_WEIGHT),
        ]
        if lm.takes_prompt:
            plain = prompted(lm, tidied_fluency_prompt(words), words)
            factors.append(TidiedFluency(plain, weight=_FLUENCY_WEIGHT))
        factors.append(
            Entailment(text, mutual=True, least=_LEAST_ENTAILMENT, weight=_ENTAILMENT_WEIGHT)
        )
        inner = without_opening_capital(words)
        lexicon = chain(lm.words, words, inner, map(capitalized, inner))
        rewriter = prompted(lm, paraphrase_prompt(text, words), words)
        bound = bind(SourceTarget(rewriter, *factors), lexicon)

        def allows(other: Words) -> bool:
            possible = form.score(other) > -math.inf and faithful.score(other) > -math.inf
            return possible and not reworded.is_copy(other)

        guide = ParaphraseGuide(
            words, bound.lexicon, form.required, content.other_number, self.distance, allows
        )
        found, starts = find_starts(bound, guide, self.n, deadline)
        best = self.mode == "best"
        steps = 2 if best else 10
        rewrites = chain.from_iterable(differences(words, other) for other in found)
        kernel = recombining_kernel(words, dict.fromkeys(rewrites, 1.0), 0 if best else 1 / 2)
        return Plan(bound, kernel, starts or [words], 4, steps, (1.0, 0.5), known=tuple(starts))

    def _as_published(self, words: Words, lm: LanguageModel, *factors: Factor) -> Plan:
        if self.method in _MATCHERS:
            by, weight = _MATCHERS[self.method]
            factors += (Similarity(render(words), by=by, weight=weight),)
        plain = prompted(lm, fluency_prompt(render(words), words), words)
        target = SourceTarget(plain, Length(bonus=_PAPER_WORD_BONUS), *factors)
        bound = bind(target, chain(lm.words, words))
        next_words = bound.lm.next_words(bound.lexicon)
        gains = phrase_substitutions(
            next_words, bound.lexicon, words, partial(is_ordinary_word, words)
        )
        kernel = recombining_kernel(words, {r: 2 * gain for r, gain in gains.items()}, 1 / 4)
        return Plan(bound, kernel, [words], 4, 10 if lm.slow else 40, (2.0, 1.0))


def recombining_kernel(
    source: Words, rewrite_gains: Mapping[Rewrite, float], single: float
) -> Kernel:
    """Makes and undoes the given rewrites. A share of `single` words lets a chain get anywhere."""
    channel = Channel(source, dict.fromkeys(rewrite_gains, 1.0))
    recombine = Neighbours(lambda words: channel.neighbours(words, rewrite_gains), "recombine")
    if not single:
        return recombine
    return Mixture(recombine, GumbelGibbs(shortlist=2), weights=[1 - single, single])
