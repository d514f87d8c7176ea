"""The rewrites that the corrector considers, and those that it never does."""

import random
import re

import pytest

from cgmh.tasks.correct.candidates import candidates
from cgmh.tasks.correct.error_model import error_model
from cgmh.tasks.kept_terms import Terms
from cgmh.text.english import syntax
from cgmh.text.english.slips.slip import RULES
from cgmh.text.passage import sentences
from cgmh.text.rewrites import apply_edits


def reachable(text, terms=()):
    """What each single rewrite makes of the text."""
    (source,) = sentences(text)
    keep = Terms(terms)
    slips = candidates(source, syntax.parse(source.words), keep.words, keep.found_in(source))
    return {apply_edits(text, source.edits([slip.rewrite])) for slip in slips}


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("I hate cigarrets.", "I hate cigarettes."),
        ("It is importnat.", "It is important."),
        ("He want it.", "He wants it."),
        ("The childs play.", "The children play."),
        ("He dont know.", "He doesn't know."),
        ("It helps alot.", "It helps a lot."),
        ("I want some thing.", "I want something."),
        ("Yes,we do.", "Yes, we do."),
        ("Peolple like it.", "People like it."),
        ("Teacher is late.", "The teacher is late."),
        ("The life is short.", "Life is short."),
        ("I know where is he.", "I know where he is."),
        ("Then i left.", "Then I left."),
        ("Where is it", "Where is it?"),
        ("You should'nt go.", "You shouldn't go."),
        ("We could not of known.", "We could not have known."),
        ("It is wider that mine.", "It is wider than mine."),
        ("I look forward to hear from you.", "I look forward to hearing from you."),
        ("I have waited since two hours.", "I have waited for two hours."),
        ("She lives here since 2010.", "She has lived here since 2010."),
        ("We walk home yesterday.", "We walked home yesterday."),
        ("The door was open we went in.", "The door was open. We went in."),
        ("The door was open, we went in.", "The door was open. We went in."),
        ("If it rains we stay.", "If it rains, we stay."),
        ("Ask her where is the old mill.", "Ask her where the old mill is."),
        ("They fear privitisation.", "They fear privatisation."),
    ],
)
def test_a_mend_is_among_the_rewrites(wrong, right):
    assert right in reachable(wrong)


@pytest.mark.parametrize(
    "kept",
    [
        "Siobhan Kowalczyk",
        "The Hague",
        "iPhone",
        "1,250",
        "twelve",
        "https://exmaple.com/teh_(a)",
        "teh@exmaple.com",
        "`teh  code`",
        "colour",
    ],
)
def test_no_rewrite_touches(kept):
    for result in reachable(f"We saw {kept} there."):
        result = result.replace("colours", "colour")
        assert kept in result or kept.capitalize() in result


@pytest.mark.parametrize("text", ["I do not know.", "I dont know.", "I can go now."])
def test_no_rewrite_adds_or_removes_a_negation(text):
    negative = re.compile(r"\b(not?|nor|\w+n't|dont|wont|cant|never)\b", re.IGNORECASE)
    assert {bool(negative.search(other)) for other in reachable(text)} == {"know" in text}


def mistyped(word, rng):
    at = rng.randrange(1, len(word) - 1)
    return rng.choice(
        [word[:at] + word[at] + word[at:], word[:at] + word[at + 1] + word[at] + word[at + 2 :]]
    )


@pytest.mark.parametrize(
    "word", ["shouldn't", "doesn't", "wouldn't", "haven't", "didn't", "never", "nothing", "cannot"]
)
def test_a_misspelt_negation_becomes_nothing_but_a_negation(word):
    rng = random.Random(0)
    for typed in {mistyped(word, rng) for _ in range(12)} - {word}:
        others = reachable(f"They {typed} go.")
        for other in others:
            assert typed in other.lower() or re.search(r"n't|never|not|neither", other), (
                typed,
                other,
            )


@pytest.mark.parametrize("word", ["unsynced", "unsafe", "nonblocking", "keyless", "atypical"])
def test_a_negative_affix_stays(word):
    stem = re.sub("^(un|non|a)|less$", "", word)
    assert not any(re.search(rf"\b{stem}\b", other) for other in reachable(f"It is {word} now."))


@pytest.mark.parametrize(
    ("text", "other_tense"),
    [
        ("We are walking to the inn at noon.", "We (were|walked)"),
        ("She wrote a letter and he reads it.", "writes|has written|he read it yesterday"),
        ("He was late, and they had left.", "He (is|has)|they (have|has|left)"),
        ("Since it is late, we leave.", "has been|have left"),
        ("The last week of May is busy.", "was busy"),
    ],
)
def test_no_rewrite_changes_a_tense_that_nothing_contradicts(text, other_tense):
    assert not [other for other in reachable(text) if re.search(other_tense, other)]


@pytest.mark.parametrize(
    ("text", "harm"),
    [
        ("Marek runs a shop.", "Mark"),
        ("We slept at the hostel.", "hotel"),
        ("I said that that was all.", "said that was"),
        ("We sent it to the bank.", "from the"),
        ("They go home.", "Go"),
        ("We repoint the wall.", "repaint"),
        ("It fsyncs the log.", " syncs"),
        ("Bard the bird and roast it.", "Barding"),
        ("[Results](results.md) lists them.", "list them"),
        ("Repeats the run.", "Repeat the"),
        ("It takes 2 to 4 days.", "2 4"),
        ("It costs about 40 euros.", "It costs 40"),
        ("He could go.", "would"),
        ("The door was open we went in.", "open, we"),
    ],
)
def test_a_harmful_rewrite_is_not_offered(text, harm):
    assert not [other for other in reachable(text) if harm in other]


def test_a_term_to_keep_is_untouched_and_is_what_its_misspelling_means():
    text = "We ran the strom front end, then zorblax twice."
    assert any("storm" in other for other in reachable(text))
    others = reachable(text, ["Strom Front End", "zorblex"])
    assert all("strom front end" in other for other in others)
    assert text.replace("zorblax", "zorblex") in others


def test_every_rule_has_fitted_weights_and_every_weight_a_rule():
    rules = {rule for own in RULES.values() for rule in own}
    for weights in (error_model().screen, error_model().channel):
        assert {name.partition(":")[0] for name in weights if name[:1] not in "*"} == rules
