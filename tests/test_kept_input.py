"""Whatever a user's file holds comes back in the output."""

import csv
import json
import random
from itertools import pairwise
from pathlib import Path

import pytest
from conftest import TINY

import cgmh
from cgmh.files import LONGEST_LINE
from cgmh.records import read
from cgmh.tasks import jobs

NAMES = ["text", "text_2", "error", "sentences", "seed", "warnings", "changed", "edits", "n", "id"]
NAMES += [f"{'input_' * depth}{name}" for name in NAMES[:5] for depth in (1, 2)]
VALUES = [
    *("Ticket body", "item missing from parcel", "line 3: torn", "line busy", "", "é, 雨", "2"),
    *(2, 2.0, True, None, [], ["One.", "Two."], [{"text": "One."}], {"text": "a"}),
]


@pytest.fixture
def asked(monkeypatch):
    """Makes `write` and the editing jobs answer at once. Gives the settings of each row."""
    seen = []

    def answer(settings):
        seen.append(settings)
        return {"text": "Done.", "sentences": [{"text": "Done."}], "seed": settings.seed}

    monkeypatch.setattr(jobs, "_written", lambda request, *_: answer(request.settings))
    monkeypatch.setattr(jobs, "_revised", lambda passage, job, *_: answer(job))
    return seen


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        if Path(path).suffix == ".jsonl":
            return [*map(json.loads, file)]
        header, *rows = csv.reader(file)
        assert len({*header}) == len(header)
        return [dict(zip(header, row, strict=True)) for row in rows]


def as_cell(value):
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def has_every_field(output, row, spelt):
    """Each under a name of its own: the same, or that after `input_` once or more."""
    free = {name: spelt(value) for name, value in output.items()}
    for name in sorted(row, key=len):
        names = ["input_" * depth + name for depth in range(7)]
        if not (found := [n for n in names if free.get(n) == spelt(row[name])]):
            return False
        del free[found[0]]
    return True


@pytest.mark.parametrize("written", [".jsonl", ".csv"])
@pytest.mark.parametrize("given", [".jsonl", ".csv"])
@pytest.mark.parametrize(("job", "field"), [("write", "prompt"), ("summarize", "source")])
def test_every_input_field_comes_back(job, field, given, written, asked, tiny, tmp_path):
    rng = random.Random(0)
    for case in range(25):
        names = rng.sample(NAMES, rng.randint(1, len(NAMES)))
        rows = [{field: "It ran.", **{n: rng.choice(VALUES) for n in names}} for _ in range(8)]
        source = tmp_path / f"{case}{given}"
        with source.open("w", encoding="utf-8", newline="") as file:
            if given == ".jsonl":
                file.writelines(json.dumps(row) + "\n" for row in rows)
            else:
                csv.writer(file).writerows([rows[0], *(map(as_cell, r.values()) for r in rows)])
        for turn in "ab":  # the second time, our own output is the input
            output = tmp_path / f"{case}{turn}{written}"
            cgmh.write_batch(job, source, output, lm=tiny, row_options=bool(case % 3), seed=2)
            for row, back in zip(rows_of(source), rows_of(output), strict=True):
                spelt = json.dumps if written == ".jsonl" else as_cell
                assert has_every_field(back, row, spelt), (row, back)
                assert (back["text"] == "Done.") != bool(back.get("error"))
            source = output
    assert len(asked) > 100


def test_fields_that_look_like_results_are_the_user_s(command, asked):
    Path("t.csv").write_text("prompt,text,error\nan apology,Ticket body,item missing from parcel\n")
    assert command("write", "--input", "t.csv", "--output", "o.csv", "--lm", TINY)[0] == 0
    assert Path("o.csv").read_text("utf-8-sig").splitlines() == [
        "prompt,input_text,input_error,text,error",
        "an apology,Ticket body,item missing from parcel,Done.,",
    ]
    row = {"prompt": "an apology", "text": "Mine.", "sentences": ["Mine."], "seed": 5}
    (back,) = cgmh.run_batch("write", [row], lm=TINY, seed=0)
    assert (back["input_text"], back["input_sentences"]) == ("Mine.", ["Mine."])
    assert (back["text"], back["seed"]) == ("Done.", 5)


def test_an_earlier_output_s_results_are_kept_and_set_no_option(asked, tiny, tmp_path):
    rows = [{"prompt": "a", "sentences": 2}, {"prompt": "b"}, {"prompt": 5, "sentences": 3}]
    files = [tmp_path / name for name in ("1.jsonl", "2.jsonl", "3.csv", "4.csv")]
    assert cgmh.write_batch("write", rows, files[0], lm=tiny, seed=1) == (3, 1)
    files[0].write_text(files[0].read_text().replace('"prompt": 5', '"prompt": "c"'))
    for seed, (source, output) in enumerate(pairwise(files), 2):
        asked.clear()
        assert cgmh.write_batch("write", source, output, lm=tiny, seed=seed) == (3, 0)
        assert [settings.seed for settings in asked] == [seed] * 3
        if source.suffix == ".jsonl":
            assert [settings.sentences for settings in asked] == [2, None, 3]
    _, second, third = rows_of(files[1])
    assert [*second.items()][:4] == [
        *[("prompt", "b"), ("input_text", "Done.")],
        *[("input_sentences", [{"text": "Done."}]), ("input_seed", 1)],
    ]
    assert (third["input_error"][:7], "error" in third) == ("item 3:", False)


def test_a_name_that_a_json_row_has_twice(echo, tmp_path):
    (source := tmp_path / "in.jsonl").write_text('{"a": 1, "a_1": 2, "source": "x", "a": 3}')
    (row,) = cgmh.run_batch("correct", source, lm=echo)
    assert [*row.items()][:4] == [("a_1_1", 1), ("a_1", 2), ("source", "x"), ("a", 3)]


@pytest.mark.parametrize("flags", [[], ["-n", "2"], ["--diff"]], ids=" ".join)
@pytest.mark.parametrize("job", ["correct", "paraphrase", "summarize"])
def test_a_line_that_fails_stays_as_it_was(job, flags, command):
    lines = ["  word" * 201 + " ", " \t", "é" * (LONGEST_LINE + 9)]
    Path("in.txt").write_text("\n".join(lines) + "\n", "utf-8")
    status, _, err = command(job, "--input", "in.txt", "--output", "out.txt", "--lm", TINY, *flags)
    assert Path("out.txt").read_bytes() == Path("in.txt").read_bytes()
    assert status == 1
    assert [line[:20] for line in err.splitlines()] == [f"cgmh: error: line {n}:" for n in (1, 3)]


@pytest.mark.parametrize(
    ("name", "content", "kept"),
    [
        ("in.csv", "source,steps\nOne.,\nTwo.,many\n", "Two."),
        ("in.csv", "id,source\n1,One.\n2,Two, three.\n", "Two,three."),
        ("in.jsonl", '{"source": "One."}\n{"source": 2}\n', "2"),
        ("in.jsonl", '{"source": "One."}\nTwo.\n', "Two."),
    ],
)
def test_a_row_that_fails_keeps_its_text(name, content, kept, command, echo):
    Path(name).write_text(content)
    assert command("correct", "--input", name, "--lm", TINY)[:2] == (1, f"One.\n{kept}\n")


def test_a_line_that_our_own_fault_fails_stays(tiny, monkeypatch, tmp_path):
    monkeypatch.setattr(jobs, "_revised", lambda *_: 1 / 0)
    assert cgmh.write_batch("correct", ["It ran."], tmp_path / "out", lm=tiny) == (1, 1)
    assert (tmp_path / "out").read_text() == "It ran.\n"


def test_a_request_to_write_that_fails_is_not_given_as_its_answer(command):
    Path("in.txt").write_text("storm\n")
    assert command("keywords", "--input", "in.txt", "--ban", "storm", "--lm", TINY)[:2] == (1, "\n")


def test_a_line_too_long_to_keep_stops_the_job_before_it_writes(command, monkeypatch):
    monkeypatch.setattr(read, "_LONGEST_KEPT", 99)
    Path("in.txt").write_text(f"{'a' * 99}\n{'b' * 100}\n")
    status, _, err = command("correct", "--input", "in.txt", "--output", "out.txt", "--lm", TINY)
    assert (status, "cannot read line 2" in err, Path("out.txt").exists()) == (2, True, False)
