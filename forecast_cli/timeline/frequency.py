"""Builds a `Timeline` for timestamps: by inferring their frequency despite gaps, or from a requested frequency.

A `gaps` parameter holds the positive differences between consecutive times of a series, in seconds or steps.
"""

from dataclasses import replace

import numpy as np

from forecast_cli.timeline.date_arithmetic import get_day_of_month, get_weekday, to_epoch_months
from forecast_cli.timeline.parsed_timestamps import ParsedTimestamps
from forecast_cli.timeline.timeline import MONDAY_TO_FRIDAY, MONTH_END, Timeline
from forecast_cli.timeline.units import DAY, HOUR, WEEK, Unit, parse_frequency

_STANDARD_FREQUENCIES = (
    *("1s", "5s", "10s", "15s", "30s", "1min", "2min", "5min", "10min", "15min", "20min", "30min"),
    *("1h", "2h", "3h", "4h", "6h", "12h", "1d", "1w", "2w", "1mo", "1q", "1y"),
)
_FIRST_MONDAY = 4 * DAY
"""1970-01-05, in seconds since 1970."""


def infer_timeline(times: ParsedTimestamps, gaps: np.ndarray) -> Timeline:
    """Return the most likely grid of `times`. Some of them may lie off it."""
    wall_times = times.wall_times
    if not times.has_dates:
        size = int(np.gcd.reduce(wall_times - wall_times[0])) or 1
        return Timeline("step", size, int(wall_times[0] % size))
    if times.offsets is not None and np.median(gaps) >= DAY - HOUR:  # A day of 23 or 25 hours counts as one day.
        gaps = np.maximum((gaps + HOUR) // DAY, 1) * DAY
    gap_sizes, gap_counts = np.unique(gaps, return_counts=True)
    size = int(gap_sizes[gap_counts.argmax()])
    # In sparse data the most frequent gap may span several steps.
    if (gap_sizes % gap_sizes[0] == 0).all() and gap_counts[0] >= 0.1 * len(gaps):
        size = int(gap_sizes[0])
    if size >= 28 * DAY:
        month_count = int(np.gcd.reduce(np.diff(np.unique(to_epoch_months(wall_times))))) or 1
        monthly_timeline = _build_anchored_timeline(times, "month", month_count)
        if monthly_timeline.is_on_grid(wall_times).all():
            return monthly_timeline
    if size == DAY and (weekdays := _detect_working_weekdays(wall_times)):
        return _build_anchored_timeline(times, "workday", 1, weekdays)
    return _build_anchored_timeline(times, "second", size)


def build_timeline(times: ParsedTimestamps, frequency: str) -> Timeline:
    """Return the grid of `frequency` through all `times`, or else one aligned to whole hours, days, weeks or months."""
    unit, size = parse_frequency(frequency)
    timeline = _build_anchored_timeline(times, unit, size)
    if is_on_grid(timeline, times).all():
        return timeline
    if unit == "second":
        start_time = int(times.wall_times.min())
        phase = (start_time - _FIRST_MONDAY if size % WEEK == 0 else start_time % DAY) % size
        return replace(timeline, anchor=timeline.anchor - phase)
    return replace(timeline, anchor=timeline.anchor - timeline.anchor % size, day=1, clock=0)


def compute_ticks(timeline: Timeline, times: ParsedTimestamps) -> np.ndarray:
    """Return the tick of each distinct time on `timeline`, with shape (time_count,)."""
    return timeline.convert_wall_times(times.wall_times, times.offsets)


def is_on_grid(timeline: Timeline, times: ParsedTimestamps) -> np.ndarray:
    """Return whether each distinct time is exactly a step of `timeline`, with shape (time_count,)."""
    return timeline.is_on_grid(compute_ticks(timeline, times))


def suggest_frequency(gaps: np.ndarray) -> str:
    """Return the finest standard frequency at which most steps would have a row."""
    min_step_seconds = 0.85 * np.median(gaps)
    for frequency in _STANDARD_FREQUENCIES:
        if Timeline(*parse_frequency(frequency)).mean_ticks >= min_step_seconds:
            return frequency
    return _STANDARD_FREQUENCIES[-1]


def find_offset_changes(times: ParsedTimestamps) -> tuple[tuple[int, int], ...]:
    """Return the changes of the UTC offset in `times`, in the form of `Timeline.offsets`."""
    if times.offsets is None:
        return ()
    order = np.argsort(times.utc_times)
    utc_times, offsets = times.utc_times[order], times.offsets[order]
    change_indices = np.flatnonzero(np.diff(offsets, prepend=offsets[0] + 1))
    # More changes than daylight saving time explains mean that the series are in several time zones.
    if len(change_indices) > 4 + 4 * np.ptp(utc_times) / (365 * DAY):
        return ((int(utc_times[0]), 0),)
    return tuple(zip(utc_times[change_indices].tolist(), offsets[change_indices].tolist(), strict=True))


def _build_anchored_timeline(
    times: ParsedTimestamps, unit: Unit, size: int, weekdays: str = MONDAY_TO_FRIDAY
) -> Timeline:
    """Return the grid whose step 0 is the earliest time."""
    start_index = times.wall_times.argmin()
    start_time = times.wall_times[start_index]
    if unit == "month":
        are_month_ends = (get_day_of_month(times.wall_times + DAY) == 1).all()
        day = MONTH_END if are_month_ends else int(get_day_of_month(times.wall_times).max())
        return Timeline("month", size, int(to_epoch_months(start_time)), day, int(start_time % DAY))
    if unit == "workday":
        start_day = np.busday_offset(np.datetime64(int(start_time // DAY), "D"), 0, "backward", weekdays)
        return Timeline("workday", 1, int(start_day.astype(np.int64)), clock=int(start_time % DAY), weekdays=weekdays)
    timeline = Timeline("second", size, offsets=find_offset_changes(times))
    return replace(timeline, anchor=int(compute_ticks(timeline, times)[start_index]))


def _detect_working_weekdays(wall_times: np.ndarray) -> str | None:
    """Return the mask of the weekdays that occur, if the others are absent too regularly for chance."""
    is_present = np.bincount(get_weekday(wall_times), minlength=7) > 0
    spans_weekend = np.ptp((wall_times - _FIRST_MONDAY) // WEEK) > 0
    if spans_weekend and not is_present[5:].any():
        return MONDAY_TO_FRIDAY
    if 5 <= is_present.sum() < 7 and np.ptp(wall_times) >= 4 * WEEK:
        return "".join(str(int(flag)) for flag in is_present)
    return None
