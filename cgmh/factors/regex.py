"""Hard factors on the characters of the text."""

import pickle
import re
import subprocess
import sys
from functools import lru_cache
from typing import Any

from cgmh.errors import InputError, check_count, check_limits
from cgmh.factors.automaton import Automaton

MAX_CHARACTERS = 1000
_LONGEST_WORD = 100
_MAX_STATES = 5000
_MAX_SECONDS = 4
_CONVERT = """
import pickle, sys, interegular
fsm = interegular.parse_pattern(pickle.load(sys.stdin.buffer)).to_fsm()
columns = {c if isinstance(c, str) else "": fsm.alphabet[c] for c in fsm.alphabet}
pickle.dump((fsm.initial, fsm.map, fsm.finals, columns), sys.stdout.buffer)
"""
_PART = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?(?:<?[=!]|P=|[(>])|[*+?}]\+|.", re.DOTALL)
_UNSERVED = {
    r"\\[bB]": "a word boundary",
    r"\\[1-9]|\(\?P=|\(\?\(": "a reference to a group",
    r"\(\?<?[=!]": "a lookaround",
    r"\(\?>|[*+?}]\+": "an atomic group or a possessive quantifier",
    r"\[.*\\[DSW].*\\[DSW].*": "two negated classes in one set",
    r"[$^]|\\[AZ]": "an anchor within it",
}


class Regex(Automaton):
    """A hard factor: the whole text matches a regular expression.

    Args:
        pattern: as for `re.fullmatch` with `re.ASCII`, so `\\w` and `\\d` are ASCII. It may not
            have lookarounds, word boundaries or references to groups. Its automaton may have up to
            5,000 states.

    Raises:
        InputError: the pattern is malformed, has one of those parts, or is too large.

    Examples:
        >>> import cgmh
        >>> cgmh.Regex(r"[^e]*").score_batch([("A", "dog", "."), ("The", "dog", ".")])
        [0.0, -inf]
    """

    name = "regex"
    reads = "characters"

    def __init__(self, pattern: str) -> None:
        if not isinstance(pattern, str):
            raise InputError(f"a pattern is a string, not {pattern!r:.60}")
        self.pattern = pattern
        self.start, self._steps, self._finals, self._columns = _converted(pattern)

    def symbol(self, item: str) -> int:
        return self._columns.get(item, self._columns.get("", -1))

    def step(self, state: int, symbol: int) -> int | None:
        return self._steps.get(state, {}).get(symbol)

    def accepts(self, state: int) -> bool:
        return state in self._finals

    def may_hold(self, text: str) -> bool:
        """Whether some text that matches has `text` within it."""
        states = {self.start, *self._steps}
        for symbol in map(self.symbol, text):
            states = {self.step(state, symbol) for state in states} - {None}
        frontier = states
        while frontier and not states & self._finals:
            frontier = {
                new for old in frontier for new in self._steps.get(old, {}).values()
            } - states
            states |= frontier
        return bool(states & self._finals)

    def longest(self) -> int | None:
        """Room for its shortest text."""
        reached, seen, characters = {self.start}, {self.start}, 0
        while reached and not reached & self._finals:
            reached = {new for old in reached for new in self._steps.get(old, {}).values()} - seen
            seen |= reached
            characters += 1
        return _room(characters)


@lru_cache(64)
def _converted(pattern: str) -> Any:
    """In a process of its own, since nothing else can stop a conversion that explodes."""
    shown = f"the pattern {pattern!r:.80}"
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"{shown} is malformed: {error}") from None
    flags = re.match(r"(\(\?[a-z]+\))?", pattern)[0]  # type: ignore[index]
    parts = _PART.findall(pattern[len(flags) :])
    parts = parts[parts[:1] in (["^"], [r"\A"]) : -1 if parts[-1:] in (["$"], [r"\Z"]) else None]
    for form, what in _UNSERVED.items():
        if part := next((part for part in parts if re.fullmatch(form, part)), None):
            raise InputError(f"{shown} has {what} ({part}); write it without, or use Require")
    parts = [re.sub(r"^(\[\^?)\]", r"\1\\]", part) for part in parts]  # as re reads "[]a]"
    too_large = InputError(f"{shown} needs over {_MAX_STATES:,} states; shorten its repeats")
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", _CONVERT],
            input=pickle.dumps(flags + "".join(parts)),
            capture_output=True,
            timeout=_MAX_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise too_large from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2].rpartition(".")[2]
        raise InputError(f"{shown} cannot become an automaton ({cause}); use Require")
    converted = pickle.loads(done.stdout)
    if len(converted[1]) > _MAX_STATES:
        raise too_large
    return converted


class Characters(Automaton):
    """A hard factor on the length of the text, with its spaces and punctuation.

    Args:
        min_chars: the fewest allowed, from 0 to 1,000.
        max_chars: the most allowed, from 1 to 1,000. By default there is no limit.

    Raises:
        InputError: a limit is out of range, or `min_chars` is above `max_chars`.
    """

    name = "characters"
    reads = "characters"

    def __init__(self, min_chars: int = 1, max_chars: int | None = None) -> None:
        check_limits("chars", min_chars, max_chars, MAX_CHARACTERS)
        self.min_chars, self.max_chars = min_chars, max_chars
        self.limits_length = max_chars is not None

    def symbol(self, item: str) -> str:
        return ""

    def step(self, state: int, symbol: str) -> int | None:
        if self.max_chars is None:
            return min(state + 1, self.min_chars)
        return state + 1 if state < self.max_chars else None

    def accepts(self, state: int) -> bool:
        return state >= self.min_chars

    def longest(self) -> int | None:
        return _room(self.max_chars or self.min_chars)


def _room(characters: int) -> int:
    """A word and its space take two characters or more."""
    return min(characters, MAX_CHARACTERS) // 2


class WordLength(Automaton):
    """A hard factor on the length of every word. The marks around a word do not count.

    Args:
        max_chars: the most characters in a word, from 1 to 100.

    Raises:
        InputError: it is out of range.
    """

    name = "word_length"
    reads = "characters"

    def __init__(self, max_chars: int) -> None:
        check_count("max_word_chars", max_chars, 1, _LONGEST_WORD)
        self.max_chars = max_chars

    def symbol(self, item: str) -> str:
        return "letter" if item.isalnum() or item == "_" else "space" if item.isspace() else "mark"

    def step(self, state: int, symbol: str) -> int | None:
        if symbol == "letter":
            return state + 1 if state < self.max_chars else None
        return min(state + 1, self.max_chars) if symbol == "mark" and state else 0

    def accepts(self, state: int) -> bool:
        return True
