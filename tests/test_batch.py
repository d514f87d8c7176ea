"""Many requests: what is written for them, and that each row stands alone."""

import csv
import gc
import itertools
import json
import tracemalloc
import unicodedata
from pathlib import Path

import pytest
from conftest import TINY

import cgmh
from cgmh.mcmc import host
from cgmh.tasks import jobs

CORRECT = ["correct", "--lm", TINY]
QUICK = {"seed": 0, "steps": 10}


def table(path, separator=","):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return [*csv.reader(file, delimiter=separator)]


def test_a_table_keeps_its_columns_and_its_order(command):
    Path("in.csv").write_text(
        "Id;Line;text\n2;A storm hit teh town.;é\n1;a;b;c\n0;A strom hit the town.;\n"
    )
    status, _, err = command(*CORRECT, "--input", "in.csv", "--column", "line", "--output", "o.csv")
    header, first, bad, last = table("o.csv")
    assert header == ["Id", "Line", "input_text", "text", "error"]
    assert first == ["2", "A storm hit teh town.", "é", "A storm hit the town.", ""]
    assert last == ["0", "A strom hit the town.", "", "A storm hit the town.", ""]
    assert bad[:4] == ["1", "a", "b;c", ""]
    assert bad[4].startswith("line 3: the row has 4 cells")
    assert (status, err) == (1, f"cgmh: error: {bad[4]}\n")


def test_text_stays_line_for_line(command, echo):
    Path("in.txt").write_text(f"\nOne.\n\n{'word ' * 50_000}\nTwo.")
    status, out, err = command(*CORRECT, "--input", "in.txt", "--progress")
    assert (status, out) == (1, Path("in.txt").read_text() + "\n")
    assert "line 4: the text has" in err
    assert "0/5 [00:00<?" in err


@pytest.mark.parametrize(("name", "separator"), [("out.csv", ","), ("out.tsv", "\t")])
def test_no_cell_is_a_formula(name, separator, echo, tmp_path):
    cells = ["=1+1", "+1", "-x", "@A1", "\t=1"]
    rows = [{"source": cell, "=name": cell, "count": -1} for cell in cells]
    cgmh.write_batch("correct", rows, tmp_path / name, lm=echo)
    assert table(tmp_path / name, separator) == [
        ["source", "'=name", "count", "text", "error"],
        *([f"'{cell}", f"'{cell}", "-1", f"'{cell}", ""] for cell in cells),
    ]


def test_a_row_gives_what_it_would_alone_and_its_options_stay_with_it(tiny):
    rows = ["storm town", {"keywords": "dog", "Max Words": "3.0", "n": "2E+00"}, ["storm", "town"]]
    first, own, last = cgmh.run_batch("keywords", iter(rows), lm=tiny, **QUICK)
    assert first == last
    assert first["text"] == cgmh.keywords_to_sentence(["storm", "town"], lm=tiny, **QUICK).text
    alone = cgmh.keywords_to_sentence(["dog"], lm=tiny, max_words=3, n=2, **QUICK)
    assert [s["text"] for s in own["sentences"]] == [s.text for s in alone.sentences]


@pytest.mark.parametrize("job", [cgmh.paraphrase, cgmh.summarize])
def test_the_other_jobs_give_what_they_would_alone(job, tiny, offline):
    texts = ["The old dog ran home.", "A storm hit the town."]
    *_, row = cgmh.run_batch(job, texts, lm=tiny, **QUICK)
    alone = job(texts[1], lm=tiny, **QUICK)
    assert (row["text"], row["sentences"][0]["scores"]) == (alone.text, alone.sentences[0].scores)


def test_neural_scores_do_not_depend_on_the_rows_before(pretrained):
    texts = ["She go home.", "She go to school."]
    _, after = cgmh.run_batch("correct", texts, lm=pretrained)
    assert [after] == [*cgmh.run_batch("correct", texts[1:], lm=pretrained)]
    assert after["text"] == "She goes to school."


def test_curly_quotes_and_either_form_of_accents_give_the_same(tiny):
    def typeset(text):
        curly = text.replace("'", "’").replace(' "', " “").replace('"', "”")
        return unicodedata.normalize("NFD", curly)

    text, keywords = 'It isn\'t by teh door of the "café".', "isn't café"
    plain, curly = cgmh.run_batch("correct", [text, typeset(text)], lm=tiny)
    assert curly["text"] == typeset(plain["text"]) != typeset(text)
    assert curly["sentences"][0]["scores"] == plain["sentences"][0]["scores"]
    plain, curly = cgmh.run_batch("keywords", [keywords, typeset(keywords)], lm=tiny, **QUICK)
    assert curly["sentences"] == plain["sentences"]


def test_row_options_are_announced_and_can_be_turned_off(command, echo):
    Path("in.csv").write_text("source,steps\nTwo.,mix and bake\n")
    status, _, err = command(*CORRECT, "--input", "in.csv")
    assert (status, "--no-row-options" in err, "line 2: steps must" in err) == (1, True, True)
    assert command(*CORRECT, "--input", "in.csv", "--no-row-options") == (0, "Two.\n", "")


@pytest.mark.parametrize(
    ("job", "row", "message"),
    [
        ("keywords", {"keywords": [f"w{n}" for n in range(33)]}, "32"),
        ("keywords", {"keywords": "a", "chains": 1000, "steps": 10**6}, "100,000,000 draws"),
        ("keywords", {"keywords": "a", "inflect": "perhaps"}, "true or false"),
        ("keywords", {"keywords": "a", "steps": "1.000"}, "'1.000'"),
        ("correct", {"source": "word " * 201}, "200"),
        ("correct", {"text": "a"}, 'no "source"'),
        ("summarize", {"source": "A dog ran.", "keep": "cat"}, "cat"),
    ],
)
def test_a_row_past_a_limit_or_with_a_wrong_option_says_so(job, row, message, tiny):
    (result,) = cgmh.run_batch(job, [row], lm=tiny)
    assert result["error"].startswith("item 1: ")
    assert message in result["error"]


@pytest.mark.parametrize(
    ("job", "requests", "options", "message"),
    [
        ("translate", [], {}, "the job"),
        ("correct", [], {"ratio": 0.5}, "no option ratio"),
        ("correct", {"source": "a"}, {}, "iterable of rows"),
        ("correct", [], {"chains": 1000, "steps": 10**6}, "draws"),
        ("correct", [], {"workers": 0}, "workers must be"),
        ("correct", [], {"workers": 2, "scheduler": "127.0.0.1:1"}, "one or the other"),
    ],
)
def test_a_wrong_call_is_refused_before_any_row_is_asked_for(job, requests, options, message):
    with pytest.raises(cgmh.InputError, match=message):
        cgmh.run_batch(job, requests, lm="./nowhere", **options)


def test_a_fault_in_one_row_does_not_end_the_job(tiny, monkeypatch):
    monkeypatch.setattr(jobs, "_revised", lambda passage, *_: {"text": 1 / int(passage.text)})
    rows = cgmh.run_batch("correct", ["0", "2"], lm=tiny)
    assert [row.get("error") or row["text"] for row in rows] == [
        "item 1: ZeroDivisionError: division by zero",
        0.5,
    ]


def test_an_earlier_output_can_be_the_input(echo, tmp_path):
    first, second = tmp_path / "1.jsonl", tmp_path / "2.jsonl"
    cgmh.write_batch("correct", [{"source": "a", "id": 1}, {"source": 5}], first, lm=echo)
    first.write_text(first.read_text().replace(": 5", ': "b"'))
    assert cgmh.write_batch("correct", first, second, lm=echo) == cgmh.BatchCount(2, 0)
    rows = [json.loads(line) for line in second.read_text().splitlines()]
    assert [[*row] for row in rows] == [
        ["source", "id", "input_text", "input_sentences", "text", "sentences"],
        ["source", "input_text", "input_error", "text", "sentences"],
    ]


def test_rows_are_read_only_as_they_are_needed(echo):
    numbers = itertools.count()
    rows = cgmh.run_batch("correct", map(str, numbers), lm=echo)
    assert [next(rows)["text"], next(rows)["text"], next(numbers)] == ["0", "1", 2]


def test_nothing_of_a_row_is_kept(echo, tmp_path):
    """Even a table from a generator, whose columns are known only at its end."""
    rows = ({"source": "1", "padding": f"{n:100000}"} for n in range(100))
    tracemalloc.start()
    cgmh.write_batch("correct", rows, tmp_path / "out.csv", lm=echo)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < (tmp_path / "out.csv").stat().st_size / 3


@pytest.mark.parametrize("job", ["keywords", "correct", "paraphrase", "summarize"])
def test_a_finished_row_leaves_no_target_behind(job, tiny, offline):
    alive = []
    for _ in cgmh.run_batch(job, ["A storm hit the town."] * 3, lm=tiny, **QUICK):
        gc.collect()
        alive.append(len(host._entries))
    assert alive[2] <= alive[1]
