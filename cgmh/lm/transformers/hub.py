"""Finding a model's files, in a folder, in the cache or on the hub, and saying what is wrong."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import huggingface_hub
from huggingface_hub.errors import HfHubHTTPError, HFValidationError

from cgmh.errors import ModelError, first_line
from cgmh.files import digest

T = TypeVar("T")

_CONFIGS = ("config.json", "adapter_config.json")
_WEIGHTS = "model*.safetensors"
_LARGE_BYTES = 500_000_000
_MODEL_FILES = (
    *_CONFIGS,
    "tokenizer.json",
    "*.safetensors",
    "pytorch_model*.bin",
    "adapter_model.bin",
)


def fetch(name: str, read: Callable[[bool], T], kind: str) -> T:
    """`read(local)` from a folder or the cache if possible, or else from the hub."""
    with quiet():
        try:
            return read(True)
        except ModelError:
            raise
        except Exception as error:  # a damaged file can raise almost anything
            if known := _known_cause(name, error):
                raise known from error
            if Path(name).is_dir():
                raise _unreadable(name, kind, error) from error
        _check_hub(name)
        _announce_download(name)
        try:
            return read(False)
        except ModelError:
            raise
        except Exception as error:
            raise _known_cause(name, error) or _unreadable(name, kind, error) from error


def revision(name: str) -> str:
    """A hub model's commit, or the SHA-256 of a folder's model files."""
    if Path(name).is_dir():
        return digest(path for pattern in _MODEL_FILES for path in sorted(Path(name).glob(pattern)))
    cached = (huggingface_hub.try_to_load_from_cache(name, config) for config in _CONFIGS)
    # It lies in snapshots/COMMIT/.
    return next((Path(path).parent.name for path in cached if isinstance(path, str)), "")


def local_folder(name: str) -> Path | None:
    """Where a model's files lie, if it has a configuration on this machine."""
    if Path(name).is_dir():
        return Path(name)
    with suppress(HFValidationError):
        if isinstance(config := huggingface_hub.try_to_load_from_cache(name, _CONFIGS[0]), str):
            return Path(config).parent
    return None


@contextmanager
def quiet() -> Iterator[None]:
    """Silence transformers' reports and its loading bar. The hub's download bars stay."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(
        lambda bar, args, kwargs: bar(*args, **{**kwargs, "disable": True})
    )
    try:
        yield
    finally:
        logging.set_tqdm_hook(hook)
        logging.set_verbosity(verbosity)


def one_line(error: Exception) -> str:
    """The whole message, since the advice on what to install is often past its first line."""
    return " ".join(str(error).split())[:400] or type(error).__name__


def _check_hub(name: str) -> None:
    for config in _CONFIGS:
        try:
            # One request without retries, so that a wrong name or a dead network fails at once.
            huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(name, config))
            return
        except Exception as error:
            status = error.response.status_code if isinstance(error, HfHubHTTPError) else None
            if status not in (401, 403, 404) and not isinstance(error, HFValidationError):
                raise ModelError(
                    f"{name} is not fully downloaded and the network is out of reach "
                    f"({first_line(error)}); connect once to fetch it, "
                    "or give a local folder or ARPA file"
                ) from error
    raise ModelError(
        f"there is no model {name!r} on this machine, or open to you on huggingface.co; "
        "check the name, or give a model folder or an ARPA file"
    )


def _announce_download(name: str) -> None:
    with suppress(Exception):  # the download itself will say what is wrong
        files = huggingface_hub.snapshot_download(name, allow_patterns=_WEIGHTS, dry_run=True)
        if (
            size := sum(file.file_size or 0 for file in files if file.will_download)
        ) >= _LARGE_BYTES:
            print(f"cgmh: downloading {name}, which is {size / 1e9:.1f} GB", file=sys.stderr)


def _known_cause(name: str, error: Exception) -> ModelError | None:
    """For files that are sound, so that fetching them again would not help."""
    if "trust_remote_code=True" in str(error):
        return ModelError(
            f"{name} comes with Python code of its own, which would run on this machine; "
            "if you have read and trust it, pass --trust-remote-code (trust_remote_code=True)"
        )
    if isinstance(error, ImportError):
        return ModelError(f"{name} needs a package that is not installed ({one_line(error)})")
    if "does not recognize this architecture" in str(error):
        return ModelError(
            f"transformers {version('transformers')} does not know the architecture of {name}; "
            "install a later transformers, or give another model"
        )
    return None


def _unreadable(name: str, kind: str, error: Exception) -> ModelError:
    return ModelError(
        f"cannot read {name} as {kind} ({first_line(error)}); "
        "if its files are damaged, delete them and fetch them again"
    )
