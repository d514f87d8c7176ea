"""No output destroys a file, changes a user's value, or fails with a traceback."""

import json
import os
import shutil
from contextlib import redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import pytest
from conftest import TINY

import cgmh
from cgmh import outputs

ONE = ["keywords", "storm", "--steps", "1", "--lm", TINY]


@pytest.mark.parametrize("flag", ["--output", "--save-run", "--report"])
def test_a_file_that_a_job_is_writing_is_refused(flag, command):
    Path("p.csv").write_text("rows")
    Path("link.csv").symlink_to("p.csv")
    with outputs.locked("p.csv"):
        for name in ("p.csv", "link.csv"):
            status, _, err = command(*ONE, flag, name, "--overwrite")
            assert (status, "another job is writing" in err) == (2, True)
        with pytest.raises(cgmh.InputError, match="another job"), outputs.drafted("p.csv"):
            pass
    assert Path("p.csv").read_text() == "rows"


@pytest.mark.parametrize("flag", ["--output", "--save-run", "--report"])
def test_no_output_is_a_model(flag, command):
    shutil.copy(TINY, "m.arpa")
    Path("model").mkdir()
    Path("model/config.json").write_text("{}")
    for lm, output in [("m.arpa", "./m.arpa"), ("model", "model/config.json")]:
        status, _, err = command("keywords", "storm", "--lm", lm, flag, output, "--overwrite")
        assert (status, "is also the input" in err) == (2, True)
    with pytest.raises(cgmh.InputError, match="also the input"):
        cgmh.write_batch("keywords", ["a"], "m.arpa", lm=cgmh.load_lm("m.arpa"), overwrite=True)
    assert Path("m.arpa").read_bytes() == Path(TINY).read_bytes()


def test_one_answer_replaces_a_file_whole_or_not_at_all(command, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    Path("in.txt").write_text("dog\n")
    command("keywords", "--lm", TINY, "--steps", "1", "--input", "in.txt", "--output", "p.csv")
    os.chmod("p.csv", 0o600)
    old, files = Path("p.csv").read_bytes(), {*os.listdir()}
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        status, _, err = command(*ONE, "--output", "p.csv", "--overwrite")
    assert (status, "No space" in err) == (2, True)
    assert (Path("p.csv").read_bytes(), {*os.listdir()}) == (old, files)
    assert command(*ONE, "--output", "p.csv", "--overwrite")[0] == 0
    assert "storm" in Path("p.csv").read_text()
    assert os.stat("p.csv").st_mode & 0o777 == 0o600
    assert files - {*os.listdir()} == {".p.csv.resume"}


def test_kept_numbers_go_out_as_they_came(echo, tmp_path):
    kept = '"big": 1e400, "price": [1.10, {"a": -0.0}], "less": "-5", "sum": "-5+1"'
    (source := tmp_path / "in.jsonl").write_text(f'{{"source": "It ran.", {kept}}}\n')
    for name in ("out.jsonl", "out.csv"):
        cgmh.write_batch("correct", source, tmp_path / name, lm=echo)
    assert kept in (tmp_path / "out.jsonl").read_text()
    assert '1e400,"[1.10, {""a"": -0.0}]",-5,\'-5+1,' in (tmp_path / "out.csv").read_text()
    rows = [{"source": "It ran.", "gap": float("nan")}]
    cgmh.write_batch("correct", rows, tmp_path / "nan.jsonl", lm=echo)
    assert json.loads((tmp_path / "nan.jsonl").read_text())["gap"] is None


def test_an_error_escapes_what_a_terminal_would_obey(command):
    Path("in.csv").write_text("id,\x1b[2Jna\x9bme\n1,a\n", "utf-8")
    _, _, err = command("correct", "--input", "in.csv", "--lm", TINY)
    assert r"\x1b[2Jna\x9bme" in err
    with pytest.raises(cgmh.InputError, match=r"\\x1b\[2J"):
        cgmh.run_batch("correct", "in.csv")


@pytest.mark.parametrize("control", "\x1b\x07\x7f\x9b\u202e", ids=ascii)
@pytest.mark.parametrize(
    "call",
    ["keywords a{}b", "write --keyword a|b{}", "write --template {}_", "decode --keyword a{}"],
)
def test_a_control_character_in_the_words_of_an_answer_is_refused(call, control, command):
    status, out, err = command(*call.format(control).split(), "--lm", "./absent")
    assert (status, out, control in err) == (2, "", False)
    assert f"the control character U+{ord(control):04X}" in err


def test_a_control_character_fails_only_its_row_and_joiners_are_text(tiny):
    joined = "می\u200cروم"
    bad, good = cgmh.run_batch("keywords", ["a\x08", joined], lm=tiny, steps=1, seed=0)
    assert ("U+0008" in bad["error"], joined in good["text"]) == (True, True)


@pytest.mark.parametrize(
    "call", [["correct", "--input", "in.txt"], ["decode", "a\x1b[2J\x9b", "--max-tokens", "1"]]
)
def test_a_terminal_gets_escapes_and_a_pipe_the_text_itself(call, command, echo, monkeypatch):
    Path("in.txt").write_text("a\x1b[2J\x9b\n", "utf-8")
    assert command(*call, "--lm", TINY)[1].startswith("a\x1b[2J\x9b")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert command(*call, "--lm", TINY)[1].startswith(r"a\x1b[2J\x9b")


def test_a_terminal_gets_a_diff_s_colours(command, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    _, out, _ = command("correct", "A strom hit the town.", "--diff", "--lm", TINY)
    assert "\x1b[31m[-strom-]\x1b[0m\x1b[32m{+storm+}\x1b[0m" in out


@pytest.mark.parametrize("flag", ["--output", "--save-run", "--report", "--lm"])
def test_a_name_that_is_too_long_gets_one_line(flag, command):
    for name in ("x" * 300 + ".arpa", "./" + "x" * 300 + "/a"):
        status, _, err = command(*ONE, flag, name)
        assert (status, err.count("\n")) == (2, 1)


def test_the_longest_name_can_be_written(command):
    assert command(*ONE, "--output", "é" * 127)[0] == 0
    assert command("correct", "--input", "x" * 300, "--lm", TINY)[0] == 2


def test_jobs_with_the_longest_names_resume_apart(echo, tmp_path):
    for resume in (False, True):
        for end in "ab":
            output = tmp_path / ("é" * 127 + end)
            assert cgmh.write_batch("correct", [end], output, lm=echo, resume=resume) == (1, 0)
            assert output.read_text() == f"{end}\n"


def test_standard_output_may_not_be_the_input(command, echo):
    Path("in.txt").write_text("It ran.\n")
    with open("in.txt", "a") as file, redirect_stdout(file):
        status, _, err = command("correct", "--input", "in.txt", "--lm", "./absent")
    assert (status, "is also the input" in err) == (2, True)


def test_a_new_job_spares_its_output_s_hard_links(echo, tmp_path):
    cgmh.write_batch("correct", ["Old."], tmp_path / "a", lm=echo)
    for name in ("{}", ".{}.resume"):
        os.link(tmp_path / name.format("a"), tmp_path / name.format("b"))
    cgmh.write_batch("correct", ["New."], tmp_path / "b", lm=echo, overwrite=True)
    assert cgmh.write_batch("correct", ["Old."], tmp_path / "a", lm=echo, resume=True) == (1, 0)
    assert [(tmp_path / name).read_text() for name in "ab"] == ["Old.\n", "New.\n"]


@pytest.mark.parametrize("name", ["-", "folder/", "loop", "dangling", os.devnull])
def test_what_cannot_be_a_file_is_refused_before_any_work(name, command):
    Path("loop").symlink_to("loop")
    Path("dangling").symlink_to("no/file")
    job = "keywords", "storm", "--lm", "./absent", "--report", "r.html", "--save-run"
    for call in (job, ("train-ngram", "absent", "--output")):
        status, _, err = command(*call, name)
        assert (status, "absent" in err) == (2, False)
    assert sorted(os.listdir()) == ["dangling", "loop"]


def test_a_run_s_name_is_printed_whatever_is_in_it(command, monkeypatch):
    monkeypatch.setattr("cgmh.sampling.run.load_run", lambda _: SimpleNamespace(summary=str))
    assert command("report", "\udcff", "\x1b[2J")[1].split() == ["==", r"\udcff", "==", r"\x1b[2J"]


def test_a_negative_amount_is_no_formula(echo, tmp_path):
    cells = ["-", "-$5", "-5 €", "-1 234.5", "-2.5E-3", "-7%"]
    row = {"source": "It ran.", **{f"c{at}": cell for at, cell in enumerate(cells)}, "f": "-E1"}
    cgmh.write_batch("correct", [row], tmp_path / "out.csv", lm=echo)
    assert ",".join(["It ran.", *cells, "'-E1"]) in (tmp_path / "out.csv").read_text("utf-8")
