"""Where the prose is in a text that may be Markdown, and what in it is not prose."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from markdown_it import MarkdownIt

from cgmh.text.words import SENTENCE_ENDS

# Every repeat is bounded, so that a text full of unpaired marks is still read in linear time.
# Backticks are quotation marks, as in TeX, if apostrophes close them or sentences come between.
_VERBATIM = re.compile(
    r"(?<!`)(`{1,4})(?!`)(?:(?!'' |\w{2}[.?!] [A-Z]).){1,2000}?(?<!`)\1(?!`)"
    r"|<\w{1,20}:[^\s<>]{1,2000}>"
    r"|(?<!\]\()\b(?:\w{2,20}://|www\.)(?:[^\s<>()\[\]]|\([^\s()]{0,200}\))+(?<![.,;:!?\"'”*])"
)
_LINK = re.compile(r"(!?\[)[^\[\]]{1,500}(\](?:\((?:[^()]|\([^()]*\)){0,2000}\)|\[[^\[\]]*\]))")
_PAIRS = (
    re.compile(r"(<(\w{1,20})(?: [^<>]{0,500})?>).{0,1000}?(</\2>)"),
    re.compile(r"(?<![\w*~\\])((\*{1,3}|_{1,3}|~~))(?=[^\s*_]).{1,1000}?(?<=\S)(\2)(?![\w*~])"),
)
_DEEPEST = 4


class Pair(NamedTuple):
    """The two marks around emphasis, a link's text or an HTML element's content."""

    opening: slice
    closing: slice
    link: bool


class Block(NamedTuple):
    """A paragraph, heading, list item or table cell."""

    start: int
    prose: str
    """As long as the stretch of text, with blanks for marks and with x for code and URLs."""
    lines: list[int]
    """Where in `prose` each line after the first begins."""
    pairs: list[Pair]
    verbatim: list[slice]
    """Code spans and URLs. Like the pairs, they are located in the whole text."""
    fragment: bool
    """Headings, list items and cells need no capital and no full stop."""


def blocks(text: str) -> Iterator[Block]:
    starts = [0, *accumulate(map(len, re.findall(r"[^\r\n]*(?:\r\n?|\n|\Z)", text)))]
    tokens = _parser().parse(text.replace("\ufeff", " "))
    cursor = 0
    for before, token in zip([None, *tokens], tokens, strict=False):
        # An indented paragraph is told from indented code by how it ends.
        indented = token.type == "code_block" and token.content.rstrip().endswith(SENTENCE_ENDS)
        if token.map is None or not (token.type == "inline" or indented):
            continue
        cursor, lines = max(cursor, starts[token.map[0]]), []
        for line in filter(None, map(str.strip, token.content.split("\n"))):
            if (found := text.find(line, cursor, starts[token.map[1]])) >= 0:
                cursor = found + len(line)
                lines.append(slice(found, cursor))
        if lines:
            paragraph = indented or (before and before.tag == "p" and not before.hidden)
            yield _block(text, lines, fragment=not paragraph)


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")


def _block(text: str, lines: list[slice], fragment: bool) -> Block:
    start = lines[0].start
    prose = [" "] * (lines[-1].stop - start)
    for line in lines:
        # Plain spaces only: sentencex panics on some others.
        prose[line.start - start : line.stop - start] = re.sub(r"\s", " ", text[line])

    def cover(match: re.Match[str], group: int, filler: str) -> slice:
        first, last = match.span(group)
        prose[first:last] = filler * (last - first)
        return slice(start + first, start + last)

    verbatim = [cover(match, 0, "x") for match in _VERBATIM.finditer("".join(prose))]
    pairs = []
    for _ in range(_DEEPEST):
        for pattern in (_LINK, *_PAIRS):
            for match in pattern.finditer("".join(prose)):
                marks = cover(match, 1, " "), cover(match, pattern.groups, " ")
                pairs.append(Pair(*marks, link=pattern is _LINK))
    breaks = [line.start - start for line in lines[1:]]
    return Block(start, "".join(prose), breaks, pairs, verbatim, fragment)
