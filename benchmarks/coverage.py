"""Whether stated errors are honest: the same estimate from many seeds, beside a long run's.

    python benchmarks/coverage.py DATA_FOLDER

"covered" is the share of 90% intervals that hold the truth. "width" is the median stated error over
the true spread, which is the root mean square of the misses. The mean is that of the characters.
"""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from experiment import parser_for, print_table, trained
from scipy.special import logsumexp, softmax

import cgmh

LONG_SEEDS, LONG_PARTICLES = range(10_000, 10_004), 50_000
BUDGET = 500_000  # tokens
Found = tuple[dict[str, cgmh.Estimate], float]
"""The estimates, and the effective draws that were claimed."""


def weighted(target: cgmh.Target, particles: int, seed: int) -> Found:
    draws = cgmh.smc(target, particles, seed=seed)
    log_z = cgmh.Estimate(draws.log_z, draws.log_z_error)
    return {"log Z": log_z, "mean": draws.estimate(len)}, draws.ess


def until_mixed(target: cgmh.Target, seed: int) -> Found | None:
    """None if it stops at its budget, and says so."""
    run = cgmh.sample(target, ess=100, token_budget=BUDGET, seed=seed, progress=False)
    if not (summary := run.summary()).converged:
        return None
    statistics = summary.statistics.values()
    return {"mean": run.estimate(len)}, np.nanmin([row.ess for row in statistics])


def truth_of(runs: list[cgmh.WeightedDraws]) -> dict[str, float]:
    """The runs have as many particles each, and are pooled."""
    log_zs = np.array([run.log_z for run in runs])
    weights = np.concatenate(
        [w * run.weights for w, run in zip(softmax(log_zs), runs, strict=True)]
    )
    lengths = np.array([len(text) for run in runs for text in run.texts])
    mean = weights @ lengths
    log_z = logsumexp(log_zs) - np.log(len(runs))
    return {"log Z": log_z, "mean": mean, "variance": weights @ (lengths - mean) ** 2}


def rows(name: str, found: list[Found], truth: dict[str, float]) -> dict[str, dict[str, float]]:
    table = {}
    for quantity in found[0][0]:
        estimates = [own[quantity] for own, _ in found]
        spread = np.sqrt(np.mean([(own.value - truth[quantity]) ** 2 for own in estimates]))
        intervals = [own.interval for own in estimates]
        table[f"{name}, {quantity}"] = {
            "runs": len(found),
            "covered %": 100 * np.mean([low <= truth[quantity] <= high for low, high in intervals]),
            "width": np.median([own.error for own in estimates]) / spread,
            "true spread": spread,
            "ESS claimed": np.median([ess for _, ess in found]),
            "true ESS": truth["variance"] / spread**2 if quantity == "mean" else np.nan,
        }
    return table


def ngram_table(
    lm: cgmh.LanguageModel, word: str, seeds: range, only: str
) -> dict[str, dict[str, float]]:
    rules = cgmh.Keywords([word]), cgmh.Length(4, 10)
    # Nothing steers toward long words, so the weights have a heavy tail.
    long_words = cgmh.Score(lambda text: min(max(map(len, text.split())), 12))
    table = {}
    for name, target in [
        ("4-gram", cgmh.Target(lm, *rules)),
        ("4-gram, heavy tail", cgmh.Target(lm, *rules, long_words)),
    ]:
        long: list[cgmh.WeightedDraws] = []
        samplers: dict[str, Callable[[int], Found | None]] = {
            "smc, 64": partial(weighted, target, 64),
            "smc, 1,024": partial(weighted, target, 1024),
            "sample": partial(until_mixed, target),
        }
        for sampler, run in samplers.items():
            if only in (row := f"{name}: {sampler}"):
                long = long or [cgmh.smc(target, LONG_PARTICLES, seed=own) for own in LONG_SEEDS]
                table |= rows(row, [*filter(None, map(run, seeds))], truth_of(long))
    return table


def transformer_table(word: str, particles: int, seeds: range) -> dict[str, dict[str, float]]:
    """The truth is all the runs together."""
    target = cgmh.Target(cgmh.load_lm(), cgmh.Keywords([word]), cgmh.Length(6, 12))
    runs = [cgmh.smc(target, particles, seed=seed) for seed in seeds]
    found = [
        ({"log Z": cgmh.Estimate(run.log_z, run.log_z_error), "mean": run.estimate(len)}, run.ess)
        for run in runs
    ]
    return rows(f"SmolLM2: smc, {particles}", found, truth_of(runs))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--model", choices=["4-gram", "neural"], default="4-gram")
    parser.add_argument("--word", default="river")
    parser.add_argument("--particles", type=int, default=128, help="under the neural model")
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--only", default="", help="the 4-gram's rows that have this in their name")
    options = parser.parse_args()
    warnings.simplefilter("error", UserWarning)
    if options.model == "neural":
        table = transformer_table(options.word, options.particles, range(options.seeds))
    else:
        lm = trained(options.data / "corpus-tatoeba-en.txt", 4)
        table = ngram_table(lm, options.word, range(options.seeds), options.only)
    print_table(options.word, table)


if __name__ == "__main__":
    main()
