"""Every automaton's tables against its score."""

import itertools
import math

import numpy as np
import pytest

import cgmh
from cgmh.automata.tables import DEAD
from cgmh.factors.target import bind
from cgmh.search.guide import Guide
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

    (part,) = bound.products(timed=False).parts
    table, accepted = part.table, []
    for words in SENTENCES:
        state = 0
        for word in words:
            column = table.group[bound.lexicon.ids[word]]
            state = DEAD if state == DEAD else table.next[state, column]
        accepted.append(state != DEAD and table.accepts[state])
    assert accepted == np.isfinite(scores).tolist()


TEXTS = ["".join(text) for n in range(1, 5) for text in itertools.product('ab1." \n', repeat=n)]


@pytest.mark.parametrize("prompt", [None, "b"])
@pytest.mark.parametrize("name", FACTORS)
def test_tables_over_tokens_lose_no_text(name, prompt, speller_folder):
    """Only an automaton of words may lose its way, and only at a quotation mark."""
    lm, factor = cgmh.load_lm(speller_folder, prompt=prompt), FACTORS[name]()
    bound = bind(cgmh.Target(lm, factor, multiline=True), ())
    guide, units = Guide(bound), bound.lookahead.units
    texts = [lm.read(text) for text in (*TEXTS, *map(render, SENTENCES)) if text.strip()]
    for words, tokens in zip(texts, units.encode(texts), strict=True):
        score, node = factor.score_text(text := render(words)), guide.node(tokens)
        assert node or score == -math.inf, text
        if node and not (isinstance(factor, Rising) and '"' in text):
            assert guide.end_score(node) == pytest.approx(score), text
            assert (guide.log_h(tokens)[0] == 0) == (score > -math.inf) or not node.parts, text
            steps = (guide.by_unit(guide.log_h(tokens[:n]))[tokens[n]] for n in range(len(tokens)))
            assert score == -math.inf or (node.parts and min(steps) > -math.inf), text


def test_repeats_of_a_keyword_cost_by_where_they_start():
    factor = cgmh.Keywords(["a|a b", "c", "c"], repeat_cost=1)
    assert factor.score_batch([tuple("abcc"), tuple("abacccc"), tuple("abc")]) == [0, -3, -math.inf]


def test_a_subclass_s_own_bind_is_not_overruled_by_its_parent_s_automaton(toy):
    class Lenient(cgmh.Keywords):
        def bind(self, lexicon, lm):
            return cgmh.Length().bind(lexicon, lm)

    assert any("b" not in text for text in cgmh.smc(cgmh.Target(toy, Lenient(["b"])), seed=0).texts)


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
