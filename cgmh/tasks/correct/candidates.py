"""The rewrites that a correction may make: the model's own and the dictionary's, less any that is
only style, or touches what must stay.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from cgmh.lm.base import LanguageModel
from cgmh.search.departures import departures
from cgmh.text.english.capitals import with_opening_capital
from cgmh.text.english.grammar.confusions import respellings, usual_rewrites
from cgmh.text.english.grammar.error_types import KIND_OF, error_type, splices
from cgmh.text.english.inflection import lemmas
from cgmh.text.english.spelling import is_misspelt, with_apostrophe
from cgmh.text.english.word_classes import is_function_word, is_name
from cgmh.text.lexicon import NO_WORD, Lexicon
from cgmh.text.rewrites import Rewrite, differences, rewritten
from cgmh.text.source import Source
from cgmh.text.words import Words, capitalized, count_words, shared_length

_MARGIN, _MIN_GAIN = 3.5, -4.0  # nats
_DEPARTURES = 4  # and one more for every four words
_OF_WHOLE_SENTENCES = ("opening capital", "end mark", "run-on", "comma splice", "missing article")


class Candidate(NamedTuple):
    rewrite: Rewrite
    error_type: str
    gain: float
    """In log-probability, under the model that was asked to correct the sentence, if one was."""
    fluency: float
    """Likewise, under the model that has not seen the sentence."""


def candidates(
    source: Source,
    corrector: LanguageModel | None,
    plain: LanguageModel,
    terms: Mapping[str, str],
    kept: Collection[range],
) -> list[Candidate]:
    """`terms` are the writer's own words, by their lower case, and `kept` is what must stay."""
    words = source.words
    if corrector and (units := corrector.subwords()):
        count = _DEPARTURES + len(words) // 4
        drafts = departures(units, words, _MARGIN, count, partial(_may_mend, words))
        rewrites = [piece for draft in drafts for piece in _pieces(words, tuple(draft))]
    else:
        rewrites = _expected(corrector or plain, words, [*usual_rewrites(words)])
    stops = [own.start for own in rewrites if own.start < len(words) and splices(words, own)]
    rewrites += [Rewrite(at, at + 1, (".", capitalized(words[at]))) for at in stops]
    rewrites += respellings(words, terms)
    known = [own for own in rewrites if all(w in words or plain.knows(w) for w in own.words)]
    types = allowed(source, known, terms, kept)
    gains = (
        _gains(corrector, words, [*types], 2) if corrector else _gains(plain, words, [*types], 4)
    )
    likely = [rewrite for rewrite in types if gains[rewrite] > _MIN_GAIN]
    fluency = _gains(plain, words, likely, 4) if corrector else gains
    return [Candidate(own, types[own], gains[own], fluency[own]) for own in likely]


def _gains(
    lm: LanguageModel, words: Words, rewrites: Sequence[Rewrite], reach: int
) -> dict[Rewrite, float]:
    """What each adds to the log-probability of the words up to `reach` past it."""
    if not rewrites:
        return {}
    ends = [own.end + reach for own in rewrites]
    old = [words[:end] for end in ends]
    new = [rewritten(prefix, [own]) for prefix, own in zip(old, rewrites, strict=True)]
    totals, rows = lm.next_words(Lexicon(chain(*new, *old)))([*new, *old])
    totals = totals + np.where(np.tile(ends, 2) > len(words), rows[:, NO_WORD], 0)
    return dict(zip(rewrites, np.subtract(*totals.reshape(2, -1)).tolist(), strict=True))


def _expected(lm: LanguageModel, words: Words, rewrites: Sequence[Rewrite]) -> list[Rewrite]:
    """Those whose first word the model expects most, beside the word that stands there."""
    firsts = {own: (*own.words, *words[own.end :], "")[0] for own in rewrites}
    lexicon = Lexicon((*words, *filter(lm.knows, filter(None, firsts.values()))))
    rows = lm.next_words(lexicon)([words[:at] for at in range(len(words) + 1)])[1]
    ids, standing = lexicon.ids, (*words, "")
    odds = {
        own: rows[own.start, ids[first]] - rows[own.start, ids[standing[own.start]]]
        for own, first in firsts.items()
        if first in ids and first != standing[own.start]
    }
    return sorted(odds, key=lambda own: -odds[own])[: _DEPARTURES + len(words)]


def allowed(
    source: Source, rewrites: Iterable[Rewrite], terms: Mapping[str, str], kept: Collection[range]
) -> dict[Rewrite, str]:
    """Each with its type of error. Code, URLs, marks and the stretches in `kept` stay."""
    words, fixed = source.words, source.verbatim.union(*kept)
    inside = {at for stretch in kept for at in stretch[1:]} | source.unspaced
    inside |= {
        at + 1 for at in range(len(words) - 1) if is_name(words, at) and is_name(words, at + 1)
    }
    whole = not source.fragment and count_words(words) > 2
    meant = {at for at, w in enumerate(map(str.lower, words)) if w in terms and is_misspelt(w)}
    meant -= {at for at in meant if with_apostrophe(words[at])}
    found: dict[Words, tuple[Rewrite, str]] = {}
    for rewrite in dict.fromkeys(with_opening_capital(words, own) for own in rewrites):
        start, end, new = rewrite
        touched = {*range(start, end)}
        loses_mark = len(new) != end - start and source.marked & touched
        if touched & (fixed | meant) or loses_mark or (start == end and start in inside):
            continue
        own = "misspelling" if _is_a_term(words, rewrite, terms) else error_type(words, rewrite)
        if not own or (own in _OF_WHOLE_SENTENCES and not whole):
            continue
        after_title = KIND_OF[own] == "agreement" and start - 1 in source.linked
        if not (after_title or (KIND_OF[own] == "capital" and source.all_caps)):
            found.setdefault(rewritten(words, [rewrite]), (rewrite, own))
    return dict(found.values())


def _is_a_term(words: Words, rewrite: Rewrite, terms: Mapping[str, str]) -> bool:
    """Whether it respells a word as one of the writer's own, which the dictionary lacks."""
    start, end, new = rewrite
    if end - start != 1 or len(new) != 1 or is_name(words, start):
        return False
    return any(own.words == new for own in respellings(words[start:end], terms)) and (
        terms.get(new[0].lower()) == new[0] and is_misspelt(new[0].lower())
    )


def _may_mend(words: Words, token: str) -> bool:
    """Whether a token could begin a correction, and not just another choice of word."""
    word = token.strip().lower()
    if not (word.isalpha() and token[0].isspace()) or is_function_word(word):
        return True
    return any(own.lower()[:2] == word[:2] or lemmas(own) & lemmas(word) for own in words)


def _pieces(words: Words, draft: Words) -> Iterator[Rewrite]:
    """What makes the draft of the words: as one rewrite, as several, and only as it begins."""
    if not (found := differences(words, draft)):
        return
    start, end, new = found[0]
    tail = shared_length(words[start:][::-1], draft[start:][::-1])
    yield Rewrite(start, len(words) - tail, draft[start : len(draft) - tail])
    yield from found
    for taken, given in product(range(min(end - start, 2) + 1), range(1, min(len(new), 2) + 1)):
        yield Rewrite(start, start + taken, new[:given])
