"""Parsing of durations such as `10d`, `24h`, `3 months` and `1h30min`, and the option types that accept them."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import PlainValidator

_MAX_STEPS = 10**9
_SECONDS_PER_DAY = 86_400
_WEEK_UNITS = ("w", "wk", "week", "weeks")
_SECONDS_PER_UNIT = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("t", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3_600),
    **dict.fromkeys(("d", "day", "days"), _SECONDS_PER_DAY),
    **dict.fromkeys(_WEEK_UNITS, 7 * _SECONDS_PER_DAY),
}
_MONTHS_PER_UNIT = {
    **dict.fromkeys(("mo", "month", "months"), 1),
    **dict.fromkeys(("q", "quarter", "quarters"), 3),
    **dict.fromkeys(("y", "yr", "year", "years"), 12),
}
_TERM_PATTERN = r"(\d{1,9}(?:\.\d+)?)\s*([a-z]+)\s*"
"""An amount followed by a unit."""


@dataclass(frozen=True)
class Duration:
    """A length of time. Months are separate from seconds, because they have no fixed length."""

    seconds: float
    months: float
    weeks: float = 0
    """The number of weeks included in `seconds`. On a business-day timeline, a week has fewer than seven steps."""


def parse_duration(text: str) -> Duration:
    """Return the sum of the terms in `text`, such as `1h 30min`. Raise `ValueError` if it is not a duration."""
    normalized = text.strip().lower()
    terms = re.findall(_TERM_PATTERN, normalized) if re.fullmatch(f"(?:{_TERM_PATTERN})+", normalized) else []
    units = {unit for _, unit in terms}
    if "m" in units:
        raise ValueError(f'"{text}" could mean minutes or months. Write "min" or "mo"')
    if not terms or not units <= {*_SECONDS_PER_UNIT, *_MONTHS_PER_UNIT}:
        raise ValueError(f'"{text}" is not a duration. Write a number and a unit: s, min, h, d, w, mo, q or y')
    return Duration(
        seconds=sum(float(amount) * _SECONDS_PER_UNIT.get(unit, 0) for amount, unit in terms),
        months=sum(float(amount) * _MONTHS_PER_UNIT.get(unit, 0) for amount, unit in terms),
        weeks=sum(float(amount) for amount, unit in terms if unit in _WEEK_UNITS),
    )


def _validate_length(value: Any) -> int | str:
    if isinstance(value, str) and not value.strip().isdecimal():
        if parse_duration(value) != Duration(0, 0):
            return value
    elif isinstance(value, int | str) and not isinstance(value, bool) and 1 <= int(value) <= _MAX_STEPS:
        return int(value)
    raise ValueError(f"expected a whole number of steps, 1 or more, or a duration such as 10d; got {value}")


Length = Annotated[int | str, PlainValidator(_validate_length, json_schema_input_type=int | str)]
"""A number of steps, or a duration that is converted to steps at the data's frequency."""


def _validate_seconds(value: Any) -> float:
    seconds = value
    if isinstance(value, str):
        seconds = float(value) if re.fullmatch(r"[\d.]+", value) else parse_duration(value).seconds
    if type(seconds) not in (int, float) or not seconds > 0:
        raise ValueError(f"expected a number of seconds above 0, or a duration such as 10min; got {value!r:.60}")
    return float(seconds)


Seconds = Annotated[float, PlainValidator(_validate_seconds, json_schema_input_type=float | str)]
"""A positive number of seconds, which may be written as a duration."""
