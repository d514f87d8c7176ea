"""Whole-sentence moves, `smc` and starts, against enumeration."""

import itertools
import math
import re
import threading
from collections import Counter
from functools import cache

import jax.numpy as jnp
import numpy as np
import pytest
from conftest import broken
from scipy.special import logsumexp, softmax
from test_exactness import double_or_halve

import cgmh
from cgmh.factors.target import BoundTarget, bind
from cgmh.kernels import dense_writer, edit, redraw
from cgmh.lm.disk_cache import kept_on_disk
from cgmh.mcmc.arrays import in_numpy
from cgmh.mcmc.kernel import Problem
from cgmh.sampling.draws import adapt
from cgmh.sampling.exactness import _p_value
from cgmh.search import smc
from cgmh.search.smc import sweep
from cgmh.text.lexicon import Lexicon
from cgmh.text.rendering import render, respelled, tokens_of
from cgmh.text.words import split

WIDTH = 11  # five characters, and a gap beside each
OPEN = {
    "characters": lambda: [cgmh.Characters(1, 3)],
    "a keyword of two tokens": lambda: [cgmh.Characters(1, 5), cgmh.Keywords(["b1"])],
    "a ban, and a score": lambda: [
        cgmh.Regex("[ab1. ]{1,4}"),
        cgmh.Banned(["ab"]),
        cgmh.Length(1, 2),
        cgmh.Score(len, weight=1.5),
    ],
    "lines": lambda: [cgmh.Regex(r"[ab.]{1,2} ?\n[ab]|a\n\n[ab]{1,2}"), cgmh.Score(len, weight=2)],
    "a score of prefixes": lambda: [
        cgmh.Characters(1, 3),
        cgmh.Score(lambda text: text.count("b") - text.count("a"), partial=True),
    ],
}


@pytest.fixture
def often_cut(monkeypatch):
    """A fault in how the cut is chosen shows only where most cuts are within the sentence."""
    monkeypatch.setattr(redraw, "_WHOLE", 0.2)


@cache
def short_texts(lm, multiline):
    """Every sequence of tokens that has up to five characters, as chains hold it."""
    units = lm.with_lines(multiline).subwords()
    found = [((), "")]
    for tokens, text in found:
        longer = (((*tokens, t), text + piece) for t, piece in enumerate(units.pieces) if piece)
        found += (own for own in longer if len(own[1].removeprefix(" " * units.spaced_start)) <= 5)
    return [*filter(None, units.decode([tokens for tokens, _ in found]))]


def texts_of(target):
    return short_texts(target.lm, target.multiline)


def enumerated(target, sentences):
    """The sentences that it allows, and their log π."""
    values = bind(target, itertools.chain(*sentences)).log_densities(sentences).astype(float)
    return [*itertools.compress(sentences, values > -np.inf)], values[values > -np.inf]


def p_value(sentences, values, draws):
    counts = Counter(draws)
    observed = np.array([counts.pop(words, 0) for words in sentences] + [counts.total()])
    return _p_value(observed, len(draws) * np.append(softmax(values), 0))


def after_redraws(kernel, target, chains=2000, steps=4):
    """Chains over tokens, from exact draws: the test's p, and the share that moved."""
    sentences, values = enumerated(target, texts_of(target))
    rng, bound = np.random.default_rng(0), bind(target, target.lm.words)
    bound.max_length = WIDTH
    adapt(bound, rng, 64)
    first = bound.lexicon.encode(
        [sentences[i] for i in rng.choice(len(values), chains, p=softmax(values))], WIDTH
    )
    trace = cgmh.run_chains(bound, kernel, first, steps=steps, warmup=0, thin=steps, seed=0)
    last = trace.positions[:, -1]
    return p_value(sentences, values, bound.lexicon.decode(last)), (last != first).any(-1).mean()


@pytest.fixture(scope="module")
def speller(speller_folder):
    return cgmh.load_lm(speller_folder)


@pytest.fixture(scope="module")
def spellers(speller):
    return {"": speller, "b": speller.with_prompt("b")}


@pytest.mark.parametrize("multiline", [False, True])
@pytest.mark.parametrize("prompt", ["", "b"])
def test_the_target_is_what_rejection_sampling_gives(prompt, multiline, spellers):
    """Here the back end writes any tokens until an end, and its text is cut at a line break."""
    lm, expected = spellers[prompt], Counter()
    backend, growing = lm.backend, {(): 0.0}
    opening = backend.start_token, *backend.tokenize(prompt)
    while growing:
        rows, prefixes, growing = backend.next_log_probs(opening, [*growing]), growing, {}
        for (tokens, total), row in zip(prefixes.items(), rows, strict=True):
            for token, log_p in enumerate(row):
                written = b"".join(backend.token_bytes[t] for t in (*tokens, token)).decode()
                text = written.removeprefix(" " * bool(prompt))
                text, ended, _ = (text, "", "") if multiline else text.partition("\n")
                if len(text) <= 3 and not (ended or token in backend.ends):
                    growing[*tokens, token] = total + log_p
                elif len(text) <= 3 and text.strip():
                    expected[text] += math.exp(total + log_p)
    target, found = cgmh.Target(lm, cgmh.Characters(1, 3), multiline=multiline), Counter()
    for words, value in zip(*enumerated(target, texts_of(target)), strict=True):
        found[render(words)] += math.exp(value)
    assert dict(found) == pytest.approx(dict(expected), rel=1e-3)
    assert found["ab"] > 1.01 * math.exp(target.log_density("ab"))  # which is one spelling's


@pytest.mark.parametrize("prompt", ["", "b"])
@pytest.mark.parametrize("name", OPEN)
def test_redraws_of_tokens_leave_the_target_invariant(name, prompt, spellers, often_cut):
    target = cgmh.Target(spellers[prompt], *OPEN[name]())
    p, moved = after_redraws(cgmh.Redraw(4), target)
    assert p > 1e-4
    assert moved > 0.2


def test_resampling_for_stragglers_is_exact(speller, often_cut, monkeypatch):
    monkeypatch.setattr("cgmh.search.smc._PATIENCE", -4)
    target = cgmh.Target(speller, cgmh.Characters(1, 4))
    p, moved = after_redraws(cgmh.Redraw(4), target)
    assert p > 1e-4
    assert moved > 0.2


def test_weak_particles_that_never_end_do_not_hold_up_a_sweep():
    """Two of four end, and two weigh nothing: by their weights alone, none is resampled."""

    class Rambler:
        end, turns = 0, 0

        def start(self, units, lengths, strata):
            return np.arange(len(units)) >= 2

        def look(self, rambles, units, lengths, active):
            self.turns += 1
            return rambles, -800.0 * (rambles & (lengths > 0))

        def extend(self, key, rambles, units, lengths, forced):
            unit = np.where(forced < 0, rambles | (lengths < 3), forced)
            return rambles, unit, np.zeros(4), np.zeros(4)

    writer, texts = Rambler(), np.zeros((1, 200), int)
    with in_numpy():
        particles = sweep(writer, np.random.default_rng(0), texts, np.zeros(1, int), 4, False)
    assert (particles.lengths == 3).all()
    assert writer.turns < 20


def test_a_cooled_redraw_sharpens_its_proposal_and_is_exact(speller, often_cut):
    target, beta = cgmh.Target(speller, cgmh.Characters(4, 4)), 2.0
    sentences, values = enumerated(target, texts_of(target))
    rng, bound = np.random.default_rng(0), bind(target, speller.words)
    bound.max_length = WIDTH
    picks = rng.choice(len(values), 2000, p=softmax(beta * values))
    first = bound.lexicon.encode([sentences[i] for i in picks], WIDTH)
    cooled = {"steps": 4, "warmup": 0, "thin": 4, "anneal": (1 / beta, 1 / beta), "seed": 0}
    last = cgmh.run_chains(bound, cgmh.Redraw(4), first, **cooled).positions[:, -1]
    assert bound.writer.sharpness == beta
    assert (last != first).any(-1).mean() > 0.2
    assert p_value(sentences, beta * values, bound.lexicon.decode(last)) > 1e-4
    assert p_value(sentences, values, bound.lexicon.decode(last)) < 1e-8


def test_single_word_moves_keep_the_words_that_they_cannot_propose(speller):
    kernel = cgmh.Cycle(cgmh.Redraw(2), cgmh.Replace(), cgmh.InsertDelete(), cgmh.GumbelGibbs())
    p, _ = after_redraws(kernel, cgmh.Target(speller, *OPEN["a ban, and a score"]()), steps=3)
    assert p > 1e-4


def with_sweep(right, wrong, conditional=True):
    twin = broken(redraw, "conditional=True", f"conditional={conditional}")
    twin.sweep = broken(smc, right, wrong).sweep
    return twin


TWINS = {
    "without the cut's chance": lambda: broken(
        redraw, "    log_weights += _log_cut(cuts[:, None], particles.lengths)\n", ""
    ),
    "without the kept particle": lambda: with_sweep("1 if conditional else count", "1", False),
    "that always accepts": lambda: broken(redraw, " - logsumexp(outside(other))", " + 1e9"),
    "without q": lambda: with_sweep("log_p - log_q", "log_p"),
    "that forgets the twist": lambda: with_sweep("mean - twists", "mean"),
}


@pytest.mark.long_run
@pytest.mark.parametrize(
    ("name", "backend"), [("without q", "jax"), *((name, "kenlm") for name in TWINS)]
)
def test_a_broken_redraw_fails(name, backend, toy_arpa):
    target = cgmh.Target(cgmh.load_lm(toy_arpa, backend=backend), cgmh.Keywords(["d"]))
    twin = TWINS[name]()
    twin._WHOLE = 0.2
    assert cgmh.check_kernel(twin.Redraw(4), target, steps=10).p_value < 1e-8


@pytest.mark.long_run
@pytest.mark.parametrize("backend", ["jax", "kenlm"])
def test_the_true_redraw_passes_where_its_twins_fail(backend, toy_arpa):
    target = cgmh.Target(cgmh.load_lm(toy_arpa, backend=backend), cgmh.Keywords(["d"]))
    true = broken(redraw, "_WHOLE = 0.9", "_WHOLE = 0.2")
    assert cgmh.check_kernel(true.Redraw(4), target, steps=10)


def test_a_redraw_that_forgets_a_text_s_spelling_fails(speller, monkeypatch):
    target = cgmh.Target(speller, cgmh.Regex("[ab]{1,2}( a)?"))
    assert after_redraws(cgmh.Redraw(4), target, chains=20_000)[0] > 1e-4
    twin = broken(dense_writer, "encode(fitting,", "encode([*map(respelled, fitting)],")
    twin.respelled = respelled
    monkeypatch.setattr(redraw, "DenseWriter", twin.DenseWriter)
    assert after_redraws(cgmh.Redraw(4), target, chains=20_000)[0] < 1e-8


def rotate(rng, words):
    cut = rng.integers(len(words))
    return words[cut:] + words[:cut], 0.0


ON_WORDS = {
    "replace": cgmh.Replace,
    "insert and delete": cgmh.InsertDelete,
    "gumbel": lambda: cgmh.GumbelGibbs(shortlist=3),
    "multiple try": cgmh.MultipleTry,
    "regrow": lambda: cgmh.Regrow(max_span=2),
    "move": cgmh.MoveSpan,
    "swap": cgmh.SwapSpans,
    "an edit in place": lambda: cgmh.Edit(rotate),
    "an edit of the length": lambda: cgmh.Edit(double_or_halve),
}


@pytest.fixture(scope="module")
def lines(speller):
    """Most of its texts have unusual spacing, and many have several spellings."""
    pattern = r"(a|ab|\.)(( | ?\n| {2})?(a|ab|\.))*"
    evened = cgmh.Score(lambda text: 2.0 * len(text) - 2 * len(text.split()[0]))
    return cgmh.Target(speller, cgmh.Regex(pattern), cgmh.Characters(3, 5), evened)


@pytest.mark.parametrize("name", ON_WORDS)
def test_a_move_on_words_is_exact_on_any_spacing_and_spelling(name, lines):
    p, moved = after_redraws(ON_WORDS[name](), lines, chains=6000, steps=6)
    assert p > 1e-4
    assert moved > 0.02


@pytest.mark.parametrize("fault", ["rows", "edits"])
def test_a_move_that_mistakes_the_spacing_fails(fault, lines, monkeypatch):
    if fault == "rows":  # two rows then stand for one text
        monkeypatch.setattr(Lexicon, "decode_checked", Lexicon.decode)
        kernel = cgmh.MoveSpan()
    else:
        kernel = broken(edit, " or {*dropped} - {None}", "").Edit(double_or_halve)
    assert after_redraws(kernel, lines, chains=20_000, steps=8)[0] < 1e-8


def test_a_move_on_words_keeps_the_spacing_and_leaves_other_spellings(speller):
    target = cgmh.Target(speller, cgmh.Characters(1, 12), multiline=True)
    kernel = cgmh.Mixture(cgmh.Replace(), cgmh.InsertDelete(), cgmh.GumbelGibbs())
    run = cgmh.sample(target, "a  ab\n\na", kernel=kernel, steps=60, seed=0)
    texts = {*itertools.chain(*run.texts())}
    assert len(texts) > 5
    assert all(re.fullmatch(r"[^\n]*  [^\n]*\n\n[^\n]*", text) for text in texts)
    bound = bind(target, speller.words)
    others = bound.lexicon.encode([own for own in texts_of(target) if tokens_of(own)][:200], WIDTH)
    kernel = cgmh.Cycle(*(make() for make in ON_WORDS.values()))
    assert (cgmh.run_chains(bound, kernel, others, steps=3).positions[:, -1] == others).all()


@pytest.mark.long_run
@pytest.mark.parametrize("backend", ["jax", "kenlm"])
def test_a_lookahead_in_parts_is_exact_too(backend, toy_arpa, monkeypatch):
    monkeypatch.setattr(BoundTarget.products, "__defaults__", (12, True))
    lm = cgmh.load_lm(toy_arpa, backend=backend)
    target = cgmh.Target(lm, cgmh.Keywords(["a", "d"]), cgmh.Length(2, 4))
    assert [part.power for part in bind(target, lm.words).lookahead.parts] == [1, 1, -1]
    assert cgmh.check_kernel(cgmh.Redraw(4), target, steps=5)


@pytest.mark.long_run
def test_a_redraw_is_exact_when_heated(toy):
    kernel = cgmh.ReplicaExchange(cgmh.Redraw(4), (1, 3))
    target = cgmh.Target(toy, cgmh.Keywords(["b"]))
    assert cgmh.check_kernel(kernel, target, init="d d b d", steps=40, chains=3000)


def check_smc(target, sentences, particles, tolerance):
    sentences, values = enumerated(target, sentences)
    draws = cgmh.smc(target, particles, seed=0, max_length=WIDTH)
    assert draws.log_z == pytest.approx(logsumexp(values), abs=tolerance)
    found = Counter()
    for text, weight in zip(draws.texts, draws.weights, strict=True):
        found[text] += weight
    exact = Counter()
    for words, chance in zip(sentences, softmax(values), strict=True):
        exact[render(words)] += chance
    assert found.keys() <= exact.keys()
    noise = sum(math.sqrt(p / draws.ess) for p in exact.values()) / 2
    assert sum(abs(found[text] - p) for text, p in exact.items()) / 2 < 1.5 * noise < 0.9
    assert 1 <= draws.ess <= 1 / (draws.weights**2).sum() + 1e-6


@pytest.mark.parametrize("backend", ["jax", "kenlm"])
def test_smc_on_words(backend, toy_arpa):
    lm = cgmh.load_lm(toy_arpa, backend=backend)
    target = cgmh.Target(
        lm, cgmh.Keywords(["d"]), cgmh.Length(2, 4, bonus=0.3), cgmh.Regex("[^c].*")
    )
    sentences = [words for n in (2, 3, 4) for words in itertools.product("abcd", repeat=n)]
    check_smc(target, sentences, 4001, 0.1)


@pytest.mark.parametrize("name", OPEN)
def test_smc_on_tokens(name, speller):
    target = cgmh.Target(speller, *OPEN[name]())
    check_smc(target, texts_of(target), 12_000, 0.15)


def test_a_particle_that_ends_too_soon_does_not_displace_the_rest(speller, monkeypatch):
    monkeypatch.setattr(dense_writer, "_UNMASKED", 0.3)  # so that many do
    target = cgmh.Target(speller, cgmh.Regex("[ab]{4}1{5}"))
    assert len(cgmh.smc(target, 256, seed=0).texts) > 64


def spellings(units, text):
    firsts = (
        (t, piece) for t, piece in enumerate(units.pieces) if piece and text.startswith(piece)
    )
    longer = [(t, *rest) for t, piece in firsts for rest in spellings(units, text[len(piece) :])]
    return longer if text else [()]


def test_smc_under_an_encoder_decoder(translator_folder):
    lm = cgmh.load_lm(translator_folder, prompt="so")
    units, texts = lm.subwords(), [f"{a} {b}" for a in ("x", "yz") for b in ("be", "12", "7")]
    sentences = units.decode([tokens for text in texts for tokens in spellings(units, text)])
    assert len(sentences) == 10
    check_smc(cgmh.Target(lm, cgmh.Regex("(x|yz) (be|12|7)")), sentences, 100, 0.3)


@pytest.mark.pretrained
def test_the_real_model_on_a_pattern(pretrained):
    parts = ["I", "We", "Okonkwo"], ["saw", "photographed"], ["2", "17", "many"], ["dogs", "zebras"]
    pattern = " ".join(f"({'|'.join(options)})" for options in parts) + r"\."
    sentences = [(*words, ".") for words in itertools.product(*parts)]
    check_smc(cgmh.Target(pretrained, cgmh.Regex(pattern)), sentences, 512, 0.3)


def test_smc_repeats_with_its_seed(tiny):
    target = cgmh.Target(tiny, cgmh.Keywords(["storm"]))
    first = cgmh.smc(target)
    assert cgmh.smc(target, seed=first.seed).texts == first.texts != cgmh.smc(target).texts


@pytest.mark.parametrize("kernel", [None, cgmh.Replace()])
def test_chains_find_their_own_starts(kernel, transformer_folder):
    pattern = r"Room \d{3} is [a-z]{2,4}\."
    target = cgmh.Target(cgmh.load_lm(transformer_folder), cgmh.Regex(pattern))
    run = cgmh.sample(target, kernel=kernel, steps=4, seed=0)
    assert len({*run.starts}) == 4
    assert all(re.fullmatch(pattern, text) for text in itertools.chain(*run.texts()))


def test_many_keywords_and_a_count_of_characters(tiny):
    keywords = [word for word in tiny.words if word.islower()][:12]
    target = cgmh.Target(tiny, cgmh.Keywords(keywords), cgmh.Characters(100, 120))
    for text in cgmh.smc(target, 256, seed=0).texts:
        assert 100 <= len(text) <= 120
        assert {*keywords} <= {*split(text.lower())}


MANY = [f"w{letter}" for letter in "abcdefghijklmnopqrstuvwxy"]


@pytest.mark.parametrize("model", ["tiny", "transformer"])
@pytest.mark.parametrize(
    ("factors", "message"),
    [
        (
            [cgmh.Keywords(["dog"]), cgmh.Length(2, 9), cgmh.Banned(["dog"]), cgmh.OneSentence()],
            "meets keywords and banned together",
        ),
        ([cgmh.Keywords(["the"]), cgmh.Regex("[^e]*")], "meets keywords and regex together"),
        ([cgmh.Length(6, 9), cgmh.Characters(1, 10)], "meets length and characters together"),
        ([cgmh.Template("_ _."), cgmh.Length(3), cgmh.Banned(["x"])], "template and length tog"),
        ([cgmh.Keywords(MANY), cgmh.Length(1, 20)], "meets keywords and length together"),
        ([cgmh.Regex(r"a[^\s\S]b")], "can write meets regex"),
    ],
)
def test_a_clash_is_named_before_the_model_is_asked(
    factors, message, model, tiny, transformer_folder
):
    lm = tiny if model == "tiny" else cgmh.load_lm(transformer_folder)
    asked = lm.counts.total()
    for draw in (cgmh.sample, cgmh.smc):
        with pytest.raises(cgmh.InputError, match=message):
            draw(cgmh.Target(lm, *factors))
    assert lm.counts.total() == asked


def test_a_factor_that_cannot_steer_is_named_when_nothing_passes_it(tiny):
    target = cgmh.Target(tiny, cgmh.Length(2, 4), cgmh.Require(lambda text: False, name="never"))
    for draw in (cgmh.sample, cgmh.smc):
        with pytest.raises(cgmh.InputError, match="never ruled out every text"):
            draw(target)


def test_a_word_that_never_ends_does_not_hold_up_the_pilot(transformer_folder, monkeypatch):
    bound = bind(cgmh.Target(cgmh.load_lm(transformer_folder), cgmh.Regex("[a-z]{100}")), ())
    units, lengths = bound.lookahead.units, []
    rows = units.rows
    monkeypatch.setattr(units, "rows", lambda own: lengths.extend(map(len, own)) or rows(own))
    adapt(bound, np.random.default_rng(0), 64)
    assert (
        bound.max_length < max(lengths) <= 2 * bound.max_length < units.max_units(bound.max_length)
    )


def test_a_saved_run_keeps_its_new_words_and_what_it_adapted(speller, tmp_path):
    target = cgmh.Target(speller, cgmh.Keywords(["b1"]), cgmh.Length(2, 3))
    whole, half = (cgmh.sample(target, steps=n, warmup=8, seed=0) for n in (16, 8))
    half.save(tmp_path / "run.nc")
    loaded = cgmh.load_run(tmp_path / "run.nc")
    assert loaded.texts() == half.texts()
    assert {*itertools.chain(*itertools.chain(*half.words()))} - {*speller.words, "b1"}
    assert loaded.resume(target, steps=8).texts() == half.resume(steps=8).texts() == whole.texts()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CGMH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_model_s_classes_are_made_once(speller_folder, folder):
    def forwarded():
        lm = cgmh.load_lm(speller_folder)
        draws = cgmh.smc(cgmh.Target(lm, cgmh.Length(1, 2)), seed=0)
        return lm.backend.network.tokens_forwarded, draws.texts

    (first, texts), (second, again) = forwarded(), forwarded()
    assert second < first - 500
    assert texts == again


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped"])
def test_a_damaged_cache_is_made_again(damage, folder):
    arrays = {"a": np.arange(1000.0)}
    kept_on_disk("key", lambda: arrays)
    (path,) = folder.glob("*.npz")
    good = path.read_bytes()
    bad = {"empty": b"", "cut": good[:-100], "flipped": good[:5000] + b"\xff" + good[5001:]}
    path.write_bytes(bad[damage])
    np.testing.assert_array_equal(kept_on_disk("key", lambda: arrays)["a"], arrays["a"])
    np.testing.assert_array_equal(kept_on_disk("key", pytest.fail)["a"], arrays["a"])


def test_a_second_user_of_the_cache_waits_for_the_first(folder):
    found = []
    second = threading.Thread(target=lambda: found.append(kept_on_disk("key", lambda: {"a": 2})))

    def make():
        second.start()
        second.join(0.3)
        return {"a": np.array(1)}

    kept_on_disk("key", make)
    second.join()
    assert found == [{"a": 1}]


def test_a_cache_that_cannot_be_written_is_only_slower(folder):
    folder.write_text("a file")
    with pytest.warns(UserWarning, match="set CGMH_CACHE") as warned:
        found = [kept_on_disk(key, lambda: {"a": np.array(1)}) for key in ("one", "another")]
    assert (found, len(warned)) == ([{"a": 1}] * 2, 1)


@pytest.mark.parametrize("backend", ["jax", "kenlm"])
def test_a_redraw_within_a_block_sees_each_chain_s_other_parts(backend, toy_arpa, monkeypatch):
    """Half of the chains want short sentences, and half long ones."""
    monkeypatch.setattr(cgmh.LanguageModel, "max_prefixes", 64)
    lm = cgmh.load_lm(toy_arpa, backend=backend)
    bound = bind(cgmh.Target(lm), lm.words)
    bound.max_length = 4

    class Joint(Problem):
        def part(self, name, log_density):
            return bound.with_log_density(log_density)

    def log_density(parts):
        return parts["sign"] * 5.0 * (parts["sentence"] > 0).sum(-1) + jnp.where(
            parts["sentence"][:, 0] > 0, 0, -jnp.inf
        )

    signs = np.repeat([-1.0, 1.0], 10)
    init = {"sentence": bound.lexicon.encode([("a", "b")] * 20, 4), "sign": signs}
    kernel = cgmh.Block("sentence", cgmh.Redraw(8))
    trace = cgmh.run_chains(Joint(log_density), kernel, init, steps=40, seed=0)
    lengths = (trace.positions["sentence"] > 0).sum(-1).mean(-1)
    assert lengths[:10].max() < 2 < 3 < lengths[10:].min()


def test_stratified_points_are_uniform_and_spread():
    rng, rows = np.random.default_rng(0), np.array([2, 0, 2, 2, 0, 5, 2])
    points = np.array([dense_writer._stratified(rng, rows) for _ in range(2000)])
    assert (np.sort((4 * points[:, rows == 2]).astype(int)) == np.arange(4)).all()
    np.testing.assert_allclose(points.mean(0), 0.5, atol=0.03)
    np.testing.assert_allclose(points.std(0), 12**-0.5, atol=0.02)
