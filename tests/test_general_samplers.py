"""Direct samplers, finite chains, the random walk and blocks, against closed forms."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pytest
from scipy import stats

import cgmh

KEY = jax.random.key(0)
RING = np.array([[0, 0.8, 0.2], [0.2, 0, 0.8], [0.8, 0.2, 0]])


def normal(x):
    return -(x**2) / 2


@pytest.mark.parametrize(
    ("cdf", "bounds", "truth"),
    [
        (lambda x: 1 - jnp.exp(-x), {}, stats.expon()),
        (lambda x: jnp.exp(x) / (1 + jnp.exp(x)), {}, stats.logistic()),
        (lambda x: 0.5 + jnp.arctan(1e20 * x) / jnp.pi, {}, stats.cauchy(scale=1e-20)),
        (lambda x: x**2, {"low": 0, "high": 1}, stats.beta(2, 1)),
        (jnp.sqrt, {"low": 0, "high": 1}, stats.beta(0.5, 1)),
        (jax.scipy.stats.norm.cdf, {"low": -2, "high": -0.5}, stats.truncnorm(-2, -0.5)),
    ],
)
def test_the_inverse_cdf(cdf, bounds, truth):
    draws = cgmh.sample_inverse_cdf(KEY, cdf, 20_000, **bounds)
    assert stats.kstest(draws, truth.cdf).pvalue > 1e-3


def test_a_table_and_a_step_function_give_the_same_whole_numbers():
    table = jnp.array([0.2, 0.2, 0.7, 1.0, 1.0])
    draws = cgmh.sample_inverse_cdf(KEY, table, 20_000)
    np.testing.assert_allclose(np.bincount(draws) / 20_000, [0.2, 0, 0.5, 0.3], atol=0.01)

    def steps(x):
        return jnp.where(x < 0, 0, table[jnp.clip(x, 0, 4).astype(int)])

    np.testing.assert_array_equal(cgmh.sample_inverse_cdf(KEY, steps, 20_000), draws)
    np.testing.assert_array_equal(cgmh.sample_inverse_cdf(KEY, steps, 20_000, low=0), draws)


def test_rejection_and_its_rate():
    draws, rate = cgmh.sample_rejection(KEY, normal, dist.Laplace(), np.log(2) + 0.5, 20_000)
    assert draws.shape == (20_000,)
    assert stats.kstest(draws, stats.norm.cdf).pvalue > 1e-3
    assert rate == pytest.approx(np.sqrt(np.pi / 2 / np.e), abs=0.01)


def test_rejection_of_vectors_with_a_hard_edge():
    def disc(x):
        return jnp.where((x**2).sum(-1) < 1, 0, -jnp.inf)

    square = dist.Uniform(-np.ones(2), np.ones(2)).to_event(1)
    draws, rate = cgmh.sample_rejection(KEY, disc, square, np.log(4), 20_000)
    assert stats.kstest((draws**2).sum(-1), stats.uniform.cdf).pvalue > 1e-3
    assert rate == pytest.approx(np.pi / 4, abs=0.01)


@pytest.mark.parametrize(
    ("chain", "pi", "balanced"),
    [
        (RING, [1 / 3] * 3, False),
        ([[0, 1], [1, 0]], [0.5, 0.5], True),
        ([[1]], [1], True),
        ([[0.5, 0.5, 0], [0, 0.9, 0.1], [0, 0.3, 0.7]], [0, 0.75, 0.25], True),
        ([[1, 1e-30], [3e-30, 1]], [0.75, 0.25], True),
    ],
)
def test_stationary_distributions(chain, pi, balanced):
    np.testing.assert_allclose(cgmh.stationary_distribution(chain), pi)
    assert cgmh.detailed_balance(chain) is balanced


@pytest.mark.parametrize("seed", range(10))
def test_metropolis_balances_any_proposal_for_any_weights(seed):
    rng = np.random.default_rng(seed)
    proposal, weights = rng.dirichlet(np.ones(6), 6), rng.exponential(size=6) ** 4
    weights[0] *= seed % 2
    free = cgmh.stationary_distribution(proposal)
    np.testing.assert_allclose(free, np.linalg.matrix_power(proposal, 500)[0])
    chain = cgmh.metropolis_matrix(weights, proposal)
    np.testing.assert_allclose(cgmh.stationary_distribution(chain), weights / weights.sum())
    assert cgmh.detailed_balance(chain, weights)
    assert not cgmh.detailed_balance(chain, weights[::-1])
    assert not cgmh.detailed_balance(proposal)


def test_a_random_walk_s_rate_and_draws():
    trace = cgmh.run_chains(normal, cgmh.RandomWalk(1.5), np.zeros(1000), steps=200, seed=0)
    rate = 2 / np.pi * np.arctan(2 / 1.5)
    assert trace.acceptance_rate["walk"] == pytest.approx(rate, abs=0.01)
    assert stats.kstest(trace.positions[:, -1], stats.norm.cdf).pvalue > 1e-3


def chained(point):
    """z is standard normal, y is z + noise, and x is y + noise."""
    x, y, z = point["inner"]["x"], point["inner"]["y"], point["z"]
    return normal(z) + normal(y - z) + normal(x - y)


def test_blocks_nest_and_leave_the_rest_alone():
    inner = cgmh.Cycle(cgmh.Block("x", cgmh.RandomWalk(2.0)), cgmh.RandomWalk({"y": 2.0}))
    kernel = cgmh.Cycle(cgmh.Block("inner", inner), cgmh.RandomWalk({"z": 2.0}))
    zeros = np.zeros(1000)
    start = {"inner": {"x": zeros, "y": zeros}, "z": zeros, "still": zeros}
    trace = cgmh.run_chains(chained, kernel, start, steps=200, warmup=200, seed=0)
    found = trace.positions
    covariance = np.cov([a.ravel() for a in (found["z"], found["inner"]["y"], found["inner"]["x"])])
    np.testing.assert_allclose(covariance, [[1, 1, 1], [1, 2, 2], [1, 2, 3]], rtol=0.06)
    np.testing.assert_allclose(trace.log_density, chained(found), atol=1e-4)
    assert not found["still"].any()


def walk(kernel, start):
    return cgmh.run_chains(lambda _: jnp.zeros(2), kernel, start, steps=1)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (lambda: cgmh.sample_inverse_cdf(KEY, [0.5, 0.2, 0.3], 5), "cumsum"),
        (lambda: cgmh.sample_inverse_cdf(KEY, [np.nan, 1], 5), "cumsum"),
        (lambda: cgmh.sample_inverse_cdf(KEY, jnp.square, 5, low=0, high=2), "from 0 to 4"),
        (lambda: cgmh.sample_inverse_cdf(KEY, lambda x: jax.nn.sigmoid(x) / 2, 50), "0 to 1"),
        (lambda: cgmh.sample_inverse_cdf(KEY, lambda x: x * jnp.nan, 5), "NaN"),
        (lambda: cgmh.sample_inverse_cdf(KEY, [1.0], 0), "n must"),
        (lambda: cgmh.sample_rejection(KEY, normal, dist.Laplace(), 0.0, 5), "log_bound is 0"),
        (lambda: cgmh.sample_rejection(KEY, jnp.log, dist.Laplace(), 9.0, 5), "NaN"),
        (lambda: cgmh.sample_rejection(KEY, jnp.sum, dist.Laplace(), 9.0, 5), "one value"),
        (lambda: cgmh.sample_rejection(KEY, normal, dist.Laplace(), 50, 5, max_tries=9), "only 0"),
        (lambda: cgmh.stationary_distribution(np.eye(2)), "not unique"),
        (lambda: cgmh.stationary_distribution([[0.5, 0.5], [0.9, 0.2]]), "row 1"),
        (lambda: cgmh.stationary_distribution([[0.5, 0.5]]), "square"),
        (lambda: cgmh.metropolis_matrix([1, np.nan, 1], RING), "weight"),
        (lambda: cgmh.RandomWalk({"x": 0}), "positive"),
        (lambda: walk(cgmh.RandomWalk(), np.zeros(2, int)), "floating-point"),
        (lambda: walk(cgmh.RandomWalk({"y": 1}), {"x": np.zeros(2)}), "no part 'y'"),
        (lambda: walk(cgmh.Block("y", cgmh.RandomWalk()), np.zeros(2)), "no part 'y'"),
    ],
)
def test_wrong_calls(wrong, message):
    with pytest.raises(cgmh.InputError, match=message):
        wrong()
