"""One sentence of a user's text as words, and the way back from other words to edits of it."""

import copy
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle, pairwise

from cgmh.text.english.word_classes import keeps_capital
from cgmh.text.markup import Block
from cgmh.text.rendering import spaces
from cgmh.text.rewrites import Rewrite, TextEdit, apply_edits, rewritten
from cgmh.text.words import Words, capitalized, count_words, shared_length, spans, straightened

_LONGEST_WORD = 40  # characters that a model gets to see, of a URL for instance
_EMOJI = "\U0001f000-\U0001faff\u2600-\u27bf"
_APART = re.compile(f"—|[{_EMOJI}][{_EMOJI}\ufe0f\u200d]*")  # words of their own, spaced or not


class Source:
    """The sentence at `block.prose[start:end]`.

    Attributes:
        words: as a model should read them: composed, with straight quotes and without marks,
            and in ordinary case if the sentence is in capitals. An abbreviation keeps its dot.
        verbatim: the numbers of the words that are code or URLs.
        linked: the numbers of the words that are a link's text.
        marked: the numbers of the words that touch a mark.
        pairs: the marks of emphasis and links that reach into it.
        unspaced: the numbers of the words with no space before them.
    """

    def __init__(self, text: str, block: Block, start: int, end: int) -> None:
        self._text = text
        self.fragment, self.block_start = block.fragment, block.start
        self._spans = [
            (block.start + start + first, block.start + start + last)
            for first, last in _word_spans(block.prose[start:end])
        ]
        self.verbatim = self._within(block.verbatim)
        typed = [text[first:last] for first, last in self._spans]
        prose = [word for at, word in enumerate(typed) if at not in self.verbatim]
        self.all_caps = "".join(prose).isupper() and count_words(prose) > 2
        self._apostrophe = "’" if "’" in "".join(prose) else "'"
        quoting = "".join(word for word in typed if re.search('[“”"]', word))
        # A double quote with no partner in the sentence says more while it is curly.
        self._curly = bool(re.fullmatch("(“”)+", quoting))
        self.words: Words = tuple(self._read(at, word) for at, word in enumerate(typed))
        self._typed = dict(zip(self.words, typed, strict=True))
        for word in self.words:  # a URL that comes to open the sentence takes no capital
            if re.search(r"[/@_…]|\.\w", word):
                self._typed.setdefault(capitalized(word), self._typed[word])

        first, last = self._spans[0][0], self._spans[-1][1]
        self.pairs = [p for p in block.pairs if p.closing.stop > first and p.opening.start < last]
        self.linked = self._within(
            slice(pair.opening.stop, pair.closing.start) for pair in self.pairs if pair.link
        )
        self._marks = sorted(
            (mark for pair in self.pairs for mark in pair[:2] if first < mark.start < last),
            key=lambda mark: mark.start,
        )
        self.marked = self._within(
            edge
            for opening, closing, _ in self.pairs
            for edge in (
                slice(opening.stop, opening.stop + 1),
                slice(closing.start - 1, closing.start),
            )
        )
        self.unspaced = {at for at in range(1, len(typed)) if not self._space(at)}

    @property
    def span(self) -> slice:
        return slice(self._spans[0][0], self._spans[-1][1])

    @property
    def text(self) -> str:
        return self._text[self.span]

    def edits(self, rewrites: Sequence[Rewrite]) -> list[TextEdit]:
        """The edits of the whole text that make these rewrites, and keep its spacing and marks."""
        if not rewrites:
            return []
        words = rewritten(self.words, rewrites)
        origins, covers = _alignment(len(self.words), rewrites)
        pieces = [
            self._text[slice(*self._spans[at])]
            if at is not None and self.words[at] == word
            else self._write(word)
            for at, word in zip(origins, words, strict=True)
        ]
        quotes = [at for at, word in enumerate(words) if word == '"' and self._curly]
        if len(quotes) % 2 == 0:
            for place, mark in zip(quotes, cycle("“”")):
                pieces[place] = mark
        gaps = self._gaps(words, origins, covers)
        edits, done, pending = [], self._spans[0][0], ""
        for at, gap, piece in zip(origins, gaps, pieces, strict=False):
            pending += gap
            if at is None:
                pending += piece
                continue
            start, end = self._spans[at]
            edits += [TextEdit(done, start, pending), TextEdit(start, end, piece)]
            done, pending = end, ""
        edits.append(TextEdit(done, self._spans[-1][1], pending + gaps[-1]))
        return [self._trimmed(e) for e in edits if self._text[e.start : e.end] != e.replacement]

    def replaced(self, words: Words, beside: Iterable["Source"]) -> list[TextEdit]:
        """`edits` that put other words in its place, which may be those of sentences `beside`."""
        twin = copy.copy(self)
        twin._typed = {word: typed for own in (*beside, self) for word, typed in own._typed.items()}
        return twin.edits([Rewrite(0, len(self.words), words)])

    def joined(self, edits: Sequence[TextEdit]) -> TextEdit:
        """One edit that does what these do."""
        start, end = edits[0].start, edits[-1].end
        inside = (TextEdit(first - start, last - start, new) for first, last, new in edits)
        return TextEdit(start, end, apply_edits(self._text[start:end], inside))

    def _read(self, at: int, typed: str) -> str:
        word = " ".join(unicodedata.normalize("NFC", typed).split())
        word = straightened(word) if self._curly else word.replace("’", "'")
        if self.all_caps and at not in self.verbatim and not keeps_capital(word):
            word = word.lower() if at else capitalized(word.lower())
        return word if len(word) <= _LONGEST_WORD else f"{word[:_LONGEST_WORD]}…{at}"

    def _write(self, word: str) -> str:
        fresh = word.upper() if self.all_caps else word
        return self._typed.get(word) or fresh.replace("'", self._apostrophe)

    def _within(self, stretches: Iterable[slice]) -> set[int]:
        return {
            at
            for stretch in stretches
            if stretch.stop > self._spans[0][0] and stretch.start < self._spans[-1][1]
            for at, (first, last) in enumerate(self._spans)
            if first < stretch.stop and stretch.start < last
        }

    def _space(self, at: int) -> str:
        """What stands before a word, less the marks."""
        start, end = self._spans[at - 1][1], self._spans[at][0]
        inside = [mark for mark in self._marks if start <= mark.start < end]
        cuts = (TextEdit(mark.start - start, mark.stop - start, "") for mark in inside)
        return apply_edits(self._text[start:end], cuts)

    def _gaps(
        self, words: Words, origins: list[int | None], covers: list[tuple[int, int]]
    ) -> list[str]:
        """What stands before each of the new words, and after the last."""
        usual, before = [*spaces(words), ""], [*spaces(self.words)]
        for at in range(1, len(words)):
            origin = origins[at]
            if not origin or usual[at] != before[origin]:
                continue
            # A line break stays with its word even if the word before it goes.
            if covers[origin - 1][0] < covers[origin - 1][1] == at or {*self._space(origin)} & {
                *"\r\n"
            }:
                usual[at] = self._space(origin)

        # An opening mark moves on to the next word that remains, and a closing one back.
        closings, openings = [""] * len(usual), [""] * len(usual)
        moved = {}
        for opening, closing, _ in self.pairs:
            inner = self._within([slice(opening.stop, closing.start)])
            first, last = (covers[min(inner)][0], covers[max(inner)][1]) if inner else (0, 0)
            if not inner:
                first = last = covers[sum(end <= opening.start for _, end in self._spans) - 1][1]
            emptied = inner and first >= last and opening in self._marks and closing in self._marks
            if not emptied:
                moved[opening.start] = (openings if inner else closings), first
                moved[closing.start] = closings, last
        for mark in self._marks:
            if mark.start in moved:
                side, at = moved[mark.start]
                side[at] += self._text[mark]
        gaps = [*map("".join, zip(closings, usual, openings, strict=True))]
        for at, (previous, origin) in enumerate(pairwise(origins), 1):
            if origin and previous == origin - 1 and usual[at] == self._space(origin):
                gaps[at] = self._text[self._spans[previous][1] : self._spans[origin][0]]
        return gaps

    def _trimmed(self, edit: TextEdit) -> TextEdit:
        """Without the spaces and marks at its ends that it leaves as they were."""
        old, new = self._text[edit.start : edit.end], edit.replacement
        head = _shared_marks(old, new)
        tail = _shared_marks(old[head:][::-1], new[head:][::-1])
        return TextEdit(edit.start + head, edit.end - tail, new[head : len(new) - tail])


def _shared_marks(old: str, new: str) -> int:
    shared = old[: shared_length(old, new)]
    return next((at for at, c in enumerate(shared) if c.isalnum()), len(shared))


def _word_spans(prose: str) -> Iterator[tuple[int, int]]:
    """Where the words are. A dot within a sentence belongs to the word before it."""
    apart = [match.span() for match in _APART.finditer(prose)]
    found = sorted([*apart, *spans(_APART.sub(lambda match: " " * len(match[0]), prose))])
    while found[0] in apart:  # they are no part of the sentence that they come before
        del found[0]
    last_word = max(at for at, (start, _) in enumerate(found) if prose[start:].strip(".?!\"'”’)] "))
    taken = False
    for at, ((start, end), following) in enumerate(pairwise([*found, (0, 0)])):
        dotted = at < last_word and following == (end, end + 1) and prose[end] == "."
        dotted = dotted and prose[end - 1].isalpha() and prose[end + 1 : end + 2] != "."
        if not taken:
            yield start, end + dotted
        taken = dotted


def _alignment(
    count: int, rewrites: Sequence[Rewrite]
) -> tuple[list[int | None], list[tuple[int, int]]]:
    """For each new word, the old one whose place it has; for each old word, its new words' span."""
    origins: list[int | None] = []
    covers: list[tuple[int, int]] = []
    for start, end, words in [*rewrites, Rewrite(count, count, ())]:
        in_place = len(words) == end - start
        for at in range(len(covers), end if in_place else start):
            covers.append((len(origins), len(origins) + 1))
            origins.append(at)
        if not in_place:
            covers += [(len(origins), len(origins) + len(words))] * (end - start)
            origins += [None] * len(words)
    return origins, covers
