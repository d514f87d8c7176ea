"""Going on with a job that 0.1.0 began, whose journal lacks `lm` and `all_fields`."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from cgmh.records.json_text import Renamed
from cgmh.records.record import Record, Row
from cgmh.tasks.jobs import option_names, result_fields
from cgmh.tasks.settings import JobOptions


def migrated(begun: Row) -> Row:
    """The journal's first line. It has a hub model's commit, by which the cache knows its name."""
    if begun["job"] == "decode":  # which recorded true here, for its texts on one line
        begun = begun | {"diff": False}
    if "lm" in begun:
        return begun
    from cgmh.lm.transformers.hub import name_of_commit  # the hub's client is slow to import

    return begun | {"lm": name_of_commit(begun["model"].partition(" ")[0]), "all_fields": False}


def with_fields_left_out(records: Iterable[Record], kind: type[JobOptions]) -> Iterator[Record]:
    """0.1.0 took some fields for its own results, and dropped them. It also kept only the last
    of JSON members with one name.

    The job's checksums and its table's columns are those of what was left, so it must end that way.
    """
    for record in records:
        row = _last_values(record.fields)
        failed = str(row.get("error")).startswith(("line ", "item "))
        if "text" in row and (failed or isinstance(row.get("sentences"), list)):
            dropped = {*result_fields(kind)} - {record.key}
            moved = {"input_sentences": "sentences"} if "sentences" in option_names(kind) else {}
            row = {moved.get(key, key): row[key] for key in row if key not in dropped}
        if row != record.fields:
            warnings.warn(
                "cgmh 0.1.0 began this output, and it leaves out the input's fields that share a "
                "name with a result or a later field; to keep them, start again with --overwrite",
                stacklevel=1,
            )
        yield record._replace(fields=row)


def _last_values(value: Any) -> Any:
    if isinstance(value, dict):
        return {k.name if isinstance(k, Renamed) else k: _last_values(v) for k, v in value.items()}
    return [*map(_last_values, value)] if isinstance(value, list) else value
