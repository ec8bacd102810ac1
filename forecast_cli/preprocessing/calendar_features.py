"""Features that depend only on the time, and so are known for any future step."""

from collections.abc import Callable, Sequence

import numpy as np

from forecast_cli.errors import InputError
from forecast_cli.timeline.calendars import load_holiday_calendar
from forecast_cli.timeline.date_arithmetic import get_month_start_day, get_weekday, get_year, to_epoch_months
from forecast_cli.timeline.timeline import Timeline
from forecast_cli.timeline.units import DAY, HOUR, WEEK


def _compute_elapsed_fraction(unit: str, seconds: np.ndarray) -> np.ndarray:
    """Return the fraction of its month (`unit="M"`) or year (`unit="Y"`) that precedes each day."""
    days = (seconds // DAY).astype("M8[D]")
    periods = days.astype(f"M8[{unit}]")
    start_days = periods.astype("M8[D]")
    return (days - start_days) / ((periods + 1).astype("M8[D]") - start_days)


# Each function maps wall-clock seconds since 1970 to the phase of its cycle, in [0, 1).
_PHASE_FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "minute": lambda seconds: seconds % HOUR / HOUR,
    "hour": lambda seconds: seconds % DAY / DAY,
    "day_of_week": lambda seconds: get_weekday(seconds) / 7,
    "day_of_month": lambda seconds: _compute_elapsed_fraction("M", seconds),
    "day_of_year": lambda seconds: _compute_elapsed_fraction("Y", seconds),
    # As in ISO 8601, a week is represented by its Thursday.
    "week_of_year": lambda seconds: _compute_elapsed_fraction("Y", seconds + (3 - get_weekday(seconds)) * DAY),
    "month": lambda seconds: to_epoch_months(seconds) % 12 / 12,
    "quarter": lambda seconds: to_epoch_months(seconds) % 12 // 3 / 4,
}


def compute_calendar_features(
    timeline: Timeline, steps: np.ndarray, calendar: Sequence[str], holidays: str | None
) -> tuple[list[str], np.ndarray]:
    """Return the source name of each feature, and float32 values of shape (*steps.shape, feature_count).

    `calendar` and `holidays` are the values of `dataset.calendar` and `dataset.holidays`, and need a timeline with
    dates. A cycle gives two features, its sine and cosine; `weekend` and `holiday` give one that is 0 or 1.
    """
    steps = np.asarray(steps)
    seconds = timeline.to_times(steps).astype(np.int64)
    features: list[tuple[str, np.ndarray]] = []
    for name in calendar:
        if name == "weekend":
            features.append((name, get_weekday(seconds) >= 5))
        else:
            angle = 2 * np.pi * _PHASE_FUNCTIONS[name](seconds)
            # sin(π) is not exactly 0 in floats, and scaling would amplify that error in a constant feature.
            features += [(name, np.sin(angle).round(12)), (name, np.cos(angle).round(12))]
    if holidays:
        features.append(("holiday", _mark_holiday_steps(holidays, timeline, steps, seconds)))
    values = np.empty((*steps.shape, len(features)), dtype=np.float32)
    for index, (_, feature) in enumerate(features):
        values[..., index] = feature
    return [name for name, _ in features], values


def validate_holiday_years(code: str, timeline: Timeline, first_step: int, last_step: int) -> None:
    """Raise `InputError` for steps in years for which the `holidays` package silently returns no holidays."""
    calendar = load_holiday_calendar(code)
    first_year, last_year = get_year(timeline.to_times([first_step, last_step]).astype(np.int64))
    years_before = (first_year, min(last_year, calendar.start_year - 1))
    years_after = (max(first_year, calendar.end_year + 1), last_year)
    uncovered_ranges = [
        str(low) if low == high else f"{low} to {high}" for low, high in (years_before, years_after) if low <= high
    ]
    if uncovered_ranges:
        raise InputError(
            f'The public holidays of "{code}" are known from {calendar.start_year} to {calendar.end_year}, but are '
            f"needed for {' and '.join(uncovered_ranges)}.\nExclude those years with dataset.start or dataset.end, "
            "or replace dataset.holidays with a holiday column in dataset.future.",
            "dataset.holidays",
        )


def _mark_holiday_steps(code: str, timeline: Timeline, steps: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Return whether each step is on a public holiday or, for steps of a week or more, contains one."""
    start_days = seconds // DAY
    stop_days = timeline.to_ticks(steps + 1) // DAY if timeline.mean_ticks >= WEEK else start_days + 1
    if timeline.unit == "month":  # A monthly row covers its calendar month, whichever day labels it.
        start_days = get_month_start_day(to_epoch_months(start_days * DAY))
        stop_days = get_month_start_day(to_epoch_months(stop_days * DAY))
    day_range = np.array([start_days.min(), stop_days.max()] if steps.size else [0, 0])
    first_year, last_year = np.clip(get_year(day_range * DAY), 1, 9998)
    holiday_dates = sorted(load_holiday_calendar(code, range(first_year, last_year + 1)))
    holiday_days = np.array(holiday_dates, dtype="M8[D]").astype(np.int64)
    return np.searchsorted(holiday_days, stop_days) > np.searchsorted(holiday_days, start_days)
