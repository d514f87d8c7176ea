"""Chains that call Python step in NumPy, and users' JAX code still runs among them."""

import threading

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from conftest import TINY
from numpyro.infer import MCMC
from test_engine import WALK, conditional, correlated, normal

import cgmh
from cgmh.factors.target import BoundTarget, bind
from cgmh.kernels.proposals import NextOrNamed
from cgmh.mcmc import loop
from cgmh.mcmc.arrays import in_numpy, is_numpy
from cgmh.mcmc.host import HostFunction, PythonStep, call
from cgmh.mcmc.kernel import Info, State, step_info
from cgmh.mcmc.metropolis import accept
from cgmh.text.lexicon import Lexicon

START = "A storm hit the town."
NOTHING = cgmh.Score(lambda text: 0.0)


@pytest.fixture
def compilations(caplog):
    jax.clear_caches()
    with jax.log_compiles():
        yield lambda: caplog.text.count("Compiling")


def test_a_python_factor_compiles_nothing(compilations):
    lm = cgmh.load_lm(TINY)
    factors = cgmh.Keywords(["storm"]), cgmh.Length(2, 9), cgmh.Banned(["dog"]), cgmh.WordScore(len)
    target = cgmh.Target(lm, *factors, cgmh.Score(len, weight=-1))
    ranking = cgmh.Cycle(cgmh.GumbelGibbs(), cgmh.Replace(shortlist=2), cgmh.Regrow())
    for kernel in (None, cgmh.ReplicaExchange(ranking)):
        run = cgmh.sample(target, START, kernel=kernel, steps=30, seed=0).resume(steps=5)
        assert len({*run.texts()[0]}) > 1
    assert compilations() == 0
    lm.score(START)
    assert compilations() > 0


def test_a_transformer_compiles_nothing(transformer_folder, compilations):
    lm = cgmh.load_lm(transformer_folder, words=["a", "be", "cab"])
    run = cgmh.sample(cgmh.Target(lm, cgmh.Keywords(["be"])), "a be cab", steps=40, seed=0)
    assert len({*run.texts()[0]}) > 1
    assert compilations() == 0


@pytest.mark.parametrize("method", ["bind_next", "bind_posterior"])
def test_the_tables_give_the_same_in_numpy(method, tiny):
    lexicon = Lexicon([*tiny.words, "Okonkwo"])
    rows = [tiny.split(START), ("Okonkwo", "ran"), (), ("The",)] * 3
    ids = lexicon.encode(rows, 6)
    gaps = np.array([0, 0, 0, 0, 3, 1, 0, 1, 6, 2, 0, 1], np.int32)
    for function, arguments in (
        (getattr(tiny, method)(lexicon), (ids, gaps)),
        (tiny.bind(lexicon), (ids,)),
    ):
        with in_numpy():
            found = function(*arguments)
        assert (type(found), found.dtype) == (np.ndarray, np.float32)
        np.testing.assert_allclose(found, call(function, *arguments), atol=1e-5)


def test_neither_chunks_nor_a_break_change_a_draw(tiny, monkeypatch, tmp_path):
    target = cgmh.Target(tiny, NOTHING)
    whole = cgmh.sample(target, START, steps=40, warmup=5, seed=3)
    monkeypatch.setattr(loop, "_LONGEST_CHUNK", 3)
    cgmh.sample(target, START, steps=17, warmup=5, seed=3).save(tmp_path / "run.nc")
    parts = cgmh.load_run(tmp_path / "run.nc").resume(target, steps=23)
    assert parts.texts() == whole.texts()
    np.testing.assert_array_equal(parts.log_density, whole.log_density)
    assert whole.texts() != cgmh.sample(target, START, steps=40, warmup=5, seed=4).texts()


def test_a_user_s_function_runs_as_its_caller_left_things(tiny):
    def now():
        return threading.current_thread(), is_numpy(), np.geterr()["divide"]

    seen, threads = set(), threading.active_count()
    target = cgmh.Target(tiny, cgmh.Score(lambda text: seen.add(now()) or 0.0))
    cgmh.sample(target, START, steps=10, seed=0)
    assert seen == {now()}
    assert threading.active_count() <= threads + 1  # tqdm's monitor


def test_after_ctrl_c_no_more_is_asked():
    asked = []

    def density(x):
        asked.append(None)
        if len(asked) == 10:
            raise KeyboardInterrupt
        return normal(x)

    with pytest.raises(KeyboardInterrupt) as caught:
        cgmh.run_chains(HostFunction(density), cgmh.RandomWalk(), np.zeros(2), warmup=0)
    assert len(asked) == 10
    assert 0 < caught.value.trace.positions.shape[1] < 9


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_state_has_jax_s_precision(dtype):
    with jax.enable_x64(dtype is np.float64):
        trace = cgmh.run_chains(HostFunction(normal), cgmh.RandomWalk(), np.zeros(2), steps=5)
    assert {(type(a), a.dtype) for a in trace.final} == {(np.ndarray, np.dtype(dtype))}


def _own_step(log_density, key, state):
    noise_key, accept_key = jax.random.split(key)
    moved = jnp.asarray(state.position).at[:].add(jax.random.normal(noise_key, state.beta.shape))
    after = accept(accept_key, log_density, state, moved, 0.0)
    return after, step_info(state, after, {"move": True})


class InJax(cgmh.Kernel):
    def bind_step(self, problem):
        return eqx.Partial(_own_step, problem.log_density)


@pytest.mark.parametrize(
    "kernel",
    [
        WALK,
        InJax(),
        cgmh.Mixture(InJax(), cgmh.RandomWalk()),
        cgmh.ReplicaExchange(InJax()),
        cgmh.DelayedAcceptance(InJax(), lambda x: normal(x.at[:].divide(2))),
    ],
    ids=["proposal", "kernel", "mixture", "replicas", "surrogate"],
)
def test_a_user_s_jax_kernel_samples_a_host_target(kernel):
    trace = cgmh.run_chains(HostFunction(normal), kernel, np.zeros(1000), steps=200, seed=0)
    assert (trace.positions.mean(), trace.positions.var()) == pytest.approx((0, 1), abs=0.04)


def test_a_user_s_jax_conditionals_sample_a_host_target():
    kernel = cgmh.Cycle(conditional("x", "y"), conditional("y", "x"))
    start = {"x": np.zeros(500), "y": np.zeros(500)}
    draws = cgmh.run_chains(HostFunction(correlated), kernel, start, steps=200, seed=0).positions
    assert np.mean(draws["x"] * draws["y"]) == pytest.approx(0.8, abs=0.04)


def test_a_user_s_jax_factor_joins_a_host_target(tiny):
    class Short(cgmh.Factor):
        def bind(self, lexicon, lm):
            return lambda ids: jnp.where(ids.at[:, :6].set(0).any(-1), -jnp.inf, 0.0)

    run = cgmh.sample(cgmh.Target(tiny, Short(), NOTHING), START, steps=100, seed=0)
    assert max(len(words) for chain in run.words() for words in chain) == 6


@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_arrives_as_itself_through_a_user_s_jax_kernel(kind):
    def density(x):
        if x.any():
            raise kind("mine")
        return x

    with pytest.raises(kind, match="mine"):
        cgmh.run_chains(HostFunction(density), InJax(), np.zeros(2))


def _count_up(held, rng, state):
    assert isinstance(rng, np.random.Generator)
    ones = {"move": np.ones(len(state.beta), int)}
    return State(state.position + 1, np.zeros(len(state.beta)), state.beta), Info(ones, ones)


class InPython(cgmh.Kernel):
    def bind_step(self, problem):
        return PythonStep(eqx.Partial(_count_up, {"unhashable"}))


def test_a_python_step_runs_in_numpy_on_any_target():
    trace = cgmh.run_chains(jnp.zeros_like, cgmh.Cycle(InPython()), np.zeros(2), steps=3, warmup=0)
    assert trace.positions.tolist() == [[1, 2, 3]] * 2
    assert trace.log_density.dtype == np.float32


def test_a_python_step_cannot_be_traced():
    kernel = cgmh.NumPyroKernel(cgmh.Mixture(InPython()), normal, 0.0)
    with pytest.raises(cgmh.InputError, match="plain Python"):
        MCMC(kernel, num_warmup=1, num_samples=1, progress_bar=False).run(jax.random.key(0))


def reverse_or_shorten(rng, words):
    return words[::-1] if rng.random() < 0.5 else words[1:], 0.0


PROPOSALS = {
    "posterior": cgmh.NgramPosterior(),
    "seen": cgmh.SeenWords(),
    "named": NextOrNamed(),
    "fixed": cgmh.FixedWords({"a": 1, "d": 9}),
}
DRAWING = {
    "replace": cgmh.Replace,
    "replace, shortlist": lambda proposal: cgmh.Replace(proposal, shortlist=2),
    "insert and delete": cgmh.InsertDelete,
    "regrow": cgmh.Regrow,
    "multiple try": cgmh.MultipleTry,
    "gumbel": lambda proposal: cgmh.GumbelGibbs(proposal, shortlist=2),
    "gumbel, whole lexicon": cgmh.GumbelGibbs,
}
KERNELS = {
    f"{kind}, {name}": make(proposal)
    for kind, make in DRAWING.items()
    for name, proposal in PROPOSALS.items()
} | {"move": cgmh.MoveSpan(), "swap": cgmh.SwapSpans(), "edit": cgmh.Edit(reverse_or_shorten)}


@pytest.mark.parametrize("name", KERNELS)
def test_a_word_past_the_lexicon_is_scored_and_never_removed_or_added(name, toy):
    target = cgmh.Target(toy, cgmh.WordScore(lambda word: -9.0 * (word == "d")), NOTHING)
    (lexicon := Lexicon("abc")).add("d")
    start = np.tile([1, lexicon.size, 2, 0], (200, 1))
    trace = cgmh.run_chains(BoundTarget(target, lexicon), KERNELS[name], start, steps=10, seed=0)
    assert ((trace.positions >= len(lexicon)).sum(-1) == 1).all()
    assert (trace.positions != start[0]).any()
    expected = bind(target, "abcd").log_densities(lexicon.decode(trace.positions[:, -1]))
    np.testing.assert_allclose(trace.log_density[:, -1], expected, atol=1e-4)
