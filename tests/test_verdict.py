"""Figures that are withheld, advice by cause, and a time limit that leaves no draw."""

import math
import re
import time
import warnings
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from test_diagnostics import REPLACE, Made, independent

import cgmh
from cgmh.diagnostics.diagnosis import diagnose
from cgmh.diagnostics.mixing import mixing
from cgmh.mcmc import loop

STILL = np.full((4, 201), "a")
APART = np.vstack([independent(2, 500, [*"abc"]), independent(2, 500, [*"fgh"])])
ONE_STUCK = np.vstack([independent(63, 1000), np.full((1, 1001), "d")])


def summary_of(paths, move="edit", settings=(), **fields):
    record = Made(paths, move=move)._record
    return diagnose(replace(record, settings=record.settings | dict(settings), **fields))


def sticky(chains, draws):
    """Chains that keep their draw three times in four."""
    fresh = np.random.default_rng(0).random((chains, draws + 1)) > 0.75
    latest = np.maximum.accumulate(np.where(fresh, np.arange(draws + 1), 0), 1)
    return np.take_along_axis(independent(chains, draws), latest, 1)


@pytest.mark.parametrize(
    "paths",
    [independent(4, 20), independent(64, 99), APART, ONE_STUCK, independent(1, 2000)],
    ids=["short", "many and short", "apart", "one stuck", "one chain"],
)
def test_no_effective_size_is_given_where_it_means_nothing(paths):
    run = Made(paths)
    assert mixing(run._record.log_density, 2.0).ess > 0
    # This statistic is alike in both modes, so by itself it looks mixed.
    summary = run.summary({"middle": lambda text: text in "bg"})
    assert np.isnan([(row.ess, row.ess_per_second) for row in summary.statistics.values()]).all()
    assert math.isfinite(summary.statistics["log_density"].mean)
    assert {row[3:] for row in summary.table[1:]} == {("-", "-")}
    assert summary._repr_html_().count("<td>-</td><td>-</td></tr>") == len(summary.statistics)
    assert "No effective sample size is given" in summary.verdict
    assert not re.search(r"\d effective", summary.verdict)


def test_an_effective_size_is_at_most_the_number_of_draws():
    run = Made([[*"agbh" * 50, "a"]] * 4)
    assert mixing(run._record.log_density, 2.0).ess > 800
    summary = run.summary()
    assert summary.statistics["log_density"][2:] == (800, 400)
    assert not any(row.ess > 800 for row in summary.statistics.values())


def test_the_advised_steps_or_chains_are_enough():
    summary = summary_of(sticky(4, 400))
    assert summary.problems == ("too few draws",)
    assert 0 < summary.statistics["log_density"].ess < 400
    steps = int(re.search(r"resume\(steps=(\d+)\)", summary.verdict)[1])
    chains = int(re.search(r"run (\d+) chains", summary.verdict)[1])
    assert summary_of(sticky(4, 400 + steps)).converged
    assert summary_of(sticky(chains, 400)).converged


def test_advice_counts_thinned_steps_and_times_them_by_the_run_s_pace():
    short = {"paths": independent(64, 80), "settings": {"thin": 5}}
    verdict = summary_of(**short, steps_taken=400, seconds=40.0).verdict
    assert "Try 100 more steps, with `resume(steps=100)`: about 10 s" in verdict
    assert "Redraw" not in verdict  # nothing is known against the kernel yet


def test_chains_that_did_not_mix_are_pointed_to_redraw():
    assert "default kernel" in summary_of(APART).verdict
    assert "Redraw" not in summary_of(APART, "redraw").verdict
    assert "Redraw" not in summary_of(independent(4, 500)).verdict


@pytest.mark.parametrize(
    ("kernel", "particles"),
    [("Redraw()", 64), ("Mixture(Replace(shortlist=9), Redraw(particles=100))", 400)],
)
def test_redraws_that_are_seldom_accepted_call_for_more_particles(kernel, particles):
    verdict = summary_of(STILL, "redraw", {"kernel": kernel}).verdict
    assert f"Redraw(particles={particles})" in verdict
    assert "default kernel" not in verdict


@pytest.mark.parametrize("paths", [APART, independent(4, 500)], ids=["apart", "mixed"])
def test_chains_with_one_start_are_told_to_leave_it_out(paths):
    paths = paths.copy()
    paths[:, 0] = [*"abcd"]
    given = {"default_init": False}
    assert "`init`" not in summary_of(paths, settings=given).verdict
    paths[:, 0] = "a"
    assert "Leave `init` out" in summary_of(paths, settings=given).verdict
    assert "`init`" not in summary_of(paths, settings={"default_init": True}).verdict


def test_chains_that_agree_late_call_for_a_longer_warm_up():
    paths = independent(4, 1000)
    paths[0, :450] = "h"
    assert "`warmup=530`" in summary_of(paths, steps_taken=1030, warmup_taken=30).verdict
    assert "warmup" not in summary_of(APART).verdict


def test_a_warm_up_that_took_the_time_is_to_be_shorter():
    taken = {"steps_taken": 50, "warmup_taken": 30}
    assert "warmup" not in summary_of(independent(4, 20), **taken).verdict
    cut = summary_of(independent(4, 20), cut_short="the time limit", **taken)
    assert "`warmup=10`" in cut.verdict


@pytest.mark.parametrize("paths", [STILL, APART], ids=["stuck", "apart"])
@pytest.mark.parametrize("mode", ["sample", "best"])
def test_a_job_is_advised_only_on_what_it_can_change(paths, mode):
    cut = {"cut_short": "the time limit", "steps_taken": 900, "warmup_taken": 400}
    summary = summary_of(paths, settings={"job": "keywords", "mode": mode}, **cut)
    assert not re.search("Redraw|kernel|init|warmup|ReplicaExchange", summary.verdict)
    assert summary.converged == (paths is APART and mode == "best")
    for advice in (f"Try a run of {4 * summary.draws:,} steps", "The time limit must allow"):
        assert (advice in summary.verdict) != summary.converged


@pytest.fixture
def slow_steps(monkeypatch):
    """By the loop's clock, each chunk of steps takes 100 s."""
    take, chunks = loop.Stepper.take, []

    def slow(*arguments):
        chunks.append(None)
        return take(*arguments)

    clock = SimpleNamespace(
        monotonic=lambda: time.monotonic() + 100 * len(chunks), perf_counter=time.perf_counter
    )
    monkeypatch.setattr(loop.Stepper, "take", slow)
    monkeypatch.setattr(loop, "time", clock)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"time_limit": 1e-9}, "before the first step.*Raise `time_limit`"),
        ({"time_limit": 90}, "after 1 of 10 steps of warm-up.*lower `warmup`"),
        ({"time_limit": 90, "warmup": 0, "thin": 8}, "1 of the 8 steps between.*lower `thin`"),
    ],
)
def test_sample_warns_if_the_time_limit_left_no_draw(toy, slow_steps, settings, message):
    with pytest.warns(UserWarning, match=f"left no draw.*{message}") as caught:
        run = cgmh.sample(cgmh.Target(toy), "a b", kernel=REPLACE, steps=40, seed=0, **settings)
    assert caught[-1].filename == __file__
    assert repr(run) == "<Run: 4 chains of 0 draws, the time limit ended before the first draw>"
    assert "Try" in run.summary().verdict


def test_resume_warns_if_the_time_limit_left_no_new_draw(toy):
    run = cgmh.sample(cgmh.Target(toy), "a b", kernel=REPLACE, steps=8, seed=0)
    with pytest.warns(UserWarning, match="left no new draw") as caught:
        same = run.resume(time_limit=1e-9)
    assert caught[-1].filename == __file__
    assert repr(same) == "<Run: 4 chains of 8 draws>"


def test_no_warning_if_there_is_a_draw_or_time_was_not_the_cause(toy, slow_steps):
    settings = {"kernel": REPLACE, "steps": 40, "warmup": 0, "seed": 0}
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        cut = cgmh.sample(cgmh.Target(toy), "a b", time_limit=90, **settings)
        cgmh.sample(cgmh.Target(toy), "a b", thin=8, **settings).resume(steps=1)
    assert (cut.timed_out, repr(cut)) == (True, "<Run: 4 chains of 1 draw>")


def test_a_job_with_no_draws_does_not_warn(tiny):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        result = cgmh.correct("A strom hit the town.", lm=tiny, time_limit=1e-9)
    assert (result.run.timed_out, result.run.log_density.size) == (True, 0)
