"""Choosing a scorer: the token tree wherever it is right, and plain batches elsewhere."""

import inspect
import math
import warnings
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
from numpy.typing import ArrayLike

from cgmh.errors import ModelError
from cgmh.lm.cache import Cache
from cgmh.lm.transformers.batches import BatchScorer
from cgmh.lm.transformers.network import Network, Scorer, Tokens
from cgmh.lm.transformers.token_tree import TokenTree
from cgmh.text.words import shared_length

_LONGEST_REST = 128  # tokens of a prompt that are nodes of its tree; every sequence walks them
_SHORTEST_REACH = 256  # below it, most prompts leave no room for the tree


class Scorers:
    """Makes the scorers of one network, and says once if they must be slow."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._warned = False

    @cached_property
    def tree_reach(self) -> float:
        """The most tokens, with the prompt's, that the tree scores rightly."""
        network = self._network
        return network.tree_reach if network.proven or _tree_agrees(network) else 0

    def make(
        self, cache: Cache, prompt: Tokens, source: Tokens | None, opening: Tokens = ()
    ) -> "ByLength":
        """`opening` is what other prompts may open with too, so that they share the work on it."""
        shared = shared_length(opening, prompt[:-1])
        if len(prompt) - shared > _LONGEST_REST or not opening:
            opening, shared = prompt, len(prompt) - 1
        stem = prompt[: max(shared, 1)]
        return ByLength(
            TokenTree(self._network, cache, stem, shared, prompt[shared:]),
            BatchScorer(self._network, cache, prompt, source),
            self.tree_reach - len(prompt),
        )

    def warn_if_slow(self, name: str, tokens: int = _SHORTEST_REACH) -> None:
        """For a sentence and prompt of that many tokens. Decoding has the model's own cache."""
        if self._warned or tokens <= self.tree_reach:
            return
        self._warned = True
        texts = f"texts of over {self.tree_reach} tokens" if self.tree_reach else "sentences"
        warnings.warn(
            f"the architecture of {name} lets {texts} share no work, "
            "so they take the slow scorer, which reads each one whole",
            stacklevel=4,
        )


class ByLength:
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


def _tree_agrees(network: Network) -> bool:
    """Recurrent layers, ALiBi and rescaled logits all break the tree, so try it."""
    model = network.model
    if model.config.is_encoder_decoder or type(network.head) is not torch.nn.Linear:
        return False
    if "position_ids" not in inspect.signature(model.base_model.forward).parameters:
        return False
    expected = trial(network, lambda prompt: BatchScorer(network, Cache(0), prompt))
    try:
        # In 16 bits the two differ by more than a slight rescaling does, but this is exact.
        plain_head = model.dtype == torch.float32 or _head_is_all(network, network.sample_tokens(2))
        return plain_head and tree_gives(network, expected)
    except ModelError:
        raise
    except Exception:  # each such architecture fails in a way of its own
        return False


def trial(network: Network, scorer_after: Callable[[Tokens], Scorer]) -> np.ndarray:
    """The scores of a few sequences that share some of their tokens."""
    a, b, c, d = network.sample_tokens(4)
    room = int(min(network.tree_reach, network.positions(2), 6)) - 2
    sequences = [tokens[:room] for tokens in [(a, b, c, d), (a, c, b), (d, d, a), (b,)]]
    scorer, finals = scorer_after((a, b)), [(c, d)] * len(sequences)
    scorer.log_probs(sequences[:1], finals[:1])  # so that a tree has old nodes as well as new
    return scorer.log_probs(sequences, finals)


def tree_gives(network: Network, expected: ArrayLike) -> bool:
    """Whether the token tree passes the `trial`."""
    cache = Cache(math.inf)
    found = trial(network, lambda prompt: TokenTree(network, cache, prompt[:1], 1, prompt[1:]))
    rounding = max(1e-3, 64 * torch.finfo(network.model.dtype).eps)
    return np.allclose(found, expected, rtol=0, atol=rounding)


def _head_is_all(network: Network, tokens: Tokens) -> bool:
    """Whether the logits are just the output layer's, of the last hidden state."""
    with network.running():
        ids = network.tensor([tokens])
        hidden = network.model.base_model(input_ids=ids, use_cache=False).last_hidden_state
        logits = network.model(input_ids=ids, use_cache=False).logits
        return torch.equal(network.logits(hidden).float(), logits.float())
