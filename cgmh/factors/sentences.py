"""How many sentences a text has, and how long each is."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from cgmh.errors import check_count, check_limits
from cgmh.factors.automaton import Automaton, Constraint
from cgmh.factors.counting import MAX_WORDS
from cgmh.lm.base import LanguageModel
from cgmh.text.phrases import alternatives, listed
from cgmh.text.words import (
    OPENING_MARKS,
    SENTENCE_ENDS,
    WIDE_CLOSING_MARKS,
    WIDE_ENDS,
    WIDE_OPENING_MARKS,
    is_punctuation,
    split,
)

MAX_SENTENCES = 20
_KINDS = (
    dict.fromkeys(OPENING_MARKS + WIDE_OPENING_MARKS, "opening")
    | dict.fromkeys("”)]}»" + WIDE_CLOSING_MARKS, "closing")
    | dict.fromkeys(SENTENCE_ENDS, "stop")
    | dict.fromkeys(WIDE_ENDS, "wide stop")
    | {'"': "quote", "\n": "line"}
)


class Sentences(Constraint):
    """A hard factor: the text is so many sentences, each ending with ".", "!" or "?", or with their
    Chinese and Japanese forms.

    Args:
        count: from 1 to 20, or None for any number.
        min_words: the fewest words in each sentence, punctuation not counted.
        max_words: the most, up to 200. By default there is no limit.
        phrases: texts whose stops end no sentence, such as "Dr. Li". A stop at a phrase's end, as
            in "U.S.", ends one unless a comma or a word in lower case follows.
        capitals: each sentence must open with a capital or a digit.
        final_stop: the last sentence must have its stop.

    Raises:
        InputError: a number is out of range.

    Examples:
        >>> import cgmh
        >>> two = cgmh.Sentences(2, max_words=2)
        >>> two.score_batch([("Dogs", "run", ".", "Go", "!"), ("Dogs", "run", ".")])
        [0.0, -inf]
    """

    name = "sentences"

    def __init__(
        self,
        count: int | None = 1,
        *,
        min_words: int = 1,
        max_words: int | None = None,
        phrases: Sequence[str] = (),
        capitals: bool = True,
        final_stop: bool = True,
    ) -> None:
        if count is not None:
            check_count("sentences", count, 1, MAX_SENTENCES)
        check_limits("words", min_words, max_words, MAX_WORDS)
        self.count, self.min_words, self.max_words = count, max(min_words, 1), max_words
        self.capitals, self.final_stop = capitals, final_stop
        self.abbreviations: dict[str, bool] = {}
        """The words whose stop may end no sentence, and whether it never does before a word."""
        for phrase in listed(phrases, "phrases"):
            for words in map(split, alternatives(phrase)):
                for at, (word, mark) in enumerate(pairwise(words), 2):
                    if mark in SENTENCE_ENDS and word not in SENTENCE_ENDS:
                        within = not all(map(is_punctuation, words[at:]))
                        self.abbreviations[word] = within or self.abbreviations.get(word, False)

    def words(self, lm: LanguageModel) -> Iterable[str]:
        return (*SENTENCE_ENDS[:1], *self.abbreviations)

    def longest(self) -> int | None:
        return (self.count or 1) * ((self.max_words or self.min_words) + 1)

    def automata(self, lm: LanguageModel) -> Sequence[Automaton]:
        """One counts sentences and another words, so that their states add and do not multiply."""
        if self.count in (1, None) or (self.min_words, self.max_words) == (1, None):
            return [_Reader(self, sentences=True, words=True)]
        return [_Reader(self, True, False), _Reader(self, False, True)]


class _State(NamedTuple):
    finished: int = 0
    """Sentences before this one."""
    words: int = 0
    counted: bool = False
    """Whether the word that is being read is among them."""
    word: str | None = ""
    """That word so far, while it may be an abbreviation."""
    stop: str = ""
    """After a stop: "bare" while the word may go on, as in "3.5"; then "spaced", or "final" where
    the text may end.
    """
    abbreviation: bool | None = None
    """If the stop is an abbreviation's, its value in `Sentences.abbreviations`."""


class _Reader(Automaton):
    name = "sentences"
    reads = "characters"
    start = _State()

    def __init__(self, rule: Sentences, sentences: bool, words: bool) -> None:
        self._rule, self._count = rule, rule.count if sentences else None
        self._least, self._most = (rule.min_words, rule.max_words) if words else (1, None)
        self.limits_length = self._most is not None and rule.count is not None
        self._openings = {word[: n + 1] for word in rule.abbreviations for n in range(len(word))}
        self._letters = {*"".join(rule.abbreviations)}

    def words(self, lm: LanguageModel) -> Iterable[str]:
        return self._rule.words(lm)

    def longest(self) -> int | None:
        return self._rule.longest()

    def symbol(self, item: str) -> tuple[str, str]:
        if item.isspace() or is_punctuation(item):
            kind = _KINDS.get(item, "space" if item.isspace() else "mark")
        else:
            kind = "capital" if item.isalnum() and not item.islower() else "letter"
        return kind, item if item in self._letters else ""

    def step(self, state: _State, symbol: tuple[str, str]) -> _State | None:
        kind, letter = symbol
        longer = state.word is not None and letter and state.word + letter
        word = longer if longer and longer in self._openings else None
        if kind in ("space", "line"):
            stop = state.stop and ("final" if kind == "line" else "spaced")
            return state._replace(counted=False, word="", stop=stop)
        if kind.endswith("stop") and (state.words or self._rule.capitals):
            own = (
                state.abbreviation if state.stop else self._rule.abbreviations.get(state.word or "")
            )
            stop = "bare" if kind == "stop" and state.stop in ("", "bare") else "final"
            return state._replace(word=word, stop=stop, abbreviation=own) if state.words else None
        if state.stop and kind in ("closing", "quote") and state.stop != "spaced":
            return state._replace(word=None)
        if kind in ("opening", "quote") and state.word == "":
            return state._replace(stop=state.stop and "spaced")
        within = state.abbreviation is not None and (state.abbreviation or kind != "capital")
        if state.stop in ("spaced", "final") and not within:
            if state.words < self._least or state.finished + 1 == self._count:
                return None
            state = _State(state.finished + (self._count is not None))
        if not state.words and self._rule.capitals and kind not in ("capital", "opening", "quote"):
            return None
        counts = kind in ("capital", "letter")
        words = state.words + (counts and not state.counted)
        if self._most is not None and words > self._most:
            return None
        return _State(
            state.finished, min(words, self._most or self._least), counts or state.counted, word
        )

    def accepts(self, state: _State) -> bool:
        ended = state.stop in ("bare", "final") or not self._rule.final_stop
        return ended and state.words >= self._least and self._count in (None, state.finished + 1)
