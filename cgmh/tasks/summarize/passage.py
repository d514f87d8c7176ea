"""A summary of many sentences as one text, which the model writes after reading them all."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, chain, groupby

from cgmh.factors.counting import Length
from cgmh.factors.repetition import Repetition
from cgmh.factors.sentences import Sentences
from cgmh.factors.target import bind
from cgmh.lm.base import LanguageModel
from cgmh.tasks.drafting import DRAFT
from cgmh.tasks.guards import Grounded, steering_to
from cgmh.tasks.plan import Plan
from cgmh.tasks.prompting import asked, dialogue
from cgmh.tasks.revision import SourceTarget
from cgmh.tasks.settings import Settings
from cgmh.tasks.summarize.budgets import most_important
from cgmh.tasks.summarize.factors import Coverage, Supported
from cgmh.tasks.summarize.plan import ENTAILMENT_WEIGHT, searched
from cgmh.text.english.editing_prompts import passage_question
from cgmh.text.rendering import render
from cgmh.text.source import Source
from cgmh.text.words import Words, count_words

_MAX_READ, _MAX_WRITTEN = 600, 120  # words at once; more would not stay in the cache
_FEWEST_WRITTEN = 20
_BEAM = DRAFT._replace(margin=4, prune_margin=5, max_cost=math.inf, rescored=4, early_ends=True)
_COVERAGE, _MIN_ENTAILMENT, _REPETITION = 1.0, 0.1, 0.3
_DOTTED = re.compile(r"\w[\w ]*\.[\w .]*")  # whose dots end no sentence
_SHORTEST = 4  # words in a sentence


def parts(sources: Sequence[Source], total: int) -> Iterator[tuple[list[Source], int]]:
    """Stretches that a model can read and sum up at once, each with its share of the words.

    Where the shares would be too small, the stretches grow instead, and it reads only their most
    important sentences.
    """
    ends = [*accumulate(count_words(source.words) for source in sources)]
    count = min(math.ceil(ends[-1] / _MAX_READ), max(total // _FEWEST_WRITTEN, 1))
    count = max(count, math.ceil(total / _MAX_WRITTEN))
    done = 0
    for _, own in groupby(enumerate(sources), lambda p: (ends[p[0]] - 1) * count // ends[-1]):
        places, part = zip(*own, strict=True)
        share = total * ends[places[-1]] // ends[-1] - done
        done += share
        yield [*part], min(share, _MAX_WRITTEN)


def rewritten_passage(
    sources: Sequence[Source],
    kept: Mapping[Source, Sequence[Words]],
    budget: int,
    longest: int | None,
    settings: Settings,
    lm: LanguageModel,
    deadline: float,
) -> Plan | None:
    """Its sentences have `longest` words at most, and it has the phrases that are `kept` from some.
    It is None if no true summary is found.
    """
    read, phrases = {*most_important(sources, _MAX_READ), *kept}, [*chain(*kept.values())]
    sources = [own for own in sources if own in read]
    words = tuple(chain(*(source.words for source in sources)))
    blocks = groupby(sources, lambda source: source.block_start)
    text = "\n".join(" ".join(render(own.words) for own in block) for _, block in blocks)
    prompt = dialogue(lm, [], passage_question(text, budget, [*map(render, phrases)]))
    if budget < _SHORTEST or not (writer := asked(lm, prompt, words[:budget])):
        return None
    dotted = [own for own in (*words, *map(render, phrases)) if _DOTTED.fullmatch(own)]
    shortest = min(_SHORTEST, longest or _SHORTEST)
    target = SourceTarget(
        writer,
        Length(1, budget),
        Sentences(None, min_words=shortest, max_words=longest, phrases=dotted),
        *steering_to(phrases),
        Grounded((*words, *(word.rstrip(".") or word for word in words))),
        Coverage(words, _COVERAGE),
        Repetition(weight=_REPETITION),
        Supported([source.words for source in sources], _MIN_ENTAILMENT, ENTAILMENT_WEIGHT),
    )
    bound = bind(target, chain(writer.words, words))
    bound.max_length = 2 * budget
    bound.look_ahead_roughly(whole=True, flat=True)
    plan = searched(bound, _BEAM, words, bool(phrases), settings, deadline)
    return plan and plan._replace(source=words)
