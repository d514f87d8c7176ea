"""One self-contained HTML page about one run or several."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Any

import matplotlib.style
from matplotlib.figure import Figure

from cgmh.diagnostics import plots
from cgmh.diagnostics.diagnosis import diagnose
from cgmh.diagnostics.edits import histories
from cgmh.diagnostics.pages import templates
from cgmh.diagnostics.record import Record
from cgmh.files import FilePath
from cgmh.outputs import check_output, drafted

MAX_RUNS = 20

# Text stays text in the SVG, so that the browser's fonts can show any script.
_STYLE = ["default", {"svg.fonttype": "none", "svg.hashsalt": "cgmh"}]
_OF_ANY_RUN = (
    (plots.trace, "Trace", "Each chain's log π."),
    (plots.acceptance, "Acceptance", "A move near 0% spends time and does nothing."),
    (plots.lengths, "Lengths", "Punctuation is not counted."),
    (plots.survival, "Survival", "A word at 100% was never edited out."),
)
_OF_DRAWS = (
    (plots.rank, "Ranks", "Chains that mixed are all flat, at the dashed line."),
    (plots.autocorrelation, "Autocorrelation", "The sooner it falls to 0, the better."),
)


def write_report(
    path: FilePath, records: Sequence[Record], overwrite: bool, left_out: int = 0
) -> None:
    check_output(path, overwrite)
    page = (
        templates()
        .get_template("report.html")
        .render(runs=[*map(_section, records)], left_out=left_out, version=version("cgmh"))
    )
    with drafted(path) as draft:
        draft.write_bytes(page.encode(errors="backslashreplace"))


def _section(record: Record) -> dict[str, Any]:
    shown = _OF_ANY_RUN if record.searching else (_OF_ANY_RUN[0], *_OF_DRAWS, *_OF_ANY_RUN[1:])
    return {
        "title": record.settings.get("request") or record.texts[record.starts[0]],
        "record": record,
        "diagnosis": diagnose(record),
        "figures": [
            (name, caption, _picture(plot, record))
            for plot, name, caption in shown
            if record.draws.size
        ],
        "histories": histories(record),
    }


def _picture(plot: Callable[..., Any], record: Record) -> str:
    content = io.BytesIO()
    with matplotlib.style.context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # only to measure the layout
        figure = Figure((5.6, 3.2), layout="constrained")
        plot(record, figure.subplots())
        figure.savefig(content, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()
