"""A transformers model on token numbers: how to run it, and how far its scores can be trusted."""

import inspect
import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch

from cgmh.errors import ModelError
from cgmh.lm.scorer import Tokens
from cgmh.lm.transformers import llama, packing
from cgmh.lm.transformers.devices import memory_of
from cgmh.lm.transformers.int8 import Int8Linear


class Network:
    """The weights, and the limits that the model's configuration states."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.head = model.get_output_embeddings()
        """The output layer, for its weights."""
        self.logits = self.head
        """The output layer as a function."""
        self.int8: Any = getattr(model, "int8_weights", None)
        self.dtype = "int8" if self.int8 else str(model.dtype).removeprefix("torch.")
        self.parameters = self.int8.parameters if self.int8 else model.num_parameters()
        self.tokens_forwarded = 0
        self.proven = False
        """Whether it is known to be causal, and to suit the token tree."""
        self._ours = self._checked = False
        self._modules = [*model.modules()]
        config = model.config.get_text_config(decoder=True)
        self._positions = getattr(config, "max_position_embeddings", None) or math.inf
        self._rope_switch = _rope_switch(config)
        window = getattr(config, "sliding_window", None) or getattr(config, "window_size", None)
        chunk = getattr(config, "attention_chunk_size", None)
        self.tree_reach = min(window or math.inf, chunk or math.inf, self._rope_switch)
        """How many tokens a text may have for each to see all before it, at fixed positions."""

    @property
    def device(self) -> torch.device:
        return self.model.device

    @property
    def direct(self) -> bool:
        """Whether `llama.decode` runs the decoder, in place of transformers."""
        return self.model.config.model_type in llama.ARCHITECTURES and self._has_known_layers()

    @property
    def graph(self) -> Any:
        """The `LlamaGraph` that runs the decoder, if one does."""
        return self.int8.graph if self.int8 and self.int8.rounds else None

    @property
    def epsilon(self) -> float:
        """About the relative error of a layer's result."""
        return 2.0**-11 if self.int8 and self.int8.rounds else torch.finfo(self.model.dtype).eps

    def output_weights(self, tokens: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor | float]:
        head = self.head
        weights = head.rows(tokens) if isinstance(head, Int8Linear) else head.weight[tokens].float()
        return weights, 0.0 if head.bias is None else head.bias[tokens].float()

    def _has_known_layers(self) -> bool:
        """And no hook, which would be passed over. An owner may add one at any time."""
        return not getattr(self.model, "is_quantized", False) and all(
            not (module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module))
            and type(module).__module__.startswith(("torch.", "transformers.", "cgmh."))
            for module in self._modules
        )

    @property
    def token_bytes(self) -> int:
        """About what a token's keys and values take."""
        config = self.model.config.get_text_config(decoder=True)
        heads = getattr(config, "num_attention_heads", 1)
        shared = (getattr(config, "num_key_value_heads", None) or heads) / heads
        numbers = getattr(config, "hidden_size", 1024) * getattr(config, "num_hidden_layers", 12)
        size = 2 if self.graph else self.model.dtype.itemsize
        return int(2 * numbers * shared * size) + 1500

    def positions(self, prompt: int) -> float:
        """How many tokens a text may have, if its prompt has `prompt` of them.

        LongRoPE moves every token once a text passes a certain length, so that a prefix has no
        one score. A text must lie on its prompt's side of that length.
        """
        crossed = prompt > self._rope_switch
        return self._positions if crossed else min(self._positions, self._rope_switch)

    def optimise(self) -> None:
        """For a model that nobody else uses. It is changed, where its layers are the known ones."""
        self._ours = True
        if self._has_known_layers() and not self.int8:
            self._modules = []  # or those that are replaced would stay in memory
            packing.pack(self.model)
            self.logits = self.model.get_output_embeddings()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Every pass is made within it: with no gradients and no dropout."""
        training = [] if self._ours else [m for m in self._modules if m.training]
        threads = torch.get_num_threads()
        try:
            for module in training:
                module.training = False
            if self.int8:  # torch's idle threads would spin on the cores that the layers need
                torch.set_num_threads(1)
            with memory_of(self.device), torch.inference_mode(), self._multiplying():
                yield
        finally:
            if self.int8:
                torch.set_num_threads(threads)
            for module in training:
                module.training = True

    def _multiplying(self) -> AbstractContextManager[Any]:
        if self._ours or self.dtype != "float32" or not packing.suits(self.model):
            return nullcontext()
        return packing.WeightsFirst() if self._has_known_layers() else nullcontext()

    def tensor(self, numbers: Any) -> torch.Tensor:
        return torch.tensor(numbers, dtype=torch.long, device=self.device)

    def check(self, name: str) -> None:
        """Refuse a model that sees later tokens, whose scores would be no probabilities."""
        if self._checked or self.proven or self.model.config.is_encoder_decoder:
            return
        config = self.model.config.get_text_config()
        declared = getattr(config, "use_bidirectional_attention", None) in (True, "all")
        if declared or getattr(config, "is_causal", None) is False or self._looks_ahead():
            raise not_causal(name, "attends in both directions")
        self._checked = True

    def sample_tokens(self, count: int) -> Tokens:
        """Tokens to try the model on, spread over its vocabulary."""
        size = self.model.config.get_text_config(decoder=True).vocab_size
        return tuple(size * part // (count + 1) for part in range(1, count + 1))

    def _looks_ahead(self) -> bool:
        a, b, c = self.sample_tokens(3)
        with self.running():
            logits = self.model(self.tensor([[a, b], [a, c]]), use_cache=False).logits.float()
            first, second = (logits[0] - logits[1]).abs().amax(-1).tolist()
        return first > second * max(1e-4, 4 * self.epsilon)


def cache_argument(module: Any) -> str:
    """The name under which a module takes and returns its cache. transformers is changing it."""
    accepted = inspect.signature(module.forward).parameters
    return next((name for name in ("cache", "cache_params") if name in accepted), "past_key_values")


def not_causal(name: str, fault: str) -> ModelError:
    return ModelError(f"{name} {fault}; give a causal one, which reads left to right")


def _rope_switch(config: Any) -> float:
    rope = getattr(config, "rope_parameters", None) or {}
    kinds = [rope, *(own for own in rope.values() if isinstance(own, dict))]  # by type of layer
    long = (kind for kind in kinds if kind.get("rope_type") == "longrope")
    return min((kind["original_max_position_embeddings"] for kind in long), default=math.inf)
