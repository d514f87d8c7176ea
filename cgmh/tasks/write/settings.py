"""The options of `write` and of `keywords`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from cgmh.errors import InputError, check_count
from cgmh.factors.counting import MAX_WORDS, Length
from cgmh.factors.regex import Characters, Regex, WordLength, checked_patterns, pattern_factors
from cgmh.factors.sentences import Sentences
from cgmh.factors.shape import Template
from cgmh.files import is_text
from cgmh.tasks.settings import Settings, check_choice
from cgmh.text.phrases import Keyword, alternatives, listed

_MAX_BANNED = 10_000
_MAX_CHARACTERS = 10_000


@dataclass(frozen=True, kw_only=True)
class WordSettings(Settings):
    inflect: bool = False
    ordered: bool = False
    ban: Sequence[Keyword] = ()
    min_words: int | None = None
    max_words: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        Length(1 if self.min_words is None else self.min_words, self.max_words)
        ban = [alternatives(word) for word in listed(self.ban, "ban")]
        if (count := sum(map(len, ban))) > _MAX_BANNED:
            raise InputError(f"there are {count:,} banned terms; give at most {_MAX_BANNED:,}")
        object.__setattr__(self, "ban", ban)


@dataclass(frozen=True, kw_only=True)
class KeywordSettings(WordSettings):
    name = "keywords"
    request_field = "keywords"

    prompt: str | None = None
    method: str = "guided"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("method", self.method, "guided", "paper")
        check_text("the prompt", self.prompt)

    @property
    def follows_a_request(self) -> bool:
        """The paper's method scores 100 sentences a step, and has no request to follow."""
        return self.method != "paper" or bool(self.prompt)


@dataclass(frozen=True, kw_only=True)
class WriteSettings(WordSettings):
    name = "write"
    request_field = "prompt"
    needs_request = False

    keywords: Sequence[Keyword] = ()
    template: str | None = None
    regex: str | Sequence[str] | None = None
    sentences: int | Literal["any"] | None = None
    multiline: bool = False
    final_stop: bool = True
    total_words: int | Sequence[int] | None = None
    min_chars: int | None = None
    max_chars: int | None = None
    max_word_chars: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        keywords = [*map(alternatives, listed(self.keywords, "keywords"))]
        object.__setattr__(self, "keywords", keywords)
        check_text("the template", self.template)
        object.__setattr__(self, "regex", checked_patterns(self.regex))
        _check_total(self.total_words)
        Characters(1 if self.min_chars is None else self.min_chars, self.max_chars)
        for factor, value in (
            (Template, self.template),
            (Sentences, None if self.sentences == "any" else self.sentences),
            (WordLength, self.max_word_chars),
        ):
            if value is not None:
                factor(value)  # type: ignore[arg-type]

    @property
    def word_range(self) -> tuple[int, int | None]:
        """The fewest and the most words that `total_words` allows."""
        total = self.total_words
        return (total[0], total[1]) if isinstance(total, Sequence) else (1, total)

    def lacks_subject(self, request: object) -> bool:
        return not (str(request or "").strip() or self.keywords or self.template)

    @property
    def patterns(self) -> list[Regex]:
        return pattern_factors(self.regex)


def _check_total(total: Any) -> None:
    if total is None:
        return
    ends = total if isinstance(total, list | tuple) and len(total) == 2 else [total]
    for end in ends:
        check_count("total_words, or each end of its range,", end, 1, MAX_WORDS)
    if ends[0] > ends[-1]:
        raise InputError(
            f"total_words runs from {ends[0]} down to {ends[-1]}; give the least first"
        )


def check_text(what: str, text: object) -> None:
    if text is None:
        return
    if not (isinstance(text, str) and is_text(text)):
        raise InputError(f"{what} must be one text, in UTF-8, not {text!r:.60}")
    if len(text) > _MAX_CHARACTERS:
        raise InputError(f"{what} has {len(text):,} characters; give at most {_MAX_CHARACTERS:,}")
