"""Cutting a text into its sentences."""

from itertools import pairwise

from cgmh.text.english.sentence_breaks import sentence_breaks, unspaced_breaks
from cgmh.text.markup import blocks
from cgmh.text.source import Source
from cgmh.text.words import Words


def sentences(text: str, unspaced: bool = True) -> list[Source]:
    """Each sentence of the prose in `text`. What has no letters is not a sentence.

    Two with no space between them are one, unless `unspaced`.
    """
    return [
        Source(text, block, start, end)
        for block in blocks(text)
        for breaks in [{*sentence_breaks(block), *(unspaced_breaks(block) if unspaced else ())}]
        for start, end in pairwise([0, *sorted(breaks), len(block.prose)])
        if any(map(str.isalpha, block.prose[start:end]))
    ]


def prose_words(text: str) -> Words:
    """The words of all its sentences."""
    return tuple(word for source in sentences(text, unspaced=False) for word in source.words)
