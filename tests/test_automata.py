"""Every automaton's tables against its score, and `Regex` against `re`."""

import itertools
import math
import random
import re

import numpy as np
import pytest

import cgmh
from cgmh.factors.automaton import steering
from cgmh.factors.lifting import LOST
from cgmh.factors.products import Products
from cgmh.factors.tables import DEAD
from cgmh.factors.target import bind
from cgmh.lm.units import WordUnits
from cgmh.text.rendering import render

WORDS = ["a", "b", "ab", "b1", ".", '"']
SENTENCES = [words for n in range(1, 5) for words in itertools.product(WORDS, repeat=n)]


class Rising(cgmh.Automaton):
    """No word is shorter than the one before it."""

    def symbol(self, word):
        return min(len(word), 3)

    def step(self, before, length):
        return length if length >= before else None

    def accepts(self, length):
        return length > 1


class EvenSpaces(cgmh.Automaton):
    reads, start = "characters", True

    def step(self, even, character):
        return even != (character == " ")

    def accepts(self, even):
        return even


FACTORS = {
    "keywords": lambda: cgmh.Keywords(["a", "b1|ab b"], repeat_cost=1.5),
    "keywords twice": lambda: cgmh.Keywords(["a", "a"], repeat_cost=1),
    "keywords in order": lambda: cgmh.Keywords(["b1", "a"], ordered=True, repeat_cost=2),
    "banned": lambda: cgmh.Banned(["b1", "a b"]),
    "length": lambda: cgmh.Length(2, 3, bonus=0.5),
    "least length": lambda: cgmh.Length(3, bonus=-1),
    "template": lambda: cgmh.Template("___ ab ___"),
    "one sentence": cgmh.OneSentence,
    "regex": lambda: cgmh.Regex(r'(a|b1?)( "?[ab]+"?)*\.?'),
    "characters": lambda: cgmh.Characters(4, 6),
    "a template of one sentence": lambda: cgmh.Template("a ___.", stops=False),
    "sentences": lambda: cgmh.Sentences(2, capitals=False, final_stop=False),
    "sentences of a length": lambda: cgmh.Sentences(max_words=2, capitals=False, phrases=["b. a"]),
    "word length": lambda: cgmh.WordLength(1),
    "words of one's own": Rising,
    "characters of one's own": EvenSpaces,
}


@pytest.mark.parametrize("name", FACTORS)
def test_compiled_tables_and_the_lookahead_agree_with_the_score(name, toy):
    factor = FACTORS[name]()
    scores = np.array(factor.score_batch(SENTENCES))
    assert 0 < np.isfinite(scores).sum() < len(scores)
    bound = bind(cgmh.Target(toy, factor), WORDS)
    terms = [row[[*row][1]] for row in bound.explain(SENTENCES)]
    assert terms == pytest.approx(scores.tolist())

    units = WordUnits(toy, bound.lexicon)
    (part,) = Products({name: steering(factor, toy)}, units, toy).parts()
    states = [part.locate(prefix, None) for prefix in units.encode(SENTENCES)]
    accepted = [state != DEAD and part.table.accepts[state] for state in states]
    assert accepted == np.isfinite(scores).tolist()


@pytest.mark.parametrize("prompt", [None, "b"])
@pytest.mark.parametrize("name", FACTORS)
def test_tables_over_tokens_lose_no_sentence(name, prompt, speller_folder):
    lm, factor = cgmh.load_lm(speller_folder, prompt=prompt), FACTORS[name]()
    units = lm.subwords()
    (part,) = Products({name: steering(factor, lm)}, units, lm).parts()
    plain = [words for words in SENTENCES if lm.split(render(words)) == words]
    for words, tokens, score in zip(
        plain, units.encode(plain), factor.score_batch(plain), strict=True
    ):
        prefixes = [tokens[:n] for n in range(len(tokens) + 1)]
        states = [*map(part.locate, prefixes, units.texts(prefixes))]
        if score > -math.inf:
            assert DEAD not in states, words
        if '"' not in words:
            assert (states[-1] >= 0 and part.table.accepts[states[-1]]) == (score > -math.inf), (
                words
            )
            assert score == -math.inf or LOST not in states, words


def test_repeats_of_a_keyword_cost_by_where_they_start():
    factor = cgmh.Keywords(["a|a b", "c", "c"], repeat_cost=1)
    assert factor.score_batch([tuple("abcc"), tuple("abacccc"), tuple("abc")]) == [0, -3, -math.inf]


def test_a_subclass_s_own_bind_is_not_overruled_by_its_parent_s_automaton(toy):
    class Lenient(cgmh.Keywords):
        def bind(self, lexicon, lm):
            return cgmh.Length().bind(lexicon, lm)

    assert any("b" not in text for text in cgmh.smc(cgmh.Target(toy, Lenient(["b"])), seed=0).texts)


def random_pattern(rng, depth):
    kind = rng.random()
    if not depth or kind < 0.1:
        return rng.choice(
            ["a", "b", ".", " ", "[^a]", r"\w", r"[\W]", r"\S", r"\.", "[.-b]", "a*b"]
        )
    first, second = random_pattern(rng, depth - 1), random_pattern(rng, depth - 1)
    repeat = rng.choice(["*", "+", "?", "{2}", "{1,2}", "{,2}", "{2,}", "*?", "+?"])
    return (
        first + second
        if kind < 0.4
        else f"(?:{first}|{second})"
        if kind < 0.6
        else f"({first}){repeat}"
    )


def matches(factor, text):
    return factor.read((text,)) == 0


def test_random_patterns_agree_with_re():
    rng = random.Random(0)
    texts = ["".join(text) for n in range(1, 5) for text in itertools.product("aAb .é", repeat=n)]
    fixed = ["^a+$", r"\Aa|b\Z", "(?i)a[^b]", "(a*b)?", "[$^a]+", r"a\$?", "(?P<n>a)é", "[]a]b"]
    for pattern in [*fixed, *(random_pattern(rng, 3) for _ in range(40))]:
        factor = cgmh.Regex(pattern)
        for text in texts:
            assert matches(factor, text) == bool(re.fullmatch(pattern, text, re.ASCII)), pattern


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cgmh.Regex("(a"), "malformed"),
        (lambda: cgmh.Regex(re.compile("a")), "is a string"),
        (lambda: cgmh.Regex(r"(a)\1"), "a reference to a group"),
        (lambda: cgmh.Regex(r".*\bdog\b.*"), "a word boundary"),
        (lambda: cgmh.Regex("(?=.*a).*"), "a lookaround"),
        (lambda: cgmh.Regex(r"[\D\S]"), "two negated classes"),
        (lambda: cgmh.Regex("a++"), "possessive"),
        (lambda: cgmh.Regex("a|^b"), "an anchor"),
        (lambda: cgmh.Regex("(?x)a b"), "cannot become an automaton"),
        (lambda: cgmh.Regex("(a|b)*a(a|b){30}"), r"\{30\}' needs over 5,000 states"),
        (lambda: cgmh.Characters(5, 4), "min_chars is 5"),
        (lambda: cgmh.Characters(1, 10**6), "max_chars"),
    ],
)
def test_what_cannot_be_served_is_refused_by_name(make, message):
    with pytest.raises(cgmh.InputError, match=message):
        make()


class Endless(cgmh.Automaton):
    def symbol(self, word):
        return ""

    def step(self, count, symbol):
        return count + 1

    def accepts(self, count):
        return count % 2 == 0


def test_an_automaton_past_the_limit_is_refused_but_still_scores(toy):
    target = cgmh.Target(toy, Endless())
    with pytest.raises(cgmh.InputError, match="endless has over 20,000 states"):
        cgmh.sample(target)
    assert target.log_density("a b") > target.log_density("a") == -math.inf
    with pytest.warns(UserWarning, match="only moves on words"):
        run = cgmh.sample(target, "a b", steps=20, seed=0)
    assert {len(words) % 2 for chain in run.words() for words in chain} == {0}
