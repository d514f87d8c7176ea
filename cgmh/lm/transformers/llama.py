"""The Llama decoder with nothing between its arithmetic, on a transformers model's own layers.

On a pass of a few tokens, transformers spends as long in small operations as in multiplying.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch.nn.functional import rms_norm, scaled_dot_product_attention

ARCHITECTURES = ("llama", "mistral", "qwen2", "qwen3", "smollm3")

Joined = Callable[..., list[torch.Tensor]]
"""Takes a layer's number and its new keys and values, and gives all that it attends to."""


def decode(
    decoder: Any, ids: torch.Tensor, joined: Joined, positions: torch.Tensor, mask: torch.Tensor
) -> torch.Tensor:
    """The last hidden state of each token in `ids`. `mask` is added to their attention logits."""
    config, count = decoder.config, len(ids)
    groups = config.num_key_value_heads
    hidden = decoder.embed_tokens.weight[ids].to(decoder.norm.weight.dtype)
    cos, sin = (part[0] for part in decoder.rotary_emb(hidden, positions[None]))
    half = cos.shape[-1] // 2
    sin = torch.cat([-sin[:, :half], sin[:, half:]], -1)
    # The query heads that share keys attend as one head with more rows, so no key is copied.
    mask = mask.repeat(config.num_attention_heads // groups, 1)
    uses_rope = getattr(config, "no_rope_layers", None)  # despite its name, 1 where it does

    def heads(projection: Any, inputs: torch.Tensor) -> torch.Tensor:
        return projection.forward(inputs).view(1, count, -1, 2 * half).transpose(1, 2)

    def rotated(heads: torch.Tensor) -> torch.Tensor:
        return heads.roll(half, -1).mul_(sin).addcmul_(heads, cos)

    def normed(norm: Any, hidden: torch.Tensor) -> torch.Tensor:
        return rms_norm(hidden, hidden.shape[-1:], norm.weight, config.rms_norm_eps)

    for number, layer in enumerate(decoder.layers):
        attention, mlp = layer.self_attn, layer.mlp
        inputs = normed(layer.input_layernorm, hidden)
        queries, keys = heads(attention.q_proj, inputs), heads(attention.k_proj, inputs)
        if config.model_type == "qwen3":
            queries, keys = normed(attention.q_norm, queries), normed(attention.k_norm, keys)
        if not uses_rope or uses_rope[number]:
            queries, keys = rotated(queries), rotated(keys)
        keys, values = joined(number, keys, heads(attention.v_proj, inputs))
        queries = queries.reshape(1, groups, -1, 2 * half)
        mixed = scaled_dot_product_attention(queries, keys, values, mask, scale=attention.scaling)
        mixed = mixed.reshape(-1, count, 2 * half).transpose(0, 1).reshape(count, -1)
        hidden += attention.o_proj.forward(mixed)

        inputs = normed(layer.post_attention_layernorm, hidden)
        gates = mlp.act_fn.forward(mlp.gate_proj.forward(inputs))
        hidden += mlp.down_proj.forward(gates.mul_(mlp.up_proj.forward(inputs)))
    return normed(decoder.norm, hidden)
