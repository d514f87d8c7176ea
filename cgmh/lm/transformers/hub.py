"""Finding a model's files, in a folder, in the cache or on the hub, and saying what is wrong."""

import errno
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import huggingface_hub
from huggingface_hub.errors import CacheNotFound, GatedRepoError, HfHubHTTPError, HFValidationError

from cgmh.downloads import retrying
from cgmh.errors import ModelError, first_line
from cgmh.files import digest

T = TypeVar("T")

_CONFIGS = ("config.json", "adapter_config.json")
_WEIGHTS = "model*.safetensors"
_UNWRITABLE = (errno.EACCES, errno.EROFS, errno.ENOSPC, errno.ENOTDIR)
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
        retrying(name, partial(_check_hub, name))
        _announce_download(name)
        try:
            return retrying(name, partial(read, False))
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


def name_of_commit(commit: str) -> str | None:
    """The hub model that the cache has at that revision, if any."""
    with suppress(CacheNotFound):
        for repo in huggingface_hub.scan_cache_dir().repos:
            if any(own.commit_hash == commit for own in repo.revisions):
                return repo.repo_id
    return None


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
            # The client does not retry this, so a wrong name or a dead network fails at once.
            huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(name, config))
            return
        except GatedRepoError as error:
            raise ModelError(
                f"{name} is gated; ask for access at https://huggingface.co/{name}, "
                "and then log in to that account with `hf auth login`, or set HF_TOKEN"
            ) from error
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
        "check the name, log in with `hf auth login` if it is private, "
        "or give a model folder or an ARPA file"
    )


def _announce_download(name: str) -> None:
    with suppress(Exception):  # the download itself will say what is wrong
        size = sum(
            file.size
            for file in huggingface_hub.list_repo_tree(name)
            if isinstance(file, huggingface_hub.RepoFile)
            and fnmatch(file.path, _WEIGHTS)
            and not huggingface_hub.try_to_load_from_cache(name, file.path)
        )
        if size >= _LARGE_BYTES:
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
    """For when no more files can be fetched."""
    for cause in (error, error.__cause__):
        if getattr(cause, "errno", None) in _UNWRITABLE and not Path(name).is_dir():
            return ModelError(
                f"cannot keep {name} in the Hugging Face cache ({cause}); "
                "set HF_HUB_CACHE to a folder that can be written, and has room"
            )
    folder = local_folder(name)
    files = {file.name for file in folder.glob("*")} if folder else set()
    if folder and files.isdisjoint(_CONFIGS):
        return ModelError(
            f"cannot read {name} as {kind} (it has no config.json); "
            "give the folder that has that file, the weights and the tokenizer"
        )
    # transformers tries sentencepiece on such a file, then tiktoken, and reports only the second.
    if "pip install tiktoken" in str(error):
        own = min((file for file in files if file.endswith(".model")), default="tokenizer.model")
        return ModelError(
            f"{name} has no tokenizer.json, and its {own} cannot be read without another package; "
            "run `pip install sentencepiece protobuf`, or `pip install tiktoken` for that format"
        )
    return ModelError(
        f"cannot read {name} as {kind} ({first_line(error)}); "
        "if its files are damaged, delete them and fetch them again"
    )
