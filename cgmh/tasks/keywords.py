"""Keywords to sentence: starts from a beam search, then chains that mend and vary them."""

import math
import time
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from cgmh.decoding.beam import Goal, beam_search
from cgmh.decoding.lattice import Explored, Lattice
from cgmh.errors import InputError
from cgmh.files import FilePath
from cgmh.kernels.edit import Edit
from cgmh.kernels.gumbel_gibbs import GumbelGibbs
from cgmh.kernels.single_word import InsertDelete, Replace
from cgmh.lm.base import LanguageModel
from cgmh.lm.load import resolve_lm
from cgmh.lm.ngram import NgramLM
from cgmh.mcmc.compose import Mixture
from cgmh.mcmc.driver import resolve_deadline
from cgmh.mcmc.kernel import Kernel
from cgmh.sampling.sample import default_kernel, sample_from
from cgmh.tasks.keyword_request import KeywordRequest, KeywordSettings
from cgmh.tasks.keyword_target import KeywordTarget, keyword_target
from cgmh.tasks.result import Result, best_visited, last_draws, varied
from cgmh.text.phrases import Keyword
from cgmh.text.words import Words

BEAM_WIDTH = 40
_BEAM_NOISE = 0.2
_SEARCH_SHARE = 0.5  # of a time limit
_RESCORED = 20  # of the search's sentences, under the whole target
_SHARPNESS = 2.0
_PAPER_SHORTLIST = 100


class Plan(NamedTuple):
    kernel: Kernel
    chains: int
    steps: int
    anneal: tuple[float, float] | None


def keywords_to_sentence(
    keywords: Sequence[Keyword],
    *,
    n: int = 1,
    lm: LanguageModel | FilePath | None = None,
    inflect: bool = False,
    ordered: bool = False,
    ban: Sequence[Keyword] = (),
    min_words: int | None = None,
    max_words: int | None = None,
    mode: Literal["best", "sample"] = "best",
    method: Literal["guided", "paper"] = "guided",
    chains: int | None = None,
    steps: int | None = None,
    time_limit: float | None = None,
    seed: int | None = None,
    progress: bool | None = None,
) -> Result:
    """Write up to `n` distinct sentences that have all the keywords. The defaults are for English.

    Args:
        keywords: words, phrases, or alternatives (`["cat", "dog"]` or `"cat|dog"`); at most 32.
        lm: a model from `load_lm`, or a name or path for it.
        inflect: accept any inflection of a keyword.
        ordered: keep the keywords in the order given.
        ban: words and phrases to leave out.
        min_words, max_words: by default 4 and 24, or more if the keywords need it.
        mode: "best" returns the best sentences visited, and "sample" draws from a fixed target.
        method: "paper" is CGMH as published: the bare keywords as the start, no prompt, and only
            replace, insert and delete.
        time_limit: seconds, from when the model is loaded. A sentence is returned even so.
        seed: repeats a result, unless a time limit cut it short.
    """
    settings = KeywordSettings(
        n=n,
        inflect=inflect,
        ordered=ordered,
        ban=ban,
        min_words=min_words,
        max_words=max_words,
        mode=mode,
        method=method,
        chains=chains,
        steps=steps,
        time_limit=time_limit,
        seed=seed,
        progress=progress,
    )
    return write_sentence(KeywordRequest(keywords, settings), resolve_lm(lm))


def write_sentence(request: KeywordRequest, lm: LanguageModel) -> Result:
    settings = request.settings
    deadline = resolve_deadline(settings.time_limit)
    best = settings.mode == "best"
    rng = np.random.default_rng(settings.seed)
    target = keyword_target(request, lm)

    if settings.method == "paper":
        plan = paper_plan(lm)
        found = _bare_keywords(target) or search(target, 2, 1, rng)[0]
    else:
        hurry = deadline - (1 - _SEARCH_SHARE) * (settings.time_limit or 0)
        found, explored = search(
            target,
            max(BEAM_WIDTH, 2 * settings.n),
            max(_RESCORED, 2 * settings.n),
            rng,
            hurry,
            drawn=not best,
        )
        plan = guided_plan(lm, explored, target.goal, best)
    chains = settings.chains or max(plan.chains, settings.n)
    starts = varied(found, chains) if best else found
    starts = [starts[chain % len(starts)] for chain in range(chains)]

    run = sample_from(
        target.bound,
        plan.kernel,
        starts,
        steps=settings.steps or plan.steps,
        warmup=0 if best else None,
        anneal=plan.anneal if best else None,
        time_limit=None if deadline == math.inf else max(deadline - time.monotonic(), 1e-9),
        seed=settings.seed,
        progress=settings.progress,
    )
    return (best_visited if best else last_draws)(run, target.bound, starts, settings.n)


def search(
    target: KeywordTarget,
    width: int,
    kept: int,
    rng: np.random.Generator,
    deadline: float = math.inf,
    drawn: bool = False,
) -> tuple[list[Words], Explored]:
    """The search's first `kept` sentences, by log π or, if `drawn`, as a sample from π among them."""
    bound, goal = target.bound, target.goal
    explored = Explored(bound.lm.next_words(bound.lexicon), bound.lexicon, goal)
    found = beam_search(explored, bound.lexicon, goal, width, _BEAM_NOISE, rng, deadline)[:kept]
    keys = (
        bound.log_densities(found) + drawn * rng.gumbel(size=len(found)) if found else np.empty(0)
    )
    ranked = [found[index] for index in np.argsort(-keys, kind="stable") if keys[index] > -math.inf]
    if not ranked:
        raise InputError(
            f"found no sentence of {goal.min_words} to {goal.max_words} words that has the keywords; "
            "allow other lengths, or ban fewer words"
        )
    return ranked, explored


def guided_plan(lm: LanguageModel, explored: Explored, goal: Goal, best: bool) -> Plan:
    if isinstance(lm, NgramLM):
        return Plan(default_kernel(), chains=8, steps=200, anneal=(1.0, 0.3))
    # A pass through a transformer costs much the same for one chain as for a dozen.
    recombine = Edit(Lattice(explored.edges, goal, _SHARPNESS).regrow, "recombine")
    kernel = Mixture(recombine, GumbelGibbs(shortlist=2), weights=[4, 1] if best else [1, 1])
    return Plan(kernel, chains=12 if best else 6, steps=8 if best else 12, anneal=(0.6, 0.3))


def paper_plan(lm: LanguageModel) -> Plan:
    replace, insert_delete = (
        Replace(shortlist=_PAPER_SHORTLIST),
        InsertDelete(shortlist=_PAPER_SHORTLIST),
    )
    steps = 500 if isinstance(lm, NgramLM) else 100
    return Plan(Mixture(replace, insert_delete, weights=[1, 2]), chains=1, steps=steps, anneal=None)


def _bare_keywords(target: KeywordTarget) -> list[Words]:
    """The keywords in a row, if the target allows that."""
    bare = tuple(word for forms in target.goal.phrases for word in forms[0])
    return [bare] if target.bound.log_densities([bare])[0] > -math.inf else []
