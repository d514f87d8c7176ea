"""Our kernels under NumPyro's driver, and NumPyro's models under ours."""

from collections import Counter
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from conftest import broken
from numpyro.infer import MCMC
from scipy import stats
from scipy.special import softmax

import cgmh
from cgmh.mcmc import block

KEY = jax.random.key(0)
COUNTS = np.array([3, 5, 4])
POSTERIOR = stats.gamma(2 + COUNTS.sum(), scale=1 / (1 + len(COUNTS)))
LAYOUTS = [(1, "sequential"), (2, "sequential"), (3, "vectorized")]
TEXTS = [" ".join(words) for length in (1, 2, 3) for words in product("abcd", repeat=length)]


def counting(counts):
    rate = numpyro.sample("rate", dist.Gamma(2, 1))
    numpyro.deterministic("wait", 1 / rate)
    with numpyro.plate("days", len(counts)):
        numpyro.sample("counts", dist.Poisson(rate), obs=counts)


def driver(kernel, chains=1, method="vectorized", draws=1000, thinning=1, **settings):
    return MCMC(
        kernel,
        num_warmup=100,
        num_samples=draws * thinning,
        thinning=thinning,
        num_chains=chains,
        chain_method=method,
        **{"progress_bar": False} | settings,
    )


def p_value(texts, log_weights):
    counts, expected = Counter(texts), len(texts) * softmax(log_weights)
    seen, rare = np.array([counts[text] for text in TEXTS]), expected < 8
    assert not seen[expected == 0].any()
    return stats.chisquare(*(np.append(a[~rare], a[rare].sum()) for a in (seen, expected))).pvalue


@pytest.fixture(scope="module")
def prior(toy):
    return toy.log_probs([tuple(text.split()) for text in TEXTS]).astype(float)


@pytest.mark.parametrize(("chains", "method"), LAYOUTS)
def test_a_model_under_numpyro_s_driver(chains, method):
    mcmc = driver(
        cgmh.NumPyroKernel(cgmh.RandomWalk(0.6), model=counting), chains, method, 2000, 15
    )
    mcmc.run(KEY, COUNTS, extra_fields=("accepted",))
    samples = mcmc.get_samples(group_by_chain=True)
    assert samples["rate"].shape == (chains, 2000)
    assert stats.kstest(samples["rate"].ravel(), POSTERIOR.cdf).pvalue > 1e-3
    np.testing.assert_allclose(samples["wait"] * samples["rate"], 1, rtol=1e-5)
    assert len({*samples["rate"][:, -1].tolist()}) == chains
    assert 0.4 < mcmc.get_extra_fields()["accepted"].mean() < 0.55


@pytest.mark.long_run
@pytest.mark.parametrize(("chains", "method"), LAYOUTS)
def test_sentences_after_warmup_and_then_run(chains, method, toy, prior):
    target = cgmh.Target(toy, cgmh.Keywords(["b"]))
    kernel = cgmh.NumPyroKernel(cgmh.GumbelGibbs(), target, "d b d", max_length=3)
    mcmc = driver(kernel, chains, method, draws=1200 // chains, thinning=50)
    mcmc.warmup(KEY)
    mcmc.run(mcmc.post_warmup_state.rng_key, extra_fields=("log_density",))
    assert np.shape(kernel.texts(mcmc.get_samples(group_by_chain=True))) == (chains, 1200 // chains)
    texts = kernel.texts(mcmc.get_samples())
    assert p_value(texts, np.where(["b" in text for text in TEXTS], prior, -np.inf)) > 1e-3
    expected = prior[[TEXTS.index(text) for text in texts]]
    np.testing.assert_allclose(mcmc.get_extra_fields()["log_density"], expected, atol=1e-4)


@pytest.mark.parametrize(("chains", "method"), LAYOUTS)
def test_warmup_and_then_run_is_one_unbroken_run(chains, method):
    replicas = cgmh.ReplicaExchange(cgmh.RandomWalk())
    whole, parts = (
        driver(cgmh.NumPyroKernel(replicas, lambda x: -(x**2).sum(-1)), chains, method, draws=20)
        for _ in range(2)
    )
    starts = np.ones((chains, 2)).squeeze()
    whole.run(KEY, init_params=starts)
    parts.warmup(KEY, init_params=starts)
    parts.run(parts.post_warmup_state.rng_key)
    assert whole.get_samples().shape == (chains * 20, 2)
    np.testing.assert_allclose(parts.get_samples(), whole.get_samples(), atol=1e-5)


def test_going_on_with_other_data():
    kernel = cgmh.NumPyroKernel(cgmh.RandomWalk(0.1), model=counting)
    mcmc = driver(kernel, jit_model_args=True)
    mcmc.warmup(KEY, COUNTS)
    mcmc.run(KEY, np.array([0, 200, 0]))  # far less likely than the first, at any rate
    assert mcmc.get_samples()["rate"][500:].mean() == pytest.approx(202 / 4, rel=0.05)


def test_a_host_model_with_a_start_for_each_chain_and_a_progress_bar(transformer_folder):
    lm = cgmh.load_lm(transformer_folder, words=["a", "be"])
    target = cgmh.Target(lm)
    kernel = cgmh.NumPyroKernel(cgmh.SwapSpans(), target, ["a be", "cab a"])
    mcmc = driver(kernel, chains=2, draws=40)
    mcmc.progress_bar = True
    mcmc.run(KEY, init_params=kernel.starts)
    first, second = kernel.texts(mcmc.get_samples(group_by_chain=True))
    assert {*first} <= {"a be", "be a"}
    assert {*second} <= {"a cab", "cab a"}
    assert len({*first, *second}) > 2


def test_an_exception_in_a_user_s_function_stops_the_run(toy):
    target = cgmh.Target(toy, cgmh.Score(lambda text: 1 / (len(text) != 3)))
    mcmc = driver(cgmh.NumPyroKernel(cgmh.InsertDelete(), target, "a"))
    with pytest.raises(jax.errors.JaxRuntimeError, match="ZeroDivisionError"):
        mcmc.run(KEY)


@pytest.mark.filterwarnings("error::FutureWarning")
def test_sentences_in_double_precision(toy_arpa):
    with jax.enable_x64(True):
        target = cgmh.Target(cgmh.load_lm(toy_arpa))
        mcmc = driver(cgmh.NumPyroKernel(cgmh.InsertDelete(shortlist=2), target, "a"), draws=50)
        mcmc.run(KEY, extra_fields=("log_density",))
        assert mcmc.get_extra_fields()["log_density"].dtype == np.float64
        assert len(np.unique(mcmc.get_samples(), axis=0)) > 1


def test_our_driver_samples_a_numpyro_model():
    model = cgmh.NumPyroModel(counting, counts=COUNTS)
    trace = cgmh.run_chains(model, cgmh.RandomWalk(0.6), model.init(3000, 0), steps=100, seed=0)
    samples = model.constrain(trace.positions)
    assert samples["wait"].shape == (3000, 100)
    assert stats.kstest(samples["rate"][:, -1], POSTERIOR.cdf).pvalue > 1e-3


def measuring(length):
    offset = numpyro.sample("offset", dist.Normal(0, 1))
    numpyro.sample("reading", dist.Normal(offset + length, 1), obs=2.5)


def joint_draws(toy, block_type):
    target = cgmh.Target(toy, cgmh.Banned(["c c"]))
    joint = cgmh.JointModel(measuring, target, "d", {"length": len}, max_length=3)
    moves = cgmh.Mixture(cgmh.GumbelGibbs(shortlist=3), cgmh.InsertDelete())
    kernel = cgmh.Cycle(block_type("sentence", moves), cgmh.RandomWalk(1.5))
    trace = cgmh.run_chains(joint, kernel, joint.init(2000, 0), steps=150, thin=150, seed=0)
    last = {name: draws[:, -1] for name, draws in joint.constrain(trace.positions).items()}
    lengths = np.array([*map(len, texts := joint.texts(last["sentence"]))])
    return texts, (last["offset"] - (2.5 - lengths) / 2) * np.sqrt(2)


@pytest.mark.long_run
def test_a_sentence_and_a_parameter_have_their_joint_posterior(toy, prior):
    texts, residuals = joint_draws(toy, cgmh.Block)
    evidence = stats.norm.logpdf(2.5, [*map(len, TEXTS)], np.sqrt(2))
    assert p_value(texts, np.where(["c c" in t for t in TEXTS], -np.inf, prior + evidence)) > 1e-3
    assert stats.kstest(residuals, stats.norm.cdf).pvalue > 1e-3


@pytest.mark.long_run
def test_a_block_that_mixes_up_the_chains_fails(toy):
    twin = broken(block, "xp.repeat(a, rows // len(a), 0)", "xp.tile(a, rows // len(a))")
    _, residuals = joint_draws(toy, twin.Block)
    assert stats.kstest(residuals, stats.norm.cdf).pvalue < 1e-6


def test_wrong_calls(toy):
    def coin():
        numpyro.sample("heads", dist.Bernoulli(0.5))

    walk, storm = cgmh.RandomWalk(), cgmh.Target(toy, cgmh.Keywords(["b"]))
    for wrong, message in [
        (lambda: cgmh.NumPyroKernel(counting), "is a kernel"),
        (lambda: cgmh.NumPyroKernel(walk, toy), "the target is a Target"),
        (lambda: cgmh.NumPyroKernel(walk), "either a target or model="),
        (lambda: cgmh.NumPyroKernel(cgmh.Replace(), storm), "init must be a sentence"),
        (lambda: cgmh.NumPyroKernel(cgmh.Replace(), storm, "a"), "ruled out by keywords"),
        (lambda: driver(cgmh.NumPyroKernel(walk, counting)).run(KEY, COUNTS), "as model="),
        (lambda: driver(cgmh.NumPyroKernel(walk, jnp.log)).run(KEY), "no start"),
        (lambda: driver(cgmh.NumPyroKernel(walk, jnp.log, 0.0)).run(KEY), "not finite"),
        (lambda: cgmh.NumPyroModel(coin).init(), "'heads' is discrete"),
        (lambda: cgmh.NumPyroModel(lambda: None).init(), "nothing to sample"),
        (lambda: cgmh.JointModel(measuring, storm, "b", {"length": lambda _: np.nan}), "NaN"),
        (lambda: cgmh.GumbelGibbs().bind(cgmh.JointModel(measuring, storm, "b", {})), "Block"),
    ]:
        with pytest.raises(cgmh.InputError, match=message):
            wrong()
