"""The terms that an editing job must keep."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from cgmh.errors import InputError
from cgmh.files import is_text
from cgmh.tasks.revision import Job, Passage
from cgmh.text.english.word_classes import without_possessive
from cgmh.text.passage import prose_words
from cgmh.text.phrases import listed
from cgmh.text.source import Source
from cgmh.text.words import Words, split

MAX_TERMS = 200_000
_RECORDED_TERMS = 100


class Terms:
    """Words and phrases, to be found in any case. There may be a whole dictionary of them."""

    def __init__(self, terms: Sequence[str]) -> None:
        self._phrases = {_folded(_words(term)) for term in terms}
        self._lengths = sorted({*map(len, self._phrases)})
        self.words = {term.lower(): term for term in terms if term.isalpha()}
        """The single words, as they were given, by their lower case."""

    def found_in(self, source: Source) -> list[range]:
        """Every place where the sentence has one, also as a possessive."""
        words = _folded(source.words)
        return [
            range(at, at + length)
            for length in self._lengths
            for at in range(len(words) - length + 1)
            for *most, last in [words[at : at + length]]
            if self._phrases & {(*most, last), (*most, without_possessive(last))}
        ]


@dataclass(frozen=True, kw_only=True)
class KeepingJob(Job):
    keep: Sequence[str] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "keep", tuple(listed(self.keep, "keep")))
        if len(self.keep) > MAX_TERMS:
            raise InputError(
                f"there are {len(self.keep):,} terms to keep; give {MAX_TERMS:,} or fewer"
            )
        for term in self.keep:
            if not (isinstance(term, str) and is_text(term) and term.strip()):
                raise InputError(f"a term to keep is a word or a phrase, not {term!r}")

    @property
    def terms(self) -> Terms:
        return _terms(self.keep)

    def kept_in(self, source: Source) -> list[range]:
        """Where the sentence first has each term, if it has it."""
        return [found[0] for term in self.keep if (found := _terms((term,)).found_in(source))]

    def check(self, passage: Passage) -> None:
        for term in self.keep:
            if not any(map(_terms((term,)).found_in, passage.sources)):
                raise InputError(f"the text has no {term!r} to keep; give it as the text has it")

    def options(self) -> dict[str, Any]:
        """Each sentence's run has them, so a dictionary is cut short."""
        return Job.options(replace(self, keep=self.keep[:_RECORDED_TERMS]))


_terms = lru_cache(maxsize=64)(Terms)


def _folded(words: Words) -> Words:
    return tuple(word.casefold().rstrip(".") for word in words)


def _words(term: str) -> Words:
    """As a source would have them, less a dot at the end."""
    words = (term,) if term.isascii() and term.isalpha() else prose_words(term) or split(term)
    return words[:-1] if words[1:] and words[-1] == "." else words
