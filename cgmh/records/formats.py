"""The formats that are read and written, and the names of files that stand for them."""

from pathlib import Path

from cgmh.errors import InputError
from cgmh.files import FilePath

FORMATS = ("text", "jsonl", "csv", "tsv")
TABLES = ("csv", "tsv")
_SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".csv": "csv", ".tsv": "tsv"}
_OFFICE = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers", ".docx", ".doc", ".odt", ".pdf")


def format_of(path: FilePath, stated: str | None) -> str | None:
    """The format that is stated or, failing that, any that the name tells, as in rows.csv.gz."""
    if stated is not None:
        if stated not in FORMATS:
            raise InputError(f"a format is one of {', '.join(FORMATS)}, not {stated!r}")
        return stated
    suffixes = Path(str(path).lower()).suffixes
    if Path(path).suffix.lower() in _OFFICE:
        raise InputError(f"{path} is named as an office document; use a .csv or .txt file")
    if suffixes[-1:] == [".txt"]:
        return None
    return next((_SUFFIXES[suffix] for suffix in reversed(suffixes) if suffix in _SUFFIXES), None)
