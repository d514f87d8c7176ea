"""Checking a kernel against a target that is small enough to enumerate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, softmax

from cgmh.errors import InputError, check_count
from cgmh.factors.target import Target, bind
from cgmh.mcmc.driver import run_chains
from cgmh.mcmc.host import call
from cgmh.mcmc.kernel import Kernel
from cgmh.text.lexicon import NO_WORD

_MAX_SENTENCES = 100_000
_SIGNIFICANCE = 1e-4
_MIN_EXPECTED = 10  # chains in a cell, for the chi-square approximation to hold


@dataclass(frozen=True)
class Exactness:
    """How the chains' last sentences compare with π, from `check_kernel`. It is true if `passed`.

    Attributes:
        p_value: of Pearson's chi-square test. An exact kernel falls below 1e-4 once in 10,000
            seeds.
        total_variation: the distance from π, from 0 to 1, sampling noise included.
        moved: the share of chains that ended on another sentence than they began on.
    """

    p_value: float
    total_variation: float
    moved: float

    @property
    def passed(self) -> bool:
        """Whether `p_value` is above 1e-4 and `moved` above 2%. Chains that stay show nothing."""
        return self.p_value > _SIGNIFICANCE and self.moved > 0.02

    def __bool__(self) -> bool:
        return self.passed


def check_kernel(
    kernel: Kernel,
    target: Target,
    words: Sequence[str] | None = None,
    *,
    max_length: int = 4,
    init: str | None = None,
    chains: int = 10_000,
    steps: int = 30,
    seed: int = 0,
) -> Exactness:
    """Test that a kernel samples a target exactly, on so few words that π can be enumerated.

    It runs independent chains, and tests their last sentences against π.

    Args:
        kernel: the kernel to test.
        target: the distribution that it should leave invariant.
        words: what sentences are made of, with the factors' own words. By default the model's.
            (Their number + 1) to the power `max_length` must not pass 100,000, so give 3 to 5.
        max_length: the most words and punctuation marks in a sentence, from 1 to 16.
        init: a sentence that all chains start from, which also tests that the kernel gets
            everywhere within `steps`. By default they start from exact draws.
        chains: at least 100. More chains find smaller errors.
        steps: steps for each chain.
        seed: repeats the test.

    Returns:
        The test's figures, which are true as a whole if the kernel passed.

    Raises:
        InputError: there are too many sentences to enumerate, or too few likely ones to compare.

    Examples:
        >>> import cgmh
        >>> lm = cgmh.load_lm("models/tiny.arpa")
        >>> target, words = cgmh.Target(lm, cgmh.Length(2, 3)), ["the", "dog", "cat"]
        >>> reverse = cgmh.Edit(lambda rng, words: (words[::-1], 0.0))
        >>> cgmh.check_kernel(reverse, target, words, chains=1000, steps=1).passed
        True
    """
    check_count("max_length", max_length, 1, 16)
    check_count("chains", chains, 100)
    start = () if init is None else target.lm.split(init)
    if init is not None and not 0 < len(start) <= max_length:
        raise InputError(f"init must have 1 to {max_length} words, not {len(start)}")
    bound = bind(target, [*(target.lm.words if words is None else words), *start])
    bound.max_length, bound.lexicon.open = max_length, False
    sentences = _enumerate(len(bound.lexicon), max_length)
    log_density = np.asarray(call(bound.log_density, sentences), float)
    if np.isfinite(log_density).sum() < 2:
        raise InputError(
            "the target allows fewer than two of these sentences; loosen it or add words"
        )
    pi = softmax(log_density)

    if init is None:
        first = sentences[np.random.default_rng(seed).choice(len(pi), chains, p=pi)]
    else:
        first = bound.lexicon.encode([start] * chains, max_length)
    trace = run_chains(
        bound, kernel, first, steps=steps, warmup=0, thin=steps, seed=seed, progress=False
    )
    last = trace.positions[:, -1]

    index = {row: number for number, row in enumerate(map(tuple, sentences.tolist()))}
    cells = [
        index.get(row, len(pi)) for row in map(tuple, last.tolist())
    ]  # one more for malformed rows
    observed, expected = np.bincount(cells, minlength=len(pi) + 1), chains * np.append(pi, 0)
    return Exactness(
        p_value=_p_value(observed, expected),
        total_variation=float(np.abs(observed - expected).sum() / (2 * chains)),
        moved=float((last != first).any(-1).mean()),
    )


def _enumerate(values: int, width: int) -> np.ndarray:
    if values**width > _MAX_SENTENCES:
        raise InputError(
            f"{values - 1} words are too many to enumerate at length {width}; give 3 to 5 words"
        )
    rows = np.indices((values,) * width, np.int32).reshape(width, -1).T
    empty = rows == NO_WORD
    return rows[~empty[:, 0] & (empty[:, :-1] <= empty[:, 1:]).all(-1)]


def _p_value(observed: np.ndarray, expected: np.ndarray) -> float:
    if observed[expected == 0].any():
        return 0.0
    # From the rarest sentence up, neighbours share a cell until it is large enough.
    order = np.argsort(expected)
    cuts, gathered = [0], 0.0
    for count, share in enumerate(expected[order], 1):
        gathered += share
        if gathered >= _MIN_EXPECTED:
            cuts.append(count)
            gathered = 0.0
    observed, expected = (
        np.add.reduceat(counts[order], cuts[:-1]) for counts in (observed, expected)
    )
    if len(expected) < 2:
        raise InputError(
            "one sentence has nearly all of the target's mass; flatten it, or add chains"
        )
    return float(chdtrc(len(expected) - 1, ((observed - expected) ** 2 / expected).sum()))
