"""The options that constrain a text, which `write`, `keywords` and `decode` share."""

import re
from collections.abc import Callable
from typing import Any

Add = Callable[..., Any]


def add_word_rules(add: Add, where: str) -> None:
    add("--inflect", action="store_true", help="a keyword or a ban covers its English inflections")
    add("--ordered", action="store_true", help="keep the keywords in the order given")
    add(
        "--ban",
        action="append",
        default=[],
        metavar="WORD",
        help="a word or phrase to leave out; may be repeated",
    )
    add("--min-words", type=int, metavar="N", help=f"in {where}; punctuation does not count")
    add("--max-words", type=int, metavar="N")


def add_text_rules(add: Add, where: str) -> None:
    add(
        "--keyword",
        "--keywords",
        action="append",
        default=[],
        dest="keywords",
        metavar="WORD",
        help='a word, a phrase or "either|or" that the text must have; may be repeated',
    )
    add_word_rules(add, where)
    add("--min-chars", type=int, metavar="N", help="in the whole text")
    add("--max-chars", type=int, metavar="N")
    add("--template", metavar="TEXT", help="with _ for one word, and ___ for one or more")
    add(
        "--regex",
        action="append",
        metavar="PATTERN",
        help="which the whole text must match; may be repeated",
    )
    add("--multiline", action="store_true", help="go on past a line break")


def unlisted(arguments: list[str]) -> list[str]:
    """People type `have, trip` and `a,an`. A comma in a quoted phrase or in a number stays."""
    parts = ([a.rstrip(",")] if " " in a else re.split(r"(?<!\d),|,(?!\d)", a) for a in arguments)
    return [word for part in parts for word in part if word]
