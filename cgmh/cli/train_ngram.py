"""`cgmh train-ngram`."""

import argparse
from typing import Any


def add_parser(commands: Any) -> None:
    summary = "train a modified Kneser-Ney model and write it as ARPA"
    parser = commands.add_parser("train-ngram", help=summary, description=summary)
    parser.add_argument(
        "corpus",
        help="UTF-8 text with a sentence on each line; may be .gz, or - for standard input",
    )
    parser.add_argument("--order", type=int, default=4, help="2 to 6 (default: 4)")
    parser.add_argument(
        "--output", required=True, metavar="FILE", help="the ARPA file; gzipped if it ends in .gz"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it exists")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    from cgmh.lm.kneser_ney import train_ngram

    train_ngram(options.corpus, options.output, order=options.order, overwrite=options.overwrite)
    return 0
