"""The llama.cpp back end, on the C functions that llama-cpp-python binds."""

import ctypes
import os
import re
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import llama_cpp
import numpy as np
from joblib import cpu_count

from cgmh.errors import ModelError
from cgmh.lm.backend import Backend
from cgmh.lm.cache import Cache, budget_for
from cgmh.lm.disk_cache import kept_digest
from cgmh.lm.gguf.context import MAX_LEAVES, Context, Stem
from cgmh.lm.options import gguf_parts
from cgmh.lm.scorer import RowScorer, Scorer, Tokens
from cgmh.text.words import shared_length

_LOG_ERROR = 4  # ggml's level
_errors: deque[str] = deque(maxlen=8)


@llama_cpp.llama_log_callback
def _log(level: int, text: bytes, _: Any) -> None:
    if level == _LOG_ERROR:
        _errors.append(text.decode(errors="replace").strip())


class LlamaCppBackend(Backend):
    dtype, rounding = "auto", 1.0

    def __init__(self, path: str, device: str | None) -> None:
        self._model = model = _loaded(path, device)
        if fault := self._fault():
            raise ModelError(f"{path} {fault}; give the transformers model that it was made from")
        self._vocab = vocab = llama_cpp.llama_model_get_vocab(model)
        self.revision = self.tokenizer_revision = kept_digest(gguf_parts(path))
        self.device, self.parameters = device, llama_cpp.llama_model_n_params(model)
        self.context_length = llama_cpp.llama_model_n_ctx_train(model)
        self.cache = Cache(budget_for(llama_cpp.llama_model_size(model)))
        self.chat_template = self._metadata("tokenizer.chat_template")
        self._size = llama_cpp.llama_vocab_n_tokens(vocab)
        special = llama_cpp.LLAMA_TOKEN_ATTR_CONTROL | llama_cpp.LLAMA_TOKEN_ATTR_UNKNOWN
        names = {
            token: llama_cpp.llama_vocab_get_text(vocab, token).decode(errors="replace")
            for token in range(self._size)
            if llama_cpp.llama_vocab_get_attr(vocab, token) & special
        }
        self.special_tokens = {name: token for token, name in names.items() if name}
        # From the file, since llama.cpp makes up a start token for one that names none.
        roles = {"bos": "bos", "eos": "eos", "unk": "unknown", "pad": "padding"}
        ids = {
            k: int(self._metadata(f"tokenizer.ggml.{v}_token_id") or -1) for k, v in roles.items()
        }
        self.token_roles = {f"{role}_token": names[n] for role, n in ids.items() if n in names}
        self.ends = tuple({llama_cpp.llama_vocab_eos(vocab)} - {-1})
        threads = re.match(r"[1-9]\d*", os.environ.get("OMP_NUM_THREADS", ""))
        count = int(threads[0]) if threads else cpu_count(only_physical_cores=True)
        self.context = Context(model, self._size, count, device != "cpu")

    def _fault(self) -> str:
        model = self._model
        if llama_cpp.llama_model_has_encoder(model):
            return "has an encoder, which cgmh does not run from a GGUF file"
        if llama_cpp.llama_model_is_recurrent(model) or llama_cpp.llama_model_is_hybrid(model):
            return "has recurrent layers, whose state llama.cpp cannot share between prefixes"
        causal = self._metadata(f"{self._metadata('general.architecture')}.attention.causal")
        if causal == "false" or llama_cpp.llama_model_is_diffusion(model):
            return "attends in both directions"
        has_tokens = self._metadata("tokenizer.ggml.model") not in ("", "none", "no_vocab")
        return "" if has_tokens else "has no tokenizer"

    def _metadata(self, key: str) -> str:
        read = partial(llama_cpp.llama_model_meta_val_str, self._model, key.encode())
        buffer = ctypes.create_string_buffer(max(read(None, 0), 0) + 1)
        read(buffer, len(buffer))
        return buffer.value.decode(errors="replace")

    @cached_property
    def token_bytes(self) -> list[bytes]:  # type: ignore[override]
        def piece(token: int, size: int = 256) -> bytes:
            buffer = ctypes.create_string_buffer(size)
            length = llama_cpp.llama_token_to_piece(self._vocab, token, buffer, size, 0, False)
            return buffer.raw[:length] if length >= 0 else piece(token, -length)

        return [*map(piece, range(self._size))]

    def tokenize(self, text: str) -> Sequence[int]:
        return self.tokenize_prompt(text, markers=False, framed=False)

    def tokenize_prompt(self, text: str, *, markers: bool, framed: bool) -> Sequence[int]:
        data = text.encode()
        fill: Callable[..., int] = partial(llama_cpp.llama_tokenize, self._vocab, data, len(data))
        size = len(data) + 8
        while (count := fill(tokens := (ctypes.c_int32 * size)(), size, framed, markers)) < 0:
            size = -count
        return tokens[:count]

    def next_log_probs(self, prompt: Tokens, prefixes: Sequence[Tokens]) -> np.ndarray:
        return self._rows(None, prompt, prefixes)

    def scorer(self, prompt: Tokens, cache: Cache, common: Tokens = ()) -> Scorer:
        """It starts from an empty context, since rounding depends on where in it tokens lie. So no
        request's scores depend on those before it.
        """
        shared = prompt[: shared_length(common or prompt, prompt[:-1])]
        self.context.clear(self.cache.budget)
        stem = cache.get(shared) or self.context.read(shared)
        cache.put(shared, stem, len(stem.state))
        return RowScorer(partial(self._rows, stem, prompt), cache)

    def _rows(self, stem: Stem | None, prompt: Tokens, prefixes: Sequence[Tokens]) -> np.ndarray:
        rows = self.context.logits([(*prompt, *prefix) for prefix in prefixes], stem)
        for row in rows:  # one at a time, which stays in the processor's cache
            row -= row.max()
            row -= np.log(np.exp(row).sum())
        return rows

    @property
    def max_prefixes(self) -> int:
        return MAX_LEAVES


def _loaded(path: str, device: str | None) -> Any:
    llama_cpp.llama_log_set(_log, None)
    llama_cpp.llama_backend_init()
    settings = llama_cpp.llama_model_default_params()
    if device == "cpu":
        settings.n_gpu_layers = 0
    elif device and not llama_cpp.llama_supports_gpu_offload():
        raise ModelError(
            f"llama.cpp cannot use the device {device!r}, since it was built for the CPU alone; "
            "leave the device out, or build llama-cpp-python for your GPU"
        )
    _errors.clear()
    if address := llama_cpp.llama_model_load_from_file(os.fsencode(path), settings):
        model = ctypes.c_void_p(address)
        weakref.finalize(model, llama_cpp.llama_model_free, address).atexit = False
        return model
    cause = re.sub(r"^\w+: ", "", " ".join((*_errors, "")[0].split()))
    raise ModelError(
        f"llama.cpp cannot read {path} ({cause}); if it is damaged, fetch it again, "
        "and if its architecture is new, upgrade llama-cpp-python"
    )
