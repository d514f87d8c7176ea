"""`dtype="int8"`: a model's linear layers in 8 bits, and the rest in float32.

Weights and activations are rounded in blocks within a row, so no row depends on another. But a
difference in the last bit of a sum can tip an activation to the next of its 255 levels, and that
grows into tenths of a nat. So a text has one score only if one of these holds:

- All else gives the same bits in any batch, as in `LlamaGraph`.
- What rounding takes from the activations is multiplied too, as further rows. That costs twice the
  arithmetic, and suits any architecture. `Int8Linear` does it.
"""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from torch.nn.functional import linear, pad

from cgmh.lm.disk_cache import kept_as_json
from cgmh.lm.transformers.llama_graph import LlamaGraph
from cgmh.lm.transformers.onnx_graph import BLOCK, Blocks, Graph, kept_graph
from cgmh.lm.transformers.packing import page_out

_SLOW_TO_CONVERT = 1e9  # parameters
_ROWS_AT_ONCE = 512  # of published weights, so that no layer is ever whole in float32


class Int8Weights:
    """Takes the place of `model`'s linear layers. `revision` names their published weights.

    Those are used, slowly, until `quantise` is called.
    """

    def __init__(self, model: Any, revision: str) -> None:
        self.key, self.parameters = f"int8 {revision}", model.num_parameters()
        self.rounds, self._silent = False, True
        self.graph: LlamaGraph | None = None
        self._layers: list[Int8Linear] = []
        for name, own in sorted(model.named_modules()):
            if _is_linear(own) and ".lora_" not in name:
                self._layers.append(Int8Linear(own, self))
                model.set_submodule(name, self._layers[-1])
        model.int8_weights = self

    def quantise(self, llama: Any = None) -> None:
        """`llama` is the model, if `llama.decode` is proven to run it."""
        self.rounds, threads = True, torch.get_num_threads()
        if llama:
            self._load([llama.lm_head], threads)  # first, since it takes the most memory to make
            graph = LlamaGraph(llama.model, f"{self.key} decoder", threads)
            machine = version("onnxruntime"), sorted(torch.cpu.get_capabilities().items()), threads
            if kept_as_json(f"invariant {self.key} {machine}", graph.is_invariant):
                self.graph = graph
                return
        self._load(self._layers, threads)

    def _load(self, layers: Sequence["Int8Linear"], threads: int) -> None:
        """One graph has them all, so that they share its threads. All but one get no rows."""

        def build(graph: Graph) -> Mapping[str, Any]:
            products = []
            for number, layer in enumerate(layers):
                nothing = np.empty((0, layer.in_features), np.float32)
                rows = graph.input(f"rows {number}", np.float32, nothing)
                products.append(graph.times(rows, layer.blocks(), layer.in_features))
            return dict.fromkeys(products, np.float32)

        def product(source: str, result: str, rows: torch.Tensor) -> torch.Tensor:
            return torch.from_numpy(session.run([result], {source: rows.numpy()})[0])

        key = f"{self.key} {[layer.published.shape for layer in layers]}"
        session = kept_graph(key, build, threads, spin=len(layers) > 1)
        for number, (layer, output) in enumerate(zip(layers, session.get_outputs(), strict=True)):
            layer.product = partial(product, f"rows {number}", output.name)

    def announce(self) -> None:
        if self._silent and self.parameters >= _SLOW_TO_CONVERT:
            print("cgmh: converting the model to 8 bits, which is done once", file=sys.stderr)
        self._silent = False

    @contextmanager
    def unrounded(self) -> Iterator[None]:
        """Within it the published weights are used."""
        self.rounds = False
        try:
            yield
        finally:
            self.rounds = True


class Int8Linear(torch.nn.Module):
    product: Callable[[torch.Tensor], torch.Tensor]

    def __init__(self, layer: Any, weights: Int8Weights) -> None:
        super().__init__()
        self._weights = weights
        self._transposed = not isinstance(layer, torch.nn.Linear)
        self.published = layer.weight.detach().T if self._transposed else layer.weight.detach()
        """Still mapped from the model's own file, so it takes no memory until it is read."""
        self.out_features, self.in_features = self.published.shape
        self.bias = None if layer.bias is None else layer.bias.detach().float()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = inputs.reshape(-1, self.in_features).float()
        if self._weights.rounds:
            rounded = _rounded(rows)
            both = self.product(torch.cat([rounded, rows - rounded]))
            outputs = both.unflatten(0, (2, -1)).sum(0)
        else:
            outputs = torch.cat([linear(rows, part) for part in self.published_rows()], -1)
        outputs = outputs.view(*inputs.shape[:-1], self.out_features)
        return outputs if self.bias is None else outputs.add_(self.bias)

    def rows(self, numbers: torch.Tensor) -> torch.Tensor:
        """Some rows of the weights, as they are multiplied."""
        rows = self.published[numbers].float()
        return _rounded(rows) if self._weights.rounds else rows

    def blocks(self, factors: Any = 1) -> Blocks:
        """Of the weights times `factors`."""
        self._weights.announce()
        shape = self.out_features, -(-self.in_features // BLOCK)
        levels, scales = torch.empty((*shape, BLOCK), dtype=torch.uint8), torch.empty(shape)
        factors = torch.as_tensor(factors).expand(self.published.shape)
        for number, rows in enumerate(self.published_rows()):
            part = slice(number * _ROWS_AT_ONCE, (number + 1) * _ROWS_AT_ONCE)
            signed, own = _quantised(rows * factors[part])
            levels[part], scales[part] = signed.add_(128), own[..., 0]
        return levels.numpy(), scales.numpy()

    def published_rows(self) -> Iterator[torch.Tensor]:
        yield from (rows.float() for rows in self.published.split(_ROWS_AT_ONCE))
        page_out(self.published)

    @cached_property
    def weight(self) -> torch.Tensor:
        """For the few architectures that read it themselves."""
        return (self.published.T if self._transposed else self.published).float()


def _is_linear(module: Any) -> bool:
    """GPT-2's Conv1D is a linear layer with its weights transposed."""
    return type(module) is torch.nn.Linear or type(module).__name__ == "Conv1D"


def _quantised(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Whole numbers from −127 to 127, with the axes (row, block, place), and each block's scale."""
    blocks = pad(rows, (0, -rows.shape[1] % BLOCK)).unflatten(1, (-1, BLOCK))
    scales = blocks.abs().amax(-1, keepdim=True).div_(127).clamp_(min=1e-30)
    return (blocks / scales).round_(), scales


def _rounded(rows: torch.Tensor) -> torch.Tensor:
    levels, scales = _quantised(rows)
    return levels.mul_(scales).flatten(1)[:, : rows.shape[1]]
