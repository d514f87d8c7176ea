"""Transformers models, against a plain forward pass in transformers."""

import random
import shutil
import warnings

import numpy as np
import pytest
import torch
import transformers

import cgmh
from cgmh.text.lexicon import Lexicon
from cgmh.text.rendering import render

pytestmark = pytest.mark.filterwarnings("ignore:.*slow scorer")

WORDS = ["a", "be", "cab", "São", "C++", ",", "."]


def sentences(count=40):
    rng = random.Random(0)
    return [("a", *rng.choices(WORDS, k=rng.randint(0, 6))) for _ in range(count)]


def loaded(name, dtype="float32"):
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype).eval()
    return model, transformers.AutoTokenizer.from_pretrained(name)


@torch.inference_mode()
def one_pass(model, before, tokens, finals):
    """log p(tokens, and then one of finals | before)."""
    log_probs = model(torch.tensor([[*before, *tokens]])).logits[0].float().log_softmax(-1)
    chosen = log_probs[len(before) - 1 : -1][range(len(tokens)), list(tokens)]
    return float(chosen.sum() + log_probs[-1, list(finals)].logsumexp(0))


def by_transformers(name, prompt, texts):
    model, tokenizer = name if isinstance(name, tuple) else loaded(name)
    ends = [
        t
        for t in range(len(tokenizer))
        if t == tokenizer.eos_token_id or tokenizer.decode([t]).startswith("\n")
    ]
    skip = len(tokenizer.encode(prompt.rstrip(" "), add_special_tokens=False))
    totals = []
    for text in texts:
        ids = [tokenizer.eos_token_id, *tokenizer.encode(prompt + text, add_special_tokens=False)]
        totals.append(one_pass(model, ids[: skip + 1], ids[skip + 1 :], ends))
    return totals


@pytest.mark.parametrize(
    ("architecture", "settings", "fast"),
    [
        ("llama", {}, True),
        ("gpt2", {}, True),
        ("gpt_neox", {"intermediate_size": 64}, True),
        ("opt", {"ffn_dim": 64, "word_embed_proj_dim": 16}, True),
        ("mistral", {"sliding_window": 6}, False),
        ("mistral", {"sliding_window": 20}, False),
        ("granite", {"logits_scaling": 4.0}, False),
        ("bloom", {}, False),
        ("mamba", {}, False),
    ],
)
def test_any_architecture_scores_as_in_transformers(architecture, settings, fast, make_transformer):
    folder, prompt = make_transformer(architecture, **settings), "one\n\ntwo: "
    batch = sorted(sentences(20), key=len)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        lm = cgmh.load_lm(folder, prompt=prompt)
        found = [*lm.log_probs(batch[:5]), *lm.with_prompt(prompt).log_probs(batch[5:])]
    assert sum("slow scorer" in str(warning.message) for warning in said) == (not fast)
    np.testing.assert_allclose(
        found, by_transformers(folder, prompt, map(render, batch)), atol=1e-3
    )


@pytest.mark.parametrize("prompt", ["", "so ", "a line\n"])
@pytest.mark.parametrize("budget", [5_000, 100_000])
def test_scores_survive_a_full_cache(prompt, budget, transformer_folder):
    lm, batch = cgmh.load_lm(transformer_folder, prompt=prompt, cache_bytes=budget), sentences()
    expected = by_transformers(transformer_folder, prompt, map(render, batch))
    for _ in range(2):
        np.testing.assert_allclose(lm.log_probs(batch), expected, atol=1e-3)
        assert budget / 2 < lm.cache.size <= budget


def test_a_full_cache_keeps_the_sentence_that_is_in_use(transformer_folder):
    lm = cgmh.load_lm(transformer_folder, cache_bytes=100_000)
    lm.score("be a cab")
    for words in sentences():
        lm.log_probs([words])
        before = lm.backend.network.tokens_forwarded
        lm.score("be a cab")
        assert lm.backend.network.tokens_forwarded == before
    lm.log_probs(sentences()[:5])
    assert lm.backend.network.tokens_forwarded > before


@pytest.mark.parametrize(
    "prompt", ["a be " * 300, "one\n\n" + "a be " * 100], ids=["whole", "last"]
)
def test_a_long_prompt_is_read_in_parts(prompt, transformer_folder):
    found = cgmh.load_lm(transformer_folder, prompt=prompt).score("a cab")
    assert [found] == pytest.approx(
        by_transformers(transformer_folder, prompt, ["a cab"]), abs=1e-3
    )


def test_only_new_tokens_go_through_the_model(transformer_folder):
    lm = cgmh.load_lm(transformer_folder, prompt="a long prompt")
    lm.score("a be a be")
    before = lm.backend.network.tokens_forwarded
    lm.log_probs([("a", "be", "a", "a"), ("a", "be", "a", "be"), ("a", "be", "a", "a", "be")])
    assert lm.backend.network.tokens_forwarded - before == 2


def test_an_interrupted_pass_leaves_no_wrong_score(transformer_folder, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    lm = cgmh.load_lm(transformer_folder)
    lm.score("a")
    with monkeypatch.context() as patch:
        patch.setattr(lm.backend.network, "logits", interrupt)
        with pytest.raises(KeyboardInterrupt):
            lm.score("a cab")
    assert lm.score("a cab") == pytest.approx(
        by_transformers(transformer_folder, "", ["a cab"])[0], abs=1e-3
    )


@pytest.mark.parametrize("architecture", ["llama", "bloom"])
def test_next_words_agree_with_whole_scores(architecture, make_transformer):
    lm, lexicon, batch = cgmh.load_lm(make_transformer(architecture)), Lexicon(WORDS), sentences(8)
    next_words = lm.next_words(lexicon)
    totals, rows = next_words(batch)
    np.testing.assert_allclose(totals + rows[:, 0], lm.log_probs(batch), atol=1e-4)
    for word in ("be", ","):
        longer, _ = next_words([(*words, word) for words in batch])
        np.testing.assert_allclose(totals + rows[:, lexicon.ids[word]], longer, atol=1e-4)


def test_a_special_token_in_text_is_only_text(transformer_folder):
    lm = cgmh.load_lm(transformer_folder)
    assert lm.score("a <end>") == pytest.approx(lm.score("a <and>"), abs=5)


def test_text_past_the_context_is_refused(make_transformer):
    lm = cgmh.load_lm(make_transformer("gpt2", n_positions=32), prompt="x" * 25)
    with pytest.raises(cgmh.InputError, match="room for 6 tokens"):
        lm.score("too long to fit")


@pytest.mark.parametrize("damage", ["model.safetensors", "config.json", "tokenizer.json"])
@pytest.mark.parametrize("how", ["cut", "gone"])
def test_a_damaged_folder_gets_one_line(damage, how, transformer_folder, tmp_path):
    file = shutil.copytree(transformer_folder, tmp_path / "model") / damage
    file.unlink() if how == "gone" else file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(cgmh.ModelError, match="cannot read") as caught:
        cgmh.load_lm(file.parent)
    assert "\n" not in str(caught.value)


@pytest.mark.pretrained
@pytest.mark.parametrize("name", ["HuggingFaceTB/SmolLM2-135M", "distilbert/distilgpt2"])
def test_real_models_score_as_in_transformers(name):
    lm = cgmh.load_lm(name)
    assert lm.backend.tree_reach > 1000
    assert {"storm", "The", "."} <= set(lm.words)
    texts = ["Okonkwo paid $4.50 in São Paulo.", "Okonkwo paid, and left.", "The storm hit town."]
    plain = loaded(name)
    for prompt in ("", "News.\n\nToday: "):
        found = lm.with_prompt(prompt).log_probs([lm.split(text) for text in texts])
        np.testing.assert_allclose(found, by_transformers(plain, prompt, texts), atol=1e-3)


def test_a_masked_model_is_refused(tmp_path):
    transformers.RobertaConfig(architectures=["RobertaForMaskedLM"]).save_pretrained(tmp_path)
    with pytest.raises(cgmh.ModelError, match="is a masked model"):
        cgmh.load_lm(tmp_path)


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [
        ("bert", {"intermediate_size": 64}),
        ("llama", {"is_causal": False}),
        ("gemma3_text", {"use_bidirectional_attention": True, "intermediate_size": 64}),
    ],
)
def test_attention_in_both_directions_is_refused(architecture, settings, make_transformer):
    folder = make_transformer(architecture, **settings)
    for load in (
        cgmh.load_lm,
        lambda folder: cgmh.decode(lm=cgmh.TransformerModel(*loaded(folder))),
    ):
        with pytest.raises(cgmh.ModelError, match="attends in both directions"):
            load(folder)


def test_longrope_is_right_on_either_side_of_its_switch_and_refused_across_it(make_transformer):
    rope = {"rope_type": "longrope", "rope_theta": 100.0, "original_max_position_embeddings": 12}
    rope |= {"short_factor": [1.0] * 4, "long_factor": [8.0] * 4, "factor": 8.0}
    folder = make_transformer(rope_parameters=rope, max_position_embeddings=96)
    lm, texts = cgmh.load_lm(folder), ["a", "a be a be a be a be"]
    for prompt in ("so ", "a prompt that is past the switch "):
        found = lm.with_prompt(prompt).log_probs([*map(lm.split, texts)])
        np.testing.assert_allclose(found, by_transformers(folder, prompt, texts), atol=1e-3)
    with pytest.raises(cgmh.InputError, match="room for 11 tokens"):
        lm.score("a sentence that crosses it")
    with pytest.raises(cgmh.InputError, match="room for 10 tokens"):
        cgmh.decode("so", lm=lm, max_tokens=11)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize(
    ("architecture", "settings", "fast"),
    [("llama", {}, True), ("gpt2", {}, True), ("granite", {"logits_scaling": 1.1}, False)],
)
def test_sixteen_bits_score_as_in_transformers(
    dtype, architecture, settings, fast, make_transformer
):
    folder, batch = make_transformer(architecture, **settings), sentences(10)
    lm = cgmh.load_lm(folder, dtype=dtype)
    assert lm.backend.network.head.weight.dtype == getattr(torch, dtype)
    assert bool(lm.backend.tree_reach) == fast
    expected = by_transformers(loaded(folder, dtype), "", map(render, batch))
    np.testing.assert_allclose(lm.log_probs(batch), expected, rtol=2e-3)


def test_an_encoder_decoder_model_scores_sentences_after_its_source(translator_folder):
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(translator_folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(translator_folder)
    lm, batch = cgmh.load_lm(translator_folder, prompt="be a cab"), sentences(6)

    def decoder(ids):
        return model(torch.tensor([tokenizer.encode("be a cab")]), decoder_input_ids=ids)

    ends = [0, *tokenizer.encode("\n")]
    expected = [one_pass(decoder, [1], tokenizer.encode(render(words)), ends) for words in batch]
    np.testing.assert_allclose(lm.log_probs(batch), expected, atol=1e-3)
    run = cgmh.sample(cgmh.Target(lm, cgmh.Length(1, 3)), "a be", steps=3, warmup=0, seed=0)
    assert len(run.texts()[0]) == 3


def test_each_end_token_of_the_generation_settings_ends_a_sentence(make_transformer):
    folder = make_transformer(eos_token_id=[0, 7, 9])
    (model, tokenizer), lm = loaded(folder), cgmh.load_lm(folder)
    expected = one_pass(model, [0], tokenizer.encode("a be"), [0, 7, 9, *tokenizer.encode("\n")])
    assert lm.score("a be") == pytest.approx(expected, abs=1e-4)
    assert cgmh.load_token_model(lm).ends == (0, 7, 9)
