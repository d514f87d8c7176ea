import random

import pytest

from cgmh.text.inflection import inflections
from cgmh.text.words import count_words, render, split


@pytest.mark.parametrize(
    "text",
    [
        "Okonkwo paid $4.50 in São Paulo (twice!), for C++ and .NET.",
        'She said, "COVID-19 isn\'t over..." Is it?',
        "The U.S. board is 5\" wide; the dogs' is 1,000 mm.",
        "“Yes,” he wrote 🙂 at https://example.org/a?b=1.",
    ],
)
def test_natural_text_survives_a_round_trip(text):
    assert render(split(text)) == text


def test_words_survive_a_round_trip():
    rng = random.Random(0)
    vocabulary = ["a", "C++", "$4.50", "don't", "4", ".", ",", "?", "(", ")", "-"]
    for _ in range(500):
        words = tuple(rng.choices(vocabulary, k=rng.randint(1, 8)))
        assert split(render(words)) == words


def test_accents_have_one_form():
    assert split("Sa\u0303o") == ("S\u00e3o",)


def test_punctuation_is_not_counted():
    assert count_words(split('Well, "C++" costs $4.50 - no?')) == 5


@pytest.mark.parametrize(
    ("word", "has", "lacks"),
    [
        ("mouse", "mice", "mousy"),
        ("scholarships", "scholarship", "scholar"),
        ("ran", "running", "runner"),
        ("ground", "grounds", "grinding"),
        ("selfie", "selfies", "self"),
        ("the", "the", "thing"),
        ("Okonkwo", "Okonkwo", "Okonkwos"),
    ],
)
def test_inflections(word, has, lacks):
    assert has in inflections(word)
    assert lacks not in inflections(word)
