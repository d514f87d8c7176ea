"""Keyword sentences beside what a user would do instead, with the same model, bits and prompt.

    scripts/to-gguf HuggingFaceTB/SmolLM2-1.7B-Instruct build/model.gguf
    PYTHONPATH=build/gguf/packages python benchmarks/rivals.py DATA_FOLDER build/model.gguf

The rivals run on llama.cpp, which keeps the prompt's examples between requests as cgmh does.
"""

import argparse
import gc
import json
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import Any

import llguidance
import llguidance.hf
import llguidance.numpy
import measures
import numpy as np
import torch
from experiment import json_rows, print_table
from llama_cpp import Llama
from tqdm import tqdm
from transformers import AutoTokenizer

import cgmh
from cgmh.lm.options import LARGE_MODEL
from cgmh.text.english.inflection import inflections

_MAX_TOKENS, _TRIES, _TEMPERATURE = 40, 5, 0.8


class Rivals:
    def __init__(self, file: Path) -> None:
        threads = torch.get_num_threads()
        self._llama = Llama(
            str(file), n_ctx=1024, n_threads=threads, n_threads_batch=threads, seed=0, verbose=False
        )
        self._tokenizer = AutoTokenizer.from_pretrained(LARGE_MODEL)
        self._grammar_tokens = llguidance.hf.from_tokenizer(self._tokenizer)

    def plain(
        self, prompt: Any, keywords: list[str], temperature: float = 0, **options: Any
    ) -> str:
        asked = self._tokenizer.apply_chat_template(
            prompt, add_generation_prompt=True, tokenize=False
        )
        tokens, written = self._tokenizer.encode(asked), list[int]()
        for token in self._llama.generate(tokens, temp=temperature, **options):
            if token == self._tokenizer.eos_token_id or len(written) == _MAX_TOKENS:
                break
            written.append(token)
        return self._tokenizer.decode(written).strip()

    def asking_again(self, prompt: Any, keywords: list[str]) -> str:
        """The greedy answer, and then samples."""
        for attempt in range(_TRIES):
            text = self.plain(prompt, keywords, _TEMPERATURE * bool(attempt))
            if passes(keywords, text):
                break
        return text

    def masking(self, prompt: Any, keywords: list[str]) -> str:
        """Greedy, under the intersection of a pattern for a sentence and one for each keyword."""
        forms = ("|".join(map(re.escape, inflections(keyword))) for keyword in keywords)
        patterns = [r"[A-Z][^.!?\n]*[.!?]", *(f"(.* )?(?i:{own})[ ,.!?].*" for own in forms)]
        grammar = "start: TEXT\nTEXT: " + " & ".join(f"/{pattern}/" for pattern in patterns)
        matcher = llguidance.LLMatcher(self._grammar_tokens, grammar)
        mask = llguidance.numpy.allocate_token_bitmask(1, self._grammar_tokens.vocab_size)

        def greedy(tokens: np.ndarray, logits: np.ndarray) -> np.ndarray:
            llguidance.numpy.fill_next_token_bitmask(matcher, mask)
            llguidance.numpy.apply_token_bitmask_inplace(logits := logits.copy(), mask)
            assert matcher.consume_token(int(logits.argmax())), matcher.get_error()
            return logits

        return self.plain(prompt, keywords, logits_processor=[greedy])


def passes(keywords: list[str], text: str) -> bool:
    return measures.coverage(keywords, text) == 1 and text.endswith((".", "!", "?"))


def timed(write: Callable[..., str], requests: list[tuple]) -> list[tuple[str, float]]:
    """One request is made first, so that the prompt's examples have been read."""
    answers = []
    for request in tqdm([requests[-1], *requests], disable=None):
        began = time.perf_counter()
        answers.append((write(*request), time.perf_counter() - began))
    return answers[1:]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("gguf", type=Path)
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--output", type=Path, help="for each row's sentences, to read")
    options = parser.parse_args()
    rows = json_rows(options.data / "keywords-commongen-dev.jsonl")[: options.rows]
    lm, prompts = cgmh.load_lm(LARGE_MODEL, dtype="int8"), []

    def ours(lm: cgmh.LanguageModel, keywords: list[str]) -> str:
        result = cgmh.keywords_to_sentence(keywords, inflect=True, lm=lm, seed=0, progress=False)
        prompts.append((result.target.lm.prompt, keywords))
        return result.text

    systems = {"cgmh": timed(partial(ours, lm), [(row["keywords"],) for row in rows])}
    print(f"cgmh's peak memory: {measures.peak_gigabytes():.2f} GB", flush=True)
    del lm
    gc.collect()
    rivals = Rivals(options.gguf)
    for write in (rivals.plain, rivals.asking_again, rivals.masking):
        systems[write.__name__.replace("_", " ")] = timed(write, prompts[1:])

    table, plain = {}, median(seconds for _, seconds in systems["plain"])
    for name, answers in systems.items():
        texts, seconds = map(list, zip(*answers, strict=True))
        figures = measures.keywords(rows, texts)
        table[name] = {
            "passed": 100 * mean(map(passes, (row["keywords"] for row in rows), texts)),
            **{name: figures[name] for name in ("BLEU-4", "CIDEr")},
            "median s": median(seconds),
            "beside plain": median(seconds) / plain,
            "mean s": mean(seconds),
        }
    print_table("system", table)
    if options.output:
        each = ({name: own[at][0] for name, own in systems.items()} for at in range(len(rows)))
        options.output.write_text("".join(json.dumps(row) + "\n" for row in each), "utf-8")


if __name__ == "__main__":
    main()
