"""The keywords job."""

import random
import re

import numpy as np
import pytest
from conftest import TINY, unmixed_run

import cgmh
from cgmh.factors.target import bind
from cgmh.sampling.modes import Modes
from cgmh.search.steered import Beam
from cgmh.tasks.drafting import writing_kernel
from cgmh.tasks.result import diverse
from cgmh.tasks.write.plan import paper_kernel
from cgmh.text.words import split


def write(keywords, lm, **settings):
    return cgmh.keywords_to_sentence(keywords, lm=lm, **{"seed": 0} | settings)


def has(text, keyword):
    return re.search(rf"(?<![\w$]){re.escape(keyword)}(?![\w+])", text, re.IGNORECASE)


def texts(result):
    return [sentence.text for sentence in result.sentences]


def test_random_requests_meet_every_constraint(tiny):
    rng = random.Random(0)
    words = [
        word
        for word in tiny.words
        if word.islower() and len(word) > 3 and word not in ("ice", "cream")
    ]
    for seed in range(12):
        keywords = rng.sample([*words, "Okonkwo", "ice cream"], rng.randint(1, 4))
        least, mode = rng.randint(1, 9), rng.choice(["best", "sample"])
        options = {"n": 3, "ban": ["the", "a small"], "ordered": True, "steps": 30, "seed": seed}
        options |= {"min_words": least, "max_words": 12}
        if mode == "best":
            found = texts(result := write(keywords, tiny, **options))
            assert len(set(found)) == 3
            values = [sentence.log_density for sentence in result.sentences]
            assert values == sorted(values, reverse=True)
        else:
            found = [chain[-1] for chain in unmixed_run(write, keywords, tiny, **options).texts()]
        for text in found:
            assert re.search(
                ".*".join(rf"\b{keyword}\b" for keyword in keywords), text, re.IGNORECASE
            )
            assert not has(text, "the")
            assert not has(text, "a small")
            assert least <= len(re.findall(r"\w+", text)) <= 12


def test_the_result_is_the_best_sentence_visited(tiny):
    result = write(["storm", "river"], tiny)
    assert result.run.annealed
    assert result.sentences[0].scores == pytest.approx(result.target.explain(result.text), abs=1e-4)
    assert result.sentences[0].log_density >= result.run.log_density.max() - 1e-4
    assert any(len(set(chain)) > 1 for chain in result.run.texts())


def test_sample_mode_returns_draws_from_a_target_that_no_seed_changes(tiny):
    first, second = (write(["storm"], tiny, mode="sample", seed=seed) for seed in (1, 2))
    assert not first.run.annealed
    assert first.text == first.run.texts()[-1][-1]
    assert np.median([len(words) for chain in first.run.words() for words in chain]) < 14
    assert first.target.explain("A storm.") == second.target.explain("A storm.")


def test_seeds(tiny):
    assert texts(write(["dog"], tiny, n=3)) == texts(write(["dog"], tiny, n=3))
    assert len({write(["dog", "river"], tiny, seed=seed).text for seed in range(6)}) > 2


def test_a_likely_unknown_word_does_not_fill_the_sentence(tmp_path):
    (tmp_path / "lm.arpa").write_text(re.sub(r"\S+\t<unk>", "-0.01\t<unk>", TINY.read_text()))
    result = write(
        ["São Paulo", "C++", "dog"], tmp_path / "lm.arpa", n=3, inflect=True, min_words=9
    )
    known = cgmh.load_lm(TINY).words
    for text in texts(result):
        assert sorted(word for word in re.findall(r"[\w+]+", text) if word not in known) == [
            "C++",
            "Paulo",
            "São",
        ]


def test_the_paper_s_method(tiny):
    result = write(["storm", "town"], tiny, method="paper")
    assert result.run.starts == ["storm town"]
    assert result.run.acceptance_rate.keys() == {"replace", "insert", "delete"}
    assert len(result.text.split()) > 3
    assert len(write(["storm"], tiny, method="paper", min_words=6, steps=5).text.split()) >= 6


def test_a_time_limit_still_gives_a_sentence_but_no_draw(tiny):
    assert unmixed_run(write, ["storm", "dog"], tiny, time_limit=1e-6, steps=10**8).timed_out
    result = write(["storm", "dog"], tiny, time_limit=1e-6, steps=10**8)
    assert result.run.timed_out
    assert has(result.text, "storm")
    assert has(result.text, "dog")


def test_a_model_with_no_room_for_the_prompt_runs_without(make_transformer):
    result = write(["cab"], make_transformer("gpt2", n_positions=96), max_words=6, steps=2)
    assert not result.target.lm.prompt
    assert has(result.text, "cab")


def test_the_user_s_own_prompt_is_kept(transformer_folder):
    lm = cgmh.load_lm(transformer_folder, prompt="News:")
    assert write(["cab"], lm, max_words=6, steps=2).target.lm.prompt == "News:"


def test_a_prompt_reaches_the_model(transformer_folder):
    result = write(["cab"], transformer_folder, prompt="a warning", max_words=6, steps=2)
    assert "a warning" in result.target.lm.prompt
    assert has(result.text, "cab")


def test_near_copies_give_way_to_other_sentences():
    ranked = [
        tuple(text.split()) for text in ["A b c d e .", "a b c d e !", "A b c d f .", "X y z ."]
    ]
    assert diverse(ranked, 2) == [ranked[0], ranked[3]]
    assert diverse(ranked, 9) == [ranked[0], ranked[3], ranked[2]]


def test_a_wide_beam_finds_the_best_sentence(toy):
    target = cgmh.Target(toy, cgmh.Keywords(["d", "a"], repeat_cost=1), cgmh.Length(1, 4))
    everything = [
        tuple(toy.words[i] for i in row) for n in range(1, 5) for row in np.ndindex(*[4] * n)
    ]
    bound = bind(target, toy.words)
    found = Modes(bound, np.random.default_rng(0)).find(Beam(100, rescored=1))
    assert found == bound.ranked(everything)[:1]


@pytest.mark.parametrize("long", [True, False])
@pytest.mark.parametrize("keywords", [["b", "c"], ["a b|d"]])
def test_the_job_s_own_kernel_is_exact(long, keywords, toy_arpa):
    factor = cgmh.Keywords(keywords, ordered=long, repeat_cost=1)
    target = cgmh.Target(cgmh.load_lm(toy_arpa, backend="kenlm"), factor)
    found = {words: -len(words) for words in map(split, ["b c", "a b c", "d b c", "d", "a b"])}
    result = cgmh.check_kernel(writing_kernel(found, long), target, chains=3000, steps=10)
    assert result.passed, result


@pytest.mark.long_run
def test_the_paper_s_mixture_is_exact(toy):
    target = cgmh.Target(toy, cgmh.Keywords(["b"]))
    assert cgmh.check_kernel(paper_kernel(), target, init="b", chains=4000, steps=300)


@pytest.mark.parametrize(
    ("keywords", "settings", "message"),
    [
        ([], {}, "no keywords"),
        ("storm", {}, "must be a list"),
        (["Storm"], {"ban": ["storm"]}, "'Storm' is also banned"),
        (["ice cream"], {"ban": ["cream"]}, "also banned"),
        (["dogs"], {"ban": ["dog"], "inflect": True}, "'dogs' is also banned"),
        (["a"], {"prompt": 3}, "one text"),
        (["a"], {"quality": "good"}, "'fast' or 'standard' or 'best'"),
        (["a", "ice cream"], {"max_words": 2}, "take 3 words"),
        (["a"] * 33, {}, "at most 32"),
        (["a" * 5000], {}, "too long"),
        (["a"], {"ban": "dog"}, "must be a list"),
        (["a"], {"ban": ["b|c"] * 5001}, "10,002 banned terms; give at most 10,000"),
        (["a"], {"n": 0}, "n must be"),
        (["a"], {"mode": "fast"}, "'best' or 'sample'"),
        (["a"], {"min_words": 9, "max_words": 3}, "min_words is 9"),
    ],
    ids=range(15),
)
def test_a_wrong_request_fails_before_a_model_is_read(keywords, settings, message):
    with pytest.raises(cgmh.InputError, match=message):
        write(keywords, "missing.arpa", **settings)


def test_a_banned_alternative_leaves_the_other(tiny):
    assert has(write(["cat|dog"], tiny, ban=["dog"], steps=5).text, "cat")


def test_an_impossible_request_says_so(toy):
    with pytest.raises(cgmh.InputError, match="no text meets banned and length"):
        write(["a b"], toy, ban=["c", "d", "a a", "b a", "b b"], min_words=3)


@pytest.mark.pretrained
class TestWithTheDefaultModels:
    def test_five_fluent_sentences_that_the_seed_repeats(self, pretrained, writer):
        result = write(["lottery", "scholarships"], writer, n=5, steps=4)
        assert len(set(texts(result))) == 5
        for text in texts(result):
            assert re.fullmatch(r"[A-Z][^.!?]+[.!?]", text)
            assert has(text, "lottery")
            assert has(text, "scholarships")
            backwards = " ".join(reversed(text[:-1].split())) + "."
            assert pretrained.score(text) > pretrained.score(backwards) + 10
        assert any(len(set(chain)) > 1 for chain in result.run.texts())
        other = write(["lottery", "scholarships"], writer, n=5, steps=4, seed=1)
        assert (
            texts(write(["lottery", "scholarships"], writer, n=5, steps=4))
            == texts(result)
            != texts(other)
        )

    @pytest.mark.parametrize(
        "keywords",
        [
            ["Okonkwo", "São Paulo", "COVID-19"],
            ["C++", "$4.50"],
            ["art", "party"],
            ["Dr. Li", "U.S."],
        ],
    )
    def test_keywords_survive_as_typed(self, keywords, writer):
        text = write(keywords, writer, steps=2).text
        assert all(has(text, keyword) for keyword in keywords), text
        assert all(keyword in text for keyword in keywords if not keyword.islower())
        assert ".." not in text
        assert ", ".join(keywords) not in text
        assert len(text.split()) > len(" ".join(keywords).split())
