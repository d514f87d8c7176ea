"""The corrector's confidence, its terms, its reading of a document, and its parser."""

import copy
import json
import math
import pickle
from itertools import combinations

import numpy as np
import pytest
from conftest import ROOT, TINY
from scipy.special import softmax

import cgmh
from cgmh import Rewrite, TextEdit
from cgmh.factors.channel import overlap
from cgmh.factors.target import bind
from cgmh.search.departures import departures
from cgmh.tasks.correct.document import Document
from cgmh.tasks.correct.votes import Votes, threshold
from cgmh.tasks.kept_terms import Terms
from cgmh.text.english import syntax
from cgmh.text.english.grammar.error_types import KINDS
from cgmh.text.passage import sentences
from cgmh.text.rewrites import apply_edits, rewritten
from cgmh.text.words import split

STORM = "A strom hit the town."


def test_the_votes_find_the_mode_and_a_rewrite_s_probability_is_the_target_s(toy):
    source = tuple("abdcdab")
    steps = [
        [Rewrite(0, 1, ("b",)), Rewrite(0, 1, ())],
        [Rewrite(2, 3, ())],
        [Rewrite(6, 7, ("c",))],
    ]
    rng = np.random.default_rng(0)
    for _ in range(10):
        costs = {rewrite: rng.normal() for step in steps for rewrite in step}
        channel = cgmh.Channel(source, costs)
        bound = bind(cgmh.Target(toy, channel), "abcd")
        scripts = [
            script
            for size in range(4)
            for script in combinations(sorted(costs), size)
            if not any(overlap(*pair) for pair in combinations(script, 2))
        ]
        values = bound.log_densities([rewritten(source, script) for script in scripts])
        chances = dict(zip(scripts, softmax(values), strict=True))
        alone = {own: math.log(chances[own,] / chances[()]) for own in costs}
        votes = Votes(bound, channel, alone)
        best = votes.confident((), 0.5)
        assert best == max(chances, key=chances.get)

        (last,) = steps[-1]
        rest = tuple(rewrite for rewrite in best if rewrite != last)
        made, not_made = chances[(*rest, last)], chances[rest]
        assert votes.probability(last, best) == pytest.approx(made / (made + not_made), abs=1e-5)


def test_a_rewrite_s_probability_counts_its_neighbour_made_or_not(toy):
    source, first, second = tuple("abd"), Rewrite(1, 2, ("c",)), Rewrite(2, 3, ("c",))
    channel = cgmh.Channel(source, {first: -1.0, second: -1.0})
    bound = bind(cgmh.Target(toy, channel), "abcd")
    scripts = [(first,), (first, second), (second,), ()]
    chances = softmax(bound.log_densities([rewritten(source, script) for script in scripts]))
    votes = Votes(bound, channel, {first: 0.0, second: 0.0})
    assert votes.probability(first, ()) == pytest.approx(chances[:2].sum(), abs=1e-5)


def test_caution_is_a_threshold_on_confidence(tiny):
    text = "the dog runs in park. A strom hit teh town. The wind blew in the night"
    counts = []
    for caution in (0, 0.25, 0.5, 0.75, 1):
        result = cgmh.correct(text, lm=tiny, caution=caution)
        assert apply_edits(text, result.edits) == result.text
        assert all(threshold(caution) <= edit.confidence <= 1 for edit in result.edits)
        assert {edit.kind for edit in result.edits} <= KINDS.keys()
        counts.append(len(result.edits))
    assert counts == sorted(counts, reverse=True)
    assert counts[0] > counts[-1]


def test_an_edit_with_labels_is_still_a_tuple_of_three():
    edit = TextEdit(2, 7, "storm", "spelling", 0.9)
    assert (edit, hash(edit), len(edit)) == ((2, 7, "storm"), hash(TextEdit(2, 7, "storm")), 3)
    for twin in (pickle.loads(pickle.dumps(edit)), copy.deepcopy(edit), edit._replace(start=2)):
        assert (twin, twin.kind, twin.confidence) == (edit, "spelling", 0.9)
    assert (TextEdit(*edit).kind, TextEdit(*edit).confidence) == (None, None)


def test_kept_terms_stay_and_need_not_be_in_the_text(tiny):
    assert cgmh.correct(STORM, lm=tiny, keep=["absent"]).changed
    assert not cgmh.correct(STORM, lm=tiny, keep=["absent", "STROM"]).changed
    rows = [{"source": STORM, "keep": "strom"}, {"source": STORM}]
    assert [row["changed"] for row in cgmh.run_batch("correct", rows, lm=tiny)] == [False, True]


def test_a_word_used_three_times_is_meant(tiny):
    assert "strom" not in cgmh.correct(" ".join([STORM] * 2), lm=tiny).text
    assert not cgmh.correct(" ".join([STORM] * 3), lm=tiny).changed


def test_an_edit_is_less_sure_in_a_careful_text(tiny):
    def confidence(others):
        result = cgmh.correct(" ".join([STORM, *others]), lm=tiny, caution=0)
        return result.edits[0].confidence

    lines = (ROOT / "models" / "tiny-corpus.txt").read_text("utf-8").splitlines()
    assert confidence([line for line in lines if len(line.split()) > 5][:20]) < confidence([])


def test_the_care_of_a_clean_text_grows_with_its_length(tiny):
    lines = (ROOT / "models" / "tiny-corpus.txt").read_text("utf-8").splitlines()
    clean = [line for line in lines if len(line.split()) > 5]

    def cost(count):
        sources = sentences(" ".join([STORM, *clean[:count]]))
        document = Document(sources, tiny, Terms(()), math.inf)
        for source in sources[1:]:
            document.reading(source)
        return -max(document.reading(sources[0]).log_odds.values())

    assert cost(0) <= cost(2) < cost(0) + 0.3 < cost(0) + 1 < cost(39)


@pytest.mark.parametrize(
    "content", [b"strom\n", b"\xef\xbb\xbfstrom\r\n\r\nfront end\r\n", b"other\n  Strom  "]
)
def test_a_dictionary_as_people_save_it(content, command, tmp_path):
    (tmp_path / "terms.txt").write_bytes(content)
    call = "correct", "A strom hit teh town.", "--dictionary", "terms.txt", "--lm", TINY
    status, out, _ = command(*call, "--json")
    assert (status, json.loads(out)["text"]) == (0, STORM)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--dictionary", "absent.txt"], "absent.txt"),
        (["--dictionary", "terms.txt", "--output", "terms.txt", "--overwrite"], "also the input"),
    ],
)
def test_a_dictionary_that_cannot_be_used_is_refused(arguments, message, command, tmp_path):
    (tmp_path / "terms.txt").write_text("strom\n")
    status, _, err = command("correct", STORM, "--lm", TINY, *arguments)
    assert (status, message in err) == (2, True)
    assert (tmp_path / "terms.txt").read_text() == "strom\n"


@pytest.fixture
def parser_afresh(monkeypatch):
    """The parser is looked for again, and the other tests keep theirs."""
    monkeypatch.setattr(syntax, "pipeline", syntax.cache(syntax.pipeline.__wrapped__))
    monkeypatch.delenv("CGMH_PARSER", raising=False)
    syntax.parse.cache_clear()
    yield
    syntax.parse.cache_clear()


def test_a_parser_that_is_not_installed_comes_from_the_hub(parser_afresh, monkeypatch):
    import en_core_web_sm
    from spacy.util import get_package_path

    (folder,) = get_package_path(en_core_web_sm.__name__).glob("en_core_web_sm-*")
    monkeypatch.setattr(syntax, "find_spec", lambda name: None)
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: str(folder))
    assert [node.dep for node in syntax.parse(("It", "rains", ".")).nodes][:2] == ["nsubj", "ROOT"]


@pytest.mark.parametrize("job", [cgmh.correct, cgmh.paraphrase, cgmh.summarize])
def test_without_a_parser_a_job_is_refused_with_the_mend(job, parser_afresh, monkeypatch):
    def refuse(*_, **__):
        raise OSError("no network")

    monkeypatch.setattr(syntax, "find_spec", lambda name: None)
    monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)
    with pytest.raises(cgmh.ModelError, match=r"no network.*python -m spacy download en_core"):
        job("The buyer may return the goods only if they are unopened.", lm="no-such-model.arpa")


def test_a_parser_that_cannot_be_read_is_named(parser_afresh, monkeypatch, tmp_path):
    monkeypatch.setenv("CGMH_PARSER", str(tmp_path))
    with pytest.raises(cgmh.ModelError, match="CGMH_PARSER"):
        syntax.pipeline()


@pytest.mark.pretrained
def test_a_draft_that_the_model_agrees_with_costs_one_pass(pretrained, monkeypatch):
    lm = pretrained.with_prompt("The sky is blue.\n" * 4)
    units, calls = lm.subwords(), []
    rows = units.rows
    monkeypatch.setattr(units, "rows", lambda prefixes: calls.append(1) or rows(prefixes))
    assert departures(units, split("The sky is blue."), 1.0, 5, lambda token: True) == []
    assert len(calls) == 1
    draft = split("The sea is blue.")
    assert split("The sky is blue.") in departures(units, draft, 1.0, 5, lambda token: True)
    assert departures(units, draft, 1.0, 5, lambda token: False) == []


@pytest.mark.pretrained
@pytest.mark.parametrize(
    "text",
    [
        "The linter flags every mutex in the repo.",
        "We are checking in to the hostel at noon.",
        "The log is fsynced before the server sends an ack.",
        "I know that that is true.",
        "The indexer builds a trie from the keys.",
        "We repoint the wall.",
        "Bard the bird and roast it.",
        "Siobhan read the blog in her favourite café.",
        "Le chat dort sur la table de la cuisine.",
    ],
)
def test_the_real_models_leave_right_text_alone(text, writer):
    assert cgmh.correct(text, lm=writer).text == text


@pytest.mark.pretrained
def test_the_real_models_keep_an_idiom_among_errors(writer):
    text = "We has looked into the lost parcel. You can upgrade to express post if you wants."
    result = cgmh.correct(text, lm=writer)
    assert result.text.lower() == text.replace("has", "have").replace("wants", "want").lower()
    assert min(edit.confidence for edit in result.edits) >= 0.5
    text = "The judge made a recommendation she serve at least ten years."
    assert cgmh.correct(text, lm=writer).text in (text, text.replace("she", "that she"))


@pytest.mark.large
@pytest.mark.parametrize(
    ("text", "expected", "kinds"),
    [
        ("You should'nt drink this water.", "You shouldn't drink this water.", ["spelling"]),
        ("She visits Rome in 2023.", "She visited Rome in 2023.", ["tense"]),
        ("We meet on Tuesday.Bring a pen.", "We meet on Tuesday. Bring a pen.", ["punctuation"]),
        ("The cache is fast it never blocks.", "The cache is fast. It never blocks.", ["run-on"]),
        ("Tell me where is the bank.", "Tell me where the bank is.", ["word order"]),
        ("You should of gone.", "You should have gone.", ["confused word"]),
        ("He is taller that me.", "He is taller than me.", ["confused word"]),
        ("I am looking forward to see you.", "I am looking forward to seeing you.", ["verb form"]),
        (
            "I live here since six years.",
            "I have lived here for six years.",
            ["tense", "preposition"],
        ),
    ],
)
def test_the_default_model_mends_errors(text, expected, kinds):
    result = cgmh.correct(text)
    assert (result.text, [edit.kind for edit in result.edits]) == (expected, kinds)
