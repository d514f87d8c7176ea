"""What a shorter sentence must keep, if it is to claim no more than its source."""

from collections.abc import Iterator
from itertools import pairwise, takewhile

from cgmh.text.english.content_words import content_lemmas
from cgmh.text.english.inflection import lemma
from cgmh.text.english.meaning.amounts import amounts
from cgmh.text.english.meaning.markers import CONDITIONS, MODALITY, REPORTS, marked, negations
from cgmh.text.english.meaning.mood import times
from cgmh.text.english.meaning.roles import names
from cgmh.text.english.syntax import Parse, parse
from cgmh.text.english.word_classes import is_content_word, is_date, is_number, stem_of
from cgmh.text.words import Words, is_punctuation

_OBJECTS = ("dobj", "attr", "npadvmod")
_ACHIEVING = {"manage", "have", "begin", "start", "force", "help"}
_MEASURING = {"cost", "weigh", "measure", "last", "total", "take"}  # which say nothing without one


def lost_qualifications(old: Words, new: Words) -> Iterator[str]:
    """The sorts of qualification that `new` drops from a claim that it still makes.

    >>> old = tuple("You may board only if you have a ticket".split())
    >>> [*lost_qualifications(old, ("You", "may", "board"))]
    ['condition', 'condition']
    """
    tree, present = parse(old), {*map(lemma, new)}
    conditions = {name for _, name in marked(new, CONDITIONS)}
    hedged = any(marked(new, MODALITY)) or any(marked(new, REPORTS))

    def claimed(at: int) -> bool:
        verb = next((a for a in [*tree.ancestors(at)][1:] if tree[a].pos in ("VERB", "AUX")), None)
        if verb is not None and tree[at].dep == "mark":
            return claimed(verb)
        return verb is None or _is_claimed(old, tree, verb, present)

    for span, name in marked(old, CONDITIONS):
        narrows = name != "only" or tree[span.stop].pos in ("SCONJ", "ADP")
        asks = old[span.start].lower() == "whether"
        if narrows and not asks and name not in conditions:
            yield from ["condition"] * claimed(span.stop if name == "only" else span.start)
        elif name == "condition" and "only" not in conditions and claimed(span.start):
            yield from ["condition"] * any(not own & present for own in _needed(old, span.start))
    for span, name in marked(old, MODALITY):
        done = name in ("duty", "ability") and tree[span.start].tag in ("VBD", "JJ")
        if not (hedged or done) and tree[span.start].head >= 0 and claimed(span.start):
            yield "hedge"
    for span, name in marked(old, REPORTS):
        reported = (lemma(old[at]) for at in tree.children(span.start, "ccomp", "xcomp"))
        if name != "statement" and not (hedged or negations(new)) and present & {*reported}:
            yield "speaker"
        said = (old[at] for own in tree.children(span.start, "ccomp") for at in tree[own].span)
        content = content_lemmas(said) - {*map(lemma, old[: span.stop])}
        if content and lemma(old[span.start]) in present and not content & present:
            yield "report"
    for at in negations(old):
        if tree[at].dep in ("neg", "aux") and lemma(old[tree[at].head]) in present:
            narrowed = all(present & own for own in _limits(old, tree, tree[at].head))
            yield from ["negation"] * (bool(negations(new)) and not narrowed)
    yield from ["plan"] * _is_done_early(old, new)
    yield from _lost_amounts(old, new, present)
    if not {*map(str.lower, names(new))} <= {part for w in old for part in (stem_of(w), w.lower())}:
        yield "name"


def _is_claimed(words: Words, tree: Parse, verb: int, present: set[str]) -> bool:
    """It has that verb; or, of a main clause, the subject or the object beside another verb."""
    if lemma(words[verb]) in present and is_content_word(words[verb]):
        return True
    main = tree[verb].head < 0 or (tree[verb].dep == "ccomp" and tree[tree[verb].head].head < 0)
    parts = tree.children(verb, "nsubj", "nsubjpass", "dobj", "attr", "acomp")
    return main and any(lemma(words[at]) in present for at in parts)


def _is_done_early(old: Words, new: Words) -> bool:
    """Whether it tells as done what the source only foresees, by "will" or "agreed to"."""
    tree, before = parse(old), times(old)
    done = {verb for verb, time in times(new) if time in ("past", "perfect")}
    foreseen = {
        lemma(old[at])
        for at, node in enumerate(tree.nodes)
        if node.tag == "VB" and not (node.dep == "xcomp" and lemma(old[node.head]) in _ACHIEVING)
    }
    only_ahead = {time for _, time in before} == {"future"}
    return bool(done and only_ahead) or bool(
        (done & foreseen) - {v for v, t in before if t == "past"}
    )


def _needed(words: Words, opener: int) -> Iterator[set[str]]:
    """The parts of a condition that "and" joins, up to the next mark."""
    condition = " ".join(takewhile(lambda word: not is_punctuation(word), words[opener:]))
    for part in condition.split(" and ")[1:]:
        yield from filter(None, [content_lemmas(part.split())])


def _limits(words: Words, tree: Parse, verb: int) -> Iterator[set[str]]:
    """What narrows a denial: "will not raise fees for shops" is not "will not raise fees"."""
    for holder in (verb, *tree.children(verb, "dobj")):
        for at in (at for at in tree.children(holder, "prep") if at > verb):
            own = [words[inner] for inner in tree[at].span if is_content_word(words[inner])]
            if own and not any(map(is_date, own)):
                yield {*map(lemma, own)}


def _lost_amounts(old: Words, new: Words, present: set[str]) -> Iterator[str]:
    """A number keeps its scale and its bound, and a verb the amount that is its object."""
    tree, bounds = parse(old), {(own.number, own.bound) for own in amounts(old)}
    for own in amounts(new):
        if not bounds & {(own.number, own.bound), (own.number, own.bound or "about")}:
            yield from ["amount"] * (own.number in dict(bounds))
    pairs = {*pairwise(new)}
    for at, word in enumerate(old):
        if not is_number(word):
            continue
        scaled = old[at + 1 : at + 2] and is_number(old[at + 1]) and old.count(word) == 1
        if word in new and scaled and (word, old[at + 1]) not in pairs:
            yield "amount"
        measure = next((a for a in [*tree.ancestors(at)][:3] if tree[a].dep in _OBJECTS), None)
        if measure is not None and lemma(old[tree[measure].head]) in _MEASURING & present:
            yield from ["amount"] * (word not in new)
