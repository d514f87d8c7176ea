"""Fit the corrector's error model, and write it to cgmh/tasks/correct/weights.json.

    python benchmarks/fit_correction.py DATA_FOLDER --cache scores.db

It uses the public rows after the first 200 of each file, and the files in benchmarks/data that are
not held out. docs/correct.md describes the model. Most of its time goes to the language model's
scores, which `--cache` keeps for the next run.
"""

import argparse
import json
import shelve
from collections import Counter
from collections.abc import Iterator, MutableMapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from correction_rows import PUBLIC, own_rows
from experiment import json_rows
from measures import mends
from measures import pieces as tokens
from scipy import optimize, sparse
from tqdm import tqdm

import cgmh
from cgmh.factors.channel import overlap, toggled
from cgmh.tasks.correct import error_model as model
from cgmh.tasks.correct.candidates import candidates
from cgmh.text.english.editing_prompts import CORRECTION_PROMPT
from cgmh.text.english.slips.slip import Cues, Slip
from cgmh.text.english.syntax import Parse, parse
from cgmh.text.passage import sentences
from cgmh.text.rewrites import apply_edits, rewritten
from cgmh.text.source import Source
from cgmh.text.words import count_words

REPORTED = 200
FOLDS = 5
GAIN = "gain"  # the feature whose weight is the language model's
SURE = 0.5  # by the log-odds of the screen: such slips are mended before the others are scored
MIN_SENTENCES = 3  # that a feature must occur in
# The standard deviations of the weights' normal priors.
RULE_SCALE, SHARED_SCALE, CUE_SCALE = 3.0, 1.0, 0.45


@dataclass
class Example:
    """A sentence, and for each slip the share of the references that mend it."""

    data: str
    number: int
    row: dict
    source: Source
    slips: list[Slip]
    right: np.ndarray
    parsed: bool
    log_odds: np.ndarray = field(default_factory=lambda: np.zeros(0))
    gains: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def keep(self, chosen: list[int]) -> None:
        self.slips = [self.slips[at] for at in chosen]
        self.right, self.log_odds = self.right[chosen], self.log_odds[chosen]


def examples(folder: Path) -> Iterator[Example]:
    """Every third row comes again with no parse, so that the weights also serve with no parser."""
    files = {name: json_rows(folder / f"correct-{name}-dev.jsonl")[REPORTED:] for name in PUBLIC}
    files |= {name: own_rows(name) for name in ("practice", "terms-fit", "negations-fit")}
    for data, rows in files.items():
        for number, row in enumerate(tqdm(rows, data, disable=None)):
            for source in sentences(row["source"]):
                for parsed in (True, False)[: 1 + (number % 3 == 0)]:
                    slips = candidates(source, parse(source.words) if parsed else Parse(), {})
                    yield Example(
                        data, number, row, source, slips, labels(row, source, slips), parsed
                    )


def labels(row: dict, source: Source, slips: Sequence[Slip]) -> np.ndarray:
    """Of the slips at one place, a reference mends at most one: the largest."""
    old, right = tokens(row["source"]), np.zeros(len(slips))
    references = [*map(tokens, row["references"])]
    plain = [tokens(" ".join(rewritten(source.words, [slip.rewrite]))) for slip in slips]
    for reference in references:
        best: dict[tuple[int, bool], tuple[int, int]] = {}
        for at, slip in enumerate(slips if reference != old else ()):
            if {*plain[at]} <= {*old, *reference}:  # a quick test first
                new = tokens(apply_edits(row["source"], source.edits([slip.rewrite])))
                if size := mends(old, new, reference):
                    best[slip.place] = max(best.get(slip.place, (0, 0)), (size, at))
        right[[at for _, at in best.values()]] += 1 / len(references)
    return right


class Scores:
    """The language model's, as the job gets them."""

    def __init__(self, cache: MutableMapping) -> None:
        self._lm, self._cache = cgmh.load_lm().with_prompt(CORRECTION_PROMPT), cache

    def add_surprise(self, example: Example) -> None:
        words, slips = example.source.words, example.slips
        try:
            model.add_surprise(slips, words, self._cache[repr(("surprise", example.parsed, words))])
        except KeyError:
            seen = model.surprise(self._lm, words, slips)
            self._cache[repr(("surprise", example.parsed, words))] = seen
            model.add_surprise(slips, words, seen)

    def add_gains(self, example: Example) -> None:
        rewrites, sure = [slip.rewrite for slip in example.slips], ()
        for at in np.argsort(example.log_odds):
            sure = toggled(sure, rewrites[at]) if example.log_odds[at] > SURE else sure
        bases = [tuple(other for other in sure if not overlap(other, r)) for r in rewrites]
        scripts = [*bases, *map(toggled, bases, rewrites)]
        scripts += [()] * len(rewrites) + [(rewrite,) for rewrite in rewrites]
        texts = [rewritten(example.source.words, script) for script in scripts]
        if new := [words for words in dict.fromkeys(texts) if repr(words) not in self._cache]:
            self._cache.update(zip(map(repr, new), self._lm.log_probs(new), strict=True))
        before, after, source, alone = np.reshape([self._cache[repr(t)] for t in texts], (4, -1))
        model.add_gains(example.slips, alone - source)
        example.gains = after - before


class Regression:
    """A multinomial logit at each place, among its slips and no slip, with normal priors."""

    def __init__(self, found: Sequence[Example]) -> None:
        rows: list[Cues] = []
        seen: Counter[str] = Counter()
        for example in found:
            own = [*map(model.features, example.slips)]
            for features, gain in zip(own, example.gains, strict=False):
                features[GAIN] = gain
            rows += own
            seen.update(set().union(*own))
        self.names = sorted(name for name in seen if seen[name] >= MIN_SENTENCES or ":" not in name)
        column = {name: at for at, name in enumerate(self.names)}
        cells = [
            (at, column[n], v) for at, row in enumerate(rows) for n, v in row.items() if n in column
        ]
        at, columns, values = zip(*cells, strict=True)
        self._scales = np.array([*map(prior_scale, self.names)])
        self._x = sparse.csr_array((values, (at, columns)), (len(rows), len(column))) * self._scales
        self._x = self._x.tocsr()
        self._y = np.concatenate([example.right for example in found])
        places = [(at, *slip.place) for at, example in enumerate(found) for slip in example.slips]
        self._places = np.unique(places, axis=0, return_inverse=True)[1].ravel()
        self._sizes = [len(example.slips) for example in found]
        self._folds = np.repeat([example.number % FOLDS for example in found], self._sizes)
        self._all = self._fit(np.ones(len(rows), bool), np.zeros(len(column)))

    def weights(self) -> dict[str, float]:
        pairs = zip(self.names, self._all * self._scales, strict=True)
        return {name: round(weight, 3) for name, weight in pairs if abs(weight) >= 0.02}

    def held_out(self) -> list[np.ndarray]:
        """Each example's log-odds, from weights that were fitted without it."""
        log_odds = np.zeros(len(self._y))
        for fold in range(FOLDS):
            out = self._folds == fold
            log_odds[out] = self._x[out] @ self._fit(~out, self._all)
        return np.split(log_odds, np.cumsum(self._sizes)[:-1])

    def _fit(self, rows: np.ndarray, start: np.ndarray) -> np.ndarray:
        x, y, places = self._x[rows], self._y[rows], self._places[rows]
        # Steps are scaled by the curvature that each weight roughly has.
        unit = 1 / np.sqrt(1 + (x * x).T @ (0.3 * y + 0.3 * y.mean()))

        def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
            weights = steps * unit
            scores = x @ weights
            odds = np.exp(scores.clip(max=60))
            totals = 1 + np.bincount(places, odds)
            value = np.log(totals).sum() - y @ scores + weights @ weights / 2
            return value, (x.T @ (odds / totals[places] - y) + weights) * unit

        options = {"maxiter": 600, "ftol": 1e-7}
        return (
            optimize.minimize(loss, start / unit, jac=True, method="L-BFGS-B", options=options).x
            * unit
        )


def prior_scale(name: str) -> float:
    if ":" not in name:
        return SHARED_SCALE if name.startswith("*") else RULE_SCALE
    return CUE_SCALE


def screened(folder: Path, scores: Scores) -> tuple[list[Example], dict[str, float]]:
    """The examples with the slips that pass the screen, and its weights."""
    found = [example for example in examples(folder) if example.slips]
    for example in tqdm(found, "reading", disable=None):
        scores.add_surprise(example)
    screen = Regression(found)
    for example, log_odds in zip(found, screen.held_out(), strict=True):
        example.log_odds = log_odds
        model.add_company(example.slips, example.source.words, log_odds)
        example.keep(model.passing(log_odds, example.source.words))
    return found, screen.weights()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", help="a file for the language model's scores")
    options = parser.parse_args()
    with shelve.open(options.cache) if options.cache else shelve.Shelf({}) as cache:
        scores = Scores(cache)
        found, screen = screened(options.data, scores)
        for example in tqdm(found, "scoring", disable=None):
            scores.add_gains(example)
    channel = Regression(found).weights()
    slips_a_word = sum(e.right.sum() for e in found) / sum(
        count_words(e.source.words) for e in found
    )
    fitted = model.ErrorModel(screen, channel, channel.pop(GAIN), round(slips_a_word, 4))
    path = Path(model.__file__).with_name("weights.json")
    path.write_text(json.dumps(fitted._asdict(), indent=0) + "\n", "utf-8")
    print(f"{len(screen)} and {len(channel)} weights; the model's is {fitted.lm_weight}")


if __name__ == "__main__":
    main()
