"""Plots of a model's errors on one split. Each function writes a PNG file to `path`."""

from pathlib import Path
from typing import Any

import numpy as np

from forecast_cli.evaluation.scores import SplitScores
from forecast_cli.models.baseline_set import format_baseline_name
from forecast_cli.reports.figure import (
    ACTUAL_COLOR,
    BASELINE_COLOR,
    MODEL_COLOR,
    create_figure,
    get_line_marker,
    set_integer_ticks,
    set_title,
    truncate_text,
)
from forecast_cli.reports.plot_data import PlotData

MAX_RESIDUAL_TARGETS = 3


def plot_error_by_step(path: Path, plot_data: PlotData, scores: SplitScores, baseline: str, split_name: str) -> None:
    """Plot the error of the model and of `baseline` at each step ahead. Several targets are scaled and averaged."""
    if len(scores.targets) > 1:
        metric_name, unit_label = f"scaled_{scores.metric}", "in training standard deviations"
    else:
        metric_name, unit_label = scores.metric, f"of {truncate_text(scores.targets[0])}"
    x_label = "steps ahead" if plot_data.step_label == "step" else f"steps ahead ({plot_data.step_label} each)"
    lead_steps = plot_data.lead + np.arange(plot_data.horizon)
    with create_figure(path, f"Error by step ahead, {split_name} part") as [axes]:
        for accumulator, label, color in (
            (scores.model, "model", MODEL_COLOR),
            (scores.baselines[baseline], format_baseline_name(baseline), BASELINE_COLOR),
        ):
            errors = accumulator.compute_metrics(accumulator.by_step)[metric_name].mean(axis=1)
            axes.plot(lead_steps, errors, color=color, label=label, marker=get_line_marker(plot_data.horizon))
        axes.set(xlabel=x_label, ylabel=f"{scores.metric.upper()} {unit_label}")
        axes.set_ylim(0, axes.get_ylim()[1] * 1.03)
        set_integer_ticks(axes)


def plot_predicted_vs_actual(path: Path, plot_data: PlotData, scores: SplitScores, split_name: str) -> None:
    """Draw a scatter plot of forecasts against actual values for each target, titled with its R²."""
    target_count = len(plot_data.targets)
    column_count = 2 if target_count in (2, 4) else min(target_count, 3)
    panel_size = 4.0 if target_count == 1 else 2.9
    width = 0.3 + column_count * (panel_size + 0.8)  # With the margins and gaps, this makes the panels square.
    r2_scores = scores.model.compute_target_metrics()["r2"]
    title = f"Predicted against actual, {split_name} part"
    with create_figure(path, title, target_count, column_count, panel_size, width) as panels:
        for index, axes in enumerate(panels):
            _draw_scatter(axes, plot_data.actual[:, index], plot_data.forecast[:, index])
            axis_bounds = (*axes.get_xlim(), *axes.get_ylim())
            limits = min(axis_bounds), max(axis_bounds)
            axes.plot(limits, limits, color=ACTUAL_COLOR, linewidth=0.8, linestyle="--", label="a perfect forecast")
            name = truncate_text(plot_data.targets[index], 26)
            axes.set(xlim=limits, ylim=limits, xlabel=f"actual {name}", ylabel=f"predicted {name}")
            set_title(axes, name if np.isnan(r2_scores[index]) else f"{name}: R² = {r2_scores[index]:.3f}")


def plot_residuals(path: Path, plot_data: PlotData, split_name: str) -> None:
    """Plot the residuals against the forecast, and their histogram, for the first `MAX_RESIDUAL_TARGETS` targets."""
    target_count = min(len(plot_data.targets), MAX_RESIDUAL_TARGETS)
    panel_height = 2.6 if target_count == 1 else 2.0
    title = f"Residuals (actual − forecast), {split_name} part"
    with create_figure(path, title, 2 * target_count, max_columns=2, panel_height=panel_height) as panels:
        for index, (scatter_axes, histogram_axes) in enumerate(zip(panels[::2], panels[1::2], strict=True)):
            name = truncate_text(plot_data.targets[index], 24)
            residuals = plot_data.actual[:, index] - plot_data.forecast[:, index]
            _draw_scatter(scatter_axes, plot_data.forecast[:, index], residuals)
            scatter_axes.axhline(0, color=ACTUAL_COLOR, linewidth=0.8)
            scatter_axes.set(xlabel=f"forecast {name}", ylabel=f"residual of {name}")
            _draw_histogram(histogram_axes, residuals)
            histogram_axes.axvline(0, color=ACTUAL_COLOR, linewidth=0.8)
            histogram_axes.set(xlabel=f"residual of {name}", ylabel="points")


def _draw_scatter(axes: Any, x: np.ndarray, y: np.ndarray) -> None:
    opacity = float(np.clip(20 / np.sqrt(len(x)), 0.3, 0.85))
    axes.plot(x, y, "o", color=MODEL_COLOR, markersize=3, markeredgewidth=0, alpha=opacity)


def _draw_histogram(axes: Any, values: np.ndarray) -> None:
    observed = values[~np.isnan(values)].astype(np.float32)
    low, high = float(observed.min(initial=0)), float(observed.max(initial=0))
    edge_count = int(np.clip(np.sqrt(len(observed)), 6, 50))
    edges = np.linspace(low, high if high > low else 1, edge_count)
    counts, _ = np.histogram(observed, edges)
    axes.stairs(counts, edges, fill=True, color=MODEL_COLOR, alpha=0.8)
