"""What embeddings and entailment models overlook: mood, roles, negation, numbers and the like."""

import math
from collections.abc import Iterator, Sequence

from cgmh.errors import InputError
from cgmh.factors.factor import Factor, as_words
from cgmh.text.english.meaning.aspects import ASPECTS
from cgmh.text.phrases import listed
from cgmh.text.words import Words, split


class Faithful(Factor):
    """A hard factor: the sentence keeps these aspects of an English source's meaning.

    Both are read by a dependency parser. The tests refuse some good sentences, and say nothing of
    the other words: use `Entailment` beside them.

    | aspect | what stays |
    |---|---|
    | "mood" | An order, a statement, or that kind of question. |
    | "roles" | Who does what to whom, in the active or the passive, or is told to. |
    | "persons" | I, you and the rest, and what is theirs. A question may speak of anyone. |
    | "names" | Every name, with none added. |
    | "negation" | As many, on the same verbs. |
    | "modality" | Can, may, must, should, seems and allegedly, or words of the same force. |
    | "degree" | How often, and "all", "most", "many" or "some". |
    | "tense" | The past, the future and "would". |
    | "conditions" | If, unless, until and only, over the same clause. |
    | "links" | Because, but, before, after and or, likewise. |
    | "attribution" | That something was said, claimed, believed or denied. |
    | "numbers" | Each number, with its unit, its preposition, and a bound such as "at least". |
    | "prepositions" | The one between two words that both sentences have, or a synonym. |

    Args:
        source: the sentence to be true to, as text or as words.
        aspects: those to keep. By default all.

    Raises:
        InputError: the source is empty, or an aspect is unknown.

    Examples:
        >>> import cgmh
        >>> cgmh.Faithful("Wake me at 5pm.").breaches("I can get up in 5pm.")
        ['numbers', 'mood', 'modality']
    """

    name = "faithful"
    cost = 10.0
    max_score = 0.0

    def __init__(self, source: str | Words, *, aspects: Sequence[str] | None = None) -> None:
        self._source = _words(source)
        self._aspects = [*map(str, ASPECTS if aspects is None else listed(aspects, "aspects"))]
        for aspect in self._aspects:
            if aspect not in ASPECTS:
                raise InputError(f"there is no aspect {aspect!r}; there are {', '.join(ASPECTS)}")

    def score(self, words: Words) -> float:
        return -math.inf if not words or any(self._breaches(as_words(words))) else 0.0

    def breaches(self, sentence: str | Words) -> list[str]:
        """Say why a sentence is ruled out.

        Args:
            sentence: as text or as words.

        Returns:
            The aspects that it does not keep.
        """
        return [*self._breaches(_words(sentence))]

    def _breaches(self, words: Words) -> Iterator[str]:
        return (name for name in self._aspects if not ASPECTS[name](self._source, words))


def _words(sentence: str | Words) -> Words:
    if not (words := split(sentence) if isinstance(sentence, str) else tuple(sentence)):
        raise InputError("the source is empty; give a sentence")
    return words
