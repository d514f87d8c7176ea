"""`llama.decode` as one ONNX graph with 8-bit layers, which gives the same bits in any batch.

Only attention's mean of the values sums over tokens, in an order that depends on the batch. It is
taken in float64, where the order matters too little for float32 to show it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from cgmh.lm.transformers.onnx_graph import CONTRIB, Graph, kept_graph

_KEPT = np.float16  # keys, values and last hidden states
_FLOAT_INPUTS = ("hidden", "cos", "sin", "mask")
_EXACT_NEURONS = 32  # of each layer
_NEGLIGIBLE = np.float32(-60)  # as a logit: too small for any sum, and too large to underflow


class LlamaGraph:
    """Of a decoder whose linear layers are `Int8Linear`."""

    def __init__(self, decoder: Any, key: str, threads: int) -> None:
        self._decoder, config = decoder, decoder.config
        self._groups, self._parts = config.num_key_value_heads, 2 * len(decoder.layers)
        self._channels = decoder.layers[0].self_attn.k_proj.out_features // self._groups
        self._session = kept_graph(key, self._build, threads)

    def __call__(
        self,
        ids: torch.Tensor,
        positions: torch.Tensor,
        stem: Sequence[torch.Tensor],
        old: torch.Tensor | None,
        sees: np.ndarray,
    ) -> tuple[torch.Tensor, list[torch.Tensor]]:
        """As `tree_pass.attend`."""
        hidden = self._decoder.embed_tokens.weight[ids].float()
        cos, sin = self._decoder.rotary_emb(hidden, positions[None])
        half = self._channels // 2
        width = self._parts * self._groups * self._channels + hidden.shape[1]
        nothing = torch.empty((1, self._groups, 0, self._channels), dtype=torch.half)
        stem = self.widened(stem or [nothing] * self._parts)
        inputs = {
            "hidden": hidden.numpy(),
            "cos": cos[..., :half].numpy(),
            "sin": sin[..., :half].numpy(),
            "mask": np.where(sees, np.float32(0), -np.inf),
            "old": np.empty((0, width), _KEPT) if old is None else old.numpy(),
            **{f"stem {number}": part.numpy() for number, part in enumerate(stem)},
        }
        hidden, *parts = map(torch.from_numpy, self._session.run(None, inputs))
        return hidden, parts

    def widened(self, stem: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """A stem as attention reads it. Converting it takes longer than attending to it."""
        return [part.double() if number % 2 else part for number, part in enumerate(stem)]

    def is_invariant(self) -> bool:
        """Whether this processor's kernels do give a token the same bits in batches of any size."""

        def last(count: int) -> torch.Tensor:
            """Of a text's second token, after `count` others that it does not see."""
            ids, ones = torch.arange(1 - count, 2).abs(), torch.ones(count + 1, dtype=torch.long)
            sees = np.hstack([np.ones((count + 1, 1), bool), np.eye(count + 1, dtype=bool)])
            return self(ids, ones, stem, None, sees)[0][-1]

        stem = self(torch.tensor([0]), torch.tensor([0]), [], None, np.ones((1, 1), bool))[1]
        alone = last(0)
        return all(torch.equal(last(count), alone) for count in (1, 2, 3, 8, 18))

    def _build(self, graph: Graph) -> Mapping[str, Any]:
        op, config, groups, channels = graph.op, self._decoder.config, self._groups, self._channels
        hidden, cos, sin, mask = (graph.input(name, np.float32) for name in _FLOAT_INPUTS)
        # The query heads that share keys attend as one head with more rows, so no key is copied.
        mask = op("Tile", mask, [config.num_attention_heads // groups, 1])
        old, parts = graph.input("old", _KEPT), list[str]()

        def normed(norm: Any, rows: str) -> str:
            return op("RMSNormalization", rows, norm.weight.numpy(), epsilon=config.rms_norm_eps)

        def heads(rows: str, count: int = groups) -> str:
            return op("Transpose", op("Reshape", rows, [1, -1, count, channels]), perm=[0, 2, 1, 3])

        def joined(own: str, stem_type: Any) -> list[str]:
            """The stem's keys or values, the old nodes', and these."""
            number, size = len(parts), groups * channels
            parts.append(graph.cast(own, _KEPT))
            earlier = heads(op("Slice", old, [number * size], [(number + 1) * size], [1]))
            return [graph.input(f"stem {number}", stem_type), earlier, parts[-1]]

        uses_rope = getattr(config, "no_rope_layers", None)
        for number, layer in enumerate(self._decoder.layers):
            attention, inputs = layer.self_attn, normed(layer.input_layernorm, hidden)
            queries = heads(_times(graph, inputs, attention.q_proj), config.num_attention_heads)
            keys, values = (
                heads(_times(graph, inputs, own)) for own in (attention.k_proj, attention.v_proj)
            )
            if config.model_type == "qwen3":
                queries, keys = normed(attention.q_norm, queries), normed(attention.k_norm, keys)
            if not uses_rope or uses_rope[number]:
                queries, keys = (op("RotaryEmbedding", own, cos, sin) for own in (queries, keys))
            queries = op("Reshape", queries, [1, groups, -1, channels])
            keys = graph.cast(op("Concat", *joined(keys, _KEPT), axis=2), np.float32)
            # With a factor, the runtime does not take a kernel of its own for one row.
            logits = op("FusedMatMul", queries, keys, alpha=attention.scaling, transB=1, **CONTRIB)
            mixed = _mean(graph, op("Add", logits, mask), *joined(values, np.float64))
            mixed = op("Reshape", mixed, [config.num_attention_heads, -1, channels])
            mixed = op("Flatten", op("Transpose", mixed, perm=[1, 0, 2]))
            hidden = op("Add", hidden, _times(graph, mixed, attention.o_proj))
            inputs = normed(layer.post_attention_layernorm, hidden)
            hidden = op("Add", hidden, _feed_forward(graph, inputs, layer.mlp))
        hidden = graph.cast(normed(self._decoder.norm, hidden), _KEPT)
        return dict.fromkeys([hidden, *parts], _KEPT)


def _times(graph: Graph, rows: str, layer: Any, kept: Any = 1) -> str:
    """The weights are first multiplied by `kept`, a row or a column."""
    product = graph.times(rows, layer.blocks(kept), layer.in_features)
    return product if layer.bias is None else graph.op("Add", product, layer.bias.numpy())


def _mean(graph: Graph, logits: str, stem: str, *later: str) -> str:
    """Of the values, under the softmax of the logits. The runtime's own is slow in float64."""
    op = graph.op
    logits = op("Max", op("Sub", logits, op("ReduceMax", logits, [3])), _NEGLIGIBLE)
    weights, cut = graph.cast(op("Exp", logits), np.float64), op("Shape", stem, start=2, end=3)
    others = op("Concat", *later, axis=2)
    others = graph.cast(others, np.float32, np.float64)  # several times quicker than in one step
    first = op("MatMul", op("Slice", weights, [0], cut, [3]), stem)
    second = op("MatMul", op("Slice", weights, cut, [1 << 62], [3]), others)
    mean = op("Div", op("Add", first, second), op("ReduceSum", weights, [3]))
    return graph.cast(mean, np.float32)


def _feed_forward(graph: Graph, rows: str, mlp: Any) -> str:
    """The neurons with the largest weights stay in float32. They make the massive activations that
    `first_token.py` describes, which in some models come at a text's second token.
    """
    op, gate, up, down = graph.op, mlp.gate_proj, mlp.up_proj, mlp.down_proj

    def gated(gates: str, values: str) -> str:
        return op("Mul", op("QuickGelu", gates, alpha=1.0, **CONTRIB), values)

    def exact(layer: Any) -> str:
        product = op("MatMul", rows, layer.published[large].T.float().numpy())
        return product if layer.bias is None else op("Add", product, layer.bias[large].numpy())

    sizes = (
        torch.linalg.vector_norm(own.published, dim=axis, dtype=torch.float)
        for own, axis in [(gate, 1), (up, 1), (down, 0)]
    )
    large = torch.stack([*sizes]).prod(0).argsort(descending=True, stable=True)[:_EXACT_NEURONS]
    few = op("MatMul", gated(exact(gate), exact(up)), down.published[:, large].T.float().numpy())
    kept = torch.ones(up.out_features).index_fill_(0, large, 0)
    inner = gated(_times(graph, rows, gate), _times(graph, rows, up, kept[:, None]))
    return op("Add", few, _times(graph, inner, down, kept))
