"""What each kind of rewrite must gain under the language model, in nats, to be worth making.

A rewrite that removes a word gains by that alone, so it costs more than one that adds a word. The
figures were tuned with the default model on JFLEG and CWEB rows that the benchmark does not use.
"""

FIRST_COST = 2.0
"""Paid once by a sentence that changes at all. Errors come together, and most text has none."""
URGENT = ("spelling", "split", "first word", "capital")
"""Mended first, because they spoil the model's judgement of everything near them."""

_CAUTION_RANGE = 6.0
_COSTS = {
    "spelling": 1.0,
    "split": 0.0,
    "first word": 4.5,
    "join": 2.0,
    "two words": 3.0,
    "apostrophe": 1.0,
    "homophone": 1.5,
    "wrong word": 4.5,
    "agreement": 1.5,
    "number": 1.5,
    "verb form": 2.5,
    "tense": 5.5,
    "degree": 6.0,
    "adverb": 4.0,
    "needless auxiliary": 5.5,
    "article": 3.5,
    "preposition": 4.5,
    "pronoun": 3.5,
    "order": 4.5,
    "repeat": 1.0,
    "missing article": 2.5,
    "missing preposition": 3.0,
    "missing verb": 2.5,
    "missing pronoun": 3.0,
    "missing comma": 0.7,
    "extra article": 4.0,
    "extra preposition": 5.0,
    "extra verb": 5.0,
    "extra pronoun": 5.0,
    "extra comma": 2.5,
    "full stop": 0.0,
    "capital": -4.0,
    "small letter": 1.0,
    "name": 1.5,
    "common name": 5.0,
}


def cost_of(kind: str, caution: float) -> float:
    return _COSTS[kind] + _CAUTION_RANGE * (caution - 0.5)
