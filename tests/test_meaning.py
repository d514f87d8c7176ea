"""The aspects of meaning that `Faithful` keeps, and the phrases that `Pruning` may drop."""

# ruff: noqa: E501

import math
import random
import re

import pytest

import cgmh
from cgmh.factors import pruning
from cgmh.tasks.summarize.shortening import Shortening
from cgmh.text.english import syntax
from cgmh.text.english.compression import tree
from cgmh.text.english.meaning.aspects import ASPECTS
from cgmh.text.english.meaning.qualifications import lost_qualifications
from cgmh.text.english.word_classes import is_content_word
from cgmh.text.passage import prose_words, sentences
from cgmh.text.rendering import render
from cgmh.text.rewrites import rewritten
from cgmh.text.words import count_words, imbalance, split

# An aspect, a source, a sentence that keeps it, and one that does not.
CASES = """
mood | Cancel my order. | Please call off my order. | I can cancel my order.
mood | Book a flight to Oslo. | Reserve a flight to Oslo. | A flight to Oslo is booked.
mood | Don't wake the baby | Do not wake the baby | Do you wake the baby
mood | Why is it late? | What makes it late? | When is it late?
mood | This is the hut where he lived. | He lived in this hut. | The hut where he lived.
roles | The firm sued the bank. | The bank was sued by the firm. | The bank sued the firm.
roles | You sent it to me. | It was sent to me by you. | I sent it to you.
roles | Toss a coin for me and I call tails. | Flip a coin for me and I call tails. | Let me toss a coin and call tails.
persons | I need your help. | I require your help. | You need my help.
persons | Find me a quiet hotel. | Look for a quiet hotel. | Find us a quiet hotel.
persons | Freeze my card. | Block my card. | Freeze the card for me.
names | Bill left early. | Bill went early. | He left early.
negation | I can't come. | I am unable to come. | I can come.
negation | He did not sing but danced. | He didn't sing but danced. | He sang but did not dance.
modality | You must leave. | You have to leave. | You may leave.
modality | He allegedly stole it. | He reportedly took it. | He stole it.
modality | We meet in May. | We gather in May. | We might meet in May.
degree | Guests often grumble. | Guests frequently complain. | Guests sometimes grumble.
degree | Most birds fly. | The majority of birds fly. | All birds fly.
tense | We sold it and will move. | We sold it and we'll move. | We will sell it and moved.
tense | She has left. | She left. | She will leave.
conditions | Go, provided that it is dry. | Go if it is dry. | Go, as it is dry.
conditions | If it rains, we stay. | We stay if it rains. | If we stay, it rains.
conditions | Come unless it snows. | Unless it snows, come. | Come if it snows.
links | I ate before I swam. | Before I swam, I ate. | I ate after I swam.
attribution | He denied that he lied. | He disputed that he lied. | He said that he lied.
attribution | Ann said it was late. | According to Ann, it was late. | It was late for Ann.
numbers | Call me at 5pm. | Ring me at 5pm. | Call me in 5pm.
numbers | It weighs 3 tons. | Its weight is 3 tons. | It weighs 3 pounds.
numbers | About 40 came. | Roughly 40 came. | At least 40 came.
numbers | Wait at least a day. | Stay at least a day. | Wait about a day.
prepositions | Put a guard in each room. | Place a guard in each room. | Put a guard on each room.
prepositions | Read a book about owls. | Read a book on owls. | Read a book for owls.
"""


@pytest.mark.parametrize("case", CASES.strip().splitlines())
def test_each_aspect_tells_a_true_sentence_from_a_false_one(case):
    aspect, source, kept, lost = case.split(" | ")
    factor = cgmh.Faithful(source)
    assert (factor.breaches(source), factor.breaches(kept)) == ([], [])
    assert aspect in factor.breaches(lost)
    assert cgmh.Faithful(source, aspects=[aspect]).score(split(lost)) == -math.inf
    assert cgmh.Faithful(source, aspects=[]).score(split(lost)) == 0


def test_every_aspect_has_a_case():
    assert {line.split(" | ")[0] for line in CASES.strip().splitlines()} == ASPECTS.keys()


def prunings(factor):
    def onward(state, words):
        if factor.accepts(state):
            yield words
        for word in factor.words(None):
            if after := factor.step(state, word):
                yield from onward(after, (*words, word))

    return [*onward(factor.start, ())]


@pytest.mark.parametrize(
    ("source", "always", "among"),
    [
        (
            "A driver who hit a cyclist in the fog was found not guilty on Friday.",
            "not guilty",
            "A driver was found not guilty.",
        ),
        (
            "Guests may bring a dog to the hotel, provided that it stays on a lead.",
            "may bring a dog.*, provided that it stays on a lead",
            "Guests may bring a dog, provided that it stays on a lead.",
        ),
        (
            "The firm will pay its rival 750 million dollars to end a long dispute.",
            "750 million dollars",
            "The firm will pay its rival 750 million dollars.",
        ),
        (
            "The coach denied on Monday that he had hit a player.",
            "The coach denied",
            "The coach denied that he had hit a player.",
        ),
        (
            "The town will not raise fees for small shops.",
            "for small shops",
            "The town will not raise fees for small shops.",
        ),
        (
            "You must not swim for two hours after a large meal.",
            "for two hours after a large meal",
            "You must not swim for two hours after a large meal.",
        ),
        (
            "The young actor was named on Sunday as the new host.",
            "as the",
            "The actor was named as the host.",
        ),
        (
            "The former mayor allegedly took a large bribe.",
            "former mayor allegedly",
            "The former mayor allegedly took a bribe.",
        ),
        (
            "The man was charged in May but was later cleared by a court.",
            "cleared",
            "The man was cleared.",
        ),
        (
            "Acme said on Monday that it would open an enormous plant.",
            "^Acme",
            "Acme will open a plant.",
        ),
        (
            "Ann Lee, the head of the school, has won a prize (her second), officials said.",
            "^(Ann )?Lee(, the head.*,)? (has )?won",
            "Ann Lee won a prize.",
        ),
        (
            "The tide came in quickly, and the boats left the harbour.",
            "^The (tide came in|boats left)",
            "The boats left the harbour.",
        ),
        (
            "The union called on the new government to resign.",
            "called on the",
            "The union called on the government to resign.",
        ),
        (
            "Two hikers were taken to a clinic for tests.",
            "taken to a clinic",
            "Two hikers were taken to a clinic.",
        ),
        (
            "The firm closed a plant as part of a merger.",
            "closed a plant",
            "The firm closed a plant.",
        ),
        (
            "The school told parents, including those of new pupils, to stay away.",
            "parents( |, including.*, )to stay",
            "The school told parents to stay away.",
        ),
        (
            "The new dam cost approx. 9 million euros and opened in June.",
            "^(?!.*cost)|cost approx. 9 million euros",
            "The dam cost approx. 9 million euros.",
        ),
        (
            "The aurochs, or wild ox, died out.",
            "died out",
            "The aurochs died out.",
        ),
    ],
)
def test_every_pruning_keeps_what_makes_it_true(source, always, among):
    factor = cgmh.Pruning(source)
    found = prunings(factor)
    assert {source, among} <= {*map(render, found)}
    for words in found:
        assert re.search(always, render(words))
        assert rewritten(factor.source, factor.rewrites(words)) == words
        assert (words[0][0].isupper(), words[-1], any(imbalance(words))) == (True, ".", False)


def test_what_else_a_pruning_may_drop():
    source = "The senator said that the dam was built by a foreign firm."
    for dropping, text in [
        ("qualifications", "The dam was built by a firm."),
        ("small words", "Senator said dam built by firm."),
        ("sentence", "Dam, foreign firm."),
    ]:
        assert cgmh.Pruning(source).score(split(text)) == -math.inf
        assert cgmh.Pruning(source, dropping=[dropping]).score(split(text)) == 0
    assert all("foreign" in words for words in prunings(cgmh.Pruning(source, keep=[10])))


@pytest.mark.parametrize(
    ("source", "short", "never"),
    [
        ("Fog caused a crash between a bus and a van.", "Fog caused a crash.", "a bus."),
        (
            "The Royal Opera House has hired a dance teacher.",
            "The House hired a teacher.",
            "dance.",
        ),
        (
            "The town will not raise parking fees.",
            "The town will not raise parking fees.",
            "raise f",
        ),
    ],
)
def test_details_go_only_when_asked_and_only_if_the_rest_is_true(source, short, never):
    found = {*map(render, prunings(cgmh.Pruning(source, dropping=["details"])))}
    assert short in found
    assert not any(never in text for text in found)
    assert (cgmh.Pruning(source).score(split(short)) == 0) == (short == source)


@pytest.mark.parametrize("dropping", [[], ["details"], ["sentence"]])
def test_a_country_stays_whole_and_an_abbreviation_gets_no_second_stop(dropping):
    factor = cgmh.Pruning("The United States sued Acme Inc. on Monday.", dropping=dropping)
    found = {*map(render, prunings(factor))}
    assert any(text.endswith("Acme Inc.") for text in found)
    assert not any(".." in text or "The States" in text for text in found)


def test_a_speaker_whom_the_parser_mislays_is_found(monkeypatch):
    words = split("Rain hit the town , the mayor said")
    arcs = [("nsubj", 1), ("ccomp", 7), ("det", 3), ("dobj", 1), ("punct", 3), ("det", 6)]
    arcs += [("appos", 3), ("ROOT", -1)]
    nodes = [syntax.Node(dep=dep, head=head) for dep, head in arcs]
    nodes[6] = nodes[6]._replace(span=range(5, 7))
    parsed = syntax.Parse(tuple(nodes))
    monkeypatch.setattr(tree, "parse_whole", lambda _: (parsed, []))
    assert tree.Tree(words).children(7, "nsubj") == [6]


def test_any_words_can_be_pruned_and_read():
    pool = split('The a an dog , has won not if " ( ) and said that 3 % ## May it . old ; by ?')
    rng = random.Random(0)
    for _ in range(60):
        source = ("Dogs", *rng.choices(pool, k=rng.randrange(8)))
        assert cgmh.Faithful(source).breaches(source) == []
        assert cgmh.Pruning(source).score(source) == 0
        for dropping in pruning.LIBERTIES:
            factor = cgmh.Pruning(source, dropping=[dropping])
            for words in prunings(factor):
                assert rewritten(source, factor.rewrites(words)) == words


@pytest.mark.parametrize(
    "source", ["Heavy rain fell on the old town today.", "Heavy rain fell today"]
)
def test_the_fullest_summary_within_a_budget_is_found(source):
    def content(words):
        return sum(map(is_content_word, words))

    shortening, every = Shortening(sentences(source)[0], ()), prunings(cgmh.Pruning(source))
    assert shortening.shortest == min(map(count_words, every))
    for budget in range(shortening.shortest, shortening.length + 1):
        fitting = [words for words in every if count_words(words) <= budget]
        _, fullest = next(shortening.prunings(budget))
        assert (fullest in fitting, content(fullest)) == (True, max(map(content, fitting)))


@pytest.mark.parametrize(
    "case",
    """\
condition | You may return it only if it is unopened. | It may go back only if unopened. | You may return it.
condition | The ferry sails at noon unless it snows. | It sails unless it snows. | The ferry leaves at noon.
condition | We pay if you win and the judge agrees. | We pay if you win and the judge agrees. | We pay if you win.
hedge | The storm may close the road tonight. | The road may close. | The storm closed the road.
speaker | The coach denied that he hit a player. | The coach denied hitting him. | The coach hit a player.
report | The mayor said on Monday that the pool will reopen. | The pool will reopen. | The mayor said on Monday.
negation | The town will not raise fees for small shops. | Fees for shops will not rise. | The town will not raise fees.
plan | The captain said he will quit on Friday. | The captain will quit. | The captain quit.
plan | The two firms agreed to merge next year. | The firms will merge. | The firms merged.
amount | The bridge cost approx. 40 million euros and opened. | It cost 40 million euros. | The bridge cost money.
amount | The fund lost 40 million euros last year. | The fund lost 40 million. | The fund lost 40 euros.
amount | Fewer than 40 people came to the show. | Fewer than 40 came. | Over 40 people came.
name | The baker sold the old shop. | The baker sold it. | Bill sold the shop.""".splitlines(),
)
def test_a_shorter_sentence_keeps_what_qualifies_its_claim(case):
    sort, *texts = case.split(" | ")
    source, kept, lost = map(prose_words, texts)
    assert [*lost_qualifications(source, source), *lost_qualifications(source, kept)] == []
    assert sort in lost_qualifications(source, lost)


def test_a_pruning_steers_a_user_s_own_target(tiny):
    factor = cgmh.Pruning("The storm broke a window in the old house at night.")
    draws = cgmh.smc(cgmh.Target(tiny, factor, cgmh.Length(6, 9)), particles=50, seed=0)
    assert {*draws.texts} <= {render(own) for own in prunings(factor) if 6 <= count_words(own) <= 9}
    assert len({*draws.texts}) > 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cgmh.Faithful("Hi", aspects=["tone"]), "no aspect 'tone'"),
        (lambda: cgmh.Faithful("Hi", aspects="mood"), "must be a list"),
        (lambda: cgmh.Pruning("..."), "no words"),
        (lambda: cgmh.Pruning("Hi", dropping=["verbs"]), "not 'verbs'"),
    ],
)
def test_bad_settings_are_refused(make, message):
    with pytest.raises(cgmh.InputError, match=message):
        make()
