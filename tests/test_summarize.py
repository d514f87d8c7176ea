"""A budget for a whole text, and the warnings of paraphrase and summarization."""

import csv
import json
from itertools import pairwise

import numpy as np
import pytest
from conftest import TINY

import cgmh
from cgmh.cli.main import main
from cgmh.lm import nli
from cgmh.tasks.guards import DOUBT
from cgmh.tasks.summarize.job import Summary
from cgmh.tasks.summarize.passage import parts
from cgmh.text.omission import omissions
from cgmh.text.passage import prose_words, sentences
from cgmh.text.rewrites import apply_edits
from cgmh.text.words import count_words

REPORT = """# Storm report

A heavy storm hit the town on Friday night. The storm broke many windows in the old town. My aunt
keeps bees.

- The storm closed the road to the town for a day.
- A **cat** slept.
"""
CONDITION = "The ferry will sail at noon if the wind drops below the limit."


@pytest.mark.parametrize("total", [1, 6, 14, 25])
def test_a_whole_text_keeps_to_one_budget(total, tiny, offline):
    result = cgmh.summarize(REPORT, total_words=total, lm=tiny, seed=0)
    assert total / 2 < count_words(prose_words(result.text)) <= total
    assert apply_edits(REPORT, result.edits) == result.text
    assert "storm" in result.text.lower() or "town" in result.text.lower()
    assert total > 14 or "bees" not in result.text


def test_a_total_goes_with_the_other_options(tiny, offline):
    assert not cgmh.summarize(REPORT, total_words=100, lm=tiny).changed
    text = cgmh.summarize(REPORT, total_words=16, max_words=6, keep=["bees"], lm=tiny).text
    assert "bees" in text
    assert max(count_words(source.words) for source in sentences(text)) <= 6
    with pytest.raises(cgmh.InputError, match="terms to keep take 7 words"):
        cgmh.summarize(REPORT, total_words=5, keep=["bees", "cat"], lm=tiny)
    with pytest.raises(cgmh.InputError, match="total_words must be"):
        cgmh.summarize(REPORT, total_words=0, lm="no-such-model.arpa")


def test_a_sentence_that_repeats_another_gives_way(tiny, offline):
    text = "The storm hit the town. The storm hit the town. The river rose in the town."
    assert cgmh.summarize(text, total_words=11, lm=tiny).text.count("storm") == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Drop it. Keep it.  Drop it.", "Keep it."),
        ("Keep it. Drop\nit. Keep it.\n", "Keep it. Keep it.\n"),
        ("Keep it.\r\n\r\nDrop it.\r\n\r\nKeep it.", "Keep it.\r\n\r\nKeep it."),
        ("Keep it.\n\nDrop it.\nDrop it.\n", "Keep it.\n"),
        ("Drop it.\nDrop it.\n\nKeep it.", "Keep it."),
        ("# Drop\n\n1. Drop it.\n2. Keep it.\n3. Drop\n   it.\n", "2. Keep it.\n"),
        ("Drop\n====\n\nKeep it.", "Keep it."),
        ("**Drop it.** Keep it. [Drop it](http://a.b/c).", "Keep it."),
        ("*Keep it. Drop it.*", "*Keep it.*"),
        ("> Drop it.\n> Keep it.\n", "> Keep it.\n"),
        ("Drop it.\n\n```\ncode\n```\n\nKeep it.", "```\ncode\n```\n\nKeep it."),
        ("Keep it.\n\n| Drop | Drop |\n|---|---|\n| Drop | 3 |\n", "Keep it.\n"),
    ],
)
def test_a_dropped_sentence_takes_its_marks_and_lines(text, expected):
    sources = sentences(text)
    dropped = {source for source in sources if source.words[0] == "Drop"}
    assert apply_edits(text, omissions(text, sources, dropped)) == expected


def test_a_budget_that_cannot_hold_the_meaning_is_said_so(tiny, offline):
    result = cgmh.summarize(CONDITION, max_words=5, lm=tiny, n=4, seed=0)
    assert not any("sail" in version.text for version in result.sentences)
    assert all("only lists topics" in version.warnings[0] for version in result.sentences)
    enough = int(result.warnings[0].split()[-2])
    for settings in ({"max_words": enough}, {}):
        result = cgmh.summarize(CONDITION, lm=tiny, seed=0, **settings)
        assert "if the wind drops below the limit" in result.text
        assert {*result.warnings} <= {DOUBT}


@pytest.mark.parametrize(
    ("text", "most", "loss"),
    [
        ("The ferry carried the band to an island.", 3, "headline"),
        ("The captain said that the ferry sank near the coast.", 3, "who said so"),
    ],
)
def test_a_liberty_is_named_in_a_warning(text, most, loss, tiny, offline):
    result = cgmh.summarize(f"Yes. {text}", max_words=most, lm=tiny, seed=0)
    assert loss in result.warnings[0]
    assert "erry" in result.warnings[0].split(":")[0]
    assert loss in result._repr_html_()


@pytest.mark.parametrize("job", [cgmh.paraphrase, cgmh.summarize])
@pytest.mark.parametrize(("chance", "doubted"), [(0.9999, False), (0.6, True)])
def test_a_doubtful_answer_has_a_warning(job, chance, doubted, tiny, offline, monkeypatch):
    monkeypatch.setattr(nli, "log_entailment", lambda pairs, _: np.log([chance] * len(pairs)))
    result = job("The storm broke a window in the old house at night.", lm=tiny, seed=0)
    assert (result.changed, DOUBT in result.warnings) == (True, doubted)


def test_warnings_reach_files_and_the_terminal(tmp_path, offline, capsys):
    source = tmp_path / "in.csv"
    source.write_text(f"source,total_words\n{CONDITION},4\nIt rained.,\n")
    for name in ("out.csv", "out.jsonl"):
        files = ["--input", str(source), "--output", str(tmp_path / name)]
        assert main(["summarize", *files, "--lm", str(TINY)]) == 0
        assert "line 2: warning: no true sentence" in capsys.readouterr().err
    first, second = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert ("only lists topics" in first["warnings"], second["warnings"]) == (True, "")
    rows = [*map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())]
    assert [row["warnings"] for row in rows] == [[first["warnings"]], []]
    assert main(["summarize", CONDITION, "--total-words", "4", "--lm", str(TINY)]) == 0
    assert "cgmh: warning: no true sentence" in capsys.readouterr().err


def test_a_file_job_begun_before_summaries_had_a_method_goes_on_deleting(
    tmp_path, echo, monkeypatch
):
    source, output = tmp_path / "in.txt", tmp_path / "out.txt"
    source.write_text("It rained.\nIt snowed.\n")
    command = ["summarize", "--input", str(source), "--output", str(output), "--lm", str(TINY)]
    assert main(command) == 0
    journal = tmp_path / ".out.txt.resume"
    journal.write_text(journal.read_text().replace('"method":"reword",', ""))
    output.write_text("It rained.\n")
    methods = []

    def work(passage, job, *_):
        methods.append(job.method)
        return {"text": passage.text, "sentences": [{"text": passage.text}]}

    monkeypatch.setattr("cgmh.tasks.jobs._revised", work)
    assert (main([*command, "--resume"]), methods) == (0, ["delete"])
    assert output.read_text() == source.read_text()


def test_a_whole_text_s_budget_holds_when_time_runs_out(transformer_folder, offline):
    result = cgmh.summarize(REPORT, total_words=8, lm=transformer_folder, time_limit=1e-3)
    assert 0 < count_words(prose_words(result.text)) <= 8
    assert "time limit" in result.warnings[0]


def test_a_table_begun_without_warnings_is_resumed_without(tmp_path, offline, monkeypatch):
    source, output = tmp_path / "in.txt", tmp_path / "out.csv"
    source.write_text("It rained.\nIt snowed.\n")
    command = ["summarize", "--input", str(source), "--output", str(output), "--lm", str(TINY)]
    with monkeypatch.context() as earlier:
        earlier.setattr(Summary, "warns", False)
        assert main(command) == 0
    whole = output.read_bytes()
    output.write_bytes(whole[:-5])
    assert main([*command, "--resume"]) == 0
    assert (output.read_bytes(), b"warnings" in whole) == (whole, False)


@pytest.mark.pretrained
def test_the_real_models_keep_an_order_and_give_ten_versions(pretrained):
    source = "Please cancel my booking for the early train."
    result = cgmh.paraphrase(source, lm=pretrained, n=10, seed=0)
    assert len({version.text.lower() for version in result.sentences} - {source.lower()}) == 10
    assert not any(cgmh.Faithful(source).breaches(s.text) for s in result.sentences)


@pytest.mark.pretrained
def test_the_real_models_keep_a_condition_an_amount_and_each_sentence(writer):
    def summary(text, most):
        result = cgmh.summarize(text, max_words=most, lm=writer, seed=0)
        assert max(count_words(source.words) for source in sentences(result.text)) <= most
        return result.text

    text = "The buyer may return the goods for a full refund only if they are unopened and whole."
    assert "only if" in summary(text, 12)
    text = "The new bridge cost approx. 40 million euros and opened in May."
    assert "cost" not in (short := summary(text, 9)) or "40 million euros" in short
    text = "The club will shut its old hall for repairs on Tuesday.Training will move to the park."
    assert summary(text, 6).endswith(".Training will move to the park.")


@pytest.mark.pretrained
def test_a_whole_text_is_summed_up_as_one(writer):
    text = f"{REPORT}\n```\ncode\n```\n\nThe mayor says that repairs will take 3 weeks.\n"
    result = cgmh.summarize(text, total_words=20, keep=["mayor"], lm=writer, seed=0)
    assert apply_edits(text, result.edits) == result.text
    assert all(a.end <= b.start for a, b in pairwise(result.edits))
    summary, code = result.text.strip().split("\n\n")
    assert (code, summary[-1], "mayor" in summary) == ("```\ncode\n```", ".", True)
    assert count_words(prose_words(summary)) <= 20
    (part,) = result.parts
    assert all(word in str(part.target.lm.prompt) for word in ("report", "bees", "weeks"))


def test_where_a_model_writes_no_true_summary_the_text_is_cut(
    transformer_folder, offline, monkeypatch
):
    monkeypatch.setattr(nli, "log_entailment", lambda pairs, *_: np.full(len(pairs), -9.0))
    result = cgmh.summarize(REPORT, total_words=8, lm=transformer_folder, seed=0)
    assert 0 < count_words(prose_words(result.text)) <= 8
    assert set(prose_words(result.text.lower())) <= set(prose_words(REPORT.lower()))
    assert "no true summary" in result.warnings[0]


@pytest.mark.parametrize(("count", "total"), [(3, 5), (200, 10), (200, 90), (200, 1000), (20, 130)])
def test_a_long_text_s_parts_share_its_budget(count, total):
    sources = sentences("The storm hit the old town on Friday night. " * count)
    found = [*parts(sources, total)]
    assert [source for part, _ in found for source in part] == sources
    assert 0.9 * total <= sum(share for _, share in found) <= total
    assert max(share for _, share in found) <= 120
