"""Paraphrase: a language model times the same meaning times different wording."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Literal, get_args

from cgmh.clock import check_time
from cgmh.factors.counting import Length
from cgmh.factors.factor import Factor
from cgmh.factors.meaning import Similarity
from cgmh.factors.target import bind
from cgmh.factors.wording import Reworded
from cgmh.files import FilePath
from cgmh.lm import embedding, nli
from cgmh.lm.base import LanguageModel
from cgmh.lm.load import resolve_lm
from cgmh.lm.options import MEDIUM_MODEL, Quality
from cgmh.mcmc.schedule import resolve_seed
from cgmh.tasks.kept_terms import KeepingJob
from cgmh.tasks.paraphrase.factors import Form
from cgmh.tasks.paraphrase.plan import Rewording, recombining_kernel, strength
from cgmh.tasks.paraphrase.substitutions import phrase_substitutions
from cgmh.tasks.plan import Plan
from cgmh.tasks.prompting import prompted
from cgmh.tasks.result import Sentence, distinct, diverse
from cgmh.tasks.revision import Draft, Drafter, Passage, Revision, SourceTarget, revise
from cgmh.tasks.settings import check_choice, check_share
from cgmh.tasks.soundness import DOUBT, MIN_CHANCE
from cgmh.text.english import syntax
from cgmh.text.english.capitals import is_ordinary_word
from cgmh.text.english.content_words import key_words
from cgmh.text.english.editing_prompts import (
    fluency_prompt,
)
from cgmh.text.rendering import render
from cgmh.text.rewrites import differences
from cgmh.text.source import Source
from cgmh.text.words import Words, count_words

Method = Literal["guided", "none", "kw", "kw+wva", "kw+wvm", "kw+st"]

# Of the paper's variants.
_PAPER_WORD_BONUS = 2.0
_OVERLAP_WEIGHT, _FEWEST_WORDS = 1.8, 8  # for each word of the source, but for no fewer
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
        keep: words and phrases of the text that must stay.
        method: "guided" guards the meaning with a parser and two small models. The
            rest are the CGMH paper's variants: "none" matches nothing, "kw" keeps the key words,
            and the others add word vectors (average, minimum) or sentence vectors.
        n: the most distinct versions to return, from 1 to 100.
        lm: a model from `load_lm`, or a name or path for it. By default, that of the `quality`.
        quality: "fast" and "standard" have one model. That of "best" is five times as large.
        device: as in `load_lm`, unless `lm` is loaded already.
        dtype: likewise.
        mode: "best" anneals and returns the best sentences visited. "sample" returns n draws from
            the target, which may repeat, or fails if its chains do not mix.
        chains: how many chains for each sentence, up to 1,024. By default 4, or up to `n` if that
            is more.
        steps: steps for each chain. For "guided" the default is 2. For the variants it is 10 under
            a transformer, and 40 under an n-gram model. "sample" mode runs until they mix.
        time_limit: seconds for the whole text, from when the models are loaded. An answer that
            it cuts short has a warning.
        seed: from 0 to 2³² − 1. By default a new one is drawn, and the result records it.
        progress: whether to show a progress bar. By default, if standard error is a terminal.

    Returns:
        The reworded text and its edits. A sentence for which no other wording is found stays, and
        if all do, `changed` is false. Its `warnings` name those, and the answers that are doubtful.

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
    warns = True

    distance: float = 0.5
    method: str = "guided"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("distance", self.distance)
        check_choice("method", self.method, *get_args(Method))

    def default_model(self, quality: str) -> str:
        follows = self.method == "guided" and quality != "best"
        return MEDIUM_MODEL if follows else super().default_model(quality)

    def load(self) -> None:
        if self.method == "guided":
            syntax.pipeline()
            nli.log_entailment([(".", ".")])
        if self.method not in ("none", "kw"):
            embedding.embed(["."])

    def drafter(self, passage: Passage, lm: LanguageModel, deadline: float) -> Drafter:
        return partial(self._draft, lm)

    def _draft(self, lm: LanguageModel, source: Source, deadline: float) -> Draft:
        check_time()
        words, guided = source.words, self.method == "guided"
        phrases = [words[term.start : term.stop] for term in self.kept_in(source)]
        if guided:
            rewording = Rewording(words, Form(source, phrases), self.distance, lm)
            plan = rewording.plan(self, deadline)
        else:
            phrases += [(word,) for word in key_words(words) if self.method != "none"]
            plan = self._as_published(words, lm, Form(source, phrases))
        is_copy, choose = Reworded(words).is_copy, diverse if guided else distinct

        def pick(sentences: Iterable[Words], n: int) -> list[Words]:
            return choose((s for s in sentences if not is_copy(s)), n) or [words]

        def warnings(answer: Sentence) -> list[str]:
            if answer.words == words:
                return ["found no other wording"]
            return [DOUBT] if guided and rewording.chance(answer.scores) < MIN_CHANCE else []

        plan = plan._replace(pick=pick)
        return Draft(plan, lambda new: source.edits(differences(words, new)), warnings)

    def _as_published(self, words: Words, lm: LanguageModel, form: Form) -> Plan:
        weight = _OVERLAP_WEIGHT * strength(self.distance) * max(count_words(words), _FEWEST_WORDS)
        reworded = Reworded(words, enough=0.9 * (1 - self.distance), weight=weight)
        factors: list[Factor] = [form, reworded]
        if self.method in _MATCHERS:
            by, weight = _MATCHERS[self.method]
            factors.append(Similarity(render(words), by=by, weight=weight))
        plain = prompted(lm, fluency_prompt(render(words), words), words)
        target = SourceTarget(plain, Length(bonus=_PAPER_WORD_BONUS), *factors)
        bound = bind(target, chain(lm.words, words))
        next_words = bound.lm.next_words(bound.lexicon)
        gains = phrase_substitutions(
            next_words, bound.lexicon, words, partial(is_ordinary_word, words)
        )
        kernel = recombining_kernel(words, {r: 2 * gain for r, gain in gains.items()}, 1 / 4)
        return Plan(bound, kernel, [words], 4, 10 if lm.slow else 40, (2.0, 1.0))
