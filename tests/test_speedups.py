"""What is there only to be fast gives what the plain way gives."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from scipy.stats import chisquare

import cgmh
from cgmh.factors.target import bind
from cgmh.kernels.proposals import bind_gaps, bind_proposal
from cgmh.lm.ngram import pair_index
from cgmh.lm.transformers import packing
from cgmh.mcmc.host import call
from cgmh.search.top_k import top_k


@pytest.mark.parametrize("size", [8, 1000, 1024, 5120])
def test_the_top_k_are_the_first_of_a_stable_sort(size):
    rng = np.random.default_rng(size)
    for count in (1, 6, 300):
        for ruled_out in (0, 0.999):
            row = np.where(rng.random(size) < ruled_out, -np.inf, rng.integers(200, size=size))
            assert top_k(row, count).tolist() == sorted(np.argsort(-row, kind="stable")[:count])


@pytest.mark.parametrize("room", [2.5, 1.0], ids=["usual", "too little"])
@pytest.mark.parametrize("count", [0, 1, 30_000])
def test_every_pair_is_where_it_hashes_to(count, room, monkeypatch):
    monkeypatch.setattr(pair_index, "_ROOM", room)
    pairs = np.divmod(np.random.default_rng(0).choice(90_000, count, replace=False), 300)
    first, second = pair_index.PairIndex(*pairs).suspects(*map(jnp.asarray, pairs))
    assert ((first == np.arange(count)) | (second == np.arange(count))).all()


@pytest.mark.parametrize("gap", [0, 2, 3, 6])
def test_seen_words_are_drawn_with_the_chances_reported(gap, tiny):
    words = ("The", "storm", "Zanzibar", "the", "town", ".")
    bound = bind(cgmh.Target(tiny), [*words, *tiny.words[::2]])
    size, draws = len(bound.lexicon), 200_000
    q = bind_gaps(cgmh.SeenWords(), bound)(bound.lexicon.encode([words], 6), np.array([gap]))
    chances = np.exp(np.asarray(q.log_probs(np.arange(1, size)[None])[0], float))
    counts = np.bincount(q.draw(jax.random.key(gap), draws)[0], minlength=size)
    assert chisquare(counts, draws * np.append(1 - chances.sum(), chances)).pvalue > 1e-4


def test_seen_words_need_tables(toy_arpa):
    target = cgmh.Target(cgmh.load_lm(toy_arpa, backend="kenlm"))
    with pytest.raises(cgmh.InputError, match="SeenWords needs JAX tables"):
        cgmh.sample(target, "a b", kernel=cgmh.Regrow(cgmh.SeenWords()))


def test_words_that_open_alike_share_their_token_s_probability(transformer_folder):
    alike = [f"c{letter}" for letter in "abcdefghijklmnopqrst"]
    lm = cgmh.load_lm(transformer_folder, words=["a", "c", *alike])
    bound = bind(cgmh.Target(lm), lm.words)
    row = call(bind_proposal(None, bound), np.zeros((1, 4), np.int32), np.zeros(1, np.int32))[0]
    assert np.exp(row[3:]).sum() < np.exp(row[2])


@pytest.mark.skipif(torch.backends.quantized.engine != "x86", reason="FBGEMM is for x86")
@pytest.mark.parametrize(
    ("published", "kind"), [("bfloat16", packing.HalfLinear), ("float32", packing.FullLinear)]
)
@pytest.mark.parametrize("architecture", ["llama", "qwen2", "mistral"])
def test_weights_are_halved_only_if_that_loses_nothing(
    architecture, published, kind, make_transformer
):
    import transformers
    from test_causal import by_transformers

    folder = make_transformer(architecture)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=published)
    model.save_pretrained(folder := folder / "rounded")
    transformers.AutoTokenizer.from_pretrained(folder.parent).save_pretrained(folder)
    lm, texts = cgmh.load_lm(folder), ["a be cab", "a be", "cab a"]
    assert lm.backend.tree_reach > 1000
    assert isinstance(lm.backend.network.logits, kind)
    together = lm.log_probs([*map(lm.split, texts)])
    np.testing.assert_allclose(together, by_transformers(folder, "", texts), atol=1e-4)
    np.testing.assert_allclose(
        together, [lm.with_fresh_cache().score(text) for text in texts], atol=1e-4
    )


@pytest.mark.parametrize("shape", [(8,), (1, 8), (5, 8), (2, 3, 8), (100, 8)])
@pytest.mark.parametrize("bias", [True, False])
def test_multiplying_weights_first_changes_no_result(shape, bias):
    layer, inputs = torch.nn.Linear(8, 4, bias), torch.randn(shape)
    with torch.inference_mode(), packing.WeightsFirst():
        found = layer(inputs)
    torch.testing.assert_close(found, layer(inputs).detach(), check_stride=True)


def test_the_default_for_a_transformer_tries_a_keyword_s_other_forms(transformer_folder):
    lm = cgmh.load_lm(transformer_folder, words=[f"a{number}" for number in range(3000)])
    target = cgmh.Target(lm, cgmh.Keywords(["zoo"]), cgmh.Length(1, 1))
    run = cgmh.sample(target, "zoo", steps=60, warmup=0, seed=0)
    assert all({"zoo", "Zoo"} <= set(chain) for chain in run.texts())
