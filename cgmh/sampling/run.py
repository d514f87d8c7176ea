"""The record of chains on sentences."""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from cgmh.diagnostics.advice import duration
from cgmh.diagnostics.plurals import counted
from cgmh.diagnostics.record import Record
from cgmh.diagnostics.verdict import is_curable
from cgmh.diagnostics.views import Views
from cgmh.factors.target import BoundTarget, Target
from cgmh.files import FilePath
from cgmh.kernels.rejection import Rejection
from cgmh.mcmc.driver import acceptance_rates
from cgmh.mcmc.kernel import Kernel, Step
from cgmh.mcmc.loop import advance
from cgmh.mcmc.schedule import Checkpoint, check_size, resolve_deadline
from cgmh.sampling.history import History, extend_history
from cgmh.sampling.resume import bind_to_run, rescheduled, restarted, resumed_kernel
from cgmh.sampling.stopping import FIRST_STEPS, extend_until_mixed, usual_budget
from cgmh.text.rendering import render
from cgmh.text.words import Words


class Run(Views):
    """Chains of sentences, as `sample` and `load_run` return them: draws, diagnostics and plots.

    Attributes:
        starts: the sentence that each chain began from.
        log_density: log π of each draw, with the axes (chain, draw).
        acceptance_rate: for each move, the share of tries after warm-up that changed the sentence.
        seed: the seed that repeats the run.
        annealed: if so, the run was a search, and its draws are not from the target.
        exact: whether the draws are exact and independent, having come from rejection.
        timed_out: whether the time limit cut it short.
        interrupted: whether Ctrl-C did.
        settings: the mode, kernel, schedule and model, and a job's request and options.
        kernel: None if the run was loaded.
        earlier: if `resume` had to start the chains again, the run with the draws before that.
    """

    def __init__(
        self, history: History, bound: BoundTarget | None = None, kernel: Kernel | None = None
    ) -> None:
        self._history, self._bound, self.kernel = history, bound, kernel
        draws, schedule = history.draws, history.checkpoint.schedule
        self.starts = [render(words) for words in history.starts]
        self.log_density: np.ndarray = draws.log_density
        self.acceptance_rate = acceptance_rates(draws.proposed, draws.accepted)
        self.seed, self.annealed = schedule.seed, schedule.anneal is not None
        self.exact = bool(history.about.get("exact"))
        self.interrupted = history.interrupted
        self.timed_out = history.checkpoint.cut_short and not history.interrupted
        self.settings: dict[str, Any] = copy.deepcopy(history.settings)
        self.earlier = history.earlier and Run(history.earlier)

    def words(self) -> list[list[Words]]:
        """Give the draws as words.

        Returns:
            For each chain, its draws after warm-up, each a tuple of words and punctuation marks.
        """
        self._warn_if_unmixed()
        return [[*map(tuple, chain)] for chain in drawn(self)]

    def texts(self) -> list[list[str]]:
        """Give the draws as text. It warns if the run was to go on until it mixed, and did not.

        Returns:
            For each chain, its draws after warm-up.
        """
        self._warn_if_unmixed()
        return self._history.lexicon.texts(self._history.draws.positions)

    @cached_property
    def _unfinished(self) -> bool:
        """Whether it was to go on until it mixed, and stopped short of that."""
        return bool(self.settings.get("until_mixed")) and is_curable(self.summary().problems)

    def _warn_if_unmixed(self) -> None:
        if self._unfinished:
            what = "had as many draws as were wanted" if self.exact else "mixed"
            warnings.warn(
                f"the run stopped before it {what}; its summary() says how much more it needs, "
                "and resume() goes on",
                stacklevel=3,
            )

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write a NetCDF file for `load_run`, and for ArviZ. It appears whole or not at all.

        Args:
            path: the file, usually named with .nc.
            overwrite: replace the file if it exists.

        Raises:
            InputError: the file exists, or cannot be written.
        """
        from cgmh.sampling.saved import write_run

        write_run(path, self._history, self._record, overwrite)

    def resume(
        self,
        target: Target | None = None,
        *,
        kernel: Kernel | None = None,
        steps: int | None = None,
        time_limit: float | None = None,
        progress: bool | None = None,
    ) -> "Run":
        """Take more steps, with the draws that an unbroken run would have had.

        Args:
            target: a loaded run needs its target again. It is checked against the stored scores.
            kernel: a loaded run needs its kernel again, unless that was the default. A different
                kernel is used with a warning.
            steps: how many more to take. By default those that the run had left or, if it finished,
                as many again. One that stopped before it mixed goes on until it has, or has spent
                its budget again.
            time_limit: seconds after which it is cut short. It warns if that left no new draw.
            progress: whether to show a progress bar. By default, if standard error is a terminal.

        Returns:
            A new run, with the old draws and the new. This one is unchanged.

        Raises:
            InputError: the target is missing or is not the run's, or the kernel is missing.
        """
        deadline = resolve_deadline(time_limit)
        history, bound, same = self._history, self._bound, True
        if target is not None or bound is None:
            _ = self._record  # fills in the scores to compare with
            bound, same = bind_to_run(history, target)  # type: ignore[arg-type]
        kernel = resumed_kernel(history, kernel or self.kernel, bound.lm)
        transition = kernel.bind(bound)
        if not same:
            history = restarted(history, bound, kernel, transition)
        about: dict[str, Any] = history.about | {"kernel": repr(kernel)}
        if self.exact:
            about["exact"] = isinstance(kernel, Rejection)
        if open_ended := steps is None and self._unfinished:
            usual = usual_budget(bound.lm, transition.step, about["ess"], deadline)
            about["token_budget"], steps = about["token_budget"] or usual, FIRST_STEPS
        history = replace(
            history,
            lexicon=bound.lexicon,
            checkpoint=rescheduled(history.checkpoint, kernel, transition, steps),
            about=about,
            answers=(),
        )
        longer = history.checkpoint
        check_size(longer.chains, longer.schedule.steps, time_limit, longer.schedule.thin)
        run = continue_run(history, bound, kernel, transition.step, open_ended, deadline, progress)
        warn_if_no_draws(run, since=longer)
        return run

    @cached_property
    def _record(self) -> Record:
        # Without a target, the history has all its scores already.
        return self._history.record(lambda new: self._bound.explain(new))  # type: ignore[union-attr]

    def __getstate__(self) -> dict[str, Any]:
        """A copy is like a loaded run: models and users' functions stay behind."""
        _ = self._record
        return vars(self) | {"_bound": None, "kernel": None}

    def __repr__(self) -> str:
        chains, draws = self.log_density.shape
        size = f"{counted(chains, 'chain')} of {counted(draws, 'draw')}"
        empty = ", the time limit ended before the first draw" * (self.timed_out and not draws)
        return f"<Run: {size}{', annealed' * self.annealed}{', exact' * self.exact}{empty}>"


def load_run(path: FilePath) -> Run:
    """Read a saved run. It needs no model, and runs no code from the file.

    Args:
        path: a file that `Run.save` or `--save-run` wrote.

    Returns:
        The run, with its draws, scores and settings. To resume it, pass its target again.

    Raises:
        InputError: the file is missing, damaged, not a run, or from a newer cgmh.

    Examples:
        >>> import tempfile
        >>> import cgmh
        >>> lm = cgmh.load_lm("models/tiny.arpa")
        >>> target = cgmh.Target(lm, cgmh.Keywords(["storm"]))
        >>> run = cgmh.sample(target, "A storm hit.", kernel=cgmh.Replace(), steps=50, seed=0)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     run.save(f"{folder}/run.nc")
        ...     loaded = cgmh.load_run(f"{folder}/run.nc")
        >>> loaded.resume(target, kernel=cgmh.Replace(), steps=10)
        <Run: 4 chains of 60 draws>
    """
    from cgmh.sampling.saved import read_run

    return Run(read_run(path))


def continue_run(
    history: History,
    bound: BoundTarget,
    kernel: Kernel,
    step: Step,
    open_ended: bool,
    *options: Any,
) -> Run:
    """To the end of its schedule or, if `open_ended`, until it has mixed.

    The `options` are those of `advance`.
    """
    extend = extend_until_mixed if open_ended else extend_history
    longer, interrupt = extend(
        history,
        bound,
        lambda at, label: advance(step, at, *options, label=label),  # type: ignore[misc]
    )
    run = Run(longer, bound, kernel)
    if interrupt:
        interrupt.run = run  # type: ignore[attr-defined]
        interrupt.add_note("The draws so far are this error's `run`, now `sys.last_value.run`.")
        raise interrupt
    return run


def warn_if_no_draws(run: Run, since: Checkpoint | None = None) -> None:
    """Warn the caller's caller if the time limit left no draw, or no new one `since` a resume.

    A job does not call this, since it has an answer even without draws.
    """
    at = run._history.checkpoint
    thin = at.schedule.thin
    taken, sampled = (since.taken, since.sampled) if since else (0, 0)
    if at.sampled == at.schedule.steps or at.sampled // thin > sampled // thin:
        return
    if at.taken == taken:
        cause, change = "before the first step, as setting up and compiling count too", ""
    elif at.sampled == sampled:
        cause = f"after {at.taken:,} of {counted(at.schedule.warmup, 'step')} of warm-up"
        change = "" if since else ", lower `warmup` or `chains`"
    else:
        cause = f"after {at.sampled % thin:,} of the {thin:,} steps between draws"
        change = "" if since else ", lower `thin`"
    pace = f" A step takes {duration(at.seconds / at.taken)}." if at.taken else ""
    warnings.warn(
        f"the time limit left no {'new ' * (since is not None)}draw: it ended {cause}.{pace} "
        f"Raise `time_limit`{change}, or go on with the run's `resume()`",
        stacklevel=3,
    )


def with_answers(run: Run, answers: Sequence[Words]) -> Run:
    """The run with the sentences that a job chose from it, for its verdict and its report."""
    return Run(replace(run._history, answers=answers), run._bound, run.kernel)


def drawn(run: Run) -> list[list[Words]]:
    """`Run.words`, with each text's spacing and spelling."""
    return [*map(run._history.lexicon.decode, run._history.draws.positions)]


def record_of(run: Run) -> Record:
    return run._record
