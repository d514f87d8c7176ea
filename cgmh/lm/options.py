"""How a model is to be loaded. It imports nothing heavy, so that a command can check it at once."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from glob import glob
from typing import Any, Literal, get_args

from cgmh.errors import InputError, first_line

DTYPES = ("float32", "bfloat16", "float16", "int8", "auto")
Quality = Literal["fast", "standard", "best"]
QUALITIES = get_args(Quality)
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M"
MEDIUM_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"  # the smallest that follows a request
LARGE_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
LARGEST_MODEL = "HuggingFaceTB/SmolLM3-3B"
IN_8_BITS = LARGE_MODEL, LARGEST_MODEL  # as defaults on a CPU; in float32 they take 7 and 12 GB
_NOT_FOR_TEMPLATES = {
    *("messages", "conversations", "chat_template", "return_assistant_tokens_mask"),
    *("add_generation_prompt", "continue_final_message"),
}
_IN_A_FOLDER = (
    *("*.safetensors", "*.bin", "*.gguf", "*.model", "*.jinja", "*.py"),
    *("*config.json", "*.index.json"),
    *("tokenizer*", "vocab.*", "merges.txt", "*_tokens*.json"),
)


def model_files(lm: object) -> list[str]:
    """Those that a model is read from, given it, its file or its folder."""
    named = lm if isinstance(lm, str | os.PathLike) else getattr(lm, "name", "")
    path = os.path.expanduser(named)
    inside = (name for pattern in _IN_A_FOLDER for name in glob(pattern, root_dir=path))
    return [path, *(os.path.join(path, name) for name in inside)] if path else []


def gguf_parts(path: str) -> list[str]:
    """All the files of a GGUF model, given one."""
    if not (part := re.fullmatch(r"(.*)-\d{5}-of-(\d{5})\.gguf", path)):
        return [path]
    return [f"{part[1]}-{n:05}-of-{part[2]}.gguf" for n in range(1, int(part[2]) + 1)]


def template_json(kwargs: Mapping[str, Any] | str | None) -> str:
    """A chat template's arguments, given as a mapping or as JSON, checked and in one spelling."""
    try:
        own = json.loads(kwargs) if isinstance(kwargs, str) else kwargs or {}
        if not isinstance(own, Mapping):
            raise TypeError("it has no names")
        if taken := _NOT_FOR_TEMPLATES & own.keys():
            raise ValueError(f"cgmh sets {min(taken)}")
        date.fromisoformat(own.get("date", "2000-01-01"))
        return json.dumps(dict(own), sort_keys=True)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"chat_template_kwargs is wrong ({first_line(error)}); give JSON values by name, as in "
            '{"enable_thinking": true, "date": "2026-01-31"}'
        ) from error


@dataclass(frozen=True)
class LoadOptions:
    """The arguments of `load_lm` that commands and batches pass on, also to their workers."""

    device: str | None = None
    dtype: str | None = None
    trust_remote_code: bool = False
    default: str = SMALL_MODEL
    """The model to load if none is named."""
    for_sentences: bool = True
    """Otherwise it only decodes, which asks less of it."""
    quality: str | None = field(default=None, compare=False)
    """What chose `default`, if the user gave one."""
    chat_template_kwargs: Any = None
    """Kept as JSON, so that the options can be a key."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "chat_template_kwargs", template_json(self.chat_template_kwargs))
        # Either may come as torch's own object.
        if self.device is not None:
            object.__setattr__(self, "device", str(self.device))
        if self.dtype is not None:
            object.__setattr__(self, "dtype", str(self.dtype).removeprefix("torch."))
        if self.dtype not in (None, *DTYPES):
            raise InputError(f"dtype must be one of {', '.join(DTYPES)}, not {self.dtype!r}")
        if not isinstance(self.trust_remote_code, bool):
            raise InputError(
                f"trust_remote_code must be True or False, not {self.trust_remote_code!r}"
            )
