"""The sentences in `benchmarks/data`, as rows like those of the public sets."""

import re
from pathlib import Path

PUBLIC = ("bea", "jfleg", "cweb-clean")
_MARKED = re.compile(r"\{(.*?)\|(.*?)\}")


def own_rows(name: str) -> list[dict]:
    lines = (Path(__file__).parent / "data" / f"{name}.txt").read_text("utf-8").splitlines()
    return [
        {"source": _MARKED.sub(r"\1", line), "references": [_MARKED.sub(r"\2", line)]}
        for line in lines
    ]
