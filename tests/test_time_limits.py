"""A time limit holds to within a pass, and says what it cut short. The clock here counts passes."""

import csv
import json
import time
from pathlib import Path

import pytest
from conftest import TINY

import cgmh
from cgmh.lm.transformers import token_tree
from cgmh.tasks.plan import CUT_SHORT
from cgmh.text.passage import sentences
from cgmh.text.words import count_words, split

TEXT = "The old dog ran to the big house in the town at night. " * 6


@pytest.fixture
def slow(transformer_folder, monkeypatch):
    """A model each of whose passes takes a second, while nothing else takes any time."""
    lm, now, attend = cgmh.load_lm(transformer_folder), [0.0], token_tree.attend
    lm.subwords().bigram(())

    def timed(*arguments):
        result = attend(*arguments)
        now[0] += 1
        return result

    monkeypatch.setattr(token_tree, "attend", timed)
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    return lm


@pytest.mark.parametrize("limit", [0.5, 7.5])
@pytest.mark.parametrize("job", [cgmh.correct, cgmh.paraphrase, cgmh.summarize])
def test_an_edit_ends_in_time_and_says_so(job, limit, slow, offline):
    budget = {"max_words": 5} if job is cgmh.summarize else {}
    result = job(TEXT, lm=slow, time_limit=limit, seed=0, **budget)
    assert time.monotonic() <= limit + 1
    assert any(CUT_SHORT in warning for warning in result.warnings)
    lengths = [count_words(source.words) for source in sentences(result.text)]
    assert (len(lengths), max(lengths) <= 5) == (6, bool(budget))


def test_sample_mode_fails_in_time(slow):
    rules = {"keywords": ["cab", "bad"], "min_words": 8, "max_words": 10}
    with pytest.raises(cgmh.InputError, match="raise time_limit"):
        cgmh.write(**rules, mode="sample", lm=slow, time_limit=3.5, seed=0)
    assert time.monotonic() <= 3.5 + 2


def test_a_text_that_was_hurried_meets_its_rules_and_says_so(slow):
    rules = {"keywords": ["cab"], "max_chars": 12}
    whole = cgmh.write(**rules, n=5, lm=slow.with_fresh_cache(), time_limit=1000, seed=0)
    assert (len(whole.sentences), whole.warnings) == (5, ())
    began = time.monotonic()
    result = cgmh.write(**rules, n=5, lm=slow, time_limit=began / 2, seed=0)
    assert time.monotonic() - began <= began / 2 + 2
    assert len(result.sentences) < 5 or result.sentences != whole.sentences
    for sentence in result.sentences:
        assert ("cab" in split(sentence.text.lower()), len(sentence.text) <= 12) == (True, True)
    assert result.warnings == (CUT_SHORT,)
    assert CUT_SHORT in result._repr_html_()


@pytest.mark.parametrize(
    "rules",
    [
        {"keywords": ["cab", "bad"], "min_words": 8, "max_words": 10},
        {"sentences": 3, "regex": "[a-dA-D .]*"},
        {"min_chars": 40, "max_chars": 40},
        {"template": "A ___ be ___.", "min_chars": 30},
    ],
)
@pytest.mark.parametrize("limit", [0.5, 7.5])
def test_no_text_is_finished_without_the_model(rules, limit, slow):
    with pytest.raises(cgmh.InputError, match="ended before any text did; raise time_limit"):
        cgmh.write(**rules, lm=slow, time_limit=limit, seed=0)
    assert time.monotonic() <= limit + 1


def test_a_limit_that_is_not_reached_changes_nothing(tiny):
    free, limited = (
        cgmh.keywords_to_sentence(["storm"], lm=tiny, seed=0, steps=5, time_limit=limit)
        for limit in (None, 1e6)
    )
    assert (limited.sentences, limited.warnings) == (free.sentences, ())


def test_the_warning_reaches_files_and_the_terminal(command):
    Path("in.csv").write_text("keywords,time limit\nstorm,1e-9\ndog,\n")
    job = ["keywords", "--lm", TINY, "--steps", "1", "--input", "in.csv"]
    _, out, err = command(*job, "--json")
    assert [json.loads(row).get("warnings") for row in out.splitlines()] == [[CUT_SHORT], None]
    assert f"line 2: warning: {CUT_SHORT}" in err
    command(*job, "--output", "out.csv")
    rows = csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines())
    assert [row["warnings"] for row in rows] == [CUT_SHORT, ""]


def test_decoding_has_a_limit(transformer_folder, monkeypatch):
    model = cgmh.load_token_model(transformer_folder)
    monkeypatch.setattr(type(model), "room", lambda *_: 4000)
    with pytest.raises(cgmh.InputError, match="100,000 tokens in all"):
        cgmh.decode("a", lm=model, n=1024, max_tokens=2000)
    assert len(cgmh.decode("a", lm=model, n=2, max_tokens=2)) == 2
