"""A search is narrow where the model meets the rules by itself, and wide only where they bite."""

import numpy as np
import pytest

import cgmh
from cgmh.factors.target import bind
from cgmh.lm.subword.token_units import TokenUnits
from cgmh.sampling.modes import Modes
from cgmh.search.steered import COST_MEMORY, MASKING, Beam

pytestmark = pytest.mark.filterwarnings("ignore:no token")
DRAFT = Beam(1, margin=1e-3, lookahead_weights=MASKING, max_cost=2.0)


class Reciter(cgmh.Backend):
    """It says its text, and after any other letter goes on where it was."""

    token_bytes = (b"", *(bytes([code]) for code in range(32, 127)))
    ends = (0,)

    def __init__(self, text):
        super().__init__()
        self.text, self.batches = [*self.tokenize(text), 0], []

    def tokenize(self, text):
        return [ord(letter) - 31 for letter in text if letter.isascii() and letter.isprintable()]

    def next_log_probs(self, prompt, prefixes):
        self.batches.append([*map(len, prefixes)])
        rows = np.random.default_rng(0).uniform(1, 2, (len(prefixes), len(self.token_bytes))) / 1e4
        rows[:, 0] = 1e-9
        for row, prefix in zip(rows, prefixes, strict=True):
            row[self.text[min(len(prefix), len(self.text) - 1)]] = 1
        return np.log(rows / rows.sum(1, keepdims=True))


@pytest.fixture
def search(monkeypatch):
    """Gives the best text, the length of the prefixes in each pass, and if a bigram was made."""

    def run(text, *factors):
        made, estimate = [], TokenUnits._estimate

        def noted(units):
            before, arrays = [*backend.batches], estimate(units)
            backend.batches[:] = before
            made.append(True)
            return arrays

        monkeypatch.setattr(TokenUnits, "_estimate", noted)
        lm = cgmh.load_lm(backend := Reciter(text))
        bound = bind(cgmh.Target(lm, *factors), lm.words)
        bound.max_length = 128
        bound.look_ahead_roughly(flat=True)
        backend.batches.clear()
        best = Modes(bound, np.random.default_rng(0)).find(DRAFT)[0]
        return " ".join(best), backend.batches, bool(made)

    return run


def test_an_easy_request_costs_one_plain_answer_and_no_bigram(search):
    text, batches, made = search("the cat sat", cgmh.Keywords(["cat"]), cgmh.Length(1, 5))
    assert (text, made) == ("the cat sat", False)
    assert sum(map(len, batches)) <= len(text) + 1


def test_a_hard_one_widens_by_itself(search):
    text, batches, made = search("the cat sat", cgmh.Keywords(["cot"]), cgmh.Length(1, 3))
    assert (text, made) == ("the cot sat", True)
    assert max(map(len, batches)) > 1


def test_a_long_text_is_searched_widely_only_around_the_trouble(search):
    before, after = "one two three four five six seven eight " * 2, " and so on it went" * 8
    text, batches, _ = search(f"{before}zoo{after}", cgmh.Regex("[^z]*"))
    assert (text[: len(before)], text[len(before) + 1 :]) == (before, f"oo{after}")
    wide = [lengths[0] for lengths in batches if len(lengths) > 1]
    assert len(before) - COST_MEMORY <= min(wide)
    assert len(before) < max(wide) < len(before) + 4 * COST_MEMORY < len(text)


def test_a_wider_beam_may_pay_more_and_the_widest_anything():
    wider = Beam(4, lookahead_weights=MASKING, max_cost=2.0).wider()
    assert (wider.width, wider.max_cost, wider.steered) == (12, 6.0, True)
    assert (wider.wider().width, wider.wider().max_cost) == (36, np.inf)
