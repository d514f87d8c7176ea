"""How a model is to be loaded. It imports nothing heavy, so that a command can check it at once."""

import os
from dataclasses import dataclass, field
from glob import glob
from typing import Literal, get_args

from cgmh.errors import InputError

DTYPES = ("float32", "bfloat16", "float16", "auto")
Quality = Literal["fast", "best"]
QUALITIES = get_args(Quality)
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M"
MEDIUM_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"  # the smallest that follows a request
LARGE_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_IN_A_FOLDER = (
    *("*.safetensors", "*.bin", "*.model", "*.jinja", "*.py", "*config.json", "*.index.json"),
    *("tokenizer*", "vocab.*", "merges.txt", "*_tokens*.json"),
)


def model_files(lm: object) -> list[str]:
    """Those that a model is read from, given it, its file or its folder."""
    named = lm if isinstance(lm, str | os.PathLike) else getattr(lm, "name", "")
    path = os.path.expanduser(named)
    inside = (name for pattern in _IN_A_FOLDER for name in glob(pattern, root_dir=path))
    return [path, *(os.path.join(path, name) for name in inside)] if path else []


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

    def __post_init__(self) -> None:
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
