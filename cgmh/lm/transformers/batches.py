"""The plain way to score with a transformer: a row for each sequence, under its own `forward`."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from cgmh.clock import check_time
from cgmh.lm.cache import Cache
from cgmh.lm.scorer import Tokens
from cgmh.lm.transformers.network import Network, cache_argument

_TOKENS_A_BATCH = 512


class BatchScorer:
    """A `Scorer` that is right for every architecture. It reads the prompt again for each row.

    For an encoder-decoder model, `source` is what the encoder reads, and `prompt` is the start of
    what the decoder does.
    """

    def __init__(
        self, network: Network, cache: Cache, prompt: Tokens, source: Tokens | None = None
    ) -> None:
        self._network, self._cache, self._prompt, self._source = network, cache, prompt, source
        self._past: Any = None  # the model's own cache, after the last `step`
        self._rows: dict[Tokens, int] = {}
        self._key = object()

    def log_probs(self, sequences: Sequence[Tokens], finals: Sequence[Tokens]) -> np.ndarray:
        with self._network.running():
            scored = zip(self._whole(sequences), finals, strict=True)
            return np.array(
                [total + row[list(last)].logsumexp(0).item() for (total, row), last in scored]
            )

    def continuations(self, sequences: Sequence[Tokens]) -> tuple[np.ndarray, np.ndarray]:
        with self._network.running():
            totals, rows = zip(*self._whole(sequences), strict=True)
            return np.array(totals), torch.stack(rows).cpu().numpy()

    def step(self, sequences: Sequence[Tokens]) -> np.ndarray:
        model = self._network.model
        name = cache_argument(model)
        options = {"use_cache": True, name: self._past}
        if "logits_to_keep" in inspect.signature(model.forward).parameters:
            options["logits_to_keep"] = 1
        with self._network.running():
            if self._past is None:  # the first pass, or a model that keeps no cache
                ids = [(*self._prompt, *tokens) for tokens in sequences]
            else:
                self._follow([self._rows[tokens[:-1]] for tokens in sequences])
                ids = [tokens[-1:] for tokens in sequences]
            output = self._forward(ids, **options)
            self._past = output[name] if hasattr(output.get(name), "reorder_cache") else None
            self._rows = {tokens: row for row, tokens in enumerate(sequences)}
            return output.logits[:, -1].float().cpu().numpy()

    def _whole(self, sequences: Sequence[Tokens]) -> Iterator[tuple[float, torch.Tensor]]:
        """Each sequence's log-probability, and the next token's."""
        start, longest = len(self._prompt), max(map(len, sequences), default=0)
        rows = max(1, _TOKENS_A_BATCH // (start + longest))
        for first in range(0, len(sequences), rows):
            batch = sequences[first : first + rows]
            # Padding on the right needs no mask: a causal model never looks ahead.
            ids = [(*self._prompt, *tokens, *[0] * (longest - len(tokens))) for tokens in batch]
            logits = self._forward(ids, use_cache=False).logits[:, start - 1 :]
            for tokens, row in zip(batch, logits.float().log_softmax(-1), strict=True):
                # Summed in Python, since some devices have no float64.
                total = sum(row[list(range(len(tokens))), list(tokens)].tolist())
                yield total, row[len(tokens)].clone()

    def _forward(self, rows: Sequence[Tokens], **options: Any) -> Any:
        check_time()
        ids = self._network.tensor(rows)
        self._network.tokens_forwarded += ids.numel()
        if self._source is None:
            return self._network.model(input_ids=ids, **options)
        from transformers.modeling_outputs import BaseModelOutput

        encoded = BaseModelOutput(self._encoded().expand(len(ids), -1, -1))
        return self._network.model(decoder_input_ids=ids, encoder_outputs=encoded, **options)

    def _encoded(self) -> Any:
        if (encoded := self._cache.get(self._key)) is None:
            ids = self._network.tensor([self._source])
            encoded = self._network.model.get_encoder()(input_ids=ids).last_hidden_state
            self._cache.put(self._key, encoded, encoded.nbytes)
        return encoded

    def _follow(self, parents: list[int]) -> None:
        """Give each sequence its parent's keys and values."""
        if parents == list(range(len(self._rows))):
            return
        if self._source is None:
            self._past.reorder_cache(self._network.tensor(parents))
            return
        self._past.self_attention_cache.reorder_cache(self._network.tensor(parents))
        for layer in self._past.cross_attention_cache.layers:  # the source's are the same for all
            layer.keys = layer.keys[:1].expand(len(parents), -1, -1, -1)
            layer.values = layer.values[:1].expand(len(parents), -1, -1, -1)
