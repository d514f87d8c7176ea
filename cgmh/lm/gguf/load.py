"""Finding a GGUF file, on this machine or on the hub, and loading it."""

import os
import warnings
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from cgmh.errors import InputError, ModelError, first_line
from cgmh.files import read_bytes
from cgmh.lm.backend import Backend
from cgmh.lm.options import LoadOptions, gguf_parts

_MAGIC = b"GGUF"


def is_gguf(name: str) -> bool:
    """A file by its first bytes, a folder by its weights, and anything else by its name."""
    path = Path(name)
    if os.path.isdir(path):
        others = (file.suffix in (".safetensors", ".bin") for file in path.iterdir())
        return any(path.glob("*.gguf")) and not any(others)
    if name.lower().endswith((".gguf", "-gguf")):
        return True
    try:
        return os.path.isfile(path) and read_bytes(path, len(_MAGIC)) == _MAGIC
    except InputError as error:
        raise ModelError(str(error)) from error


def load_gguf(name: str, options: LoadOptions) -> Backend:
    if find_spec("llama_cpp") is None:
        raise ModelError(
            f"{name} is in the GGUF format, which needs llama.cpp; install the extra cgmh[gguf], "
            "as by `pip install '.[gguf]'`, or give the transformers model that it was made from"
        )
    if options.dtype not in (None, "auto"):
        warnings.warn(f"{name} is a GGUF file, and keeps its own types of weights", stacklevel=4)
    path = _only_file(name) if os.path.isdir(name) else name
    path = path if os.path.exists(path) else _from_hub(name)

    from cgmh.lm.gguf.backend import LlamaCppBackend

    backend = LlamaCppBackend(path, options.device)
    backend.name = name
    return backend


def _only_file(folder: str) -> str:
    """A model in several parts is named by its first."""
    first, *others = sorted({gguf_parts(str(file))[0] for file in Path(folder).glob("*.gguf")})
    if others:
        raise ModelError(f"{folder} has several GGUF models; give one of them, such as {first}")
    return first


def _from_hub(name: str) -> str:
    from huggingface_hub import hf_hub_download  # which is slow to import

    from cgmh.downloads import retrying

    if name.count("/") < 2:
        raise ModelError(
            f"there is no file {name!r}; a GGUF model on the hub is named with its file, "
            "as in OWNER/REPOSITORY/FILE.gguf"
        )
    owner, repository, file = name.split("/", 2)

    def download(local: bool = False) -> str:
        repo, parts = f"{owner}/{repository}", gguf_parts(file)
        return min(hf_hub_download(repo, part, local_files_only=local) for part in parts)

    with suppress(Exception):
        return download(local=True)
    try:
        return retrying(name, download)
    except ModelError:
        raise
    except Exception as error:
        raise ModelError(
            f"there is no file {name!r} on this machine, and the hub did not give it "
            f"({first_line(error)}); check the name and the network, or log in with `hf auth login`"
        ) from error
