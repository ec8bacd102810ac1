"""Parses dates that are written as one number, such as 20240305."""

import re

import numpy as np

from forecast_cli.timeline.date_arithmetic import get_month_start_day
from forecast_cli.timeline.date_formats import INVALID_TIME, DatesByFormat, expand_short_year, select_date_formats
from forecast_cli.timeline.units import DAY, HOUR, MINUTE

YEAR_FIRST_FORMATS = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
"""By number of digits."""
_SHORT_YEAR_FORMATS = ("%y%m%d", "%d%m%y", "%m%d%y")
_YEAR_LAST_FORMATS = ("%d%m%Y", "%m%d%Y")
COMPACT_FORMATS = (*YEAR_FIRST_FORMATS.values(), *_SHORT_YEAR_FORMATS, *_YEAR_LAST_FORMATS)
_MIN_VALID_SHARE = 0.7
"""If this share of the numbers are valid dates, the others are reported as mistyped dates."""
_PLAUSIBLE_YEARS = (1600, 2199)
_SAMPLE_SIZE = 200


def parse_compact_dates(numbers: np.ndarray, date_format: str | None) -> DatesByFormat:
    """Parse distinct `numbers` with `date_format`, or with an inferred format.

    The result is empty if they are not dates, and has several entries if the format is ambiguous.
    """
    formats = [date_format] if date_format else _infer_formats(np.sort(numbers[np.isfinite(numbers)]))
    if not formats:
        return {}
    return select_date_formats({candidate: _parse_numbers(numbers, candidate) for candidate in formats})


def _infer_formats(sorted_numbers: np.ndarray) -> list[str]:
    count = len(sorted_numbers)
    if not count:
        return []
    sample = sorted_numbers[:: count // _SAMPLE_SIZE + 1]

    def compute_valid_share(date_format: str) -> float:
        return float(np.mean(_parse_numbers(sample, date_format, _PLAUSIBLE_YEARS) != INVALID_TIME))

    digit_count = len(f"{sorted_numbers[count // 2]:.0f}")
    is_counter = count > 1 and not np.ptp(np.diff(sorted_numbers))
    if year_first_format := YEAR_FIRST_FORMATS.get(digit_count):
        valid_share = compute_valid_share(year_first_format)
        if valid_share == 1 or (valid_share >= _MIN_VALID_SHARE and not is_counter):
            return [year_first_format]
    if digit_count in (7, 8):  # A spreadsheet drops the leading zero.
        return [date_format for date_format in _YEAR_LAST_FORMATS if compute_valid_share(date_format) == 1]
    if is_counter or count < 2 or len(f"{sorted_numbers[-1]:.0f}") != 6:
        return []
    # Any two digits are a valid year, so these dates must also be close to each other.
    return [
        date_format
        for date_format in _SHORT_YEAR_FORMATS
        if compute_valid_share(date_format) == 1
        and np.median(np.diff(np.sort(_parse_numbers(sorted_numbers, date_format)))) <= 31 * DAY
    ]


def _parse_numbers(numbers: np.ndarray, date_format: str, year_range: tuple[int, int] = (1000, 9999)) -> np.ndarray:
    """Return seconds since 1970, with `INVALID_TIME` for a number that is not a valid time in `date_format`."""
    is_integer = (numbers >= 0) & (numbers < 1e14) & (np.floor(numbers) == numbers)
    remainder = np.where(is_integer, numbers, 0).astype(np.int64)
    fields = {}
    for directive in reversed(re.findall("%(.)", date_format)):
        remainder, fields[directive] = np.divmod(remainder, 10_000 if directive == "Y" else 100)
    year = fields["Y"] if "Y" in fields else expand_short_year(fields["y"])
    month, day = fields["m"], fields.get("d", 1)
    hour, minute, second = (fields.get(directive, 0) for directive in "HMS")
    epoch_months = (year - 1970) * 12 + month - 1
    epoch_days = get_month_start_day(epoch_months) + day - 1
    is_valid = is_integer & (remainder == 0) & (year >= year_range[0]) & (year <= year_range[1])
    is_valid &= (month >= 1) & (month <= 12) & (day >= 1) & (epoch_days < get_month_start_day(epoch_months + 1))
    is_valid &= (hour < 24) & (minute < 60) & (second < 60)
    return np.where(is_valid, epoch_days * DAY + hour * HOUR + minute * MINUTE + second, INVALID_TIME)
