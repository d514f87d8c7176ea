"""How many words and marks a sentence has room for."""

from collections.abc import Sequence

from cgmh.errors import InputError, check_count
from cgmh.factors.target import Target
from cgmh.text.lexicon import padded
from cgmh.text.words import Words

MAX_SLOTS = 512
_SPARE_SLOTS = 8  # for punctuation, and for a start to grow


def max_length_for(target: Target, starts: Sequence[Words], max_length: int | None) -> int:
    longest = max(map(len, starts), default=1)
    if longest > MAX_SLOTS - _SPARE_SLOTS:
        raise InputError(
            f"a start has {longest} words; shorten it to {MAX_SLOTS - _SPARE_SLOTS} or fewer"
        )
    if max_length is None:
        limits = [factor.longest() or 0 for factor in target.factors]
        max_length = padded(max([longest, *limits]) + _SPARE_SLOTS, 32)
    check_count("max_length", max_length, longest, MAX_SLOTS)
    return max_length
