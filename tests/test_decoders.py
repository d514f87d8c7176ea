"""The decoders on a model that is small enough to enumerate."""

import math
from collections import Counter
from functools import cache
from itertools import pairwise, permutations, product

import jax.numpy as jnp
import numpy as np
import pytest
from conftest import broken
from scipy.special import log_softmax
from scipy.stats import chisquare

import cgmh
from cgmh.search import stochastic
from cgmh.tasks.decode import job as decode

END = 0
LONGEST = 3
RUNS = 3000
# What follows the start, and then each token. Five tokens make blocks of three, with a gap.
TABLE = np.array(
    [
        [0.3, 1.0, -np.inf, -np.inf, 0.2],
        [0.5, -0.5, -np.inf, -np.inf, 0.9],
        [0.0, 0.0, 0.0, 0.0, 0.0],
        [0.0, 0.0, 0.0, 0.0, 0.0],
        [1.0, -np.inf, -np.inf, -np.inf, -0.3],
    ]
)


def step(prefixes):
    return TABLE[np.pad(prefixes, ((0, 0), (1, 0)))[:, -1]]


MODEL = cgmh.StepModel(step, end=END, vocabulary=["", "a", "b", "c", "d"])


def enumerated(temperature=1.0, table=TABLE, prefix=(), log_prob=0.0):
    if prefix[-1:] == (END,) or len(prefix) == LONGEST:
        return {prefix: log_prob}
    row = log_softmax(table[(0, *prefix)[-1]] / temperature)
    found = {}
    for token in np.flatnonzero(row > -np.inf).tolist():
        found |= enumerated(temperature, table, (*prefix, token), log_prob + row[token])
    return found


def run(**settings):
    return cgmh.decode(**{"lm": MODEL, "max_tokens": LONGEST, "seed": 0} | settings)


@cache
def samples(n, temperature):
    return [run(n=n, temperature=temperature, seed=seed) for seed in range(RUNS)]


def p_value(results, n, temperature):
    """Of ordered samples, against sampling without replacement."""
    p = {tokens: math.exp(value) for tokens, value in enumerated(temperature).items()}
    orders = list(permutations(p, n))
    chances = [
        math.prod(p[s] / (1 - sum(map(p.get, order[:at]))) for at, s in enumerate(order))
        for order in orders
    ]
    counts = Counter(tuple(s.tokens for s in result) for result in results)
    assert counts.keys() <= set(orders)
    seen, expected = np.array([counts[order] for order in orders]), len(results) * np.array(chances)
    rare = expected < 8
    return chisquare(*(np.append(a[~rare], a[rare].sum()) for a in (seen, expected))).pvalue


def errors_of_the_mean(results, function, temperature):
    truth = sum(math.exp(value) * function(s) for s, value in enumerated(temperature).items())
    estimates = [result.estimate(lambda s: function(s.tokens)) for result in results]
    return abs(np.mean(estimates) - truth) / np.std(estimates) * math.sqrt(len(estimates))


def with_twin(monkeypatch, right, wrong):
    monkeypatch.setattr(decode, "StochasticBeam", broken(stochastic, right, wrong).StochasticBeam)
    return [run(n=2, seed=seed) for seed in range(RUNS // 2)]


@pytest.mark.parametrize(("n", "temperature"), [(2, 1.0), (3, 0.5)])
def test_ordered_samples_have_the_probabilities_of_sampling_without_replacement(n, temperature):
    assert p_value(samples(n, temperature), n, temperature) > 1e-3


def test_fresh_noise_at_each_step_fails_that_check(monkeypatch):
    right = "shift_to_maximum(gumbels, offsets[:, None], maxima[:, None])"
    assert p_value(with_twin(monkeypatch, right, "gumbels + offsets[:, None]"), 2, 1.0) < 1e-8


@pytest.mark.parametrize("function", [len, sum, lambda tokens: 1], ids=["length", "sum", "one"])
def test_the_estimator_is_unbiased(function):
    assert errors_of_the_mean(samples(3, 0.5), function, 0.5) < 3


def test_a_root_fixed_at_zero_samples_correctly_and_biases_the_estimator(monkeypatch):
    results = with_twin(monkeypatch, "Prefix(): rng.gumbel()", "Prefix(): 0.0")
    assert p_value(results, 2, 1.0) > 1e-3
    assert errors_of_the_mean(results, len, 1.0) > 5


def test_entropy_and_what_normalising_does():
    truth = -sum(math.exp(value) * value for value in enumerated(0.5).values())
    plain, normalized = (
        np.array([result.entropy(normalized=choice) for result in samples(3, 0.5)])
        for choice in (False, True)
    )
    assert plain.mean() == pytest.approx(truth, abs=3 * plain.std() / math.sqrt(RUNS))
    assert np.mean((normalized - truth) ** 2) < np.mean((plain - truth) ** 2) / 2


@pytest.mark.parametrize("method", ["stochastic", "beam"])
@pytest.mark.parametrize("temperature", [1.0, 1e-4, 50.0])
def test_asking_for_more_than_exist_returns_those_that_do(method, temperature):
    result = run(n=500, method=method, temperature=temperature)
    assert len(result) == len(enumerated()) == 10
    assert {s.tokens: s.log_prob for s in result} == pytest.approx(enumerated(temperature))
    assert all(s.finished == (s.tokens[-1] == END) for s in result)


@pytest.mark.parametrize("n", [10, 11])
def test_a_sample_of_everything_gives_the_exact_mean(n):
    result = run(n=n)
    assert result.threshold == -math.inf
    truth = sum(math.exp(value) * len(tokens) for tokens, value in enumerated().items())
    np.testing.assert_allclose(result.estimate(lambda s: [len(s.tokens), 1]), [truth, 1], 1e-5)


def test_keys_fall_to_the_threshold():
    for result in samples(3, 0.5)[:100]:
        keys = [*(s.key for s in result), result.threshold]
        assert keys == sorted(set(keys), reverse=True)


def test_sampling_draws_independently_and_in_no_order_of_length():
    result = run(n=20_000, method="sample", temperature=0.7)
    p = {tokens: math.exp(value) for tokens, value in enumerated(0.7).items()}
    drawn = [s.tokens for s in result]
    pairs = Counter(zip(drawn[::2], drawn[1::2], strict=True))
    cells = list(product(p, repeat=2))
    expected = [10_000 * p[a] * p[b] for a, b in cells]
    assert chisquare([pairs[cell] for cell in cells], expected).pvalue > 1e-3
    assert result.estimate(lambda s: len(s.tokens)) == pytest.approx(np.mean([*map(len, drawn)]))


def test_a_cold_sample_is_the_greedy_sequence():
    for method in ("stochastic", "sample"):
        assert run(method=method, temperature=1e-300).text == "a d"


@pytest.mark.parametrize("seed", range(20))
def test_diverse_groups_are_greedy_searches_that_pay_for_earlier_groups_tokens(seed):
    rng = np.random.default_rng(seed)
    table, strength = log_softmax(rng.normal(size=(6, 6)), -1), rng.uniform(0, 2)
    paths = [[0] for _ in range(4)]
    for _ in range(5):
        taken = np.zeros(6)
        for path in paths:
            path.append(int(np.argmax(table[path[-1]] - strength * taken)))
            taken[path[-1]] += 1
    model = cgmh.StepModel(lambda p: table[np.pad(p, ((0, 0), (1, 0)))[:, -1]])
    result = run(lm=model, n=4, method="diverse", diversity=strength, max_tokens=5)
    assert {group: s.tokens for s in result for group in s.groups} == {
        group: tuple(path[1:]) for group, path in enumerate(paths)
    }
    assert len({s.tokens for s in result}) == len(result)


def test_the_first_group_is_a_plain_beam_search():
    beam = run(n=3, method="beam")
    assert run(n=3, method="diverse", groups=1).sequences == beam.sequences
    assert [s.text for s in run(n=5, method="diverse", groups=2) if 0 in s.groups] == beam.texts


@pytest.mark.parametrize("method", ["stochastic", "beam", "diverse", "sample"])
def test_a_step_function_sees_distinct_prefixes_that_extend_the_last_call_s(method):
    calls = []

    def recording(prefixes):
        calls.append([*map(tuple, prefixes.tolist())])
        logits = jnp.asarray(step(prefixes))
        prefixes[:] = 0
        return logits

    result = run(lm=cgmh.StepModel(recording, end=END), n=6, method=method)
    assert {s.tokens for s in result} <= enumerated().keys()
    assert calls[0] == [()]
    for before, now in pairwise(calls):
        assert len(set(now)) == len(now) <= 6
        assert {prefix[:-1] for prefix in now} <= set(before)


def test_a_stop_string_may_span_tokens_and_loses_no_mass():
    result = run(n=50, stop="a d", max_tokens=4)
    assert [s.finished for s in result if "a d" in s.text] == [True] * 3
    assert all(s.text.endswith("a d") for s in result if "a d" in s.text)
    assert result.weights().sum() == pytest.approx(1)


def test_seeds():
    fresh = run(n=4, seed=None)
    assert run(n=4, seed=fresh.seed) == fresh


def constant(row, **settings):
    return cgmh.StepModel(lambda prefixes: np.tile(row, (len(prefixes), 1)), **settings)


@pytest.mark.parametrize("method", ["stochastic", "beam", "diverse", "sample"])
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n": 0}, "number k of sequences, must be a whole number of at least 1"),
        ({"n": 2.0}, "whole number"),
        ({"n": 10**9}, "from 1 to 100000"),
        ({"temperature": 0}, "temperature must be a positive"),
        ({"temperature": -1.0}, "temperature"),
        ({"temperature": math.nan}, "temperature"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"stop": [""]}, "stop"),
        ({"prompt": "a"}, "no prompt"),
        ({"prompt": ["a"]}, "one text"),
        ({"lm": step}, "StepModel"),
        ({"lm": constant([0, math.nan])}, "NaN"),
        ({"lm": constant([0, math.inf])}, r"\+inf"),
        ({"lm": constant([-math.inf] * 2)}, "rules out every token"),
        ({"lm": constant([0, 0], end=2)}, "no token 2"),
        ({"lm": constant([-math.inf, 0], vocabulary=["a"])}, "vocabulary has no token 1"),
        ({"lm": cgmh.StepModel(lambda prefixes: [0.0, 0.0])}, "a row for each prefix"),
    ],
)
def test_wrong_calls(method, settings, message):
    with pytest.raises(cgmh.InputError, match=message):
        run(method=method, **settings)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (lambda: run(method="greedy"), "one of stochastic"),
        (lambda: run(groups=1), "for the method diverse"),
        (lambda: run(length_penalty=1), "beam or diverse"),
        (lambda: run(method="diverse", n=2, groups=3), "groups"),
        (lambda: run(method="diverse", diversity=math.nan), "diversity"),
        (lambda: run(method="beam").entropy(), "no sample"),
        (lambda: run().estimate(lambda s: math.nan), "NaN"),
    ],
)
def test_options_and_estimates_that_do_not_apply(wrong, message):
    with pytest.raises(cgmh.InputError, match=message):
        wrong()
