"""`--save-run` and `--report`."""

import argparse
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING

from cgmh.cli.messages import say
from cgmh.cli.reading import inputs
from cgmh.errors import InputError, Unmixed
from cgmh.outputs import check_output

if TYPE_CHECKING:
    from cgmh.diagnostics.record import Record
    from cgmh.sampling.run import Run


def check_run_files(options: argparse.Namespace) -> None:
    if "-" in (options.save_run, options.report):
        raise InputError("a run or a report cannot go to standard output; name a file")
    if options.resume and (options.save_run or options.report):
        raise InputError(
            "the runs of earlier rows cannot be resumed; leave out --save-run and --report"
        )
    files = {"--output": options.output, "--save-run": options.save_run, "--report": options.report}
    named = {flag: path for flag, path in files.items() if path not in (None, "-")}
    for (first, a), (second, b) in combinations(named.items(), 2):
        if os.path.realpath(a) == os.path.realpath(b):
            raise InputError(f"{first} and {second} are both {a}; give each a file of its own")
    for path in (options.save_run, options.report):
        if path is not None:
            check_output(path, options.overwrite, inputs(options))


class Keeper:
    """Takes a job's runs, and writes them once their row's answer is out.

    If there may be `several`, they are saved as run-1.nc, run-2.nc and so on, in order.
    """

    def __init__(self, options: argparse.Namespace, several: bool) -> None:
        self._options, self._several = options, several
        self._waiting: list[Run] = []
        self._records: list[Record] = []
        self._count = 0
        if several and options.save_run is not None:
            path = Path(options.save_run)
            numbered = re.compile(rf"{re.escape(path.stem)}-\d+{re.escape(path.suffix)}")
            for other in path.parent.iterdir():
                if numbered.fullmatch(other.name):
                    check_output(other, options.overwrite, inputs(options))

    @property
    def wanted(self) -> bool:
        return self._options.save_run is not None or self._options.report is not None

    def add(self, run: "Run") -> None:
        if self.wanted:
            self._waiting.append(run)

    def flush(self) -> None:
        while self._waiting:
            run = self._waiting[0]
            if self._options.save_run is not None:
                run.save(self._path(self._count + 1), overwrite=self._options.overwrite)
            if self._options.report is not None:
                from cgmh.diagnostics.report import MAX_RUNS
                from cgmh.sampling.run import record_of

                if self._count < MAX_RUNS:
                    self._records.append(record_of(run))
            self._count += 1
            del self._waiting[0]

    @contextmanager
    def keeping(self) -> Iterator[None]:
        """On leaving, all is written: with the draws so far, after Ctrl-C or a failure to mix."""
        try:
            yield
        except KeyboardInterrupt as interrupt:
            if hasattr(interrupt, "run"):
                self.add(interrupt.run)
            if self._count or self._waiting:
                self._finish(announce=True)
            elif self._options.save_run is not None:
                say("no chains had begun, so no run was saved")
            raise
        except Unmixed as error:
            self.add(error.run)
            self._finish(announce=True)
            raise
        self._finish(announce=self._several)

    def _finish(self, announce: bool) -> None:
        self.flush()
        options = self._options
        if options.report is not None:
            from cgmh.diagnostics.report import write_report

            left_out = self._count - len(self._records)
            write_report(options.report, self._records, options.overwrite, left_out)
        if options.save_run is not None:
            if not self._count:
                say("nothing was sampled, so no run was saved")
            elif announce:
                ends = dict.fromkeys(str(self._path(number)) for number in (1, self._count))
                say(f"saved {' to '.join(ends)}")

    def _path(self, number: int) -> Path:
        path = Path(self._options.save_run)
        return path.with_stem(f"{path.stem}-{number}") if self._several else path
