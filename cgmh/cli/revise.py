"""`cgmh correct`, `cgmh paraphrase` and `cgmh summarize`."""

import argparse
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from cgmh.cli.job import run_job
from cgmh.cli.job_options import add_shared_options
from cgmh.errors import InputError
from cgmh.records.terms import read_terms

_RED, _GREEN, _PLAIN = "\x1b[31m", "\x1b[32m", "\x1b[0m"


def add_parser(commands: Any) -> None:
    parser, add = _command(commands, "correct", "mend spelling, grammar, case and punctuation")
    add(
        "--caution",
        type=float,
        default=0.5,
        help="how sure an edit must be, from 0 to 1, only the surest (default: 0.5)",
    )
    _add_keep(add)
    add(
        "--dictionary",
        action="append",
        default=[],
        metavar="FILE",
        help="terms to keep, one on each line; may be repeated",
    )
    add_shared_options(parser, "source", usual_seed="0")

    parser, add = _command(commands, "paraphrase", "say the same in other words")
    add(
        "--distance",
        type=float,
        default=0.5,
        help="how far the wording moves, from 0 to 1 (default: 0.5)",
    )
    _add_keep(add)
    add(
        "--method",
        choices=["guided", "none", "kw", "kw+wva", "kw+wvm", "kw+st"],
        default="guided",
        help="guided (default), or one of the CGMH paper's variants",
    )
    add_shared_options(parser, "source")

    parser, add = _command(commands, "summarize", "cut a text down to its main points")
    add("--max-words", type=int, metavar="N", help="for each sentence; punctuation does not count")
    add("--ratio", type=float, help="instead, a share of each sentence's words (default: half)")
    add(
        "--total-words",
        type=int,
        metavar="N",
        help="for the whole text, which is summed up as one",
    )
    add(
        "--method",
        choices=["reword", "delete"],
        default="reword",
        help="reword (default), or only delete phrases and sentences",
    )
    _add_keep(add)
    add_shared_options(parser, "source")


def _command(commands: Any, name: str, summary: str) -> tuple[Any, Callable[..., Any]]:
    parser = commands.add_parser(name, help=summary, description=summary)
    parser.add_argument("words", nargs="*", metavar="TEXT", help="English text, best in quotes")
    add = parser.add_argument_group("the result").add_argument
    add("--diff", action="store_true", help="show [-what goes-]{+what comes+}, in colour")
    parser.set_defaults(run=partial(_run, name))
    return parser, add


def _add_keep(add: Callable[..., Any]) -> None:
    add(
        "--keep",
        action="append",
        default=[],
        metavar="TERM",
        help="a word or phrase that must stay; may be repeated",
    )


def _run(job: str, options: argparse.Namespace) -> int:
    if not options.words and options.input is None:
        raise InputError("there is no text; give some in quotes, or use --input")
    if options.words and options.input is not None:
        raise InputError("there are both a text and --input; give one or the other")
    for path in getattr(options, "dictionary", ()):
        options.keep = [*options.keep, *_terms_in(path, options)]
    show = _differences(_wants_colour(options)) if options.diff else None
    return run_job(job, options, " ".join(options.words), show)


def _terms_in(path: str, options: argparse.Namespace) -> list[str]:
    if path == "-" == options.input:
        raise InputError("--input and --dictionary both name standard input; give one a file")
    return [*read_terms(path)]


def _wants_colour(options: argparse.Namespace) -> bool:
    """By the conventions of no-color.org and force-color.org."""
    if os.environ.get("NO_COLOR") or options.output not in (None, "-"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or sys.stdout.isatty()


def _differences(colour: bool) -> Callable[[str, dict[str, Any]], str]:
    from cgmh.text.rewrites import TextEdit, apply_edits

    red, green, plain = (_RED, _GREEN, _PLAIN) if colour else ("", "", "")

    def marked(source: str, edit: TextEdit) -> TextEdit:
        start, end, replacement = edit
        gone = f"{red}[-{source[start:end]}-]{plain}" if start < end else ""
        come = f"{green}{{+{replacement}+}}{plain}" if replacement else ""
        why = f"({edit.kind} {edit.confidence:.2f})" if edit.kind else ""
        return TextEdit(start, end, gone + come + why)

    def show(source: str, version: dict[str, Any]) -> str:
        return apply_edits(source, (marked(source, TextEdit(**edit)) for edit in version["edits"]))

    return show
