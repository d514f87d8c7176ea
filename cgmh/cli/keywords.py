"""`cgmh keywords`."""

import argparse
import re
from typing import Any

from cgmh.cli.job import run_job
from cgmh.cli.job_options import add_shared_options
from cgmh.errors import InputError


def add_parser(commands: Any) -> None:
    summary = "write a sentence that has all the keywords"
    parser = commands.add_parser("keywords", help=summary, description=summary)
    parser.add_argument(
        "words", nargs="*", metavar="KEYWORD", help='a word, a "quoted phrase", or "either|or"'
    )
    add = parser.add_argument_group("the sentence").add_argument
    add("--inflect", action="store_true", help="accept any English inflection of a keyword")
    add("--ordered", action="store_true", help="keep the keywords in the order given")
    add(
        "--ban",
        action="append",
        default=[],
        metavar="WORD",
        help="a word or phrase to leave out; may be repeated",
    )
    add("--min-words", type=int, metavar="N", help="punctuation does not count")
    add("--max-words", type=int, metavar="N")
    add(
        "--method",
        choices=["guided", "paper"],
        default="guided",
        help="guided (default): a prompt and a beam search first; paper: CGMH as published, slow",
    )
    add_shared_options(parser, "keywords")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    keywords = _unlisted(options.words)
    if not keywords and options.input is None:
        raise InputError(
            "there are no keywords; give some, as in `cgmh keywords storm town`, or use --input"
        )
    if keywords and options.input is not None:
        raise InputError("there are both keywords and --input; give one or the other")
    options.ban = _unlisted(options.ban)
    return run_job("keywords", options, keywords)


def _unlisted(arguments: list[str]) -> list[str]:
    """People type `have, trip` and `a,an`. A comma in a quoted phrase or in a number stays."""
    parts = ([a.rstrip(",")] if " " in a else re.split(r"(?<!\d),|,(?!\d)", a) for a in arguments)
    return [word for part in parts for word in part if word]
