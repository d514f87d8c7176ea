"""The models that users bring: loaded already, adapted, quantised, or with code of their own."""

import json
import shutil
import sys
import warnings

import numpy as np
import peft
import pytest
import torch
import transformers
from conftest import TINY
from test_causal import by_transformers, loaded
from torch.utils._python_dispatch import TorchDispatchMode

import cgmh
from cgmh.cli.main import main
from cgmh.lm.transformers import llama
from cgmh.text.lexicon import Lexicon

pytestmark = pytest.mark.filterwarnings("ignore:.*slow scorer", "ignore::UserWarning:peft")

TEXTS = ["a be cab.", "be a", "a be, a"]
SLOW = {"logits_scaling": 4.0, "max_position_embeddings": 64}
COMMANDS = [[name, "a"] for name in ("keywords", "correct", "paraphrase", "summarize", "decode")]


def scores(lm):
    return lm.log_probs([*map(lm.split, TEXTS)])


def configured(folder, copy, name="config.json", **settings):
    shutil.copytree(folder, copy, dirs_exist_ok=True)
    (copy / name).write_text(json.dumps(json.loads((copy / name).read_text()) | settings))
    return copy


def test_every_model_has_both_views(transformer_folder, translator_folder):
    for source in (TINY, transformer_folder, translator_folder):
        lm = cgmh.load_lm(source)
        assert cgmh.load_token_model(lm) is lm
        assert isinstance(lm, cgmh.LanguageModel)
        assert type(cgmh.load_token_model(source)) is type(lm)


def test_a_loaded_model_is_used_and_not_changed(make_transformer):
    model, tokenizer = loaded(make_transformer(attention_dropout=0.5))
    expected, modules = by_transformers((model, tokenizer), "so ", TEXTS), [*model.modules()]
    lm = cgmh.load_lm(model.train(), tokenizer=tokenizer, prompt="so")
    np.testing.assert_allclose(scores(lm), expected, atol=1e-3)
    assert lm.backend.tree_reach
    assert [*model.modules()] == modules
    assert all(module.training for module in modules)
    assert "cab" in cgmh.keywords_to_sentence(["cab"], lm=lm, steps=1, seed=0).text.lower()


def test_a_loaded_model_s_revision_follows_its_weights(transformer_folder):
    first, (model, tokenizer) = loaded(transformer_folder)[0], loaded(transformer_folder)
    before = cgmh.load_lm(model, tokenizer=tokenizer).revision
    assert cgmh.load_lm(first, tokenizer=tokenizer).revision == before
    model.model.norm.weight.data *= 2
    assert cgmh.load_lm(model, tokenizer=tokenizer).revision != before


def test_wrong_arguments(transformer_folder):
    model, tokenizer = loaded(transformer_folder)
    for source, options, message in [
        (model, {}, "needs its tokenizer"),
        (model, {"tokenizer": "gpt2"}, "no tokenizer"),
        (model, {"tokenizer": tokenizer, "dtype": torch.bfloat16}, r"model\.to"),
        (transformer_folder, {"tokenizer": tokenizer}, "leave it out"),
        (transformer_folder, {"dtype": "int3"}, "dtype must be one of"),
        (model, {"tokenizer": tokenizer, "dtype": "int8"}, "give its name or its folder"),
        (transformer_folder, {"chat_template_kwargs": ["a"]}, "chat_template_kwargs"),
        (transformer_folder, {"chat_template_kwargs": {"date": "soon"}}, "soon"),
        (transformer_folder, {"chat_template_kwargs": {"messages": []}}, "cgmh sets messages"),
        (transformer_folder, {"trust_remote_code": "no"}, "True or False"),
        (transformer_folder, {"cache_bytes": -1}, "cache_bytes"),
        (3, {}, "no model"),
    ]:
        with pytest.raises(cgmh.InputError, match=message):
            cgmh.load_lm(source, **options)


def adapted(folder, targets=("q_proj", "down_proj"), **settings):
    model, tokenizer = loaded(folder)
    torch.manual_seed(1)
    config = peft.LoraConfig(target_modules=[*targets], init_lora_weights=False, **settings)
    return peft.get_peft_model(model, config).eval(), tokenizer


@pytest.mark.parametrize(
    ("beside", "targets", "settings"),
    [
        ([], ["q_proj", "down_proj"], {}),
        ([], ["lm_head"], {}),
        ([], ["v_proj"], {"use_dora": True, "modules_to_save": ["norm"]}),
        (["config.json", "token*"], ["q_proj"], {}),
        (["*"], ["q_proj", "down_proj"], {}),
        ([], ["q_proj", "down_proj"], {"layer_replication": [(0, 2), (0, 2)]}),
        (["*"], ["q_proj", "down_proj"], {"layer_replication": [(0, 2), (1, 2)]}),
        ([], ["q_proj", "down_proj"], {"lora_bias": True}),
        (["*"], ["q_proj", "down_proj"], {"lora_bias": True}),
    ],
    ids=[
        *("alone", "a tied head", "more than LoRA", "with a configuration", "with the weights"),
        *("replicated", "replicated, with the weights", "a bias", "a bias, with the weights"),
    ],
)
def test_a_lora_adapter_is_applied(beside, targets, settings, make_transformer, tmp_path):
    base = make_transformer(tie_word_embeddings=True)
    model, tokenizer = adapted(base, targets, **settings)
    model.save_pretrained(tmp_path)
    for file in (file for pattern in beside for file in base.glob(pattern)):
        shutil.copy(file, tmp_path)
    expected, plain = by_transformers((model, tokenizer), "", TEXTS), cgmh.load_lm(base)
    assert np.abs(scores(plain) - expected).max() > 0.05
    for lm in (cgmh.load_lm(tmp_path), cgmh.load_lm(model, tokenizer=tokenizer)):
        np.testing.assert_allclose(scores(lm), expected, atol=1e-3)
        assert lm.revision != plain.revision


def test_adapters_that_cannot_be_applied(make_transformer, transformer_folder, tmp_path):
    adapted(transformer_folder)[0].save_pretrained(adapter := tmp_path / "adapter")
    for base, message in [
        (None, "does not say which model"),
        (str(tmp_path / "gone"), "adapter for the model .*gone, and there is no model"),
        (str(make_transformer(num_hidden_layers=3)), "does not fit"),
        (str(make_transformer("gpt2")), "does not fit"),
    ]:
        copy = configured(
            adapter, tmp_path / "copy", "adapter_config.json", base_model_name_or_path=base
        )
        with pytest.raises(cgmh.ModelError, match=message):
            cgmh.load_lm(copy)
    config = peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    peft.get_peft_model(loaded(transformer_folder)[0], config).save_pretrained(tmp_path / "tuned")
    with pytest.raises(cgmh.ModelError, match="virtual tokens"):
        cgmh.load_lm(tmp_path / "tuned")


def test_an_activated_lora_is_refused_however_it_comes(transformer_folder, tmp_path):
    model, tokenizer = adapted(
        transformer_folder, task_type="CAUSAL_LM", alora_invocation_tokens=[5]
    )
    model.save_pretrained(alone := tmp_path / "alone")
    model.save_pretrained(beside := shutil.copytree(transformer_folder, tmp_path / "beside"))
    for source, options in [(alone, {}), (beside, {}), (model, {"tokenizer": tokenizer})]:
        with pytest.raises(cgmh.ModelError, match="aLoRA"):
            cgmh.load_lm(source, **options)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"quant_method": "bitsandbytes", "load_in_4bit": True}, "pip install.*bitsandbytes"),
        ({"quant_method": "gptq", "bits": 4}, "quantised with gptq.*(optimum|gptqmodel)"),
        ({"quant_method": "awq", "bits": 4}, "quantised with awq.*install"),
    ],
)
def test_a_quantised_model_names_what_it_needs(settings, message, transformer_folder, tmp_path):
    with pytest.raises(cgmh.ModelError, match=message) as caught:
        cgmh.load_lm(configured(transformer_folder, tmp_path, quantization_config=settings))
    assert "delete" not in str(caught.value)
    assert "\n" not in str(caught.value)


OWN_CODE = """
import pathlib, transformers
pathlib.Path({mark!r}).touch()
class Config(transformers.LlamaConfig):
    model_type = "homemade"
class Model(transformers.LlamaForCausalLM):
    config_class = Config
"""


def test_a_model_s_own_code_runs_only_when_asked(transformer_folder, tmp_path, monkeypatch, capsys):
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    folder = configured(transformer_folder, tmp_path / "m", model_type="homemade", auto_map=classes)
    (folder / "own.py").write_text(OWN_CODE.format(mark=str(mark := tmp_path / "ran")))
    monkeypatch.setattr("builtins.input", lambda *_: pytest.fail("it waited for a key"))
    monkeypatch.setattr(transformers.dynamic_module_utils, "HF_MODULES_CACHE", str(tmp_path / "c"))
    assert main(["decode", "--lm", str(folder)]) == 2
    assert "--trust-remote-code" in capsys.readouterr().err
    assert not mark.exists()
    assert main(["decode", "--lm", str(folder), "--trust-remote-code", "--max-tokens", "1"]) == 0
    assert mark.exists()
    found = scores(cgmh.load_lm(folder, trust_remote_code=True))
    np.testing.assert_allclose(found, by_transformers(transformer_folder, "", TEXTS), atol=1e-3)


def test_an_unknown_architecture_is_not_called_damaged(transformer_folder, tmp_path):
    with pytest.raises(cgmh.ModelError, match="does not know the architecture"):
        cgmh.load_lm(configured(transformer_folder, tmp_path, model_type="of_next_year"))


def test_gguf_names_the_extra_that_it_needs(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "llama_cpp", None)
    for name in ("model.gguf", "sha256-0a1b"):
        (tmp_path / name).write_bytes(b"GGUF\x03\0\0\0")
    for source in (tmp_path / "model.gguf", tmp_path / "sha256-0a1b", tmp_path, "some/model-GGUF"):
        with pytest.raises(cgmh.ModelError, match=r"GGUF format.*cgmh\[gguf\]"):
            cgmh.load_lm(source)


class NoFloat64(TorchDispatchMode):
    """As on Apple's GPUs."""

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **kwargs or {})
        if getattr(result, "dtype", None) == torch.float64:
            raise TypeError(f"{operator} made float64")
        return result


@pytest.mark.parametrize(
    ("architecture", "settings"), [("llama", {}), ("gpt2", {}), ("granite", SLOW)]
)
def test_no_tensor_is_float64(architecture, settings, make_transformer):
    folder = make_transformer(architecture, **settings)
    with NoFloat64():
        lm = cgmh.load_lm(folder)
        found = scores(lm)
        lm.next_words(Lexicon(lm.words))([(), ("a", "be")])
        cgmh.decode("a", lm=lm, n=2, max_tokens=3)
        with pytest.raises(TypeError, match="float64"):
            torch.ones(1).double()
    assert bool(lm.backend.tree_reach) == (not settings)
    np.testing.assert_allclose(found, by_transformers(folder, "", TEXTS), atol=1e-3)


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
@pytest.mark.parametrize("device", ["cuda:99", "abacus"])
def test_an_absent_device_gets_one_line(command, device, transformer_folder, capsys):
    assert main([*command, "--lm", str(transformer_folder), "--device", device]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert f"cannot use the device '{device}'" in line


def too_much(*_, **__):
    return torch.empty(1 << 60, dtype=torch.uint8)


def full_gpu(*_, **__):
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB\nSee the docs")


@pytest.mark.parametrize("failure", [too_much, full_gpu])
@pytest.mark.parametrize("when", ["loading", "the first pass", "a later pass"])
@pytest.mark.parametrize("source", [["a"], ["--input", "rows.txt"]], ids=["one", "a file"])
def test_a_full_device_gets_one_line(
    failure, when, source, transformer_folder, monkeypatch, capsys, tmp_path
):
    def later(decoder, ids, *rest, decode=llama.decode):
        return (failure if len(ids) > 20 else decode)(decoder, ids, *rest)

    if when == "loading":
        monkeypatch.setattr(torch.nn.Module, "to", failure)
    else:
        monkeypatch.setattr(llama, "decode", later if when == "a later pass" else failure)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rows.txt").write_text("a\nbe\n")
    assert main(["keywords", *source, "--lm", str(transformer_folder)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "the device 'cpu' is out of memory" in line


def test_a_job_s_dtype_reaches_its_model_and_binds_a_resume(transformer_folder, tmp_path):
    options = {"lm": transformer_folder, "seed": 0, "steps": 1, "max_words": 4}
    lm = cgmh.load_lm(transformer_folder, dtype="bfloat16")
    expected = cgmh.keywords_to_sentence(["cab"], **options | {"lm": lm}).sentences[0].log_density
    cgmh.write_batch(
        "keywords", ["cab"], output := tmp_path / "o.jsonl", dtype="bfloat16", **options
    )
    assert json.loads(output.read_text())["sentences"][0]["log_density"] == expected
    with pytest.raises(cgmh.InputError, match="the model has changed"):
        cgmh.write_batch("keywords", ["cab"], output, resume=True, dtype="float32", **options)
    whole = output.read_text()
    output.write_text(whole[:9])
    cgmh.write_batch("keywords", ["cab"], output, resume=True, **options | {"lm": None})
    assert output.read_text() == whole
    with pytest.raises(cgmh.InputError, match="loaded already"):
        next(cgmh.run_batch("keywords", ["cab"], lm=lm, dtype="float32"))


def test_the_command_says_once_that_a_model_is_slow(make_transformer, tmp_path, capsys):
    (rows := tmp_path / "rows.txt").write_text("a\nbe\n")
    options = ["--lm", str(make_transformer("granite", **SLOW)), "--max-words", "4", "--steps", "1"]
    capsys.readouterr()
    warnings.filterwarnings("always", ".*slow scorer")
    assert main(["keywords", "--input", str(rows), "--seed", "0", *options]) == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("cgmh: warning:")
    assert "slow scorer" in line


@pytest.mark.pretrained
def test_the_end_of_a_long_source_counts():
    opening, sentence = "The committee met to discuss the budget. " * 40, ("Penguins", "dive", ".")
    about, other = (
        cgmh.Similarity(opening + ending * 40).score(sentence)
        for ending in ("Penguins dive for fish. ", "Bakers knead the dough. ")
    )
    assert about > other + 0.2
    with pytest.raises(cgmh.InputError, match="reads 2048 tokens"):
        cgmh.Entailment(opening * 7).score(sentence)
