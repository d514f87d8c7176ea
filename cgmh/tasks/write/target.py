"""The targets of `keywords` and `write`, bound, and with the lookahead that a search needs."""

from contextlib import suppress

from cgmh.factors.counting import Length
from cgmh.factors.factor import Factor, Score
from cgmh.factors.fluency import Fluency
from cgmh.factors.products import Impossible
from cgmh.factors.reach import Reach
from cgmh.factors.regex import Characters, Regex, WordLength
from cgmh.factors.repetition import Repetition
from cgmh.factors.sentences import Sentences
from cgmh.factors.shape import OneSentence, Template
from cgmh.factors.target import BoundTarget, Target, bind
from cgmh.lm.base import LanguageModel
from cgmh.lm.prompts import Prompt
from cgmh.sampling.max_length import MAX_SLOTS
from cgmh.tasks.write import style
from cgmh.tasks.write.prompt import keyword_prompt, request_prompt
from cgmh.tasks.write.request import KeywordRequest, Request, WriteRequest
from cgmh.text.english.keyword_prompts import PLAIN_PROMPT
from cgmh.text.english.writing_prompts import EXAMPLES, FILLED_TEMPLATES
from cgmh.text.words import SENTENCE_ENDS, Words, count_words, split

LARGE = 1e9  # parameters, from which a model's own sense of a sentence can be trusted
_SMALL_WEIGHTS, _LARGE_WEIGHTS = (1.0, 0.6), (0.7, 1.3)  # of fluency, and the bonus for a word
_WORD_BONUS = 0.3
_PAPER_ADDED_WORDS = 5
_MISSING_WORD_COST = 5.0
_PACE_BONUS, _TEMPLATE_BONUS = 1.2, 1.8
_WRITE_FLUENCY_WEIGHT = 0.3
_TEMPLATE_WORDS = 8
_MAX_VISITS = 5000  # of states, in looking for a clash: about a second
_ROOM_A_SENTENCE = 48  # words and marks, if nothing limits them
_CHARACTERS_A_WORD = 5.5


def keyword_target(request: KeywordRequest, lm: LanguageModel) -> BoundTarget:
    settings, keywords = request.settings, request.keywords()
    guided, best = settings.method == "guided", settings.mode == "best"
    factors = [keywords, *_shared(request, lm, guided)]
    # A bonus for each word suits a search, or a product of two models. Sampling one model with it
    # would give mostly sentences of the greatest length, since there are so many of them.
    bonus = 0.0
    if not guided:
        factors.append(_soft_min_length(request.needed + _PAPER_ADDED_WORDS))
    prompt = _prompt(request, lm, 3 * request.max_words) if guided or request.prompt else ""
    if guided and prompt and not lm.prompt:
        # A model that has just read the keywords forgives itself much; one that has not, less.
        weight, bonus = _LARGE_WEIGHTS if lm.parameters >= LARGE else _SMALL_WEIGHTS
        if request.prompt:
            weight, bonus = _WRITE_FLUENCY_WEIGHT, _PACE_BONUS
        factors.append(Fluency(lm.with_prompt(PLAIN_PROMPT), weight=weight))
        factors.append(Repetition())
    elif guided and best:
        factors.append(style.variety(settings.seed))
        bonus = _WORD_BONUS
    ends: Words = ()
    if guided and lm.open_vocabulary:
        ends = tuple(end for end in SENTENCE_ENDS if request.banned.allows((end,)))
    if ends:
        factors.append(OneSentence(sum(max(map(_stops, own)) for own in keywords.forms(lm))))
    factors.append(Length(request.min_words, request.max_words, bonus=bonus))
    lm = lm.with_prompt(prompt) if prompt else lm.with_fresh_cache()
    bound = _bound(Target(lm, *factors), 2 * request.max_words + 8, ends)
    return with_lookahead(bound) if guided else bound  # the paper's moves need none


def write_target(request: WriteRequest, lm: LanguageModel) -> BoundTarget:
    """Sentences open with a capital and end with a stop, unless the request's rules forbid it."""
    settings, outline = request.settings, request.outline
    phrases = [*outline.phrases, *(option for options in request.typed for option in options)]
    least, most = settings.min_words or 1, settings.max_words
    room = outline.count * (2 * (most or least) + 8 if most else least + _ROOM_A_SENTENCE)
    room = max(room + 2 * request.needed, (settings.min_chars or 0) // 2)
    rules = _rules(request)
    factors = [*rules, *_shared(request, lm), Repetition(), *request.factors]
    room = max([room, *(2 * (factor.longest() or 0) for factor in [*rules, *request.factors])])
    if settings.max_chars:
        room = min(room, settings.max_chars)

    length = _asked_length(request)
    words = outline.count * (length or style.USUAL_WORDS)
    prompt = _prompt(request, lm, 2 * words, outline.count, length, settings.template or "")
    best = settings.mode == "best"
    bonus = _TEMPLATE_BONUS if len(outline.parts) > 1 else _PACE_BONUS
    factors.append(style.Pace(bonus * best, 4 if outline.count == 1 else 8))
    if prompt and not lm.prompt:
        factors.append(Fluency(lm.with_prompt(PLAIN_PROMPT), weight=_WRITE_FLUENCY_WEIGHT))
        factors.append(style.Originality(shown[-1] for shown in (*EXAMPLES, *FILLED_TEMPLATES)))
    elif best:
        factors.append(style.variety(settings.seed))
    lm = lm.with_prompt(prompt) if prompt else lm.with_fresh_cache()

    def shaped(capitals: bool, final_stop: bool, least: int = least) -> BoundTarget:
        shape = Sentences(
            outline.count,
            min_words=least,
            max_words=most,
            phrases=phrases,
            capitals=capitals and (lm.open_vocabulary or not "".join(lm.words).islower()),
            final_stop=final_stop and lm.knows(SENTENCE_ENDS[0]),
        )
        bound = _bound(Target(lm, shape, *factors), room)
        return with_lookahead(bound, whole=bool(outline.parts or request.factors))

    free = not (settings.min_words or most or settings.max_chars or settings.regex)
    if best and free and len(outline.parts) > 1 and not request.factors:
        with suppress(Impossible):  # or the search would hurry from one given word to the next
            return shaped(True, True, _TEMPLATE_WORDS)
    with suppress(Impossible):
        return shaped(True, True)
    loosest = shaped(False, False)
    for conventions in ((False, True), (True, False)):
        with suppress(Impossible):
            return shaped(*conventions)
    return loosest


def _rules(request: WriteRequest) -> list[Factor]:
    """Those that bear most on the sentences' shape come first, and so share its table."""
    settings, rules = request.settings, list[Factor]()
    if settings.regex is not None:
        rules.append(Regex(settings.regex))
    if settings.template is not None:
        typed = (word for own in request.typed for option in own for word in split(option))
        stops = not request.outline.parts or _stops(tuple(typed)) > 0
        closed = split(settings.template)[-1] in SENTENCE_ENDS
        rules.append(Template(settings.template, stops=stops or not closed))
    if settings.min_chars or settings.max_chars:
        rules.append(Characters(settings.min_chars or 1, settings.max_chars))
    if settings.max_word_chars:
        rules.append(WordLength(settings.max_word_chars))
    return [*rules, request.keywords()] if request.typed else rules


def _shared(request: Request, lm: LanguageModel, guided: bool = True) -> list[Factor]:
    factors: list[Factor] = [request.banned] if request.settings.ban else []
    if not lm.open_vocabulary:
        return [*factors, style.known_words(lm)]
    if guided:
        typed = [option for options in request.typed for option in options]
        template = getattr(request.settings, "template", None) or ""
        factors.append(style.plainness({*split(" ".join([*typed, template]))}))
    if guided and request.typed:
        forms = request.keywords().forms(lm)
        common = (
            own for typed, own in zip(request.typed, forms, strict=True) if typed[0].islower()
        )
        late = () if request.prompt or lm.prompt else (form[0] for own in common for form in own)
        factors.append(style.Placement(request.keywords().words(lm), late))
    return factors


def _bound(target: Target, room: int, words: Words = ()) -> BoundTarget:
    bound = bind(target, (*target.lm.words, *words))
    bound.max_length = min(room, MAX_SLOTS)
    return bound


def with_lookahead(bound: BoundTarget, whole: bool = False) -> BoundTarget:
    """A rule that ties words to places needs its table `whole`, with the sentences' lengths."""
    bound.lookahead = bound.make_lookahead(with_room=False, few_classes=True, small_parts=not whole)
    if not Reach(bound.lookahead, _MAX_VISITS).possible():
        names = " and ".join(bound.automata(with_room=False))
        raise Impossible(f"no sentence meets {names} together; loosen or drop one")
    return bound


def _asked_length(request: WriteRequest) -> int | None:
    """About how many words each sentence must have, if the rules ask for many or for few."""
    settings, count = request.settings, request.outline.count
    least = max(settings.min_words or 0, (settings.min_chars or 0) / _CHARACTERS_A_WORD / count)
    least = max(least, len(request.outline.fixed) / count)
    most = min(
        settings.max_words or 1000, (settings.max_chars or 5000) / _CHARACTERS_A_WORD / count
    )
    if least <= style.USUAL_WORDS <= most:
        return None
    return max(round(least if least > style.USUAL_WORDS else most), 1)


def _prompt(
    request: Request,
    lm: LanguageModel,
    room: int,
    count: int = 1,
    length: int | None = None,
    template: str = "",
) -> Prompt:
    """Or nothing, if the model takes none or has no `room`, in tokens, after one."""
    seed = request.settings.seed if request.settings.mode == "best" else 0
    # Of alternatives, the seed picks the one to suggest. The factor accepts any.
    named = [options[seed % len(options)] for options in request.typed]
    room += sum(len(keyword.encode()) for keyword in named)
    if not request.prompt and (lm.prompt or lm.room_after(PLAIN_PROMPT) < room):
        return ""
    if named and (count, length) == (1, None) and not (request.prompt or template):
        return keyword_prompt(named, lm, room, seed)
    return request_prompt(request.prompt, named, template, count, length, lm, room, seed)


def _soft_min_length(wanted: int) -> Factor:
    """A soft least length, which the bare keywords need not meet."""
    return Score(
        lambda text: max(wanted - count_words(split(text)), 0),
        weight=-_MISSING_WORD_COST,
        name="shortness",
    )


def _stops(words: Words) -> int:
    return sum(word in SENTENCE_ENDS for word in words)
