"""Grammar correction: a language model times a noisy channel."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cgmh.factors.channel import Channel, Script
from cgmh.factors.fluency import Fluency
from cgmh.factors.target import bind
from cgmh.files import FilePath
from cgmh.kernels.neighbours import Neighbours
from cgmh.lm.base import LanguageModel
from cgmh.lm.load import resolve_lm
from cgmh.lm.options import Quality
from cgmh.mcmc.schedule import resolve_seed
from cgmh.sampling.scripts import ScriptSearch
from cgmh.tasks.correct.decision import confident, labelled, threshold
from cgmh.tasks.correct.document import Document, Screened
from cgmh.tasks.correct.error_model import error_model
from cgmh.tasks.kept_terms import KeepingJob
from cgmh.tasks.plan import Plan
from cgmh.tasks.result import first_unique
from cgmh.tasks.revision import Draft, Drafter, Passage, Revision, SourceTarget, revise
from cgmh.tasks.settings import check_share
from cgmh.text.english.spelling import suggestions
from cgmh.text.english.syntax import pipeline
from cgmh.text.rewrites import Rewrite, rewritten
from cgmh.text.source import Source
from cgmh.text.words import Words

_MIN_SEARCHED = -4.0  # log-odds, in the source. Only the chains try the other rewrites.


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
        caution: from 0 to 1. It sets the least confidence of an edit: 0.1 at 0, 0.35 at 0.5,
            and 0.9 at 1. It does not bear on the draws of "sample" mode.
        keep: words and phrases of your own, up to 200,000, which stay wherever the text has them.
        n: the most distinct versions to return, from 1 to 100.
        lm: a model from `load_lm`, or a name or path for it. By default, that of the `quality`.
        quality: "fast" and "standard" have one model. That of "best" is twelve times as large.
        device: as in `load_lm`, unless `lm` is loaded already.
        dtype: likewise.
        mode: "best" anneals and returns the best sentences visited. "sample" returns n draws from
            the target, which may repeat, or fails if its chains do not mix.
        chains: how many chains for each sentence, up to 1,024. By default 4.
        steps: steps for each chain. By default 3, or in "sample" mode until they mix.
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
    return revise(Passage(text), job, resolve_lm(lm, job.loading(quality, device, dtype)))


@dataclass(frozen=True, kw_only=True)
class Correction(KeepingJob):
    name = "correct"
    usual_seed = 0

    caution: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("caution", self.caution)

    def load(self) -> None:
        pipeline()
        suggestions("lodaing", 1)

    def check(self, passage: Passage) -> None:
        """The terms are a dictionary, so the text need not have them."""

    def drafter(self, passage: Passage, lm: LanguageModel, deadline: float) -> Drafter:
        document = Document(passage.sources, lm, self.terms, deadline)
        return lambda source, end: self._draft(source, document.screened(source, end), end)

    def _draft(self, source: Source, screened: Screened, deadline: float) -> Draft:
        lm, slips, costs, _ = screened
        kinds = {slip.rewrite: slip.kind for slip in slips}
        channel = Channel(source.words, dict(zip(kinds, costs.tolist(), strict=True)))
        tempering = Fluency(lm, weight=error_model().lm_weight - 1, name="tempering")
        bound = bind(SourceTarget(lm, channel, tempering), ())
        rivals, log_odds = defaultdict(list), screened.log_odds
        for at in np.argsort(-log_odds, kind="stable"):
            if log_odds[at] > _MIN_SEARCHED:
                rivals[slips[at].place].append(slips[at].rewrite)
        search = ScriptSearch(bound, channel)
        start = rewritten(source.words, search.best([*rivals.values()], deadline))

        def script(words: Words) -> Script:
            return channel.script(words) or ()

        def decide(words: Words) -> Words:
            least = threshold(self.caution)
            return rewritten(source.words, confident(search, script(words), least))

        plan = Plan(
            bound,
            correcting_kernel(channel, search.gains),
            [start] if self.mode == "best" else bound.ranked([start, *filter(None, search.scored)]),
            chains=4,
            steps=3,
            anneal=(1.0, 0.5),
            pick=first_unique,
            known=tuple(filter(None, search.scored)),
            decide=decide,
            conclusive=True,  # every rewrite was screened
        )
        return Draft(plan, lambda words: labelled(source, script(words), search, kinds))


def correcting_kernel(channel: Channel, gains: Mapping[Rewrite, float]) -> Neighbours:
    """Makes or undoes a rewrite, most often one that is known to gain, or nearly so."""
    merits = {rewrite: gains.get(rewrite, -cost) for rewrite, cost in channel.costs.items()}
    return Neighbours(lambda words: channel.neighbours(words, merits), "rewrite")
