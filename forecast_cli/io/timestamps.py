"""Parses one or several time columns into each row's timestamp. Each distinct cell is parsed only once."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forecast_cli.io import arrow
from forecast_cli.io.compact_dates import COMPACT_FORMATS, YEAR_FIRST_FORMATS, parse_compact_dates
from forecast_cli.io.factorization import factorize_cells, factorize_labels, factorize_pairs, factorize_rows
from forecast_cli.io.numbers import parse_numbers
from forecast_cli.io.raw_table import RawTable
from forecast_cli.timeline.date_formats import (
    DATE_AND_TIME_PATTERN,
    INVALID_TIME,
    DatesByFormat,
    expand_leading_year,
    has_swapped_day_month,
    parse_dates,
    parse_datetime,
    parse_time_of_day,
)
from forecast_cli.timeline.parsed_timestamps import STEPS_FORMAT, ParsedTimestamps
from forecast_cli.timeline.timeline import Timeline
from forecast_cli.timeline.units import DAY, HOUR, MINUTE

_NAME_PATTERNS_BY_COMPONENT = {
    "year": "year|yr|yyyy|yy|jahr|ann[ée]e|año|ano",
    "quarter": "quarter|qtr|quartal",
    "month": "month|mnth|mon|mo|mm|monat|mois|mes",
    "week": "week|wk|woche",
    "day": "day|dy|dd|tag|jour|d[ií]a",
    "day_of_year": "doy|yday|day.?of.?year|julian.?day",
    "hour": "hour|hr|hh|he|hour.?ending|stunde|heure|hora",
    "minute": "minute|min|mn",
    "second": "second|sec|ss",
}
_SECONDS_BY_COMPONENT = {"hour": HOUR, "minute": MINUTE, "second": 1}
_RANGE_END_PATTERN = r" (-|–|to) \d{1,4}[-./]\d.*$"
_EXCEL_EPOCH = -25_569 * DAY
_MAX_SECONDS = 253_402_300_799
"""The end of the year 9999."""


def get_time_component(column_name: str) -> str | None:
    """Return the component of a timestamp, such as `year` or `hour`, that `column_name` denotes."""
    word = re.sub(r"^\W+|\s*\(.*\)$", "", column_name.lower())
    for component, pattern in _NAME_PATTERNS_BY_COMPONENT.items():
        if re.fullmatch(pattern, word):
            return component
    return None


def parse_timestamps(table: RawTable, names: Sequence[str], time_format: str | None = None) -> ParsedTimestamps:
    """Parse the columns `names` as one time for each row. `time_format` is `dataset.time_format`; None infers it."""
    if len(names) == 1:
        return _parse_column(names[0], *factorize_cells(table[names[0]]), time_format)
    if time_format and re.search("%[HI]", time_format):
        codes, combinations = factorize_rows([table[name] for name in names])
        return _parse_column("", codes, arrow.from_strings(map(" ".join, combinations)), time_format)
    names_by_component = _assign_components(table, names)
    times = _parse_date_components(table, names_by_component, time_format)
    for component in _SECONDS_BY_COMPONENT:
        if component in names_by_component:
            times = _add_time_of_day(times, *_parse_time_component(table[names_by_component[component]], component))
    return times


def _assign_components(table: RawTable, names: Sequence[str]) -> dict[str, str]:
    """Assign by column name if possible, else by position: a date or year, month and day; then hour to second."""
    names_by_component: dict[str, str] = {}
    for name in names:
        component = get_time_component(name)
        if not names_by_component.keys() & {"date", "year"} and component not in _SECONDS_BY_COMPONENT:
            time_format = _parse_column(name, *factorize_cells(table[name][:200]), None).time_format
            if time_format == STEPS_FORMAT:
                component = component or "year"
            else:
                component = "year" if time_format == "%Y" else "date"
        if component is None or component in names_by_component:
            date_components = () if "date" in names_by_component else ("month", "day")
            candidates = (*date_components, *_SECONDS_BY_COMPONENT)
            component = next((candidate for candidate in candidates if candidate not in names_by_component), name)
        names_by_component[component] = name
    return names_by_component


def _parse_date_components(
    table: RawTable, names_by_component: dict[str, str], time_format: str | None
) -> ParsedTimestamps:
    if "year" not in names_by_component:
        name = names_by_component.get("date") or next(iter(names_by_component.values()))
        times = parse_timestamps(table, [name], time_format)
        return times if times.has_dates else ParsedTimestamps(times.codes, np.full(len(times.wall_times), INVALID_TIME))

    # The components are joined into texts such as "2024 3 5" or "2024 q1".
    date_format = None
    if "day_of_year" in names_by_component and "day" not in names_by_component:
        prefixes, date_format = {"year": "", "day_of_year": ""}, "%Y %j"
    elif "month" in names_by_component:
        prefixes = {"year": "", "month": "", "day": ""}
    else:
        prefixes = {"year": "", "quarter": "q", "week": "w"}
    prefixes = {component: prefix for component, prefix in prefixes.items() if component in names_by_component}
    codes, combinations = factorize_rows([table[names_by_component[component]] for component in prefixes])
    texts = [
        " ".join(
            prefix + cell.lower().removeprefix(prefix).removesuffix(".0")
            for prefix, cell in zip(prefixes.values(), cells, strict=True)
        )
        for cells in combinations
    ]
    candidates = parse_dates([expand_leading_year(text) for text in texts], date_format)
    return ParsedTimestamps(codes, next(iter(candidates.values())))


def _parse_time_component(cells: arrow.Cells, component: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's code, and the seconds and the UTC offset of each code."""
    codes, texts = factorize_labels(cells)
    # A spreadsheet saves a time of day with its epoch date, and an integer as a float.
    texts = [re.sub(r"^(1899-12-3\d|1900-01-01) |\.0$", "", text) for text in texts]
    if component != "hour":
        unit_seconds = _SECONDS_BY_COMPONENT[component]
        seconds = [int(text) * unit_seconds if re.fullmatch("[0-5]?[0-9]", text) else INVALID_TIME for text in texts]
        return codes, np.array(seconds), np.full(len(texts), INVALID_TIME)
    if any(re.fullmatch("[0-9]{3,4}", text) for text in texts):  # 930 is 09:30.
        texts = [f"{text[:-2] or 0}:{text[-2:]:0>2}" for text in texts]
    seconds_of_day, offsets = np.array([parse_time_of_day(text) for text in texts]).T
    return codes, seconds_of_day, offsets


def _add_time_of_day(
    times: ParsedTimestamps, time_codes: np.ndarray, seconds: np.ndarray, offsets: np.ndarray
) -> ParsedTimestamps:
    """Add `seconds[time_codes]` to the time of each row."""
    codes, date_indices, time_indices = factorize_pairs(times.codes, time_codes, len(seconds))
    dates, seconds = times.wall_times[date_indices], seconds[time_indices]
    wall_times = np.where((dates == INVALID_TIME) | (seconds == INVALID_TIME), INVALID_TIME, dates + seconds)
    if (offsets != INVALID_TIME).any():
        return replace(times, codes=codes, wall_times=wall_times, offsets=offsets[time_indices])
    date_offsets = None if times.offsets is None else times.offsets[date_indices]
    return replace(times, codes=codes, wall_times=wall_times, offsets=date_offsets)


def _parse_column(name: str, codes: np.ndarray, texts: pa.Array, time_format: str | None) -> ParsedTimestamps:
    """Parse a factorized column, whose distinct cells are `texts`."""
    is_number = arrow.match_regex(texts[:1000], r"^-?[\d,]+(\.\d+)?(e\+\d+)?$")
    is_numeric = 2 * is_number.sum() >= len(is_number)
    if time_format in (STEPS_FORMAT, "unix", "excel") or (is_numeric and time_format in (None, "%Y", *COMPACT_FORMATS)):
        return _parse_numeric_column(name, codes, parse_numbers(texts).values, time_format)
    if time_format and (time_format in YEAR_FIRST_FORMATS.values() or re.search("%[HIzTXc]", time_format)):
        wall_times, offsets = np.array([parse_datetime(text or "", time_format) for text in texts.to_pylist()]).T
        return ParsedTimestamps(codes, wall_times, offsets if (offsets != INVALID_TIME).any() else None, time_format)
    if not (time_format or "").startswith("%Y"):
        try:  # Arrow parses ISO 8601. A failing cast is slow, so try the first cells alone.
            texts[:10].cast(pa.timestamp("s"))
            return ParsedTimestamps(codes, arrow.to_numpy(texts.cast(pa.timestamp("s")).cast(pa.int64())))
        except pa.ArrowInvalid:
            pass
    return _parse_text_column(codes, texts, time_format)


def _parse_text_column(codes: np.ndarray, texts: pa.Array, date_format: str | None) -> ParsedTimestamps:
    if arrow.match_regex(texts[:10], _RANGE_END_PATTERN).any():
        texts = pc.replace_substring_regex(texts, _RANGE_END_PATTERN, "")
    date_cells, time_cells, suffix_cells = pc.extract_regex(texts, DATE_AND_TIME_PATTERN).flatten()
    date_codes, distinct_dates = factorize_cells(date_cells)
    date_texts = distinct_dates.to_pylist()
    dates = _select_first_format(date_codes, parse_dates(date_texts, date_format))
    time_codes, time_texts = factorize_rows([time_cells, suffix_cells])
    seconds, offsets = np.array([parse_time_of_day(" ".join(pair).strip() or "0") for pair in time_texts]).T
    times = _add_time_of_day(dates, time_codes, seconds, offsets)
    is_swapped = has_swapped_day_month(date_texts, dates.wall_times)
    return replace(times, codes=times.codes[codes], has_swapped_day_month=is_swapped)


def _parse_numeric_column(
    name: str, codes: np.ndarray, numbers: np.ndarray, time_format: str | None
) -> ParsedTimestamps:
    if time_format in (None, *COMPACT_FORMATS) and (candidates := parse_compact_dates(numbers, time_format)):
        return _select_first_format(codes, candidates)
    time_format = time_format or _infer_numeric_time_format(name, numbers[np.isfinite(numbers)])
    return ParsedTimestamps(codes, _convert_numeric_times(numbers, time_format), time_format=time_format)


def _select_first_format(codes: np.ndarray, candidates: DatesByFormat) -> ParsedTimestamps:
    time_format, *other_formats = candidates
    alternative_format = other_formats[0] if other_formats else None
    return ParsedTimestamps(
        codes, candidates[time_format], time_format=time_format, alternative_format=alternative_format
    )


def _infer_numeric_time_format(name: str, numbers: np.ndarray) -> str:
    """Numbers are steps, unless their range and the column name suggest years, Unix time or spreadsheet dates."""
    if not len(numbers) or re.search(r"step|index|^[ntki]$", name, re.IGNORECASE):
        return STEPS_FORMAT
    low, high = numbers.min(), numbers.max()
    if (low >= 1000 and high < 3000 and get_time_component(name) == "year") or (low >= 1600 and high <= 2200):
        return "%Y"
    is_counter = len(numbers) > 1 and high - low < len(numbers)
    if low >= 3e8 and (not is_counter or re.search("time|^ts$", name, re.IGNORECASE)):
        return "unix"
    has_date_name = re.search("date|datum|day|month|week|time", name, re.IGNORECASE)
    return "excel" if has_date_name and low >= 20_000 and high < 60_000 else STEPS_FORMAT


def _convert_numeric_times(numbers: np.ndarray, time_format: str) -> np.ndarray:
    is_valid = np.abs(numbers) < 2.0**62
    numbers = np.where(is_valid, numbers, 0)
    if time_format == STEPS_FORMAT:
        is_valid &= (numbers % 1 == 0) & (np.abs(numbers) < 2**53)
        return np.where(is_valid, numbers, INVALID_TIME).astype(np.int64)
    if time_format == "%Y":  # R writes February 1949 as 1949.083.
        epoch_months = np.floor(np.clip(numbers, 0, 10_000) * 12 + 0.05) - 1970 * 12
        seconds = Timeline("month").to_ticks(epoch_months)
    elif time_format == "excel":
        seconds = np.round(numbers * DAY) + _EXCEL_EPOCH
    else:  # Unix time. The magnitude distinguishes seconds, milliseconds, microseconds and nanoseconds.
        seconds = numbers // 1000 ** np.searchsorted([1e11, 1e14, 1e17], np.abs(numbers).max())
    return np.where(is_valid & (np.abs(seconds) <= _MAX_SECONDS), seconds, INVALID_TIME).astype(np.int64)
