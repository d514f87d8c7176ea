"""`cgmh write`."""

import argparse
from typing import Any

from cgmh.cli.job import run_job
from cgmh.cli.job_options import add_shared_options
from cgmh.cli.rules import add_text_rules, unlisted
from cgmh.errors import InputError
from cgmh.text.phrases import read_range


def add_parser(commands: Any) -> None:
    summary = "write a text to a request, under any rules"
    parser = commands.add_parser("write", help=summary, description=summary)
    parser.add_argument(
        "words", nargs="*", metavar="PROMPT", help='what to write, such as "a slogan for a bakery"'
    )
    add = parser.add_argument_group("the rules").add_argument
    add(
        "--sentences",
        type=lambda text: int(text) if text.isdecimal() else text,
        metavar="N",
        help='a number, or "any" for free text (default: 1, or as the template or pattern has it)',
    )
    add_text_rules(add, "each sentence")
    add(
        "--total-words",
        type=read_range,
        metavar="N|MIN-MAX",
        help="the most words in the whole text, or a range; it may then have several sentences",
    )
    add(
        "--no-final-stop",
        action="store_false",
        dest="final_stop",
        help="end without a full stop, as a headline or a subject line does",
    )
    add("--max-word-chars", type=int, metavar="N", help="in each word")
    add_shared_options(parser, "prompt")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    if options.words and options.input is not None:
        raise InputError("there are both a prompt and --input; give one or the other")
    options.keywords, options.ban = unlisted(options.keywords), unlisted(options.ban)
    return run_job("write", options, " ".join(options.words))
