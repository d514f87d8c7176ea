"""The undocumented parts of JAX, NumPyro and `re` that cgmh relies on. Each is used in one module.

If an upgrade fails a test here, the library has changed that part. test_patterns.py checks `re`'s.
"""

import ast
import contextlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from conftest import ROOT
from numpyro.infer import MCMC

import cgmh
from cgmh.mcmc import host

HOMES = {
    "_sample_fn": "bridge/kernel.py",
    "eval_context": "mcmc/host.py",
    "xla_cpu_use_fusion_emitters": "mcmc/host.py",
    "_parser.parse(": "automata/patterns.py",
    "promote_shapes": "gumbel/distributions.py",
    "validate_sample": "gumbel/distributions.py",
}
SOURCES = {
    path.relative_to(ROOT / "cgmh").as_posix(): path.read_text("utf-8")
    for path in (ROOT / "cgmh").rglob("*.py")
}


@pytest.mark.parametrize(("name", "home"), HOMES.items())
def test_each_is_used_in_one_module(name, home):
    assert [path for path, source in SOURCES.items() if name in source] == [home]


def test_nothing_private_is_imported_or_reached_from_the_libraries():
    used = set()
    for source in SOURCES.values():
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.ImportFrom):
                used |= {f"{node.module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.Import):
                used |= {alias.name for alias in node.names}
            elif isinstance(node, ast.Attribute):
                used.add(ast.unparse(node).partition("(")[0])
    libraries = {"jax", "jnp", "jaxlib", "numpyro", "eqx", "equinox"}
    theirs = {name for name in used if name.partition(".")[0] in libraries}
    assert "jax.lax.fori_loop" in theirs
    assert not [name for name in theirs if "._" in name or ".internal" in name]


@pytest.mark.parametrize("key", [jax.random.key, jax.random.PRNGKey])
def test_sample_fn_is_what_spares_a_kernel_a_second_init(key):
    kernel = cgmh.NumPyroKernel(cgmh.RandomWalk(), lambda x: -(x**2))
    mcmc = MCMC(kernel, num_warmup=2, num_samples=3, progress_bar=False)
    mcmc.warmup(key(0), init_params=jnp.float32(1))
    mcmc.run(key(1))
    assert mcmc.get_samples().shape == (3,)
    kernel._sample_fn = None
    with pytest.raises(cgmh.InputError, match="no start"):
        mcmc.run(key(1))


def test_eval_context_is_what_lets_a_program_run_while_another_is_traced(monkeypatch):
    def outer(x):
        return x + int(host.call(jnp.sum, np.arange(4)))

    assert jax.jit(outer)(1) == 7
    monkeypatch.setattr(jax.core, "eval_context", contextlib.nullcontext)
    with pytest.raises(ValueError, match="compiler_options"):
        jax.jit(outer)(1.0)


def test_xla_still_has_its_quicker_code_generator():
    assert host._quickly_compiled() is not host.compiled


def test_numpyro_s_helpers_still_validate_a_sample_and_align_shapes():
    distribution = cgmh.TruncatedGumbel(np.zeros((2, 1)), np.ones(3), validate_args=True)
    assert (distribution.loc.shape, distribution.high.shape) == ((2, 1), (1, 3))
    with pytest.warns(UserWarning, match="Out-of-support"):
        assert np.isneginf(distribution.log_prob(jnp.float32(2))).all()
