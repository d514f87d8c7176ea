"""Grammar correction: a language model times a noisy channel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from cgmh.factors.channel import Channel, Script
from cgmh.factors.fluency import Fluency
from cgmh.factors.target import bind
from cgmh.files import FilePath
from cgmh.kernels.neighbours import Neighbours
from cgmh.lm.base import LanguageModel
from cgmh.lm.load import resolve_lm
from cgmh.lm.options import Quality
from cgmh.mcmc.schedule import resolve_seed
from cgmh.tasks.correct.document import Document
from cgmh.tasks.correct.votes import Votes, threshold
from cgmh.tasks.drafting import plan_from
from cgmh.tasks.kept_terms import KeepingJob
from cgmh.tasks.plan import Plan
from cgmh.tasks.result import first_unique
from cgmh.tasks.revision import Draft, Drafter, Passage, Revision, SourceTarget, revise
from cgmh.tasks.settings import check_share
from cgmh.text.english.grammar.error_types import KIND_OF
from cgmh.text.english.spelling import suggestions
from cgmh.text.rewrites import Rewrite, rewritten
from cgmh.text.source import Source
from cgmh.text.words import Words

_POWER = 0.3  # of the model, which is too sure of itself. It weighs edits that bear on each other.


def correct(
    text: str,
    *,
    caution: float = 0.5,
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
    seed: int | None = 0,
    progress: bool | None = None,
) -> Revision:
    """Correct the spelling, grammar, case and punctuation of English text, and nothing else.

    Args:
        text: plain text or Markdown, of up to 200,000 characters and 200 words a sentence.
        caution: from 0 to 1. It sets the least confidence of an edit: 0.1 at 0, 0.5 at 0.5,
            and 0.9 at 1. It does not bear on the draws of "sample" mode.
        keep: words and phrases of your own, up to 200,000, which stay wherever the text has them.
        n: the most distinct versions to return, from 1 to 100.
        lm: a model from `load_lm`, or a name or path for it. By default, that of the `quality`.
        quality: "fast", "standard" or "best", whose models have 360M, 1.7B and 3B parameters.
        device: as in `load_lm`, unless `lm` is loaded already.
        dtype: likewise.
        mode: "best" anneals and returns the best sentences visited. "sample" returns n draws from
            the target, which may repeat, or fails if its chains do not mix.
        chains: how many chains for each sentence, up to 1,024. By default 1 for each version, and 4
            in "sample" mode.
        steps: steps for each chain. With none, it only weighs the likeliest edits, and "sample"
            mode runs until the chains mix.
        time_limit: seconds for the whole text, from when the models are loaded. An answer that
            it cuts short has a warning.
        seed: fixed by default, so that a text always gets the same correction. None draws one.
        progress: whether to show a progress bar. By default, if standard error is a terminal.

    Returns:
        The corrected text, and the edits that make it from `text`, each with its kind and
        confidence.

    Raises:
        InputError: the text is too long, or an argument is out of range.
        ModelError: a model cannot be found or read.

    Examples:
        >>> import cgmh
        >>> revision = cgmh.correct("A strom hit the town.", lm="models/tiny.arpa")
        >>> revision.text, revision.edits
        ('A storm hit the town.', [TextEdit(start=2, end=7, replacement='storm')])
        >>> revision.edits[0].kind, revision.edits[0].confidence > 0.5
        ('spelling', True)
    """
    job = Correction(
        caution=caution,
        keep=keep,
        n=n,
        mode=mode,
        chains=chains,
        steps=steps,
        time_limit=time_limit,
        seed=resolve_seed(seed),
        progress=progress,
    )
    return revise(job.read(text), job, resolve_lm(lm, job.loading(quality, device, dtype)))


@dataclass(frozen=True, kw_only=True)
class Correction(KeepingJob):
    name = "correct"
    usual_seed = 0

    caution: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("caution", self.caution)

    def load(self) -> None:
        suggestions("lodaing", 1)

    def check(self, passage: Passage) -> None:
        """The terms are a dictionary, so the text need not have them."""

    def read(self, text: str) -> Passage:
        """A missing space between sentences is an error to mend, and other languages just stay."""
        return Passage(text, unspaced=False)

    def drafters(
        self, passage: Passage, lm: LanguageModel, deadline: float
    ) -> dict[Source, Drafter]:
        sources = [source for source in passage.sources if source not in passage.foreign]
        document = Document(sources, lm, self.terms, deadline)
        return {source: partial(self._draft, document, source) for source in sources}

    def _draft(self, document: Document, source: Source, deadline: float) -> Draft:
        lm, candidates, log_odds = document.reading(source)
        costs = {own.rewrite: _POWER * own.gain - log_odds[own.rewrite] for own in candidates}
        channel = Channel(source.words, costs)
        tempering = Fluency(lm, weight=_POWER - 1, name="tempering")
        bound = bind(SourceTarget(lm, channel, tempering), ())
        votes = Votes(bound, channel, log_odds)

        def script(words: Words) -> Script:
            return channel.script(words) or ()

        def decide(words: Words) -> Words:
            return rewritten(source.words, votes.confident(script(words), threshold(self.caution)))

        kernel = correcting_kernel(channel, log_odds)
        if self.mode == "sample":  # every rewrite was weighed, so starts that agree are conclusive
            plan = Plan(bound, kernel, votes.likeliest(4), 4, conclusive=True)
        else:
            plan = plan_from(bound, votes.likeliest(2 * self.n - 1), self)
            plan = plan._replace(kernel=kernel) if self.steps else plan
        kinds = {own.rewrite: KIND_OF[own.error_type] for own in candidates}
        plan = plan._replace(pick=first_unique, decide=decide)
        return Draft(plan, lambda words: votes.labelled(source, script(words), kinds))


def correcting_kernel(channel: Channel, gains: Mapping[Rewrite, float]) -> Neighbours:
    """Makes or undoes a rewrite, most often one that is known to gain, or nearly so."""
    merits = {rewrite: gains.get(rewrite, -cost) for rewrite, cost in channel.costs.items()}
    return Neighbours(lambda words: channel.neighbours(words, merits), "rewrite")
