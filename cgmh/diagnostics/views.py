"""The methods through which a user looks at a run. Each imports its libraries when it is called."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from cgmh.diagnostics.arviz_versions import inference_data
from cgmh.diagnostics.diagnosis import Diagnosis, diagnose
from cgmh.diagnostics.estimates import Estimate, mean_of_chains
from cgmh.diagnostics.mixing import mixing
from cgmh.diagnostics.record import Record, Statistic, Statistics
from cgmh.diagnostics.verdict import least_ess
from cgmh.errors import InputError
from cgmh.files import FilePath

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_APART = 1.2
"""The R-hat at which a function shows modes that the verdict missed. A run stops as soon as its own
statistics pass, so another's R-hat is often a little over the limit, and its error allows for that.
"""


class Views(ABC):
    """The part of a `Run` that summarises, exports and plots its record."""

    @property
    @abstractmethod
    def _record(self) -> Record: ...

    def summary(self, statistics: Statistics | None = None) -> Diagnosis:
        """Say whether the chains mixed, and what to try if they did not.

        Args:
            statistics: more to measure, as names for functions from text to a number, such as
                `{"letters": len}`.

        Returns:
            R-hat, effective sample sizes, acceptance rates and cost, with a verdict. Print it.
            Chains that are too short, are stuck or disagree get no effective sample size.
        """
        return diagnose(self._record, statistics)

    def estimate(self, function: Statistic) -> Estimate:
        """Estimate a mean under the target.

        Args:
            function: from a text to a number. For a share, return True or False.

        Returns:
            The mean over the draws, with its error from their effective number.

        Raises:
            InputError: the run is a search, or it has no effective sample size, as when its chains
                disagree. Or the function gives no finite number.
        """
        record = self._record
        values, summary = record.of(function, "the function"), diagnose(record)
        if not record.exact and mixing(values, 1.0).r_hat > _APART:
            summary = diagnose(record, {"the function": function})
        size = least_ess(summary.statistics)[1]
        if not (summary.converged or size) or record.searching:
            raise InputError(f"this run gives no estimate. {' '.join(summary.verdict.split())}")
        return mean_of_chains(values, size or values.size, record.exact)

    def to_arviz(self, statistics: Statistics | None = None) -> Any:
        """Export the draws' statistics and scores for ArviZ.

        Args:
            statistics: more to measure, as names for functions from text to a number, such as
                `{"letters": len}`.

        Returns:
            An `InferenceData` under ArviZ 0.23, and a `DataTree` under 1.x.
        """
        from cgmh.diagnostics.datasets import groups

        return inference_data(groups(self._record, statistics))

    def report(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write one self-contained HTML page about the run.

        Args:
            path: the file to write.
            overwrite: replace the file if it exists.

        Raises:
            InputError: the file exists, or cannot be written.
        """
        from cgmh.diagnostics.report import write_report

        write_report(path, [self._record], overwrite)

    def plot_trace(
        self, statistic: str | Statistic = "log_density", *, ax: "Axes | None" = None
    ) -> "Axes":
        """Plot a statistic at each step, with a line for each chain.

        Args:
            statistic: "log_density", "length", "distance" (word edits from the first start), a term
                such as "score[lm]", or a function from text to a number.
            ax: where to draw. By default on a new figure.

        Returns:
            The Matplotlib axes drawn on.
        """
        return _plots().trace(self._record, ax, statistic)

    def plot_rank(
        self, statistic: str | Statistic = "log_density", *, ax: "Axes | None" = None
    ) -> "Axes":
        """Plot each chain's ranks among all draws. They are flat if the chains mixed.

        Args:
            statistic: what is ranked, as in `plot_trace`.
            ax: where to draw. By default on a new figure.

        Returns:
            The Matplotlib axes drawn on.
        """
        return _plots().rank(self._record, ax, statistic)

    def plot_autocorrelation(
        self, statistic: str | Statistic = "log_density", *, ax: "Axes | None" = None
    ) -> "Axes":
        """Plot autocorrelation against the lag in steps, with a line for each chain.

        Args:
            statistic: what is correlated, as in `plot_trace`.
            ax: where to draw. By default on a new figure.

        Returns:
            The Matplotlib axes drawn on.
        """
        return _plots().autocorrelation(self._record, ax, statistic)

    def plot_acceptance(self, *, ax: "Axes | None" = None) -> "Axes":
        """Plot the share of each move's tries that changed the sentence.

        Args:
            ax: where to draw. By default on a new figure.

        Returns:
            The Matplotlib axes drawn on.
        """
        return _plots().acceptance(self._record, ax)

    def plot_lengths(self, *, ax: "Axes | None" = None) -> "Axes":
        """Plot the share of draws with each number of words.

        Args:
            ax: where to draw. By default on a new figure.

        Returns:
            The Matplotlib axes drawn on.
        """
        return _plots().lengths(self._record, ax)

    def plot_survival(self, *, ax: "Axes | None" = None) -> "Axes":
        """Plot the share of draws that keep each word of a job's source, or else of their start.

        Args:
            ax: where to draw. By default on a new figure.

        Returns:
            The Matplotlib axes drawn on.
        """
        return _plots().survival(self._record, ax)

    def _repr_html_(self) -> str:
        from cgmh.diagnostics.pages import fragment

        return fragment("run", self._record, self.summary())


def _plots() -> Any:
    from cgmh.diagnostics import plots

    return plots
