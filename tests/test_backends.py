"""What holds for every back end."""

import random

import numpy as np
import pytest
from conftest import TINY
from scipy.special import log_softmax, logsumexp

import cgmh
from cgmh.lm.cache import Cache

pytestmark = pytest.mark.filterwarnings("ignore:.*slow scorer")

TEXT = "the dog ran to a town"


class Letters(cgmh.Backend):
    """A user's own: a random bigram model of bytes, which also minds the length."""

    token_bytes = (b"", *(bytes([byte]) for byte in range(256)))
    ends = (0,)
    table = np.random.default_rng(0).normal(size=(257, 257))

    def tokenize(self, text):
        return [1 + byte for byte in text.encode()]

    def next_log_probs(self, prompt, prefixes):
        rows = [self.table[(*prompt, *own)[-1]] * (1 + len(own) % 2) for own in prefixes]
        return log_softmax(rows, -1)


MODELS = {
    "n-gram tables": lambda use: cgmh.load_lm(TINY),
    "KenLM": lambda use: cgmh.load_lm(TINY, backend="kenlm"),
    "transformers, direct": lambda use: cgmh.load_lm(use("transformer_folder")),
    "transformers, any": lambda use: cgmh.load_lm(use("make_transformer")("gpt2")),
    "transformers, slow": lambda use: cgmh.load_lm(use("make_transformer")("bloom")),
    "encoder-decoder": lambda use: cgmh.load_lm(use("translator_folder")),
    "int8, direct": lambda use: cgmh.load_lm(use("transformer_folder"), dtype="int8"),
    "int8, any": lambda use: cgmh.load_lm(use("make_transformer")("gpt2"), dtype="int8"),
    "gguf": lambda use: cgmh.load_lm(use("to_gguf")(use("convertible_folder"))),
    "a user's": lambda use: cgmh.load_lm(Letters()),
}


@pytest.fixture(scope="module", params=MODELS)
def lm(request):
    return MODELS[request.param](request.getfixturevalue)


def check_backend(backend, rounding=2e-3):
    tokens = tuple(backend.tokenize(TEXT))
    assert b"".join(backend.token_bytes[token] for token in tokens).strip() == TEXT.encode()
    assert not any(backend.token_bytes[token] for token in (*backend.ends, backend.start_token))
    rng = random.Random(0)
    for prompt in (backend.start_token,), (backend.start_token, *tokens[:3]):
        prefixes = [tuple(rng.choices(tokens[:3], k=rng.randrange(5))) for _ in range(20)]
        rows = backend.next_log_probs(prompt, prefixes)
        np.testing.assert_allclose(logsumexp(rows, 1), 0, atol=1e-4)

        def alone(prefix, prompt=prompt):
            return backend.scorer(prompt, Cache()).continuations([prefix])[1][0]

        np.testing.assert_allclose(rows, [*map(alone, prefixes)], atol=rounding)
        steps = {own[:n]: alone(own[:n]) for own in prefixes for n in range(len(own))}
        totals = [sum(steps[own[:n]][own[n]] for n in range(len(own))) for own in prefixes]
        scorer, finals = backend.scorer(prompt, Cache()), [(*backend.ends, tokens[0])] * 20
        ended = totals + logsumexp(rows[:, finals[0]], 1)
        np.testing.assert_allclose(scorer.log_probs(prefixes, finals), ended, atol=rounding)
        np.testing.assert_allclose(scorer.continuations(prefixes)[0], totals, atol=rounding)


def test_a_back_end_keeps_its_contract(lm):
    check_backend(lm.backend, rounding=0.01 if "gguf" in lm.name else 2e-3)


@pytest.mark.parametrize(
    "fault",
    [
        {"tokenize": lambda self, text: [*text.encode()]},
        {"next_log_probs": lambda self, _, own: Letters().next_log_probs((0,), own) - 1},
        {"next_log_probs": lambda self, _, own: Letters().next_log_probs((len(own),), own)},
    ],
    ids=["bytes", "not normalised", "minds its batch"],
)
def test_a_faulty_one_fails(fault):
    with pytest.raises(AssertionError):
        check_backend(type("Faulty", (Letters,), fault)())


def test_decoding_has_the_back_end_s_probabilities(lm):
    backend = lm.backend
    prompt = backend.start_token, *backend.tokenize("the dog")
    prompt = prompt[1:] if lm.takes_prompt else prompt  # as `tokenizer(text)` has it
    for found in cgmh.decode("the dog", lm=lm, n=3, max_tokens=4, seed=0):
        own = found.tokens
        rows = backend.next_log_probs(prompt, [own[:n] for n in range(len(own))])
        assert found.log_prob == pytest.approx(rows[range(len(own)), own].sum(), abs=0.01)


@pytest.mark.parametrize("kind", ["int8, direct", "int8, any", "gguf", "a user's"])
@pytest.mark.parametrize(
    "kernel", [cgmh.Mixture(cgmh.GumbelGibbs(), cgmh.InsertDelete()), cgmh.Redraw(4)], ids=type
)
def test_kernels_are_exact_under_it(kind, kernel, request):
    lm = MODELS[kind](request.getfixturevalue).with_prompt("so")
    lm.words = ("a", "be", "cab")
    costs = {word: lm.score("a") - lm.score(f"a {word}") for word in lm.words}
    target = cgmh.Target(lm, cgmh.WordScore(costs.get))
    result = cgmh.check_kernel(kernel, target, chains=4000, steps=6)
    assert result.passed, result


def test_moves_on_words_score_several_lines_as_the_back_end_does(lm):
    if not lm.open_vocabulary:
        with pytest.raises(cgmh.InputError, match=r"cannot write '\\n'"):
            cgmh.smc(cgmh.Target(lm, cgmh.Regex("a\na")))
        return
    backend, prompt = lm.backend, "so"
    target = cgmh.Target(lm.with_prompt(prompt), multiline=True)
    kernel = cgmh.Cycle(cgmh.Replace(), cgmh.InsertDelete())
    run = cgmh.sample(target, "a be\n\na  c", kernel=kernel, steps=5, chains=2, seed=0)
    opening = tuple(backend.tokenize_prompt(prompt, markers=False, framed=not lm.continues))
    opening = (backend.start_token,) * lm.continues + opening
    for (*_, text), (*_, value) in zip(run.texts(), run.log_density, strict=True):
        assert ("\n\n" in text, text != run.starts[0]) == (True, True)
        apart = lm.continues and text[0] not in "\n.,!?;:"
        tokens = tuple(backend.tokenize(" " * apart + text))
        rows = backend.next_log_probs(opening, [tokens[:n] for n in range(len(tokens) + 1)])
        expected = rows[range(len(tokens)), tokens].sum() + logsumexp(rows[-1, [*backend.ends]])
        assert value == pytest.approx(expected, abs=0.05)


@pytest.mark.filterwarnings("ignore:no token of")
@pytest.mark.parametrize("kind", ["int8, direct", "gguf", "a user's"])
def test_every_job_and_sampler_runs_under_it(kind, request, offline):
    lm, source = MODELS[kind](request.getfixturevalue), "The old dog ran to teh big house."
    options = {"lm": lm, "seed": 0, "steps": 1}
    first, again = (cgmh.keywords_to_sentence(["cab"], max_words=4, **options) for _ in "12")
    assert "cab" in first.text.lower()
    assert first.sentences == again.sentences
    assert "bed" in cgmh.write("an ad", keywords=["bed"], max_words=4, **options).text.lower()
    assert "dog ran" in cgmh.correct(source, **options).text
    assert cgmh.paraphrase(source, **options).text
    assert len(cgmh.summarize(source, max_words=4, **options).text.split()) <= 4
    rules = [cgmh.Keywords(["cab"]), cgmh.Length(1, 3)]
    texts = cgmh.sample(cgmh.Target(lm, *rules), steps=2, warmup=1, seed=0).texts()[0]
    texts += cgmh.smc(cgmh.Target(lm, *rules), particles=16, seed=0).texts
    texts += cgmh.decode(lm=lm, constraints=rules, method="beam").texts
    assert all("cab" in text.lower() for text in texts)


def test_a_user_s_mistakes_are_named():
    class Raw(Letters):
        def next_log_probs(self, prompt, prefixes):
            return self.table[: len(prefixes)]

    class Mute(cgmh.Backend):
        tokenize = next_log_probs = None

    for wrong, message in [
        (lambda: cgmh.load_lm(Raw()).score("a"), "log_softmax"),
        (lambda: cgmh.load_lm(type("Wide", (Letters,), {"token_bytes": [b""] * 300})()), "are 300"),
        (lambda: cgmh.load_lm(Mute()), "no token_bytes"),
        (lambda: cgmh.load_lm(Letters(), dtype="int8"), "its device and dtype"),
    ]:
        with pytest.raises(cgmh.InputError, match=message):
            wrong()


def test_a_user_s_back_end_is_asked_only_for_what_is_new(monkeypatch):
    lm, asked, rows = cgmh.load_lm(Letters(), cache_bytes=30_000), [], Letters.next_log_probs
    expected = cgmh.load_lm(Letters()).score("a long line, too long for its rows to be kept")
    lm.score("a long line, too long for its rows to be kept")
    monkeypatch.setattr(Letters, "next_log_probs", lambda *own: asked.extend(own[2]) or rows(*own))
    lm.score("a long line, too long for its rows to be kept up")
    assert len(asked) == 3
    assert lm.score("a long line, too long for its rows to be kept") == expected
    assert lm.cache.size <= 30_000
