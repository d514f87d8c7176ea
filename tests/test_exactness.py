"""Every kernel against enumeration, and for each a broken twin that must fail."""

import math
from itertools import cycle, product
from types import SimpleNamespace

import jax.numpy as jnp
import pytest
from conftest import broken

import cgmh
from cgmh.kernels import gumbel_gibbs, multiple_try, rearrange, regrow, single_word
from cgmh.kernels.default import default_kernel, word_kernel
from cgmh.kernels.proposals import NextOrNamed
from cgmh.mcmc import metropolis, replica_exchange

SKEWED = cgmh.FixedWords({"a": 30, "b": 5, "c": 1, "d": 1, "be": 1, "cab": 5})
NOTHING = cgmh.Score(lambda text: 0.0)
STEPPERS = pytest.mark.parametrize("python", [[], [NOTHING]], ids=["compiled", "NumPy"])


class Echo(cgmh.WordProposal):
    def weights(self, left, right):
        return {"a": 1} | dict.fromkeys(left[-1:], 4) | dict.fromkeys(right[:1], 2)


def double_or_halve(rng, words):
    """Repeats a word, or drops the second of a repeated pair."""
    if rng.random() < 0.5:
        at = rng.integers(len(words))
        return words[: at + 1] + words[at:], 0.0
    at = rng.integers(max(len(words) - 1, 1))
    repeated = words[at : at + 1] == words[at + 1 : at + 2]
    return words[:at] + words[at + 1 :], 0.0 if repeated else -math.inf


class InJax(cgmh.WordProposal):
    def bind(self, target):
        return lambda ids, gaps: jnp.zeros((len(ids), target.lexicon.size)).at[:, 1].set(gaps + 1.0)


def surrogate(lm):
    return cgmh.Target(
        lm, cgmh.Length(bonus=2.0), cgmh.WordScore(lambda word: -1.0 * (word == "a"))
    )


KERNELS = {
    "replace": lambda lm: cgmh.Replace(),
    "replace, shortlist": lambda lm: cgmh.Replace(SKEWED, shortlist=2),
    "insert and delete": lambda lm: cgmh.InsertDelete(Echo()),
    "insert and delete, shortlist": lambda lm: cgmh.InsertDelete(shortlist=2),
    "gumbel, K=2, skewed": lambda lm: cgmh.GumbelGibbs(SKEWED, shortlist=2),
    "gumbel, K=3": lambda lm: cgmh.GumbelGibbs(shortlist=3),
    "gumbel, whole lexicon": lambda lm: cgmh.GumbelGibbs(shortlist=50),
    "gumbel, named words": lambda lm: cgmh.GumbelGibbs(NextOrNamed(), shortlist=2),
    "multiple try": lambda lm: cgmh.MultipleTry(tries=3),
    "move": lambda lm: cgmh.MoveSpan(),
    "swap": lambda lm: cgmh.SwapSpans(),
    "regrow": lambda lm: cgmh.Regrow(max_span=2),
    "regrow, both sides": lambda lm: cgmh.Regrow(Echo()),
    "replace, from a proposal in JAX": lambda lm: cgmh.Replace(InJax()),
    "redraw": lambda lm: cgmh.Redraw(4),
    "edit": lambda lm: cgmh.Edit(double_or_halve),
    "cycle": lambda lm: cgmh.Cycle(cgmh.InsertDelete(), cgmh.SwapSpans()),
    "delayed": lambda lm: cgmh.DelayedAcceptance(cgmh.GumbelGibbs(shortlist=2), surrogate(lm)),
}


@pytest.fixture(scope="module")
def targets(toy, toy_arpa, transformer_folder):
    kenlm = cgmh.load_lm(toy_arpa, backend="kenlm")
    transformer = cgmh.load_lm(transformer_folder, words=["a", "be", "cab", "cad"], prompt="so")
    hard = [cgmh.Keywords(["b"]), cgmh.Length(2, 4), cgmh.Banned(["c c"])]
    # A random transformer spreads its mass over 261 tokens. This gives back what each one costs.
    flatten = cgmh.WordScore(lambda word: 15.5 if len(word) == 3 else 4.5)
    return {
        "compiled": cgmh.Target(toy),
        "compiled, hard": cgmh.Target(toy, *hard),
        "tables in NumPy, hard": cgmh.Target(toy, *hard, NOTHING),
        "kenlm, hard": cgmh.Target(
            kenlm, cgmh.Require(lambda text: "b" in text), cgmh.Score(len, weight=0.2)
        ),
        "transformer": cgmh.Target(transformer, flatten),
    }


# Compiling is most of the cost, so the matrix is covered by pairs. Each kernel meets every way of
# scoring, and targets with and without hard factors; but it is compiled for only one of the two.
# Those that read the factors themselves are compiled for both.
PAIRS = [
    *product(["tables in NumPy, hard", "kenlm, hard", "transformer"], KERNELS),
    *zip(cycle(["compiled, hard", "compiled"]), KERNELS),
    *product(["compiled, hard", "compiled"], ["redraw", "gumbel, named words"]),
]


@pytest.mark.long_run
@pytest.mark.parametrize(("path", "name"), dict.fromkeys(PAIRS))
def test_a_kernel_leaves_the_target_invariant(name, path, targets):
    target = targets[path]
    result = cgmh.check_kernel(KERNELS[name](target.lm), target, steps=20)
    assert result.passed, result


@pytest.mark.long_run
@pytest.mark.parametrize("path", ["compiled, hard", "tables in NumPy, hard", "kenlm, hard"])
@pytest.mark.parametrize(
    "kernel",
    [
        None,
        word_kernel(SimpleNamespace(compiled=False, slow=True)),
        cgmh.ReplicaExchange(cgmh.Mixture(cgmh.GumbelGibbs(), cgmh.InsertDelete(shortlist=3))),
    ],
    ids=["default", "words, for transformers", "replica exchange"],
)
def test_chains_from_one_start_reach_the_target(kernel, path, targets):
    kernel, steps = (kernel, 250) if kernel else (default_kernel(targets[path].lm), 20)
    result = cgmh.check_kernel(kernel, targets[path], init="d d b d", steps=steps, chains=2000)
    assert result.passed, result


SEEING = {
    "multiple try": lambda seen: cgmh.MultipleTry(seen, tries=2),
    "replace": cgmh.Replace,
    "insert and delete": cgmh.InsertDelete,
    "regrow": cgmh.Regrow,
    "gumbel": lambda seen: cgmh.GumbelGibbs(seen, shortlist=2),
}


@pytest.mark.long_run
@STEPPERS
@pytest.mark.parametrize("name", SEEING)
def test_seen_words_are_exact_where_the_lexicon_is_not_the_model_s(name, python, toy):
    """Draws of "d" miss, and only the tail has "new"."""
    target = cgmh.Target(toy, cgmh.WordScore(lambda word: 2.0 * (word == "new")), *python)
    kernel = SEEING[name](cgmh.SeenWords())
    result = cgmh.check_kernel(kernel, target, ["c", "new", "a", "b"], steps=40)
    assert result.passed, result


CONTROLS = {
    "replace without its ratio": lambda lm: broken(
        single_word, "log_old - log_new", "0.0"
    ).Replace(),
    "insert without 1/q": lambda lm: broken(single_word, "-log_new)", "0.0)").InsertDelete(),
    "insert into a full sentence": lambda lm: broken(
        single_word, "fits(ids)", "True"
    ).InsertDelete(),
    "gumbel without q": lambda lm: broken(
        gumbel_gibbs, "words, -log_q)", "words, 0.0)"
    ).GumbelGibbs(SKEWED, shortlist=2),
    "gumbel without 2n+1": lambda lm: broken(
        gumbel_gibbs,
        "-log_q)",
        "xp.log(2 * ((rest > 0).sum(1)[:, None] + (words > 0)) + 1) - log_q)",
    ).GumbelGibbs(),
    "multiple try without φ": lambda lm: broken(multiple_try, "-phi)", "0.0)").MultipleTry(),
    "move one way only": lambda lm: broken(rearrange, ", *product([0], self._spans)", "").MoveSpan(
        1
    ),
    "swap one way only": lambda lm: broken(
        rearrange, "list(product(self._spans, repeat=2))", "[(1, 2)]"
    ).SwapSpans(),
    "regrow without its places": lambda lm: broken(
        regrow, " + xp.log((n + 1) / (n - cut + grown + 1))", ""
    ).Regrow(),
    "regrow without the way back": lambda lm: broken(
        regrow, "log_g[chains:] - log_g", "-log_g"
    ).Regrow(),
    "edit with a wrong ratio": lambda lm: cgmh.Edit(lambda rng, words: (words + words[-1:], 0.0)),
    "delayed without its correction": lambda lm: broken(
        metropolis, "state.beta * (here.log_density - there.log_density)", "0.0"
    ).DelayedAcceptance(cgmh.GumbelGibbs(), surrogate(lm)),
    "replicas that always exchange": lambda lm: broken(
        replica_exchange, "accepts(accept_key, log_odds)", "accepts(accept_key, 0 * log_odds)"
    ).ReplicaExchange(cgmh.GumbelGibbs()),
}


@STEPPERS
@pytest.mark.parametrize("name", CONTROLS)
def test_a_broken_kernel_fails(name, python, toy):
    """Most fail with a fifth of the chains that the true kernels pass with, which is quicker."""
    chains = 10_000 if name in ("move one way only", "insert into a full sentence") else 2000
    kernel, target = CONTROLS[name](toy), cgmh.Target(toy, *python)
    result = cgmh.check_kernel(kernel, target, steps=20, chains=chains)
    assert result.p_value < 1e-8, result
    assert not result


@pytest.mark.parametrize("path", ["compiled, hard", "kenlm, hard", "transformer"])
def test_the_check_has_power_on_every_path(path, targets):
    result = cgmh.check_kernel(CONTROLS["gumbel without q"](None), targets[path], steps=20)
    assert result.p_value < 1e-8, result


def test_a_kernel_that_never_moves_fails(toy):
    assert not cgmh.check_kernel(
        cgmh.Edit(lambda rng, words: (words, 0.0)), cgmh.Target(toy), steps=2
    )


def test_a_kernel_that_cannot_get_everywhere_fails_from_one_start(toy):
    assert not cgmh.check_kernel(cgmh.Replace(), cgmh.Target(toy), init="a b")


def test_a_large_lexicon_is_refused(tiny):
    with pytest.raises(cgmh.InputError, match="3 to 5 words"):
        cgmh.check_kernel(cgmh.Replace(), cgmh.Target(tiny))
