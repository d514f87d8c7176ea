"""Reading a text as sentences and words, and turning other words back into edits of it."""

import random
import re
import unicodedata
from itertools import pairwise

import pytest

from cgmh.text.passage import sentences
from cgmh.text.rewrites import Rewrite, TextEdit, apply_edits, differences, rewritten
from cgmh.text.words import split


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("One is here. Two is not!  Three?", ["One is here.", "Two is not!", "Three?"]),
        ("she go home. he stay.", ["she go home.", "he stay."]),
        ("Dr. Lee paid $4.50 at 5 p.m. today.", None),
        ("acme corp. and j. smith sold u. s. bonds .", None),
        ("Open config.Json or a.b now.", None),
        ('He said "Stop. Now." and left.', None),
        ("A line that is\r\nwrapped at the\r\nUnited Nations.", None),
        ("No stop here\nNor here", ["No stop here", "Nor here"]),
        (
            "\ufeff# A title\n\n1. An item\n\n> A quote\n> goes on.",
            ["A title", "An item", "A quote\n> goes on."],
        ),
        ("| a cell | two |\n|---|---|\n| three | 4 |", ["a cell", "two", "three"]),
        ("Before.\n\n```\nnot prose.\n```\n\n    x = f(y)\n\n[a]: http://x.org\n", ["Before."]),
        ("    An indented paragraph.", ["An indented paragraph."]),
        (
            "Run `a. B` or see http://x.org/a.B?c. Then stop.",
            ["Run `a. B` or see http://x.org/a.B?c.", "Then stop."],
        ),
        ("**One ends.** *Two too.*", ["One ends.", "Two too."]),
        ("Run this:\n\n    Make it all.\n\nDone.", ["Run this:", "Done."]),
        ("# Use\n\n    # Prints it.\n    print(x)  # at once.\n", ["Use"]),
        ("Dear Ann,\n\n\tIt is late.\n\n\tGo home.", ["Dear Ann,", "It is late.", "Go home."]),
        ("<script>\nlet teh = 1;\n\nrun it.\n</script>\n\nProse.", ["Prose."]),
        ("<STYLE>\na b\n</STYLE>\n<!-- a\n\nnote. -->\n<p>Prose.</p>", ["Prose."]),
        ("Then\n\n$$\nx is y.\n$$\n\n\\begin{align}\na is b.\n\\end{align}\n", ["Then"]),
        ("---\ntitle: teh post\n---\nProse.", ["Prose."]),
        ("| a \\| b c | two |\n|---|---|", ["a \\| b c", "two"]),
        (
            "We shut on Tuesday.Training will go on.",
            ["We shut on Tuesday.", "Training will go on."],
        ),
        ("Ask Dr.Green or use numpy.Array here.", None),
        ("", []),
        (" \n 12 ... 😀", []),
    ],
)
def test_sentences(text, expected):
    assert [source.text for source in sentences(text)] == ([text] if expected is None else expected)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("I **don’t** like [cafe\u0301s](http://x.org/a_(b)).", "I don't like cafés ."),
        ("SHE SAYS I GO TO `PATH`.", "She says I go to `PATH` ."),
        ("Acme Inc. won, <b>again</b>.", "Acme Inc. won , again ."),
        ("😀 Go—now👍🏽.", "Go — now 👍🏽 ."),
        ("``It is so. We know``", "``It is so. We know``"),
        ("Use snake_case_names and 2*3*4.", "Use snake_case_names and 2*3*4 ."),
    ],
)
def test_a_model_reads_plain_words(text, words):
    (source,) = sentences(text)
    assert source.words == tuple(words.split())


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        ("😀  She   go home .", "She goes home.", "😀  She   goes home ."),
        ("She **go** home.", "She goes to home.", "She **goes to** home."),
        ("Well *he* left.", "Well, he has left.", "Well, *he* has left."),
        ("A **very big** dog.", "A big dog.", "A **big** dog."),
        ("A **very big** dog.", "A dog.", "A dog."),
        ("**It is** very late.", "Late.", "**Late**."),
        ("See [the old map](u) now.", "See map.", "See [map](u)."),
        ("> One very\n> long line.", "One long line.", "> One\n> long line."),
        ("See www.x.org now.", "Www.x.org now.", "www.x.org now."),
        ("HE DO NOT GO.", "He does not go.", "HE DOES NOT GO."),
        ("It’s fine, he don’t mind.", "It's fine, he doesn't mind.", "It’s fine, he doesn’t mind."),
        ("A cafe\u0301 is near.", "Near is a café.", "Near is a cafe\u0301."),
        ("A “b”-like “c”-like d.", "A “b”-like “c”-like e.", "A “b”-like “c”-like e."),
        ("He said “a b”.", 'He "said" "b".', "He “said” “b”."),
        ('He said "a b" , ok', 'He said "b", ok.', 'He said "b" , ok.'),
    ],
)
def test_what_is_not_rewritten_stays(text, words, expected):
    (source,) = sentences(text)
    assert apply_edits(text, source.edits(differences(source.words, split(words)))) == expected


def test_edits_count_characters_and_are_no_wider_than_the_words():
    (source,) = sentences("👩‍👩‍👧 She go to to school")
    rewrites = [Rewrite(1, 2, ("goes",)), Rewrite(3, 4, ()), Rewrite(5, 5, (".",))]
    assert source.edits(rewrites) == [
        TextEdit(10, 12, "goes"),
        TextEdit(16, 19, ""),
        TextEdit(25, 25, "."),
    ]


def test_any_rewrites_give_their_words_with_marks_still_paired():
    rng = random.Random(0)
    stock = [
        "cat",
        "Zoë",
        "e\u0301te",
        "😀",
        "4.5",
        "**bold**",
        "**two words**",
        "[a link](u)",
        "`c d`",
    ]
    for _ in range(300):
        gaps = rng.choices([" ", "  ", ", ", "\u00a0", "\t"], k=rng.randint(1, 8))
        text = "It" + "".join(gap + rng.choice(stock) for gap in gaps) + " ends."
        (source,) = sentences(text)
        count = len(source.words) - 1
        cuts = sorted(rng.sample(range(1, count + 1), min(count // 2, 2) * 2))
        rewrites = [
            Rewrite(start, rng.choice([start, end]), ("new",) * rng.randint(0, 2))
            for start, end in zip(cuts[::2], cuts[1::2], strict=True)
        ]
        edits = source.edits(rewrites)
        assert all(a.end <= b.start for a, b in pairwise(edits))
        result = apply_edits(text, edits)
        assert result.count("**") % 2 == 0, (text, result)
        assert result.count("[") == result.count("](u)"), (text, result)
        bare = unicodedata.normalize("NFC", re.sub(r"\*\*|\[|\]\(u\)", "", result))
        assert split(bare) == split(" ".join(rewritten(source.words, rewrites))), (text, result)


def test_any_text_can_be_read():
    rng = random.Random(1)
    stock = [*"ab Z.\n\r\t*_`[]()<>#|-\"'’!\\&\u2028\x0c\x85😀中", "http://", "</b>", "<b>", "1. "]
    for _ in range(2000):
        text = "".join(rng.choices(stock, k=rng.randint(1, 30)))
        for source in sentences(text):
            assert all(source.words), text
            same = [Rewrite(at, at + 1, (word,)) for at, word in enumerate(source.words)]
            assert source.edits(same) == [], text


def test_a_formula_is_verbatim_and_a_price_is_not():
    (source,) = sentences("Let $a teh b$ and <code>x teh</code> cost $4 or $5 in all.")
    assert [source.words[at] for at in sorted(source.verbatim)] == [
        "$a teh b$",
        "<code>x teh</code>",
    ]
