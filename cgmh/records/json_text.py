"""JSON in which a user's fields and numbers go out as they came in."""

import json
import math
from typing import Any, Self


class _Written(float):
    """A number with its spelling, which a float would lose: 1.10, 1e400."""

    spelling: str

    def __new__(cls, spelling: str) -> Self:
        number = super().__new__(cls, spelling)
        number.spelling = spelling
        return number


class Renamed(str):
    """The key of a member whose `name` a later one has too."""

    name: str


def loads(text: str) -> Any:
    """Raises `RecursionError` for what is too deep to be written again."""
    dumps(value := json.loads(text, parse_float=_Written, object_pairs_hook=_object))
    return value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of members with one name the last has it, as usual, and the others get their position."""
    last, members = {name: at for at, (name, _) in enumerate(pairs)}, {}
    for at, (name, value) in enumerate(pairs):
        own = name
        while last.setdefault(own, at) != at:
            own = Renamed(f"{own}_{at + 1}")
            own.name = name
        members[own] = value
    return members


def dumps(value: Any) -> str:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, _Written):
        return value.spelling
    if isinstance(value, dict):
        pairs = (f"{dumps(str(key))}: {dumps(own)}" for key, own in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(dumps, value)) + "]"
    if isinstance(value, float) and not math.isfinite(value):
        return "null"
    if isinstance(value, str | int | float | None):
        return json.dumps(value, ensure_ascii=False)
    # Rows from Python may hold NumPy's values, dates and the like.
    return dumps(value.tolist() if hasattr(value, "tolist") else str(value))
