"""What users stored with the release at 79bf308 opens whole, and goes on.

tests/data/README.md says how each file was made. None may ever be written again.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, TINY

import cgmh
from cgmh.lm import load
from cgmh.lm.options import MEDIUM_MODEL, LoadOptions

STORED = ROOT / "tests" / "data" / "79bf308"
RUNS = json.loads((STORED / "runs.json").read_text("utf-8"))


def assert_begins_with(run, name):
    """The run has every draw of the stored one, with its score."""
    texts, scores = RUNS[name]["texts"], RUNS[name]["log_density"]
    assert [chain[: len(texts[0])] for chain in run.texts()] == texts
    np.testing.assert_allclose(run.log_density[:, : len(texts[0])], scores, atol=1e-4)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_opens_whole_and_is_saved_whole(name, tmp_path):
    stored, opened = RUNS[name], cgmh.load_run(STORED / name)
    opened.save(tmp_path / name)
    for run in (opened, cgmh.load_run(tmp_path / name)):
        assert_begins_with(run, name)
        assert run.log_density.shape == np.shape(stored["log_density"])
        assert run.starts == stored["starts"]
        assert run.acceptance_rate == pytest.approx(stored["acceptance_rate"])
        assert {key: run.settings[key] for key in stored["settings"]} == stored["settings"]
        assert run.summary().distinct == len({text for own in stored["texts"] for text in own})


@pytest.mark.parametrize(
    ("name", "model", "prompt"),
    [
        ("arpa.nc", "tiny", None),
        pytest.param(
            "transformer.nc", "pretrained", "The weather today:", marks=pytest.mark.pretrained
        ),
    ],
)
def test_a_run_goes_on(name, model, prompt, request):
    lm = request.getfixturevalue(model)
    lm = lm.with_prompt(prompt) if prompt else lm
    target = cgmh.Target(lm, cgmh.Keywords(["storm"]), cgmh.Length(4, 8))
    longer = cgmh.load_run(STORED / name).resume(target, steps=1)
    assert_begins_with(longer, name)
    assert longer.log_density.shape[1] == RUNS[name]["settings"]["steps"] + 1
    scores = [target.log_density(chain[-1]) for chain in longer.texts()]
    assert longer.log_density[:, -1] == pytest.approx(scores, abs=1e-3)


@pytest.mark.parametrize(
    "name", ["correct.nc", pytest.param("keywords.nc", marks=pytest.mark.pretrained)]
)
def test_a_run_of_a_job_whose_target_has_changed_keeps_its_draws(name, command):
    Path("models").symlink_to(TINY.parent)
    status, out, err = command("resume", STORED / name, "--steps", "1", "--save-run", "longer.nc")
    assert (status, err.count("\n"), "start again from their last texts" in err) == (0, 1, True)
    assert {"storm", "town"} <= {*out.replace(".", " ").split()}
    assert_begins_with((longer := cgmh.load_run("longer.nc")).earlier, name)
    assert longer.starts == [chain[-1] for chain in longer.earlier.texts()]
    assert longer.log_density.shape[1] == 1


@pytest.mark.pretrained
def test_a_run_whose_model_now_scores_differently_starts_again(tmp_path):
    old, lm = (
        cgmh.load_run(STORED / "instruct.nc"),
        load.resolve_lm(None, LoadOptions(default=MEDIUM_MODEL)),
    )
    for wrong in (
        cgmh.Target(lm, cgmh.Keywords(["storm"]), cgmh.Length(4, 8, bonus=1.0)),
        cgmh.Target(lm.with_prompt("So:"), cgmh.Keywords(["storm"]), cgmh.Length(4, 8)),
    ):
        with pytest.raises(cgmh.InputError, match="not the run's target"):
            old.resume(wrong)
    target = cgmh.Target(lm, cgmh.Keywords(["storm"]), cgmh.Length(4, 8))
    with pytest.warns(UserWarning, match="start again from their last texts"):
        old.resume(target, steps=2).save(tmp_path / "new.nc")
    new = cgmh.load_run(tmp_path / "new.nc").resume(target, steps=1)
    assert new.starts == [chain[-1] for chain in old.texts()]
    assert new.earlier.texts() == old.texts()
    assert (new.earlier.log_density == old.log_density).all()
    scores = [[*map(target.log_density, chain)] for chain in new.texts()]
    assert np.shape(scores) == (2, 3)
    np.testing.assert_allclose(new.log_density, scores, atol=1e-3)


def test_a_run_that_had_a_sentence_implied_starts_again_without(command):
    Path("models").symlink_to(TINY.parent)
    status, out, err = command("resume", STORED / "regex.nc", "--steps", 3, "--save-run", "new.nc")
    assert "start again from their last texts" in err
    old, new = cgmh.load_run(STORED / "regex.nc"), cgmh.load_run("new.nc")
    assert (status, "storm" in out) == (0, True)
    assert new.earlier.texts() == old.texts()
    assert new.starts == [chain[-1] for chain in old.texts()]


def test_a_chain_whose_text_a_rule_now_forbids_gets_a_new_start(tiny):
    """Its pattern had `\\W`, which used to match any letter outside ASCII."""
    old = cgmh.load_run(STORED / "ascii.nc")
    target = cgmh.Target(tiny, cgmh.Keywords(["é|storm"]), cgmh.Regex(r"\W+|A storm"))
    with pytest.warns(UserWarning, match="start again"):
        new = old.resume(target, kernel=cgmh.MoveSpan(), steps=2)
    assert (old.texts(), new.earlier.texts()) == ([["é", "é"]], [["é", "é"]])
    assert new.texts() == [["A storm", "A storm"]]


def test_a_file_job_of_decode_goes_on(command):
    shutil.copytree(STORED / "decode", ".", dirs_exist_ok=True)
    first, _ = Path("out.txt").read_text("utf-8").splitlines(keepends=True)
    Path("out.txt").write_text(first, "utf-8")
    call = "decode", "--input", "in.txt", "--output", "out.txt", "--lm", TINY, "--regex", ".*dog"
    assert command(*call, "--resume")[0] == 0
    kept, new = Path("out.txt").read_text("utf-8").splitlines(keepends=True)
    assert (kept, new[:4], new[-4:]) == (first, "Rain", "dog\n")


def test_a_file_job_on_rows_that_repeat_a_name_goes_on(command):
    shutil.copytree(STORED / "repeated", ".", dirs_exist_ok=True)
    begun = Path("out.jsonl").read_text("utf-8")
    call = "keywords", "--input", "in.jsonl", "--output", "out.jsonl", "--lm", TINY, "--steps", 1
    status, _, err = command(*call, "--resume")
    assert (status, err.count("to keep them, start again with --overwrite")) == (0, 1)
    whole = Path("out.jsonl").read_text("utf-8")
    assert whole.startswith(begun)
    assert [json.loads(row)["note"] for row in whole.splitlines()] == ["b", "d", "f"]


@pytest.mark.pretrained
def test_a_file_job_goes_on_under_its_own_model(pretrained, command, monkeypatch):
    """Though the default is now another. Its journal has only the commit, which the cache knows."""
    monkeypatch.setattr(load, "_kept", {})
    shutil.copytree(STORED / "file-job", ".", dirs_exist_ok=True)
    begun = Path("out.csv").read_bytes()
    assert command("keywords", "--input", "in.csv", "--output", "out.csv", "--resume")[0] == 0
    before, row, answer = Path("out.csv").read_bytes().partition(b'3,"dog, ball",6,')
    assert (before, bool(row)) == (begun, True)
    words = answer.decode().strip('".,\r\n').split()
    assert ({"dog", "ball"} <= {*words}, len(words) <= 6) == (True, True)


def test_a_file_job_that_dropped_fields_goes_on_and_says_so(command):
    shutil.copytree(STORED / "fed-back", ".", dirs_exist_ok=True)
    begun = Path("out.csv").read_text("utf-8")
    call = "correct", "--input", "in.jsonl", "--output", "out.csv", "--lm", TINY
    status, _, err = command(*call, "--resume")
    assert (status, err.count("to keep them, start again with --overwrite")) == (0, 1)
    last = json.loads(Path("in.jsonl").read_text().splitlines()[-1])
    assert Path("out.csv").read_text("utf-8") == f'{begun}"{last["source"]}","{last["text"]}",\n'
    assert command(*call, "--overwrite")[0] == 0
    assert "input_text" in Path("out.csv").read_text("utf-8")
