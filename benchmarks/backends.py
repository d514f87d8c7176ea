"""The int8 and GGUF back ends beside llama.cpp itself: speed, error, memory and starting time.

    python benchmarks/backends.py DATA MODEL.gguf [--model NAME] [--rounds 3] [--only PART]

MODEL.gguf is the same model in Q8_0, from scripts/to-gguf. Each measurement is a process of its
own, on the same threads. docs/benchmarks.md has the method.
"""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from experiment import parser_for, print_table
from startup import LOADING, seconds

import cgmh
from cgmh.files import read_lines
from cgmh.lm.options import LARGE_MODEL

WIDTHS, STEPS, SENTENCES = (1, 8, 32), 32, 200
PROMPT = (
    "Write one sentence about an everyday scene. Use each of the words below, in any order and in "
    "any of its forms. Keep the sentence short and plain, and add nothing that the words do not "
    "suggest.\n\nWords: storm, harbour, boat, shelter\nSentence:"
)


def timed(start: Callable[[], Callable[[np.ndarray], Any]]) -> dict[str, float]:
    """Tokens a second. The sequences share only the prompt."""
    rates = {}
    for width in (1, *WIDTHS):  # the first round maps the weights in
        tokens = np.arange(1000, 1000 + width * STEPS).reshape(width, STEPS)
        began = time.perf_counter()
        (step := start())(tokens[:1, :0])
        rates["prompt"] = 1 / ((read := time.perf_counter()) - began)
        for length in range(1, STEPS + 1):
            step(tokens[:, :length])
        rates[str(width)] = width * STEPS / (time.perf_counter() - read)
    return rates


def our_speed(source: str, dtype: str | None) -> dict[str, float]:
    lm = cgmh.load_token_model(source, dtype=dtype)
    return timed(lambda: lm.start(PROMPT))


def llama_cpp_speed(path: str, _: None) -> dict[str, float]:
    """Its own loop for parallel sequences, with its default settings and a unified cache."""
    import llama_cpp as c

    llama = c.Llama(path, n_ctx=256, verbose=False)
    prompt, batch = llama.tokenize(PROMPT.encode()), c.llama_batch_init(512, 0, 1)
    settings = c.llama_context_default_params()
    settings.n_ctx, settings.n_seq_max, settings.kv_unified = 2048, max(WIDTHS), True
    settings.n_threads = settings.n_threads_batch = int(os.environ["OMP_NUM_THREADS"])
    context = c.llama_init_from_model(llama.model, settings)
    memory = c.llama_get_memory(context)

    def step(prefixes: np.ndarray) -> None:
        width, length = prefixes.shape
        if not length:
            c.llama_memory_clear(memory, False)
            new = [(token, at, 0, at == len(prompt) - 1) for at, token in enumerate(prompt)]
        else:
            for number in range(1, width if length == 1 else 0):
                c.llama_memory_seq_cp(memory, 0, number, -1, -1)
            new = [(row[-1], len(prompt) + length - 1, n, True) for n, row in enumerate(prefixes)]
        batch.n_tokens = len(new)
        for at, (token, position, number, wanted) in enumerate(new):
            batch.token[at], batch.pos[at], batch.logits[at] = token, position, wanted
            batch.n_seq_id[at], batch.seq_id[at][0] = 1, number
        assert c.llama_decode(context, batch) == 0

    return timed(lambda: step)


def save_rows(source: str, dtype: str | None, texts: list[str], path: str) -> dict[str, float]:
    """Each token's row. Gives the most by which a sentence's score changes with its batch."""
    lm = cgmh.load_lm(source, dtype=dtype)
    together = lm.log_probs([*map(lm.split, texts[:32])])
    alone = [lm.with_fresh_cache().score(text) for text in texts[:32]]
    encoded = [tuple(lm.backend.tokenize(text)) for text in texts]
    with open(path, "wb") as file:
        for first in range(0, len(texts), 10):
            prefixes = [own[:n] for own in encoded[first : first + 10] for n in range(len(own) + 1)]
            np.save(file, lm.backend.next_log_probs((lm.backend.start_token,), prefixes))
    return {"between batches": float(np.abs(together - alone).max())}


def divergence(exact: Path, other: Path) -> float:
    with exact.open("rb") as first, other.open("rb") as second:
        pairs = ((np.load(first), np.load(second)) for _ in range(0, SENTENCES, 10))
        return np.concatenate([(np.exp(p) * (p - q)).sum(1) for p, q in pairs]).mean()


def keywords(source: str, dtype: str | None) -> dict[str, float]:
    began, lm = time.perf_counter(), cgmh.load_lm(source, dtype=dtype)
    loaded = time.perf_counter()
    cgmh.keywords_to_sentence(["storm", "harbour", "shelter"], lm=lm, seed=0)
    return {"s to load": loaded - began, "s to write": time.perf_counter() - loaded}


def apart(function: Callable[..., Any], *arguments: Any) -> dict[str, float]:
    call = [sys.executable, __file__, "--call", json.dumps([function.__name__, *arguments])]
    return json.loads(subprocess.run(call, check=True, stdout=subprocess.PIPE).stdout)


def speed(ours: dict[str, Any], options: Any, _: Path) -> None:
    runs = {"llama.cpp": (llama_cpp_speed, options.gguf, None)}
    runs |= {name: (our_speed, *source) for name, source in ours.items()}
    rounds = [{name: apart(*run) for name, run in runs.items()} for _ in range(options.rounds)]
    widths = [*map(str, WIDTHS)]
    rates = {n: {w: median(r[n][w] for r in rounds) for w in widths} for n in runs}
    print_table("tokens a second", rates)
    ratios = {
        name: {
            w: median(r[name][w] / r["llama.cpp"][w] for r in rounds) for w in ["prompt", *widths]
        }
        | {"peak GB": max(r[name]["peak GB"] for r in rounds)}
        for name in runs
    }
    print_table("ratio to llama.cpp", ratios)


def error(ours: dict[str, Any], options: Any, folder: Path) -> None:
    texts = random.Random(0).sample(
        [*read_lines(options.data / "corpus-tatoeba-en.txt")], SENTENCES
    )
    table = {}
    for name, source in ({"float32": (options.model, "float32")} | ours).items():
        own = apart(save_rows, *source, texts, str(folder / name))
        table[name] = {"divergence": divergence(folder / "float32", folder / name)} | own
    print_table("nats", table)


def memory(ours: dict[str, Any], *_: Any) -> None:
    runs = [(f"{name}, {when}", own) for name, own in ours.items() for when in ("first", "later")]
    print_table("a keyword sentence", {name: apart(keywords, *own) for name, own in runs})


def start(_: Any, options: Any, __: Path) -> None:
    decode = ["-m", "cgmh", "decode", "Describe a storm.", "--max-tokens", "1", "--lm"]
    commands = {
        "loading SmolLM2-135M in transformers": ["-c", LOADING],
        "int8": [*decode, options.model, "--dtype", "int8"],
        "int8, --chat": [*decode, options.model, "--dtype", "int8", "--chat"],
        "GGUF": [*decode, options.gguf],
        "GGUF, --chat": [*decode, options.gguf, "--chat"],
    }
    rounds = [[*map(seconds, commands.values())] for _ in range(options.rounds + 1)][1:]
    times = [*map(median, zip(*rounds, strict=True))]
    figures = ({"s": each, "ratio": each / times[0]} for each in times)
    print_table("to the first token", dict(zip(commands, figures, strict=True)))


def main() -> None:
    parts = {part.__name__: part for part in (memory, speed, start, error)}
    parser = parser_for(__doc__)
    parser.add_argument("gguf")
    parser.add_argument("--model", default=LARGE_MODEL)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=parts, action="append")
    options = parser.parse_args()
    os.environ.setdefault("OMP_NUM_THREADS", str(os.cpu_count()))
    ours = {"int8": (options.model, "int8"), "GGUF": (options.gguf, None)}
    with tempfile.TemporaryDirectory() as folder:
        os.environ.setdefault("CGMH_CACHE", folder)  # so that the first load is one
        for name in options.only or parts:
            parts[name](ours, options, Path(folder))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--call"]:
        name, *arguments = json.loads(sys.argv[2])
        result = globals()[name](*arguments)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        print(json.dumps(result | {"peak GB": peak}))
    else:
        main()
