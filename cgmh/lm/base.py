"""What the rest of the library asks of a language model."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from cgmh.errors import InputError
from cgmh.lm.adapter import SlotLogits, on_host, slots_on_host
from cgmh.lm.prompts import Prompt
from cgmh.mcmc.kernel import LogDensity
from cgmh.text.lexicon import Lexicon
from cgmh.text.words import Words, split

WordScores = tuple[np.ndarray, np.ndarray]
NextWords = Callable[[Sequence[Words]], WordScores]
"""Prefixes to (each one's log-probability, a row over the lexicon for the word after it).

Entry 0 of a row is the end of the sentence. The rows guide proposals and searches, so they may be
estimates; the prefixes' own log-probabilities are exact.
"""


class LanguageModel(ABC):
    """A model seen as a distribution over sentences. Get one from `load_lm`."""

    name: str
    """The hub name or the path that it was loaded from."""
    revision: str = ""
    """A hub model's commit, or the SHA-256 of a local model's files."""
    words: Words
    """The words that may be proposed."""
    prompt: Prompt = ""
    """The text or the chat messages that every sentence follows."""
    chat_template_kwargs: Mapping[str, Any] = {}
    """As given to `load_lm`."""
    template_date: str | None = None
    """The date that the chat template has written into the prompt, if it writes one."""
    device: str | None = None
    dtype: str = "float32"
    rounding: float = 1e-3
    """The nats by which a sentence's score may differ on another machine, or in another batch."""
    takes_prompt: bool = False
    open_vocabulary: bool = False
    """Whether it can spell any word."""
    multiline: bool = False
    """Whether a text goes on past a line break, and only the model's end token ends it."""
    has_chat_template: bool = False
    slow: bool = False
    """Whether a batch of scores costs milliseconds, so that few and large batches are best."""
    parameters: int = 0
    """How many weights a neural model has, by which searches judge what a token costs."""
    reproducible: bool = True
    """Whether its scores are the same to the last bit on any number of threads."""
    compiled: bool = False
    """Whether `bind` gives JAX code, which scores every candidate and is not seen in `counts`."""
    max_prefixes: int = 1 << 16
    """How many sentences it can have under way, before its cache forgets their beginnings."""
    origin: Mapping[str, Any] = {}
    """The arguments with which `load_lm` loads it again, as on a worker."""

    @property
    def identity(self) -> str:
        """What its scores depend on. A resumed job, and all its workers, must agree in it."""
        return self.revision if self.dtype == "float32" else f"{self.revision} {self.dtype}"

    @cached_property
    def counts(self) -> Counter[str]:
        """What chains have asked of the model, under any prompt: "sentences" and "prefixes"."""
        return Counter()

    def score(self, text: str) -> float:
        """Score one text, in its canonical tokens.

        Args:
            text: without the prompt. White space around it is left out.

        Returns:
            The natural log of its probability after the prompt, its end included. A line break
            ends a text too, unless it has one within it.
        """
        lm = self.with_lines("\n" in (text := text.strip()))
        return float(lm.log_probs([lm.read(text)])[0])

    def with_lines(self, multiline: bool) -> "LanguageModel":
        """A copy that is `multiline` or not, if it can write a line break at all."""
        return self

    def read(self, text: str) -> Words:
        """`split`, with the text's own spacing if the model writes spaces."""
        return self.split(text)

    def with_prompt(self, prompt: Prompt) -> "LanguageModel":
        """Condition the model on a prompt, in place of any that it has.

        Args:
            prompt: plain text, or messages such as `[{"role": "user", "content": "Hello"}]` for
                the model's chat template. A last message from "assistant" is an answer begun.

        Returns:
            A model that shares this one's weights and cache. This one is not changed.

        Raises:
            InputError: the model takes no prompt, or has no chat template that takes the messages.
        """
        raise InputError(
            f"{self.name} is an n-gram model and takes no prompt; leave the prompt out"
        )

    def with_template_kwargs(self, kwargs: Mapping[str, Any]) -> "LanguageModel":
        """A copy whose chat template gets these too, if it can have one."""
        return self

    def with_fresh_cache(self) -> "LanguageModel":
        """Without earlier requests' cached scores, whose rounding could change the next's draws."""
        return self.with_prompt(self.prompt) if self.takes_prompt else self

    def room_after(self, prompt: Prompt) -> int:
        """How many tokens of sentence fit after `prompt`; none, if the model takes no prompt."""
        return 0

    def split(self, text: str) -> Words:
        """Cut text into words as this model has them.

        Args:
            text: a sentence.

        Returns:
            Its words. A punctuation mark at a word's edge is a word of its own.
        """
        return split(text)

    def respelled(self, word: str) -> str:
        """The word in the case that the model reads it in."""
        return word

    @abstractmethod
    def knows(self, word: str) -> bool:
        """Whether the model has a probability of its own for a word.

        Args:
            word: one word, as `split` gives it.

        Returns:
            False if it scores the word as `<unk>`.
        """

    @abstractmethod
    def log_probs(self, sentences: Sequence[Words]) -> np.ndarray:
        """`score` for a batch, which is much faster than one at a time.

        Args:
            sentences: each as a tuple of words.

        Returns:
            The natural log of each one's probability.
        """

    @abstractmethod
    def next_words(self, lexicon: Lexicon) -> NextWords:
        """The function that ranks `lexicon` after a prefix."""

    def leads(self, words: Sequence[str], count: int) -> dict[tuple[str, str], float]:
        """Pairs of a word and one of `words` that often follows it soon, if it can tell cheaply.

        Each has the chance that it follows after a gap, which a bigram cannot see.
        """
        return {}

    def subwords(self) -> Any:
        """Its tokens as `Subwords`, if it may write words outside `words`; otherwise None."""
        return None

    def bind(self, lexicon: Lexicon) -> LogDensity:
        """`log_probs` for kernels, on rows of word numbers."""

        def log_probs(sentences: Sequence[Words]) -> np.ndarray:
            self.counts["sentences"] += len(sentences)
            return self.log_probs(sentences)

        return on_host(log_probs, lexicon, reads_tokens=True)

    def bind_next(self, lexicon: Lexicon) -> SlotLogits:
        """`next_words` for kernels."""
        rows = self._proposal_rows(lexicon)

        def rank(slots: list[tuple[Words, Words]]) -> np.ndarray:
            self.counts["prefixes"] += len(slots)
            return rows([left for left, _ in slots])

        return slots_on_host(rank, lexicon)

    def _proposal_rows(self, lexicon: Lexicon) -> Callable[[Sequence[Words]], np.ndarray]:
        next_words = self.next_words(lexicon)
        return lambda prefixes: next_words(prefixes)[1]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"
