"""Weights in 8 bits, against transformers in float32."""

import random

import numpy as np
import pytest
import safetensors.torch
import torch
from conftest import process
from test_bare import YARN
from test_causal import by_transformers, loaded, sentences
from test_loading import adapted

import cgmh
from cgmh.lm.transformers import int8
from cgmh.lm.transformers.llama_graph import LlamaGraph
from cgmh.text.rendering import render

pytestmark = pytest.mark.filterwarnings("ignore:.*slow scorer", "ignore::UserWarning:peft")

WIDE = {"hidden_size": 96, "intermediate_size": 160}  # in several blocks, the last of them partial


def roughened(folder):
    """A new model's biases are 0 and its norms 1, which would hide their absence."""
    weights = safetensors.torch.load((file := folder / "model.safetensors").read_bytes())
    for tensor in (tensor for tensor in weights.values() if tensor.ndim == 1):
        tensor += 0.3 * torch.randn(tensor.shape, generator=torch.Generator().manual_seed(0))
    safetensors.torch.save_file(weights, file, {"format": "pt"})
    return folder


def assert_close(lm, reference, prompt="so "):
    """And to one score, whatever shares the batch: to its last bits, if the graph runs it."""
    batch, lm = sentences(12), lm.with_prompt(prompt)
    together, expected = lm.log_probs(batch), by_transformers(reference, prompt, map(render, batch))
    assert 1e-4 < np.abs(together / expected - 1).max() < 1e-2
    alone = [lm.with_fresh_cache().log_probs([words])[0] for words in batch]
    np.testing.assert_allclose(
        together, alone, atol=2e-5 if lm.backend.network.graph else 2e-3, rtol=0
    )


@pytest.mark.parametrize(
    ("architecture", "settings", "graph"),
    [
        ("llama", WIDE | {"num_key_value_heads": 4, "tie_word_embeddings": True}, True),
        ("llama", WIDE | {"attention_bias": True, "mlp_bias": True, "rope_parameters": YARN}, True),
        ("qwen2", WIDE, True),
        ("qwen3", WIDE | {"head_dim": 16}, True),
        ("smollm3", WIDE | {"no_rope_layer_interval": 2, "pad_token_id": 0}, True),
        ("mistral", {"sliding_window": 20}, False),
        ("gpt2", {}, False),
        ("granite", {"logits_scaling": 1.1}, False),
        ("mamba", {}, False),
    ],
)
def test_any_architecture_is_close_to_float32(architecture, settings, graph, make_transformer):
    folder = roughened(make_transformer(architecture, **settings))
    lm = cgmh.load_lm(folder, dtype="int8")
    assert (lm.dtype, bool(lm.backend.network.graph)) == ("int8", graph)
    assert_close(lm, folder)


def test_a_long_prompt_is_read_in_parts(transformer_folder):
    assert_close(cgmh.load_lm(transformer_folder, dtype="int8"), transformer_folder, "a be " * 150)


def test_an_encoder_decoder_model(translator_folder):
    plain, rounded = (
        cgmh.load_lm(translator_folder, prompt="be a cab", dtype=dtype).log_probs(sentences(6))
        for dtype in (None, "int8")
    )
    assert 1e-5 < np.abs(rounded / plain - 1).max() < 1e-2


def test_an_adapter_is_kept_beside_the_weights(transformer_folder, tmp_path):
    model, tokenizer = adapted(transformer_folder)
    model.save_pretrained(tmp_path)
    assert_close(cgmh.load_lm(tmp_path, dtype="int8"), (model, tokenizer))


def test_where_the_graph_would_mind_its_batch_it_is_not_used(
    make_transformer, monkeypatch, tmp_path
):
    def minding(graph, ids, *rest, run=LlamaGraph.__call__):
        hidden, parts = run(graph, ids, *rest)
        return hidden + 0.01 * (len(ids) % 2), parts

    monkeypatch.setenv("CGMH_CACHE", str(tmp_path))
    monkeypatch.setattr(LlamaGraph, "__call__", minding)
    lm = cgmh.load_lm(folder := make_transformer(), dtype="int8")
    assert not lm.backend.network.graph
    assert_close(lm, folder)


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_weights_are_quantised_once_and_again_if_damaged(
    architecture, make_transformer, monkeypatch, tmp_path
):
    def score():
        counted.clear()
        return cgmh.load_lm(folder, dtype="int8", prompt="so").score("a be"), bool(counted)

    monkeypatch.setenv("CGMH_CACHE", str(tmp_path))
    folder, counted, blocks = make_transformer(architecture), [], int8.Int8Linear.blocks
    monkeypatch.setattr(int8.Int8Linear, "blocks", lambda *own: counted.append(1) or blocks(*own))
    first, _ = score()
    assert score() == (first, False)
    for file in tmp_path.glob("*/weights"):
        file.unlink()
        file.write_bytes(b"cut")
    assert score() == (first, True)


def test_a_long_conversion_is_announced_once(make_transformer, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("CGMH_CACHE", str(tmp_path))
    monkeypatch.setattr(int8, "_SLOW_TO_CONVERT", 0)
    folder = make_transformer()
    for _ in range(2):
        cgmh.load_lm(folder, dtype="int8")
    assert capsys.readouterr().err.count("converting the model") == 1


def test_a_cache_that_cannot_be_written_is_named(transformer_folder, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CGMH_CACHE", str(tmp_path / "file" / "cache"))
    with (
        pytest.warns(UserWarning, match="CGMH_CACHE"),
        pytest.raises(cgmh.ModelError, match="CGMH_CACHE"),
    ):
        cgmh.load_lm(transformer_folder, dtype="int8")


def test_it_is_refused_on_a_gpu(transformer_folder, monkeypatch):
    monkeypatch.setattr("cgmh.lm.transformers.load.checked_device", torch.device)
    with pytest.raises(cgmh.InputError, match=r"only on the CPU.*bfloat16"):
        cgmh.load_lm(transformer_folder, dtype="int8", device="cuda")


def test_a_later_load_imports_neither_transformers_nor_onnx(transformer_folder):
    expected = cgmh.load_lm(transformer_folder, dtype="int8").score("a be")
    script = f"import cgmh, sys; lm = cgmh.load_lm({str(transformer_folder)!r}, dtype='int8')\n"
    done = process(
        "-c", script + "print(lm.score('a be'), {'transformers', 'onnx'} & {*sys.modules})"
    )
    assert done.stdout == f"{expected} set()\n"


@pytest.mark.pretrained
def test_a_real_model_diverges_little_and_keeps_one_score(pretrained):
    lm, (model, tokenizer) = cgmh.load_lm(pretrained.name, dtype="int8"), loaded(pretrained.name)
    texts = ["The storm hit the town at night.", "I don't know why Tom left.", "She paid $4.50."]
    divergences = []
    for tokens in tokenizer(texts).input_ids:
        with torch.inference_mode():
            exact = model(torch.tensor([[0, *tokens]])).logits[0].log_softmax(-1).numpy()
        rows = lm.backend.next_log_probs((0,), [(*tokens[:n],) for n in range(len(tokens) + 1)])
        divergences += [*(np.exp(exact) * (exact - rows)).sum(1)]
    assert 1e-4 < np.mean(divergences) < 0.01
    rng, words = random.Random(0), [word for text in texts for word in lm.split(text)]
    batch = [tuple(rng.choices(words, k=rng.randint(1, 12))) for _ in range(30)]
    alone = [lm.with_fresh_cache().log_probs([own])[0] for own in batch[:8]]
    np.testing.assert_allclose(lm.log_probs(batch)[:8], alone, atol=1e-4, rtol=0)
