"""One pass of a decoder over tokens that each attend to a set of their own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from cgmh.clock import check_time
from cgmh.lm.scorer import Tokens
from cgmh.lm.transformers import llama
from cgmh.lm.transformers.network import Network

_STEM_TOKENS_A_PASS = 128  # a time limit can only stop between passes

Parts = list[torch.Tensor]
"""Each layer's keys and then its values, with the axes (1, head, token, channel)."""


class Stem(NamedTuple):
    """The opening of a prompt, which all later tokens attend to."""

    parts: Parts

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self.parts)


def flattened(parts: Parts) -> torch.Tensor:
    """A row for each token, with all its keys and values."""
    return torch.cat([part[0].transpose(0, 1).flatten(1) for part in parts], 1)


def _unflattened(rows: torch.Tensor, like: Parts) -> Parts:
    """The inverse of `flattened`, with no copy. Further columns are left out."""
    shapes = [(part.shape[1], part.shape[3]) for part in like]
    sizes = [heads * channels for heads, channels in shapes]
    pairs = zip(rows[:, : sum(sizes)].split(sizes, 1), shapes, strict=True)
    return [block.unflatten(1, shape).transpose(0, 1)[None] for block, shape in pairs]


def read_stem(network: Network, tokens: Tokens) -> Stem:
    parts: Parts = []
    for start in range(0, len(tokens), _STEM_TOKENS_A_PASS):
        own = tokens[start : start + _STEM_TOKENS_A_PASS]
        sees = np.tri(len(own), start + len(own), start, dtype=bool)
        new = attend(network, own, range(start, start + len(own)), parts, None, sees)[1]
        blocks = zip(parts, new, strict=True) if parts else zip(new)
        parts = [torch.cat(pair, 2) for pair in blocks]
    return Stem(network.graph.widened(parts) if network.graph else parts)


def attend(
    network: Network,
    tokens: Sequence[int],
    positions: Sequence[int],
    stem: Parts,
    old: torch.Tensor | None,
    sees: np.ndarray,
) -> tuple[torch.Tensor, Parts]:
    """The tokens' last hidden states, and their keys and values.

    `old` has a row for each earlier node: its keys and values, `flattened`, and its hidden state.
    `sees` has a row for each token, over the stem's tokens, the old nodes and then their own.
    """
    check_time()
    model, network.tokens_forwarded = network.model, network.tokens_forwarded + len(tokens)
    ids, places = network.tensor(tokens), network.tensor(positions)
    if network.graph:
        return network.graph(ids, places, stem, old, sees)
    mask = torch.zeros(sees.shape, dtype=model.dtype, device=network.device)
    mask.masked_fill_(torch.from_numpy(~sees).to(network.device), torch.finfo(model.dtype).min)
    earlier = [stem] * bool(stem) + ([] if old is None else [_unflattened(old, stem)])
    new: Parts = []

    def joined(layer: int, *own: torch.Tensor) -> Parts:
        """A layer's keys and values, with the earlier ones before them."""
        new.extend(own)
        blocks = (block[2 * layer : 2 * layer + 2] for block in earlier)
        return [torch.cat(parts, 2) for parts in zip(*blocks, own, strict=True)]

    if network.direct:
        return llama.decode(model.base_model, ids, joined, places, mask), new
    from cgmh.lm.transformers.any_decoder import decode  # which imports transformers

    return decode(model.base_model, ids, joined, places, mask), new
