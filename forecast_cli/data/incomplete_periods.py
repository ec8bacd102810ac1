"""Finds the periods of resampled data that the rows cover only partially.

`timeline` is the grid to resample to, and `source_timeline` is the finer grid on which the rows lie.
"""

import numpy as np

from forecast_cli.data.aggregation import get_aggregation_functions, mark_group_starts
from forecast_cli.data.dataset import concatenate_ranges
from forecast_cli.data.diagnostics import Diagnostics
from forecast_cli.data.options import DatasetOptions
from forecast_cli.data.sorting import SortedRecords
from forecast_cli.io.formatting import format_count
from forecast_cli.timeline.frequency import compute_ticks
from forecast_cli.timeline.timeline import Timeline
from forecast_cli.timeline.units import DAY, WEEK

ABSENT_ZERO_HINT = "If a time without a row means that nothing happened, set dataset.absent: zero."
_MARGIN_QUANTILE = 0.95
_MIN_CYCLES_TO_INFER_CLOSED = 3
_FORWARD, _BACKWARD = 1, -1


def mark_partial_edge_rows(
    records: SortedRecords,
    timeline: Timeline,
    source_timeline: Timeline | None,
    ticks: np.ndarray,
    options: DatasetOptions,
    diagnostics: Diagnostics,
) -> np.ndarray:
    """Return whether each row is in a last period that has room for another row or, for a summed target, such a first.

    `source_timeline` is None for irregular rows. `ticks` (time_count,) are the distinct times on `timeline`.
    """
    target_count = sum(column.role == "target" for column in records.columns)
    observed_rows = np.flatnonzero(~np.isnan(records.values[:, :target_count]).all(axis=1))
    observed_ticks = np.sort(ticks[np.bincount(records.time_codes[observed_rows], minlength=len(ticks)) > 0])
    gaps = np.diff(observed_ticks) if records.has_random_arrivals else records.compute_gaps()
    is_partial = np.zeros(len(records.time_codes), dtype=bool)
    if not len(observed_rows) or not len(gaps) or np.median(gaps) > 0.75 * timeline.mean_ticks:
        return is_partial
    steps = timeline.to_steps(ticks)[records.time_codes]
    period_indices = mark_group_starts(records.series, steps).cumsum()
    is_series_start = mark_group_starts(records.series[observed_rows])
    edges = [("unfinished last", observed_rows[np.roll(is_series_start, -1)], _FORWARD)]
    if "sum" in get_aggregation_functions(options, records.columns)[:target_count]:
        edges.append(("incomplete first", observed_rows[is_series_start], _BACKWARD))
    for description, edge_rows, direction in edges:
        # A series without recent transactions has not ended, so only the edge of the whole file counts.
        is_file_edge = records.has_random_arrivals or (options.absent == "zero" and direction == _FORWARD)
        if is_file_edge:
            edge_rows = edge_rows[[(direction * ticks[records.time_codes[edge_rows]]).argmax()]]
        time_codes = records.time_codes[edge_rows]
        if records.has_random_arrivals:
            ticks_to_next_row = direction * np.array(_estimate_edge_margin(timeline, observed_ticks, direction))
        elif source_timeline:
            source_ticks = compute_ticks(source_timeline, records.times)[time_codes]
            next_steps = source_timeline.to_steps(source_ticks) + direction
            ticks_to_next_row = source_timeline.to_ticks(next_steps) - source_ticks
        else:
            ticks_to_next_row = direction * np.array(int(np.median(gaps)))
        partial_rows = edge_rows[timeline.to_steps(ticks[time_codes] + ticks_to_next_row) == steps[edge_rows]]
        if not len(partial_rows):
            continue
        if is_file_edge:
            is_partial |= steps == steps[partial_rows[0]]
        else:
            is_partial |= np.isin(period_indices, period_indices[partial_rows])
        if len(partial_rows) > 1:
            location = f"of {len(partial_rows):,} series"
        else:
            location = f"at {timeline.format_iso(steps[partial_rows])[0]}"
        diagnostics.add_warning(f"Dropped the {description} period {location}.")
    return is_partial


def mark_incomplete_sums(
    records: SortedRecords,
    timeline: Timeline,
    source_timeline: Timeline,
    steps: np.ndarray,
    is_dropped: np.ndarray,
    options: DatasetOptions,
    diagnostics: Diagnostics,
) -> np.ndarray:
    """Return (row_count, column_count): whether each cell belongs to a sum that lacks a step of `source_timeline`.

    `steps` holds each row's step on `timeline`. Rows marked in `is_dropped` are not reported. `absent: zero` supplies
    a step without a row, but not a blank cell.
    """
    columns = records.columns
    source_steps = source_timeline.to_steps(compute_ticks(source_timeline, records.times))[records.time_codes]
    is_period_start = mark_group_starts(records.series, steps)
    is_source_step_start = is_period_start | mark_group_starts(source_steps)
    # `has_value` has a row for each source step, and the counts have a row for each period of each series.
    has_value = np.logical_or.reduceat(~np.isnan(records.values), np.flatnonzero(is_source_step_start))
    period_starts = np.flatnonzero(is_period_start[is_source_step_start])
    value_counts = np.add.reduceat(has_value, period_starts, dtype=np.int64)
    period_steps = steps[is_period_start]
    if options.absent == "zero":
        expected_counts = np.diff(period_starts, append=len(has_value))
    else:
        distinct_steps, step_indices = np.unique(period_steps, return_inverse=True)
        source_step_counts = _count_source_steps(timeline, source_timeline, distinct_steps, records.times.wall_times)
        expected_counts = source_step_counts[step_indices]
    is_summed = np.array(get_aggregation_functions(options, columns)) == "sum"
    is_incomplete = is_summed & (value_counts > 0) & (value_counts < expected_counts[:, None])

    is_period_dropped = is_dropped[is_period_start]
    reported_cells = np.argwhere(is_incomplete & ~is_period_dropped[:, None])
    if len(reported_cells):
        period, column = reported_cells[0]
        message = (
            f'Treated {format_count(len(reported_cells), "incomplete sum")} as missing; "{columns[column].name}" at '
            f"{timeline.format_iso(period_steps[[period]])[0]} has {value_counts[period, column]:,} of "
            f"{expected_counts[period]:,} values."
        )
        if options.absent != "zero":
            message += f" {ABSENT_ZERO_HINT}"
        if columns[0].role == "target" and (is_incomplete[:, 0] | (value_counts[:, 0] == 0) | is_period_dropped).all():
            raise diagnostics.make_error(f"no period is complete. {message}", "dataset.aggregate")
        diagnostics.add_warning(message)
    return is_incomplete[is_period_start.cumsum() - 1]


def _estimate_edge_margin(timeline: Timeline, sorted_ticks: np.ndarray, direction: int) -> int:
    """Return a high quantile of the ticks between each period's last row and its end; backward, its first and start."""
    ticks = sorted_ticks[::direction]
    steps = timeline.to_steps(ticks)
    edge_indices = np.flatnonzero(np.diff(steps))
    if not len(edge_indices):
        return int(np.median(np.diff(sorted_ticks)))
    edge_steps = steps[edge_indices]
    outside_ticks = timeline.to_ticks(edge_steps + 1) if direction == _FORWARD else timeline.to_ticks(edge_steps) - 1
    return int(np.quantile(np.abs(outside_ticks - ticks[edge_indices]), _MARGIN_QUANTILE))


def _count_source_steps(
    timeline: Timeline, source_timeline: Timeline, steps: np.ndarray, wall_times: np.ndarray
) -> np.ndarray:
    """Count the source steps in each of `steps`, except those at a time of the week or day that never has a row."""
    starts, stops = (
        source_timeline.to_steps(source_timeline.convert_steps(timeline, boundaries) - 1) + 1
        for boundaries in (steps, steps + 1)
    )
    counts = stops - starts
    cycle = next((cycle for cycle in (WEEK, DAY) if np.ptp(wall_times) >= _MIN_CYCLES_TO_INFER_CLOSED * cycle), None)
    if cycle is None or not source_timeline.is_subdaily or cycle % source_timeline.size:
        return counts
    is_open_by_second = np.bincount(wall_times % cycle, minlength=cycle) > 0
    is_open = is_open_by_second[source_timeline.to_times(concatenate_ranges(starts, counts)).astype(np.int64) % cycle]
    return np.bincount(np.repeat(np.arange(len(steps)), counts)[is_open], minlength=len(steps))
