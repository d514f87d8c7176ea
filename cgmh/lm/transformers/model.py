"""A transformers model, causal or encoder-decoder, as a `Model`."""

import copy
import math
import warnings
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from scipy.special import logsumexp

from cgmh.errors import InputError, ModelError
from cgmh.lm.base import NextWords
from cgmh.lm.cache import USUAL_BUDGET, Cache
from cgmh.lm.model import Model
from cgmh.lm.prompts import Prompt, checked_prompt
from cgmh.lm.stepwise import Step
from cgmh.lm.transformers.conditioning import Conditioning, Opening
from cgmh.lm.transformers.lora import unwrapped
from cgmh.lm.transformers.network import Network, Scorer, Tokens
from cgmh.lm.transformers.scorers import Scorers
from cgmh.lm.transformers.subwords import TransformerSubwords
from cgmh.lm.transformers.vocabulary import Vocabulary, rendered_after
from cgmh.text.lexicon import NO_WORD, Lexicon
from cgmh.text.words import BROKEN_CHARACTER, Words, shared_length

LONGEST_SENTENCE = 1024  # tokens
_USUAL_TOKENS = 20  # of a sentence
_CACHE_SHARE = 0.25  # of the weights' size


class TransformerModel(Model):
    """A transformers model and tokenizer that you have loaded yourself. Neither is changed.

    It is what `load_lm(model, tokenizer=tokenizer)` gives, and serves as a `TokenModel` and as a
    `LanguageModel`. `decode`'s prompt is tokenised as `tokenizer(prompt)` does it. Of the model's
    generation settings, only the tokens that start and end a sequence are used.

    Args:
        model: from `AutoModelForCausalLM` or `AutoModelForSeq2SeqLM`, perhaps under a LoRA adapter.
        tokenizer: the model's tokenizer.
        context: text that comes before every prompt.

    Raises:
        InputError: the model cannot generate text.
    """

    takes_prompt = open_vocabulary = slow = True
    reproducible = False
    most_sequences, most_tokens = 1024, 100_000  # each token keeps its keys and values

    def __init__(self, model: Any, tokenizer: Any, *, context: str = "") -> None:
        if not (hasattr(model, "can_generate") and model.can_generate()):
            raise InputError(
                f"a {type(model).__name__} cannot generate; "
                "load it with AutoModelForCausalLM or AutoModelForSeq2SeqLM"
            )
        if not hasattr(tokenizer, "batch_decode"):
            raise InputError(f"{tokenizer!r:.60} is no tokenizer; load one with AutoTokenizer")
        model = unwrapped(model)
        self.name = model.name_or_path or type(model).__name__
        self.continues = not model.config.is_encoder_decoder
        self.usual_tokens = 40 if self.continues else 256
        self.parameters = model.num_parameters()
        self.cache = Cache(max(USUAL_BUDGET, _CACHE_SHARE * model.get_memory_footprint()))
        self.network = Network(model)
        self.scorers = Scorers(self.network)
        self.shared: dict[str, Any] = {}
        """What is made once, for the model under every prompt."""
        self._tokenizer = tokenizer
        self._vocabulary = Vocabulary(tokenizer, as_target=not self.continues)
        self._condition(context)

    @property
    def device(self) -> str:  # type: ignore[override]
        return str(self.network.device)

    @property
    def dtype(self) -> str:  # type: ignore[override]
        return str(self.network.model.dtype).removeprefix("torch.")

    @cached_property
    def words(self) -> Words:  # type: ignore[override]
        return self._vocabulary.whole_words

    def prepare(self) -> None:
        if not self._conditioning.end_tokens:
            raise ModelError(f"{self.name} has no end-of-text token; set one in its tokenizer")
        self.scorers.warn_if_slow(self.name)
        if not any(word.isalnum() for word in self.words):
            warnings.warn(
                f"no token of {self.name} is a whole word; pass load_lm a list of words",
                stacklevel=3,
            )

    def with_prompt(self, prompt: Prompt) -> "TransformerModel":
        conditioned = copy.copy(self)
        conditioned.counts = self.counts
        conditioned._condition(checked_prompt(prompt))
        if self.continues and conditioned._conditioning.looks_templated:
            warnings.warn(
                "this prompt opens with a special token's name, which in text is read as plain "
                "characters; for a chat, give a list of messages",
                stacklevel=2,
            )
        return conditioned

    def _condition(self, prompt: Prompt) -> None:
        self._conditioning = Conditioning(self.network, self._tokenizer, self._vocabulary, prompt)
        self.prompt, self.ends = self._conditioning.prompt, self._conditioning.ends
        for made in ("_scorer", "_finals"):
            vars(self).pop(made, None)

    # The view of sentences. One is scored by its canonical tokens, and then a line break or an end.

    def room_after(self, prompt: str) -> int:
        opening = Conditioning(self.network, self._tokenizer, self._vocabulary, prompt).of_sentences
        return int(min(opening.room, LONGEST_SENTENCE))

    @property
    def sentence_room(self) -> int:
        return int(min(self._conditioning.of_sentences.room, LONGEST_SENTENCE))

    @property
    def most_prefixes(self) -> int:  # type: ignore[override]
        fitting = self.cache.budget / (self.network.token_bytes * _USUAL_TOKENS)
        return int(np.clip(fitting, 64, (1 << 25) // len(self._tokenizer)))

    def subwords(self) -> TransformerSubwords | None:
        return TransformerSubwords(self) if self.words == self._vocabulary.whole_words else None

    def knows(self, word: str) -> bool:
        return self._tokenizer.unk_token_id not in self._vocabulary.tokenize([word])[0]

    def log_probs(self, sentences: Sequence[Words]) -> np.ndarray:
        texts = self._texts(sentences)
        owners, heads, finals = self._fused_endings(texts)
        tokens = self._encode([*texts, *heads])
        scores = self._scorer.log_probs(tokens, [*[self._finals] * len(texts), *finals])
        np.logaddexp.at(scores, owners, scores[len(texts) :].copy())
        return scores[: len(texts)]

    def next_words(self, lexicon: Lexicon) -> NextWords:
        """A word of several tokens is ranked by its first."""
        first_tokens = cache(partial(self._vocabulary.first_tokens, lexicon, own=self.words))
        marks, anchor = self._vocabulary.fused_marks(lexicon), self._conditioning.anchor

        def next_words(prefixes: Sequence[Words]) -> tuple[np.ndarray, np.ndarray]:
            texts = self._texts(prefixes)
            totals, following = self._scorer.continuations(self._encode(texts))
            rows = np.empty((len(prefixes), lexicon.size), np.float32)
            rows[:, len(lexicon) :] = -np.inf
            for row, prefix, scores in zip(rows, prefixes, following, strict=True):
                table = first_tokens("a" if prefix else anchor)
                scores.take(table, out=row[1 : len(lexicon)], mode="clip")
            rows[:, NO_WORD] = logsumexp(following[:, self._finals], -1)
            for word, tokens in marks.items():
                rows[:, word] = np.logaddexp(rows[:, word], logsumexp(following[:, tokens], -1))
            return self._with_fused_endings(texts, totals, rows)

        return next_words

    def _proposal_rows(self, lexicon: Lexicon) -> Callable[[Sequence[Words]], np.ndarray]:
        """With no space before them most words take several tokens, and hundreds begin with "I".
        A search can rank them alike, but a proposal must share that token's probability out.
        """
        next_words, anchor = self.next_words(lexicon), self._conditioning.anchor

        @cache
        def shares() -> np.ndarray:
            tokens = self._vocabulary.first_tokens(lexicon, anchor, self.words)
            return self._vocabulary.log_shares(lexicon, tokens)

        def rows(prefixes: Sequence[Words]) -> np.ndarray:
            rows = next_words(prefixes)[1]
            for row, prefix in zip(rows, prefixes, strict=True):
                if not prefix and anchor != "a":
                    row[1 : len(lexicon)] += shares()
            return rows

        return rows

    def _fused_endings(self, texts: Sequence[str]) -> tuple[list[int], list[str], list[Tokens]]:
        """For each: the number of its text, the text before its token, and the possible tokens."""
        found = [
            (owner, *ending)
            for owner, text in enumerate(texts)
            for ending in self._vocabulary.fused_endings(text)
        ]
        return [f[0] for f in found], [f[1] for f in found], [f[2] for f in found]

    def _with_fused_endings(
        self, texts: Sequence[str], totals: np.ndarray, rows: np.ndarray, end: int = NO_WORD
    ) -> tuple[np.ndarray, np.ndarray]:
        """A prefix may also have been written by a token that has ended the sentence already."""
        owners, heads, finals = self._fused_endings(texts)
        if not owners:
            return totals, rows
        fused = np.full(len(texts), -np.inf)
        np.logaddexp.at(fused, owners, self._scorer.log_probs(self._encode(heads), finals))
        either = np.logaddexp(totals, fused)
        rows += (totals - either)[:, None]
        rows[:, end] = np.logaddexp(rows[:, end], fused - either)
        return either, rows

    def _texts(self, sentences: Sequence[Words]) -> list[str]:
        return [rendered_after(self._conditioning.anchor, words) for words in sentences]

    def _encode(self, texts: Sequence[str]) -> list[Tokens]:
        opening = self._conditioning.of_sentences
        encoded = self._vocabulary.encode(self._conditioning.anchor, texts)
        longest, room = max(map(len, encoded), default=0), self.sentence_room
        if longest > room:
            raise InputError(
                f"{self.name} has room for {max(room, 0)} tokens after its prompt, "
                f"and a sentence takes {longest}; shorten the sentence or the prompt"
            )
        self.scorers.warn_if_slow(self.name, len(opening.tokens) + longest)
        return encoded

    @cached_property
    def _finals(self) -> Tokens:
        return tuple(sorted({*self._conditioning.end_tokens, *self._vocabulary.line_breaks}))

    @cached_property
    def _scorer(self) -> Scorer:
        return self._scorer_after(self._conditioning.of_sentences, self.cache)

    def _scorer_after(self, opening: Opening, cache: Cache) -> Scorer:
        if opening.source == ():
            raise InputError("an encoder-decoder model needs a text to work on; give a prompt")
        self.network.check(self.name)
        return self.scorers.make(cache, opening.tokens, opening.source, opening.common)

    # The view of tokens.

    def start(self, prompt: str) -> Step:
        if self.network.model.training:
            raise InputError("the model is in training mode, with dropout; call model.eval() first")
        return self._stepper(prompt)

    def _stepper(self, prompt: str) -> Step:
        # Every step needs all of its beams' tokens, and nothing after the search needs any.
        scorer = self._scorer_after(self._conditioning.of_decoding(prompt), Cache(math.inf))
        return lambda prefixes: scorer.step([*map(tuple, prefixes.tolist())])

    def spell(self, prompt: str, tokens: Sequence[int]) -> str:
        whole = self.spell_whole(prompt, tokens)
        return whole[shared_length(prompt, whole) :] if self.continues else whole

    def spell_whole(self, prompt: str, tokens: Sequence[int]) -> str:
        # Some tokenizers drop a text's first space, so decode after the prompt's last tokens.
        before = [*self._conditioning.of_decoding(prompt).tokens[-4:]] if self.continues else []
        written = [token for token in tokens if token not in self.ends]
        start, whole = self._tokenizer.decode([before, before + written], skip_special_tokens=True)
        # A cut may fall within a character, and a sampled byte may belong to none.
        added = whole[shared_length(start, whole) :].replace(BROKEN_CHARACTER, "")
        return prompt.rstrip(" ") * self.continues + added

    def room(self, prompt: str) -> int | None:
        room = self._conditioning.of_decoding(prompt).room
        return None if room == math.inf else int(room)
