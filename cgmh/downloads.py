"""Downloading from a hub that may be busy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from huggingface_hub import get_session
from huggingface_hub.constants import HF_HUB_DOWNLOAD_TIMEOUT
from huggingface_hub.utils import http_stream_backoff

from cgmh.errors import ModelError

T = TypeVar("T")

_BUSY = (429, 500, 502, 503, 504)
_MAX_TRIES = 4


def retrying(name: str, download: Callable[[], T]) -> T:
    """`download()`, and again after a wait if the hub was too busy for one of its requests.

    The hub's client retries only some requests. transformers takes a file that it was refused for
    one that the model lacks, so even a download that returns may have to be repeated.
    """
    for _ in range(_MAX_TRIES):
        with _busy_replies() as busy:
            try:
                result = download()
                if all("/api/" in url.path for url in busy):  # it has done without a listing
                    return result
            except Exception:
                if not busy:
                    raise
        reply = [*busy.values()][-1]
        if not _served(reply.request):
            break
    raise ModelError(
        f"cannot download {name}: the hub is busy (HTTP {reply.status_code}); try again later"
        + ", or raise your rate limit by logging in with `hf auth login`"
        * (reply.status_code == 429)
    )


@contextmanager
def _busy_replies() -> Iterator[dict[Any, Any]]:
    """By URL, for each whose last reply was to try again later."""
    busy: dict[Any, Any] = {}

    def note(reply: Any) -> None:
        busy.pop(reply.url, None)
        if reply.status_code in _BUSY:
            busy[reply.url] = reply

    hooks = get_session().event_hooks["response"]
    hooks.append(note)
    try:
        yield busy
    finally:
        hooks.remove(note)


def _served(request: Any) -> bool:
    """Repeats a request with the client's back-off, which obeys Retry-After. It reads no body."""
    try:
        with http_stream_backoff(
            request.method,
            str(request.url),
            headers=request.headers,
            timeout=HF_HUB_DOWNLOAD_TIMEOUT,
        ):
            return True
    except Exception:  # a status or a network error that outlasted the retries
        return False
