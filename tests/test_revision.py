"""Correction, paraphrase and summarization, in Python and as commands."""

import gc
import json

import numpy as np
import pytest
import torch
from conftest import TINY, unmixed_run
from torch.nn.modules.module import register_module_forward_pre_hook

import cgmh
from cgmh.cli.main import main
from cgmh.lm import embedding, nli
from cgmh.lm.transformers.token_tree import _Node
from cgmh.tasks.guards import Grounded
from cgmh.tasks.summarize.job import Summary
from cgmh.text.rewrites import apply_edits
from cgmh.text.words import count_words, split

JOBS = [cgmh.correct, cgmh.paraphrase, cgmh.summarize]
LONG = "The storm broke a window in the old house, and rain fell on the garden all day."


def test_correct_mends_each_sentence_and_keeps_the_rest(tiny):
    text = "😀\n\nA  storm hit teh **town**.\r\nThe wind blew all night. The dog run in the park.\n"
    result = cgmh.correct(text, lm=tiny)
    assert result.text == text.replace("teh", "the").replace("run", "runs")
    assert [(text[e.start : e.end], e.replacement) for e in result.edits] == [
        ("teh", "the"),
        ("run", "runs"),
    ]
    assert (len(result.parts), result.changed, result.seed, str(result)) == (
        3,
        True,
        0,
        result.text,
    )


def test_a_result_does_not_hold_each_sentence_s_cache(transformer_folder, offline):
    lm = cgmh.load_lm(transformer_folder, cache_bytes=350_000)
    gc.collect()
    others = {id(found): found for found in gc.get_objects() if type(found) is _Node}
    result = cgmh.summarize("We slept all day. It rained last week.", lm=lm, max_words=2)
    gc.collect()
    assert len(result.parts) == 2
    nodes = [found for found in gc.get_objects() if type(found) is _Node]
    held = sum(node.state.untyped_storage().nbytes() for node in nodes if id(node) not in others)
    assert held <= lm.cache.size <= 350_000
    assert result.target.explain(result.parts[0].text) == pytest.approx(
        result.parts[0].sentences[0].scores, abs=1e-3
    )


def test_caution_and_alternatives(tiny):
    text = "The dog runs in park."
    result = cgmh.correct(text, lm=tiny, n=3, caution=0)
    assert result.text == "The dog runs in the park."
    assert len({version.text for version in result.sentences}) == 3
    for version in result.sentences:
        assert apply_edits(text, version.edits) == version.text
        assert result.target.explain(version.text) == pytest.approx(version.scores, abs=1e-4)
    assert not cgmh.correct(text, lm=tiny, caution=1).changed


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("text", ["", " \n", "42", "```\nteh code\n```"])
def test_text_without_prose_comes_back(job, text, tiny):
    result = job(text, lm=tiny)
    assert (result.text, result.edits, result.changed, result.run) == (text, [], False, None)


@pytest.mark.parametrize("job", JOBS)
def test_a_seed_repeats_a_sampled_run(job, tiny, offline):
    first, second = (unmixed_run(job, LONG, lm=tiny, steps=12, seed=3, n=2) for _ in range(2))
    assert first.texts() == second.texts()
    assert not first.annealed
    if job is not cgmh.paraphrase:  # whose chains do not mix
        first, second = (job(LONG, lm=tiny, mode="sample", seed=3, n=2) for _ in range(2))
        assert first.sentences == second.sentences


@pytest.mark.parametrize("job", JOBS)
def test_a_time_limit_still_gives_the_whole_text(job, tiny, offline):
    result = job(f"{LONG}\n\n{LONG}", lm=tiny, time_limit=1e-3)
    assert [part.run.timed_out for part in result.parts] == [True, True]
    assert all(count_words(split(part)) for part in result.text.split("\n\n"))


@pytest.mark.parametrize(
    ("settings", "most"),
    [({"max_words": 1}, 1), ({"max_words": 6}, 6), ({"ratio": 0.3}, 5), ({}, 8)],
)
def test_a_summary_keeps_to_its_budget(settings, most, tiny, offline):
    result = cgmh.summarize(f"{LONG}\n\nYes.", lm=tiny, n=3, **settings)
    assert len(result.sentences) == 3
    for version in result.sentences:
        summary, rest = version.text.split("\n\n")
        assert (rest, summary[0].isupper(), summary[-1]) == ("Yes.", True, ".")
        assert count_words(split(summary)) <= most
        remaining = iter(split(LONG.lower()))
        assert all(word in remaining for word in split(summary.lower()))


def test_a_summary_keeps_terms_negations_and_pairs(tiny, offline):
    result = cgmh.summarize(LONG, lm=tiny, max_words=4, keep=["Old House", "day"], n=5)
    assert all("old house" in s.text.lower() and "day" in s.text for s in result.sentences)
    text = 'The storm did not hit the "old house" (in the hills) at night.'
    versions = cgmh.summarize(text, lm=tiny, max_words=6, n=12).sentences
    assert any("hit" in version.text for version in versions)
    for version in versions:
        assert "hit" not in version.text or "not" in version.text.lower()
        assert version.text.count('"') % 2 == version.text.count("(") - version.text.count(")") == 0


@pytest.mark.parametrize("method", ["guided", "none", "kw", "kw+wva", "kw+wvm", "kw+st"])
def test_each_paraphrase_method_rewords_and_keeps(method, tiny, offline):
    text = "A storm hit the coast at night."
    result = cgmh.paraphrase(text, lm=tiny, method=method, keep=["the coast"], seed=0, n=2)
    assert result.changed
    for version in result.sentences:
        assert "the coast" in version.text.lower()
        assert version.text != text
        assert ("similarity" in version.scores) == (method not in ("none", "kw"))


def test_a_long_sentence_is_reworded_in_places(tiny, offline):
    text = f"{LONG[:-1]}; the wind blew the leaves across the road to the old town all night."
    result = cgmh.paraphrase(text, lm=tiny, seed=0)
    assert len(result.edits) >= 2
    assert all(len(text[start:end].split()) <= 6 for start, end, _ in result.edits)


@pytest.mark.parametrize("job", [cgmh.paraphrase, cgmh.summarize])
def test_under_an_ngram_model_the_embedding_and_entailment_models_have_one_thread(job, tiny):
    Summary(seed=0, total_words=9).load()
    before, seen = torch.get_num_threads(), set()
    torch.set_num_threads(2)
    try:
        with register_module_forward_pre_hook(lambda *_: seen.add(torch.get_num_threads())):
            job(LONG, lm=tiny, seed=0)
            assert seen == {1}
            embedding.embed([LONG])
            assert seen == {1, 2}
    finally:
        torch.set_num_threads(before)


def test_a_paraphrase_that_is_not_found_is_said_so(tiny, offline, monkeypatch, capsys):
    monkeypatch.setattr(nli, "log_entailment", lambda pairs, model: np.full(len(pairs), -9.0))
    result = cgmh.paraphrase("A storm hit the town.", lm=tiny, n=3)
    assert ([s.text for s in result.sentences], result.changed) == ([result.source], False)
    assert main(["paraphrase", "A storm hit the town.", "--lm", str(TINY)]) == 0
    out, err = capsys.readouterr()
    assert (out, "no other wording" in err) == ("A storm hit the town.\n", True)


@pytest.mark.parametrize(
    ("job", "text", "settings", "message"),
    [
        (cgmh.correct, None, {}, "must be a string"),
        (cgmh.correct, "a \udcff b", {}, "not text"),
        (cgmh.correct, "word " * 201, {}, "longer than 200 words"),
        (cgmh.correct, "A word. " * 30_000, {}, "240,000 characters"),
        (cgmh.correct, "Hi", {"caution": 2}, "caution must be"),
        (cgmh.correct, "Hi", {"keep": ["a"] * 200_001}, "200,001 terms"),
        (cgmh.paraphrase, "Hi", {"distance": float("nan")}, "distance must be"),
        (cgmh.paraphrase, "Hi", {"method": "wva"}, "method must be"),
        (cgmh.paraphrase, "Hi", {"keep": "Hi"}, "must be a list"),
        (cgmh.paraphrase, "Hi", {"keep": [""]}, "a word or a phrase"),
        (cgmh.paraphrase, "Hi", {"keep": ["ho"]}, "has no 'ho'"),
        (cgmh.summarize, "Hi", {"max_words": 0}, "max_words must be"),
        (cgmh.summarize, "Hi", {"method": "cut"}, "method must be"),
        (cgmh.summarize, "Hi", {"ratio": 0}, "leaves no words"),
        (cgmh.summarize, "Hi", {"ratio": 0.5, "max_words": 3}, "one or the other"),
        (cgmh.summarize, "A b c d", {"keep": ["b c"], "max_words": 1}, "have 2 words"),
    ],
    ids=lambda value: str(getattr(value, "__name__", value))[:20],
)
def test_bad_input_is_refused_before_a_model_loads(job, text, settings, message):
    with pytest.raises(cgmh.InputError, match=message):
        job(text, lm="no-such-model.arpa", **settings)


def test_the_diff_is_coloured_only_where_colour_is_wanted(capsys, monkeypatch):
    arguments = ["correct", "A storm hit teh town.", "--diff", "--lm", str(TINY)]
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    main(arguments)
    sure = cgmh.correct(arguments[1], lm=TINY).edits[0].confidence
    assert capsys.readouterr() == (f"A storm hit [-teh-]{{+the+}}(spelling {sure:.2f}) town.\n", "")
    monkeypatch.setenv("FORCE_COLOR", "1")
    main(arguments)
    assert "\x1b[31m[-teh-]\x1b[0m\x1b[32m{+the+}\x1b[0m" in capsys.readouterr().out


def test_a_file_of_texts(tmp_path, capsys):
    rows = [{"source": "A storm hit teh town.", "id": 1}, {"source": 5}, {"source": ""}]
    source, output = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    source.write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert (
        main(["correct", "--input", str(source), "--output", str(output), "--lm", str(TINY)]) == 1
    )
    good, bad, empty = map(json.loads, output.read_text().splitlines())
    assert (good["id"], good["text"], good["changed"]) == (1, "A storm hit the town.", True)
    assert 0.5 < good["edits"][0].pop("confidence") <= 1
    assert good["edits"] == [{"start": 12, "end": 15, "replacement": "the", "kind": "spelling"}]
    assert bad["error"].startswith("line 2: the text must be a string")
    assert (empty["text"], "error" in empty) == ("", False)


@pytest.mark.parametrize("arguments", [["correct"], ["summarize", "Hi", "--input", "x.jsonl"]])
def test_a_command_needs_one_text(arguments, capsys):
    assert main(arguments) == 2
    assert "--input" in capsys.readouterr().err


@pytest.mark.pretrained
def test_the_real_models_correct(writer):
    text = "😀 He have two **dog**."
    assert cgmh.correct(text, lm=writer).text == "😀 He has two **dogs**."


@pytest.mark.large
def test_the_default_model_respells():
    for text, expected in [
        ("SHE GO TO SCHOOL AND RECIEVES LETTERS.", "SHE GOES TO SCHOOL AND RECEIVES LETTERS."),
        ("I woek at hoem untill my freind calls.", "I work at home until my friend calls."),
    ]:
        assert cgmh.correct(text).text == expected


@pytest.mark.pretrained
def test_the_real_models_paraphrase_and_summarize(writer):
    result = cgmh.paraphrase("Anna did not buy the 3 books.", lm=writer, seed=0)
    assert result.changed
    assert all(part in result.text.replace("n't", " not") for part in ("Anna", "3", "not"))
    text = "The minister said on Monday that the government will not raise taxes on fuel next year."
    summary = cgmh.summarize(text, max_words=8, lm=writer, method="delete", seed=0).text
    assert "will not raise taxes" in summary
    assert len(summary.split()) <= 8
    summary = cgmh.summarize(text, max_words=8, lm=writer, seed=0).text
    assert all(part in summary.lower().replace("n't", " not") for part in ("not", "fuel", "tax"))
    assert len(summary.split()) <= 8


@pytest.mark.pretrained
def test_variants_differ_in_form_and_keep_a_term_s_case(writer):
    text = "I want to renew my eBook Plus plan."
    result = cgmh.paraphrase(text, lm=writer, keep=["ebook plus"], n=3, seed=0)
    assert all("eBook Plus" in version.text for version in result.sentences)
    assert len({split(version.text)[:2] for version in result.sentences}) == 3


@pytest.mark.large
def test_sample_mode_draws_paraphrases():
    drawn = cgmh.paraphrase("The shop is shut today.", mode="sample", n=3, seed=0)
    assert len(drawn.sentences) == 3
    assert all("today" in version.text.lower() for version in drawn.sentences)


@pytest.mark.parametrize("job", [cgmh.paraphrase, cgmh.summarize])
@pytest.mark.parametrize(
    "text",
    [
        "市议会周一批准了在旧车站原址修建新图书馆的计划。",
        "Вчера совет одобрил план новой библиотеки.",
        "Der Rat hat gestern den Plan für eine neue Bibliothek gebilligt.",
        "El consejo aprobó ayer el plan de una nueva biblioteca en la ciudad.",
    ],
    ids=["Chinese", "Russian", "German", "Spanish"],
)
def test_another_language_is_refused_or_left_with_a_warning(job, text, tiny, offline):
    with pytest.raises(cgmh.InputError, match="edits English"):
        job(text, lm="no-such-model.arpa")
    assert not cgmh.correct(text, lm=tiny, caution=0).changed
    settings = {"ratio": 0.5} if job is cgmh.summarize else {"steps": 1}
    result = job(f"{LONG}\n\n{text}", lm=tiny, seed=0, **settings)
    assert result.text.endswith(text)
    assert "not in English" in result.warnings[-1]


@pytest.mark.parametrize(
    ("new", "allowed"),
    [
        ("Ann's firm shed 40 staff.", True),
        ("Staff were cut by Ann.", True),
        ("The firm cut 50 jobs.", False),
        ("The firm cut forty jobs.", False),
        ("The firm cut 40% of its jobs.", False),
        ("The firm cut 40 tons.", False),
        ("The firm cut jobs in Paris.", False),
        ("Obama cut jobs.", False),
        ("The firm cut jobs on Monday.", False),
        ("The firm cut jobs last year.", False),
    ],
)
def test_a_name_or_a_number_that_the_source_lacks_cannot_be_written(new, allowed):
    guard = Grounded(split("Ann's firm cut 40 jobs among its staff."))
    assert (guard.score_text(new) == 0) == allowed
    assert not allowed or all(guard.score_prefix(new[:end]) == 0 for end in range(1, len(new)))
