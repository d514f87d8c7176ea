"""`decode` under constraints, against enumeration and on each kind of model."""

import itertools
import json
import re
from pathlib import Path

import numpy as np
import pytest
from conftest import TINY
from scipy.special import softmax

import cgmh
from cgmh.search.settings import METHODS

RULES = [cgmh.Keywords(["d"]), cgmh.Banned(["a b"])]


@pytest.fixture(scope="module")
def kenlm(toy_arpa):
    return cgmh.load_lm(toy_arpa, backend="kenlm")


@pytest.fixture(scope="module")
def allowed(kenlm):
    """Every sequence of up to four tokens that meets the rules, likeliest first."""
    every = cgmh.decode(lm=kenlm, n=1000, max_tokens=4, method="beam")
    assert sum(np.exp([s.log_prob for s in every])) == pytest.approx(1)
    return [s for s in every if "d" in s.text and "a b" not in s.text]


def test_a_wide_beam_finds_the_likeliest_that_meet_them(kenlm, allowed):
    found = cgmh.decode(lm=kenlm, constraints=RULES, n=30, max_tokens=4, method="beam")
    assert [s.tokens for s in found[:5]] == [s.tokens for s in allowed[:5]]
    assert {s.tokens for s in found} <= {s.tokens for s in allowed}


@pytest.mark.parametrize("method", ["stochastic", "sample"])
def test_draws_estimate_the_model_given_the_constraints(method, kenlm, allowed):
    chances = softmax([s.log_prob for s in allowed])
    exact = {s.tokens: s.log_prob for s in allowed}
    rare = {s.tokens for s in allowed[15:]}  # which the beam search alone would leave out
    truth = np.dot(chances, [(len(s.text), s.tokens in rare) for s in allowed])
    estimates = []
    for seed in range(30):
        drawn = cgmh.decode(
            lm=kenlm, constraints=RULES, n=20, max_tokens=4, method=method, seed=seed
        )
        assert [s.log_prob for s in drawn] == pytest.approx([exact[s.tokens] for s in drawn], 1e-4)
        assert method == "sample" or len({s.tokens for s in drawn}) == 20
        weights = np.full(20, 1 / 20)
        if method == "stochastic":
            weights = cgmh.importance_weights(
                np.array([s.log_share for s in drawn]), drawn.threshold
            )
        estimates.append(np.dot(weights, [(len(s.text), s.tokens in rare) for s in drawn]))
    for estimator in (drawn.weights, drawn.entropy, lambda: drawn.estimate(lambda s: 1)):
        with pytest.raises(cgmh.InputError, match=r"smc\(target\).estimate"):
            estimator()
    errors = np.std(estimates, 0) / np.sqrt(len(estimates))
    assert truth[1] > 5 * errors[1]
    assert (abs(np.mean(estimates, 0) - truth) < 3.5 * errors).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("folder", ["transformer_folder", "translator_folder"])
def test_every_method_meets_them_on_every_model(folder, method, request):
    lm = cgmh.load_token_model(request.getfixturevalue(folder))
    rules = [cgmh.Keywords(["né"]), cgmh.Regex("[^a]*")]
    found = cgmh.decode("So", lm=lm, constraints=rules, n=3, max_tokens=9, method=method, seed=0)
    assert len(found) >= 2
    for sequence in found:
        assert re.search(r"(?<!\w)[nN]é(?!\w)", sequence.continuation)
        assert not {"a", "\n", "\ufffd"} & {*sequence.continuation}
        assert len(sequence.tokens) <= 9


@pytest.mark.parametrize("method", METHODS)
def test_a_stop_string_waits_for_them(method, tiny):
    rules = {"constraints": [cgmh.Keywords(["storm"])], "stop": "the", "max_tokens": 12}
    for sequence in cgmh.decode("A dog", lm=tiny, n=4, method=method, seed=0, **rules):
        assert "storm" in sequence.continuation.partition("the")[0]


def test_no_sequence_holds_half_a_character(transformer_folder):
    lm = cgmh.load_token_model(transformer_folder)
    drawn = cgmh.decode("é", lm=lm, n=50, max_tokens=5, method="sample", seed=0)
    assert any("\ufffd" in lm.backend.tokenizer.decode(s.tokens) for s in drawn)
    assert "\ufffd" not in "".join(itertools.chain(drawn.texts, (s.continuation for s in drawn)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"constraints": [cgmh.Keywords(["dog"]), cgmh.Banned(["dog"])]}, "keywords and banned"),
        ({"constraints": [cgmh.Length(5)], "max_tokens": 3}, "raise max_tokens"),
        ({"constraints": [cgmh.Keywords(["zebra"])], "max_tokens": 3}, "cannot write 'zebra'"),
        ({"constraints": ["dog"]}, "not a factor"),
        ({"constraints": RULES, "lm": cgmh.StepModel(np.zeros_like)}, "no words"),
    ],
)
def test_what_cannot_be_met_says_why(options, message, tiny):
    with pytest.raises(cgmh.InputError, match=message):
        cgmh.decode(**{"lm": tiny} | options)


def test_the_command_takes_rules_and_a_file(command, tiny):
    flags = ["--lm", TINY, "--method", "beam", "--max-words", 5]
    rules = [cgmh.Keywords(["storm"]), cgmh.Length(1, 5)]
    text = cgmh.decode("The dog", lm=tiny, constraints=rules, method="beam").text
    assert command("decode", "The dog", "--keyword", "storm", *flags) == (0, text + "\n", "")
    rows = [{"prompt": "The dog", "keywords": "storm"}, {"prompt": "A", "temperature": 0}]
    Path("in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    for last in ("--overwrite", "--resume"):
        assert command("decode", "--input", "in.jsonl", "--output", "o.jsonl", last, *flags)[0] == 1
        good, bad = map(json.loads, Path("o.jsonl").read_text().splitlines())
        assert good["text"] == good["sentences"][0]["text"] == text
        assert "temperature" in bad["error"]


@pytest.mark.pretrained
def test_a_translation_takes_the_term_in_its_natural_place():
    t5, ask = cgmh.load_token_model("google-t5/t5-small"), "translate English to German: "
    for term, text in (("Sie", "Wie alt sind Sie?"), ("du", "Wie alt bist du?")):
        rules = [cgmh.Keywords([term])]
        found = cgmh.decode(ask + "How old are you?", lm=t5, constraints=rules, method="beam")
        assert found.text == text
