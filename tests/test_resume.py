"""However a job is stopped, going on with it gives the file of a job that never was."""

import gzip
import json
import random
import resource
import shutil
import signal
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from conftest import ROOT, TINY

import cgmh
from cgmh.tasks import jobs

ROWS = [{"source": text, "id": at} for at, text in enumerate(["é", "two\nlines", 5, "", "b", "b"])]
CALL = ["correct", "--lm", TINY, "--input", "in.txt", "--output", "out.txt"]


def journal_of(output):
    return output.with_name(f".{output.name}.resume")


def files():
    return {file.name: file.read_bytes() for file in Path().iterdir()}


@pytest.mark.parametrize("name", ["out.txt", "out.jsonl", "out.csv", "out.jsonl.gz"])
def test_a_job_cut_off_at_any_byte(name, echo, tmp_path):
    output = tmp_path / name
    cgmh.write_batch("correct", ROWS, output, lm=echo)
    whole, (about, *pieces) = output.read_bytes(), journal_of(output).read_bytes().splitlines(True)
    moments = [(about[:cut], 0) for cut in (0, 9)]
    end = 0
    for piece in pieces:  # each is recorded first, and then written
        moments += [(about + piece[:cut], end) for cut in range(len(piece))]
        about, size = about + piece, json.loads(piece)[1]
        moments += [(about, cut) for cut in range(end, end + size + 1)]
        end += size
    for journal, size in [*random.Random(0).sample(moments, 60), *moments[:2], moments[-1]]:
        journal_of(output).write_bytes(journal)
        output.write_bytes(whole[:size])
        assert cgmh.write_batch("correct", iter(ROWS), output, lm=echo, resume=True) == (6, 1)
        assert output.read_bytes() == whole
    if name.endswith(".gz"):
        assert len(gzip.decompress(whole).splitlines()) == len(ROWS)


def test_a_full_disk(echo, tmp_path):
    rows, output = [f"{n:<999}" for n in range(5)], tmp_path / "out.txt"
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2500, limits[1]))
    try:
        with pytest.raises(cgmh.InputError, match="then pass --resume"):
            cgmh.write_batch("correct", rows, output, lm=echo)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert output.read_text().splitlines() == rows[:2]
    cgmh.write_batch("correct", rows, output, lm=echo, resume=True)
    assert output.read_text().splitlines() == rows


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no such device")
@pytest.mark.parametrize("request_", [["--input", "in.txt"], ["One."]])
def test_a_full_disk_under_an_output_that_is_not_resumed(request_, command, echo):
    Path("in.txt").write_text("One.")
    status, _, err = command(*CALL[:3], *request_, "--output", "/dev/full")
    assert (status, "cannot write /dev/full: No space" in err) == (2, True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no such device")
@pytest.mark.parametrize("call", [[*CALL[:3], "One."], ["decode", "--lm", TINY, "The"]])
def test_a_full_disk_under_standard_output(call, command, echo):
    # Closing the file flushes it, as Python's exit does.
    with open("/dev/full", "w") as full, redirect_stdout(full):
        status, _, err = command(*call)
    assert (status, "cannot write to standard output: No space" in err) == (2, True)


def test_ctrl_c_and_no_row_is_done_twice(command, monkeypatch):
    done = []

    def work(passage, job, *_):
        done.append((passage.text, job.seed))
        if len(done) == 3:
            signal.default_int_handler(signal.SIGINT, None)
        return {"sentences": [{"text": passage.text}], "changed": True}

    monkeypatch.setattr(jobs, "_revised", work)
    Path("in.txt").write_text("a\nb\nc\nd\n")
    call = ["paraphrase", *CALL[1:]]  # whose seed is new each time
    status, _, err = command(*call)
    assert (status, "--resume" in err, Path("out.txt").read_text()) == (130, True, "a\nb\n")
    assert command(*call, "--resume") == (0, "", "")
    assert Path("out.txt").read_text() == "a\nb\nc\nd\n"
    assert done == [(text, done[0][1]) for text in "abccd"]


@pytest.mark.parametrize(
    ("changes", "flags", "message"),
    [
        ({}, "", "go on with it by --resume"),
        ({}, "--resume --overwrite", "one or the other"),
        ({}, "--resume --seed 1", "seed was 0, and is now 1"),
        ({}, "--resume --caution 0.9", "caution was 0.5"),
        ({}, "--resume --json", "output_format was"),
        ({"lm.arpa": "A remark.\n" + TINY.read_text()}, "--resume --lm lm.arpa", "model has"),
        ({"in.txt": "a\nb\nd\n"}, "--resume", "input has changed"),
        ({"in.txt": "a\nb\nc\nd\n"}, "--resume", "input has changed"),
        ({"out.txt": "a\nB\n"}, "--resume", "changed since"),
        ({"out.txt": "a\nb\nc\nmy note\n"}, "--resume", "changed since"),
        ({".out.txt.resume": ""}, "--resume", "missing or damaged"),
        ({".out.txt.resume": '{"format": 2}\n'}, "--resume", "newer cgmh"),
        ({}, "--resume --output -", "only a file"),
        ({}, "--resume --output in.txt", "also the input"),
    ],
    ids=range(14),
)
def test_a_refusal_changes_nothing(changes, flags, message, command, echo):
    Path("in.txt").write_text("a\nb\nc\n")
    assert command(*CALL)[0] == 0
    Path("out.txt").write_text("a\n")
    for name, text in changes.items():
        Path(name).write_text(text)
    before = files()
    status, _, err = command(*CALL, *flags.split())
    assert (status, message in err, files()) == (2, True, before), err


def test_a_job_goes_on_under_its_own_model_unless_another_is_chosen(command, echo, monkeypatch):
    monkeypatch.setattr("cgmh.tasks.settings.LARGEST_MODEL", str(shutil.copy(TINY, "large.arpa")))
    monkeypatch.setattr("cgmh.lm.load._kept", {})
    Path("large.arpa").write_text("A remark.\n" + TINY.read_text())
    Path("in.txt").write_text("a\nb\n")
    assert command(*CALL)[0] == 0
    Path("out.txt").write_text("a\n")
    call = ["correct", *CALL[3:], "--resume"]
    assert "the model has changed" in command(*call, "--quality", "best")[2]
    assert command(*call) == (0, "", "")
    assert Path("out.txt").read_text() == "a\nb\n"


def test_other_rows_from_a_stream_are_noticed(echo, tmp_path):
    cgmh.write_batch("correct", iter("ab"), tmp_path / "out", lm=echo)
    with pytest.raises(cgmh.InputError, match="input has changed"):
        cgmh.write_batch("correct", iter("acd"), tmp_path / "out", lm=echo, resume=True)


def test_two_jobs_cannot_write_one_file(echo, tmp_path):
    def rows():
        yield "a"
        with pytest.raises(cgmh.InputError, match="another job"):
            cgmh.write_batch("correct", ["a", "b"], tmp_path / "out", lm=echo, resume=True)
        yield "c"

    cgmh.write_batch("correct", rows(), tmp_path / "out", lm=echo)
    assert (tmp_path / "out").read_text() == "a\nc\n"


def test_a_job_begun_in_format_1_goes_on(command):
    """The files in that folder must never change."""
    shutil.copytree(ROOT / "tests" / "data" / "batch-format-1", ".", dirs_exist_ok=True)
    begun = Path("out.csv").read_bytes()
    call = ["--lm", "lm.arpa", "--input", "in.csv", "--output", "out.csv", "--resume"]
    assert command("correct", *call) == (0, "", "")
    assert Path("out.csv").read_bytes() == begun + b"3,A dog ran.,A dog ran.,\r\n"
