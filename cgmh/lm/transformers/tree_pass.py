"""One pass of a decoder over tokens that each attend to a set of their own."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers.cache_utils import Cache, DynamicLayer

from cgmh.clock import check_time
from cgmh.lm.transformers import llama
from cgmh.lm.transformers.network import Network, Tokens, cache_argument

_STEM_TOKENS_A_PASS = 512  # a mask grows with the square

Parts = list[torch.Tensor]
"""Each layer's keys and then its values, with the axes (1, head, token, channel)."""


class Stem(NamedTuple):
    """The opening of a prompt, which all later tokens attend to."""

    parts: Parts

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in self.parts)

    def unflattened(self, rows: torch.Tensor) -> Parts:
        """The inverse of `flattened`, with no copy."""
        shapes = [(part.shape[1], part.shape[3]) for part in self.parts]
        blocks = rows.split([heads * channels for heads, channels in shapes], 1)
        pairs = zip(blocks, shapes, strict=True)
        return [block.unflatten(1, shape).transpose(0, 1)[None] for block, shape in pairs]


def flattened(parts: Parts) -> torch.Tensor:
    """A row for each token, with all its keys and values."""
    return torch.cat([part[0].transpose(0, 1).flatten(1) for part in parts], 1)


def read_stem(network: Network, tokens: Tokens) -> Stem:
    blocks: list[Parts] = []
    for start in range(0, len(tokens), _STEM_TOKENS_A_PASS):
        own = tokens[start : start + _STEM_TOKENS_A_PASS]
        sees = np.tri(len(own), start + len(own), start, dtype=bool)
        blocks.append(attend(network, own, range(start, start + len(own)), blocks, sees)[1])
    return Stem([torch.cat(parts, 2) for parts in zip(*blocks, strict=True)])


def attend(
    network: Network,
    tokens: Sequence[int],
    positions: Sequence[int],
    earlier: Sequence[Parts],
    sees: np.ndarray,
) -> tuple[torch.Tensor, Parts]:
    """The tokens' last hidden states, and their keys and values.

    `sees` has a row for each token, over the tokens of all `earlier` blocks and then their own.
    """
    check_time()
    model, network.tokens_forwarded = network.model, network.tokens_forwarded + len(tokens)
    ids, places = network.tensor(tokens), network.tensor(positions)
    mask = torch.zeros(sees.shape, dtype=model.dtype, device=network.device)
    mask.masked_fill_(torch.from_numpy(~sees).to(network.device), torch.finfo(model.dtype).min)
    count = model.config.get_text_config().num_hidden_layers
    layers = [_Layer([block[2 * n : 2 * n + 2] for block in earlier]) for n in range(count)]
    cache = Cache(layers=[*layers])
    if network.direct:
        hidden = llama.decode(model.base_model, ids, cache, places, mask)
    else:
        hidden = model.base_model(
            input_ids=ids[None],
            attention_mask=mask[None, None],
            position_ids=places[None],
            use_cache=True,
            **{cache_argument(model.base_model): cache},
        ).last_hidden_state[0]
    return hidden, [part for layer in layers for part in layer.new]


class _Layer(DynamicLayer):
    """Gives one layer's attention the earlier keys and values, and keeps the new ones apart."""

    def __init__(self, earlier: Sequence[Parts]) -> None:
        super().__init__()
        self._earlier = earlier
        self.new: Parts = []

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *_: Any, **__: Any
    ) -> Any:
        self.new = [key_states, value_states]
        return tuple(torch.cat(parts, 2) for parts in zip(*self._earlier, self.new, strict=True))

    def get_seq_length(self) -> int:
        return sum(keys.shape[2] for keys, _ in self._earlier)
