"""Runs that stop by themselves, the errors that they state, and sample mode in the jobs."""

import itertools
import math
import re
import warnings

import numpy as np
import pytest
from conftest import TINY
from scipy.special import logsumexp, softmax
from test_diagnostics import Made, independent
from test_lookahead import enumerated
from test_verdict import summary_of

import cgmh
from cgmh.diagnostics.mixing import mixing
from cgmh.factors.target import bind
from cgmh.kernels.redraw import writer_of
from cgmh.text.rendering import render

REPLACE = cgmh.Replace()


@pytest.fixture(scope="module")
def kenlm(toy_arpa):
    return cgmh.load_lm(toy_arpa, backend="kenlm")


def truth(target):
    """log Z, and the mean and variance of the characters, in up to five words."""
    every = [own for n in range(1, 6) for own in itertools.product("abcd", repeat=n)]
    sentences, values = enumerated(target, every)
    lengths, chances = np.array([len(render(own)) for own in sentences]), softmax(values)
    return logsumexp(values), chances @ lengths, np.cov(lengths, aweights=chances, ddof=0)


def covered(estimates, value):
    return np.mean([low <= value <= high for low, high in (own.interval for own in estimates)])


@pytest.mark.parametrize("ess", [None, 1500])
def test_a_run_stops_when_it_has_the_draws_that_were_wanted(ess, toy):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        run = cgmh.sample(cgmh.Target(toy, cgmh.Length(2, 5)), ess=ess, seed=0)
        run.texts()
    summary, wanted = run.summary(), ess or 400
    assert (summary.converged, run.timed_out, run.exact) == (True, False, False)
    assert wanted <= min(row.ess for row in summary.statistics.values()) < 3 * wanted
    fixed = {"steps": run.settings["steps"], "warmup": run.settings["warmup"], "seed": 0}
    assert run.texts() == cgmh.sample(cgmh.Target(toy, cgmh.Length(2, 5)), **fixed).texts()


def test_the_verdict_asks_for_the_run_s_own_number(toy, speller_folder):
    run = cgmh.sample(cgmh.Target(toy, cgmh.Length(2, 5)), steps=400, ess=9000, seed=0)
    assert "and 9000 are wanted" in run.summary().verdict
    target = cgmh.Target(cgmh.load_lm(speller_folder), cgmh.Characters(1, 3))
    assert cgmh.sample(target, steps=1, seed=0).settings["ess"] == 100


@pytest.mark.parametrize("options", [{"anneal": (2, 1)}, {"chains": 1}, {"init": ["a b"]}], ids=str)
def test_a_search_and_one_chain_take_a_thousand_steps(options, toy):
    run = cgmh.sample(cgmh.Target(toy, cgmh.Length(2, 5)), kernel=REPLACE, seed=0, **options)
    assert run.log_density.shape[1] == 1000


def test_the_stopping_rule_does_not_flatter(toy):
    """Single words make a slow chain, whose estimates of its own size are noisy."""
    target, kernel = cgmh.Target(toy, cgmh.Length(1, 5)), cgmh.InsertDelete()
    _, mean, variance = truth(target)
    runs = (cgmh.sample(target, kernel=kernel, ess=100, seed=seed) for seed in range(40))
    estimates = [run.estimate(len) for run in runs]
    spread = np.sqrt(np.mean([(own.value - mean) ** 2 for own in estimates]))
    assert variance / spread**2 > 80
    assert covered(estimates, mean) >= 0.8
    assert np.median([own.error for own in estimates]) < 2 * spread


def test_at_its_budget_a_run_stops_warns_and_can_go_on(toy, tmp_path):
    target = cgmh.Target(toy, cgmh.Length(2, 5))
    run = cgmh.sample(target, ess=3000, token_budget=100_000, seed=0)
    verdict = run.summary().verdict
    scored, more = (int(n.replace(",", "")) for n in re.findall(r"([\d,]+) tokens", verdict))
    assert 90_000 < scored < 130_000
    assert "its budget was 100,000" in verdict
    run.save(tmp_path / "run.nc")
    run = cgmh.load_run(tmp_path / "run.nc")
    for draws in (run.texts, run.words):
        with pytest.warns(UserWarning, match="stopped before it mixed") as caught:
            draws()
        assert caught[0].filename == __file__
    rounds = 0
    while not run.summary().converged:
        run, rounds = run.resume(target), rounds + 1
    assert 0.3 < rounds * 100_000 / more < 3


def test_a_time_limit_stops_chains_that_cannot_mix(toy):
    target = cgmh.Target(toy, cgmh.Require(lambda text: text in ("a b", "c d")))
    run = cgmh.sample(target, ["a b", "c d"], kernel=REPLACE, warmup=0, time_limit=0.5, seed=0)
    assert (run.timed_out, run.settings["token_budget"]) == (True, None)
    with pytest.warns(UserWarning, match="stopped before it mixed"):
        run.texts()
    with pytest.raises(cgmh.InputError, match="gives no estimate"):
        run.estimate(len)


def test_a_run_that_its_default_length_cut_off_begins_again_with_more(toy):
    target = cgmh.Target(toy, cgmh.Length(24))
    short = cgmh.sample(target, steps=500, warmup=0, seed=0)
    assert "cut off" in short.summary().problems
    run = cgmh.sample(target, warmup=0, ess=100, seed=0)
    assert run.summary().converged
    assert run.settings["max_length"] > short.settings["max_length"]


def test_progress_shows_how_far_the_chains_are_from_mixing(toy, capsys):
    cgmh.sample(cgmh.Target(toy, cgmh.Length(2, 5)), ess=2000, seed=0, progress=True)
    assert re.search(r"\d of 2,000 effective draws", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ess": 0}, "ess must be"),
        ({"token_budget": 1.5}, "token_budget must be"),
        ({"token_budget": 9, "steps": 9}, "stops by itself"),
        ({"thin": 0}, "thin must be"),
        ({"workers": 0}, "workers must be"),
    ],
)
def test_wrong_options_are_refused(options, message, toy):
    with pytest.raises(cgmh.InputError, match=message):
        cgmh.sample(cgmh.Target(toy), **options)


@pytest.mark.parametrize("weight", [7, 30])
def test_a_target_that_is_nearly_one_text_has_mixed(weight, kenlm):
    peak = cgmh.Score(lambda text: text == "a b", weight=weight)
    target = cgmh.Target(kenlm, cgmh.Length(2, 2), peak)
    summary = cgmh.sample(target, seed=0).summary()
    assert summary.converged
    assert "nearly one text" in summary.verdict
    assert "init" not in summary.verdict


def test_chains_that_were_put_on_one_text_and_stay_are_stuck(kenlm):
    target = cgmh.Target(kenlm, cgmh.Require(lambda text: text in ("a b", "c d")))
    summary = cgmh.sample(target, "a b", kernel=REPLACE, steps=100, seed=0).summary()
    assert summary.problems == ("stuck",)
    assert "Leave `init` out" in summary.verdict


def test_chains_that_share_the_only_start_that_was_found_are_stuck(kenlm, monkeypatch):
    monkeypatch.setattr("cgmh.sampling.sample.find_starts", lambda *_: [("a", "b")])
    target = cgmh.Target(kenlm, cgmh.Require(lambda text: text in ("a b", "c d")))
    summary = cgmh.sample(target, kernel=REPLACE, steps=100, seed=0).summary()
    assert (summary.problems, "init" in summary.verdict) == (("stuck",), False)


def test_one_chain_that_stays_off_the_peak_is_stuck():
    paths = np.full((32, 201), "a")
    paths[5] = "b"
    assert "chain 5 never left" in summary_of(paths, settings={"independent_starts": True}).verdict


def test_the_default_kernel_is_not_advised_to_a_run_that_has_it():
    paths = np.repeat([["a"], ["b"]], 201, 1)
    assert "`kernel`" not in summary_of(paths, settings={"default_kernel": True}).verdict


@pytest.mark.parametrize("draws", [100, 101])
def test_r_hat_is_near_one_whichever_single_draw_differs(draws):
    for at in range(draws):
        values = np.zeros((4, draws))
        values[1, at] = 1
        assert mixing(values, 1.0).r_hat == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("weight", [0, 1.5], ids=["light tail", "heavy tail"])
def test_smc_s_errors_are_honest(weight, kenlm):
    repeats = cgmh.Score(lambda text: text.count("d"), weight=weight)
    target = cgmh.Target(kenlm, cgmh.Length(1, 5), repeats)
    log_z, mean, variance = truth(target)
    runs = [cgmh.smc(target, 256, seed=seed) for seed in range(150)]
    log_zs = [cgmh.Estimate(run.log_z, run.log_z_error) for run in runs]
    for estimates, value in ((log_zs, log_z), ([run.estimate(len) for run in runs], mean)):
        spread = np.sqrt(np.mean([(own.value - value) ** 2 for own in estimates]))
        assert covered(estimates, value) >= 0.8
        assert np.median([own.error for own in estimates]) < 2 * spread
    assert np.median([run.ess for run in runs]) < 1.5 * variance / spread**2


def test_one_replicate_gives_no_error(toy):
    draws = cgmh.smc(cgmh.Target(toy), 1, seed=0)
    assert (draws.replicates, draws.log_z_error, draws.estimate(len).error) == (1, *[math.inf] * 2)


def test_smc_keeps_to_a_time_limit(kenlm):
    target = cgmh.Target(kenlm, cgmh.Length(1, 5))
    draws = cgmh.smc(target, time_limit=1, seed=0)
    assert abs(draws.log_z - truth(target)[0]) < 5 * draws.log_z_error + 1e-4
    assert len(cgmh.smc(target, 40, time_limit=600, seed=0).texts) == 40
    with pytest.raises(cgmh.InputError, match="time limit ended"):
        cgmh.smc(target, time_limit=1e-9)


def test_a_function_that_shows_two_modes_gets_no_estimate():
    texts = [*map("".join, itertools.product("abcdefgh", repeat=2))]
    run = Made(np.vstack([independent(2, 500, texts[:32]), independent(2, 500, texts[32:], 1)]), {})
    assert run.summary().converged
    assert run.estimate(lambda text: text[1] == "a").value == pytest.approx(1 / 8, abs=0.03)
    with pytest.raises(cgmh.InputError, match=r"no estimate.*for the function"):
        run.estimate(lambda text: text < "e")


def test_an_event_that_no_draw_has_is_not_certain(toy):
    target = cgmh.Target(toy, cgmh.Length(2, 5))
    for draws in (cgmh.sample(target, seed=0), cgmh.smc(target, seed=0)):
        never = draws.estimate(lambda text: "z" in text)
        assert never.value == 0 < never.error < 0.1
        with pytest.raises(cgmh.InputError, match="return a finite number"):
            draws.estimate(str.upper)
    assert str(cgmh.Estimate(37.8612, 0.472)) == "37.86 ± 0.47"


def test_a_model_that_is_its_own_factor_sharpens_the_proposal(kenlm):
    target = cgmh.Target(kenlm, cgmh.Length(1, 5), cgmh.Fluency(kenlm, weight=3))
    draws = cgmh.smc(target, 512, seed=0)
    assert abs(draws.log_z - truth(target)[0]) < 4 * draws.log_z_error < 1
    assert writer_of(bound := bind(target, kenlm.words))._power == 4
    assert bound.writer.sharpness == 1


def test_sample_mode_gives_draws_of_chains_that_mixed(tiny):
    result = cgmh.keywords_to_sentence(["storm"], lm=tiny, mode="sample", n=8, seed=0)
    assert result.run.summary().converged
    draws = [text for chain in result.run.texts() for text in chain]
    assert [own.text for own in result.sentences] == [
        draws[at * len(draws) // 8 - 1] for at in range(1, 9)
    ]


def test_a_clean_sentence_is_its_own_draw(tiny):
    revision = cgmh.correct(text := "A storm hit the town.", lm=tiny, mode="sample", n=3)
    assert [own.text for own in revision.sentences] == [text] * 3
    assert "nearly one text" in revision.run.summary().verdict


@pytest.mark.parametrize("job", [cgmh.write, cgmh.correct, cgmh.paraphrase, cgmh.summarize])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 6}, "no draws to give.*Too few draws"),
        ({"chains": 1}, "one chain cannot show"),
        ({"time_limit": 1e-9}, "no draws to give|time limit"),
    ],
    ids=["steps", "chains", "time"],
)
def test_sample_mode_fails_and_says_why_if_it_has_no_draws(job, options, message, offline):
    lm, text = cgmh.load_lm(TINY, backend="kenlm"), "The old dog ran to teh big house in the town."
    request = {"keywords": ["dog"]} if job is cgmh.write else {"text": text}
    with pytest.raises(cgmh.InputError, match=message):
        job(**request, lm=lm, mode="sample", seed=0, **options)


def test_the_command_saves_a_run_that_did_not_mix_and_resume_finishes_it(command):
    options = "--lm", TINY, "--mode", "sample", "--seed", 0
    status, out, err = command("keywords", "storm", *options, "--steps", 6, "--save-run", "run.nc")
    assert (status, out) == (2, "")
    assert "saved run.nc" in err
    status, out, _ = command("resume", "run.nc", "--steps", 3000)
    assert (status, "storm" in out.lower()) == (0, True)
