"""`cgmh decode`."""

import argparse
import dataclasses
import json
import math
from typing import Any

from cgmh.cli.job import has_input, loading, run_job, stated_settings
from cgmh.cli.job_options import add_file_options
from cgmh.cli.messages import say
from cgmh.cli.model_options import DECODING_MODELS, add_model_options
from cgmh.cli.rules import add_text_rules, unlisted
from cgmh.errors import InputError
from cgmh.lm.prompts import checked_prompt
from cgmh.outputs import print_lines, set_apart
from cgmh.search.settings import METHODS, DecodeSettings


def add_parser(commands: Any) -> None:
    summary = "continue or translate a text, by stochastic, diverse or plain beam search"
    parser = commands.add_parser("decode", help=summary, description=summary)
    add = parser.add_argument
    add("words", nargs="*", metavar="PROMPT", help="the text to continue or translate")
    add("-n", "-k", type=int, default=1, help="how many sequences, the beam's width (default: 1)")
    add(
        "--method",
        choices=METHODS,
        default="stochastic",
        help="stochastic (default): a sample without replacement; beam: the likeliest; "
        "diverse: beams in groups that avoid each other; sample: independent draws",
    )
    add("--chat", action="store_true", help="answer PROMPT, through the model's chat template")
    add("--temperature", type=float, default=1.0, metavar="T", help="of each step (default: 1)")
    add("--max-tokens", type=int, metavar="N", help="(default: 40 for a causal model)")
    add(
        "--stop",
        action="append",
        default=[],
        metavar="TEXT",
        help=r"also end at this text, such as . or \n for a line break; may be repeated",
    )
    add("--seed", type=int, help="repeats a run (default: a new one each time)")
    add_text_rules(parser.add_argument_group("constraints").add_argument, "what is written")
    add_model_options(parser, DECODING_MODELS)
    add = parser.add_argument_group("beam and diverse").add_argument
    add("--length-penalty", type=float, metavar="A", help="rank by log p / length^A (default: 0)")
    add("--groups", type=int, metavar="G", help="diverse only (default: one for each beam)")
    add("--diversity", type=float, metavar="NATS", help="diverse only (default: 1)")
    add_file_options(parser, "prompt")
    parser.set_defaults(run=run, save_run=None, report=None)


def run(options: argparse.Namespace) -> int:
    options.stop = [stop.replace(r"\n", "\n") for stop in options.stop]
    options.keywords, options.ban = unlisted(options.keywords), unlisted(options.ban)
    DecodeSettings(**{f.name: getattr(options, f.name) for f in dataclasses.fields(DecodeSettings)})
    checked_prompt(prompt := " ".join(options.words))
    if has_input(options) and prompt:
        raise InputError("there are both a prompt and --input; give one or the other")
    if options.input or options.output or options.output_format not in (None, "jsonl"):
        return run_job("decode", options, prompt)

    from cgmh.lm.load import resolve_lm

    job: Any = stated_settings("decode", options)
    found = job.decoded(prompt, resolve_lm(options.lm, loading(job, options)))
    if options.output_format:
        row = {"prompt": prompt, "text": found.text} | dataclasses.asdict(found)
        if found.threshold == -math.inf:  # JSON has no infinities
            row["threshold"] = None
        print_lines(json.dumps(row, ensure_ascii=False))
    else:
        print_lines(set_apart(found.texts))
    if len(found) < options.n:
        cause = "raise --diversity" if options.method == "diverse" else "the model has no more"
        say(f"found only {len(found)} distinct; {cause}")
    return 0
