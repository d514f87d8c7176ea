"""Noticing that a saved run is damaged. Each check raises a `ValueError` that names the part."""

import hashlib
import math
from collections.abc import Callable
from typing import Any

from cgmh.mcmc.schedule import MAX_SEED, MAX_STEPS

Test = Callable[[Any], bool]

_MARK = b"\ncgmh sha256 "
_DIGEST_BYTES = 64


def with_checksum(content: bytes) -> bytes:
    """HDF5 ignores what follows its own end.

    It has no checksum on text, such as the settings, and one wrong byte there can make it hang.
    """
    return content + _MARK + hashlib.sha256(content).hexdigest().encode()


def check_bytes(file: bytes) -> None:
    """A file from an earlier release, or one that another program rewrote, has no checksum."""
    if file.endswith(_MARK, 0, -_DIGEST_BYTES):
        content = file[: -len(_MARK) - _DIGEST_BYTES]
        _require(with_checksum(content) == file, "its checksum")


def _of(kind: Any) -> Test:
    return lambda value: isinstance(value, kind)


def _whole(least: int, most: float = 2**63 - 1) -> Test:
    return lambda value: type(value) is int and least <= value <= most


def _list_of(test: Test) -> Test:
    return lambda value: isinstance(value, list) and all(map(test, value))


def _amount(value: Any) -> bool:
    return isinstance(value, int | float) and 0 <= value < math.inf


_texts = _list_of(_of(str))
_SETTINGS: dict[str, Test] = {
    **dict.fromkeys(("model", "model_revision", "kernel"), _of(str)),
    **dict.fromkeys(("chains", "steps", "thin", "max_length"), _whole(1, MAX_STEPS)),
    "warmup": _whole(0, MAX_STEPS),
    "seed": _whole(0, MAX_SEED),
    "mode": lambda mode: mode in ("best", "sample"),
    "anneal": lambda ends: (
        ends is None or (_list_of(_amount)(ends) and len(ends) == 2 and all(ends))
    ),
    **dict.fromkeys(("job", "request", "dtype"), _of(str | None)),
    "chat_template_kwargs": _of(dict | None),
    "scoring": _of(int | None),
    **dict.fromkeys(("ess", "token_budget"), lambda count: count is None or _whole(1)(count)),
    **dict.fromkeys(("exact", "until_mixed"), _of(bool | None)),
}
_PROGRESS: dict[str, Test] = {
    **dict.fromkeys(("taken", "sampled", "anneal_steps"), _whole(0, 2 * MAX_STEPS)),
    "model_calls": _whole(0),
    "tokens": lambda count: count is None or _whole(0)(count),
    "seconds": _amount,
    "interrupted": _of(bool),
    "source": _texts,
    "answers": _list_of(_whole(0)),
}
_ARRAYS = {  # NumPy's kind of number, and the axes
    "posterior/log_density": ("f", "chain", "draw"),
    "sample_stats/sentence": ("i", "chain", "draw"),
    "sample_stats/tries": ("i", "chain", "draw", "kind"),
    "sample_stats/changes": ("i", "chain", "draw", "kind"),
    "cgmh/words": ("i", "sentence", "place"),
    "cgmh/scores": ("f", "sentence", "factor"),
    "cgmh/start": ("i", "chain"),
    "cgmh/state_words": ("i", "row", "slot"),
    "cgmh/state_log_density": ("f", "row"),
    "cgmh/pending_tries": ("i", "chain", "kind"),
    "cgmh/pending_changes": ("i", "chain", "kind"),
}


def check_parts(tree: Any, settings: dict[str, Any], progress: dict[str, Any]) -> None:
    """That each part has its type and shape, and that they agree."""
    for values, tests in ((settings, _SETTINGS), (progress, _PROGRESS)):
        for name, test in tests.items():
            _require(test(values.get(name)), name)
    _require(progress["sampled"] <= min(progress["taken"], settings["steps"]), "sampled")
    sizes = {"chain": settings["chains"], "slot": settings["max_length"]}
    for name, (kind, *axes) in _ARRAYS.items():
        array = tree[name].values
        _require(array.dtype.kind == kind and array.ndim == len(axes), name)
        for axis, size in zip(axes, array.shape, strict=True):
            _require(sizes.setdefault(axis, size) == size, name)
        # Counts and indices are never negative, and no log density is NaN or +∞.
        _require((array >= 0 if kind == "i" else array < math.inf).all(), name)
    _require(sizes["row"] >= sizes["chain"], "cgmh/state_words")
    for name in ("sample_stats/kind", "posterior/factor", "cgmh/lexicon"):
        labels = tree[name].values.tolist()
        _require(_texts(labels) and 0 < len(labels) == len({*labels}), name)
    if "added_words" in tree["cgmh"]:
        _require(_texts(tree["cgmh/added_words"].values.tolist()), "cgmh/added_words")


def _require(holds: bool, name: str) -> None:
    if not holds:
        raise ValueError(f"{name} is wrong")
