"""Finding a model's files, in a folder, in the cache or on the hub, and saying what is wrong."""

import errno
import sys
import warnings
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
from cgmh.lm.disk_cache import kept_as_json, kept_digest

T = TypeVar("T")

_CONFIGS = ("config.json", "adapter_config.json")
_WEIGHTS = "model*.safetensors"
_OPTIONAL = ("generation_config.json", "tokenizer_config.json", "chat_template.jinja")
_PATIENCE = 3  # seconds, for a model that can be loaded without an answer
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


def complete(name: str, at: str | None = None) -> None:
    """Fetch the files that transformers does without, if the cache has the model but not them."""
    if Path(name).is_dir() or not local_folder(name, at) or huggingface_hub.is_offline_mode():
        return
    commit = revision(name, at)
    for file in _OPTIONAL:
        if huggingface_hub.try_to_load_from_cache(name, file, revision=commit) is not None:
            continue
        try:
            # A mirror's "not found" is not noted in the hub's cache, so it is noted in ours.
            if kept_as_json(f"has {name} {commit} {file}", partial(_hub_has, name, file, commit)):
                retrying(
                    name, partial(huggingface_hub.hf_hub_download, name, file, revision=commit)
                )
        except Exception as error:
            if file == _OPTIONAL[0]:  # without either of the others, an error says so
                warnings.warn(
                    f"the cache has no {file} for {name}, and the hub is out of reach "
                    f"({first_line(error)}), so an end token may be missing; connect once",
                    stacklevel=2,
                )
            return


def _hub_has(name: str, file: str, commit: str) -> bool:
    url = huggingface_hub.hf_hub_url(name, file, revision=commit)
    try:
        huggingface_hub.get_hf_file_metadata(url, timeout=_PATIENCE)
    except HfHubHTTPError as error:
        if error.response.status_code == 404:
            return False
        raise
    return True


def revision(name: str, at: str | None = None) -> str:
    """The commit of a hub model, `at` a branch or tag; or the SHA-256 of a folder's model files."""
    if Path(name).is_dir():
        return kept_digest([p for own in _MODEL_FILES for p in sorted(Path(name).glob(own))])
    cached = (huggingface_hub.try_to_load_from_cache(name, own, revision=at) for own in _CONFIGS)
    # It lies in snapshots/COMMIT/.
    return next((Path(path).parent.name for path in cached if isinstance(path, str)), "")


def name_of_commit(commit: str) -> str | None:
    """The hub model that the cache has at that revision, if any."""
    with suppress(CacheNotFound):
        for repo in huggingface_hub.scan_cache_dir().repos:
            if any(own.commit_hash == commit for own in repo.revisions):
                return repo.repo_id
    return None


def local_folder(name: str, at: str | None = None) -> Path | None:
    """Where a model's files lie, if it has a configuration on this machine."""
    if Path(name).is_dir():
        return Path(name)
    with suppress(HFValidationError):
        config = huggingface_hub.try_to_load_from_cache(name, _CONFIGS[0], revision=at)
        if isinstance(config, str):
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
