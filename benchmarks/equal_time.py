"""SMC with the lookahead, beside masking alone and genlm-control, at equal time.

    python benchmarks/equal_time.py RIVAL_PYTHON

RIVAL_PYTHON is the interpreter of the environment that genlm_rival.py describes. Each sampler
repeats runs until its time is up, and they are pooled by their estimates of the normaliser. Our
time includes the tables and the adaptation. The reference for log Z is a longer run of ours, with
another seed. All samplers stop a text at 40 tokens.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
from experiment import print_table
from scipy.special import logsumexp, softmax
from trial_constraints import CONSTRAINTS, intersected

import cgmh
from cgmh.automata.tables import Table
from cgmh.factors.target import bind
from cgmh.lookahead import estimate
from cgmh.sampling.draws import adapt, weighted_draws

PARTICLES, PILOT, ROOM = 64, 64, 40
RIVAL_PARTICLES = 16


class Pooled(NamedTuple):
    log_z: float
    ess_per_second: float


def effective_size(texts: list[str], weights: np.ndarray) -> float:
    """Resampling makes copies, so for every sampler, texts that open alike count as one."""
    _, families = np.unique([" ".join(text.split()[:3]) for text in texts], return_inverse=True)
    return 1 / (np.bincount(families, weights) ** 2).sum()


def pooled(runs: list[tuple[float, float]], seconds: float) -> Pooled:
    """Each run is its log Z and its effective size."""
    log_zs, sizes = np.array(runs).T
    if (log_zs == -np.inf).all():
        return Pooled(-np.inf, 0.0)
    ess = 1 / (softmax(log_zs) ** 2 / sizes).sum()
    return Pooled(logsumexp(log_zs) - np.log(len(runs)), ess / seconds)


def ours(lm: cgmh.LanguageModel, name: str, seconds: float, seed: int, pilot: int) -> Pooled:
    began, rng, runs = time.perf_counter(), np.random.default_rng(seed), []
    target = cgmh.Target(lm.with_prompt(CONSTRAINTS[name][0]), *map(cgmh.Regex, intersected(name)))
    bound = bind(target, lm.words)
    bound.max_length = ROOM
    bound.lookahead.units.max_units = lambda words: ROOM - 1
    adapt(bound, rng, pilot)
    while not runs or time.perf_counter() - began < seconds:
        try:
            draws = weighted_draws(bound, rng, PARTICLES, seed)
            runs.append((draws.log_z, effective_size(draws.texts, draws.weights)))
        except cgmh.InputError:
            runs.append((-np.inf, 1.0))
    return pooled(runs, time.perf_counter() - began)


def masking(lm: cgmh.LanguageModel, name: str, seconds: float, seed: int) -> Pooled:
    """The same code, with h = 1 wherever a text can still end well."""

    def live(table: Table, bigram: np.ndarray, *_: object) -> np.ndarray:
        return np.outer(table.live, np.ones(len(bigram)))

    with mock.patch.object(estimate, "backward", live):
        return ours(lm, name, seconds, seed, pilot=0)


def rival(
    python: str, model: str, name: str, seconds: float, seed: int, threshold: float
) -> Pooled:
    prompt, regex = CONSTRAINTS[name]
    request = {"model": model, "prompt": prompt, "regex": regex, "seconds": seconds, "seed": seed}
    request |= {"particles": RIVAL_PARTICLES, "max_tokens": ROOM, "ess_threshold": threshold}
    command = [python, Path(__file__).with_name("genlm_rival.py")]
    done = subprocess.run(
        command, input=json.dumps(request), capture_output=True, text=True, check=True
    )
    found = json.loads(done.stdout.splitlines()[-1])
    runs = [
        (run["log_z"], effective_size(run["texts"], softmax(run["log_weights"])))
        if run["texts"]
        else (-np.inf, 1)
        for run in found["runs"]
    ]
    return pooled(runs, found["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rival_python")
    parser.add_argument("--seconds", type=float, default=30, help="for each sampler")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    lm, seconds, seed = cgmh.load_lm(), options.seconds, options.seed
    cgmh.smc(cgmh.Target(lm, cgmh.Length(1, 1)), 1, seed=0)  # fills the model's cache on disk
    speeds, errors = {}, {}
    for name in CONSTRAINTS:
        reference = ours(lm, name, 2 * seconds, seed + 1, 3 * PILOT).log_z
        found = {
            "lookahead": ours(lm, name, seconds, seed, PILOT),
            "masking": masking(lm, name, seconds, seed),
            "genlm": rival(options.rival_python, lm.name, name, seconds, seed, 0.5),
            "genlm, no resampling": rival(options.rival_python, lm.name, name, seconds, seed, 0),
        }
        print(name, reference, found, file=sys.stderr)
        speeds[name] = {sampler: each.ess_per_second for sampler, each in found.items()}
        errors[name] = {"log Z": reference} | {s: f.log_z - reference for s, f in found.items()}
    print_table("ESS/s", speeds)
    print_table("error", errors)


if __name__ == "__main__":
    main()
