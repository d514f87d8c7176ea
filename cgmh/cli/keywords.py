"""`cgmh keywords`."""

import argparse
from typing import Any

from cgmh.cli.job import run_job
from cgmh.cli.job_options import add_shared_options
from cgmh.cli.rules import add_word_rules, unlisted
from cgmh.errors import InputError


def add_parser(commands: Any) -> None:
    summary = "write a sentence that has all the keywords"
    parser = commands.add_parser("keywords", help=summary, description=summary)
    parser.add_argument(
        "words", nargs="*", metavar="KEYWORD", help='a word, a "quoted phrase", or "either|or"'
    )
    add = parser.add_argument_group("the sentence").add_argument
    add("--prompt", metavar="TEXT", help='its topic or tone, such as "a cheerful weather forecast"')
    add_word_rules(add, "the sentence")
    add(
        "--method",
        choices=["guided", "paper"],
        default="guided",
        help="guided (default): a prompt and a beam search first; paper: CGMH as published, slow",
    )
    add_shared_options(parser, "keywords")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    keywords = unlisted(options.words)
    if not keywords and options.input is None:
        raise InputError(
            "there are no keywords; give some, as in `cgmh keywords storm town`, or use --input"
        )
    if keywords and options.input is not None:
        raise InputError("there are both keywords and --input; give one or the other")
    options.ban = unlisted(options.ban)
    return run_job("keywords", options, keywords)
