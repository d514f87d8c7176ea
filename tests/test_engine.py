"""The generic engine, against closed forms."""

import itertools
import time

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import cgmh
from cgmh.mcmc import loop
from cgmh.mcmc.host import HostFunction, compiled
from cgmh.mcmc.kernel import Problem

RHO = 0.8


def normal(x):
    return -0.5 * x**2


def walk(key, x):
    return x + 1.5 * jax.random.normal(key, x.shape), 0.0


WALK = cgmh.MetropolisHastings(walk, "walk")


def correlated(point):
    x, y = point["x"], point["y"]
    return -(x**2 - 2 * RHO * x * y + y**2) / (2 * (1 - RHO**2))


def conditional(own, other):
    def draw(key, point, beta):
        noise = jax.random.normal(key, point[own].shape) * jnp.sqrt((1 - RHO**2) / beta)
        return point | {own: RHO * point[other] + noise}

    return cgmh.Gibbs(draw, own)


def run(kernel=WALK, density=normal, chains=4, **settings):
    return cgmh.run_chains(density, kernel, np.zeros(chains), **{"seed": 0} | settings)


def test_an_asymmetric_proposal_samples_an_exponential():
    def scale(key, x):
        step = jax.random.normal(key, x.shape)
        return x * jnp.exp(step), step

    trace = cgmh.run_chains(
        lambda x: -x, cgmh.MetropolisHastings(scale), np.ones(500), steps=400, seed=0
    )
    assert trace.positions.mean() == pytest.approx(1, abs=0.03)
    assert (trace.positions > 2).mean() == pytest.approx(np.exp(-2), abs=0.01)


@pytest.mark.parametrize("compose", [cgmh.Cycle, cgmh.Mixture])
def test_gibbs_on_a_pytree(compose):
    kernel = compose(conditional("x", "y"), conditional("y", "x"))
    trace = cgmh.run_chains(
        correlated, kernel, {"x": np.zeros(500), "y": np.zeros(500)}, steps=400, seed=0
    )
    covariance = np.cov(trace.positions["x"].ravel(), trace.positions["y"].ravel())
    np.testing.assert_allclose(covariance, [[1, RHO], [RHO, 1]], atol=0.04)
    assert trace.acceptance_rate == pytest.approx({"x": 1, "y": 1}, abs=1e-3)


def test_a_mixture_follows_its_weights():
    kernel = cgmh.Mixture(WALK, cgmh.MetropolisHastings(walk, "rare"), weights=[9, 1])
    assert run(kernel, steps=4000).proposed["rare"].mean() == pytest.approx(0.1, abs=0.02)


def test_the_acceptance_rate_of_a_random_walk():
    rate = run(chains=500, steps=200).acceptance_rate["walk"]
    assert rate == pytest.approx(2 / np.pi * np.arctan(2 / 1.5), abs=0.01)


def test_delayed_acceptance_corrects_a_wrong_surrogate():
    kernel = cgmh.DelayedAcceptance(WALK, lambda x: normal((x - 1) / 2))
    draws = run(kernel, chains=500, steps=400).positions
    assert (draws.mean(), draws.var()) == pytest.approx((0, 1), abs=0.04)


def test_replica_exchange_crosses_a_barrier_that_the_kernel_cannot():
    def modes(x):
        return jnp.logaddexp(normal(x) + jnp.log(0.3), normal(x - 20) + jnp.log(0.7))

    alone = run(WALK, modes, 200, steps=500, warmup=3000)
    ladder = run(cgmh.ReplicaExchange(WALK, [1, 3, 9, 27, 81]), modes, 200, steps=500, warmup=3000)
    assert (alone.positions > 10).mean() == 0
    assert ladder.positions.shape == (200, 500)
    assert (ladder.positions > 10).mean() == pytest.approx(0.7, abs=0.04)


def test_annealing_ends_at_its_last_temperature_and_is_recorded():
    trace = run(chains=4000, steps=500, warmup=0, anneal=(4, 0.25))
    assert trace.annealed
    assert not run(steps=5).annealed
    assert trace.positions[:, -1].var() == pytest.approx(0.25, abs=0.03)
    assert trace.positions[:, 250].var() == pytest.approx(1, abs=0.1)


def test_warmup_and_thinning_only_choose_among_the_same_steps():
    whole, part = run(steps=700, warmup=0), run(steps=600, warmup=100, thin=7)
    np.testing.assert_array_equal(part.positions, whole.positions[:, 106::7])
    np.testing.assert_allclose(part.log_density, normal(part.positions), rtol=1e-6)
    assert (part.proposed["walk"] == 7).all()
    assert part.accepted["walk"].sum() == whole.accepted["walk"][:, 100:695].sum()


def test_seeds():
    fresh = run(steps=20, seed=None)
    np.testing.assert_array_equal(fresh.positions, run(steps=20, seed=fresh.seed).positions)
    assert (
        len({tuple(chain) for seed in (1, 2) for chain in run(steps=20, seed=seed).positions}) == 8
    )


def test_a_time_limit_cuts_a_run_short():
    def slow(x):
        time.sleep(0.001)
        return normal(x)

    trace = run(density=HostFunction(slow), steps=10**8, time_limit=0.5)
    assert trace.timed_out
    assert trace.positions.shape[1] < 500
    assert not run(steps=5, time_limit=600).timed_out


def test_a_host_function_within_a_compiled_kernel_gives_the_compiled_draws():
    def stepped(density):
        transition = WALK.bind(Problem(density))
        state = transition.init(jnp.zeros(4))
        for key in jax.random.split(jax.random.key(0), 50):
            state, _ = compiled(transition.step, key, state)
        return state.position

    np.testing.assert_allclose(stepped(HostFunction(normal)), stepped(normal), atol=1e-5)


@pytest.mark.parametrize(("warmup", "share"), [(10**6, 0.1), (10**9, 0.5)])
def test_warmup_s_share_of_a_time_limit_is_its_share_of_the_steps(warmup, share, monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks))
    monkeypatch.setattr(loop, "_LONGEST_CHUNK", 1)
    trace = run(steps=9 * 10**6, warmup=warmup, time_limit=200, progress=False)
    assert trace.positions.shape[1] == pytest.approx(200 * (1 - share), abs=5)


def test_the_progress_bar_goes_to_standard_error(capsys):
    run(steps=8, progress=True)
    out, err = capsys.readouterr()
    assert not out
    assert "/10" in err


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (lambda: run(steps=0), "steps"),
        (lambda: run(steps=2.5), "steps"),
        (lambda: run(steps=5, thin=6), "thin"),
        (lambda: run(warmup=-1), "warmup"),
        (lambda: run(seed=-1), "seed"),
        (lambda: run(anneal=(1, 0)), "temperatures"),
        (lambda: run(time_limit=float("nan")), "time limit"),
        (lambda: run(density=jnp.log), "not finite"),
        (lambda: cgmh.Mixture(), "kernels"),
        (lambda: cgmh.Mixture(WALK, weights=[0]), "weight"),
        (lambda: cgmh.ReplicaExchange(WALK, [2, 3]), "rise from 1"),
        (lambda: run(cgmh.Mixture(cgmh.ReplicaExchange(WALK))), "around"),
        (lambda: cgmh.DelayedAcceptance(cgmh.Mixture(cgmh.Cycle(WALK)), normal), "reversible"),
    ],
)
def test_wrong_calls(wrong, message):
    with pytest.raises(cgmh.InputError, match=message):
        wrong()
