"""The slips that a sentence may have, less those whose mending would do harm."""

from collections.abc import Collection, Mapping
from itertools import chain

from cgmh.text.english.slips.cues import register, surroundings
from cgmh.text.english.slips.meaning import keeps_polarity, may_change
from cgmh.text.english.slips.misspellings import joins, misspellings
from cgmh.text.english.slips.punctuation import case_errors, missing_marks, wrong_marks
from cgmh.text.english.slips.slip import Context, Slip, Slips
from cgmh.text.english.slips.small_words import missing_words, wrong_words
from cgmh.text.english.slips.tenses import tense_errors
from cgmh.text.english.slips.verbs import verb_errors
from cgmh.text.english.slips.word_forms import wrong_forms
from cgmh.text.english.slips.word_order import inversions, swaps
from cgmh.text.english.spelling import is_word
from cgmh.text.english.syntax import Parse
from cgmh.text.english.word_classes import is_name, lowered
from cgmh.text.rewrites import Rewrite
from cgmh.text.source import Source
from cgmh.text.words import capitalized, count_words, is_punctuation

_OF_A_WORD = (misspellings, wrong_words, wrong_forms, verb_errors, tense_errors, inversions)
_OF_A_PAIR = (joins, swaps)
_KEEP_THE_WORDS = ("run-on", "punctuation", "capital")


def candidates(
    source: Source, parse: Parse, terms: Mapping[str, str], kept: Collection[range] = ()
) -> list[Slip]:
    """One for each rewrite. Code, URLs, marks and the stretches in `kept` stay as they are."""
    words = source.words
    context = Context(words, parse, terms, not source.fragment and count_words(words) > 2)
    fixed = source.verbatim.union(*kept)
    inside = {at for stretch in kept for at in stretch[1:]}
    free = {at for at in range(len(words)) if at not in fixed and may_change(words, at)}
    found: dict[Rewrite, Slip] = {}
    of_sentence = register(words, bool(source.verbatim), context.whole)
    for slip in _slips(source, context, fixed, free):
        start, end, new = slip.rewrite
        touched = {*range(start, end)}
        allowed = touched <= free or (slip.kind in _KEEP_THE_WORDS and not touched & fixed)
        loses_mark = len(new) != end - start and source.marked & touched
        after_title = slip.kind == "agreement" and start - 1 in source.linked
        if not allowed or loses_mark or after_title or start in inside:
            continue
        if keeps_polarity(words[start:end], new):
            slip.cues.update(surroundings(context, slip) | of_sentence)
            if source.all_caps and slip.rule in ("misspelling", "split"):
                slip.cues["may be a name"] = 1
            slip = _with_opening_capital(context, slip, fixed) if start == 0 else slip
            if slip.rewrite.words != words[slice(*slip.rewrite[:2])]:
                found.setdefault(slip.rewrite, slip)
    return [*found.values()]


def _slips(source: Source, context: Context, fixed: set[int], free: set[int]) -> Slips:
    """The most particular rule for a rewrite comes first."""
    words = source.words
    for at in range(len(words)):
        if at not in fixed:
            yield from () if source.all_caps else case_errors(context, at)
            yield from wrong_marks(context, at)
        if at in free:
            yield from sorted(
                chain(*(rule(context, at) for rule in _OF_A_WORD)),
                key=lambda slip: slip.rule in ("near word", "misspelling"),
            )
            if at + 1 in free and (words[at] + words[at + 1]).isalpha():
                yield from chain(*(rule(context, at) for rule in _OF_A_PAIR))
    for at in range(len(words) + 1):
        inside_name = 0 < at < len(words) and is_name(words, at - 1) and is_name(words, at)
        before_mark = at < len(words) and is_punctuation(words[at])
        if at in source.unspaced or inside_name or before_mark or len(words) < 2:
            continue
        if at and words[at - 1][-1].isalnum() and at - 1 not in source.verbatim:
            yield from missing_marks(context, at)
        if at < len(words) and at not in source.verbatim:
            yield from missing_words(context, at)


def _with_opening_capital(context: Context, slip: Slip, fixed: set[int]) -> Slip:
    """A rewrite at the start hands the capital on to whichever word comes first."""
    words, (_, end, new) = context.words, slip.rewrite
    if slip.kind == "capital" or not (words[0][0].isupper() or context.whole):
        return slip
    if end < len(words) and end not in fixed and not (end and new):
        ordinary = is_word(context[end]) and not is_name(words, end)
        end, new = end + 1, (*new, lowered(words[end]) if ordinary else words[end])
    slip.cues["mends the opening capital"] = words[0].islower()
    return slip._replace(rewrite=Rewrite(0, end, (*map(capitalized, new[:1]), *new[1:])))
