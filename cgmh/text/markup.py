"""Where the prose is in a text that may be Markdown, and what in it is not prose."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.token import Token
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from cgmh.text.words import SENTENCE_ENDS

# Every repeat is bounded, so that a text full of unpaired marks is still read in linear time.
# Backticks are quotation marks, as in TeX, if apostrophes close them or sentences come between.
_VERBATIM = re.compile(
    r"(?<!`)(`{1,4})(?!`)(?:(?!'' |\w{2}[.?!] [A-Z]).){1,2000}?(?<!`)\1(?!`)"
    r"|<(code|kbd|samp|script|style)\b.{0,2000}?</\2>|<!--.{0,2000}?-->"
    r"|\$\$.{1,2000}?\$\$|(?<![\w$])\$(?![\s\d])[^$]{1,500}(?<!\s)\$(?!\w)"
    r"|<\w{1,20}:[^\s<>]{1,2000}>"
    r"|(?<!\]\()\b(?:\w{2,20}://|www\.)(?:[^\s<>()\[\]]|\([^\s()]{0,200}\))+(?<![.,;:!?\"'”*])"
)
_LINK = re.compile(r"(!?\[)[^\[\]]{1,500}(\](?:\((?:[^()]|\([^()]*\)){0,2000}\)|\[[^\[\]]*\]))")
_PAIRS = (
    re.compile(r"(<(\w{1,20})(?: [^<>]{0,500})?>).{0,1000}?(</\2>)"),
    re.compile(r"(?<![\w*~\\])((\*{1,3}|_{1,3}|~~))(?=[^\s*_]).{1,1000}?(?<=\S)(\2)(?![\w*~])"),
)
_RAW_HTML = re.compile(r"(?i)<(script|style|pre|textarea)\b|<!--")
_PROSE = re.compile(r"[\"'“‘]?[^\W\d_a-z][^={}<>#_$\\|]*")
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
    """Code spans, formulas and URLs. Like the pairs, they are located in the whole text."""
    fragment: bool
    """Headings, list items and cells need no capital and no full stop."""


def blocks(text: str) -> Iterator[Block]:
    starts = [0, *accumulate(map(len, re.findall(r"[^\r\n]*(?:\r\n?|\n|\Z)", text)))]
    tokens = _parser().parse(text.replace("\ufeff", " "))
    cursor, indents = 0, _indents_paragraphs(tokens)
    for before, token in zip([None, *tokens], tokens, strict=False):
        indented = indents and token.type == "code_block"
        if token.map is None or not (token.type == "inline" or indented):
            continue
        cursor, lines = max(cursor, starts[token.map[0]]), []
        in_cell = before and before.tag in ("td", "th")
        content = token.content.replace("|", "\\|") if in_cell else token.content
        for line in filter(None, map(str.strip, content.split("\n"))):
            if (found := text.find(line, cursor, starts[token.map[1]])) >= 0:
                cursor = found + len(line)
                lines.append(slice(found, cursor))
        if lines:
            paragraph = indented or (before and before.tag == "p" and not before.hidden)
            yield _block(text, lines, fragment=not paragraph)


def _indents_paragraphs(tokens: Sequence[Token]) -> bool:
    """Whether it is plain text whose paragraphs are indented, which Markdown would take for code.

    Then it has no markup, all that is indented reads as prose, and no other paragraph ends as a
    sentence does, unless it goes on from an indented line.
    """
    spans = [(token, token.map[0], token.map[1]) for token in tokens if token.map]
    going_on = {end for token, _, end in spans if token.type == "code_block"}
    going_on &= {start for _, start, _ in spans}
    for token, start, end in spans:
        ended = token.content.rstrip("\n \"'”’").endswith((*SENTENCE_ENDS, ":"))
        if token.type == "code_block":
            if not _PROSE.fullmatch(token.content.strip()) or not (ended or end in going_on):
                return False
        elif token.type not in ("paragraph_open", "inline") or (ended and start not in going_on):
            return False
    return True


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable("table").disable("inline")
    parser.block.ruler.at("html_block", _raw_html, {"alt": ["paragraph", "blockquote"]})
    return parser.use(dollarmath_plugin).use(amsmath_plugin).use(front_matter_plugin)


def _raw_html(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Any other element may hold prose."""
    raw = _RAW_HTML.match(state.src, state.bMarks[line] + state.tShift[line])
    return bool(raw) and html_block(state, line, end, silent)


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
