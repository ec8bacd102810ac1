"""Parsers for dates and times of day. The date format of a column is inferred from all of its values."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from functools import cache
from typing import TypeVar

import numpy as np

from forecast_cli.timeline.date_arithmetic import get_day_of_month, to_epoch_months
from forecast_cli.timeline.units import DAY, HOUR, MINUTE, to_epoch_seconds

INVALID_TIME = np.iinfo(np.int64).min
"""The sentinel for a time that could not be parsed, or an absent UTC offset."""

DatesByFormat = dict[str | None, np.ndarray]
"""Seconds since 1970 for each candidate `strptime` format. The key is None for dates that need no format."""

_MONTH_NAME = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_WEEKDAY_NAME = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
DATE_PREFIX = re.compile(
    rf"(?:{_WEEKDAY_NAME}\W+)?(?:\d{{1,4}}([-/]|\. ?)\d\d?\1(?:\d{{4}}|\d\d?)(?!\d)"
    rf"|\d{{4}}[-/]\d\d?$|\d\d?[-/]\d{{4}}$"
    rf"|\d{{4}}\W?[qmw]\d|q\d\W?\d{{4}}|\d{{4}}[年년]"
    rf"|\d{{1,4}}(?:st|nd|rd|th)?\W*(?:{_MONTH_NAME})(?![a-z])|(?:{_MONTH_NAME})\W*\d)",
    re.IGNORECASE,
)
"""Matches the start of a text that looks like a date, valid or not."""
DATE_AND_TIME_PATTERN = (
    r"(?i)^(?P<date>\D*\d.*?)(?:[T ,_]+"
    r"(?P<time>\d\d?(?:[:h]\d\d(?::\d\d)?|\.\d\d(?:\.\d\d)?|\s*[ap]\.?m\.?))"
    r"(?:[.,]\d+)?(?P<suffix>[^\d.].*)?)?$"
)
"""Splits a timestamp into its date, its time of day, and a suffix such as `PM` or a UTC offset."""
_TIME_OF_DAY = re.compile(
    r"(\d\d?)(?:[:.h](\d\d)(?:[:.](\d\d)(?:[.,]\d+)?)?)?\s*(?:([ap])\.?m\.?)?\s*"
    r"(z|utc|gmt)?\s*(?:([-+])(\d\d?):?(\d\d)?)?\s*(?:[a-z]{3,4})?",
    re.IGNORECASE,
)

# Formats for the output of `_normalize_date`. Those of one group have equal priority; a later group is chosen only
# if it parses more dates.
_FORMAT_GROUPS = (
    ("%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y"),
    ("%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y", "%b %Y", "%Y %b", "%m %Y", "%b %y"),
    ("%y %m %d", "%y %b", "%Y %m %d %H", "%Y%m%d"),
)
_FORMAT_SAMPLE_SIZE = 12
_MIN_TWO_DIGIT_YEAR = 1945
_Years = TypeVar("_Years", int, np.ndarray)


def parse_dates(texts: Sequence[str], date_format: str | None = None) -> DatesByFormat:
    """Parse dates with `date_format`, or with the formats that parse the most of them.

    The result has several entries if the format is ambiguous. A date that starts with a four-digit year needs no
    format, and is accepted among dates of any other.
    """
    normalized_dates = [_normalize_date(text) for text in texts]
    if not date_format:
        return _infer_and_parse_dates(texts, normalized_dates)
    normalized_format = _normalize_format(date_format)
    seconds = np.array([_parse_with_format(text, normalized_format) for text in normalized_dates], dtype=np.int64)
    for index in np.flatnonzero(seconds == INVALID_TIME).tolist():
        seconds[index] = _parse_year_first(normalized_dates[index])
    return {date_format: seconds}


def has_swapped_day_month(texts: Sequence[str], seconds: np.ndarray) -> bool:
    """Return whether a spreadsheet has swapped day and month wherever it could, and left the other dates as text."""
    is_valid = seconds != INVALID_TIME
    is_converted = np.array([text[:4].isdecimal() for text in texts])[is_valid]
    if not 2 < is_converted.sum() < len(is_converted):
        return False
    return bool((is_converted == (get_day_of_month(seconds[is_valid]) <= 12)).all())


def expand_short_year(year: _Years) -> _Years:
    """Convert a two-digit year to one from 1945 to 2044."""
    return _MIN_TWO_DIGIT_YEAR + (year - _MIN_TWO_DIGIT_YEAR) % 100


def expand_leading_year(text: str) -> str:
    """Replace a two-digit year at the start of `text` with the four-digit year."""
    return re.sub(r"^\d\d\b", lambda match: str(expand_short_year(int(match[0]))), text)


def parse_time_of_day(text: str) -> tuple[int, int]:
    """Return the second of the day and the UTC offset in seconds. Either may be `INVALID_TIME`."""
    match = _TIME_OF_DAY.fullmatch(text)
    if not match:
        return INVALID_TIME, INVALID_TIME
    hour, minute, second = (int(digits or 0) for digits in match.group(1, 2, 3))
    meridiem, utc_marker, offset_sign, offset_hours, offset_minutes = match.group(4, 5, 6, 7, 8)
    if minute > 59 or second > 60 or hour > (12 if meridiem else 24):
        return INVALID_TIME, INVALID_TIME
    if meridiem:
        hour = hour % 12 + (12 if meridiem.lower() == "p" else 0)
    if offset_sign:
        magnitude = int(offset_hours) * HOUR + int(offset_minutes or 0) * MINUTE
        offset = -magnitude if offset_sign == "-" else magnitude
    else:
        offset = 0 if utc_marker else INVALID_TIME
    return hour * HOUR + minute * MINUTE + second, offset


def parse_datetime(text: str, time_format: str) -> tuple[int, int]:
    """Return wall-clock seconds since 1970 and the UTC offset, for a format that includes the time of day."""
    try:
        timestamp = datetime.strptime(text, time_format)
    except (ValueError, re.error):
        return INVALID_TIME, INVALID_TIME
    offset = timestamp.utcoffset()
    return to_epoch_seconds(timestamp), INVALID_TIME if offset is None else int(offset.total_seconds())


def select_date_formats(candidates: DatesByFormat) -> DatesByFormat:
    """Drop the formats that give the same dates as the first, or irregular dates where another gives regular ones."""
    first_format, *other_formats = candidates
    is_dotted = "." in (first_format or "")  # With dots, the day always comes first.
    if is_dotted or all((candidates[first_format] == candidates[other]).all() for other in other_formats):
        return {first_format: candidates[first_format]}
    return {date_format: seconds for date_format, seconds in candidates.items() if _is_regular(seconds)} or candidates


def _infer_and_parse_dates(texts: Sequence[str], normalized_dates: list[str]) -> DatesByFormat:
    year_first_seconds = np.array([_parse_year_first(text) for text in normalized_dates], dtype=np.int64)
    invalid_indices = np.flatnonzero(year_first_seconds == INVALID_TIME).tolist()
    pending_indices = [index for index in invalid_indices if re.search(r"\d", normalized_dates[index])]
    sample = [normalized_dates[index] for index in pending_indices[:: len(pending_indices) // _FORMAT_SAMPLE_SIZE + 1]]
    best_candidates: DatesByFormat = {None: year_first_seconds}
    best_invalid_count = len(invalid_indices)
    for formats in _FORMAT_GROUPS:
        if best_invalid_count == len(invalid_indices) - len(pending_indices):
            break
        candidates: DatesByFormat = {}
        for date_format in _find_best_formats(sample, formats):
            seconds = year_first_seconds.copy()
            seconds[pending_indices] = [
                _parse_with_format(normalized_dates[index], date_format) for index in pending_indices
            ]
            candidates[_restore_separators(date_format, texts[pending_indices[0]])] = seconds
        invalid_count = min(map(_count_invalid, candidates.values()), default=best_invalid_count)
        if invalid_count < best_invalid_count:
            best_invalid_count = invalid_count
            best_candidates = {
                key: seconds for key, seconds in candidates.items() if _count_invalid(seconds) == invalid_count
            }
    return select_date_formats(best_candidates)


def _find_best_formats(sample: list[str], formats: Sequence[str]) -> list[str]:
    valid_counts = {
        date_format: sum(_parse_with_format(text, date_format) != INVALID_TIME for text in sample)
        for date_format in formats
    }
    max_count = max(valid_counts.values())
    return [date_format for date_format in formats if valid_counts[date_format] == max_count and max_count > 0]


def _is_regular(seconds: np.ndarray) -> bool:
    distinct_seconds = np.unique(seconds[seconds != INVALID_TIME])
    month_gaps = np.diff(to_epoch_months(distinct_seconds))
    day_gaps = set(np.diff(distinct_seconds) // DAY)
    are_business_days = day_gaps == {1, 3}
    return len(day_gaps) <= 1 or are_business_days or (len(set(month_gaps)) == 1 and month_gaps[0] > 0)


def _count_invalid(seconds: np.ndarray) -> int:
    return int((seconds == INVALID_TIME).sum())


def _normalize_date(text: str) -> str:
    """Keep numbers and three-letter months, one space apart: `Tue, 5th March 2024` becomes `5 mar 2024`."""
    tokens = re.findall(r"[0-9]+|[a-z]+", text.lower())
    return " ".join(filter(None, (token if token.isdigit() else _normalize_word(token) for token in tokens)))


@cache
def _normalize_word(word: str) -> str:
    if re.fullmatch(f"{_WEEKDAY_NAME}|st|nd|rd|th|of", word):
        return ""
    return word[:3] if re.fullmatch(_MONTH_NAME, word) else word


def _normalize_format(date_format: str) -> str:
    """Convert a `strptime` format to one that matches the output of `_normalize_date`."""
    with_lowercase_literals = re.sub("(?<!%)[A-Z]", lambda match: match[0].lower(), date_format)
    without_weekday = re.sub("%[aA]", "", with_lowercase_literals)
    tokens = re.findall(r"(?:%[dmYyjUWwGVu])+|%[bB]|[a-z]+", without_weekday)
    return " ".join(tokens).replace("%B", "%b")


def _restore_separators(normalized_format: str, example_date: str) -> str | None:
    if normalized_format.startswith("%Y"):  # A leading four-digit year is unambiguous, so no format is recorded.
        return None
    separator = re.search(r"[-/. ]", example_date)
    return normalized_format.replace(" ", separator[0] if separator else " ")


def _parse_with_format(normalized_date: str, normalized_format: str) -> int:
    try:
        timestamp = datetime.strptime(normalized_date, normalized_format)
        if "%y" in normalized_format:
            timestamp = timestamp.replace(year=expand_short_year(timestamp.year % 100))
    except (ValueError, re.error):
        return INVALID_TIME
    return to_epoch_seconds(timestamp)


def _parse_year_first(normalized_date: str) -> int:
    """Parse the normalized form of 2024-03-05, 2024-03, 2024M03, 2024Q1, Q1 2024 or 2024-W10."""
    try:
        match normalized_date.split():
            case [year, "q", quarter] | ["q", quarter, year] if len(year) == 4:
                return to_epoch_seconds(date(int(year), 3 * int(quarter) - 2, 1))
            case [year, "w", week] if len(year) == 4:
                return to_epoch_seconds(date.fromisocalendar(int(year), int(week), 1))
            case [year, "m", month] | [year, month] if len(year) == 4:
                return to_epoch_seconds(date(int(year), int(month), 1))
            case [year, month, day] if len(year) == 4:
                return to_epoch_seconds(date(int(year), int(month), int(day)))
    except (ValueError, OverflowError):
        pass
    return INVALID_TIME
