"""Heuristics for layouts, ids, sentinels and transaction logs. Only `init` uses them, so the user sees each guess."""

import re
from itertools import combinations

import numpy as np

from forecast_cli.data.reshape import are_names_dates, find_metadata_columns
from forecast_cli.data.sorting import SortedRecords
from forecast_cli.io import arrow
from forecast_cli.io.factorization import factorize_labels, factorize_pairs, get_distinct_texts
from forecast_cli.io.numbers import parse_numbers
from forecast_cli.io.raw_table import RawTable
from forecast_cli.timeline.parsed_timestamps import ParsedTimestamps
from forecast_cli.timeline.units import HOUR

_POSITIVE_SENTINELS = (99.99, 999, 999.9, 999.99, 9999, 9999.9, 99999, 999999)
_SENTINELS = (-99, -99.9, -200, -32768, *_POSITIVE_SENTINELS, *(-value for value in _POSITIVE_SENTINELS))
_ID_NAME = re.compile(r"id$|^id|series|name|key|code", re.IGNORECASE)
_SENSOR_NAME = re.compile(r"(sensor|station|device|meter|series|symbol|ticker|unique|id)(.?(id|name))?$", re.IGNORECASE)
_AMOUNT_NAME = re.compile(
    r"sale|sold|units|qty|quantit|amount|revenue|turnover|orders|spend|menge|umsatz", re.IGNORECASE
)
_MEASUREMENT_NAME = re.compile(
    r"price|temp|rating|score|rate\b|level|avg|average|mean|latency|duration|balance|stock", re.IGNORECASE
)
_MIN_LOG_TIME_COUNT = 10
_ID_SAMPLE_ROW_COUNT = 30_000
_MAX_ID_CANDIDATES = 10


def has_numbered_names(table: RawTable, time_names: list[str]) -> bool:
    """Return whether the columns besides the time are three or more with names such as store_1, store_2, store_3."""
    names = table.get_remaining_columns(time_names)
    stems = {re.sub(r"\d+$", "#", name) for name in names}
    return len(names) >= 3 and len(stems) == 1 and stems != {"column_#"}


def has_series_in_rows(table: RawTable, time_names: list[str] | None) -> bool:
    """Return whether the header holds dates, or there is no time and each row has an id followed by many values."""
    metadata_names = find_metadata_columns(table)
    value_names = table.get_remaining_columns(metadata_names)
    if len(value_names) < 4 or 2 * len(value_names) < len(table.columns):
        return False
    if are_names_dates(value_names):
        return not time_names or time_names[0] in value_names or len(value_names) > len(table)
    stems = {re.sub(r"\d+$", "", name) for name in value_names}
    has_ids = bool(metadata_names) and len(get_distinct_texts(table[metadata_names[0]])) == len(table)
    return not time_names and len(stems) == 1 and has_ids and len(value_names) >= 8


def infer_id_columns(table: RawTable, times: ParsedTimestamps, names: list[str]) -> list[str]:
    """Return up to three of `names` that make repeated times unique, with the fewest series. Empty if none do."""
    row_counts = np.bincount(times.codes)
    if np.count_nonzero(row_counts) > 0.9 * len(table):
        return _find_sensor_column(table, times, names)
    # Whole times are sampled, so that the rows that share one stay together.
    sampled_times = np.argsort(-row_counts, kind="stable")[: max(4, _ID_SAMPLE_ROW_COUNT // row_counts.max())]
    rows = np.flatnonzero(np.isin(times.codes, sampled_times))
    sample, time_codes = table.take_rows(rows), times.codes[rows]
    codes = {name: factorize_labels(sample[name])[0] for name in names}
    candidates = [name for name in names if 0 < codes[name].max() < len(rows) / 2 and _is_valid_id(sample, name)]
    candidates.sort(key=lambda name: (not _ID_NAME.search(name), parse_numbers(sample[name]).is_numeric))
    series_counts: dict[tuple[str, ...], int] = {}
    for column_count in (1, 2, 3):
        for id_names in combinations(candidates[:_MAX_ID_CANDIDATES], column_count):
            if any(set(sufficient_names) <= set(id_names) for sufficient_names in series_counts):
                continue
            series = _combine_codes([codes[name] for name in id_names])
            distinct_row_count = _combine_codes([series, time_codes]).max() + 1
            if distinct_row_count >= 0.98 * len(rows) and series.max() < len(rows) / 2:
                series_counts[id_names] = series.max() + 1
    best_names = min(series_counts, key=lambda id_names: series_counts[id_names], default=())
    return [name for name in names if name in best_names]


def detect_sentinel_values(values_by_name: dict[str, np.ndarray]) -> dict[str, list[int | float]]:
    """Return, by column, the conventional missing-value codes that lie far outside its other values."""
    sentinels_by_name: dict[str, list[int | float]] = {}
    for name, values in values_by_name.items():
        is_candidate = np.isin(values, _SENTINELS)
        if not is_candidate.any():
            continue
        other_values = values[~is_candidate & ~np.isnan(values)]
        if not len(other_values):
            continue
        low, high = other_values.min(), other_values.max()
        for sentinel in _SENTINELS:
            is_far_below = sentinel < 0 <= low or low - sentinel > (high - low) / 2
            is_far_above = sentinel - high > high - low
            if (is_far_below or is_far_above) and sentinel in values[is_candidate]:
                sentinels_by_name.setdefault(name, []).append(sentinel)
    return sentinels_by_name


def get_uninformative_reason(values: np.ndarray) -> str | None:
    """Return why a column is useless as an input, because it is mostly missing or constant; else None."""
    observed_values = values[~np.isnan(values)]
    if 2 * len(observed_values) < len(values):
        return f"{1 - len(observed_values) / len(values):.0%} of it is missing"
    return None if np.ptp(observed_values) else "it is constant"


def is_static(values: np.ndarray, series: np.ndarray) -> bool:
    """Return whether the observed `values` are constant within each series. Both arrays have shape (row_count,)."""
    is_observed = ~np.isnan(values)
    values, observed_series = values[is_observed], series[is_observed]
    value_by_series = np.empty(series.max() + 1)
    value_by_series[observed_series] = values
    return bool((value_by_series[observed_series] == values).all())


def has_transaction_amounts(records: SortedRecords) -> bool:
    """Return whether the rows are a log whose first column is an amount to sum, not a measurement to average."""
    statistics, name = records.arrival_statistics, records.columns[0].name
    if statistics is None or not statistics.is_log or statistics.time_count < _MIN_LOG_TIME_COUNT:
        return False
    if _MEASUREMENT_NAME.search(name):
        return False
    is_observed = ~np.isnan(records.values[:, 0])
    values, series = records.values[is_observed, 0], records.series[is_observed]
    if np.count_nonzero(values > 0) <= 0.9 * len(values):  # A log has few refunds, and no rows of zero.
        return False
    if _AMOUNT_NAME.search(name):
        return True
    deviations = values - (np.bincount(series, values) / np.maximum(np.bincount(series), 1))[series]
    if deviations[1:] @ deviations[:-1] > 0.5 * deviations @ deviations:  # Measurements are autocorrelated.
        return False
    are_counts = values[values > 0].min() == 1 and not (values % 1).any()
    are_timed_events = (records.times.wall_times % HOUR).any() and deviations.std() > 0.3 * values.mean()
    has_varying_row_count = statistics.change_count > 0.1 * statistics.time_count
    has_fixed_row_count = statistics.repeated_count == statistics.time_count and not statistics.change_count
    return bool(has_varying_row_count or are_timed_events or (are_counts and not has_fixed_row_count))


def _find_sensor_column(table: RawTable, times: ParsedTimestamps, names: list[str]) -> list[str]:
    """Sensors with unsynchronized clocks share no time, so only a column's name can identify them."""
    gap_counts = np.unique(np.diff(np.sort(times.wall_times)), return_counts=True)[1]
    if gap_counts.max(initial=0) >= 0.8 * gap_counts.sum():
        return []
    candidates = filter(_SENSOR_NAME.match, names)
    return [name for name in candidates if 1 < len(get_distinct_texts(table[name])) <= len(table) / 10][:1]


def _is_valid_id(sample: RawTable, name: str) -> bool:
    numbers = parse_numbers(sample[name])
    has_fractions = numbers.is_numeric and (np.nan_to_num(numbers.values) % 1).any()
    return not has_fractions and not arrow.is_blank(sample[name]).any()


def _combine_codes(code_arrays: list[np.ndarray]) -> np.ndarray:
    """Return each row's index among the distinct combinations of codes."""
    combined_codes = code_arrays[0]
    for codes in code_arrays[1:]:
        combined_codes = factorize_pairs(combined_codes, codes, codes.max() + 1)[0]
    return combined_codes
