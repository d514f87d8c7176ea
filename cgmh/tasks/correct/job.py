"""Grammar correction: a language model times a noisy channel."""

from dataclasses import dataclass
from typing import Literal

from cgmh.factors.channel import Channel, toggled
from cgmh.factors.target import bind
from cgmh.files import FilePath
from cgmh.kernels.neighbours import Neighbours
from cgmh.lm.base import LanguageModel
from cgmh.lm.load import resolve_lm
from cgmh.lm.options import Quality
from cgmh.mcmc.schedule import resolve_seed
from cgmh.tasks.correct.costs import FIRST_COST, FIXED_FIRST, cost_of
from cgmh.tasks.correct.rewrites import corrections
from cgmh.tasks.correct.search import hill_climb
from cgmh.tasks.plan import Plan
from cgmh.tasks.prompting import prompted
from cgmh.tasks.result import first_unique
from cgmh.tasks.revision import Draft, Job, Passage, Revision, SourceTarget, revise
from cgmh.tasks.settings import check_share
from cgmh.text.english.editing_prompts import (
    CORRECTION_PROMPT,
)
from cgmh.text.english.misspellings import respellings
from cgmh.text.rewrites import Rewrite, rewritten
from cgmh.text.source import Source

_PRUNED_COST = 8.0  # nats lost by a rewrite that the search did not think worth scoring


def correct(
    text: str,
    *,
    caution: float = 0.5,
    n: int = 1,
    lm: LanguageModel | FilePath | None = None,
    quality: Quality = "fast",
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
        caution: from 0, which also edits for fluency, to 1, which mends only the surest errors.
        n: the most distinct versions to return, from 1 to 100.
        lm: a model from `load_lm`, or a name or path for it. By default, that of the `quality`.
        quality: "fast", or "best" for a model that is twelve times as large.
        device: as in `load_lm`, unless `lm` is loaded already.
        dtype: likewise.
        mode: "best" anneals and returns the best sentences visited. "sample" keeps the target fixed
            and returns the chains' last draws.
        chains: how many chains for each sentence, up to 1,024. By default 4.
        steps: steps for each chain. By default 3, or 20 in "sample" mode.
        time_limit: seconds for the whole text, from when the models are loaded. Every sentence
            still gets an answer, so a short limit is overrun.
        seed: fixed by default, so that a text always gets the same correction. None draws one.
        progress: whether to show a progress bar. By default, if standard error is a terminal.

    Returns:
        The corrected text, and the edits that make it from `text`.

    Raises:
        InputError: the text is too long, or an argument is out of range.
        ModelError: a model cannot be found or read.

    Examples:
        >>> import cgmh
        >>> revision = cgmh.correct("A strom hit the town.", lm="models/tiny.arpa")
        >>> revision.text, revision.edits
        ('A storm hit the town.', [TextEdit(start=2, end=7, replacement='storm')])
    """
    job = Correction(
        caution=caution,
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
class Correction(Job):
    name = "correct"
    usual_seed = 0

    caution: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        check_share("caution", self.caution)

    def load(self) -> None:
        list(respellings("lodaing"))

    def draft(self, source: Source, lm: LanguageModel, deadline: float) -> Draft:
        costs: dict[Rewrite, float] = {}
        urgent = []
        for rewrite, kind, extra in corrections(source):
            old = source.words[rewrite.start : rewrite.end]
            if rewrite.words != old and all(lm.knows(w) or w in old for w in rewrite.words):
                cost = cost_of(kind, self.caution) + extra
                costs[rewrite] = min(cost, costs.get(rewrite, cost))
                urgent += [rewrite] * (kind in FIXED_FIRST)
        channel = Channel(source.words, costs, first_cost=2 * self.caution * FIRST_COST)
        bound = bind(SourceTarget(prompted(lm, CORRECTION_PROMPT, source.words), channel), ())
        path, found = hill_climb(bound.lm, bound.lexicon, channel, urgent, deadline)

        top = channel.script(path[0]) or ()
        close = sorted(found, key=lambda rewrite: abs(found[rewrite]))[: 2 * (self.n - 1)]
        known = (*path, *(rewritten(source.words, toggled(top, rewrite)) for rewrite in close))
        best = self.mode == "best"
        plan = Plan(
            bound,
            correcting_kernel(channel, found),
            path[:1],
            chains=4,
            steps=3 if best else 20,
            anneal=(1.0, 0.5),
            pick=first_unique,
            known=tuple(filter(None, known)),
        )
        return Draft(plan, lambda words: channel.script(words) or ())


def correcting_kernel(channel: Channel, found: dict[Rewrite, float]) -> Neighbours:
    """Makes or undoes a rewrite, most often one that the search `found` to gain or nearly so."""
    rewrite_gains = {
        rewrite: -2 * cost - _PRUNED_COST for rewrite, cost in channel.costs.items()
    } | found
    return Neighbours(lambda words: channel.neighbours(words, rewrite_gains), "rewrite")
