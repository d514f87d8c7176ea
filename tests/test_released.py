"""A program written against 0.1.0 keeps working.

The first tests compare the API and the commands with frozen descriptions, from 09ff35a and 79bf308.
The last is such a program, and fails if it leaves out a name, a member, an argument or a flag of
the first description.
"""

import argparse
import inspect
import json
import math
from functools import partial
from pathlib import Path

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from conftest import ROOT, TINY
from matplotlib.figure import Figure

import cgmh
from cgmh.cli.main import main

RELEASED = json.loads((ROOT / "tests" / "data" / "released-0.1.0.json").read_text("utf-8"))
LATEST = json.loads((ROOT / "tests" / "data" / "79bf308" / "api.json").read_text("utf-8"))
NAMES, COMMANDS = RELEASED["names"], RELEASED["commands"]
SIGNATURES = {name: entry["parameters"] for name, entry in NAMES.items()} | {
    f"{name}.{member}": parameters
    for name, entry in NAMES.items()
    for member, parameters in entry["members"].items()
}
"""None for an attribute, and for a class that users do not construct."""
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD", "VAR_POSITIONAL")


def incompatibilities(released, function):
    """What would break a call that was written for the `released` parameters."""
    now = {n: p for n, p in inspect.signature(function).parameters.items() if n != "self"}
    found = []
    for place, (name, kind, _) in enumerate(released):
        if name not in now or now[name].kind.name != kind:
            found.append(f"{name} is no longer {kind}")
        elif kind in POSITIONAL and [*now].index(name) != place:
            found.append(f"{name} has moved")
    was_required = {name for name, _, required in released if required}
    for name, parameter in now.items():
        variadic = parameter.kind.name.startswith("VAR_")
        if parameter.default is parameter.empty and not variadic and name not in was_required:
            found.append(f"{name} has become required")
    return found


@pytest.mark.parametrize("name", NAMES | LATEST["names"])
def test_a_name_and_its_methods_keep_their_signatures(name):
    """Attributes may belong to instances, so the program below reads those."""
    assert name in cgmh.__all__
    public = getattr(cgmh, name)
    for entry in (names[name] for names in (NAMES, LATEST["names"]) if name in names):
        if entry["parameters"] is not None:
            assert not incompatibilities(entry["parameters"], public)
        for member, released in entry["members"].items():
            if released is not None:
                assert not incompatibilities(released, getattr(public, member)), member


@pytest.mark.parametrize(
    ("function", "complaints"),
    [
        (lambda a, b=0, c=0, *, d=0: 0, []),
        (lambda a: 0, ["b is no longer POSITIONAL_OR_KEYWORD"]),
        (lambda a, *, b=0: 0, ["b is no longer POSITIONAL_OR_KEYWORD"]),
        (lambda a, c=0, b=0: 0, ["b has moved"]),
        (lambda a, b, *, c: 0, ["b has become required", "c has become required"]),
    ],
)
def test_a_changed_signature_is_noticed(function, complaints):
    released = [["a", "POSITIONAL_OR_KEYWORD", True], ["b", "POSITIONAL_OR_KEYWORD", False]]
    assert incompatibilities(released, function) == complaints


@pytest.mark.parametrize(("name", "flags"), [*COMMANDS.items(), *LATEST["commands"].items()])
def test_a_command_keeps_its_flags(name, flags, monkeypatch):
    parsers = []
    monkeypatch.setattr(argparse.ArgumentParser, "print_help", lambda self: parsers.append(self))
    with pytest.raises(SystemExit):
        main([*name.split(), "--help"])
    actions = {flag: action for action in parsers[0]._actions for flag in action.option_strings}
    for flag, released in flags.items():
        assert (actions[flag].nargs != 0) == released["takes_value"], flag
        assert set(actions[flag].choices or released["choices"]) >= set(released["choices"]), flag
    required = {flag for flag, action in actions.items() if action.required}
    assert required <= {flag for flag, released in flags.items() if released["required"]}


class Uses:
    """`cgmh`, noting which released names, members and arguments go through it.

    `api.Keywords(...)` calls a name, `api(run).texts()` uses a member, and `api["Factor"]` gives a
    class to subclass or to catch.
    """

    def __init__(self):
        self.seen = set()

    def __getitem__(self, name):
        self.seen.add(name)
        return getattr(cgmh, name)

    def __getattr__(self, name):
        return partial(self.call, [name], self[name])

    def __call__(self, instance):
        return Members(self, instance)

    def call(self, paths, function, /, *arguments, **named):
        for path in paths:
            released = SIGNATURES[path]
            given = [name for name, kind, _ in released if kind in POSITIONAL][: len(arguments)]
            given += named
            if named.keys() - {name for name, _, _ in released}:
                given += [name for name, kind, _ in released if kind == "VAR_KEYWORD"]
            self.seen |= {f"{path}({name})" for name in given}
        return function(*arguments, **named)

    def left_out(self):
        arguments = {f"{path}({p[0]})" for path, listed in SIGNATURES.items() for p in listed or ()}
        flags = {f"cgmh {name} {flag}" for name, own in COMMANDS.items() for flag in own}
        return sorted({*SIGNATURES, *arguments, *flags} - self.seen)


class Members:
    def __init__(self, uses, instance):
        self._uses, self._instance = uses, instance

    def __getattr__(self, member):
        owners = [name for name in NAMES if getattr(cgmh, name) in type(self._instance).__mro__]
        paths = [path for name in owners if (path := f"{name}.{member}") in SIGNATURES]
        assert paths, f"{member} was not released"
        self._uses.seen |= {*paths, *owners}
        value = getattr(self._instance, member)
        return value if SIGNATURES[paths[0]] is None else partial(self._uses.call, paths, value)


def rebuilt(api, record):
    """A record made again from its own fields, in their released order."""
    name = type(record).__name__
    return getattr(api, name)(*(getattr(record, field) for field, _, _ in SIGNATURES[name]))


KEY = jax.random.key(0)
TEXT = "A storm hit the town."
WORDS = ("A", "storm", "hit", "the", "town", ".")
# Each job compiles once, if Python and the command give it the same settings.
SHARED = {"n": 1, "mode": "best", "chains": 2, "steps": 2, "time_limit": 600, "seed": 0}
SHARED_FLAGS = "-n 1 --mode best --chains 2 --steps 2 --time-limit 600 --seed 0 --progress"


def use_models(api, folder):
    Path("corpus.data").write_text("line\nthe café\nthe dog\n", "cp1252")
    Path("own.arpa").touch()
    reading = {"column": "line", "input_format": "csv", "encoding": "cp1252"}
    api.train_ngram("corpus.data", "own.arpa", order=2, overwrite=True, **reading)
    ngram = api(api.load_lm("own.arpa", backend="jax"))
    assert (ngram.knows("café"), ngram.knows("storm")) == (True, False)

    lm = api(api.load_lm(folder, prompt="a be", words=["a", "be"], device="cpu"))
    assert (lm.name, lm.prompt, lm.words) == (str(folder), "a be", ("a", "be"))
    assert lm.revision not in ("", ngram.revision)
    assert lm.split("a be.") == ("a", "be", ".")
    assert lm.score("a be.") == pytest.approx(lm.log_probs([("a", "be", ".")])[0])
    assert lm.with_prompt("cab").score("a be.") != pytest.approx(lm.score("a be."))

    class Flat(api["LanguageModel"]):
        name, words = "flat", ("a", "b")

        def knows(self, word):
            return word in self.words

        def log_probs(self, sentences):
            return np.array([-math.log(3) * (len(words) + 1) for words in sentences])

        def next_words(self, lexicon):
            raise NotImplementedError

    assert cgmh.Target(Flat()).log_density("a b") == pytest.approx(-3 * math.log(3))
    with pytest.raises(api["ModelError"]):
        api.load_lm("./absent.arpa")
    with pytest.raises(api["InputError"]) as caught:
        api.Length(2, 1)
    assert isinstance(caught.value, api["CgmhError"])


def use_factors(api, lm):
    class Shouts(api["Factor"]):
        weight = 2.0

        def score(self, words):
            return sum(word.isupper() for word in words)

    own = api(Shouts())
    assert (own.name, own.weight, own.cost, own.longest()) == ("", 2, 1, None)
    assert (own.score(WORDS), own.score_batch([WORDS]), [*own.words(lm)]) == (1, [1], [])

    rewrite = api.Rewrite(0, 1, ("The",))
    assert (api(rewrite).start, api(rewrite).end, api(rewrite).words) == (0, 1, ("The",))
    channel = api.Channel(WORDS, {rewrite: 2.0}, first_cost=1.0)
    assert api(channel).neighbours(WORDS, {rewrite: 4.0}) == {("The", *WORDS[1:]): 2.0}
    extract = api.Extract(WORDS, np.ones((7, 7)), capital=True)
    assert ("Storm", *WORDS[2:]) in api(extract).neighbours(WORDS)

    factors = (
        api.Keywords(["storm", "town"], ordered=True, inflect=True, repeat_cost=1.0),
        api.Banned(["dog"], inflect=True),
        api.Length(2, 8, bonus=0.5),
        api.Template("_ storm ___."),
        api.OneSentence(1),
        api.Require(str.isascii, name="ascii"),
        api.Score(len, weight=0.5, name="letters"),
        api.WordScore(str.istitle, name="capitals"),
        api.Fluency(lm, weight=0.5, name="again"),
        api.Similarity(TEXT, by="mean", weight=2.0, model="any"),
        api.Entailment(TEXT, mutual=True, least=0.1, weight=2.0, model="any"),
        api.Reworded("The dog ran.", enough=0.5, weight=2.0),
        api.Faithful(TEXT),
        channel,
        extract,
        Shouts(),
    )
    target = api(api.Target(lm, *factors))
    assert (target.lm, target.factors) == (lm, factors)
    scores = {"lm": -8.8295, "again": -4.4147, "length": 2.5, "letters": 10.5, "capitals": 1}
    scores |= {"extract": 7, "shouts": 2}
    zero = (
        "keywords banned template one_sentence ascii similarity entailment reworded faithful edits"
    )
    assert target.explain(TEXT) == pytest.approx(scores | dict.fromkeys(zero.split(), 0), abs=1e-3)
    assert target.log_density(TEXT) == pytest.approx(sum(scores.values()), abs=1e-3)


def use_kernels(api, lm):
    """A saved run is resumed by its kernel's `repr`. test_exactness.py runs each of these."""

    class Echo(api["WordProposal"]):
        def weights(self, left, right):
            return dict.fromkeys(left + right, 1.0)

    assert api(Echo()).weights(("a",), ("b",)) == {"a": 1, "b": 1}
    fixed = api.FixedWords({"storm": 1.0})
    move, swap = api.MoveSpan(2), api.SwapSpans(2)
    surrogate = api.DelayedAcceptance(move, cgmh.Target(lm))
    kernels = {
        api.GumbelGibbs(Echo(), shortlist=3): "GumbelGibbs(Echo(), shortlist=3)",
        api.MultipleTry(fixed, tries=3): "MultipleTry(FixedWords(<dict>), tries=3)",
        api.Replace(fixed, shortlist=3): "Replace(FixedWords(<dict>), shortlist=3)",
        api.InsertDelete(fixed, shortlist=3): "InsertDelete(FixedWords(<dict>), shortlist=3)",
        api.Regrow(fixed, max_span=2): "Regrow(FixedWords(<dict>), max_span=2)",
        api.Cycle(move, swap): "Cycle(MoveSpan(2), SwapSpans(2))",
        api.ReplicaExchange(swap, (1, 2)): "ReplicaExchange(SwapSpans(2), [1, 2])",
        surrogate: "DelayedAcceptance(MoveSpan(2), <Target>)",
    }
    assert [*map(repr, kernels)] == [*kernels.values()]
    assert isinstance(swap, api["Kernel"])
    assert (api(swap).moves, api(swap).reversible) == (("swap",), True)
    for proposal in (api.NextWord(lm), api.NgramPosterior(lm), api.SeenWords(lm, backward=0.2)):
        assert repr(proposal).startswith(f"{type(proposal).__name__}(<")


def use_sampling(api, lm):
    turn = api.Edit(lambda rng, words: (words[::-1], 0.0), "turn")
    near = api.Neighbours(lambda words: {words[::-1]: 0.0}, "near")
    kernel = api.Mixture(turn, near, weights=[1, 2])
    target = cgmh.Target(lm)
    settings = {"warmup": 2, "thin": 3, "seed": 3, "anneal": (50, 40), "time_limit": 600}
    first = api.sample(
        target,
        "the dog",
        kernel=kernel,
        chains=2,
        steps=30,
        max_length=4,
        progress=False,
        **settings,
    )
    run = api(first)
    assert {*run.texts()[0]} == {"the dog", "dog the"}
    assert {*run.words()[0]} == {("the", "dog"), ("dog", "the")}
    assert (run.starts, run.log_density.shape, run.seed) == (["the dog"] * 2, (2, 10), 3)
    assert (run.annealed, run.timed_out, run.interrupted) == (True, False, False)
    assert (run.kernel, run.settings["thin"]) == (kernel, 3)
    assert run.acceptance_rate.keys() == {"near", "turn"}

    summary = api(run.summary({"letters": len}))
    assert (summary.mode, summary.statistics, summary.distinct) == ("best", {}, 2)
    assert summary.converged == (not summary.problems)
    assert summary.verdict
    assert min(summary.seconds, summary.model_calls) > 0
    assert (run.to_arviz({"letters": len}).posterior["letters"] == 7).all()
    axes = Figure().subplots(6)
    assert run.plot_trace("length", ax=axes[0]) is axes[0]
    assert run.plot_rank(len, ax=axes[1]) is axes[1]
    assert run.plot_autocorrelation("distance", ax=axes[2]) is axes[2]
    assert run.plot_acceptance(ax=axes[3]) is axes[3]
    assert run.plot_lengths(ax=axes[4]) is axes[4]
    assert run.plot_survival(ax=axes[5]) is axes[5]
    assert all(ax.has_data() for ax in axes)
    run.report("run.html", overwrite=True)
    assert "the dog" in Path("run.html").read_text("utf-8")

    run.save("run.nc", overwrite=True)
    loaded = api(api.load_run("run.nc"))
    longer = loaded.resume(target, kernel=kernel, steps=6, time_limit=600, progress=False)
    assert longer.log_density.shape == (2, 12)
    assert longer.texts()[0][:10] == run.texts()[0]

    # A move that only reverses a sentence does not get everywhere from one start.
    exactness = api.check_kernel(
        turn, target, ["the", "dog"], max_length=2, init="dog the", chains=2000, steps=1, seed=0
    )
    found = api(rebuilt(api, exactness))
    assert (found.passed, found.p_value < 1e-4) == (False, True)
    assert min(found.moved, found.total_variation) > 0.1


def use_general_samplers(api):
    def propose(key, x):
        return -x, 0.0

    def draw(key, position, beta):
        return position | {"y": position["x"]}

    kernel = api.Cycle(
        api.Block("x", api.MetropolisHastings(propose, "flip")),
        api.RandomWalk({"x": 0.5}, "step"),
        api.Gibbs(draw, "copy"),
    )
    start = {"x": np.ones(2), "y": np.zeros(2)}
    settings = {"steps": 8, "warmup": 1, "thin": 2, "seed": 3, "anneal": (2, 1), "time_limit": 600}
    made = api.run_chains(lambda p: -(p["x"] ** 2), kernel, start, progress=False, **settings)
    trace = api(rebuilt(api, made))
    np.testing.assert_allclose(trace.log_density, -(trace.positions["y"] ** 2), rtol=1e-5)
    np.testing.assert_array_equal(trace.final.position["x"], trace.positions["x"][:, -1])
    assert (trace.proposed["flip"].sum(), trace.accepted["flip"].sum()) == (16, 16)
    assert trace.acceptance_rate["flip"] == 1
    assert (trace.seed, trace.annealed, trace.timed_out) == (3, True, False)

    draws = api.sample_inverse_cdf(KEY, lambda x: x, 3, low=0.25, high=0.5)
    assert 0.25 <= min(draws.tolist()) <= max(draws.tolist()) <= 0.5
    uniform = dist.Uniform()
    kept = api.sample_rejection(KEY, uniform.log_prob, uniform, 0.0, 3, max_tries=10_000)
    assert (kept.draws.shape, kept.acceptance_rate) == ((3,), 1)
    matrix = api.metropolis_matrix([1, 3], [[0, 1], [1, 0]])
    assert api.stationary_distribution(matrix) == pytest.approx([0.25, 0.75])
    assert api.detailed_balance(matrix, [1, 3])


def use_numpyro(api, lm):
    """test_numpyro.py runs these under both drivers."""

    def model(mean=0.0, scale=1.0):
        numpyro.deterministic("twice", 2 * numpyro.sample("x", dist.Normal(mean, scale)))

    target = cgmh.Target(lm)
    joint = api.JointModel(model, target, TEXT, {"mean": len}, max_length=8)
    for problem in (api.NumPyroModel(model, 1.0, scale=2.0), joint):
        start = api(problem).init(2, 0)
        values = api(problem).constrain({name: a[:, None] for name, a in start.items()})
        np.testing.assert_allclose(values["twice"], 2 * values["x"])
    assert api(joint).texts(values["sentence"]) == [[TEXT], [TEXT]]
    kernel = api(api.NumPyroKernel(cgmh.SwapSpans(), target, [TEXT, "the dog"], max_length=8))
    assert kernel.texts(kernel.starts) == [TEXT, "the dog"]
    assert isinstance(
        api.NumPyroKernel(cgmh.RandomWalk(), model=model), numpyro.infer.mcmc.MCMCKernel
    )


def use_gumbels(api):
    logits, log_probs = np.array([0.0, -np.inf, 50.0]), np.log([0.125, 0.125, 0.25])

    @jax.jit  # one program compiles sooner than each operation by itself
    def computed(key):
        bounded = api(api.TruncatedGumbel(0.0, 1.0, validate_args=False))
        orders = api(api.PlackettLuce(logits, 2, validate_args=False))
        return [
            (api.gumbel_max(key, logits)[1], 2),
            (api.gumbel_top_k(key, logits, 2)[1], [2, 0]),
            (api.truncated_gumbel(key, 50.0, 1.0, (3,)), [1, 1, 1]),
            (api.gumbels_with_maximum(key, logits, 1.0)[2], 1),
            (api.importance_weights(log_probs, -np.inf, normalized=True), [0.25, 0.25, 0.5]),
            (api.estimate([4, 0, 2], log_probs, -np.inf, normalized=True), 2),
            ((bounded.sample(key, (3,)) <= 1).sum(), 3),
            (bounded.cdf(bounded.icdf(0.3)), 0.3),
            (bounded.log_prob(1.0), -1),
            (orders.sample(key, ()), [2, 0]),
            (orders.log_prob([0, 2]), -50),
        ]

    for found, expected in computed(KEY):
        np.testing.assert_allclose(found, expected, rtol=1e-5)


def use_decoders(api, folder):
    import transformers

    def step(prefixes):
        return np.log([[0.5, 0.5] if len(prefix) < 2 else [1, 1e-300] for prefix in prefixes])

    model = api.StepModel(step, end=0, vocabulary=["", "la"], separator="-")
    assert isinstance(model, api["TokenModel"])
    made = api.decode(lm=model, n=3, method="stochastic", temperature=1, max_tokens=5, seed=7)
    found = api(rebuilt(api, made))
    assert sorted(found.texts) == ["", "la", "la-la"]
    assert (found.text, found.method, found.seed) == (found.texts[0], "stochastic", 7)
    assert found.threshold < -100
    assert found.weights(normalized=True).sum() == pytest.approx(1)
    assert found.estimate(lambda s: len(s.tokens), normalized=True) == pytest.approx(1.75)
    assert found.entropy(normalized=True) == pytest.approx(1.5 * math.log(2))
    one = api(rebuilt(api, found.sequences[found.texts.index("la")]))
    assert (one.text, one.continuation, one.tokens, one.finished) == ("la", "la", (1, 0), True)
    assert (one.log_prob, one.groups) == (pytest.approx(math.log(0.25)), ())
    assert one.key > found.threshold

    network = transformers.AutoModelForCausalLM.from_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    own = api.TransformerModel(network, tokenizer, context="a")
    loaded = api.load_token_model(folder, device="cpu")
    settings = {"n": 2, "method": "diverse", "max_tokens": 3, "stop": ["."], "groups": 2}
    settings |= {"diversity": 5.0, "length_penalty": 0.5}
    first, second = api.decode("be", lm=own, **settings), api.decode("a be", lm=loaded, **settings)
    assert [s.tokens for s in first] == [s.tokens for s in second]
    tokens = api(loaded)
    assert ([*tokens.ends], tokens.continues, tokens.usual_tokens) == ([0], True, 40)
    assert tokens.most_sequences >= 1024
    assert tokens.room("a be") == tokens.room("a") - 1
    assert np.shape(tokens.start("a")(np.zeros((1, 0), int))) == (1, len(tokenizer))
    assert tokens.spell("a", tokenizer(" be").input_ids) == " be"


def use_jobs(api, lm, folder):
    """Gives each command's own arguments, and the text that Python got for the same."""
    shared = SHARED | {"lm": lm, "progress": False}
    limits = {"inflect": True, "ordered": True, "ban": ["dog"], "min_words": 2, "max_words": 8}
    limits |= shared | {"lm": folder}  # under a transformer, this job has the least to compile
    made = api.keywords_to_sentence(["storm", "town"], method="guided", **limits)
    result = api(rebuilt(api, made))
    sentence = api(rebuilt(api, result.sentences[0]))
    assert (sentence.text, result.run.seed) == (result.text, 0)
    assert {"storm", "town"} <= {word.lower() for word in sentence.words}
    assert sentence.log_density == pytest.approx(result.target.log_density(result.text))
    assert sentence.scores["keywords"] == 0

    wrong = TEXT.replace("storm", "strom")
    revision = api(rebuilt(api, api.correct(wrong, caution=0.4, **shared)))
    assert (revision.source, revision.text, revision.changed) == (wrong, TEXT, True)
    assert (revision.sentences[0].text, revision.seed) == (TEXT, 0)
    assert (revision.run, revision.target) == (revision.parts[0].run, revision.parts[0].target)
    edit = api(rebuilt(api, revision.edits[0]))
    assert (edit.start, edit.end, edit.replacement) == (2, 7, "storm")

    reworded = api.paraphrase(TEXT, distance=0.8, keep=["storm"], method="guided", **shared)
    assert reworded.changed
    assert "storm" in reworded.text
    short = api.summarize(TEXT, max_words=3, keep=["town"], **shared)
    assert len(short.text.split()) <= 3
    assert "town" in short.text.lower()
    assert api.summarize(TEXT, ratio=1, **shared).text == TEXT

    Path("rows.data").write_text("wrong,n\nA strom hit the town.,café\n", "cp1252")
    reading = {"column": "wrong", "input_format": "csv", "encoding": "cp1252", "row_options": False}
    options = reading | shared | {"caution": 0.4}
    assert [row["text"] for row in api.run_batch("correct", "rows.data", **options)] == [TEXT]
    write = partial(api.write_batch, cgmh.correct, "rows.data", "rows.out", output_format="text")
    count = api(rebuilt(api, write(overwrite=True, **options)))
    assert (count.rows, count.failed) == write(resume=True, **options) == (1, 0)
    assert Path("rows.out").read_text("utf-8") == f"{TEXT}\n"
    for batch in (api.run_batch, partial(api.write_batch, output="unused.txt")):
        with pytest.raises(cgmh.InputError, match="both workers and a scheduler"):
            batch("correct", [TEXT], workers=2, scheduler="unused")

    flags = "--inflect --ordered --ban dog --min-words 2 --max-words 8 --method guided"
    return {
        "keywords": (f"storm town {flags}", result.text),
        "correct": (f"{wrong} --caution 0.4 --diff", TEXT),
        "paraphrase": (f"{TEXT} --distance 0.8 --keep storm --method guided --diff", reworded.text),
        "summarize": (f"{TEXT} --max-words 3 --keep town --diff", short.text),
    }


def use_commands(api, command, jobs, folder, capsys):
    def run(line, *more, status=0):
        name, *arguments = line.split()
        done, out, err = command(name, *arguments, *more)
        assert done == status, err
        api.seen |= {f"cgmh {name} {argument}" for argument in (*arguments, *more)}
        return err if status else out

    # A number has no sentence to edit, and a bar is no keyword. So no more plots are drawn.
    Path("none.data").write_text("café\n4|\n", "cp1252")
    reading = "--column café --input-format csv --encoding cp1252"
    for job, (own, text) in jobs.items():
        model = folder if job == "keywords" else TINY
        out = run(f"{job} {own} {SHARED_FLAGS} --json --save-run {job}.nc", "--lm", model)
        assert json.loads(out)["text"] == text
        many = f"{job} --input none.data {reading} --no-row-options --output {job}.out"
        for last in (f"--overwrite --report {job}.html", "--resume"):
            run(f"{many} --output-format csv {last}", "--lm", TINY, status=int(job == "keywords"))
        assert Path(f"{job}.out").read_text("utf-8-sig").startswith("café,text")
        assert "Nothing was sampled" in Path(f"{job}.html").read_text("utf-8")
        refusal = run(f"{job} --input none.data --workers 2 --scheduler unused", status=2)
        assert "both workers and a scheduler" in refusal
    assert run(f"summarize {TEXT} --ratio 1", "--lm", TINY) == f"{TEXT}\n"
    assert "2 chains of 2 draws" in run("report correct.nc --output correct.html --overwrite")
    assert TEXT in Path("correct.html").read_text("utf-8")

    flags = "--method diverse --groups 2 --diversity 9 --length-penalty 1 --temperature 0.5"
    out = run(f"decode The -n 2 {flags} --max-tokens 3 --stop . --seed 0 --json", "--lm", TINY)
    assert len(json.loads(out)["sequences"]) == 2
    assert len(run("decode The -k 2 --max-tokens 3", "--lm", TINY).splitlines()) == 2
    reading = reading.replace("café", "line")
    run(f"train-ngram corpus.data --order 2 --output again.arpa --overwrite {reading}")
    assert Path("again.arpa").read_bytes() == Path("own.arpa").read_bytes()

    exits = [("", "--version"), *((name, flag) for name in COMMANDS for flag in ("-h", "--help"))]
    for name, flag in exits:
        with pytest.raises(SystemExit, match="0"):
            main([*name.split(), flag])
        assert f"cgmh {name}" in capsys.readouterr().out
        api.seen.add(f"cgmh {name} {flag}")


def test_a_program_that_uses_all_that_was_released(
    tiny, transformer_folder, offline, command, capsys
):
    api = Uses()
    assert {"Run.save", "Run.save(overwrite)", "cgmh decode -k"} <= set(api.left_out())
    use_models(api, transformer_folder)
    use_factors(api, tiny)
    use_kernels(api, tiny)
    use_sampling(api, tiny)
    use_general_samplers(api)
    use_numpyro(api, tiny)
    use_gumbels(api)
    use_decoders(api, transformer_folder)
    use_commands(api, command, use_jobs(api, tiny, transformer_folder), transformer_folder, capsys)
    assert not api.left_out()
