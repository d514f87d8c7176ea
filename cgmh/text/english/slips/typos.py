"""How the letters of a word went wrong. Some ways are far likelier than others."""

from collections import Counter

from rapidfuzz.distance import OSA, Levenshtein

_VOWELS = "aeiouy"
_KEYS = {
    letter: complex(column + row / 3, row)
    for row, letters in enumerate(("qwertyuiop", "asdfghjkl", "zxcvbnm"))
    for column, letter in enumerate(letters)
}
_SOUND_ALIKE = ("cs", "ck", "cq", "sz", "ct", "st", "gj", "dt", "bp", "bv", "fv", "mn", "lr")


def typos(typed: str, meant: str) -> dict[str, float]:
    """How many slips of each sort make one word of the other.

    >>> typos("acomodate", "accommodate"), typos("recieve", "receive")
    ({'doubling': 2}, {'swap': 1})
    """
    if OSA.distance(typed, meant) == 1 < Levenshtein.distance(typed, meant):
        return {"swap": 1}
    found: Counter[str] = Counter()
    for edit in Levenshtein.editops(typed, meant):
        change, at, there = edit.tag, edit.src_pos, edit.dest_pos
        if change == "replace":
            found[_replaced(typed[at], meant[there])] += 1
        elif change == "delete":
            found[_lone_letter(typed, at, "added")] += 1
        else:
            found[_lone_letter(meant, there, "dropped")] += 1
    if typed[0] != meant[0]:
        found["first letter"] = 1
    if typed[-1] != meant[-1]:
        found["last letter"] = 1
    return dict(found)


def _replaced(typed: str, meant: str) -> str:
    if typed in _VOWELS and meant in _VOWELS:
        return "other vowel"
    if typed + meant in _SOUND_ALIKE or meant + typed in _SOUND_ALIKE:
        return "like consonant"
    return "next key" if abs(_KEYS.get(typed, 99) - _KEYS.get(meant, -99)) < 1.3 else "other letter"


def _lone_letter(word: str, at: int, how: str) -> str:
    if word[at] in word[max(at - 1, 0) : at] + word[at + 1 : at + 2]:
        return "doubling"
    return f"{'vowel' if word[at] in _VOWELS else 'consonant'} {how}"
