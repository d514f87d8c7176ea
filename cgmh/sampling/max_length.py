"""How many words and marks a text has room for."""

from collections.abc import Sequence

from cgmh.errors import InputError, check_count
from cgmh.factors.target import Target
from cgmh.text.lexicon import MAX_LENGTH, padded, row_length
from cgmh.text.words import Words

_SPARE = 8  # for punctuation, and for a start to grow


def max_length_for(target: Target, starts: Sequence[Words], max_length: int | None) -> int:
    longest = max(map(row_length, starts), default=1)
    if longest > MAX_LENGTH - _SPARE:
        raise InputError(
            f"a start has {longest} words; shorten it to {MAX_LENGTH - _SPARE} or fewer"
        )
    if max_length is None:
        limits = [factor.longest() or 0 for factor in target.factors]
        max_length = min(padded(max([longest, *limits]) + _SPARE, 32), MAX_LENGTH)
    check_count("max_length", max_length, longest, MAX_LENGTH)
    return max_length
