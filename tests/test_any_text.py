"""Texts that are not one line of English words, through each job and sampler."""

import gc
import itertools
import json
import math
import re
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from conftest import TINY

import cgmh
from cgmh.factors.target import BoundTarget
from cgmh.lm import load
from cgmh.lm.options import MEDIUM_MODEL, LoadOptions
from cgmh.search.settings import METHODS

QUICK = {"steps": 1, "chains": 1, "seed": 0}


@pytest.fixture(scope="module")
def bytewise(transformer_folder):
    return cgmh.load_lm(transformer_folder)


@pytest.mark.parametrize(
    "text", ["Bonjour !", '{ "a": 1 }', "a\tb", "a  b", " a ", "🙂", "a\n\n- b\n", "e\u0301\0"]
)
def test_a_pattern_is_the_whole_text_everywhere(text, bytewise, tmp_path):
    rule = cgmh.Regex(pattern := re.escape(text).replace("\0", r"\0"))
    target = cgmh.Target(bytewise, rule)
    assert target.log_density(text) > -math.inf == target.log_density(text + " ")
    assert cgmh.write(regex=pattern, lm=bytewise, **QUICK).text == text
    assert cgmh.decode(lm=bytewise, constraints=[rule], method="beam").text == text
    assert {*cgmh.smc(target, 8, seed=0).texts} == {text}
    cgmh.sample(target, chains=1, steps=2, seed=0).save(tmp_path / "run.nc")
    assert cgmh.load_run(tmp_path / "run.nc").resume(target, steps=1).texts() == [[text] * 3]


@pytest.mark.parametrize("options", [["St. Louis", "Boston"], ["Yes", "No."], ["猫", "人"]])
def test_every_alternative_can_come(options, bytewise):
    result = cgmh.write(regex="|".join(map(re.escape, options)), n=2, lm=bytewise, **QUICK)
    assert {answer.text for answer in result.sentences} == {*options}


def test_several_patterns_must_all_match(bytewise, command, transformer_folder):
    patterns = [r"[ab ]{7}", r".*\bba\b.*", r"a .*"]
    text = cgmh.write(regex=patterns, lm=bytewise, **QUICK).text
    assert all(re.fullmatch(pattern, text) for pattern in patterns)
    flags = [flag for pattern in patterns for flag in ("--regex", pattern)]
    options = "--lm", transformer_folder, "--steps", 1, "--chains", 1, "--seed", 0
    assert command("write", *flags, *options)[:2] == (0, text + "\n")


def test_with_sentences_a_pattern_gets_a_sentence_s_shape(bytewise):
    text = cgmh.write(regex=r"[AaBb .]{3,6}", sentences=1, lm=bytewise, **QUICK).text
    assert re.fullmatch(r"[AB][^.]*\.", text)


@pytest.mark.parametrize(
    ("template", "pattern"),
    [
        ("Save _% on ___ for $_.", r"Save [^\s_]+% on [^_]+ for \$[^\s_]+\."),
        ("A _-year-old's (_).", r"A [^\s_]+-year-old's \([^\s_]+\)\."),
        ("Set user_name to _.", r"Set user_name to [^\s_]+\."),
        ("Dear _,\r\n\r\n  ___\r\nBo\r\n", r"Dear [^\s_]+,\n\n  [^_\n]+\nBo"),
        ("我爱_。", r"我爱[^\s_]+。"),
    ],
)
def test_every_blank_is_filled(template, pattern, bytewise):
    text = cgmh.write(template=template, max_chars=40, lm=bytewise, **QUICK).text
    assert re.fullmatch(pattern, text)


@pytest.mark.parametrize(
    ("factor", "allowed", "refused"),
    [
        (cgmh.Banned(["北京"]), ["我爱上海。", "北方的京剧"], ["我爱北京。", "北京人"]),
        (cgmh.Banned(["dog"]), ["我的dogma"], ["我的dog很好", "**dog**", "a\ndog"]),
        (cgmh.Banned(["ice cream"]), ["ice, cream"], ["ice\ncream", "ice   cream"]),
        (cgmh.Banned(["café", "🙂"]), ["cafe", "cafés"], ["CAFE\u0301", "ok🙂ok"]),
        (cgmh.Banned(["กิน"]), ["ฉันนอน"], ["ฉันกินข้าว"]),
        (cgmh.Keywords(["北京", "上海"], ordered=True), ["北京上海"], ["上海北京"]),
        (
            cgmh.Keywords(["cat"]),
            ['{"a": "cat"}', "**cat**", "a\ncat", "（cat）。"],
            ["cats", "a-cat"],
        ),
        (
            cgmh.Sentences(2),
            ["你好。再见！", "A b.\n\nC d.\n", "It is 3.5. Go."],
            ["A.B.", "A. B. "],
        ),
        (cgmh.OneSentence(), ["我爱你。", "It is 3.5."], ["我。你。", "A.\nB."]),
        (cgmh.Length(3, 3), ["a\nb\t c !"], ["a-b c"]),
    ],
)
def test_rules_read_any_script_and_spacing(factor, allowed, refused):
    assert [*map(factor.score_text, allowed + refused)] == [0] * len(allowed) + [-math.inf] * len(
        refused
    )


@pytest.mark.parametrize("model", ["tiny", "bytewise"])
def test_a_long_list_of_bans_needs_no_table(model, request):
    lm = request.getfixturevalue(model)
    bans = ["the", "a", *map("".join, itertools.product("abcdefghij", repeat=4))][:10_000]
    for text in cgmh.smc(cgmh.Target(lm, cgmh.Banned(bans), cgmh.Characters(1, 9)), seed=0).texts:
        assert {*bans}.isdisjoint(re.findall(r"[^\W_]+", text.lower()))
    assert cgmh.write(ban=bans, max_chars=20, lm=lm, **QUICK).sentences[0].scores["banned"] == 0


def test_a_line_break_ends_a_text_unless_it_may_have_several(bytewise):
    lines = cgmh.Require(lambda text: "\n" in text.strip()), cgmh.Regex(r"a[^\S ]a")
    assert cgmh.Target(bytewise).log_density("a\na") == -math.inf < bytewise.score("a\na")
    target = cgmh.Target(bytewise, *lines, multiline=True)
    assert target.log_density("a\na") == pytest.approx(bytewise.score("a\na"))
    assert {*cgmh.smc(target, 200, seed=0).texts} == {"a\na"}
    with pytest.raises(cgmh.InputError, match="require ruled out"):
        cgmh.smc(cgmh.Target(bytewise, *lines), seed=0)


def test_a_text_is_scored_with_its_own_spaces_but_a_start_is_trimmed(bytewise):
    target = cgmh.Target(bytewise, cgmh.Characters(1, 3))
    assert target.log_density(" a ") < target.log_density("a\n") == target.log_density("a")
    assert target.log_density(" ab ") == -math.inf
    assert cgmh.sample(target, init=" ab ", chains=1, steps=1, seed=0).starts == ["ab"]


@pytest.mark.parametrize("options", [{"sentences": "any"}, {"multiline": True}])
def test_write_may_be_given_lines(options, bytewise):
    result = cgmh.write(**options, keywords=["ab"], max_chars=12, lm=bytewise, **QUICK)
    assert ("sentences" in result.target.explain("Ab\nc.")) == ("multiline" in options)
    assert result.target.log_density("Ab\nc.") > -math.inf


def test_the_command_prints_lines_as_they_are_and_keeps_rows_apart(command, transformer_folder):
    options = "--lm", transformer_folder, "--steps", 1
    assert command("write", "--regex", r"a\n b", *options)[1] == "a\n b\n"
    rows = [{"regex": "a\nb\n"}, {"regex": ["c.", ".d"], "sentences": "any"}]
    Path("in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert command("write", "--input", "in.jsonl", *options)[1] == "a\\nb\\n\ncd\n"


@pytest.mark.parametrize("rule", [cgmh.Keywords(["{b}"]), cgmh.Regex(r"a\{.\}")])
def test_an_error_names_the_characters_that_a_model_cannot_write(rule, speller_folder):
    with pytest.raises(cgmh.InputError, match=r"cannot write '{', '}', so"):
        cgmh.decode(lm=speller_folder, constraints=[rule])


@pytest.mark.parametrize("seed", range(3))
def test_a_keyword_that_an_n_gram_model_lacks_is_not_put_off(seed, tiny):
    assert len(cgmh.keywords_to_sentence(["Acme"], lm=tiny, seed=seed).text.split()) <= 10
    assert len(cgmh.write(keywords=["Acme"], lm=tiny, **QUICK | {"seed": seed}).text.split()) <= 14


@pytest.mark.parametrize("method", METHODS)
def test_decode_obeys_a_costly_factor(method, tiny):
    odd = cgmh.Require(lambda text: len(text) % 2)
    odd.cost = 500
    found = cgmh.decode(lm=tiny, constraints=[odd], n=5, method=method, max_tokens=8, seed=0)
    assert {len(text) % 2 for text in found.texts} == {1}


def test_decode_does_not_call_a_fragment_finished(tiny):
    def finished(*rules):
        found = cgmh.decode(lm=tiny, constraints=rules, method="beam")[0]
        assert found.tokens[-1] in tiny.ends
        return found.finished

    assert not finished(cgmh.Length(1, 2), cgmh.Banned([".", "!", "?"]))
    assert finished(cgmh.Keywords(["storm"]))
    assert finished(cgmh.Regex("The dog"))


@pytest.fixture(scope="module")
def kenlm():
    return cgmh.load_lm(TINY, backend="kenlm")


def test_the_default_max_length_grows_to_suit_the_target(kenlm):
    longer = cgmh.Score(lambda text: -abs(len(text.split()) - 45.0))
    target, moves = cgmh.Target(kenlm, longer), cgmh.GumbelGibbs()
    run = cgmh.sample(target, "The dog ran.", kernel=moves, warmup=600, steps=100, seed=0)
    assert run.settings["max_length"] == 64
    assert np.median([len(words) for chain in run.words() for words in chain]) > 36
    assert "cut off" not in run.summary().problems

    run = cgmh.sample(target, "The dog ran.", kernel=moves, warmup=0, steps=400, seed=0)
    assert "cut off" in run.summary().problems
    assert "`max_length=64`" in run.summary().verdict
    run = cgmh.sample(target, "The dog ran.", kernel=moves, steps=400, max_length=32, seed=0)
    assert "cut off" not in run.summary().problems


def test_smc_s_default_max_length_grows_too(tiny):
    draws = cgmh.smc(cgmh.Target(tiny, cgmh.Length(22), cgmh.Score(len, weight=0.02)), 500, seed=0)
    assert max(len(text.split()) for text in draws.texts) > 32


@pytest.mark.pretrained
def test_a_real_model_fills_a_pattern_and_adds_nothing():
    lm = load.resolve_lm(None, LoadOptions(default=MEDIUM_MODEL))
    asked = "Extract name and city as JSON: Maria Lopez lives in San Diego."
    text = cgmh.write(asked, regex=r'\{"name": "[^"]+", "city": "[^"]+"\}', lm=lm, seed=0).text
    assert json.loads(text) == {"name": "Maria Lopez", "city": "San Diego"}
    text = cgmh.write("two colours", regex=r'\["[^"]+", "[^"]+"\]', lm=lm, seed=0).text
    assert all(re.fullmatch("[A-Za-z]{3,8}", colour) for colour in json.loads(text))


@pytest.mark.pretrained
def test_t5_says_what_it_cannot_write():
    with pytest.raises(cgmh.InputError, match=r"cannot write '{', '}'"):
        cgmh.decode("Hello", lm="google-t5/t5-small", constraints=[cgmh.Keywords(["{name}"])])


@pytest.mark.parametrize(
    "options",
    [
        {"keywords": ["ab", "cd", "ef", "gh"], "max_words": 20, "mode": "sample", "chains": 2},
        {"regex": "[ab]{3}", "sentences": 1},
    ],
)
def test_a_request_is_freed_without_the_garbage_collector(options, bytewise):
    """Its target holds the model's cached tokens, and collections are rare."""
    gc.collect()
    gc.disable()
    try:
        before = sum(type(found) is BoundTarget for found in gc.get_objects())
        with pytest.raises(cgmh.InputError) if "chains" in options else nullcontext():
            cgmh.write(**QUICK | options, max_chars=30, lm=bytewise)
        assert sum(type(found) is BoundTarget for found in gc.get_objects()) == before
    finally:
        gc.enable()
