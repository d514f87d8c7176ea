"""A factor's score of a prefix steers, and `check_factor` finds a factor's faults."""

import itertools
import math

import numpy as np
import pytest
from conftest import TINY

import cgmh
from cgmh.search.settings import METHODS

WANTED = "A cat found cheese in the park after school."


def likeness(text):
    """Far below 0 as soon as a text strays from the wanted one."""
    return -30.0 * (not WANTED.startswith(text)) - 0.5 * abs(len(WANTED) - len(text))


class Begins(cgmh.Factor):
    def score_text(self, text):
        return 0.0 if text.startswith("Snow fell") else -math.inf

    def score_prefix(self, text):
        return 0.0 if "Snow fell".startswith(text[:9]) else -math.inf


def best_of_smc(lm, factor):
    draws = cgmh.smc(cgmh.Target(lm, factor), 4096, seed=0)  # in replicates of 256
    return draws.texts[draws.weights.argmax()]


JOBS = {
    "write": lambda lm, factor: cgmh.write(factors=[factor], lm=lm, steps=1, seed=0).text,
    "smc": best_of_smc,
    "sample": lambda lm, factor: cgmh.sample(
        cgmh.Target(lm, factor), kernel=cgmh.Redraw(256), chains=1, steps=6, seed=0
    ).texts()[0][-1],
    **{
        method: lambda lm, factor, method=method: (
            cgmh.decode(lm=lm, constraints=[factor], method=method, max_tokens=14, seed=0).text
        )
        for method in METHODS
    },
}


@pytest.mark.parametrize("job", JOBS)
def test_a_partial_score_steers(job, tiny):
    steered, blind = (JOBS[job](tiny, cgmh.Score(likeness, partial=own)) for own in (True, False))
    assert WANTED.startswith(steered.rstrip("."))
    assert likeness(steered.rstrip(".")) > likeness(blind.rstrip(".")) + 1


@pytest.mark.parametrize("job", JOBS)
def test_a_factor_may_rule_a_prefix_out(job, tiny):
    assert JOBS[job](tiny, Begins()).startswith("Snow fell")


@pytest.mark.parametrize("backend", ["jax", "kenlm"])
def test_a_misleading_partial_score_leaves_a_redraw_exact(backend, toy_arpa):
    ends_well = cgmh.Score(
        lambda text: -math.inf if text[-1] == "a" else len(text) % 3, partial=True
    )
    target = cgmh.Target(cgmh.load_lm(toy_arpa, backend=backend), ends_well)
    assert cgmh.check_kernel(cgmh.Redraw(4), target, steps=5, chains=4000)


def test_a_prefix_score_that_is_no_number_is_named():
    factor = cgmh.Score(lambda text: math.nan if " " not in text else 0, partial=True, name="mine")
    with pytest.raises(cgmh.InputError, match="mine gave nan for"):
        cgmh.smc(cgmh.Target(cgmh.load_lm(TINY), factor), seed=0)


CALLS = itertools.count()


def faulty(base=cgmh.Factor, **methods):
    return type("Faulty", (base,), methods)()


@pytest.mark.parametrize(
    ("factor", "problem"),
    [
        (faulty(score=lambda _, words: next(CALLS)), "score gives"),
        (faulty(score_batch=lambda _, own: [len(own)] * len(own)), "in a batch"),
        (faulty(score_text=lambda _, text: math.nan), "gave nan"),
        (faulty(score_text=lambda _, text: text.encode("ascii")[0]), "UnicodeEncodeError"),
        (faulty(score=lambda _, own: len(own), score_text=lambda _, own: len(own)), "score gives"),
        (faulty(Begins, score_prefix=Begins.score_text), "score_prefix rules out 'S'"),
        (faulty(Begins, score_text=lambda _, text: -math.inf), "allows none"),
        (faulty(cgmh.Length, score=lambda _, words: 1.0), "its steps give"),
        (faulty(cgmh.Automaton, step=lambda *_: [], accepts=lambda *_: True), "unhashable"),
        (faulty(), "must define"),
    ],
)
def test_a_fault_in_a_factor_is_found(factor, problem):
    check = cgmh.check_factor(factor, ["Snow fell."])
    assert not check
    assert problem in " ".join(check.problems)


@pytest.mark.parametrize(
    "factor",
    [
        Begins(),
        cgmh.Score(lambda text: np.float32(len(text)), partial=True),
        cgmh.Keywords(["Snow"], repeat_cost=1),
        cgmh.Regex(r"Snow\b.*"),
        cgmh.Template("_ fell."),
        cgmh.Banned(["dog"]),
        cgmh.Sentences(),
        cgmh.Repetition(),
        cgmh.WordScore(len),
        faulty(score_batch=lambda _, own: [*map(len, own)]),
    ],
)
def test_a_sound_factor_passes(factor):
    check = cgmh.check_factor(factor, ["Snow fell."])
    assert (check.problems, bool(check)) == ((), True)
    assert 0 < check.allowed <= check.texts
