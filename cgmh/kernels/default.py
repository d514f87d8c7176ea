"""The kernel for a user who names none. docs/benchmarks.md has the table behind it."""

from cgmh.kernels.gumbel_gibbs import GumbelGibbs
from cgmh.kernels.multiple_try import MultipleTry
from cgmh.kernels.proposals import SeenWords
from cgmh.kernels.rearrange import MoveSpan, SwapSpans
from cgmh.kernels.regrow import Regrow
from cgmh.lm.base import LanguageModel
from cgmh.lm.ngram import TableLM
from cgmh.mcmc.compose import Mixture
from cgmh.mcmc.kernel import Kernel


def default_kernel(lm: LanguageModel) -> Kernel:
    if isinstance(lm, TableLM):
        moves = MultipleTry(), Regrow(SeenWords()), MoveSpan(), SwapSpans()
        return Mixture(*moves, weights=[12, 1, 4, 4])
    return ranking_kernel(lm.neural)


def ranking_kernel(neural: bool) -> Kernel:
    """Moves that rank the whole lexicon for a gap, which any model can do.

    With an n-gram model, a step of Regrow costs several of Gibbs, and reordering almost nothing.
    With a transformer, every move costs a pass or two.
    """
    weights = [6, 2, 1, 1] if neural else [24, 1, 8, 8]
    return Mixture(GumbelGibbs(), Regrow(), MoveSpan(), SwapSpans(), weights=weights)
