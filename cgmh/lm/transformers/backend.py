"""The transformers back end. It scores by the token tree wherever that is right."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from cgmh.errors import InputError
from cgmh.lm.cache import Cache, budget_for
from cgmh.lm.scorer import Scorer, Tokens
from cgmh.lm.transformers.batches import BatchScorer
from cgmh.lm.transformers.first_token import ExactFirstToken
from cgmh.lm.transformers.lora import unwrapped
from cgmh.lm.transformers.network import Network
from cgmh.lm.transformers.token_tree import TokenTree
from cgmh.lm.transformers.tokens import TokenizerBackend
from cgmh.lm.transformers.trial import tree_agrees
from cgmh.text.words import shared_length

_LONGEST_REST = 128  # tokens of a prompt that are nodes of its tree; every sequence walks them
_SHORTEST_REACH = 256  # below it, most prompts leave no room for the tree
_USUAL_TOKENS = 20  # of a sentence


class TransformersBackend(TokenizerBackend):
    """For an encoder-decoder model, the prompt is what the encoder reads."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        model = unwrapped(model)
        super().__init__(tokenizer, model.config.get_text_config(decoder=True).vocab_size)
        self.network = network = Network(model)
        self.name = model.name_or_path or type(model).__name__
        self.continues = not model.config.is_encoder_decoder
        self.device, self.dtype = str(network.device), network.dtype
        self.rounding = self.rounding if network.dtype == "float32" else 1.0
        self.parameters = network.parameters
        weight_bytes = self.parameters * (1 if network.int8 else model.dtype.itemsize)
        self.cache = Cache(budget_for(weight_bytes))
        settings = model.generation_config
        self.ends = _listed(settings.eos_token_id) or _listed(tokenizer.eos_token_id)
        if settings.bos_token_id in self.special_tokens.values():
            self.configured_bos = settings.bos_token_id
        first = (*_listed(settings.decoder_start_token_id), *_listed(settings.bos_token_id), 0)[0]
        self._decoder_start = first, *_listed(settings.forced_bos_token_id)
        self._warned = False

    @cached_property
    def tree_reach(self) -> float:
        """The most tokens, with the prompt's, that the tree scores rightly."""
        network = self.network
        return network.tree_reach if network.proven or tree_agrees(network) else 0

    def next_log_probs(self, prompt: Tokens, prefixes: Sequence[Tokens]) -> np.ndarray:
        scorer = self.cache.get(key := ("scorer", prompt)) or self.scorer(prompt, self.cache)
        rows = scorer.continuations(prefixes)[1]
        self.cache.put(key, scorer)
        return rows

    def scorer(self, prompt: Tokens, cache: Cache, common: Tokens = ()) -> Scorer:
        network = self.network
        if not self.continues:
            if not prompt:
                raise InputError("an encoder-decoder model needs a text to work on; give a prompt")
            return BatchScorer(network, cache, self._decoder_start, prompt)
        network.check(self.name)
        shared = shared_length(common, prompt[:-1])
        if len(prompt) - shared > _LONGEST_REST or not common:
            shared = len(prompt) - 1
        scorer = _ByLength(
            TokenTree(network, cache, prompt[: max(shared, 1)], shared, prompt[shared:]),
            BatchScorer(network, cache, prompt),
            self.tree_reach - len(prompt),
        )
        if not (network.int8 and len(prompt) == 1):
            return scorer
        plain = TokenTree(network, Cache(), prompt, 0, prompt) if network.proven else None
        return ExactFirstToken(
            scorer, plain or BatchScorer(network, cache, prompt), network, prompt
        )

    def max_tokens_after(self, prompt: Tokens) -> float:
        limit = self.network.positions(len(prompt))
        if self.continues:
            return limit - len(prompt)
        most = self.tokenizer.model_max_length if np.isinf(limit) else limit
        if len(prompt) > most:
            raise InputError(
                f"the model reads {most} tokens, and the prompt has {len(prompt)}; shorten it"
            )
        return limit - len(self._decoder_start)

    def warn_if_slow(self, tokens: int | None = None) -> None:
        """Once. Decoding needs no warning, since it has the model's own cache."""
        if self._warned or (tokens or _SHORTEST_REACH) <= self.tree_reach:
            return
        self._warned = True
        texts = f"texts of over {self.tree_reach} tokens" if self.tree_reach else "sentences"
        warnings.warn(
            f"the architecture of {self.name} lets {texts} share no work, "
            "so they take the slow scorer, which reads each one whole",
            stacklevel=4,
        )

    @property
    def max_prefixes(self) -> int:
        return int(min(max(self.cache.budget / self.network.token_bytes / _USUAL_TOKENS, 64), 1e6))

    def embeddings(self, dimensions: int) -> np.ndarray:
        weights = self.network.model.get_input_embeddings().weight
        return weights[: len(self.token_bytes), :dimensions].detach().float().cpu().numpy()


class _ByLength:
    """A `Scorer` that uses `tree` for sequences of up to `reach` tokens."""

    def __init__(self, tree: Scorer, batches: Scorer, reach: float) -> None:
        self._tree, self._batches, self._reach = tree, batches, reach

    def log_probs(self, sequences: Sequence[Tokens], finals: Sequence[Tokens]) -> np.ndarray:
        return self._scorer(sequences).log_probs(sequences, finals)

    def continuations(self, sequences: Sequence[Tokens]) -> tuple[np.ndarray, np.ndarray]:
        return self._scorer(sequences).continuations(sequences)

    def step(self, sequences: Sequence[Tokens]) -> np.ndarray:
        return self._scorer(sequences).step(sequences)

    def _scorer(self, sequences: Sequence[Tokens]) -> Scorer:
        return self._tree if max(map(len, sequences), default=0) <= self._reach else self._batches


def _listed(tokens: int | list[int] | None) -> Tokens:
    return () if tokens is None else tuple(np.atleast_1d(tokens).tolist())
