import functools
import gc
import inspect
import os
import subprocess
import sys
import types
import zlib
from pathlib import Path

import jax
import numpy as np
import pytest

import cgmh
from cgmh.cli.main import main
from cgmh.lm import load
from cgmh.lm.load import resolve_lm
from cgmh.lm.options import IN_8_BITS, LARGE_MODEL, MEDIUM_MODEL, LoadOptions
from cgmh.text.words import split

ROOT = Path(__file__).parent.parent
TINY = ROOT / "models" / "tiny.arpa"
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LARGE = "CGMH_TEST_LARGE" in os.environ


def pytest_collection_finish():
    """The libraries' millions of objects stay to the end, so the collector need not visit them."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_collection_modifyitems(items):
    """The real models' tests come together, so that mostly one worker loads those models."""
    items.sort(key=lambda item: item.get_closest_marker("pretrained") is None)


@pytest.fixture(scope="module", autouse=True)
def _freeze_survivors():
    """The collector need not visit the programs and word lists that earlier files have left."""
    yield
    gc.collect()
    gc.freeze()


def broken(module, right, wrong):
    """A copy of a module with one expression changed."""
    source = inspect.getsource(module)
    assert source.count(right) == 1
    twin = types.ModuleType(module.__name__)
    exec(source.replace(right, wrong), vars(twin))
    return twin


def unmixed_run(job, *arguments, **options):
    """The chains of a job in sample mode that fails for being too short."""
    with pytest.raises(cgmh.InputError, match="sample mode has no draws to give") as caught:
        job(*arguments, **options, mode="sample")
    return caught.value.run


def table_rows(page, heading):
    """The cells of each table of a page whose first line starts with `heading`."""
    tables = (part.splitlines() for part in page.read_text("utf-8").split("\n\n"))
    rows = (row for table in tables if table[0].startswith(heading) for row in table[2:])
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows]


def process(*arguments, stdin=None, **environment):
    """Python, run to its end."""
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        input=stdin,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs `cgmh` in an empty folder, and gives its status, output and messages."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main([*map(str, arguments)])
        return (status, *capsys.readouterr())

    return run


@pytest.fixture(autouse=True)
def _compile_quickly(request, monkeypatch):
    """Most tests spend longer compiling than sampling, and LLVM's optimiser is half of that."""
    long_run = request.node.get_closest_marker("long_run") is not None
    jax.config.update("jax_disable_most_optimizations", not long_run)
    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", str(not long_run))  # for subprocesses


@pytest.fixture(autouse=True)
def _small_models_only(monkeypatch):
    """Only a test marked `large` may load a large default, and only under scripts/test-large."""

    def small(source, *others):
        large = isinstance(source, str) and source in IN_8_BITS
        assert LARGE or not large, "mark the test `large`, or give it a small model"
        return real(source, *others)

    real = load._load
    monkeypatch.setattr(load, "_load", small)


def pytest_runtest_setup(item):
    if item.get_closest_marker("large") and not LARGE:
        pytest.skip("run scripts/test-large")


@pytest.fixture(scope="session", autouse=True)
def _own_disk_cache(tmp_path_factory):
    """One for all the workers, so that each model's classes are made once."""
    if LARGE:  # whose converted weights are worth keeping
        yield
        return
    own = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
        patch.setenv("CGMH_CACHE", str(shared / "cache"))
        yield


@pytest.fixture(scope="session")
def tiny():
    return cgmh.load_lm(TINY)


@pytest.fixture
def offline(monkeypatch):
    """Bags of words in the place of the embedding and entailment models."""
    from cgmh.lm import embedding, nli

    def vectors(texts, model=None):
        rows = np.full((len(texts), 64), 1e-3)
        for row, text in zip(rows, texts, strict=True):
            row[[zlib.crc32(word.encode()) % 64 for word in split(text.lower())]] = 1
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def log_entailment(pairs, model=None):
        return np.array([np.log(np.dot(*vectors(pair))) for pair in pairs])

    monkeypatch.setattr(embedding, "embed", vectors)
    monkeypatch.setattr(nli, "log_entailment", log_entailment)


@pytest.fixture
def echo(monkeypatch, tiny):
    """Makes a batch give each text back unedited, for tests of its files. Gives a model."""

    def work(passage, *_):
        return {"text": passage.text, "sentences": [{"text": passage.text}]}

    monkeypatch.setattr("cgmh.tasks.jobs._revised", work)
    return tiny


@pytest.fixture(scope="session")
def toy_arpa(tmp_path_factory):
    """A trigram model of four words, with sentences that repeat them."""
    folder = tmp_path_factory.mktemp("toy")
    lines = ["a b c", "a a b", "b c d", "a b", "d", "c c a d", "b a b c", "a b c d", "d a"]
    (folder / "corpus.txt").write_text("\n".join(lines))
    cgmh.train_ngram(folder / "corpus.txt", folder / "toy.arpa", order=3)
    return folder / "toy.arpa"


@pytest.fixture(scope="session")
def toy(toy_arpa):
    return cgmh.load_lm(toy_arpa)


def byte_tokenizer(merges=(), pattern=None, **special):
    """Its tokens are single bytes, four short words, and `merges`. `pattern` cuts text first."""
    import tokenizers
    import transformers
    from tokenizers.pre_tokenizers import ByteLevel, Sequence, Split

    merges = [("Ġ", "a"), ("Ġ", "b"), ("Ġb", "e"), ("Ġ", "c"), *merges]
    vocabulary = ["<end>", *sorted(ByteLevel.alphabet()), *map("".join, merges)]
    bpe = tokenizers.Tokenizer(
        tokenizers.models.BPE({t: i for i, t in enumerate(vocabulary)}, merges)
    )
    bpe.pre_tokenizer = ByteLevel(add_prefix_space=False, use_regex=pattern is None)
    if pattern:
        bpe.pre_tokenizer = Sequence(
            [Split(tokenizers.Regex(pattern), "isolated"), bpe.pre_tokenizer]
        )
    bpe.decoder = tokenizers.decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=bpe, eos_token="<end>", **special)


@pytest.fixture(scope="session")
def make_transformer(tmp_path_factory):
    """Saves a random causal model whose tokens are mostly single bytes, and gives its folder."""
    import torch
    import transformers

    usual = byte_tokenizer()

    def make(architecture="llama", tokenizer=usual, **settings):
        sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
        if architecture in ("llama", "mistral", "qwen2", "qwen3", "smollm3", "granite"):
            sizes |= {"intermediate_size": 64, "num_key_value_heads": 2}
        config = transformers.AutoConfig.for_model(
            architecture,
            vocab_size=len(tokenizer),
            initializer_range=0.1,
            **sizes | {"bos_token_id": 0, "eos_token_id": 0} | settings,
        )
        torch.manual_seed(0)
        folder = tmp_path_factory.mktemp(architecture)
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    return make


@pytest.fixture(scope="session")
def transformer_folder(make_transformer):
    return make_transformer()


@pytest.fixture(scope="session")
def speller_folder(make_transformer):
    """A model of so few tokens that its texts can be listed. Most have several spellings."""
    import tokenizers
    import transformers

    merges = [("Ġ", "a"), ("a", "b"), ("Ġa", "b"), (".", "Ċ")]
    vocabulary = ["<end>", *'ab1."ĠĊ', *map("".join, merges)]
    bpe = tokenizers.Tokenizer(
        tokenizers.models.BPE({t: i for i, t in enumerate(vocabulary)}, merges)
    )
    bpe.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    bpe.decoder = tokenizers.decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=bpe, eos_token="<end>")
    return make_transformer(tokenizer=tokenizer, num_hidden_layers=1)


@pytest.fixture(scope="session")
def translator_folder(transformer_folder, tmp_path_factory):
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(transformer_folder)
    sizes = {"d_model": 32, "d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 4}
    ids = {"decoder_start_token_id": 1, "pad_token_id": 1, "eos_token_id": 0}
    torch.manual_seed(0)
    model = transformers.T5ForConditionalGeneration(
        transformers.T5Config(vocab_size=len(tokenizer), **sizes, **ids)
    )
    folder = tmp_path_factory.mktemp("t5")
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def to_gguf(tmp_path_factory):
    """Converts a model with llama.cpp's own converter. Only scripts/test-gguf sets that up."""
    if "CGMH_TEST_GGUF" not in os.environ:
        pytest.skip("run scripts/test-gguf")

    @functools.cache
    def convert(model, kind="f32"):
        file = tmp_path_factory.mktemp("gguf") / "model.gguf"
        subprocess.run([ROOT / "scripts" / "to-gguf", model, file, kind], check=True)
        return file

    return convert


@pytest.fixture(scope="session")
def convertible_folder(to_gguf, make_transformer):
    """A random model with a real tokenizer, since the converter knows no other."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(CHAT_MODEL)
    return make_transformer(tokenizer=tokenizer, bos_token_id=1, eos_token_id=2)


@pytest.fixture(scope="session")
def pretrained():
    return resolve_lm(None)  # the one that the jobs keep


@pytest.fixture(
    scope="session", params=[MEDIUM_MODEL, pytest.param(LARGE_MODEL, marks=pytest.mark.large)]
)
def writer(request):
    """The model of the writing jobs, at `fast` and at `standard`."""
    return resolve_lm(None, LoadOptions(default=request.param))
