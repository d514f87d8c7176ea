"""GGUF files from llama.cpp's converter, against transformers. scripts/test-gguf runs these."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import CHAT_MODEL, process
from test_causal import loaded
from test_hub import NAME, folder, hub  # noqa: F401

import cgmh

ASKED = [{"role": "user", "content": "What is the capital of France?"}]
TEXTS = ["The capital of France is Paris.", "Okonkwo paid $4.50 in São Paulo.", "猫 🙂 <|im_end|>"]


@pytest.fixture(scope="module")
def random_file(to_gguf, convertible_folder):
    return to_gguf(convertible_folder)


@pytest.mark.parametrize(("kind", "most"), [("f32", 0.001), ("q8_0", 0.05)])
def test_a_real_model_scores_and_chats_as_under_transformers(kind, most, to_gguf):
    ours, theirs = cgmh.load_lm(to_gguf(CHAT_MODEL, kind)), cgmh.load_lm(CHAT_MODEL)
    assert ours.backend.token_bytes == theirs.backend.token_bytes
    assert ours.words == theirs.words
    for prompt in ("", "News.\n\n", ASKED):
        found, expected = (
            lm.with_prompt(prompt).log_probs([*map(lm.split, TEXTS)]) for lm in (ours, theirs)
        )
        np.testing.assert_allclose(found, expected, rtol=most, atol=10 * most)
    assert cgmh.decode(ASKED, lm=ours, method="beam", stop=".").text == TEXTS[0]


def test_the_command_writes_under_a_real_model_and_resumes(to_gguf, command):
    job = "keywords", "storm", "town", "--lm", to_gguf(CHAT_MODEL, "q8_0"), "--seed", 0
    status, out, err = command(*job, "--save-run", "run.nc")
    assert (status, err, "storm" in out.lower(), "town" in out.lower()) == (0, "", True, True)
    assert command("resume", "run.nc", "--steps", 1)[::2] == (0, "")


def test_a_row_s_answer_does_not_depend_on_the_rows_before_it(to_gguf, command):
    Path("in.txt").write_text("storm, town\ndog, ball\n")
    job = "keywords", "--input", "in.txt", "--output", "out.jsonl", "--max-words", 6, "--seed", 0
    job += "--lm", to_gguf(CHAT_MODEL, "q8_0")
    command(*job)
    whole = Path("out.jsonl").read_text()
    Path("out.jsonl").write_text(whole[:-9])
    assert command(*job, "--resume")[::2] == (0, "")
    assert Path("out.jsonl").read_text() == whole
    assert "ball" in json.loads(whole.splitlines()[1])["text"]


def test_prefixes_share_the_cache(random_file):
    lm = cgmh.load_lm(random_file, prompt="Some examples.\n\nA long prompt:")
    context = lm.backend.context

    def read(work):
        before = context.tokens_forwarded
        work()
        return context.tokens_forwarded - before

    lm.score("a be a be")
    assert read(lambda: lm.log_probs([("a", "be", "a", "a"), ("a", "be", "a", "a", "be")])) == 2
    assert read(lambda: lm.with_prompt("Some examples.\n\nSo").score("a")) == 4
    cgmh.decode("a", lm=lm, max_tokens=1)
    prompt = read(lambda: cgmh.decode("a", lm=lm, max_tokens=1))
    assert read(lambda: cgmh.decode("a", lm=lm, n=100, max_tokens=5, seed=0)) == prompt + 400


@pytest.mark.parametrize("budget", [0, 1 << 28], ids=["few cells", "many"])
def test_rows_are_right_when_sequences_and_cells_run_out(budget, random_file, convertible_folder):
    lm, (model, _) = cgmh.load_lm(random_file, cache_bytes=budget), loaded(convertible_folder)
    rng, prompt, known = random.Random(0), (0, *range(500, 700)), [()]
    scorer = lm.backend.scorer(prompt, lm.cache)
    for count in (1, 5, 400, 70, 1, 300):
        stems = (own[: rng.randint(0, len(own))] for own in rng.choices(known, k=count))
        batch = [(*own, *rng.choices(range(100, 104), k=rng.randrange(8))) for own in stems]
        rows, known = scorer.step(batch), known + batch
        for place in rng.sample(range(count), min(count, 20)):
            with torch.inference_mode():
                logits = model(torch.tensor([[*prompt, *batch[place]]]), logits_to_keep=1).logits
            np.testing.assert_allclose(rows[place], logits[0, 0].log_softmax(-1), atol=0.02)


def test_an_interrupted_pass_leaves_no_wrong_score(random_file, monkeypatch):
    def interrupt():
        if next(passes) == 1:
            raise KeyboardInterrupt

    lm, text, passes = cgmh.load_lm(random_file), "a be " * 100, iter(range(99))
    expected = lm.with_fresh_cache().score(text)
    lm.score("a")
    monkeypatch.setattr("cgmh.lm.gguf.context.check_time", interrupt)
    with pytest.raises(KeyboardInterrupt):
        lm.backend.next_log_probs((0,), [tuple(lm.backend.tokenize(text))])
    assert lm.score(text) == pytest.approx(expected, abs=0.05)


def test_a_file_is_found_in_a_folder_by_its_bytes_or_on_the_hub(random_file, tmp_path, hub):  # noqa: F811
    (own := tmp_path / "own").mkdir()
    shutil.copy(random_file, own / "a.gguf")
    hub.files["q.gguf"] = random_file.read_bytes()
    sources = own, shutil.copy(random_file, tmp_path / "sha256-0a1b"), f"{NAME}/q.gguf"
    assert {cgmh.load_lm(source).revision for source in sources} == {
        cgmh.load_lm(random_file).revision
    }
    shutil.copy(random_file, own / "b.gguf")
    for source, message in [
        (own, "several GGUF models"),
        (f"{NAME}/absent.gguf", "the hub did not give it"),
        ("some/model-GGUF", "named with its file"),
        ("absent.gguf", "there is no file"),
    ]:
        with pytest.raises(cgmh.ModelError, match=message):
            cgmh.load_lm(source)


@pytest.mark.parametrize("size", [0, 8, 5000, -1000])
def test_a_damaged_file_gets_one_line(size, random_file, command):
    Path("cut.gguf").write_bytes(random_file.read_bytes()[:size])
    status, _, err = command("decode", "a", "--lm", "cut.gguf")
    assert (status, err.count("\n"), "fetch it again" in err) == (2, 1, True)


def test_a_recurrent_model_is_refused(to_gguf, make_transformer, convertible_folder):
    mamba = make_transformer("mamba", tokenizer=loaded(convertible_folder)[1])
    with pytest.raises(cgmh.ModelError, match="recurrent layers"):
        cgmh.load_lm(to_gguf(mamba))


def test_it_needs_no_torch_and_prints_nothing(random_file):
    script = f"import cgmh, sys; cgmh.decode({ASKED}, lm={str(random_file)!r}, max_tokens=2)\n"
    done = process("-c", script + "print('torch' in sys.modules)")
    assert (done.stdout, done.stderr) == ("False\n", "")
