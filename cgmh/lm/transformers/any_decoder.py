"""`llama.decode` for any other architecture, through the model's own `forward`."""

from functools import partial
from typing import Any

import torch
from transformers.cache_utils import Cache, DynamicLayer

from cgmh.lm.transformers.llama import Joined
from cgmh.lm.transformers.network import cache_argument


def decode(
    decoder: Any, ids: torch.Tensor, joined: Joined, positions: torch.Tensor, mask: torch.Tensor
) -> torch.Tensor:
    count, earlier = decoder.config.get_text_config().num_hidden_layers, mask.shape[1] - len(ids)
    cache = Cache(layers=[_Layer(partial(joined, number), earlier) for number in range(count)])
    return decoder(
        input_ids=ids[None],
        attention_mask=mask[None, None],
        position_ids=positions[None],
        use_cache=True,
        **{cache_argument(decoder): cache},
    ).last_hidden_state[0]


class _Layer(DynamicLayer):
    def __init__(self, joined: Joined, earlier: int) -> None:
        super().__init__()
        self._joined, self._earlier = joined, earlier

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *_: Any, **__: Any
    ) -> Any:
        return tuple(self._joined(key_states, value_states))

    def get_seq_length(self) -> int:
        return self._earlier
