"""Detects the column or columns that hold the time."""

import re
from itertools import takewhile

import numpy as np

from forecast_cli.io import arrow
from forecast_cli.io.compact_dates import COMPACT_FORMATS
from forecast_cli.io.factorization import get_distinct_texts
from forecast_cli.io.raw_table import RawTable
from forecast_cli.io.timestamps import get_time_component, parse_timestamps
from forecast_cli.timeline.date_formats import DATE_PREFIX
from forecast_cli.timeline.units import DAY

SAMPLE_ROW_COUNT = 60
_TIME_NAME = re.compile(
    r"date|time|datum|zeit|fecha|period|^(ds|dt|ts|data|day|week|month|quarter|year)$|^unix|epoch", re.IGNORECASE
)
_STEP_NAME = re.compile(
    r"^(t|n|ds|(time.?)?(step|idx|index)|time|timestamp|period|date|day|week|month|hour|cycle)$", re.IGNORECASE
)
_TIME_OF_DAY_NAME = re.compile(r"time|zeit|clock|hhmm", re.IGNORECASE)
_TIME_OF_DAY_PATTERN = r"^\s*\d\d?(:\d\d|\.\d\d\.\d\d)|^\d\d00$"
_COMPONENTS_AFTER_YEAR = (("month", "day"), ("day_of_year",), ("month",), ("quarter",), ("week",))
"""The combinations that make a date together with a year, in order of priority."""


def has_date_texts(table: RawTable, name: str) -> bool:
    """Return whether most distinct cells of the column look like dates."""
    texts = [text for text in get_distinct_texts(table[name]).to_pylist() if text]
    return 2 * sum(bool(DATE_PREFIX.match(text)) for text in texts) > len(texts)


def has_compact_dates(table: RawTable, name: str) -> bool:
    """Return whether the column has two or more dates such as 20240305, and few other values."""
    texts = get_distinct_texts(table[name])
    if arrow.match_regex(texts, r"^\d{6,14}(\.0+)?$").sum() < max(2, len(texts) / 2):
        return False
    times = parse_timestamps(table, [name])
    return times.time_format in COMPACT_FORMATS and len(times.invalid_rows) <= len(table) // 5


def find_time_columns(table: RawTable, excluded_names: list[str]) -> list[str] | None:
    """Return the names of the columns that together give each row's time, or None if there are none.

    In order of priority: a time index, dates, year and month columns, numbers that are dates, step numbers.
    """
    if table.time_index:
        return [table.time_index]
    names = table.get_remaining_columns(excluded_names)
    names = names[:60] + names[60:][-10:]  # In a wide table, the time is near the first or the last column.
    sample = table.select_columns(names).sample_rows(SAMPLE_ROW_COUNT)
    names_by_component = {component: name for name in reversed(names) if (component := get_time_component(name))}

    if date_names := [name for name in names if has_date_texts(sample, name)]:
        candidates = [name for name in date_names if len(get_distinct_texts(sample[name])) > 1] or date_names
        date_name = next(filter(_TIME_NAME.search, candidates), candidates[0])
        return _add_time_of_day_columns(sample, [date_name], names_by_component)

    time_like_names = [name for name in names if _TIME_NAME.search(name) or get_time_component(name) == "year"]
    numeric_date_names = [name for name in time_like_names if _is_parsable(sample, [name], needs_dates=True)]
    if subannual_names := [name for name in numeric_date_names if get_time_component(name) != "year"]:
        return _add_time_of_day_columns(sample, subannual_names[:1], names_by_component)

    for components in _COMPONENTS_AFTER_YEAR:
        component_names = [names_by_component.get(component, "") for component in ("year", *components)]
        if all(component_names) and _is_parsable(sample, component_names, needs_dates=True):
            if components[-1] in ("day", "day_of_year"):
                return _add_time_of_day_columns(sample, component_names, names_by_component)
            return component_names

    if compact_date_names := [name for name in names if has_compact_dates(sample, name)]:
        return _add_time_of_day_columns(sample, compact_date_names[:1], names_by_component)

    # An uppercase T is a temperature.
    step_names = [name for name in names if _STEP_NAME.match(name) and name != "T" and _is_parsable(sample, [name])]
    return (numeric_date_names or step_names)[:1] or None


def _add_time_of_day_columns(sample: RawTable, date_names: list[str], names_by_component: dict[str, str]) -> list[str]:
    times = parse_timestamps(sample, date_names)
    if (np.delete(times.wall_times[times.codes], times.invalid_rows) % DAY).any():
        return date_names
    candidates = [
        [*date_names, name] for name in sample.get_remaining_columns(date_names) if _has_times_of_day(sample, name)
    ]
    component_names = takewhile(bool, (names_by_component.get(unit, "") for unit in ("hour", "minute", "second")))
    candidates.append([*date_names, *component_names])
    return next((names for names in candidates if _is_parsable(sample, names, needs_dates=True)), date_names)


def _has_times_of_day(sample: RawTable, name: str) -> bool:
    if not (_TIME_OF_DAY_NAME.search(name) and arrow.is_text(sample[name])):
        return False
    return name.lower() == "time" or arrow.match_regex(sample[name], _TIME_OF_DAY_PATTERN).mean() > 0.5


def _is_parsable(sample: RawTable, names: list[str], needs_dates: bool = False) -> bool:
    times = parse_timestamps(sample, names)
    return len(times.invalid_rows) <= len(sample) // 5 and (times.has_dates or not needs_dates)
