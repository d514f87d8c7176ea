"""Decoding with real kinds of model, against transformers and KenLM."""

import json
import math

import kenlm
import numpy as np
import pytest
import torch
import transformers
from conftest import TINY

import cgmh
from cgmh.cli.main import main
from cgmh.lm.ngram import kenlm_model

METHODS = ["stochastic", "beam", "diverse", "sample"]
T5 = "google-t5/t5-small"
SOURCE = "translate English to French: The storm closed the harbour for two days."


def reference(name):
    both = transformers.AutoConfig.from_pretrained(name).is_encoder_decoder
    loader = transformers.AutoModelForSeq2SeqLM if both else transformers.AutoModelForCausalLM
    model = loader.from_pretrained(name, dtype=torch.float32)
    return model, transformers.AutoTokenizer.from_pretrained(name)


@torch.inference_mode()
def log_prob(model, tokenizer, prompt, tokens, temperature):
    """From one pass over the whole sequence, with no cache."""
    ids, written = tokenizer(prompt, return_tensors="pt").input_ids, torch.tensor([tokens])
    if model.config.is_encoder_decoder:
        logits = model(ids, labels=written).logits[0]
    else:
        logits = model(torch.cat([ids, written], 1)).logits[0, ids.shape[1] - 1 : -1]
    return (logits / temperature).log_softmax(-1)[range(len(tokens)), tokens].sum().item()


def assert_same_beams(ours, model, tokenizer, prompt, k, penalty, length):
    inputs = tokenizer(prompt, return_tensors="pt").input_ids
    theirs = model.generate(
        inputs,
        num_beams=k,
        num_return_sequences=k,
        length_penalty=penalty,
        max_new_tokens=length,
        do_sample=False,
        output_scores=True,
        return_dict_in_generate=True,
    )
    rows = theirs.sequences[:, 1 if model.config.is_encoder_decoder else inputs.shape[1] :]
    lengths = (theirs.beam_indices >= 0).sum(-1)
    found = cgmh.decode(
        prompt, lm=ours, n=k, method="beam", length_penalty=penalty, max_tokens=length
    )
    expected = [tuple(row[:n].tolist()) for row, n in zip(rows, lengths, strict=True)]
    assert [s.tokens for s in found] == expected
    scores = [s.log_prob / len(s.tokens) ** penalty for s in found]
    np.testing.assert_allclose(scores, theirs.sequences_scores, atol=1e-3)
    return found


@pytest.mark.parametrize("kind", ["transformer_folder", "translator_folder"])
def test_beam_search_returns_what_transformers_does(kind, request):
    model, tokenizer = reference(request.getfixturevalue(kind))
    rng = np.random.default_rng(0)
    lengths = set()
    for trial in range(24):
        # Enough end tokens for a random model to finish at many lengths.
        ends = rng.choice(len(tokenizer), rng.integers(1, 60), replace=False)
        model.generation_config.eos_token_id = ends.tolist()
        ours = cgmh.TransformerModel(model, tokenizer)
        k, penalty = int(rng.integers(2, 7)), [0.0, 1.0, 2.0, -0.5][trial % 4]
        found = assert_same_beams(ours, model, tokenizer, f"a be {trial}", k, penalty, 8)
        lengths |= {(len(s.tokens), s.finished) for s in found}
    assert len(lengths) > 5


@pytest.mark.pretrained
@pytest.mark.parametrize(
    ("name", "prompt", "length"), [(T5, SOURCE, 30), ("HuggingFaceTB/SmolLM2-135M", "The cat", 6)]
)
def test_real_models_give_transformers_beams_and_scores(name, prompt, length, request):
    model, tokenizer = reference(name)
    ours = cgmh.load_token_model(name if name == T5 else request.getfixturevalue("pretrained"))
    for k, penalty in [(5, 0.0), (3, 1.0)]:
        found = assert_same_beams(ours, model, tokenizer, prompt, k, penalty, length)
    assert found.text.startswith("La tempête a fermé le port" if name == T5 else "The cat ")
    for s in cgmh.decode(prompt, lm=ours, n=3, temperature=0.7, max_tokens=length, seed=0):
        expected = log_prob(model, tokenizer, prompt, s.tokens, 0.7)
        assert s.log_prob == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [
        ("llama", {}),
        ("gpt2", {}),
        ("mistral", {"sliding_window": 3}),
        ("bloom", {}),
        ("mamba", {}),
        ("t5", {}),
    ],
)
def test_the_cache_follows_the_beams(architecture, settings, make_transformer, translator_folder):
    is_t5 = architecture == "t5"
    folder = translator_folder if is_t5 else make_transformer(architecture, **settings)
    ours, (model, tokenizer) = cgmh.load_token_model(folder), reference(folder)
    for method in METHODS:
        settings = {"n": 4, "method": method, "temperature": 0.3, "max_tokens": 5, "seed": 0}
        for s in cgmh.decode("a be", lm=ours, **settings):
            expected = log_prob(model, tokenizer, "a be", s.tokens, 0.3)
            assert s.log_prob == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kind", ["transformer_folder", "translator_folder"])
def test_a_step_reads_one_token_for_each_beam(kind, request):
    model, tokenizer = reference(request.getfixturevalue(kind))
    ours, counts = cgmh.TransformerModel(model, tokenizer), []
    cgmh.decode("a", lm=ours, max_tokens=1)  # the first call also tries the architecture
    model.get_decoder().embed_tokens.register_forward_hook(
        lambda _, inputs, __: counts.append(inputs[0].numel())
    )
    cgmh.decode("a be cab", lm=ours, n=4, max_tokens=5, seed=0)
    assert sum(counts[:-4]) == (len(tokenizer.encode("a be cab")) if ours.continues else 1)
    assert counts[-4:] == [4] * 4


def test_a_language_model_s_own_prompt_comes_first(transformer_folder):
    lm = cgmh.load_lm(transformer_folder, words=["a"])
    settings = {"n": 3, "max_tokens": 4, "seed": 0}
    within = cgmh.decode("be", lm=lm.with_prompt("so a"), **settings)
    whole = cgmh.decode("so a be", lm=transformer_folder, **settings)
    assert ["so a " + text for text in within.texts] == whole.texts
    assert len(cgmh.decode(lm=lm, **settings)) == 3


@pytest.mark.filterwarnings("ignore:.*slow scorer")
def test_wrong_models_and_prompts(make_transformer, translator_folder):
    short = cgmh.load_token_model(make_transformer(max_position_embeddings=8))
    assert len(cgmh.decode("a be", lm=short, method="beam").sequences[0].tokens) == 6
    model, tokenizer = reference(translator_folder)
    tokenizer.model_max_length = 3
    translator = cgmh.TransformerModel(model, tokenizer)
    for wrong, message in [
        (lambda: cgmh.decode("a be", lm=short, max_tokens=7), "room for 6 tokens"),
        (lambda: cgmh.decode("a be" * 9, lm=short), "room for 0 tokens"),
        (lambda: cgmh.decode(" ", lm=translator), "needs a text"),
        (lambda: cgmh.decode("a be a be", lm=translator), "reads 3 tokens"),
        (lambda: cgmh.decode("a", lm=model), "TransformerModel"),
        (lambda: cgmh.TransformerModel(model.encoder, tokenizer), "cannot generate"),
        (lambda: model.train() and cgmh.decode("a", lm=translator), r"model.eval\(\)"),
        (lambda: translator.score("a"), "encoder-decoder model needs a text"),
    ]:
        with pytest.raises(cgmh.CgmhError, match=message):
            wrong()


@pytest.mark.parametrize("backend", ["jax", "kenlm"])
@pytest.mark.parametrize("prompt", ["", "The dog", "The zebra "])
def test_an_ngram_model_s_words_have_kenlm_s_probabilities(backend, prompt, monkeypatch):
    monkeypatch.setattr(kenlm_model, "_RANKED_IN_CONTEXT", 5)  # a shortcut that it must not take
    lm, theirs = cgmh.load_lm(TINY, backend=backend), kenlm.Model(str(TINY))

    def chance(words):
        return 10 ** [*theirs.full_scores(" ".join(words), eos=False)][-1][0]

    for s in cgmh.decode(prompt, lm=lm, n=5, seed=0):
        assert s.text == prompt + s.continuation
        assert "  " not in s.text
        words = (*lm.split(s.text), "</s>")
        expected = sum(
            math.log(chance(words[: at + 1]) / (1 - chance([*words[:at], "<unk>"])))
            for at in range(len(prompt.split()), len(words))
        )
        assert s.log_prob == pytest.approx(expected, abs=1e-3)


def command(capsys, *arguments):
    status = main(["decode", "--lm", str(TINY), *arguments])
    return status, *capsys.readouterr()


@pytest.mark.parametrize("method", METHODS)
def test_the_command_prints_what_python_returns(method, capsys, tiny):
    status, out, _ = command(capsys, "The", "-n", "3", "dog", "--method", method, "--seed", "1")
    assert status == 0
    assert out.splitlines() == cgmh.decode("The dog", lm=tiny, n=3, method=method, seed=1).texts


def test_json_for_a_sample_of_everything(capsys, tiny):
    _, out, err = command(capsys, "-k", "1000", "--max-tokens", "1", "--json")
    row = json.loads(out, parse_constant=pytest.fail)
    assert sum(math.exp(s["log_prob"]) for s in row["sequences"]) == pytest.approx(1, abs=1e-5)
    assert f"found only {len(tiny.words) + 1} distinct" in err


def test_a_text_keeps_its_white_space_and_is_set_apart(capsys, tiny, tmp_path):
    texts = cgmh.decode("The\n  dog", lm=tiny, n=2, seed=0).texts
    assert (
        command(capsys, "The\n  dog", "-n", "2", "--seed", "0")[1] == "\n---\n".join(texts) + "\n"
    )
    (rows := tmp_path / "in.jsonl").write_text(json.dumps({"prompt": "The\n  dog"}))
    lines = command(capsys, "--input", str(rows), "-n", "2", "--seed", "0")[1].splitlines()
    assert lines == [text.replace("\n", r"\n") for text in texts]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["-n", "0"], "at least 1"), (["--temperature", "nan"], "temperature"), (["\udcff"], "UTF-8")],
)
def test_a_wrong_command_is_refused_before_a_model_is_loaded(arguments, message, capsys):
    status, out, err = command(capsys, *arguments, "--lm", "./nowhere")
    assert (status, out) == (2, "")
    assert message in err
