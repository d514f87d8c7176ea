"""`Regex` against Python's `re`, and that a model can be led to every text that it allows."""

import itertools
import math
import random
import re

import numpy as np
import pytest
from conftest import byte_tokenizer
from scipy.special import log_softmax

import cgmh
from cgmh.factors.target import bind
from cgmh.search.guide import Guide

CHARACTERS = "aAbk1_ .\t\néÉяЯ٣猫🙂\u00a0\u212a\u0301"
ATOMS = [
    *map(re.escape, CHARACTERS),
    *(
        [
            r".",
            r"[^a]",
            r"\w",
            r"\W",
            r"\d",
            r"\D",
            r"\s",
            r"\S",
            r"[\D\S]",
            r"[^\W\d]",
            r"[.-b]",
            r"[а-я]",
            r"[一-龥]",
            r"[^é-я]",
            r"\u00e9",
            r"\N{SNOWMAN}",
        ]
    ),
]
ANCHORS = [r"\b", r"\B", r"^", r"$", r"\A", r"\Z", r"(?<=a)", r"(?<!\w)", r"(?<!^a)"]


def random_pattern(rng, depth):
    if not depth or (kind := rng.random()) < 0.05:
        return rng.choice(ANCHORS if rng.random() < 0.15 else ATOMS)
    first, second = random_pattern(rng, depth - 1), random_pattern(rng, depth - 1)
    if kind < 0.3:
        return first + second
    if kind < 0.55:
        return f"(?:{first}|{second})"
    if kind < 0.7:
        return f"(?{rng.choice(['=', '!', 'i:', 's:', 'm:', 'a:', 'ai:'])}{first}){second}"
    return f"({first}){rng.choice(['*', '+', '?', '{2}', '{1,2}', '{,2}', '{2,}', '*?', '+?'])}"


FIXED = [
    *[
        r"^a+$",
        r"\Aa|b\Z",
        r"(?i)a[^b]",
        r"(a*b)?",
        r"[$^a]+",
        r"a\$?",
        r"(?P<n>a)é",
        r"[]a]b",
        r"a{}",
        r"(?a)\w+",
        r"(?i)k+",
        r"a$\n",
    ],
    *[
        r".*\ba\b.*",
        r"(?=.*a)(?!.*b).*",
        r"(?m)(^a$\n?)+",
        r"(?s).+",
        r"(a|)*b",
        r"(?!)|a",
        r"a|^b",
    ],
    "(?x) a  b # a comment",
]
TEXTS = ["".join(text) for n in (1, 2) for text in itertools.product(CHARACTERS + "☃", repeat=n)]
TEXTS += ["".join(text) for text in itertools.product("ab \né猫", repeat=3)] + ["a{}"]


def patterns(count):
    rng = random.Random(0)
    return [*FIXED, *(random_pattern(rng, 3) for _ in range(count))]


def test_random_patterns_agree_with_re():
    matched = 0
    for pattern in patterns(300):
        factor = cgmh.Regex(pattern)
        expected = [bool(re.fullmatch(pattern, text)) for text in TEXTS]
        found = [factor.end_gain(factor.read_on(factor.start, text)[0]) == 0 for text in TEXTS]
        assert found == expected, pattern
        matched += any(expected)
    assert matched > 200


@pytest.fixture(scope="module")
def straddler(make_transformer):
    """Some of its tokens begin or end within a character."""
    merges = [("Ġ", "ç"), ("ç", "Į"), ("«", "a"), ("Ã", "©"), ("ð", "Ł"), ("Ċ", "Ċ"), ("©", "Ñ")]
    return cgmh.load_lm(make_transformer(tokenizer=byte_tokenizer(merges, r"[\s\S]+")))


def test_the_lookahead_leads_to_just_the_texts_that_match(straddler):
    """In each one's canonical tokens, and byte by byte."""
    rng, reached = random.Random(0), 0
    single = {own: token for token, own in enumerate(straddler.backend.token_bytes)}
    for pattern in patterns(80):
        allowed = [text for text in TEXTS if text.strip() and re.fullmatch(pattern, text)]
        if not allowed:
            continue
        bound = bind(cgmh.Target(straddler, cgmh.Regex(pattern), multiline=True), ())
        bound.look_ahead_roughly(flat=True)
        guide = Guide(bound, [bound.lookahead.units.end])
        for text in (*rng.sample(allowed, min(len(allowed), 20)), *rng.sample(TEXTS, 10)):
            spelt = [single[bytes([byte])] for byte in text.encode()]
            for tokens in map(tuple, (spelt, straddler.backend.tokenize(text))):
                steps = (*tokens, bound.lookahead.units.end)
                led = all(
                    guide.node(tokens[:n])
                    and guide.by_unit(guide.log_h(tokens[:n]))[token] > -math.inf
                    for n, token in enumerate(steps)
                )
                assert led == (text in allowed), (pattern, text)
                reached += led
    assert reached > 1000


class Parrot(cgmh.Backend):
    """It all but surely writes its prompt again, a byte at a time."""

    token_bytes = (b"", *(bytes([byte]) for byte in range(256)))
    ends = (0,)

    def __init__(self, text):
        self.wanted = (*self.tokenize(text), 0)

    def tokenize(self, text):
        return [1 + byte for byte in text.encode()]

    def next_log_probs(self, prompt, prefixes):
        rows = np.zeros((len(prefixes), 257))
        for row, own in zip(rows, prefixes, strict=True):
            if own == self.wanted[: len(own)] and len(own) < len(self.wanted):
                row[self.wanted[len(own)]] = 30
        return log_softmax(rows, -1)


@pytest.mark.filterwarnings("ignore:no token of")
def test_every_search_and_sampler_reaches_a_text_that_the_model_favours():
    rng = random.Random(1)
    for pattern in rng.sample(patterns(60), 12):
        for text in rng.sample(TEXTS, len(TEXTS)):
            if text.strip() and re.fullmatch(pattern, text):
                lm, rule = cgmh.load_lm(Parrot(text)), cgmh.Regex(pattern)
                draws = cgmh.smc(cgmh.Target(lm, rule, multiline=True), 16, seed=0)
                assert draws.texts[draws.weights.argmax()] == text, pattern
                options = {"constraints": [rule], "method": "beam", "multiline": True}
                assert cgmh.decode(lm=lm, max_tokens=16, **options).text == text, pattern
                break


@pytest.mark.parametrize(
    ("pattern", "multiline"),
    [
        *((own, True) for own in ("a\nb", r"a\nb", r"a[\n,]b", r"a\x0ab", "(?s).*", "a(?s:.)")),
        *(
            (own, False)
            for own in (r"[^\n]+", '[^"]+', r"\s", r"[\s\S]", ".*$", r"(?!\n).", "(?m)a$")
        ),
    ],
)
def test_only_a_pattern_that_names_a_line_break_asks_for_lines(pattern, multiline, tiny):
    assert cgmh.Target(tiny, cgmh.Regex(pattern)).multiline == multiline


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cgmh.Regex("(a"), "malformed"),
        (lambda: cgmh.Regex(re.compile("a")), "is a string"),
        (lambda: cgmh.Regex(r"(a)\1"), "a reference to a group"),
        (lambda: cgmh.Regex("(a)?(?(1)b|c)"), "a condition on a group"),
        (lambda: cgmh.Regex("(?>a*)b"), "an atomic group"),
        (lambda: cgmh.Regex("a++"), "possessive"),
        (lambda: cgmh.Regex(r"a(?<=\ba)"), "looks ahead within a lookbehind"),
        (lambda: cgmh.Regex("(a|b)*a(a|b){30}"), r"\{30\}' has over 5,000 states"),
        (lambda: cgmh.Regex("(.?){4000}"), "too many ways to match"),
        (lambda: cgmh.Regex("((a{999}){999}){999}"), "too long once its repeats"),
        (lambda: cgmh.Regex("(" * 2000 + ")" * 2000), "malformed"),
        (lambda: cgmh.Characters(5, 4), "min_chars is 5"),
        (lambda: cgmh.Characters(1, 10**6), "max_chars"),
    ],
)
def test_what_cannot_be_served_is_refused_by_name(make, message):
    with pytest.raises(cgmh.InputError, match=message):
        make()
