"""`cgmh report`."""

import argparse
from typing import Any

from cgmh.errors import InputError, printable
from cgmh.outputs import check_output, print_lines


def add_parser(commands: Any) -> None:
    summary = "say whether saved runs mixed, or write a page about them"
    parser = commands.add_parser("report", help=summary, description=summary)
    parser.add_argument("words", nargs="+", metavar="RUN", help="a file from --save-run")
    parser.add_argument(
        "--output", metavar="FILE", help="an HTML page to write; without it, only print the verdict"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace the page if it exists")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    paths, page = options.words, options.output
    if page is not None:
        if page == "-":
            raise InputError("the page cannot go to standard output; name a file")
        check_output(page, options.overwrite, paths)

    from cgmh.diagnostics.report import MAX_RUNS, write_report
    from cgmh.sampling.run import load_run, record_of

    if page is not None and len(paths) > MAX_RUNS:
        raise InputError(f"there are {len(paths)} runs; give at most {MAX_RUNS} for one page")
    records = []
    for path in paths:
        loaded = load_run(path)
        print_lines(printable(f"== {path}\n" * (len(paths) > 1) + str(loaded.summary())))
        if page is not None:
            records.append(record_of(loaded))
    if page is not None:
        write_report(page, records, options.overwrite)
    return 0
