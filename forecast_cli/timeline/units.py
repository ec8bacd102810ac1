"""Lengths of time in seconds, and the parser for `dataset.frequency`."""

import re
from datetime import date, datetime, time, timedelta
from typing import Literal

from forecast_cli.config.durations import parse_duration

MINUTE = 60
HOUR = 3_600
DAY = 86_400
WEEK = 7 * DAY
MEAN_MONTH = 365.2425 * DAY / 12

Unit = Literal["step", "second", "workday", "month"]

_EPOCH = datetime(1970, 1, 1)
_MAX_STEP_MONTHS = 1200
_MAX_STEP_SECONDS = 1e9
_ALIASES_BY_DURATION = {
    "1min": ("minutely",),
    "1h": ("hourly",),
    "1d": ("daily",),
    "1w": ("weekly",),
    "1mo": ("m", "me", "monthly"),
    "1q": ("qs", "qe", "quarterly"),
    "1y": ("a", "as", "ys", "ye", "yearly", "annual"),
}
_DURATION_BY_ALIAS = {alias: duration for duration, aliases in _ALIASES_BY_DURATION.items() for alias in aliases}


def to_epoch_seconds(timestamp: date) -> int:
    """Convert a date or datetime to wall-clock seconds since 1970, ignoring any time zone."""
    if isinstance(timestamp, datetime):
        naive_datetime = timestamp.replace(tzinfo=None)
    else:
        naive_datetime = datetime.combine(timestamp, time())
    return (naive_datetime - _EPOCH) // timedelta(seconds=1)


def parse_frequency(text: str) -> tuple[Unit, int]:
    """Return the unit of a frequency and the number of units in one step, or raise `ValueError`.

    `text` is a duration, `business day`, a word such as `hourly`, or a current or deprecated pandas alias.
    """
    normalized = text.strip().lower()
    if re.fullmatch(r"1?\s*(b|(business|week|work)[ _]?days?)", normalized):
        return "workday", 1
    # In pandas, "MS" is month start and "ms" is milliseconds.
    normalized = "1mo" if text.strip() == "MS" else _DURATION_BY_ALIAS.get(normalized, normalized)
    has_count = normalized[:1].isdigit()
    try:
        duration = parse_duration(normalized if has_count else f"1{normalized}")
    except ValueError:
        if has_count:
            raise
        raise ValueError(
            f'"{text}" is not a frequency. Write one such as 15min, 1h, 1d, business day, 1w or 1mo'
        ) from None
    size = duration.months or duration.seconds
    max_size = _MAX_STEP_MONTHS if duration.months else _MAX_STEP_SECONDS
    if (duration.months and duration.seconds) or size % 1 or not 1 <= size <= max_size:
        raise ValueError(f'"{text}" is not a whole number of seconds or of months, from 1s to decades')
    return "month" if duration.months else "second", int(size)


def format_seconds(seconds: int) -> str:
    """Format a duration in the largest unit that divides it, such as `90min` or `2w`."""
    for suffix, unit_seconds in (("w", WEEK), ("d", DAY), ("h", HOUR), ("min", MINUTE)):
        if seconds % unit_seconds == 0:
            return f"{seconds // unit_seconds}{suffix}"
    return f"{seconds}s"
