"""Parses one time from a config or the command line into the period that it covers."""

import re
from typing import NamedTuple

import numpy as np

from forecast_cli.timeline.date_arithmetic import get_month_start_day, to_epoch_months
from forecast_cli.timeline.date_formats import DATE_AND_TIME_PATTERN, INVALID_TIME, parse_dates, parse_time_of_day
from forecast_cli.timeline.units import DAY, WEEK

_MAX_TEXT_LENGTH = 100
_FOUR_DIGIT_YEAR = r"(?<!\d)\d{4}(?!\d)|^\d{8}$"


class Period(NamedTuple):
    """An inclusive range of wall-clock seconds since 1970. For a step number, both ends are that number."""

    first: int
    last: int
    offset: int | None = None
    """Seconds ahead of UTC, if the text has an offset."""


def parse_period(text: str, has_dates: bool = True) -> Period:
    """Parse a time in any format of a data file, with a four-digit year; or a step number if not `has_dates`.

    `2024`, `2024Q1`, `Mar 2024` and `2024-03-05` cover their whole year, quarter, month and day. Raises `ValueError`.
    """
    text = text.strip()
    if not has_dates:
        if not re.fullmatch(r"[-+]?\d{1,18}", text):
            raise ValueError(f'"{text}" is not a step number')
        return Period(int(text), int(text))
    invalid_time_error = ValueError(f'"{text}" is not a time such as 2024-03-05 or 2024-03-05T14:00')
    match = re.match(DATE_AND_TIME_PATTERN, text[:_MAX_TEXT_LENGTH])
    if not match or not re.search(_FOUR_DIGIT_YEAR, match["date"]):
        raise invalid_time_error
    date_text = match["date"]
    candidates = parse_dates([f"{date_text}-01" if len(date_text) == 4 else date_text])
    start_times = sorted(int(seconds[0]) for seconds in candidates.values())
    if len(start_times) > 1:
        alternatives = " or ".join(str(np.datetime64(seconds // DAY, "D")) for seconds in start_times)
        raise ValueError(f'"{text}" could be {alternatives}. Write the year first')
    start_time = start_times[0]
    second_of_day, offset = parse_time_of_day(f"{match['time'] or 0}{match['suffix'] or ''}")
    if INVALID_TIME in (start_time, second_of_day):
        raise invalid_time_error
    if match["time"] or len(re.findall(r"\d+", date_text)) > 3:
        instant = start_time + second_of_day
        return Period(instant, instant, None if offset == INVALID_TIME else offset)
    return Period(start_time, _compute_period_end(date_text.lower(), start_time) - 1)


def _compute_period_end(date_text: str, start_time: int) -> int:
    """Return the first second after the year, quarter, month, week or day that `date_text` names."""
    if re.search(r"\d\W?w\d", date_text):
        return start_time + WEEK
    numbers = re.findall(r"\d+", date_text)
    field_count = len(numbers) + (1 if re.search("[a-z]{3}", date_text) else 0)
    if field_count > 2 or len(numbers[0]) > 4:
        return start_time + DAY
    if len(date_text) == 4:
        month_count = 12
    elif "q" in date_text:
        month_count = 3
    else:
        month_count = 1
    return int(get_month_start_day(to_epoch_months(np.array(start_time)) + month_count)) * DAY
