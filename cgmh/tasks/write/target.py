"""The targets of `keywords` and `write`, bound, and with the lookahead that a search needs."""

from itertools import product

from cgmh.automata.products import Impossible
from cgmh.factors.counting import Length
from cgmh.factors.factor import Factor, Score
from cgmh.factors.fluency import Fluency
from cgmh.factors.regex import Characters, WordLength
from cgmh.factors.repetition import Repetition
from cgmh.factors.sentences import Sentences
from cgmh.factors.shape import OneSentence, Template
from cgmh.factors.target import BoundTarget, Target, bind
from cgmh.lm.base import LanguageModel
from cgmh.lm.prompts import Prompt
from cgmh.tasks.write import style
from cgmh.tasks.write.outline import is_open
from cgmh.tasks.write.prompt import keyword_prompt, request_prompt
from cgmh.tasks.write.request import KeywordRequest, Request, WriteRequest
from cgmh.text.english.keyword_prompts import PLAIN_PROMPT
from cgmh.text.english.writing_prompts import EXAMPLES, FILLED_TEMPLATES
from cgmh.text.lexicon import MAX_LENGTH
from cgmh.text.words import SENTENCE_ENDS, Words, count_words, split

LARGE = 1e9  # parameters, from which a model's own sense of a sentence can be trusted
_SMALL_WEIGHTS, _LARGE_WEIGHTS = (1.0, 0.6), (0.7, 1.3)  # of fluency, and the bonus for a word
_WORD_BONUS = 0.3
_PAPER_ADDED_WORDS = 5
_MISSING_WORD_COST = 5.0
_PACE_BONUS, _TEMPLATE_BONUS = 1.2, 1.8
_WRITE_FLUENCY_WEIGHT = 0.3
_LONG_REPETITION_WEIGHT = 0.2
_TEMPLATE_WORDS = 8
_ROOM_A_SENTENCE = 48  # words and marks, if nothing limits them
_CHARACTERS_A_WORD = 5.5


def keyword_target(request: KeywordRequest, lm: LanguageModel) -> BoundTarget:
    settings, keywords = request.settings, request.keywords()
    guided, best = settings.method == "guided", settings.mode == "best"
    factors = [keywords, *_shared(request, lm, guided)]
    # A bonus for each word suits a search. Sampling with it would give mostly sentences of the
    # greatest length, since there are so many of them.
    bonus = 0.0
    if not guided:
        factors.append(_soft_min_length(request.needed + _PAPER_ADDED_WORDS))
    prompt = _prompt(request, lm, 3 * request.max_words) if guided or request.prompt else ""
    if guided and prompt and not lm.prompt:
        # A model that has just read the keywords forgives itself much; one that has not, less.
        weight, bonus = _LARGE_WEIGHTS if lm.parameters >= LARGE else _SMALL_WEIGHTS
        if request.prompt:
            weight, bonus = _WRITE_FLUENCY_WEIGHT, _PACE_BONUS
        if best:  # draws are from one model, since chains hardly mix on a product of two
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
    factors.append(Length(request.min_words, request.max_words, bonus=bonus * best))
    lm = lm.with_prompt(prompt) if prompt else lm.with_fresh_cache()
    bound = _bound(Target(lm, *factors), 2 * request.max_words + 8, ends)
    if guided:  # the paper's moves need none
        bound.look_ahead_roughly()
    return bound


def write_target(request: WriteRequest, lm: LanguageModel) -> BoundTarget:
    """Sentences open with a capital and end with a stop, unless the request's rules forbid it."""
    settings, outline = request.settings, request.outline
    if request.free:
        return _free_target(request, lm)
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
    lines = settings.multiline or any(factor.multiline for factor in factors)
    count = None if lines else outline.count  # each worked example ends at its line's end
    prompt = _prompt(request, lm, 2 * words, count, length, settings.template or "")
    best = settings.mode == "best"
    bonus = _TEMPLATE_BONUS if len(outline.parts) > 1 else _PACE_BONUS
    factors.append(style.Pace(bonus * best, 4 if outline.count == 1 else 8))
    if prompt and not (lm.prompt or lines):
        if best:
            factors.append(Fluency(lm.with_prompt(PLAIN_PROMPT), weight=_WRITE_FLUENCY_WEIGHT))
        factors.append(style.Originality(shown[-1] for shown in (*EXAMPLES, *FILLED_TEMPLATES)))
    elif best:
        factors.append(style.variety(settings.seed))
    lm = lm.with_prompt(prompt) if prompt else lm.with_fresh_cache()

    limited = settings.min_words or most or settings.max_chars or settings.regex or request.factors
    if best and len(outline.parts) > 1 and all(map(is_open, outline.parts)) and not limited:
        least = _TEMPLATE_WORDS  # or the search would hurry from one given word to the next
    cased, stops = lm.open_vocabulary or not "".join(lm.words).islower(), lm.knows(SENTENCE_ENDS[0])
    for capitals, final_stop in dict.fromkeys(product((cased, False), (stops, False))):
        shape = Sentences(
            outline.count,
            min_words=least,
            max_words=most,
            phrases=phrases,
            capitals=capitals,
            final_stop=final_stop,
        )
        bound = _bound(Target(lm, shape, *factors, multiline=lines), room)
        try:
            # Templates and users' automata fix words' places, so their tables are not split from
            # that of the sentences' lengths.
            bound.look_ahead_roughly(whole=bool(outline.parts or request.factors))
            return bound
        except Impossible as error:
            clash = str(error)  # the error itself would keep this frame, and so the model's cache
    raise Impossible(clash)


def _free_target(request: WriteRequest, lm: LanguageModel) -> BoundTarget:
    """The model under the request, and the user's rules. Nothing favours a sentence's shape."""
    settings = request.settings
    factors = [*_rules(request), *[request.banned] * bool(settings.ban), *request.factors]
    if settings.min_words or settings.max_words:
        factors.append(Length(settings.min_words or 1, settings.max_words))
    if settings.sentences == "any":  # a small model that writes greedily goes round in circles
        factors.append(Repetition(weight=_LONG_REPETITION_WEIGHT))
    prompt = _prompt(request, lm, 0, None, None, settings.template or "")
    if not lm.open_vocabulary:
        factors.append(style.known_words(lm))
    lm = lm.with_prompt(prompt) if prompt else lm.with_fresh_cache()
    target = Target(lm, *factors, multiline=settings.multiline or settings.sentences == "any")
    bound = _bound(target, settings.max_chars or MAX_LENGTH)
    bound.look_ahead_roughly(whole=True)
    return bound


def _rules(request: WriteRequest) -> list[Factor]:
    """Those that bear most on the sentences' shape come first, and so share its table."""
    settings = request.settings
    rules: list[Factor] = [*settings.patterns]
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
        factors.append(style.Plainness({*split(" ".join([*typed, template]))}))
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
    bound.max_length = min(room, MAX_LENGTH - 8)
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
    count: int | None = 1,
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
