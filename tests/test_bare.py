"""A model that is read without transformers gives what transformers gives."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import safetensors.torch
import transformers
from conftest import CHAT_MODEL, byte_tokenizer
from test_causal import by_transformers

import cgmh
from cgmh.lm.disk_cache import SHIPPED
from cgmh.lm.options import SMALL_MODEL
from cgmh.lm.subword.vocabulary import Vocabulary
from cgmh.lm.transformers import bare, tokens
from cgmh.lm.transformers.bare_tokenizer import BareTokenizer, agree, settings_of

TEXTS = ["a be cab", "a be", "cab a " * 30 + "be"]
YARN = {"rope_type": "yarn", "factor": 4.0, "rope_theta": 100.0}
DYNAMIC = {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 100.0}


def is_bare(lm):
    return isinstance(lm.backend.network.model, bare.BareModel)


def scores(lm):
    return lm.log_probs([*map(lm.split, TEXTS)])


@pytest.mark.parametrize(
    ("architecture", "settings", "expected"),
    [
        ("llama", {}, True),
        ("llama", {"tie_word_embeddings": True, "attention_bias": True, "head_dim": 16}, True),
        ("llama", {"rope_parameters": YARN}, True),
        ("qwen2", {"rms_norm_eps": 0.01}, True),
        ("qwen3", {"head_dim": 16}, True),
        ("smollm3", {"no_rope_layer_interval": 2, "pad_token_id": 0}, True),
        ("mistral", {"sliding_window": None}, True),
        ("mistral", {}, False),
        ("llama", {"hidden_act": "gelu"}, False),
        ("llama", {"rope_parameters": DYNAMIC}, False),
    ],
)
def test_a_bare_model_scores_as_transformers_does(
    architecture, settings, expected, make_transformer
):
    folder = make_transformer(architecture, **settings)
    first, second = cgmh.load_lm(folder), cgmh.load_lm(folder)
    assert is_bare(first) == is_bare(second) == expected
    assert (scores(first) == scores(second)).all()
    np.testing.assert_allclose(scores(first), by_transformers(folder, "", TEXTS), atol=1e-3)


def test_a_later_load_does_not_import_transformers(transformer_folder):
    options = {"seed": 0, "max_words": 4, "steps": 1}
    expected = cgmh.keywords_to_sentence(["cab"], lm=transformer_folder, **options).text
    script = (
        f"import cgmh, sys; lm = cgmh.load_lm({str(transformer_folder)!r})\n"
        f"print(ascii(cgmh.keywords_to_sentence(['cab'], lm=lm, **{options}).text))\n"
        "print({'transformers', 'arviz', 'spacy'} & {*sys.modules})"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.splitlines() == [ascii(expected), "set()"]


def test_a_changed_folder_is_read_afresh(transformer_folder, tmp_path):
    folder = shutil.copytree(transformer_folder, tmp_path / "model")
    before, config = scores(cgmh.load_lm(folder)), folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"rms_norm_eps": 0.5}))
    after = scores(cgmh.load_lm(folder))
    assert not np.allclose(before, after, atol=1e-2)
    np.testing.assert_allclose(after, by_transformers(folder, "", TEXTS), atol=1e-3)


def test_weights_that_only_transformers_can_place_are_left_to_it(make_transformer):
    folder = make_transformer(tie_word_embeddings=True)
    expected, file = by_transformers(folder, "", TEXTS), folder / "model.safetensors"
    weights = safetensors.torch.load(file.read_bytes())
    renamed = {name.removeprefix("model."): tensor for name, tensor in weights.items()}
    safetensors.torch.save_file(renamed, file, {"format": "pt"})
    lm = cgmh.load_lm(folder)
    assert not is_bare(lm)
    np.testing.assert_allclose(scores(lm), expected, atol=1e-3)


@pytest.mark.parametrize("shard_size", ["1GB", "40kB"], ids=["one file", "an index"])
def test_a_stray_file_of_weights_is_not_read(shard_size, transformer_folder, tmp_path):
    model = transformers.AutoModelForCausalLM.from_pretrained(transformer_folder)
    model.save_pretrained(tmp_path, max_shard_size=shard_size)
    byte_tokenizer().save_pretrained(tmp_path)
    embeddings = model.model.embed_tokens.weight.detach().clone()
    embeddings[byte_tokenizer().encode(" be")] *= -5  # a token that the trial on loading lacks
    stray = {"model.embed_tokens.weight": embeddings}
    safetensors.torch.save_file(stray, tmp_path / "model_old.safetensors")
    lm = cgmh.load_lm(tmp_path)
    assert is_bare(lm)
    np.testing.assert_allclose(scores(lm), by_transformers(tmp_path, "", TEXTS), atol=1e-3)


def test_a_bare_model_that_scores_otherwise_is_not_used(make_transformer, monkeypatch):
    rotate = bare._Rotation.__call__
    monkeypatch.setattr(bare._Rotation, "__call__", lambda *own: rotate(*own)[::-1])
    assert not is_bare(cgmh.load_lm(make_transformer()))


def test_a_tokenizer_that_does_more_than_its_backend_is_told_apart():
    class Shouting(transformers.PreTrainedTokenizerFast):
        def _decode(self, *arguments, **options):
            return super()._decode(*arguments, **options).upper()

    tokenizer = byte_tokenizer()
    own = BareTokenizer(settings_of(tokenizer))
    assert agree(tokenizer, own)
    tokenizer.__class__ = Shouting
    assert not agree(tokenizer, own)


def test_each_tokenizer_has_its_own_tables_on_disk(make_transformer, monkeypatch, tmp_path):
    def tables(tokenizer):
        own = Vocabulary(cgmh.TransformerModel(model, tokenizer).backend)
        return own.whole_words, own.inner_pieces, own.line_breaks

    tokenizers = byte_tokenizer(), byte_tokenizer([("Ġ", "d")])
    model = transformers.AutoModelForCausalLM.from_pretrained(
        make_transformer(tokenizer=tokenizers[1])
    )
    expected = [*map(tables, tokenizers)]
    monkeypatch.setenv("CGMH_CACHE", str(tmp_path))
    monkeypatch.setattr(tokens, "_LARGE", 0)
    assert [*map(tables, tokenizers)] == expected
    monkeypatch.setattr(transformers.PreTrainedTokenizerFast, "batch_decode", None)
    assert [*map(tables, tokenizers)] == expected


def test_a_hook_on_your_own_model_is_still_called(transformer_folder):
    model = transformers.AutoModelForCausalLM.from_pretrained(transformer_folder)
    lm = cgmh.load_lm(model, tokenizer=byte_tokenizer())
    assert lm.backend.network.direct
    before = scores(lm)
    model.model.layers[0].mlp.register_forward_hook(lambda _, __, output: 9 * output)
    assert not np.allclose(scores(lm.with_fresh_cache()), before, atol=1e-2)


@pytest.mark.pretrained
@pytest.mark.parametrize("name", [SMALL_MODEL, CHAT_MODEL])
def test_models_with_the_default_tokenizer_share_the_shipped_bigram(name):
    """If this fails, run scripts/ship-bigram."""
    lm = cgmh.load_lm(name, device="cpu")
    units, before = lm.subwords(), lm.backend.network.tokens_forwarded
    classes, shares, table = units.bigram(())
    assert lm.backend.network.tokens_forwarded == before
    assert [np.load(path)["key"] for path in SHIPPED.iterdir()] == [units.tokenizer_key]
    np.testing.assert_allclose(table.sum(1), 1, atol=1e-5)
    the, of = (units.encode([("a", word)])[0][1] for word in ("the", "of"))
    assert table[classes[of], classes[the]] * shares[the] > 0.1


@pytest.mark.pretrained
def test_the_default_model_is_bare_and_tokenises_as_transformers_does(pretrained):
    whole = transformers.AutoTokenizer.from_pretrained(SMALL_MODEL)
    lm, rng = cgmh.load_lm(), np.random.default_rng(0)
    assert is_bare(lm)
    rows = rng.integers(len(whole), size=(300, 12)).tolist()
    texts = whole.batch_decode(rows)
    assert lm.backend.tokenizer.batch_decode(rows) == texts
    assert lm.backend.tokenizer(texts).input_ids == whole(texts).input_ids
