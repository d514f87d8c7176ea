"""An n-gram model's next word under a tilt, and the words that lead up to a keyword."""

import numpy as np
import pytest
from scipy.special import softmax

import cgmh
from cgmh.factors.target import bind
from cgmh.lm.ngram import tilted
from cgmh.mcmc.arrays import in_numpy
from cgmh.sampling.exactness import _p_value
from cgmh.text.lexicon import Lexicon

CELLS, DRAWS = 4, 20_000
PREFIXES = [(), ("a",), ("a", "b"), ("d", "d"), ("c", "new")]
# "a b" is less likely than backing off would make it, and "b a c" has no "a c".
PRUNED = """\\data\\
ngram 1=6
ngram 2=3
ngram 3=1

\\1-grams:
-99\t<s>\t-0.2
-0.7\t</s>
-0.6\ta\t0.1
-0.6\tb\t-0.3
-0.8\tc
-0.9\td

\\2-grams:
-0.3\t<s> a
-1.5\ta b
-0.2\tb a\t-0.4

\\3-grams:
-0.1\tb a c

\\end\\
"""
UNIGRAMS = "\\data\\\nngram 1=4\n\n\\1-grams:\n-99\t<s>\n-0.5\t</s>\n-0.3\ta\n-0.8\tb\n\n\\end\\\n"


@pytest.fixture(params=[1, 16], ids=["long lists", "short lists"])
def short(request, monkeypatch):
    monkeypatch.setattr(tilted, "_SHORT", request.param)


def checked_chances(lm, words):
    """For each prefix: q, and p · tilt. Draws must follow q, and p be the model's."""
    rng, lexicon = np.random.default_rng(0), Lexicon(words)
    count = len(lexicon)
    cells = np.append(0, rng.integers(1, CELLS, count - 1))
    lists, log_tilts = lm.tilted_lists(lexicon, cells, CELLS + 1), rng.normal(size=CELLS + 1)
    log_tilts[-1] = -np.inf
    forced = np.append(np.arange(count), np.full(DRAWS, -1))
    for prefix in filter(set(words).issuperset, PREFIXES):
        ids = lexicon.encode([prefix], 4).repeat(len(forced), 0)
        lengths, tilts = np.full(len(ids), len(prefix)), np.tile(log_tilts, (len(ids), 1))
        with in_numpy():
            drawn, log_p, log_q = lists.draw(rng, ids, lengths, tilts, forced)
        q = np.exp(log_q[:count])
        assert q.min() > 0
        assert q.sum() == pytest.approx(1, abs=1e-5)
        assert _p_value(np.bincount(drawn[count:], minlength=count), DRAWS * q) > 1e-4
        before = lm.next_words(lexicon)([prefix, *((*prefix, word) for word in words)])[0]
        assert log_p[1:count] == pytest.approx(before[1:] - before[0], abs=1e-4)
        yield q, softmax(log_p[:count] + log_tilts[cells])


@pytest.mark.parametrize("order", [2, 4])
def test_an_interpolated_model_is_tilted_exactly(order, short, toy_arpa, tmp_path):
    cgmh.train_ngram(toy_arpa.with_name("corpus.txt"), tmp_path / "lm.arpa", order=order)
    for q, wanted in checked_chances(cgmh.load_lm(tmp_path / "lm.arpa"), [*"abcd"]):
        assert q == pytest.approx(wanted, abs=1e-5)


def test_other_spellings_and_unknown_words_can_be_drawn(toy, short):
    assert len([*checked_chances(toy, ["a", "A", "c", "new", "newer"])]) == 3


@pytest.mark.parametrize("text", [PRUNED, UNIGRAMS], ids=["pruned", "unigrams"])
def test_any_model_s_draws_have_their_stated_chances(text, short, tmp_path):
    (tmp_path / "lm.arpa").write_text(text)
    assert len([*checked_chances(cgmh.load_lm(tmp_path / "lm.arpa"), [*"abcd"])]) == 4


def test_the_sums_keep_within_their_limit(tiny, monkeypatch):
    monkeypatch.setattr(tilted, "_SHORT", 1)
    monkeypatch.setattr(tilted, "_MAX_SUMS", 40)
    lexicon = Lexicon(tiny.words)
    lists = tiny.tilted_lists(lexicon, np.ones(len(lexicon), int), 4)
    assert lists.short > 1
    assert lists.sums[2:].size <= 40


@pytest.mark.long_run
def test_a_redraw_from_long_lists_is_exact(toy, monkeypatch):
    monkeypatch.setattr(tilted, "_SHORT", 2)
    assert cgmh.check_kernel(cgmh.Redraw(4), cgmh.Target(toy, cgmh.Keywords(["d"])), steps=5)


def test_the_lookahead_sees_a_keyword_across_a_gap(tmp_path):
    lines = ["feed the dog", "shut the door", "lock the door", "the door"] * 20
    (tmp_path / "corpus.txt").write_text("\n".join(lines))
    cgmh.train_ngram(tmp_path / "corpus.txt", tmp_path / "lm.arpa", order=4)
    lm = cgmh.load_lm(tmp_path / "lm.arpa")
    totals = lm.next_words(Lexicon(lm.words))([("feed",), ("feed", "the", "dog")])[0]
    leads = lm.leads(["dog", "absent"], 10)
    assert leads["feed", "dog"] == pytest.approx(np.exp(totals[1] - totals[0]), rel=1e-4)
    assert ("shut", "dog") not in leads

    bound = bind(cgmh.Target(lm, cgmh.Keywords(["dog"]), cgmh.Length(1, 3)), lm.words)
    lookahead, ids = bound.lookahead, bound.lexicon.ids
    after = np.exp(lookahead.log_after(0)[0])
    assert after[lookahead.cells[ids["feed"]]] > 2 * after[lookahead.cells[ids["shut"]]]
