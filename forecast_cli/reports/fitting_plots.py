"""Plots of training loss, hyperparameter search and feature importance. Each function writes a PNG file to `path`."""

from pathlib import Path
from typing import Any

import numpy as np

from forecast_cli.models.baseline_set import format_baseline_name
from forecast_cli.reports.figure import (
    ACTUAL_COLOR,
    BASELINE_COLOR,
    MODEL_COLOR,
    TRAINING_COLOR,
    create_figure,
    get_line_marker,
    set_integer_ticks,
    set_title,
    ticker,
    truncate_text,
)

MAX_BARS = 20
_MIN_LOG_SCALE_RATIO = 12
"""The ratio of the largest value to the smallest above which an axis is logarithmic."""
_MAX_DENSE_LOG_TICKS_RATIO = 300
"""The ratio below which a logarithmic axis also has ticks at 2 and 5 times each power of ten."""


def plot_loss_curves(path: Path, fit_metadata: dict[str, Any], loss_name: str, baseline: str) -> None:
    """Plot the loss by epoch. `fit_metadata` has the keys `epochs`, `best_epoch` and, optionally, `baseline_loss`."""
    history, best_epoch = fit_metadata["epochs"], fit_metadata["best_epoch"]
    epochs = [record["epoch"] for record in history]
    loss_label = loss_name.upper() if loss_name in ("mae", "mse") else loss_name
    with create_figure(path, "Loss by epoch") as [axes]:
        for key, label, color in (("loss", "training", TRAINING_COLOR), ("validation_loss", "validation", MODEL_COLOR)):
            if key in history[0]:
                losses = [record[key] for record in history]
                axes.plot(epochs, losses, color=color, label=label, marker=get_line_marker(len(epochs)))
        if "baseline_loss" in fit_metadata:
            baseline_label = f"baseline: {format_baseline_name(baseline)}"
            axes.axhline(fit_metadata["baseline_loss"], color=BASELINE_COLOR, linestyle="--", label=baseline_label)
        axes.axvline(best_epoch, color=ACTUAL_COLOR, linestyle=":", label=f"weights kept: epoch {best_epoch}")
        axes.set(xlabel="epoch", ylabel=f"{loss_label} loss, in the model's units")
        _select_y_scale(axes, [record["loss"] for record in history])
        set_integer_ticks(axes)


def plot_search(path: Path, trials: list[dict[str, Any]], importance: dict[str, float]) -> None:
    """Plot the loss of each completed trial, and the importance of each tuned key if there is any.

    Each row of `trials` starts with the columns `trial`, `state` and the loss, whose name depends on the metric.
    """
    loss_column = list(trials[0])[2]
    completed_trials = [trial for trial in trials if trial["state"] == "complete"]
    trial_numbers = [trial["trial"] for trial in completed_trials]
    losses = [trial[loss_column] for trial in completed_trials]
    title = f"Search: {len(trials)} trials, {len(completed_trials)} run to the end"
    with create_figure(path, title, panel_count=2 if importance else 1, max_columns=2) as panels:
        axes = panels[0]
        axes.plot(trial_numbers, losses, "o", color=MODEL_COLOR, markersize=4, label="trial")
        axes.step(trial_numbers, np.minimum.accumulate(losses), where="post", color=BASELINE_COLOR, label="best so far")
        axes.set(xlabel="trial", ylabel=loss_column.replace("_", " "))
        _select_y_scale(axes, losses)
        set_integer_ticks(axes)
        if importance:
            _draw_bars(panels[1], importance, "What mattered", "share of importance")


def plot_importance(path: Path, rows: list[dict[str, Any]], metric: str) -> None:
    """Plot permutation importance. Each row has a `kind` (`input` or `lag`), a `name` and a relative `increase`."""
    increases_by_title = {}
    for kind, panel_title in (("input", "Each input"), ("lag", "Steps before the origin, all inputs")):
        increases = {row["name"]: row["increase"] for row in rows if row["kind"] == kind}
        if increases:
            increases_by_title[panel_title] = increases
    bar_count = min(MAX_BARS, max(map(len, increases_by_title.values())))
    panel_height = max(1.5, 0.42 * bar_count)
    title = "What the model relies on, by shuffling it on validation"
    with create_figure(path, title, len(increases_by_title), max_columns=2, panel_height=panel_height) as panels:
        for axes, (panel_title, increases) in zip(panels, increases_by_title.items(), strict=True):
            _draw_bars(axes, increases, panel_title, f"increase in {metric.upper()}")


def _draw_bars(axes: Any, fractions_by_name: dict[str, float], title: str, x_label: str) -> None:
    names = list(fractions_by_name)[:MAX_BARS]
    axes.barh(range(len(names)), [fractions_by_name[name] for name in names], height=0.35, color=MODEL_COLOR)
    for index, name in enumerate(names):
        axes.text(0, index - 0.25, f" {truncate_text(name, 45)}")  # above the bar, where a long name fits
    axes.set(yticks=[], ylim=(len(names) - 0.5, -0.8), xlabel=x_label)
    axes.xaxis.set_major_formatter(ticker.PercentFormatter(1))
    set_title(axes, title)


def _select_y_scale(axes: Any, values: list[float]) -> None:
    """Make the y axis logarithmic if `values` are positive and span a wide range."""
    low, high = min(values), max(values)
    if low > 0 and high > _MIN_LOG_SCALE_RATIO * low:
        axes.set_yscale("log")
        if high < _MAX_DENSE_LOG_TICKS_RATIO * low:
            axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
        axes.yaxis.set_minor_formatter(ticker.NullFormatter())
