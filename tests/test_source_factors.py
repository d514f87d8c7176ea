"""The factors that compare a sentence with a source, and the kernels that move among them."""

import math
from itertools import combinations, product

import numpy as np
import pytest
from conftest import broken

import cgmh
from cgmh import Rewrite
from cgmh.factors.channel import overlap
from cgmh.kernels import neighbours
from cgmh.tasks.correct.job import correcting_kernel
from cgmh.tasks.paraphrase.plan import word_moves
from cgmh.text.rewrites import rewritten
from cgmh.text.words import split

SOURCE = ("a", "b", "b")
COSTS = {
    Rewrite(0, 0, ("d",)): 1.0,
    Rewrite(0, 1, ("c",)): 0.5,
    Rewrite(0, 2, ("b", "a")): 0.2,
    Rewrite(1, 1, ("a",)): 0.1,
    Rewrite(1, 2, ()): 2.0,
    Rewrite(2, 3, ()): 0.7,
    Rewrite(2, 3, ("c",)): -0.3,
    Rewrite(3, 3, ("d",)): 0.4,
}


def extract():
    links = np.random.default_rng(0).normal(size=(6, 6))
    links[0, 2] = -np.inf
    return cgmh.Extract(("a", "b", "a", "c", "d"), links)


def test_a_channel_charges_for_the_cheapest_script():
    expected = {}
    for size in range(len(COSTS) + 1):
        for script in combinations(sorted(COSTS), size):
            if not any(overlap(*pair) for pair in combinations(script, 2)):
                words, score = (
                    rewritten(SOURCE, script),
                    -sum(map(COSTS.get, script)) - bool(script),
                )
                expected[words] = max(score, expected.get(words, -math.inf))
    channel = cgmh.Channel(SOURCE, COSTS, first_cost=1)
    for words in (w for n in range(1, 6) for w in product("abcd", repeat=n)):
        assert channel.score(words) == pytest.approx(expected.get(words, -math.inf))


@pytest.mark.parametrize("first_cost", [0, 1])
def test_a_channel_s_automaton_agrees_with_its_score(first_cost):
    channel = cgmh.Channel(SOURCE, COSTS, first_cost=first_cost)
    for words in (w for n in range(1, 6) for w in product("abcd", repeat=n)):
        assert cgmh.Automaton.score(channel, words) == pytest.approx(channel.score(words))


def test_a_channel_needs_no_start_and_smc_draws_from_it(toy):
    target = cgmh.Target(toy, cgmh.Channel(SOURCE, COSTS))
    run = cgmh.sample(target, chains=2, steps=2, seed=0)
    assert np.isfinite(run.log_density).all()
    draws = cgmh.smc(target, particles=200, seed=0)
    assert len({*draws.texts}) > 3
    assert all(math.isfinite(target.log_density(text)) for text in draws.texts)


def test_an_extract_scores_its_best_alignment():
    factor, expected = extract(), {}
    for kept in (k for n in range(1, 6) for k in combinations(range(5), n)):
        words = tuple(factor.source[at] for at in kept)
        score = sum(factor.links[link] for link in zip((-1, *kept), (*kept, -1), strict=True))
        expected[words] = max(score, expected.get(words, -math.inf))
    for words in (w for n in range(1, 5) for w in product("abcd", repeat=n)):
        assert factor.score(words) == pytest.approx(expected.get(words, -math.inf))
        if factor.score(words) > -math.inf:
            assert rewritten(factor.source, factor.rewrites(words)) == words


def job(name, lm):
    if name == "correct":
        channel = cgmh.Channel(SOURCE, COSTS, first_cost=0.5)
        merits = {rewrite: 1 - 2 * cost for rewrite, cost in list(COSTS.items())[1:]}
        return correcting_kernel(channel, merits), cgmh.Target(lm, channel)
    if name == "summarize":
        factor = extract()
        return cgmh.Neighbours(factor.neighbours), cgmh.Target(lm, factor, cgmh.Length(1, 3))
    target = cgmh.Target(lm, cgmh.Reworded(SOURCE, weight=0.05), cgmh.Length(3, 4))
    return word_moves(), target


@pytest.mark.parametrize("name", ["correct", "summarize", "paraphrase"])
@pytest.mark.long_run
def test_each_job_s_kernel_is_exact(name, toy):
    result = cgmh.check_kernel(*job(name, toy), chains=4000, steps=10)
    assert result.passed, result


@pytest.mark.parametrize(("name", "start"), [("correct", "a b b"), ("summarize", "d")])
@pytest.mark.long_run
def test_chains_from_one_start_reach_the_job_s_target(name, start, toy):
    result = cgmh.check_kernel(*job(name, toy), init=start, chains=500, steps=150)
    assert result.passed, result


@pytest.mark.long_run
def test_neighbours_without_the_way_back_fail(toy):
    twin = broken(neighbours, "log_probs(near).get(words, -math.inf) - forward[near]", "0.0")
    _, target = job("summarize", toy)
    result = cgmh.check_kernel(twin.Neighbours(extract().neighbours), target, chains=4000, steps=10)
    assert result.p_value < 1e-8


@pytest.mark.parametrize(
    ("source", "other", "kept"),
    [
        ("I do not like it.", "I don't enjoy it.", True),
        ("I do not like it.", "I like it.", False),
        ("I like it.", "I never like it.", False),
        ("It costs 30 euros.", "The price is 30 euros.", True),
        ("It costs 30 euros.", "It costs 13 euros.", False),
        ("We saw two owls.", "We saw three owls.", False),
        ("Siobhan met the mayor.", "She met the mayor.", False),
        ("We met the mayor.", "We met Obama.", False),
        ("The dog chased the cat.", "The cat was chased by the dog.", True),
        ("The dog chased the cat.", "The cat pursued the dog.", False),
        ("The dog chased the cat.", "The dog was chased by the cat.", False),
        ("John gave Mary a book.", "Mary gave John a book.", False),
        ("She thanked him.", "He thanked her.", False),
        ("Tom is taller than Ann.", "Ann is taller than Tom.", False),
        ("We flew from Oslo to Rome.", "We flew to Oslo from Rome.", False),
        ("Ann and Tom sang.", "Tom and Ann sang.", True),
        ("We left because it rained.", "Because it rained, we left.", True),
        ("How do I learn chess?", "What is the way to learn chess?", True),
        ("How do I learn chess?", "How does he learn chess?", False),
        ("Why do my dogs bark?", "Why do dogs bark, in my view?", False),
        ("Is chess hard?", "Why is chess hard?", False),
    ],
)
def test_faithful(source, other, kept):
    factor = cgmh.Faithful(source)
    assert factor.score(split(source)) == 0
    assert factor.score(split(other)) == (0 if kept else -math.inf)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cgmh.Channel(SOURCE, {Rewrite(2, 4, ()): 1}), "within 3 words"),
        (lambda: cgmh.Extract(SOURCE, np.zeros((3, 3))), "side 4"),
        (lambda: cgmh.Faithful(""), "empty"),
        (lambda: cgmh.Entailment("A cat.", least=30), "probability"),
        (lambda: cgmh.Similarity("A cat.", by="max"), "by must be"),
    ],
)
def test_a_factor_refuses_bad_settings(make, message):
    with pytest.raises(cgmh.InputError, match=message):
        make()


def test_reworded():
    factor = cgmh.Reworded("What's the plan for today?", enough=0.25)
    for copy in ["what's the plan for today", "So, what is the plan for today, really?"]:
        assert factor.score(split(copy)) <= -100
    assert factor.score(split("Which ideas have we now?")) == 0
    overlap = (4 / 5 + 2 / 4 + 0 / 3 + 0 / 2) / 4
    assert factor.score(split("What's the idea for today?")) == pytest.approx(0.25 - overlap)


@pytest.mark.pretrained
def test_the_models_of_meaning():
    source = "A man is playing a guitar on stage."
    same, less, other = map(
        split, ["A man plays the guitar on a stage.", "A man is playing.", "The markets fell."]
    )
    for by in ("sentence", "mean", "min"):
        own, near, far = cgmh.Similarity(source, by=by).score_batch([split(source), same, other])
        assert own == pytest.approx(0, abs=1e-4)
        assert own > near > far
    one_way = np.exp(cgmh.Entailment(source).score_batch([same, less, other]))
    both = np.exp(cgmh.Entailment(source, mutual=True, least=0.3).score_batch([same, less, other]))
    assert (one_way > 0.5).tolist() == [True, True, False]
    assert both.tolist() == [pytest.approx(1, abs=0.2), 0, 0]


def test_a_folder_that_holds_no_model_of_meaning_is_named(tmp_path):
    with pytest.raises(cgmh.ModelError, match="cannot read"):
        cgmh.Similarity("A cat.", model=str(tmp_path)).score_batch([("A", "dog")])
