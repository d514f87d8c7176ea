"""Trying the token tree on a model, against the model's own `forward`."""

import inspect
import math
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import ArrayLike

from cgmh.errors import ModelError
from cgmh.lm.cache import Cache
from cgmh.lm.scorer import Scorer, Tokens
from cgmh.lm.transformers.batches import BatchScorer
from cgmh.lm.transformers.int8 import Int8Linear
from cgmh.lm.transformers.network import Network
from cgmh.lm.transformers.token_tree import TokenTree


def tree_agrees(network: Network) -> bool:
    """Recurrent layers, ALiBi and rescaled logits all break the tree, so try it."""
    model = network.model
    if model.config.is_encoder_decoder or type(network.head) not in (torch.nn.Linear, Int8Linear):
        return False
    if "position_ids" not in inspect.signature(model.base_model.forward).parameters:
        return False
    expected = trial(network, lambda prompt: BatchScorer(network, Cache(0), prompt))
    try:
        # In fewer bits the two differ by more than a slight rescaling does, but this is exact.
        plain_head = network.dtype == "float32" or _head_is_all(network, network.sample_tokens(2))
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
    rounding = max(1e-3, 64 * network.epsilon)
    return np.allclose(found, expected, rtol=0, atol=rounding)


def _head_is_all(network: Network, tokens: Tokens) -> bool:
    """Whether the logits are just the output layer's, of the last hidden state."""
    with network.running():
        ids = network.tensor([tokens])
        hidden = network.model.base_model(input_ids=ids, use_cache=False).last_hidden_state
        logits = network.model(input_ids=ids, use_cache=False).logits
        return torch.equal(network.logits(hidden).float(), logits.float())
