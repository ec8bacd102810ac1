"""Plots of forecasts and actual values over time. Each function writes a PNG file to `path`."""

from pathlib import Path
from typing import Any

import numpy as np

from forecast_cli.reports.figure import (
    ACTUAL_COLOR,
    MODEL_COLOR,
    configure_time_axis,
    create_figure,
    set_title,
    ticker,
    truncate_text,
)
from forecast_cli.reports.plot_data import PlotData, SeriesPlotData

MAX_TARGET_PANELS = 4
MIN_CLOSE_UP_STEPS = 240
EXAMPLE_COLUMNS = 3
_MIN_THIN_LINE_POINTS = 600
_BAND_RESOLUTION = 800
"""About one point for each pixel. An interval band of thousands of points is slow to fill."""


def plot_forecast(path: Path, plot_data: PlotData, split_name: str) -> None:
    """Plot consecutive forecasts of one series, with a panel per target. A long single target also gets a close-up."""
    series_data = plot_data.first_series
    assert series_data
    target_count = min(len(plot_data.targets), MAX_TARGET_PANELS)
    panel_contents = [(target_index, slice(None)) for target_index in range(target_count)]
    close_up_steps = max(MIN_CLOSE_UP_STEPS, 2 * plot_data.horizon)
    if target_count == 1 and len(series_data.times) > 2 * close_up_steps:
        panel_contents.append((0, slice(-close_up_steps, None)))

    series_label = f', series "{truncate_text(series_data.series, 20)}"' if series_data.series else ""
    title = f"Forecast and actual, {split_name} part{series_label}: {_format_lead_range(plot_data)} ahead"
    panel_height = 3.0 if len(panel_contents) == 1 else 2.0
    with create_figure(path, title, len(panel_contents), panel_height=panel_height) as panels:
        for axes, (target_index, steps) in zip(panels, panel_contents, strict=True):
            _draw_series(axes, series_data, target_index, steps, max_ticks=10)
            axes.set_ylabel(truncate_text(plot_data.targets[target_index]))
            if target_index == 0:
                times = series_data.times[steps]
                time_range = f"{_format_timestamp(times[0])} to {_format_timestamp(times[-1])}"
                set_title(axes, time_range if steps.start is None else f"Close-up: {time_range}")


def plot_examples(path: Path, plot_data: PlotData, split_name: str) -> None:
    """Plot a grid of single forecasts of the first target, each after its recent history."""
    examples, target = plot_data.examples, plot_data.targets[0]
    title = f"{len(examples)} forecasts of {truncate_text(target)}, evenly spread over the {split_name} part"
    with create_figure(path, title, len(examples), EXAMPLE_COLUMNS, panel_height=1.35, width=11) as panels:
        for axes, example in zip(panels, examples, strict=True):
            _draw_series(axes, example, target_index=0, steps=slice(None), max_ticks=5)
            axes.yaxis.set_major_locator(ticker.MaxNLocator(3))
            start_label = f"from {_format_timestamp(example.times[-plot_data.horizon])}"
            set_title(axes, f"{truncate_text(example.series, 16)}, {start_label}" if example.series else start_label)
        for axes in panels[::EXAMPLE_COLUMNS]:
            axes.set_ylabel(truncate_text(target, 20))


def _format_lead_range(plot_data: PlotData) -> str:
    if plot_data.horizon > 1:
        return f"{plot_data.lead} to {plot_data.lead + plot_data.horizon - 1} steps"
    return f"{plot_data.lead} steps" if plot_data.lead > 1 else f"{plot_data.lead} step"


def _format_timestamp(time: Any) -> str:
    if isinstance(time, np.datetime64):
        return np.datetime_as_string(time, unit="m").replace("T", " ").removesuffix(" 00:00")
    return f"step {time}"


def _draw_series(axes: Any, series_data: SeriesPlotData, target_index: int, steps: slice, max_ticks: int) -> None:
    """Draw the actual values, the forecast and the last two prediction intervals of one target."""
    times = series_data.times[steps]
    actual = series_data.actual[steps, target_index]
    forecast = series_data.forecast[steps, target_index]
    line_width = 1.2 if len(times) < _MIN_THIN_LINE_POINTS else 0.6
    has_forecast = ~np.isnan(forecast)
    # A line or a band through isolated points is invisible, so those get markers and vertical bars.
    has_adjacent_points = (has_forecast[1:] & has_forecast[:-1]).any()
    marker = None if has_adjacent_points else "o"
    axes.plot(times, actual, color=ACTUAL_COLOR, linewidth=line_width * 0.85, label="actual")
    axes.plot(times, forecast, color=MODEL_COLOR, linewidth=line_width, marker=marker, markersize=3, label="forecast")

    levels = [level for level, (low, _) in series_data.intervals.items() if not np.isnan(low[:, target_index]).all()]
    for level, opacity in zip(levels[-2:], (0.25, 0.12), strict=False):
        low, high = (bound[steps, target_index] for bound in series_data.intervals[level])
        style = {"color": MODEL_COLOR, "alpha": opacity, "label": f"{level}% interval"}
        if has_adjacent_points:
            axes.fill_between(*_downsample_band(times, low, high), linewidth=0, **style)
        else:
            axes.vlines(times[has_forecast], low[has_forecast], high[has_forecast], linewidth=3, **style)
    configure_time_axis(axes, times, max_ticks)


def _downsample_band(times: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, ...]:
    """Merge consecutive points into bins, keeping each bin's first time, minimum `low` and maximum `high`."""
    bin_starts = np.arange(0, len(times), max(1, len(times) // _BAND_RESOLUTION))
    return times[bin_starts], np.fmin.reduceat(low, bin_starts), np.fmax.reduceat(high, bin_starts)
