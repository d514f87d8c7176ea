"""Testing a user's factor against itself."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from cgmh.errors import InputError
from cgmh.factors.automaton import Automaton
from cgmh.factors.factor import Factor
from cgmh.factors.stand_in import StandInModel
from cgmh.factors.target import check_factors
from cgmh.text.phrases import listed
from cgmh.text.rendering import render, words_of
from cgmh.text.words import split

_EXAMPLES = (
    "a",
    "The dog sat by the door.",
    'She said, "It costs $4.50!" Is that so?',
    "Two  spaces,\ta tab\nand a second line",
    '{"name": "Zoë", "tags": [1, 2]}',
    "Привет, мир 🙂",
    "我爱北京。",
)
_MIXTURES, _MAX_WORDS = 200, 10
_ROUNDING = 1e-3


@dataclass(frozen=True)
class FactorCheck:
    """What `check_factor` found. It is true if there are no `problems`.

    Attributes:
        problems: one for each kind of fault, with a text that shows it.
        texts: how many texts were tried.
        allowed: how many of those the factor allows. Only they can show a wrong prefix score.
    """

    problems: tuple[str, ...]
    texts: int
    allowed: int

    def __bool__(self) -> bool:
        return not self.problems


def check_factor(factor: Factor, texts: Sequence[str] = (), *, seed: int = 0) -> FactorCheck:
    """Test that a factor keeps the promises on which exact sampling rests.

    A score must be a number up to `max_score`, or −∞. It must be the same on every call, in any
    batch, and by every method that gives it. No prefix of an allowed text may be ruled out.

    Args:
        factor: the factor to test.
        texts: some that it allows, if few are allowed by chance. They are tried with examples in
            several scripts, and with random mixtures of all their words.
        seed: repeats the mixtures.

    Returns:
        The faults found. It is true if there are none.

    Raises:
        InputError: `factor` is no factor, or `texts` is not a list of texts.

    Examples:
        >>> import cgmh
        >>> class Asks(cgmh.Factor):
        ...     def score_text(self, text):
        ...         return 0.0 if text.endswith("?") else float("-inf")
        ...     score_prefix = score_text
        >>> cgmh.check_factor(Asks(), ["Why?"]).problems
        ("score_prefix rules out 'W', which begins the allowed text 'Why?'",)
    """
    check_factors([factor])
    given = [text for text in listed(texts, "texts") if isinstance(text, str) and text.strip()]
    if len(given) < len(texts):
        raise InputError(f"texts must be strings that are not blank, not {texts!r:.60}")
    words, rng = [*chain(*map(split, (*given, *_EXAMPLES)))], random.Random(seed)
    words += [*factor.words(StandInModel(words))] * 4
    mixed = (render(rng.choices(words, k=rng.randint(1, _MAX_WORDS))) for _ in range(_MIXTURES))
    tried = [*dict.fromkeys([*given, *_EXAMPLES, *mixed])]
    problems: dict[str, str] = {}
    scores: dict[str, float] = {}
    for text in tried:
        try:
            scores[text] = factor.checked_score(factor.score_text(text), text)
            for kind, problem in _faults(factor, text, scores[text]):
                problems.setdefault(kind, problem)
        except Exception as error:  # whatever the user's code raises
            problems.setdefault("error", f"on {text!r} it raises {error!r}")
    if not problems:
        problems |= _batch_faults(factor, scores)
    allowed = sum(score > -math.inf for score in scores.values())
    if factor.scores_prefixes and not (allowed or problems):
        problems["none"] = "it allows none of the texts, so its prefixes are untested; give some"
    return FactorCheck(tuple(problems.values()), len(tried), allowed)


def _faults(factor: Factor, text: str, score: float) -> Iterator[tuple[str, str]]:
    if score > factor.max_score + _ROUNDING:
        yield "bound", f"{text!r} scores {score}, above its max_score of {factor.max_score}"
    if type(words := words_of(text)) is tuple and _differ(own := factor.score(words), score):
        yield "score", f"score gives {own} to {text!r}, and score_text gives {score}"
    if isinstance(factor, Automaton):
        hash(factor.read_on(factor.start, words if factor.reads == "words" else text)[0])
        if _differ(own := factor.read(words), score):
            yield "automaton", f"its steps give {own} to {text!r}, and its score is {score}"
    for prefix in (text[:n] for n in range(1, len(text) + 1) if factor.scores_prefixes):
        own = factor.checked_score(factor.score_prefix(prefix), prefix) if prefix.strip() else 0
        if own == -math.inf and score > -math.inf:
            yield (
                "prefix",
                f"score_prefix rules out {prefix!r}, which begins the allowed text {text!r}",
            )


def _batch_faults(factor: Factor, scores: dict[str, float]) -> Iterator[tuple[str, str]]:
    """In the other order, which shows a score that depends on what came before."""
    usual = [text for text in reversed(scores) if type(words_of(text)) is tuple]
    together = [*factor.score_batch([*map(words_of, usual)])]
    if len(together) != len(usual):
        yield "batch", f"score_batch gives {len(together)} scores for {len(usual)} texts"
    for text, own in zip(usual, together, strict=False):
        if _differ(own, scores[text]):
            yield "batch", f"{text!r} scores {scores[text]} alone, and later {own} in a batch"


def _differ(first: float, second: float) -> bool:
    return not math.isclose(first, second, rel_tol=_ROUNDING, abs_tol=_ROUNDING)
