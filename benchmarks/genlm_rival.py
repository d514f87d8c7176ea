"""genlm-control's SMC under a regular expression, on the CPU, for a given time.

It imports nothing of cgmh, and runs in an environment of its own:

    python -m venv genlm-venv
    genlm-venv/bin/pip install torch==2.13.0  # a CPU build is enough
    genlm-venv/bin/pip install genlm-control==0.4.1 transformers==5.27.1 interegular
    echo '{"model": "HuggingFaceTB/SmolLM2-135M", "prompt": "Sentence:", "regex": "[^e\\\\n]+",
        "seconds": 20, "particles": 16, "seed": 0, "max_tokens": 40}' |
        genlm-venv/bin/python benchmarks/genlm_rival.py

It prints {"seconds": ..., "runs": [{"log_z": ..., "texts": [...], "log_weights": [...]}]}. Loading
is not timed, and the run that is under way when the time is up is finished and counted. A run's
`log_z` is the log of its weights' sum over `particles`. Particles of weight zero are left out, so a
run that lost them all has no texts, and a `log_z` of null.

As in cgmh, the text follows the start token and the prompt, after a space unless the prompt ends in
white space, and it ends at the end token or a line break. `max_tokens` counts that last token. One
difference remains: here a text has the probability of all its tokenisations, and in cgmh only that
of the canonical one.

Two keys are optional:

- "ess_threshold", by default 0.5: resample when the ESS falls below this share of the particles.
  Try 0 as well. Where words are required, resampling favours particles that put them off, and these
  can all reach `max_tokens` without them.
- "prefix_cache", by default true. The library's CPU backend keeps the attention keys of the prompt
  alone, and reads each text again for every token. So that samplers are compared and not backends,
  every prefix's keys are kept here. With false, the backend is as it ships.
"""

import asyncio
import codecs
import json
import math
import sys
import time
from contextlib import redirect_stdout
from functools import lru_cache
from typing import Any

import interegular
import numpy as np
import torch
from genlm.backend.llm import AsyncTransformer
from genlm.control import AWRS, Potential, PromptedLLM
from interegular.fsm import anything_else
from transformers import DynamicCache

MAX_PREFIXES = 8192  # kept from one run to the next: about 2 GB under SmolLM2-135M

Tokens = tuple[int, ...]


class PrefixCached(AsyncTransformer):
    """The library's CPU backend, reading one new token for each particle at each step."""

    def cache_kv(self, prompt_tokens: list[int], lora_name: None = None) -> None:
        """Start afresh from this prompt."""
        self._prompt = tuple(prompt_tokens)
        self._waiting: set[Tokens] = set()
        self._log_probs: dict[Tokens, torch.Tensor] = {}
        # What each prefix adds to its parent's, with the axes (layer, 2, head, token, feature).
        self._keys_and_values: dict[Tokens, torch.Tensor] = {}
        self._read([self._prompt], len(self._prompt), None)

    def trim(self) -> None:
        if len(self._log_probs) > MAX_PREFIXES:
            self.cache_kv([*self._prompt])

    async def next_token_logprobs(
        self, token_ids: list[int], lora_name: None = None
    ) -> torch.Tensor:
        prefix = tuple(token_ids)
        if prefix not in self._log_probs:
            self._waiting.add(prefix)
            await asyncio.sleep(0)  # the other particles join the batch
        if prefix not in self._log_probs:
            # Particles advance together, so these have one length and their parents are known.
            batch, self._waiting = sorted(self._waiting), set()
            past = torch.stack([*map(self._before, batch)], 2)
            self._read(batch, 1, DynamicCache([tuple(layer) for layer in past]))
        return self._log_probs[prefix]

    def _before(self, prefix: Tokens) -> torch.Tensor:
        ends = range(len(self._prompt), len(prefix))
        return torch.cat([self._keys_and_values[prefix[:end]] for end in ends], -2)

    @torch.no_grad()
    def _read(self, batch: list[Tokens], new: int, past: DynamicCache | None) -> None:
        tokens = torch.tensor([prefix[-new:] for prefix in batch])
        output = self.model(tokens, past_key_values=past, use_cache=True)
        added = torch.stack(
            [
                torch.stack([layer.keys[:, :, -new:], layer.values[:, :, -new:]])
                for layer in output.past_key_values.layers
            ]
        )
        self._keys_and_values.update(zip(batch, added.unbind(2), strict=True))
        self._log_probs.update(zip(batch, output.logits[:, -1].log_softmax(-1), strict=True))


class RegexCondition(Potential):
    """Whether the first line of a text matches a pattern, or still can.

    It stands in for the library's `BoolFSA.from_regex`, whose negated classes hold only the
    characters of a listed set, ASCII by default, and so would give another target.
    """

    def __init__(self, vocabulary: list[Any], pattern: str) -> None:
        super().__init__(vocabulary)
        self._automaton = automaton = interegular.parse_pattern(pattern).to_fsm().reduce()
        self._live = {state for state in automaton.states if automaton.islive(state)}
        wide = {
            key for c, key in automaton.alphabet.items() if c is anything_else or not c.isascii()
        }
        self._beyond_ascii = {
            state
            for state, moves in automaton.map.items()
            if any(moves.get(key) in self._live for key in wide)
        }
        # The sampler tries many tokens after one context.
        self._state_after = lru_cache(1024)(lambda text: self._walk(automaton.initial, text))

    async def prefix(self, context: list[bytes]) -> float:
        if context and b"\n" in context[-1]:
            return await self.complete(context)
        before, last = b"".join(context[:-1]), b"".join(context[-1:])
        state, unfinished = self._state_after(before)
        state, _ = self._walk(state, unfinished + last)
        return 0.0 if state in self._live else -math.inf

    async def complete(self, context: list[bytes]) -> float:
        state, unfinished = self._state_after(first_line(context))
        return 0.0 if state in self._automaton.finals and not unfinished else -math.inf

    async def logw_eos(self, context: list[bytes]) -> float:
        """Asked at `max_tokens`. The inherited method would try the whole vocabulary."""
        return await self.complete(context)

    def _walk(self, state: int | None, text: bytes) -> tuple[int | None, bytes]:
        """The state after `text`, and the bytes of a character that it leaves unfinished."""
        try:
            characters, used = codecs.utf_8_decode(text)
        except UnicodeDecodeError:
            return None, b""
        moves, alphabet = self._automaton.map, self._automaton.alphabet
        for character in characters:
            if (state := moves.get(state, {}).get(alphabet[character])) is None:
                return None, b""
        # Part of a character is a dead end where only ASCII may follow.
        if text[used:] and state not in self._beyond_ascii:
            return None, b""
        return state, text[used:]


def first_line(tokens: list[Any]) -> bytes:
    return b"".join(token for token in tokens if isinstance(token, bytes)).partition(b"\n")[0]


def prompted_model(name: str, prompt: str, particles: int, prefix_cache: bool) -> PromptedLLM:
    # All particles ask in one turn of the event loop, so a batch has nothing to wait for.
    backend = (PrefixCached if prefix_cache else AsyncTransformer).from_name(
        name,
        hf_opts={"torch_dtype": torch.float32, "device_map": "cpu"},
        batch_size=particles,
        timeout=0,
    )
    tokenizer = backend.tokenizer
    start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
    tokens = [start, *tokenizer.encode(prompt, add_special_tokens=False, split_special_tokens=True)]
    backend.cache_kv(tokens)
    pieces = [token.byte_string for token in backend.byte_vocab]
    ends = {pieces[tokenizer.eos_token_id], *(p for p in pieces if p.startswith(b"\n"))}
    return PromptedLLM(backend, prompt_ids=tokens, eos_byte_strings=sorted(ends))


async def timed_runs(
    model: str,
    prompt: str,
    regex: str,
    seconds: float,
    particles: int,
    seed: int,
    max_tokens: int,
    ess_threshold: float = 0.5,
    prefix_cache: bool = True,
) -> dict[str, Any]:
    prompt = prompt.rstrip(" ")
    space = " " if prompt[-1:].strip() else ""
    lm = prompted_model(model, prompt, particles, prefix_cache)
    condition = RegexCondition(lm.vocab, f"{space}(?:{regex})")
    # The backend batches the model's calls. To batch the condition's too would cost a turn of the
    # event loop for every token that is rejected.
    sampler = AWRS(lm, condition, seed=seed, autobatch=False)
    np.random.seed(seed)  # resampling draws from NumPy's global generator

    runs, began = [], time.perf_counter()
    while time.perf_counter() - began < seconds:
        if prefix_cache:
            lm.model.trim()
        found = await sampler.smc(
            n_particles=particles,
            ess_threshold=ess_threshold,
            max_tokens=max_tokens,
            resampling_method="systematic",
            terminate_when=lambda context: b"\n" in context[-1],  # a token such as ".\n"
        )
        kept = np.flatnonzero(np.isfinite(found.log_weights))
        runs.append(
            {
                "log_z": float(found.log_ml) if len(kept) else None,
                "texts": [first_line(found.contexts[i]).decode().removeprefix(space) for i in kept],
                "log_weights": found.log_weights[kept].tolist(),
            }
        )
    return {"seconds": time.perf_counter() - began, "runs": runs}


def main() -> None:
    with redirect_stdout(sys.stderr):  # standard output is for the answer alone
        answer = asyncio.run(timed_runs(**json.load(sys.stdin)))
    print(json.dumps(answer, allow_nan=False))


if __name__ == "__main__":
    main()
