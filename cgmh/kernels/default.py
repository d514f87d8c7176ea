"""The kernel for a user who names none. docs/benchmarks.md has the table behind it."""

from collections.abc import Sequence

from cgmh.kernels.gumbel_gibbs import GumbelGibbs
from cgmh.kernels.multiple_try import MultipleTry
from cgmh.kernels.proposals import NextOrNamed, SeenWords
from cgmh.kernels.rearrange import MoveSpan, SwapSpans
from cgmh.kernels.redraw import Redraw
from cgmh.kernels.regrow import Regrow
from cgmh.kernels.rejection import Rejection
from cgmh.kernels.single_word import InsertDelete, Replace
from cgmh.lm.base import LanguageModel
from cgmh.mcmc.compose import Mixture
from cgmh.mcmc.kernel import Kernel


def default_kernel(lm: LanguageModel) -> Kernel:
    if lm.compiled:
        return Mixture(Redraw(8), MultipleTry(), weights=[1, 1])
    return _redrawing_kernel(8 if lm.slow else 16)


def _redrawing_kernel(particles: int) -> Kernel:
    proposal = NextOrNamed()
    return Mixture(Redraw(particles), Replace(proposal), InsertDelete(proposal), weights=[4, 1, 1])


def word_kernel(lm: LanguageModel) -> Kernel:
    """Moves that need no lookahead."""
    if lm.compiled:
        moves = MultipleTry(), Regrow(SeenWords()), MoveSpan(), SwapSpans()
        return Mixture(*moves, weights=[12, 1, 4, 4])
    if lm.slow:  # every word that is regrown costs a pass, and long spans are seldom accepted
        others = Regrow(max_span=2), MoveSpan(2), SwapSpans(2)
        return Mixture(GumbelGibbs(NextOrNamed()), *others, weights=[16, 1, 4, 1])
    return ranking_kernel()


def ranking_kernel(weights: Sequence[int] = (24, 1, 8, 8)) -> Kernel:
    """Moves that rank the whole lexicon for a gap. They are slow, but each step does more."""
    return Mixture(GumbelGibbs(), Regrow(), MoveSpan(), SwapSpans(), weights=weights)


def defaults(lm: LanguageModel) -> list[Kernel]:
    """What a saved run may have had for a default, today's first."""
    rankings = ranking_kernel(), ranking_kernel((6, 2, 1, 1))
    return [default_kernel(lm), Rejection(), _redrawing_kernel(16), word_kernel(lm), *rankings]
