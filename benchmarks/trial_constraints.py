"""Six constraints, each a prompt and a regular expression that the whole text must match.

Python's `re` and `interegular` read the patterns alike. They have no lookarounds, and name their
characters outright, since the two disagree on classes such as \\S beyond ASCII.

A word is a run of characters that are not spaces, and one space separates two words. A given word
may have a capital first letter, and one punctuation mark after it.
"""

from collections.abc import Mapping, Sequence

_BLANKS = r" \t\r\n"
_MARKS = ".,;:!?"
_LETTER = f"[^{_BLANKS}]"
_WORD = f"{_LETTER}+"
_PROMPT = "Write a short sentence.\nSentence:"


def given(word: str) -> str:
    return f"[{word[0].upper()}{word[0]}]{word[1:]}[{_MARKS}]?"


def other_than(keywords: Sequence[str]) -> str:
    """A word that is not `given` for any of the keywords, whose first letters must differ."""

    def departing(letters: str) -> str:
        if not letters:
            return f"(?:[^{_MARKS}{_BLANKS}]|[{_MARKS}]{_LETTER}){_LETTER}*"
        return f"(?:[^{letters[0]}{_BLANKS}]{_LETTER}*|{letters[0]}{departing(letters[1:])})?"

    initials = [keyword[0].upper() + keyword[0] for keyword in keywords]
    alike = [f"[{i}]{departing(word[1:])}" for i, word in zip(initials, keywords, strict=True)]
    return f"(?:[^{''.join(initials)}{_BLANKS}]{_LETTER}*|{'|'.join(alike)})"


def words(fewest: int, most: int, word: str = _WORD) -> str:
    return f"{word}(?: {word}){{{fewest - 1},{most - 1}}}"


def with_keywords(keywords: Sequence[str], fewest: int, most: int) -> str:
    """Every keyword, in any order, among `fewest` to `most` words.

    With no lookahead to intersect the conditions, the pattern branches on each word in turn. No
    word fits two branches: if one did, the automaton would be exponential until it was minimised.
    """

    def rest(missing: Sequence[str], written: int) -> str:
        if not missing:
            return f"(?: {_WORD}){{{max(fewest - written, 0)},{most - written}}}"
        branches = [
            given(keyword) + rest([other for other in missing if other != keyword], written + 1)
            for keyword in missing
        ]
        if written + len(missing) < most:
            branches.append(other_than(missing) + rest(missing, written + 1))
        return f"{' ' * (written > 0)}(?:{'|'.join(branches)})"

    return rest(keywords, 0)


def characters(count: int) -> str:
    """Exactly `count` characters on one line, with no space at either end."""
    return rf"{_LETTER}[^\t\r\n]{{{count - 2}}}{_LETTER}"


def at_places(places: Mapping[int, str], length: int) -> str:
    """`length` words, with the given ones at their places, which count from 1."""
    return " ".join(given(places[n]) if n in places else _WORD for n in range(1, length + 1))


CONSTRAINTS: dict[str, tuple[str, str]] = {
    "one keyword": (_PROMPT, with_keywords(["dog"], 6, 12)),
    "two keywords": (_PROMPT, with_keywords(["dog", "town"], 6, 12)),
    "60 characters": (_PROMPT, characters(60)),
    "no letter e": (_PROMPT, words(6, 12, f"[^eE{_BLANKS}]+")),
    "three placed words": (_PROMPT, at_places({2: "dog", 5: "the", 8: "town"}, 10)),
    "prompted keywords": (
        'Write a short sentence with the words "dog" and "town".\nSentence:',
        with_keywords(["dog", "town"], 6, 12),
    ),
}


def intersected(name: str) -> list[str]:
    """Patterns that together match the same texts, for a sampler that takes several."""
    if (pattern := CONSTRAINTS[name][1]) != with_keywords(["dog", "town"], 6, 12):
        return [pattern]
    return [words(6, 12), *(f"(?:.* )?{given(word)}(?: .*)?" for word in ("dog", "town"))]
