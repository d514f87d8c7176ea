"""Rows of an earlier output, given as input again.

They are known by their shape, which is a guess. So it decides only what a field is called in the
output and whether it sets an option, and never whether it is kept.
"""

import re

from cgmh.records.record import Row

_RESULTS = frozenset({"text", "changed", "edits", "warnings", "sentences", "seed"})
_ERROR = re.compile(r"(line|item) \d+: ")


def earlier_results(row: Row) -> frozenset[str]:
    """The fields that hold an earlier answer."""
    answers = row.get("sentences")
    if not (isinstance(answers, list) and answers and "text" in row):
        return frozenset()
    ours = all(isinstance(answer, dict) and "text" in answer for answer in answers)
    return _RESULTS.intersection(row) if ours else frozenset()


def option_fields(row: Row) -> Row:
    """The fields that may set options."""
    results = earlier_results(row)
    fields = {key: value for key, value in row.items() if key not in results}
    # An output has the option `sentences` under this name, since its own is the list of answers.
    if "input_sentences" in row and (results or _ERROR.match(str(row.get("error")))):
        fields.setdefault("sentences", row["input_sentences"])
    if isinstance(fields.get("sentences"), list):
        del fields["sentences"]
    return fields
