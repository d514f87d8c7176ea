"""The options that all jobs share."""

import argparse
from collections.abc import Callable
from typing import Any

from cgmh.cli.model_options import add_model_options
from cgmh.cli.reading import add_reading_options
from cgmh.records.formats import FORMATS


def add_shared_options(
    parser: argparse.ArgumentParser,
    field: str,
    usual_seed: str = "a new one each time",
) -> None:
    add = parser.add_argument_group("sampling").add_argument
    add("-n", type=int, default=1, help="how many distinct sentences, best first (default: 1)")
    add(
        "--mode",
        choices=["best", "sample"],
        default="best",
        help="the best sentences visited (default), or draws, which may repeat",
    )
    add("--seed", type=int, help=f"repeats a run (default: {usual_seed})")
    add("--steps", type=int, help="steps for each chain")
    add("--chains", type=int, help="how many chains")
    add(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help="for each request, once the model is loaded",
    )

    add_model_options(parser)
    add = add_file_options(parser, field)
    add(
        "--save-run",
        metavar="FILE",
        help="save the chains as NetCDF, also on Ctrl-C; several sentences get numbered files",
    )
    add("--report", metavar="FILE", help="write an HTML page on what the chains did")


def add_file_options(parser: argparse.ArgumentParser, field: str) -> Callable[..., Any]:
    """Gives the function that adds to the options of output."""
    add = add_output = parser.add_argument_group("output").add_argument
    add("--output", metavar="FILE", help="write here; .jsonl, .csv and .tsv set the format")
    add("--output-format", choices=FORMATS, help="where the file's name does not tell")
    add(
        "--json",
        action="store_const",
        const="jsonl",
        dest="output_format",
        help="one JSON object for each request, with its scores",
    )
    add("--overwrite", action="store_true", help="replace any of these files that exists")

    add = parser.add_argument_group("many requests").add_argument
    add(
        "--input",
        metavar="FILE",
        help="text with a request on each line, JSON Lines, CSV or TSV; - for standard input",
    )
    add_reading_options(add, field)
    add(
        "--no-row-options",
        action="store_false",
        dest="row_options",
        help="a column named after an option, such as n or steps, means something else",
    )
    add("--resume", action="store_true", help="go on with an --output that was not finished")
    add("--workers", type=int, metavar="N", help="use N processes; needs cgmh[dask]")
    add("--scheduler", metavar="ADDRESS", help="use this Dask cluster; needs cgmh[dask]")
    add(
        "--progress",
        action="store_true",
        default=None,
        help="show the progress bar even if standard error is not a terminal",
    )
    return add_output
