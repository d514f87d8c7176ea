"""Each chain's history as edits to its words."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cgmh.diagnostics.record import Record
from cgmh.text.rendering import spaces
from cgmh.text.rewrites import TextEdit, differences
from cgmh.text.words import Words

Pieces = list[tuple[str, str]]
"""Stretches of text, each with its HTML tag: "del", "ins", or "" for what stays."""

_MAX_CHANGES = 10_000  # over all chains: about 2 MB of page
_FEWEST_CHANGES = 10


def word_edits(old: Words, new: Words) -> Pieces:
    """Without the deletions, the pieces join to the new text.

    >>> word_edits(("A", "dog", "ran", "."), ("A", "cat", "ran", "."))
    [('', 'A'), ('del', ' dog'), ('ins', ' cat'), ('', ' ran.')]
    """
    before, after = ([*map(str.__add__, spaces(words), words)] for words in (old, new))
    pieces, done, written = [], 0, 0
    for start, end, words in differences(old, new):
        first = written + start - done
        pieces += [
            ("", after[written:first]),
            ("del", before[start:end]),
            ("ins", after[first : first + len(words)]),
        ]
        done, written = end, first + len(words)
    return [(tag, "".join(words)) for tag, words in [*pieces, ("", after[written:])] if words]


def text_edits(source: str, edits: Iterable[TextEdit]) -> Pieces:
    pieces, done = [], 0
    for start, end, replacement in edits:
        pieces += [("", source[done:start]), ("del", source[start:end]), ("ins", replacement)]
        done = end
    return [(tag, text) for tag, text in [*pieces, ("", source[done:])] if text]


def histories(record: Record) -> list[dict[str, Any]]:
    """For each chain, its start and its first changes, and how many changes it had in all."""
    most = max(_MAX_CHANGES // len(record.paths), _FEWEST_CHANGES)
    found = []
    for chain, path in enumerate(record.paths):
        changed = np.flatnonzero(path[1:] != path[:-1])
        start = record.sentences[path[0]]
        frames = [_frame(record, path[0], record.source or start, "start")]
        for draw in changed[:most]:
            made = [move for move, counts in record.accepted.items() if counts[chain, draw]]
            how = ["warm-up", *made] if draw == 0 and record.settings["warmup"] else made
            label = f"step {record.steps[draw]}: {', '.join(how)}"
            frames.append(_frame(record, path[draw + 1], record.sentences[path[draw]], label))
        found.append({"frames": frames, "changes": len(changed)})
    return found


def _frame(record: Record, number: int, old: Words, label: str) -> list[Any]:
    return [label, f"{record.totals[number]:.2f}", word_edits(old, record.sentences[number])]
