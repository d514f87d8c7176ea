"""Keywords on CommonGen at equal time: beside llamppl, and an instruction-tuned model.

pip install llamppl
python benchmarks/rivals.py DATA_FOLDER [--rows 50] [--output FILE]
"""

import argparse
import asyncio
import json
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean

import llamppl
import numpy as np
import torch
from experiment import json_rows, print_table
from measures import coverage, keywords
from scipy.special import log_softmax
from tqdm import tqdm
from transformers import AutoModelForCausalLM, AutoTokenizer

import cgmh
from cgmh.tasks.write.prompt import keyword_prompt
from cgmh.text.english.inflection import inflections

INSTRUCT = "HuggingFaceTB/SmolLM2-135M-Instruct"
MAX_TOKENS = 32
TEMPERATURE = 0.6
KEYWORD_BOOST = 3.0  # nats, in the proposal and in the twist


class Covering(llamppl.Model):
    """A sentence after the prompt, given that it has the keywords. The proposal favours those
    that are missing, and does not stop before they are in.
    """

    def __init__(self, lm: llamppl.CachedCausalLM, prompt: list[int], wanted: list[str]) -> None:
        super().__init__()
        self.lm, self.prompt, self.wanted = lm, prompt, wanted
        self.stops = [t for t, piece in enumerate(lm.str_vocab) if set(piece) & set(".!?\n<")]
        self.firsts = {
            word: [lm.tokenizer.encode(f" {form}")[0] for form in inflections(word)]
            for word in wanted
        }
        self.tokens: list[int] = []
        self.text, self.log_prob = "", 0.0

    def immutable_properties(self) -> set[str]:
        return {"prompt", "wanted", "stops", "firsts"}

    def missing(self) -> list[str]:
        return [word for word in self.wanted if not coverage([word], self.text)]

    async def step(self) -> None:
        log_probs = await self.lm.next_token_logprobs(self.prompt + self.tokens)
        target = log_softmax(log_probs.astype(float) / TEMPERATURE)
        logits = target.copy()
        for word in self.missing():
            logits[self.firsts[word]] += KEYWORD_BOOST
            logits[self.stops] = -np.inf
        proposal = log_softmax(logits)
        token = int(np.random.choice(len(proposal), p=np.exp(proposal)))
        self.score(target[token] - proposal[token])
        self.tokens.append(token)
        self.text = self.lm.tokenizer.decode(self.tokens, skip_special_tokens=True).strip()
        self.log_prob += log_probs[token]
        self.twist(-KEYWORD_BOOST * len(self.missing()))
        if token in self.stops or len(self.tokens) == MAX_TOKENS:
            self.finish()


class Smc:
    """With cgmh's model and prompt. Reading the prompt is left out of its time."""

    def __init__(self, lm: cgmh.LanguageModel, particles: int) -> None:
        self.ours, self.particles = lm, particles
        self.lm = llamppl.CachedCausalLM.from_pretrained(
            lm.name, backend="hf", hf_opts={"torch_dtype": torch.float32}, timeout=0.002
        )

    def answer(self, wanted: list[str], seconds: float) -> tuple[str, float]:
        prompt = self.lm.tokenizer.encode(keyword_prompt(wanted, self.ours, 100, seed=0))
        self.lm.clear_cache()
        self.lm.cache_kv(prompt)
        model, found, began = Covering(self.lm, prompt, wanted), [], time.perf_counter()
        while not found or time.perf_counter() - began < seconds * 0.7:
            found += asyncio.run(llamppl.smc_standard(model, self.particles))
        best = max(found, key=lambda p: (-len(p.missing()), p.log_prob / len(p.tokens)))
        return best.text, time.perf_counter() - began


class Asked:
    def __init__(self) -> None:
        self.model = AutoModelForCausalLM.from_pretrained(INSTRUCT, dtype=torch.float32)
        self.tokenizer = AutoTokenizer.from_pretrained(INSTRUCT)

    def ask(self, wanted: list[str], **options: object) -> list[str]:
        request = f"Write one short sentence that uses all of these words: {', '.join(wanted)}."
        inputs = self.tokenizer.apply_chat_template(
            [{"role": "user", "content": request}], add_generation_prompt=True, return_tensors="pt"
        )
        tokens = self.model.generate(**inputs, max_new_tokens=MAX_TOKENS, **options)
        texts = self.tokenizer.batch_decode(
            tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True
        )
        return ["".join(text.strip(' "\n').partition(".")[:2]) for text in texts]

    def answers(self, wanted: list[str], seconds: float) -> list[tuple[str, float]]:
        """Its greedy answer, and the one with most keywords of all that it has time to sample."""
        began = time.perf_counter()
        found = self.ask(wanted, do_sample=False)
        once = found[0], time.perf_counter() - began
        while coverage(wanted, found[0]) < 1 and time.perf_counter() - began < seconds:
            found += self.ask(wanted, do_sample=True, temperature=0.7, num_return_sequences=4)
            found.sort(key=lambda text: -coverage(wanted, text))
        return [once, (found[0], time.perf_counter() - began)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=50)
    parser.add_argument("--skip", type=int, default=0, help="tune on rows that are not reported")
    parser.add_argument("--particles", type=int, default=4)
    parser.add_argument("--output", type=Path, help="a file for each system's sentences")
    options = parser.parse_args()
    rows = json_rows(options.data / "keywords-commongen-dev.jsonl")[options.skip :][: options.rows]

    lm = cgmh.load_lm()
    smc, asked = Smc(lm, options.particles), Asked()
    np.random.seed(0)
    torch.manual_seed(0)
    cgmh.keywords_to_sentence(["warm", "up"], lm=lm, inflect=True, seed=0, progress=False)
    systems = defaultdict(list)
    for wanted in (row["keywords"] for row in tqdm(rows, disable=None)):
        began = time.perf_counter()
        ours = cgmh.keywords_to_sentence(wanted, lm=lm, inflect=True, seed=0, progress=False).text
        seconds = time.perf_counter() - began
        answers = (ours, seconds), smc.answer(wanted, seconds), *asked.answers(wanted, seconds)
        names = "cgmh", "llamppl", "asked once", "asked until covered"
        for name, answer in zip(names, answers, strict=True):
            systems[name].append(answer)

    times = {name: mean(seconds for _, seconds in found) for name, found in systems.items()}
    print_table(
        "system",
        {
            name: keywords(rows, [text for text, _ in found])
            | {"mean s": times[name], "time ratio": times[name] / times["cgmh"]}
            for name, found in systems.items()
        },
    )
    if options.output:
        options.output.write_text(json.dumps(systems, indent=1), "utf-8")


if __name__ == "__main__":
    main()
