"""A cost on saying the same again, which the likeliest long texts of any model do."""

from cgmh.factors.automaton import Preference
from cgmh.text.english.word_classes import is_content_word
from cgmh.text.words import SENTENCE_ENDS, Words, is_punctuation

_WORD_COST = 1.5
_RUN_COSTS = (0.0, 0.0, 1.0, 4.0, 10.0)  # by the length of the run
_STUTTER_COST = 8.0
_PAUSES = set(".,;:")


class Repetition(Preference):
    """A soft factor against repeats, in any case.

    An English content word costs 1.5 nats for each time that it has come before. A word that
    completes a run of two, three or four that has come before costs 1, 4 or 10 more; a sentence's
    start counts as a word of a run. A word twice in a row, or two pauses such as ",.", cost 8.

    Args:
        weight: multiplies the score in log π.

    Examples:
        >>> import cgmh
        >>> cgmh.Repetition().score(("The", "dog", "saw", "the", "dog", "."))
        -2.5
    """

    name = "repetition"
    max_score = 0.0
    start = ()  # the words so far, with "." for every stop

    def __init__(self, *, weight: float = 1.0) -> None:
        self.weight = weight

    def symbol(self, item: str) -> str:
        return "." if item in SENTENCE_ENDS else item.casefold()

    def step(self, state: Words, symbol: str) -> Words:
        return (*state, symbol)

    def gain(self, state: Words, symbol: str) -> float:
        if state and {state[-1], symbol} <= _PAUSES:
            return -_STUTTER_COST
        if symbol not in state:
            return 0.0
        cost = _STUTTER_COST * (state[-1] == symbol)
        if is_punctuation(symbol):
            return -cost
        words = (".", *(word for word in state if word == "." or not is_punctuation(word)), symbol)
        earlier = [at for at, word in enumerate(words[:-1]) if word == symbol]
        cost += _WORD_COST * len(earlier) * is_content_word(symbol)
        for length in range(len(_RUN_COSTS) - 1, 1, -1):
            if runs := sum(words[: at + 1][-length:] == words[-length:] for at in earlier):
                return -cost - runs * _RUN_COSTS[length]
        return -cost
