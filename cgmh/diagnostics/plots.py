"""Plots of a record. Each draws on the axes given, or on new ones, and returns them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.signal import correlate
from scipy.stats import rankdata

from cgmh.diagnostics.record import Record, Statistic
from cgmh.diagnostics.survival import sources, survival_shares
from cgmh.errors import InputError
from cgmh.mcmc.driver import acceptance_rates

_MAX_CHAINS = 10  # as many as there are colours
_MAX_POINTS = 2000
_MAX_LAGS = 200
_RANK_BINS = 20
_MAX_LABELS = 48
_LONGEST_LABEL = 24
_LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # users' words are no formulas
_NAMES = {"log_density": "log π", "length": "words", "distance": "word edits from the start"}


def trace(record: Record, ax: Axes | None, statistic: str | Statistic = "log_density") -> Axes:
    """With no warm-up in between, it begins with the starts, at step 0."""
    steps, drawn = record.steps, record
    if not record.settings["warmup"]:
        totals = np.column_stack([record.totals[record.starts], record.log_density])
        steps, drawn = np.r_[0, steps], replace(record, draws=record.paths, log_density=totals)
    name, values = _chosen(drawn, statistic)
    ax = _axes(record, ax)
    every = -(-values.shape[1] // _MAX_POINTS)
    short = values.shape[1] <= 50
    for chain in _shown(values):
        ax.plot(
            steps[::every],
            values[chain, ::every],
            label=f"chain {chain}",
            alpha=0.8,
            **{"marker": "."} if short else {"linewidth": 0.6},
        )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _legend(ax, len(values))
    return _labelled(ax, "step", name)


def rank(record: Record, ax: Axes | None, statistic: str | Statistic = "log_density") -> Axes:
    """Tied draws share their ranks evenly, or a length would show as spikes however well mixed."""
    name, values = _chosen(record, statistic)
    ax = _axes(record, ax)
    edges = np.linspace(0, 1, _RANK_BINS + 1)
    low, high = (rankdata(values, way).reshape(values.shape) for way in ("min", "max"))
    shown = _shown(values)
    below = [
        np.clip((edges[:, None] * values.size - low[c] + 1) / (high[c] - low[c] + 1), 0, 1).mean(1)
        for c in shown
    ]
    shares = np.diff(below)
    scale = 0.9 / max(shares.max(), 2 / _RANK_BINS)
    for row, heights in enumerate(shares):
        ax.bar(edges[:-1], scale * heights, 0.9 / _RANK_BINS, row, align="edge")
        ax.axhline(row + scale / _RANK_BINS, color="black", linestyle="--", linewidth=0.6)
    ax.set_yticks(range(len(shown)), map(str, shown))
    ax.xaxis.set_major_formatter(_percent)
    return _labelled(ax, f"rank of {name} among all draws", "chain")


def autocorrelation(
    record: Record, ax: Axes | None, statistic: str | Statistic = "log_density"
) -> Axes:
    """A chain that never varies is drawn at 1: each draw tells all about the next."""
    name, values = _chosen(record, statistic)
    ax = _axes(record, ax)
    draws = values.shape[1]
    lags = np.arange(min(draws // 2, _MAX_LAGS) + 1)
    for chain in _shown(values):
        centred = values[chain] - values[chain].mean(dtype=float)
        products = correlate(centred, centred)[draws - 1 + lags]
        curve = products / products[0] if np.ptp(centred) else np.ones(len(lags))
        ax.plot(record.settings["thin"] * lags, curve, label=f"chain {chain}", alpha=0.8)
    ax.axhline(0, color="black", linewidth=0.6)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    _legend(ax, len(values))
    return _labelled(ax, "lag, in steps", f"autocorrelation of {name}")


def acceptance(record: Record, ax: Axes | None) -> Axes:
    ax = _axes(record, ax)
    rates = acceptance_rates(record.proposed, record.accepted)
    bars = ax.barh(range(len(rates)), [*rates.values()], 0.6)
    labels = [f"{rate:.1%} of {record.proposed[move].sum():,}" for move, rate in rates.items()]
    ax.bar_label(bars, labels, padding=3, usetex=False)
    ax.set_yticks(range(len(rates)), _printable(rates), **_LITERAL)
    ax.set(xlim=(0, 1.4 * max([0.05, *rates.values()])), ylim=(len(rates) - 0.3, -0.7))
    ax.xaxis.set_major_formatter(_percent)
    return _labelled(ax, "tries that changed the sentence", "")


def lengths(record: Record, ax: Axes | None) -> Axes:
    ax = _axes(record, ax)
    values, counts = np.unique(record.built_in["length"], return_counts=True)
    ax.bar(values, counts / counts.sum())
    ax.set_xlim(values[0] - 1.4, values[-1] + 1.4)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_formatter(_percent)
    return _labelled(ax, "words", "share of draws")


def survival(record: Record, ax: Axes | None) -> Axes:
    ax = _axes(record, ax)
    shares = survival_shares(record)
    places = np.arange(1, len(shares) + 1)
    ax.bar(places, shares)
    words, *others = set(sources(record))
    if others or len(words) > _MAX_LABELS:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        slant = slant if len(words) <= 20 else {"rotation": 90, "fontsize": "small"}
        ax.set_xticks(places, _printable(words), **slant, **_LITERAL)
    ax.set_ylim(0, 1.02)
    ax.yaxis.set_major_formatter(_percent)
    what = "the source" if record.source else "each chain's start" if others else "the start"
    return _labelled(ax, f"position in {what}", "draws that keep the word")


def _chosen(record: Record, statistic: str | Statistic) -> tuple[str, np.ndarray]:
    if callable(statistic):
        name = getattr(statistic, "__name__", "<").partition("<")[0] or "the statistic"
        return name, record.of(statistic, name)
    known = record.built_in | record.by_factor
    if not (isinstance(statistic, str) and statistic in known):
        raise InputError(
            f"there is no statistic {statistic!r}; give a function of text, or one of {[*known]}"
        )
    return _NAMES.get(statistic, statistic), known[statistic]


def _axes(record: Record, ax: Axes | None) -> Axes:
    if not record.draws.size:
        raise InputError("the run has no draws to plot; resume it, or give it more time")
    if ax is None:
        from matplotlib import pyplot  # picks a back end, which the report does without

        ax = pyplot.subplots(figsize=(7, 3.5), layout="constrained")[1]
    return ax


def _shown(values: np.ndarray) -> list[int]:
    """Of many chains, a spread from the lowest mean to the highest."""
    places = np.linspace(0, len(values) - 1, min(len(values), _MAX_CHAINS)).round().astype(int)
    return sorted(np.argsort(values.mean(1), kind="stable")[places].tolist())


def _legend(ax: Axes, chains: int) -> None:
    title = f"{_MAX_CHAINS} of {chains}" if chains > _MAX_CHAINS else None
    legend = ax.legend(
        title=title, loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small", frameon=False
    )
    for line in legend.get_lines():
        line.set_linewidth(2)


def _labelled(ax: Axes, x: str, y: str) -> Axes:
    ax.set_xlabel(x, **_LITERAL)
    ax.set_ylabel(y, **_LITERAL)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _percent(share: float, _: float) -> str:
    return f"{100 * share:g}%"


def _printable(words: Iterable[str]) -> list[str]:
    """An SVG cannot hold control characters, and a long word would squeeze the axes out."""
    cut = (w if len(w) <= _LONGEST_LABEL else w[: _LONGEST_LABEL - 1] + "…" for w in words)
    return ["".join(c if c.isprintable() else "·" for c in word) for word in cut]
