"""SMC with the lookahead, beside masking alone and genlm-control, at equal time.

    python benchmarks/equal_time.py RIVAL_PYTHON

RIVAL_PYTHON is the interpreter of the environment that genlm_rival.py describes. Each sampler
repeats independent runs of 16 particles until its time is up, and the spread between those gives
every error and effective size. Our time includes the tables and the adaptation. All samplers stop
a text at 40 tokens.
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
from scipy.special import log_softmax, logsumexp, softmax
from trial_constraints import CONSTRAINTS, intersected

import cgmh
from cgmh.automata.tables import Table
from cgmh.diagnostics.estimates import log_total_error, replicate_ess
from cgmh.lm.subword.token_units import TokenUnits
from cgmh.lookahead import estimate
from cgmh.sampling import weighted

PARTICLES, ROOM = 16, 40


class Measured(NamedTuple):
    log_z: cgmh.Estimate = cgmh.Estimate(-np.inf, np.inf)
    ess_per_second: float = 0.0


def measured(
    texts: list[str], log_weights: np.ndarray, origins: np.ndarray, runs: int, seconds: float
) -> Measured:
    """The same ruler for all. Resampling makes copies, so texts that open alike count as one."""
    if not texts:
        return Measured()
    weights = softmax(log_weights)
    _, families = np.unique([" ".join(text.split()[:3]) for text in texts], return_inverse=True)
    statistics = np.array([(len(text), len(text.split()), text.count(" the ")) for text in texts])
    ess = replicate_ess(statistics.T, weights, families, origins, runs)
    error = log_total_error(np.bincount(origins, weights, runs), np.ones(runs))
    log_z = logsumexp(log_weights) - np.log(runs)
    return Measured(cgmh.Estimate(log_z, error), ess / seconds)


def ours(lm: cgmh.LanguageModel, name: str, seconds: float, seed: int) -> Measured:
    began = time.perf_counter()
    target = cgmh.Target(lm.with_prompt(CONSTRAINTS[name][0]), *map(cgmh.Regex, intersected(name)))
    try:
        with mock.patch.object(TokenUnits, "max_units", return_value=ROOM - 1):
            draws = cgmh.smc(target, max_length=ROOM, time_limit=seconds, seed=seed)
    except cgmh.InputError:
        return Measured()
    with np.errstate(divide="ignore"):
        log_weights = np.log(draws.weights * draws.replicates) + draws.log_z
    seconds = time.perf_counter() - began
    return measured(draws.texts, log_weights, draws._origins, draws.replicates, seconds)


def masking(lm: cgmh.LanguageModel, name: str, seconds: float, seed: int) -> Measured:
    """The same code, with h = 1 wherever a text can still end well."""

    def live(table: Table, bigram: np.ndarray, *_: object) -> np.ndarray:
        return np.outer(table.live, np.ones(len(bigram)))

    with mock.patch.object(estimate, "backward", live), mock.patch.object(weighted, "adapt"):
        return ours(lm, name, seconds, seed)


def rival(
    python: str, model: str, name: str, seconds: float, seed: int, threshold: float
) -> Measured:
    prompt, regex = CONSTRAINTS[name]
    request = {"model": model, "prompt": prompt, "regex": regex, "seconds": seconds, "seed": seed}
    request |= {"particles": PARTICLES, "max_tokens": ROOM, "ess_threshold": threshold}
    command = [python, Path(__file__).with_name("genlm_rival.py")]
    done = subprocess.run(
        command, input=json.dumps(request), capture_output=True, text=True, check=True
    )
    found = json.loads(done.stdout.splitlines()[-1])
    runs = [run for run in found["runs"] if run["texts"]]
    texts = [text for run in runs for text in run["texts"]]
    log_weights = [w for run in runs for w in run["log_z"] + log_softmax(run["log_weights"])]
    origins = np.repeat(np.arange(len(runs)), [len(run["texts"]) for run in runs])
    return measured(texts, np.array(log_weights), origins, len(found["runs"]), found["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rival_python")
    parser.add_argument("--seconds", type=float, default=30, help="for each sampler")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    lm, seconds, seed = cgmh.load_lm(), options.seconds, options.seed
    cgmh.smc(cgmh.Target(lm, cgmh.Length(1, 1)), 1, seed=0)  # fills the model's cache on disk
    speeds, log_zs = {}, {}
    for name in CONSTRAINTS:
        found = {
            "lookahead": ours(lm, name, seconds, seed),
            "masking": masking(lm, name, seconds, seed),
            "genlm": rival(options.rival_python, lm.name, name, seconds, seed, 0.5),
            "genlm, no resampling": rival(options.rival_python, lm.name, name, seconds, seed, 0),
        }
        print(name, found, file=sys.stderr)
        speeds[name] = {sampler: each.ess_per_second for sampler, each in found.items()}
        log_zs[name] = {sampler: str(each.log_z) for sampler, each in found.items()}
    print_table("ESS/s", speeds)
    print_table("log Z", log_zs)


if __name__ == "__main__":
    main()
