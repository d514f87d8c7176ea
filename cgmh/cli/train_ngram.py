"""`cgmh train-ngram`."""

import argparse
from typing import Any

from cgmh.cli.reading import add_reading_options
from cgmh.errors import InputError


def add_parser(commands: Any) -> None:
    summary = "train a modified Kneser-Ney model and write it as ARPA"
    parser = commands.add_parser("train-ngram", help=summary, description=summary)
    parser.add_argument(
        "corpus",
        help="a sentence on each line or row; may be .gz, or - for standard input",
    )
    parser.add_argument("--order", type=int, default=4, help="2 to 6 (default: 4)")
    parser.add_argument(
        "--output", required=True, metavar="FILE", help="the ARPA file; gzipped if it ends in .gz"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
    add_reading_options(parser.add_argument, "text")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    if options.output == "-":
        raise InputError("the model cannot go to standard output; name a file")

    from cgmh.lm.ngram.kneser_ney import train_ngram

    writing = {"order": options.order, "overwrite": options.overwrite}
    read = {name: getattr(options, name) for name in ("column", "input_format", "encoding")}
    train_ngram(options.corpus, options.output, **writing, **read)
    return 0
