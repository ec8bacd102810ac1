"""Assigns each row to a step of a timeline, and aggregates the rows that share a step."""

from typing import NamedTuple

import numpy as np

from forecast_cli.data.aggregation import aggregate_groups, get_aggregation_functions, mark_group_starts
from forecast_cli.data.diagnostics import Diagnostics
from forecast_cli.data.incomplete_periods import mark_incomplete_sums, mark_partial_edge_rows
from forecast_cli.data.options import DatasetOptions
from forecast_cli.data.sorting import SortedRecords
from forecast_cli.errors import format_list
from forecast_cli.io.formatting import format_count
from forecast_cli.timeline.frequency import compute_ticks, find_offset_changes, infer_timeline, is_on_grid
from forecast_cli.timeline.timeline import Timeline

_MIN_REGULAR_SHARE = 0.95
"""The share of times that must lie on a grid for it to apply, so that a few outliers do not hide gaps or jitter."""


class ResampledRows(NamedTuple):
    """At most one row for each series and step, sorted by series and step."""

    series: np.ndarray
    """(row_count,): indices into the records' ids."""
    steps: np.ndarray
    """(row_count,)."""
    values: np.ndarray
    """(row_count, column_count)."""
    source_timeline: Timeline | None
    """See `Dataset.source_timeline`."""


def assign_steps(
    records: SortedRecords, timeline: Timeline, options: DatasetOptions, diagnostics: Diagnostics
) -> ResampledRows:
    """Aggregate `records` by series and step of `timeline`. Partially covered periods are dropped or set to NaN."""
    times = records.times
    ticks = compute_ticks(timeline, times)
    if timeline.is_subdaily:
        ticks = _snap_to_grid(timeline, ticks, diagnostics)
    series, steps, values = records.series, timeline.to_steps(ticks)[records.time_codes], records.values
    functions = get_aggregation_functions(options, records.columns)
    is_step_start = mark_group_starts(series, steps)
    source_timeline = None
    if not timeline.is_on_grid(ticks).all():
        diagnostics.add_warning(
            f"Resampled {format_count(len(steps), 'row')} to {is_step_start.sum():,} of {timeline.label} by "
            f"{format_list(dict.fromkeys(functions))}, each labelled with the start of its period."
        )
        gaps = records.compute_gaps()
        inferred_timeline = infer_timeline(times, gaps) if len(gaps) else None
        regular_share = is_on_grid(inferred_timeline, times).mean() if inferred_timeline else 0
        exact_timeline = inferred_timeline if regular_share == 1 else None
        is_partial = mark_partial_edge_rows(records, timeline, exact_timeline, ticks, options, diagnostics)
        is_regular = regular_share >= _MIN_REGULAR_SHARE and not records.has_random_arrivals
        if inferred_timeline and is_regular and "sum" in functions:
            is_incomplete = mark_incomplete_sums(
                records, timeline, inferred_timeline, steps, is_partial, options, diagnostics
            )
            values = np.where(is_incomplete, np.nan, values)
        is_future_column = np.array([column.role == "future" for column in records.columns])
        if is_future_column.any():  # The future covariates of a partial period are still needed for the forecast.
            values = np.where(is_partial[:, None] & ~is_future_column, np.nan, values)
        else:
            series, steps, values = series[~is_partial], steps[~is_partial], values[~is_partial]
            is_step_start = is_step_start[~is_partial]
        source_timeline = exact_timeline or Timeline("second", offsets=find_offset_changes(times))
    if is_step_start.all():
        return ResampledRows(series, steps, values, source_timeline)
    values = aggregate_groups(values, is_step_start, functions)
    return ResampledRows(series[is_step_start], steps[is_step_start], values, source_timeline)


def _snap_to_grid(timeline: Timeline, ticks: np.ndarray, diagnostics: Diagnostics) -> np.ndarray:
    """Move slightly early ticks forward: a logger that fires early means the next step, not the previous one."""
    tolerance = timeline.size // 20
    nearest_ticks = timeline.to_ticks(timeline.to_steps(ticks + tolerance))
    early_count = (ticks < nearest_ticks).sum()
    if not early_count or np.mean(np.abs(nearest_ticks - ticks) <= tolerance) < _MIN_REGULAR_SHARE:
        return ticks
    diagnostics.add_warning(
        f"Moved {format_count(early_count, 'timestamp')} forward by at most {tolerance}s, onto the grid."
    )
    return np.maximum(ticks, nearest_ticks)
