"""Words that a sentence must have."""

from collections import Counter
from collections.abc import Iterable, Sequence

from cgmh.errors import InputError
from cgmh.factors.automaton import Automaton, Constraint
from cgmh.factors.matching import Begun, Phrases
from cgmh.lm.base import LanguageModel
from cgmh.text.phrases import Keyword, alternatives, listed, spellings
from cgmh.text.words import Words


class Keywords(Constraint):
    """A hard factor: every keyword is present as whole words, as typed or with a capital.

    Args:
        keywords: each is a word, a phrase, or alternatives (`["cat", "dog"]` or `"cat|dog"`). One
            that is listed twice must occur twice.
        ordered: they must come in the order given.
        inflect: any English inflection meets a keyword. A phrase inflects at its first or last
            word.
        repeat_cost: nats taken off for each occurrence beyond those asked for.

    Raises:
        InputError: there are no keywords, one is empty, or `keywords` is a single string.

    Examples:
        >>> import cgmh
        >>> factor = cgmh.Keywords(["throw", "cat|dog"], inflect=True)
        >>> factor.score_batch([("Dogs", "threw", "it", "."), ("Birds", "threw", "it", ".")])
        [0.0, -inf]
    """

    name = "keywords"
    _usual_count = 4

    def __init__(
        self,
        keywords: Sequence[Keyword],
        *,
        ordered: bool = False,
        inflect: bool = False,
        repeat_cost: float = 0.0,
    ) -> None:
        self.typed = [alternatives(keyword) for keyword in listed(keywords, "keywords")]
        if not self.typed:
            raise InputError("there are no keywords; give at least one")
        self.ordered, self.inflect, self.repeat_cost = ordered, inflect, repeat_cost

    def forms(self, lm: LanguageModel) -> list[list[Words]]:
        """For each keyword, the word sequences that meet it."""
        return [
            list(dict.fromkeys(form for option in options for form in self._known(option, lm)))
            for options in self.typed
        ]

    def words(self, lm: LanguageModel) -> Iterable[str]:
        return (word for forms in self.forms(lm) for form in forms for word in form)

    def automata(self, lm: LanguageModel) -> Sequence[Automaton]:
        """One for each keyword, so that the lookahead can take many keywords a few at a time."""
        keywords = [*map(frozenset, self.forms(lm))]
        counts = [_Count(*wanted, self.repeat_cost) for wanted in Counter(keywords).items()]
        if not self.ordered:
            return counts
        return [_InOrder(keywords), *(counts if self.repeat_cost else ())]

    def implied(self, lm: LanguageModel) -> Sequence[Automaton]:
        """Keywords that cannot start at the same word need as many places as there are of them."""
        keywords = Counter(map(frozenset, self.forms(lm)))
        firsts = [word for forms in keywords for word in {form[0] for form in forms}]
        if len(set(firsts)) < len(firsts):
            return ()
        return [_Count(frozenset((word,) for word in firsts), keywords.total(), 0)]

    def _known(self, option: str, lm: LanguageModel) -> list[Words]:
        """An n-gram model scores all that it lacks alike, so of that we keep what was typed."""
        typed = lm.split(option)
        # Under a model in capitals, a word is no acronym, and inflects as it does in lower case.
        usual = tuple(w.lower() if lm.split(w.lower()) == (w,) else w for w in typed)
        others = [tuple(map(lm.respelled, form)) for form in spellings(usual, self.inflect)[1:]]
        return [typed, *(form for form in others if all(lm.knows(w) or w in typed for w in form))]


class _Matcher(Automaton):
    """A state is how many keywords were found, and the phrases begun."""

    name = "keywords"
    start = (0, ())

    def __init__(self, keywords: Sequence[frozenset[Words]]) -> None:
        self._keywords = [*map(Phrases, keywords)]
        self._words = frozenset(word for phrases in self._keywords for word in phrases.words)
        self._only_words = self._words

    def words(self, lm: LanguageModel) -> Iterable[str]:
        return sorted(self._words)

    def symbol(self, item: str) -> str:
        return item if item in self._words else ""

    def accepts(self, state: tuple[int, Begun]) -> bool:
        return state[0] >= len(self._keywords)


class _Count(_Matcher):
    """One keyword, `needed` times or more."""

    def __init__(self, forms: frozenset[Words], needed: int, repeat_cost: float) -> None:
        super().__init__([forms] * needed)
        self._needed, self._repeat_cost = needed, repeat_cost

    def step(self, state: tuple[int, Begun], symbol: str) -> tuple[int, Begun]:
        found, begun = self._keywords[0].read(state[1], symbol)
        count = min(state[0] + found, self._needed)
        return count, begun if count < self._needed or self._repeat_cost else ()

    def gain(self, state: tuple[int, Begun], symbol: str) -> float:
        if not (symbol and self._repeat_cost):
            return 0.0
        found, _ = self._keywords[0].read(state[1], symbol)
        return -self._repeat_cost * max(state[0] + found - self._needed, 0)


class _InOrder(_Matcher):
    """Takes each keyword's earliest-ending occurrence that starts after the keyword before."""

    def step(self, state: tuple[int, Begun], symbol: str) -> tuple[int, Begun]:
        if self.accepts(state):
            return state
        found, begun = self._keywords[state[0]].read(state[1], symbol)
        return (state[0] + 1, ()) if found else (state[0], begun)
