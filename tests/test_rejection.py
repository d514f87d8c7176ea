"""Exact draws by adaptive rejection, against enumeration."""

import gc
import math
import warnings
import weakref

import numpy as np
import pytest
from conftest import CHAT_MODEL, broken
from scipy.special import logsumexp
from test_lookahead import WIDTH, enumerated, p_value, texts_of

import cgmh
from cgmh.factors.target import bind
from cgmh.mcmc.arrays import in_numpy
from cgmh.sampling.run import drawn
from cgmh.search import rejection
from cgmh.text.rendering import render


class NoTwoAlike(cgmh.Automaton):
    start = ""

    def step(self, last, word):
        return None if word == last else word

    def accepts(self, last):
        return True


FACTORS = {
    "characters": lambda: [cgmh.Characters(1, 3)],
    "a keyword of two tokens": lambda: [cgmh.Characters(1, 4), cgmh.Keywords(["b1"])],
    "ends fused with a line break": lambda: [cgmh.Regex(r"[ab]{1,2}\.{1,2}")],
    "lines": lambda: [cgmh.Regex(r"[ab.]{1,2} ?\n[ab]|a\n\n[ab]{1,2}")],
    "words, and a test": lambda: [
        cgmh.Regex('[ab" ]{1,4}'),
        cgmh.Banned(["ab"]),
        cgmh.Require(lambda text: text[-1] != "b"),
    ],
    "a score with a bound": lambda: [
        cgmh.Regex("[ab1]{1,3}"),
        cgmh.Score(len, weight=1.5, max_score=3),
        cgmh.Score(lambda text: -text.count("b"), partial=True, max_score=0),
    ],
}


@pytest.fixture(scope="module")
def speller(speller_folder):
    return cgmh.load_lm(speller_folder)


def tries(target, module, count, each):
    """Draws from `count` new tries, so that many are made while the bounds still change."""
    bound, rng = bind(target, target.lm.words), np.random.default_rng(0)
    bound.max_length = WIDTH
    with in_numpy():
        return [words for _ in range(count) for words in module.Trie(bound).take(rng, each)]


@pytest.mark.parametrize("prompt", ["", "b"])
@pytest.mark.parametrize("name", FACTORS)
def test_draws_have_the_target_s_distribution(name, prompt, speller):
    target = cgmh.Target(speller.with_prompt(prompt), *FACTORS[name]())
    draws = tries(target, rejection, 2, 750)
    assert len(draws) == 1500
    assert p_value(*enumerated(target, texts_of(target)), draws) > 1e-4


def test_the_first_draws_of_a_trie_are_exact_too(speller):
    target = cgmh.Target(speller, cgmh.Regex("a|[ab]b1|1{2,4}"))
    assert p_value(*enumerated(target, texts_of(target)), tries(target, rejection, 150, 2)) > 1e-4


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("(1 if node.untried is None else sums[-1])", "sums[-1]"),  # which is plain masking
        ("bound = child.bound\n", "bound = 1.0\n"),
        ("rng.random() * ended[id(own)] < own[-1].bound", "own[-1].bound"),
    ],
)
def test_a_wrong_rule_fails_that_test(right, wrong, speller):
    target = cgmh.Target(speller, *FACTORS["a score with a bound"]())
    draws = tries(target, broken(rejection, right, wrong), 30, 40)
    assert p_value(*enumerated(target, texts_of(target)), draws) < 1e-4


def test_the_trie_learns_the_normaliser_of_a_rare_target(speller):
    target = cgmh.Target(speller, cgmh.Regex("a1b1[ab]"))
    log_z = logsumexp(enumerated(target, texts_of(target))[1])
    run = cgmh.sample(target, seed=0)
    assert run.exact
    assert run._bound.trie.attempts < 1000 < math.exp(-log_z)
    assert math.log(run._bound.trie._root.bound) == pytest.approx(log_z, abs=0.05)


def test_sample_says_that_its_draws_are_exact_and_they_are_saved_and_resumed(speller, tmp_path):
    target = cgmh.Target(speller, cgmh.Characters(1, 3))
    run = cgmh.sample(target, ess=600, seed=0)
    assert (run.exact, repr(run)) == (True, "<Run: 4 chains of 150 draws, exact>")
    assert run.texts() == cgmh.sample(target, ess=600, seed=0).texts()
    summary = run.summary()
    assert summary.converged
    assert "exact and independent" in summary.verdict
    assert {row.ess for row in summary.statistics.values()} == {600}
    run.save(tmp_path / "run.nc")
    run.report(tmp_path / "run.html")
    longer = cgmh.load_run(tmp_path / "run.nc").resume(target)
    assert (longer.exact, longer.log_density.shape) == (True, (4, 300))
    sentences, values = enumerated(target, texts_of(target))
    assert p_value(sentences, values, [w for chain in drawn(longer) for w in chain]) > 1e-4
    scores = dict(zip(sentences, values, strict=True))
    assert longer.log_density[0] == pytest.approx([scores[w] for w in drawn(longer)[0]], abs=1e-3)
    with pytest.warns(UserWarning, match="the run's kernel was Rejection"):
        assert not run.resume(kernel=cgmh.Replace(), steps=2).exact


@pytest.mark.parametrize(
    "options",
    [{"steps": 2}, {"kernel": cgmh.Redraw(2)}, {"init": "a"}, {"warmup": 1}, {"thin": 2}],
    ids=str,
)
def test_a_choice_about_chains_gets_chains(options, speller):
    budget = {} if "steps" in options else {"token_budget": 1}
    target = cgmh.Target(speller, cgmh.Characters(1, 3))
    assert not cgmh.sample(target, seed=0, **options, **budget).exact


@pytest.mark.parametrize(
    "factor",
    [cgmh.Score(len), cgmh.Score(len, weight=-1, max_score=9), cgmh.Length(1, bonus=0.1)],
)
def test_a_factor_with_no_bound_gets_chains(factor, speller):
    target = cgmh.Target(speller, cgmh.Characters(1, 3), factor)
    assert not cgmh.sample(target, token_budget=1, seed=0).exact


def test_a_rare_target_gets_chains(transformer_folder):
    target = cgmh.Target(cgmh.load_lm(transformer_folder), cgmh.Keywords(["zq"]), cgmh.Length(2, 2))
    run = cgmh.sample(target, token_budget=1, max_length=4, seed=0)
    assert not run.exact
    assert "redraw" in run.settings["kernel"].lower()


def test_a_false_bound_is_an_error(speller):
    factor = cgmh.Score(len, max_score=1, name="size")
    with pytest.raises(cgmh.InputError, match=r"size scores .* above its max_score"):
        cgmh.sample(cgmh.Target(speller, cgmh.Characters(1, 3), factor), seed=0)
    assert "above its max_score" in cgmh.check_factor(factor).problems[0]
    with pytest.raises(cgmh.InputError, match="max_score of score is nan"):
        cgmh.Target(speller, cgmh.Score(len, max_score=math.nan))


def test_hard_factors_have_a_bound_and_soft_ones_keep_theirs(speller):
    hard = [NoTwoAlike(), cgmh.Template("a ___."), cgmh.Sentences(2), cgmh.OneSentence()]
    hard += [cgmh.Banned(["a"]), cgmh.Regex("a"), cgmh.WordLength(3), cgmh.Keywords(["a"])]
    assert [factor.log_bound(speller) for factor in hard] == [0] * len(hard)
    bonuses = [cgmh.Length(2, 5, bonus=bonus) for bonus in (1, -1)]
    assert [factor.log_bound(speller) for factor in bonuses] == [5, -2]
    soft = [*bonuses, cgmh.Repetition(), cgmh.Reworded("a b"), cgmh.Keywords(["a"], repeat_cost=1)]
    assert all(map(cgmh.check_factor, soft))


def test_a_budget_stops_exact_draws_too(speller):
    target = cgmh.Target(speller, cgmh.Characters(1, 3))
    run = cgmh.sample(target, ess=5000, token_budget=3000, seed=0)
    assert run.summary().problems == ("too few draws",)
    with pytest.warns(UserWarning, match="stopped before it had as many draws"):
        run.texts()


def test_the_trie_is_freed_with_its_run(speller):
    gc.disable()
    try:
        run = cgmh.sample(cgmh.Target(speller, cgmh.Characters(1, 3)), ess=4, seed=0)
        bound = weakref.ref(run._bound)
        del run
        assert bound() is None
    finally:
        gc.enable()


def test_a_factor_of_no_weight_is_no_bar_to_exact_draws(speller):
    target = cgmh.Target(speller, cgmh.Regex("a|b1"), cgmh.Score(len, weight=0))
    assert cgmh.sample(target, ess=8, seed=0).exact


def test_a_job_s_draws_are_exact_and_may_repeat(speller):
    result = cgmh.write(regex="a|b1", mode="sample", n=100, lm=speller, seed=0)
    texts = [answer.text for answer in result.sentences]
    sentences, values = enumerated(result.target, texts_of(result.target))
    chance = np.exp(values - logsumexp(values)) @ [render(words) == "a" for words in sentences]
    assert (result.run.exact, len(texts), {*texts}) == (True, 100, {"a", "b1"})
    assert abs(texts.count("a") / 100 - chance) < 4 * math.sqrt(chance * (1 - chance) / 100)


@pytest.mark.pretrained
def test_a_real_model_s_exact_draws_agree_with_its_weighted_ones():
    asked = [{"role": "user", "content": "Is the sea salty? Answer in one word."}]
    target = cgmh.Target(cgmh.load_lm(CHAT_MODEL, prompt=asked), cgmh.Regex(r"(Yes|No)\.?"))
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        run = cgmh.sample(target, ess=400, seed=0)
    scores = np.array([*map(target.log_density, ("Yes", "Yes.", "No", "No."))])
    chance = math.exp(logsumexp(scores[:2]) - logsumexp(scores))
    for draws in (run, cgmh.smc(target, 256, seed=0)):
        found = draws.estimate(lambda text: text.startswith("Yes"))
        assert abs(found.value - chance) < 4 * found.error < 0.2
    assert run.exact
