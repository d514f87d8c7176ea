"""The one loader: from a name, a path or a loaded model to a `Model`."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, cast

from cgmh.errors import InputError, ModelError, check_count
from cgmh.files import FilePath
from cgmh.lm.backend import Backend
from cgmh.lm.base import LanguageModel
from cgmh.lm.gguf.load import is_gguf, load_gguf
from cgmh.lm.model import Model
from cgmh.lm.options import IN_8_BITS, SMALL_MODEL, LoadOptions, template_json
from cgmh.lm.prompts import Prompt, checked_prompt
from cgmh.lm.stepwise import TokenModel
from cgmh.lm.subword.model import SubwordModel

_kept: dict[LoadOptions, Model] = {}
_FILE_SUFFIXES = (".arpa", ".gz", ".bz2", ".xz", ".zst", ".bin", ".binary", ".klm", ".lm")


def load_lm(
    source: FilePath | Any | None = None,
    *,
    prompt: Prompt | None = None,
    backend: Literal["jax", "kenlm"] | None = None,
    words: Sequence[str] | None = None,
    device: str | None = None,
    dtype: str | None = None,
    tokenizer: Any = None,
    trust_remote_code: bool = False,
    cache_bytes: int | None = None,
    chat_template_kwargs: Mapping[str, Any] | None = None,
) -> LanguageModel:
    """Load a language model. A hub model is downloaded first if need be.

    Args:
        source: a hub name, a transformers model's or LoRA adapter's folder, a GGUF, ARPA or KenLM
            file, a transformers model that you have loaded, or a `Backend`. By default
            SmolLM2-135M.
        prompt: text or chat messages that every sentence follows, as in `with_prompt`.
        backend: for an ARPA file, "jax" tables (the default) or "kenlm".
        words: the words that may be proposed, in place of the model's own list.
        device: a torch device, such as "cpu", "cuda:1" or "mps". By default CUDA, if there is one.
        dtype: "float32" (the default), "bfloat16", "float16", "int8" (on the CPU), or "auto" for
            what was published.
        tokenizer: the tokenizer of a `source` that you have loaded. Such a model is not changed,
            so it keeps its own device and dtype.
        trust_remote_code: run the Python code that comes with a model, if it needs that.
        cache_bytes: the memory for cached results. By default 256 MiB, or a quarter of the
            weights' size if that is more.
        chat_template_kwargs: the chat template's own arguments, such as
            `{"enable_thinking": True}`. "date", as "2026-01-31", is what it takes for today.

    Returns:
        The model, for a `Target`, a job or `decode`.

    Raises:
        ModelError: the model cannot be found, read or scored, or the device cannot hold it.
        InputError: an argument is wrong, or does not suit this model.

    Examples:
        >>> lm = load_lm("models/tiny.arpa")
        >>> lm.score("The dog runs.") > lm.score("runs dog The.")
        True
    """
    if backend not in (None, "jax", "kenlm"):
        raise InputError(f'the backend is "jax" or "kenlm", not {backend!r}')
    if isinstance(words, str):
        raise InputError("words must be a list of words, not one string")
    if cache_bytes is not None:
        check_count("cache_bytes", cache_bytes, 0)
    prompt = checked_prompt(prompt) if prompt else None
    kwargs = template_json(chat_template_kwargs)
    lm = _load(source, tokenizer, backend, LoadOptions(device, dtype, trust_remote_code))
    if words is not None:
        lm.words = tuple(words)
    if cache_bytes is not None:
        lm.cache.budget = cache_bytes
    lm.prepare()
    named = isinstance(source, str | os.PathLike) and os.path.exists(os.path.expanduser(source))
    lm.origin = {
        "source": os.path.abspath(os.path.expanduser(source)) if named else source,  # type: ignore[arg-type]
        **{"backend": backend, "words": words, "tokenizer": tokenizer, "cache_bytes": cache_bytes},
        **{"device": device, "dtype": dtype, "trust_remote_code": trust_remote_code},
    }
    lm = _templated(lm, kwargs)
    return lm.with_prompt(prompt) if prompt else lm


def load_token_model(
    source: TokenModel | LanguageModel | FilePath | Any | None = None,
    *,
    device: str | None = None,
    dtype: str | None = None,
    tokenizer: Any = None,
    trust_remote_code: bool = False,
    chat_template_kwargs: Mapping[str, Any] | None = None,
) -> TokenModel:
    """Load a model for `decode`, once for many calls.

    Args:
        source: whatever `load_lm` takes or returns, or a `TokenModel`.
        device: as in `load_lm`.
        dtype: as in `load_lm`.
        tokenizer: as in `load_lm`.
        trust_remote_code: as in `load_lm`.
        chat_template_kwargs: as in `load_lm`.

    Returns:
        The same kind of object as `load_lm` gives, seen token by token.

    Raises:
        ModelError: the model cannot be found or read, or the device cannot hold it.
        InputError: `source` is no model.
    """
    options = LoadOptions(device, dtype, trust_remote_code)
    if isinstance(source, Model):
        lm = source
    elif isinstance(source, TokenModel) and not isinstance(source, Backend):
        return source
    elif isinstance(source, LanguageModel):
        raise InputError(f"{source.name} cannot be decoded; wrap a step function in a StepModel")
    elif source is None and tokenizer is None and options == LoadOptions():
        lm = _default(options)
    else:
        lm = _load(source, tokenizer, None, options)
    return _templated(lm, chat_template_kwargs)


def resolve_lm(
    lm: LanguageModel | FilePath | None, options: LoadOptions | None = None
) -> LanguageModel:
    """A job's `lm` argument. A default model is loaded once and kept."""
    options = options or LoadOptions()
    if isinstance(lm, LanguageModel):
        if options.device or options.dtype or options.trust_remote_code:
            raise InputError(f"{lm.name} is loaded already; give device and dtype to load_lm")
    else:
        if options.device is not None:  # any model's job may run an embedding model on it
            _device_type(options.device)
        lm = _default(options) if lm is None else _load_with(lm, options)
    return _templated(lm, options.chat_template_kwargs)


def _templated(lm: Any, kwargs: Mapping[str, Any] | str | None) -> Any:
    own = json.loads(template_json(kwargs))
    return lm.with_template_kwargs(own) if own else lm


def _device_type(name: str | None) -> str:
    from cgmh.lm.transformers.devices import checked_device

    return checked_device(name).type


def _default(options: LoadOptions) -> Model:
    """Each is kept in one form, and a large one alone."""
    options = replace(options, for_sentences=True, chat_template_kwargs=None)
    if options not in _kept:
        for old in [*_kept]:
            if old.default == options.default or {old.default, options.default} & {*IN_8_BITS}:
                del _kept[old]
        dtype = options.dtype
        if not dtype and options.default in IN_8_BITS:
            dtype = "int8" if _device_type(options.device) == "cpu" else "bfloat16"
        _kept[options] = cast(Model, _load_with(options.default, replace(options, dtype=dtype)))
    return _kept[options]


def _load_with(source: FilePath, options: LoadOptions) -> LanguageModel:
    device, dtype, trusted = options.device, options.dtype, options.trust_remote_code
    load: Any = load_lm if options.for_sentences else load_token_model
    return load(source, device=device, dtype=dtype, trust_remote_code=trusted)


def _load(source: Any, tokenizer: Any, backend: str | None, options: LoadOptions) -> Model:
    """Each kind's libraries are imported when it is asked for, since torch takes seconds."""
    name = _located(source) if isinstance(source, str | os.PathLike | None) else None
    if name is not None and tokenizer is not None:
        raise InputError("a tokenizer goes with a model that you have loaded; leave it out")
    gguf = name is not None and is_gguf(name)
    if name is not None and os.path.isfile(name) and not gguf:
        from cgmh.lm.ngram.load import load_ngram

        return load_ngram(name, backend, options)
    if backend is not None:
        raise InputError(
            f"a backend is for n-gram files, and {name or 'this model'} is not one; leave it out"
        )
    if name is not None and gguf:
        return SubwordModel(load_gguf(name, options))
    if isinstance(source, Backend) and not isinstance(source, Model):
        return SubwordModel(_checked(source, options))
    if name is None and not hasattr(source, "config"):
        raise InputError(
            f"a {type(source).__name__} is no model, nor a model's name or path; "
            "wrap a step function in StepModel"
        )
    from cgmh.lm.transformers.load import borrow, load_pretrained

    return borrow(source, tokenizer, options) if name is None else load_pretrained(name, options)


def _checked(backend: Backend, options: LoadOptions) -> Backend:
    """A user's own."""
    if options.device or options.dtype:
        raise InputError("a back end of your own chooses its device and dtype; leave them out")
    pieces = getattr(backend, "token_bytes", ())
    if not (pieces and all(isinstance(piece, bytes) for piece in pieces)):
        raise InputError(f"{type(backend).__name__} has no token_bytes; give each token's bytes")
    width = backend.scorer((backend.start_token,), backend.cache).step([()]).shape[1]
    if width < len(pieces):
        raise InputError(f"next_log_probs scores {width} tokens, and there are {len(pieces)}")
    return backend


def _located(source: FilePath | None) -> str:
    name = os.path.expanduser(SMALL_MODEL if source is None else source)
    path = Path(name)
    looks_local = path.is_absolute() or name.startswith(".") or name.endswith(_FILE_SUFFIXES)
    if not name or (not os.path.exists(path) and (looks_local or isinstance(source, os.PathLike))):
        raise ModelError(
            f"there is no model at {name!r}; check the path, or make one with `cgmh train-ngram`"
        )
    return name
