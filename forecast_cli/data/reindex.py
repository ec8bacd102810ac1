"""Reindexes sorted records into a `Dataset`: every series on consecutive steps, with NaN in its gaps."""

import numpy as np

from forecast_cli.data.aggregation import aggregate_groups, mark_group_starts
from forecast_cli.data.dataset import Column, Dataset, FutureCovariates
from forecast_cli.data.diagnostics import Diagnostics
from forecast_cli.data.incomplete_periods import ABSENT_ZERO_HINT
from forecast_cli.data.options import DatasetOptions
from forecast_cli.data.resampling import assign_steps
from forecast_cli.data.sorting import SortedRecords
from forecast_cli.errors import format_list
from forecast_cli.io import limits
from forecast_cli.io.formatting import format_count
from forecast_cli.timeline.frequency import compute_ticks
from forecast_cli.timeline.timeline import Timeline


def reindex_to_grid(
    records: SortedRecords, timeline: Timeline, options: DatasetOptions, diagnostics: Diagnostics
) -> Dataset:
    """Resample `records` to `timeline`, and give each series a row for every step from its first target to its last.

    Later rows become `Dataset.future_covariates`. Series without any target value are dropped.
    """
    columns = records.columns
    roles = np.array([column.role for column in columns])
    static_values = _extract_static_values(records, diagnostics)
    series, steps, values, source_timeline = assign_steps(records, timeline, options, diagnostics)

    has_target = ~np.isnan(values[:, : (roles == "target").sum()]).all(axis=1)
    if not has_target.any():
        raise diagnostics.make_error(f'no value of "{columns[0].name}" is left to use.', "dataset.target")
    first_steps, last_steps = _find_step_ranges(series[has_target], steps[has_target], len(records.ids))
    is_kept = first_steps <= last_steps
    if not is_kept.all():
        dropped_ids = format_list(records.ids[index] for index in np.flatnonzero(~is_kept))
        diagnostics.add_warning(f"Dropped {(~is_kept).sum():,} series without any target value: {dropped_ids}.")
    if options.absent == "zero" and timeline.has_dates:
        last_steps[is_kept] = last_steps[is_kept].max()  # A series without recent rows has not ended: it is zero.
    new_series_indices = is_kept.cumsum() - 1

    future_covariates = None
    if not has_target.all():
        is_after_end = steps > last_steps[series]
        is_outside = is_after_end | (steps < first_steps[series])
        is_future = is_after_end & is_kept[series] & (roles == "future").any()
        if is_future.any():
            future_values = values[is_future][:, roles == "future"]
            future_covariates = FutureCovariates(new_series_indices[series[is_future]], steps[is_future], future_values)
        if unused_count := is_outside.sum() - is_future.sum():
            diagnostics.add_warning(
                f"Dropped {format_count(unused_count, 'row')} before the first target value or after the last."
            )
        if is_outside.any():
            series, steps, values = series[~is_outside], steps[~is_outside], values[~is_outside]

    if not is_kept.all():
        series = new_series_indices[series]
    first_steps, lengths = first_steps[is_kept], (last_steps - first_steps + 1)[is_kept]
    bounds = np.concatenate([[0], lengths.cumsum()])
    _report_missing_values(values, columns, diagnostics)
    _reject_outlying_times(records, timeline, steps, diagnostics)
    _validate_grid_size(records, timeline, float(lengths.sum(dtype=float)) * len(columns), diagnostics)
    if bounds[-1] > len(steps):
        grid_rows = steps + (bounds[:-1] - first_steps)[series]
        grid_values = np.full((bounds[-1], len(columns)), np.nan)
        if options.absent == "zero":
            grid_values[:, roles == "target"] = 0
            added_steps = format_count(len(grid_values) - len(grid_rows), "absent step")
            diagnostics.add_warning(f"Added {added_steps} with a target of 0.")
        else:
            _report_gaps(grid_rows, steps, timeline, diagnostics)
        grid_values[grid_rows] = values
        values = grid_values
    if static_values.size:
        values[:, roles == "static"] = np.repeat(static_values[is_kept], lengths, axis=0)
    ids = tuple(records.ids[index] for index in np.flatnonzero(is_kept).tolist())
    season = options.season or next(iter(timeline.seasonal_periods), 1)
    return Dataset(
        values, columns, ids, bounds, first_steps, timeline, season, future_covariates, source_timeline=source_timeline
    )


def _find_step_ranges(series: np.ndarray, steps: np.ndarray, series_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and the last step of each series. For a series without rows, first > last."""
    first_steps, last_steps = np.ones(series_count, dtype=np.int64), np.zeros(series_count, dtype=np.int64)
    start_rows = np.flatnonzero(mark_group_starts(series))
    first_steps[series[start_rows]] = steps[start_rows]
    last_steps[series[start_rows]] = steps[np.roll(start_rows, -1) - 1]
    return first_steps, last_steps


def _extract_static_values(records: SortedRecords, diagnostics: Diagnostics) -> np.ndarray:
    """Return (series_count, static_column_count). Raise if a static column varies within a series."""
    static_indices = [index for index, column in enumerate(records.columns) if column.role == "static"]
    if not static_indices:
        return np.empty((0, 0))
    values = records.values[:, static_indices]
    last_values = aggregate_groups(values, mark_group_starts(records.series), ["last"] * len(static_indices))
    for index, row_values, series_values in zip(static_indices, values.T, last_values.T, strict=True):
        is_different = np.abs(row_values - series_values[records.series]) > 0
        if is_different.any():
            column, row = records.columns[index], int(is_different.argmax())
            series_index = records.series[row]
            series_id = records.ids[series_index]
            in_series = f' in series "{series_id}"' if series_id else ""
            diagnostics.add_error(
                f'"{column.name}" is listed as static, but{in_series} it is {_format_value(column, row_values[row])} '
                f"at {records.format_location(row)} and {_format_value(column, series_values[series_index])} later. "
                "List it under dataset.past or dataset.future.",
                "dataset.static",
            )
    diagnostics.raise_if_errors()
    return last_values


def _format_value(column: Column, value: float) -> str:
    return f'"{column.categories[int(value)]}"' if column.categories else f"{value:g}"


def _reject_outlying_times(
    records: SortedRecords, timeline: Timeline, steps: np.ndarray, diagnostics: Diagnostics
) -> None:
    """Raise if one gap is so long that it suggests a mistyped year."""
    step_by_time = timeline.to_steps(compute_ticks(timeline, records.times))
    used_steps = np.sort(step_by_time[(step_by_time >= steps.min()) & (step_by_time <= steps.max())])
    distinct_steps = used_steps[mark_group_starts(used_steps)]  # `np.unique` hashes, which is twenty times slower here.
    if len(distinct_steps) <= 2:
        return
    count_before = int(np.diff(distinct_steps).argmax()) + 1
    count_after = len(distinct_steps) - count_before
    max_gap = int(distinct_steps[count_before] - distinct_steps[count_before - 1])
    remaining_span = int(distinct_steps[-1] - distinct_steps[0]) - max_gap
    isolates_few_times = min(count_before, count_after) <= max(len(distinct_steps) // 100, 1)
    if (isolates_few_times and max_gap > max(remaining_span, 100)) or max_gap > max(10 * remaining_span, 100_000):
        if count_after <= count_before:
            outlier_step, key = distinct_steps[count_before], "dataset.end"
        else:
            outlier_step, key = distinct_steps[count_before - 1], "dataset.start"
        row = int((step_by_time == outlier_step)[records.time_codes].argmax())
        raise diagnostics.make_error(
            f"{records.format_location(row)} lies {max_gap:,} steps ({timeline.label}) from the rest of the data. "
            f"Correct it, or exclude it with {key}."
        )


def _validate_grid_size(
    records: SortedRecords, timeline: Timeline, value_count: float, diagnostics: Diagnostics
) -> None:
    max_count = min(limits.MAX_GRID_VALUES, max(1000 * records.values.size, 10_000_000))
    if value_count > max_count:
        raise diagnostics.make_error(
            f"a grid of {timeline.label} would hold {value_count:,.0f} values for the file's {records.values.size:,}, "
            f"and the limit is {max_count:,}. Set a coarser dataset.frequency, or narrow the data with dataset.start "
            "and dataset.end.",
            "dataset.frequency",
        )


def _report_missing_values(values: np.ndarray, columns: tuple[Column, ...], diagnostics: Diagnostics) -> None:
    counts = [
        f'{count:,} in "{column.name}"'
        for column, count in zip(columns, np.isnan(values).sum(axis=0), strict=True)
        if count and column.role != "static"
    ]
    if counts:
        diagnostics.add_warning(
            f"Missing values: {format_list(counts)}. Inputs are filled from earlier rows; targets are not scored."
        )


def _report_gaps(grid_rows: np.ndarray, steps: np.ndarray, timeline: Timeline, diagnostics: Diagnostics) -> None:
    gap_lengths = np.diff(grid_rows) - 1
    longest_index = gap_lengths.argmax()
    message = (
        f"Added {format_count(gap_lengths.sum(), 'absent step')} as missing, in "
        f"{format_count((gap_lengths > 0).sum(), 'gap')}; the longest is {gap_lengths[longest_index]:,} from "
        f"{timeline.format_iso(steps[[longest_index]] + 1)[0]}."
    )
    if gap_lengths.sum() > len(grid_rows) / 10:
        message += f" {ABSENT_ZERO_HINT}"
    diagnostics.add_warning(message)
