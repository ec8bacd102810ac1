"""The sample of a split's forecasts that the plots show. It is collected while the fitted model is in memory."""

from dataclasses import dataclass

import numpy as np

from forecast_cli.forecasting.predictor import Forecast, Predictor
from forecast_cli.splits.options import SplitName
from forecast_cli.windows.windows import Windows

MAX_TARGETS = 12
MAX_SERIES_STEPS = 21_000
MAX_SCATTER_POINTS = 3_000
MIN_SCATTER_WINDOWS = 40
MAX_EXAMPLES = 12
_MIN_WINDOWS_WITHOUT_HISTORY = 4
"""A plot of fewer consecutive forecasts than this also shows the actual values before them."""


@dataclass(frozen=True)
class SeriesPlotData:
    """Consecutive steps of one series. Values are in original units, with shape (steps, targets)."""

    series: str
    """The name of the series, which is empty if the data has no id column."""
    times: np.ndarray
    """A datetime64 or a step number for each step."""
    actual: np.ndarray
    forecast: np.ndarray
    """NaN at the steps that were not forecast."""
    intervals: dict[str, tuple[np.ndarray, np.ndarray]]
    """The lower and upper bounds at each level in percent, laid out like `forecast`."""


@dataclass(frozen=True)
class PlotData:
    """All that the plots of one split need, for the first `MAX_TARGETS` targets."""

    targets: list[str]
    lead: int
    horizon: int
    step_label: str
    """The length of a step, such as `month`, or `step` for data without times. Empty for a table."""
    actual: np.ndarray
    """A random sample of the split, with shape (points, targets). Empty for the training split of series."""
    forecast: np.ndarray
    """The forecasts of `actual`."""
    first_series: SeriesPlotData | None
    """Consecutive forecasts of the first series. None for a table."""
    examples: list[SeriesPlotData]
    """Single forecasts at evenly spaced origins. Empty for a table, the training split, or a horizon of 1."""


def collect_plot_data(predictor: Predictor, windows: Windows, split_name: SplitName) -> PlotData:
    """Forecast the subset of a split's `windows` that the plots show."""
    window_spec, dataset = windows.window_spec, windows.dataset
    is_training = split_name == "train"
    if is_training:
        windows = predictor.filter_min_context(windows)
    actual = forecast = np.empty((0, 0))
    if dataset.is_table or not is_training:
        actual, forecast = _sample_points(predictor, windows)
    first_series, examples = None, []
    if dataset.timeline:
        first_series = _predict_first_series(predictor, windows)
        if not is_training and window_spec.horizon > 1:
            examples = _predict_examples(predictor, windows)
    return PlotData(
        targets=dataset.get_column_names("target")[:MAX_TARGETS],
        lead=window_spec.lead,
        horizon=window_spec.horizon,
        step_label=dataset.timeline.label if dataset.timeline else "",
        actual=actual,
        forecast=forecast,
        first_series=first_series,
        examples=examples,
    )


def _sample_points(predictor: Predictor, windows: Windows) -> tuple[np.ndarray, np.ndarray]:
    """Return the actual values and forecasts of random (window, step) pairs, with shape (points, targets)."""
    window_count = max(MIN_SCATTER_WINDOWS, MAX_SCATTER_POINTS // windows.window_spec.horizon)
    forecast = predictor.predict_batch(windows.sample(window_count))
    target_count = forecast.point.shape[2]
    actual_points = forecast.windows.gather_actuals().reshape(-1, target_count)
    forecast_points = forecast.point.reshape(-1, target_count)
    indices = np.random.default_rng(0).permutation(len(forecast_points))[:MAX_SCATTER_POINTS]
    return actual_points[indices, :MAX_TARGETS], forecast_points[indices, :MAX_TARGETS]


def _predict_first_series(predictor: Predictor, windows: Windows) -> SeriesPlotData:
    horizon = windows.window_spec.horizon
    windows = windows[windows.series == windows.series[0]]
    # Keep one origin in every `horizon` steps, so that each time step has a single forecast.
    _, first_indices = np.unique((windows.origins - windows.origins[0]) // horizon, return_index=True)
    windows = windows[first_indices]
    windows = windows[windows.origins >= windows.origins[-1] - MAX_SERIES_STEPS]
    history_length = 2 * horizon if len(windows) < _MIN_WINDOWS_WITHOUT_HISTORY else 0
    return _build_series_data(predictor.predict_batch(windows), slice(None), history_length)


def _predict_examples(predictor: Predictor, windows: Windows) -> list[SeriesPlotData]:
    window_spec = windows.window_spec
    indices = np.unique(np.linspace(0, len(windows) - 1, MAX_EXAMPLES).round().astype(int))
    forecast = predictor.predict_batch(windows[indices])
    history_length = min(max(window_spec.context_length, window_spec.horizon // 2), 3 * window_spec.max_lead)
    return [_build_series_data(forecast, slice(index, index + 1), history_length) for index in range(len(indices))]


def _build_series_data(forecast: Forecast, selection: slice, history_length: int) -> SeriesPlotData:
    """Lay out the selected windows, all of one series, in time, after up to `history_length` rows of history."""
    windows = forecast.windows[selection]
    dataset, target_rows = windows.dataset, windows.target_rows
    assert dataset.timeline
    if history_length:
        first_row = windows.origins[0] - min(history_length - 1, windows.row_offsets[0])
    else:
        first_row = target_rows.min()
    rows = np.arange(first_row, target_rows.max() + 1)

    def align_to_rows(values: np.ndarray) -> np.ndarray:
        aligned = np.full((len(rows), values.shape[2]), np.nan)
        aligned[target_rows - first_row] = values[selection]
        return aligned[:, :MAX_TARGETS]

    return SeriesPlotData(
        series=dataset.series[windows.series[0]],
        times=dataset.timeline.to_times(dataset.get_steps(rows)),
        actual=dataset.targets[rows, :MAX_TARGETS],
        forecast=align_to_rows(forecast.point),
        intervals={
            level: (align_to_rows(low), align_to_rows(high)) for level, (low, high) in forecast.intervals.items()
        },
    )
