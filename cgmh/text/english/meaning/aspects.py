"""The aspects of meaning, each as a test that a new sentence keeps it from an old one."""

from collections import Counter
from collections.abc import Callable

from cgmh.text.english.content_words import content_lemmas
from cgmh.text.english.inflection import lemma
from cgmh.text.english.meaning import roles
from cgmh.text.english.meaning.amounts import amounts
from cgmh.text.english.meaning.markers import (
    CONDITIONS,
    DEGREES,
    LINKS,
    MODALITY,
    QUANTIFIERS,
    REPORTS,
    Markers,
    marked,
    negations,
)
from cgmh.text.english.meaning.mood import ORDER, STATEMENT, asks, is_fragment, mood, times
from cgmh.text.english.syntax import parse
from cgmh.text.english.word_classes import (
    OPPOSITE_PREPOSITIONS,
    POSSESSIVES,
    PREPOSITIONS,
    QUESTION_WORDS,
    is_content_word,
    is_date,
    stem_of,
)
from cgmh.text.words import Words, count_words

_ANYONE = {"i", "we", "you"}
"""The persons that a question may use, or leave out, without meaning anyone."""
_SYNONYMS = [
    {"about", "on", "regarding", "concerning"},
    {"near", "by", "beside"},
    {"in", "within", "inside", "during", "over"},
    {"of", "for"},
    {"to", "towards", "toward"},
    {"from", "off"},
    {"until", "till"},
    {"on", "upon", "onto"},
    {"across", "throughout"},
    {"among", "amongst"},
]


def _mood(old: Words, new: Words) -> bool:
    """ "What" can ask anything, as in "what is the way to", but "why" is never "how"."""
    openers = {stem_of(old[0]), stem_of(new[0])} & {*QUESTION_WORDS} - {"what", "which"}
    broken = is_fragment(new) and not is_fragment(old) and mood(old) == STATEMENT
    return mood(old) == mood(new) and not (asks(old) and len(openers) > 1) and not broken


def _tense(old: Words, new: Words) -> bool:
    """A perfect may become a past or a present. No other time comes, goes or changes its verb."""
    before, after = times(old), times(new)
    was, now = ({time for _, time in pairs} for pairs in (before, after))
    wishes = all(any(w == "would" or w.endswith("'d") for w in own) for own in (old, new))
    free = {"perfect", *["past"] * ("perfect" in was - now), *["unreal"] * (asks(old) or wishes)}
    free |= {"pluperfect", "past"} if "pluperfect" in was and "past" in now else set()
    moved = {verb for verb, _ in before - after} & {verb for verb, _ in after - before}
    changed = {time for verb, time in before ^ after if verb in moved and is_content_word(verb)}
    return was ^ now <= free and changed <= free | {"past"}


def _free_persons(old: Words) -> tuple[set[str], set[str]]:
    """Those that may go, and those that may come.

    "How do I" may become "what is the way to", and "is it possible" "can you". In a statement, a
    pronoun may come to stand for a name or a plural.
    """
    if not asks(old):
        plural = any(node.tag in ("NNS", "NNPS") for node in parse(old).nodes)
        named = roles.names(old) and not roles.persons(old) & {"he", "she"}
        return set(), {*["they"] * plural, *["he", "she"] * bool(named)}
    optional = _ANYONE - {owner for owner, _ in roles.owners(old)}
    return optional, set() if roles.persons(old) & _ANYONE else optional


def _meant_persons(words: Words) -> set[str]:
    """In "find me a hotel" and "let me know", "me" goes without saying."""
    idle = mood(words) == ORDER and words[:-2] and "me" in words[1:3]
    at = words.index("me") if idle else len(words)
    idle = idle and words[at - 1].lower() not in PREPOSITIONS and count_words(words[at + 1 :]) > 1
    return roles.persons(words[:at] + words[at + 1 :] if idle else words)


def _persons(old: Words, new: Words) -> bool:
    before, after, (going, coming) = roles.persons(old), roles.persons(new), _free_persons(old)
    owners, present = roles.owners(new), {*map(lemma, new)}
    mine = {(who, what) for who, what in roles.owners(old) if who in before and what in present}
    # "My old dog" may become "my dog house", so the owner need only stand near.
    kept = all(pair in owners or _follows(new, *pair) for pair in mine)
    return kept and _meant_persons(old) - going <= after and _meant_persons(new) <= before | coming


def _follows(words: Words, owner: str, owned: str) -> bool:
    places = (at for at, word in enumerate(words) if lemma(word) == owned)
    near = (word for at in places for word in words[max(at - 3, 0) : at])
    return owner in (roles.participant(word) for word in near if word.lower() in POSSESSIVES)


def _names(old: Words, new: Words) -> bool:
    known = {*map(stem_of, old)}
    present = {*map(roles.bare_name, new), *(old[:1] if old[0].lower() in new else ())}
    kept = {*roles.names(old)} <= present
    return kept and {name.lower() for name in roles.names(new, 1)} <= known


def _roles(old: Words, new: Words) -> bool:
    """No two participants trade places, and no deed passes from one to another."""
    before, after = roles.ranks(old), roles.ranks(new)
    if any((b, a) in after - before for a, b in before):
        return False
    did, does = roles.doers(old), roles.doers(new)
    for ordered, done in ((roles.orders(old), does - did), (roles.orders(new), did - does)):
        if any(verb in ordered and who != "you" for who, verb in done):
            return False
    were, are = ({*map(roles.participant, words)} for words in (old, new))
    deposed = {verb for who, verb in did - does if who in are}
    undergone = roles.undergoers(old) - roles.undergoers(new)
    return not any(
        (who, verb) in undergone or (who in were and verb in deposed)
        for who, verb in does - did
        if is_content_word(verb) and verb in {verb for _, verb in did}
    )


def _prepositions(old: Words, new: Words) -> bool:
    """Between the same two words only a synonym will do, and nowhere the opposite."""
    before, after = roles.cases(old), roles.cases(new)
    for lost in before - after:
        for made in after - before:
            pair = {lost.preposition, made.preposition}
            if lost.object == made.object and len(pair) > 1:
                alike = any(pair <= group for group in _SYNONYMS)
                timed = is_date(lost.object) or lost.object in ("noon", "midnight")
                same_use = lost.governor == made.governor or (timed and "by" in pair)
                if pair in OPPOSITE_PREPOSITIONS or (same_use and not alike):
                    return False
    return True


def _negation(old: Words, new: Words) -> bool:
    """As many, and none moves from one verb to another that both sentences have."""
    if len(negations(old)) != len(negations(new)):
        return False
    before, after = _negated(old), _negated(new)
    shared = {*map(lemma, old)} & {*map(lemma, new)}
    return not ((before - after) & shared and (after - before) & shared)


def _negated(words: Words) -> set[str]:
    tree = parse(words)
    heads = (tree[at].head for at in negations(words) if tree[at].dep in ("neg", "aux", "auxpass"))
    return {lemma(words[at]) for at in heads if at >= 0 and is_content_word(words[at])}


def _classes(words: Words, markers: Markers) -> set[str]:
    return {name for _, name in marked(words, markers)}


def _free_modality(old: Words) -> set[str]:
    """ "How do I", "how can I" and "how should I" ask the same."""
    return {"ability", "advice"} if mood(old) == "open" else set()


def _modality(old: Words, new: Words) -> bool:
    changed = _classes(old, MODALITY) ^ _classes(new, MODALITY)
    either = changed == {"ability", "chance"} and "could" in map(stem_of, (*old, *new))
    return either or changed <= _free_modality(old)


def _degree(old: Words, new: Words) -> bool:
    """How often stays. A quantifier may come or go, but not give way to another."""
    before, after = _classes(old, QUANTIFIERS), _classes(new, QUANTIFIERS)
    return _classes(old, DEGREES) == _classes(new, DEGREES) and (before <= after or after <= before)


def _conditions(old: Words, new: Words) -> bool:
    return _classes(old, CONDITIONS) == _classes(new, CONDITIONS) and _same_scope(
        old, new, CONDITIONS
    )


def _links(old: Words, new: Words) -> bool:
    """ "Because" may become "as", "since" or "so", which have other uses too."""
    changed = _classes(old, LINKS) ^ _classes(new, LINKS)
    if {"as", "since", "so", "why", "reason"} & {*map(stem_of, (*old, *new))}:
        changed.discard("cause")
    return not changed and _same_scope(old, new, LINKS)


def _same_scope(old: Words, new: Words, markers: Markers) -> bool:
    """A marker does not pass to the other clause: "if it rains, we stay" is not "if we stay"."""
    before, after = _scopes(old, markers), _scopes(new, markers)
    shared = content_lemmas(old) & {*map(lemma, new)}
    for name in before.keys() & after.keys():
        inside, now = before[name] & shared, after[name] & shared
        if inside and now and not inside & now:
            return False
    return True


def _scopes(words: Words, markers: Markers) -> dict[str, set[str]]:
    tree, found = parse(words), dict[str, set[str]]()
    for span, name in marked(words, markers):
        node = tree[span.start]
        if node.dep in ("mark", "prep"):
            scope = tree[node.head].span if node.dep == "mark" else node.span
            found.setdefault(name, set()).update(lemma(words[at]) for at in scope)
    return found


def _attribution(old: Words, new: Words) -> bool:
    """In an order or a question, "tell me" and "do you think" report nothing."""
    free = {"statement", "belief"} if mood(old) == ORDER or asks(old) else set()
    return _classes(old, REPORTS) ^ _classes(new, REPORTS) <= free


def _numbers(old: Words, new: Words) -> bool:
    """The parser may miss a unit or a preposition, so one that it finds need only stand near."""
    before, after = amounts(old), amounts(new)
    if Counter((a.number, a.bound) for a in before) != Counter((a.number, a.bound) for a in after):
        return False
    for amount in before:
        rivals = [other for other in after if other.number == amount.number]
        places = [at for at, word in enumerate(new) if word.lower() == amount.number]
        following = {lemma(word) for at in places for word in new[at + 1 : at + 4]}
        leading = {word.lower() for at in places for word in new[max(at - 3, 0) : at]}
        leading |= {other.preposition for other in rivals}
        leading |= {"after"} if "following" in leading else set()
        is_year = len(amount.number) == 4 and amount.number[:2] in ("19", "20")
        if not is_year and amount.unit not in {"", *following, *(other.unit for other in rivals)}:
            return False
        if amount.preposition not in {"", "of", *leading}:
            return False
    return True


ASPECTS: dict[str, Callable[[Words, Words], bool]] = {
    "names": _names,
    "persons": _persons,
    "negation": _negation,
    "numbers": _numbers,
    "mood": _mood,
    "tense": _tense,
    "modality": _modality,
    "degree": _degree,
    "conditions": _conditions,
    "links": _links,
    "attribution": _attribution,
    "roles": _roles,
    "prepositions": _prepositions,
}
