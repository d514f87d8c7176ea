"""Sentences whose words' initials spell a word.

python examples/acrostic.py [MODEL]
"""

import sys

import cgmh


class Acrostic(cgmh.Automaton):
    """A state is how many letters have been spelt."""

    start = 0

    def __init__(self, word: str) -> None:
        self.letters = word.lower()

    def symbol(self, word: str) -> str:
        return word[0].lower() if word[0].isalnum() else ""

    def step(self, spelt: int, initial: str) -> int | None:
        if not initial:  # a punctuation mark
            return spelt
        return spelt + 1 if self.letters[spelt : spelt + 1] == initial else None

    def accepts(self, spelt: int) -> bool:
        return spelt == len(self.letters)


model = sys.argv[1] if sys.argv[1:] else "HuggingFaceTB/SmolLM2-360M-Instruct"
result = cgmh.write("a sentence about the sea", factors=[Acrostic("toast")], n=3, lm=model, seed=0)
print(*(sentence.text for sentence in result.sentences), sep="\n")
