"""Selects the timeline for training data, and validates new data against the timeline of a trained run."""

from dataclasses import replace

import numpy as np

from forecast_cli.data.diagnostics import Diagnostics
from forecast_cli.data.options import DatasetOptions
from forecast_cli.data.sorting import SortedRecords
from forecast_cli.errors import InputError, format_list
from forecast_cli.timeline.frequency import (
    build_timeline,
    find_offset_changes,
    infer_timeline,
    is_on_grid,
    suggest_frequency,
)
from forecast_cli.timeline.timeline import Timeline
from forecast_cli.timeline.units import DAY

_MIN_GAPS_TO_COMPARE_FREQUENCY = 10


class IrregularTimestampsError(InputError):
    """The times lie on no grid. `needs_aggregation` is true if rows would share a step of `suggested_frequency`."""

    def __init__(self, message: str, suggested_frequency: str, needs_aggregation: bool) -> None:
        super().__init__(message, "dataset.frequency")
        self.suggested_frequency = suggested_frequency
        self.needs_aggregation = needs_aggregation


def select_timeline(records: SortedRecords, options: DatasetOptions, diagnostics: Diagnostics) -> Timeline:
    """Return the timeline of `options.frequency`, or else the inferred one on which all times lie."""
    times, gaps = records.times, records.compute_gaps()
    if options.frequency:
        if not times.has_dates:
            raise diagnostics.make_error(
                "dataset.frequency needs dates, but the data has only step numbers. Remove it.", "dataset.frequency"
            )
        timeline = build_timeline(times, options.frequency)
        if _is_finer_than_rows(timeline, gaps, records.has_random_arrivals):
            raise diagnostics.make_error(
                f"dataset.frequency is {options.frequency}, but the data has a row about every "
                f"{suggest_frequency(gaps)}. Remove it, or make it coarser.",
                "dataset.frequency",
            )
        return timeline
    if times.has_dates and not len(gaps):
        raise diagnostics.make_error(
            f"there is only one distinct time, {records.format_location(0)}. Check dataset.time.", "dataset.time"
        )
    timeline = infer_timeline(times, gaps)
    off_grid_row = _find_off_grid_row(records, timeline)
    if off_grid_row is None:
        return timeline
    # In a sparse log of dates, any gap can be the most frequent one.
    if records.has_random_arrivals and not (times.wall_times % DAY).any():
        return build_timeline(times, "1d")
    frequency = suggest_frequency(gaps)
    raise IrregularTimestampsError(
        f"{diagnostics.source_name}: the times are not evenly spaced: {records.format_location(off_grid_row)} is off "
        f"the {timeline.label} grid that starts the data. Correct it, or set `frequency: {frequency}` under dataset to "
        "resample the rows.",
        frequency,
        needs_aggregation=bool(gaps.min() < 0.9 * build_timeline(times, frequency).mean_ticks),
    )


def align_to_timeline(
    records: SortedRecords, timeline: Timeline, options: DatasetOptions, diagnostics: Diagnostics
) -> Timeline:
    """Validate new data against a trained run's `timeline`, and return that with the UTC offsets of the new data."""
    times, gaps = records.times, records.compute_gaps()
    if times.has_dates != timeline.has_dates:
        raise diagnostics.make_error(
            f"the model was trained on dates, but the first time here is {records.format_location(0)}."
        )
    if timeline.offsets and (changes := find_offset_changes(times)):
        earlier_changes = [change for change in timeline.offsets if change[0] < changes[0][0]]
        later_changes = [change for change in timeline.offsets if change[0] > times.utc_times.max()]
        timeline = replace(timeline, offsets=(*earlier_changes, *changes, *later_changes))
    is_resampled = options.frequency is not None and timeline.day == 1
    off_grid_row = None if is_resampled else _find_off_grid_row(records, timeline)
    if off_grid_row is not None:
        examples = format_list(timeline.format_iso(np.arange(2)))
        raise diagnostics.make_error(
            f"{records.format_location(off_grid_row)} is off the model's grid ({timeline.label}: {examples}, …)."
        )
    if len(gaps) >= _MIN_GAPS_TO_COMPARE_FREQUENCY and _is_finer_than_rows(timeline, gaps, records.has_random_arrivals):
        raise diagnostics.make_error(f"the model needs a row every {timeline.label}, but these rows are further apart.")
    return timeline


def _find_off_grid_row(records: SortedRecords, timeline: Timeline) -> int | None:
    is_time_on_grid = is_on_grid(timeline, records.times)
    return None if is_time_on_grid.all() else int(is_time_on_grid[records.time_codes].argmin())


def _is_finer_than_rows(timeline: Timeline, gaps: np.ndarray, has_random_arrivals: bool) -> bool:
    if has_random_arrivals:  # A log may be sparse on any grid that the resolution of its times allows.
        gaps = np.gcd.reduce(gaps, keepdims=True)
    return len(gaps) > 0 and bool(np.mean(gaps < 1.5 * timeline.mean_ticks) < 0.05)
