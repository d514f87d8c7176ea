"""What the two back ends for n-gram models share: the vocabulary, and decoding word by word."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import log_softmax

from cgmh.files import FilePath, digest
from cgmh.lm.backend import Backend
from cgmh.lm.base import NextWords
from cgmh.lm.cache import Cache
from cgmh.lm.model import Model
from cgmh.lm.ngram.arpa import MARKS, UNKNOWN
from cgmh.lm.scorer import Tokens
from cgmh.text.lexicon import NO_WORD, Lexicon
from cgmh.text.rendering import spaces
from cgmh.text.words import Words, split

_MAX_LOGITS = 1 << 26
_WORD_BYTES = 200  # of a lexicon and its tables


class NgramLM(Model, Backend):
    """A model with a closed vocabulary. One written in a single case reads words in any case.

    As a back end, its token 0 is the start and the end. `words` follow, and then its other words.
    """

    ends = (NO_WORD,)
    _numbered: Words | None = None

    def __init__(self, path: FilePath, vocabulary: Sequence[str]) -> None:
        self.name, self.revision, self.cache = str(path), digest([path]), Cache()
        self.words = tuple(word for word in vocabulary if word not in MARKS)
        self._ids = {word: number for number, word in enumerate(vocabulary)}
        letters = "".join(word for word in self.words if word[:1].isalpha())  # not [NOISE]
        self._case: Callable[[str], str] = (
            str.upper if letters.isupper() else str.lower if letters.islower() else str
        )

    def respelled(self, word: str) -> str:
        if word in self._ids:
            return word
        cased = self._case(word)
        return cased if cased in self._ids and cased not in MARKS else word

    def knows(self, word: str) -> bool:
        return self.respelled(word) in self._ids and word not in MARKS

    def split(self, text: str) -> Words:
        """A name keeps its capital in lower-case text, but among capitals all is in capitals."""
        return split(text.upper() if self._case is str.upper else text, whole=self._ids)

    @property
    def most_sequences(self) -> int:  # type: ignore[override]
        return min(Model.most_sequences, _MAX_LOGITS // (1 + len(self.words)))

    @property
    def backend(self) -> Backend:  # type: ignore[override]
        return self

    @property
    def token_bytes(self) -> list[bytes]:  # type: ignore[override]
        words = self._numbering.words[1:]
        return [b"", *(b"" if word == UNKNOWN else f" {word}".encode() for word in words)]

    def tokenize(self, text: str) -> list[int]:
        ids = self._numbering.ids
        return [ids.get(self.respelled(word), ids[UNKNOWN]) for word in self.split(text)]

    def next_log_probs(self, prompt: Tokens, prefixes: Sequence[Tokens]) -> np.ndarray:
        """Over the end and `words`. The other tokens can only be read."""
        names = self._numbering.words
        opening = tuple(names[token] for token in prompt[1:])
        if (kept := self.cache.get(key := (self._numbering, opening))) is None:
            lexicon = Lexicon((*self.words, *opening))
            kept = self._exact_next_words(lexicon), len({"", *self.words})
            self.cache.put(key, kept, _WORD_BYTES * len(lexicon))
        next_words, width = kept
        _, rows = next_words([(*opening, *(names[token] for token in own)) for own in prefixes])
        return log_softmax(rows[:, :width], -1)

    def spell(self, prompt: str, tokens: Sequence[int]) -> str:
        opening = self.split(prompt)
        written = [self._numbering.words[token] for token in tokens if token != NO_WORD]
        gaps = [*spaces((*opening, *written))][len(opening) :]
        text = "".join(gap + word for gap, word in zip(gaps, written, strict=True))
        return text.lstrip() if prompt[-1:].isspace() else text

    @property
    def _numbering(self) -> Lexicon:
        if self._numbered is not self.words:  # a user may give it another list
            others = (word for word in self._ids if word not in MARKS)
            self._lexicon = Lexicon((*self.words, *others, UNKNOWN))
            self._numbered = self.words
        return self._lexicon

    def _exact_next_words(self, lexicon: Lexicon) -> NextWords:
        return self.next_words(lexicon)
