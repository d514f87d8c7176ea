"""The rewrites that the corrector considers, and those that it never does."""

import random
import re
from datetime import date

import pytest

from cgmh.tasks.correct import candidates, error_model
from cgmh.tasks.kept_terms import Terms
from cgmh.text.english.grammar.confusions import respellings, usual_rewrites
from cgmh.text.english.grammar.error_types import KIND_OF
from cgmh.text.passage import prose_words, sentences
from cgmh.text.rewrites import apply_edits


def reachable(text, *drafts, terms=()):
    """What each single rewrite makes of the text: the dictionary's, and those of the drafts."""
    (source,) = sentences(text, unspaced=False)
    words, keep = source.words, Terms(terms)
    own = (piece for draft in drafts for piece in candidates._pieces(words, prose_words(draft)))
    rewrites = [*own, *usual_rewrites(words), *respellings(words, keep.words)]
    allowed = candidates.allowed(source, rewrites, keep.words, keep.found_in(source))
    return {apply_edits(text, source.edits([rewrite])) for rewrite in allowed}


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
        ("It is on Friday.Come early.", "It is on Friday. Come early."),
        ("They fear privitisation.", "They fear privatisation."),
    ],
)
def test_a_model_may_make_this_mend(wrong, right):
    assert right in reachable(wrong, right)


@pytest.mark.parametrize(
    ("text", "draft"),
    [
        ("It was a big house.", "It was a large house."),
        ("I don't know.", "I do not know."),
        ("We started at once.", "We began at once."),
        ("He travelled far.", "He traveled far."),
        ("She burnt the toast.", "She burned the toast."),
        ("Pick a colour.", "Pick a color."),
        ("It rained, and we left.", "It rained, so we left."),
        ("It rained; we left.", "It rained: we left."),
        ("Then he left.", "Then she left."),
        ("You can go.", "You may go."),
        ("It is a well-known fact.", "It is a well known fact."),
        ("We met the Dean there.", "We met the dean there."),
        ("The dog bit the man.", "The man bit the dog."),
        ("We walk home.", "We walked home."),
        ("The dog run home.", "The dog ran home."),
        ("We move in 2999.", "We moved in 2999."),
    ],
)
def test_a_model_s_change_of_style_or_meaning_is_refused(text, draft):
    assert draft not in reachable(text, draft)


@pytest.mark.parametrize("year", [1850, 1999, 2020, date.today().year - 1])
def test_any_past_year_is_past(year):
    assert (right := f"We moved here in {year}.") in reachable(f"We move here in {year}.", right)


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
        ("Marek runs a shop.", "Mark runs a shop."),
        ("We slept at the hostel.", "We slept at the hotel."),
        ("I said that that was all.", "I said that was all."),
        ("We sent it to the bank.", "We sent it from the bank."),
        ("They go home.", "Go home."),
        ("We repoint the wall.", "We repaint the wall."),
        ("It fsyncs the log.", "It syncs the log."),
        ("Bard the bird and roast it.", "Barding the bird and roast it."),
        ("[Results](results.md) lists them.", "[Results](results.md) list them."),
        ("Repeats the run.", "Repeat the run."),
        ("It takes 2 to 4 days.", "It takes 2 4 days."),
        ("It costs about 40 euros.", "It costs 40 euros."),
        ("He could go.", "He would go."),
        ("The door was open we went in.", "The door was open, we went in."),
    ],
)
def test_a_harmful_rewrite_is_not_offered(text, harm):
    assert not [other for other in reachable(text, harm) if harm in other]


def test_a_term_to_keep_is_untouched_and_is_what_its_misspelling_means():
    text = "We ran the strom front end, then zorblax twice."
    assert any("storm" in other for other in reachable(text))
    others = reachable(text, terms=["Strom Front End", "zorblex"])
    assert all("strom front end" in other for other in others)
    assert text.replace("zorblax", "zorblex") in others


def test_every_weight_is_of_a_type_or_a_kind_of_error_or_of_all():
    general = {"bias", "gain", "fluency", "agrees", "names", "rare words", "other errors"}
    for weights in error_model._weights().values():
        owners = {name.partition(":")[0] for name in weights}
        assert (
            {"gain", "fluency"} <= owners <= {*KIND_OF, *KIND_OF.values(), *general, "rival's lead"}
        )
