"""Taking whole sentences out of a text, with the marks and the lines that they leave empty."""

import re
from collections.abc import Collection, Sequence
from itertools import groupby, pairwise

from cgmh.text.rewrites import TextEdit
from cgmh.text.source import Source

_LINE_END = re.compile(r"\r\n?|\n")
_RULE = re.compile(r"[-=|:\s]*[-=][-=|:\s]*")  # under a heading, or a table's first row


def omissions(text: str, sources: Sequence[Source], dropped: Collection[Source]) -> list[TextEdit]:
    """`sources` are all of the text's sentences."""
    gone = bytearray(len(text))
    for source in dropped:
        _mark(gone, source.span)
    for opening, closing, _ in {id(p): p for source in dropped for p in source.pairs}.values():
        inside = range(opening.stop, closing.start)
        emptied = all(gone[at] or not text[at].isalnum() for at in inside)
        for mark in (opening, closing):
            _mark(gone, mark, emptied)
    for _, block in groupby(sources, lambda source: source.block_start):
        _close_up(text, gone, [*block], dropped)
    _drop_empty_lines(text, gone)
    return [TextEdit(*run.span(), "") for run in re.finditer(b"\x01+", gone)]


def _mark(gone: bytearray, stretch: slice, value: bool = True) -> None:
    gone[stretch] = bytes([value]) * len(gone[stretch])


def _close_up(text: str, gone: bytearray, block: list[Source], dropped: Collection[Source]) -> None:
    """The space after a sentence goes with it, or at the end of a paragraph the space before."""
    last = max((at for at, source in enumerate(block) if source not in dropped), default=-1)
    for at, (source, following) in enumerate(pairwise(block)):
        if source in dropped or at >= last:
            for place in range(source.span.stop, following.span.start):
                gone[place] |= text[place].isspace() or text[place] == ">"


def _drop_empty_lines(text: str, gone: bytearray) -> None:
    """A line with no letters left goes, and so do blank lines that would then come together."""
    ends = [end.end() for end in _LINE_END.finditer(text) if not gone[end.start()]]
    dropping, after_blank, last = False, True, 0
    for line in (slice(*pair) for pair in pairwise(sorted({0, *ends, len(text)}))):
        typed = text[line]
        left = (c for c, lost in zip(typed, gone[line], strict=True) if not lost)
        emptied = any(gone[line]) and not any(map(str.isalpha, left))
        idle = dropping and (_RULE.fullmatch(typed) or (after_blank and not typed.strip()))
        dropping = bool(emptied or idle)
        if dropping:
            _mark(gone, line)
        else:
            after_blank = not typed.strip()
            last = last if after_blank else line.start + len(typed.rstrip("\r\n"))
    if dropping:  # the text keeps its own last line break
        _mark(gone, slice(last, len(text)))
        _mark(gone, slice(len(text.rstrip("\r\n")), len(text)), False)
