"""Construction of the windows that forecast past the end of the data."""

from dataclasses import replace

import numpy as np

from forecast_cli.data.dataset import Dataset, FutureCovariates, concatenate_ranges
from forecast_cli.errors import InputError
from forecast_cli.preprocessing.imputation import forward_fill
from forecast_cli.preprocessing.preprocessor import Preprocessor
from forecast_cli.windows.window_spec import WindowSpec
from forecast_cli.windows.windows import Windows


def take_last_rows(dataset: Dataset, row_count: int) -> Dataset:
    """Return the last `row_count` rows of each series, after one more row that seeds forward filling."""
    starts = np.maximum(dataset.lengths - row_count - 1, 0)
    tail = dataset.slice_rows(starts, dataset.lengths)
    tail = replace(tail, values=tail.values.copy())
    has_rows = tail.lengths > 0  # A backtest fold may end before a series starts.
    seed_rows, source_rows = tail.bounds[:-1][has_rows], (dataset.bounds[:-1] + starts)[has_rows]
    for column in np.flatnonzero(np.isnan(tail.values[seed_rows]).any(axis=0)):
        tail.values[seed_rows, column] = forward_fill(dataset.values[:, column], dataset.bounds, np.nan)[source_rows]
    return tail


def truncate_at_origin(dataset: Dataset, origin_step: int, max_lead: int) -> Dataset:
    """Return the series that have a row at `origin_step`, ending there. Later rows supply only future covariates."""
    stops = origin_step + 1 - dataset.first_steps
    has_origin = (stops > 0) & (stops <= dataset.lengths)
    if not has_origin.any():
        raise InputError(f"--origin lies outside the data, which runs from {dataset.format_time_range()}.")
    future_row_counts = np.where(has_origin, np.minimum(dataset.lengths - stops, max_lead), 0)
    rows = concatenate_ranges(dataset.bounds[:-1] + stops, future_row_counts)
    columns = _get_future_columns(dataset)
    series, steps, values = dataset.row_series[rows], dataset.get_steps(rows), dataset.values[rows][:, columns]
    is_filled = np.isnan(values)
    for index, column in enumerate(columns):
        values[:, index] = forward_fill(dataset.values[:, column], dataset.bounds, np.nan)[rows]
    if later := dataset.future_covariates:
        series, steps = np.concatenate([series, later.series]), np.concatenate([steps, later.steps])
        values = np.concatenate([values, later.values])
        is_filled = np.concatenate([is_filled, np.zeros(later.values.shape, dtype=bool)])
    future_covariates = FutureCovariates(series, steps, values, is_filled)
    truncated = replace(dataset.slice_rows(0, np.where(has_origin, stops, 0)), future_covariates=future_covariates)
    return truncated.select_series(np.flatnonzero(has_origin))


def build_inference_windows(history: Dataset, preprocessor: Preprocessor, window_spec: WindowSpec) -> Windows:
    """Return one window at the last row of each series; for a table, one window for each row.

    `preprocessor` must be aligned to the series of `history`. Raises `InputError` if a future covariate is missing.
    """
    if history.is_table:
        return Windows(preprocessor.encode(history), window_spec, np.arange(len(history.values)))
    bounds = history.bounds + window_spec.max_lead * np.arange(len(history.bounds))
    values = np.full((bounds[-1], len(history.columns)), np.nan)
    values[concatenate_ranges(bounds[:-1], history.lengths)] = history.values
    origins = bounds[:-1] + history.lengths - 1
    extended = replace(history, values=values, bounds=bounds)
    if _get_future_columns(history):
        _insert_future_covariates(extended, origins, window_spec)
    return Windows(preprocessor.encode(extended), window_spec, origins)


def _get_future_columns(dataset: Dataset) -> list[int]:
    return [index for index, column in enumerate(dataset.columns) if column.role == "future"]


def _insert_future_covariates(extended: Dataset, origins: np.ndarray, window_spec: WindowSpec) -> None:
    """Write the future covariates into the rows after `origins`, in place, and check that none is missing."""
    columns = _get_future_columns(extended)
    future = extended.future_covariates or FutureCovariates(origins[:0], origins[:0], np.empty((0, len(columns))))
    leads = future.steps - extended.get_steps(origins)[future.series]
    is_in_window = (leads >= 1) & (leads <= window_spec.max_lead)
    cells = np.ix_((origins[future.series] + leads)[is_in_window], np.array(columns))
    extended.values[cells] = future.values[is_in_window]
    _validate_future_rows(extended, (origins[:, None] + window_spec.lead_steps).ravel(), columns)
    if future.is_filled is not None:
        # A gap in the data's own rows is allowed, as it is in scoring. It stays a gap, which a mask can show.
        extended.values[cells] = np.where(future.is_filled, np.nan, future.values)[is_in_window]


def _validate_future_rows(dataset: Dataset, rows: np.ndarray, columns: list[int]) -> None:
    is_missing = np.isnan(dataset.values[rows][:, columns])
    if not is_missing.any():
        return
    assert dataset.timeline
    incomplete = np.flatnonzero(is_missing.any(axis=1))
    first_row = rows[incomplete[0]]
    subject = ", ".join(
        f'"{dataset.columns[columns[index]].name}"' for index in np.flatnonzero(is_missing[incomplete[0]])
    )
    if dataset.has_ids:
        subject += f' of series "{dataset.series[dataset.row_series[first_row]]}"'
    location = str(dataset.timeline.format_iso(dataset.get_steps(first_row[None]))[0])
    if len(incomplete) > 1:
        location += f", and for {len(incomplete) - 1:,} more rows"
    raise InputError(
        f"the future input {subject} is missing for {location}.\n"
        "Give every forecast time in a file with --future, or in rows at the end of the data whose target is blank."
    )
