"""The starts of a paraphrase, from a beam search and from phrase substitutions."""

import time

from cgmh.factors.target import BoundTarget
from cgmh.search.guided import guided_search
from cgmh.tasks.paraphrase.search import ParaphraseGuide
from cgmh.tasks.paraphrase.substitutions import phrase_substitutions
from cgmh.tasks.plan import rerank
from cgmh.text.english.word_classes import is_question
from cgmh.text.rewrites import Rewrite, near, rewritten
from cgmh.text.words import Words

Starts = tuple[list[Words], list[Words]]
"""The sentences found, and those of them that the whole target allows, best first."""

_LONGEST_QUESTION, _LONGEST_STATEMENT = 22, 15  # words and marks, for the beam search
_WIDTH, _MARGIN = 22, 9.0
_RESCORED, _RERANKED = 30, 9
_SUBSTITUTIONS = 11
_AT_ONE_PLACE = 2
_TOLERATED = 9.0  # nats by which a substitution alone may fall short of the best one


def find_starts(bound: BoundTarget, guide: ParaphraseGuide, n: int, deadline: float) -> Starts:
    """A short question is best rebuilt freely. A statement is often better edited in place."""
    source = guide.source
    asks = is_question(source)
    found: list[Words] = []
    starts: list[Words] = []
    if len(source) <= (_LONGEST_QUESTION if asks else _LONGEST_STATEMENT):
        found, starts = _beam_starts(bound, guide, n, deadline)
    if not starts or not (asks or time.monotonic() > deadline):
        close = _substitution_starts(bound, guide, n)
        found, starts = [*found, *close], bound.ranked([*starts, *close])
    return found, starts


def _beam_starts(bound: BoundTarget, guide: ParaphraseGuide, n: int, deadline: float) -> Starts:
    next_words, wanted = bound.lm.next_words(bound.lexicon), _RESCORED + 2 * n
    width = max(_WIDTH, 3 * n)
    scores = guided_search(next_words, bound.lexicon, guide, width, _MARGIN, wanted // 2, deadline)
    found = [*scores][:wanted]
    return found, rerank(bound, found, _RERANKED + n)


def _substitution_starts(bound: BoundTarget, guide: ParaphraseGuide, n: int) -> list[Words]:
    """Substitutions are scored one at a time, so that a bad one cannot hide among good ones."""
    source = guide.source
    alone: dict[Rewrite, Words] = {}
    next_words = bound.lm.next_words(bound.lexicon)
    for rewrite in phrase_substitutions(next_words, bound.lexicon, source, guide.may_add):
        if len(alone) == _SUBSTITUTIONS + n:
            break
        crowded = sum(near(rewrite, other) for other in alone) >= _AT_ONE_PLACE
        if not crowded and guide.allows(words := rewritten(source, [rewrite])):
            alone[rewrite] = words
    values = dict(zip(alone, bound.log_densities([*alone.values()]), strict=True))
    floor = max(values.values(), default=0) - _TOLERATED
    good = sorted((r for r in alone if values[r] > floor), key=lambda r: -values[r])

    taken: list[Rewrite] = []
    together = []
    for rewrite in good:
        if not any(near(rewrite, other) for other in taken):
            taken.append(rewrite)
            together.append(rewritten(source, sorted(taken)))
    return [*together, *(alone[rewrite] for rewrite in good)]
