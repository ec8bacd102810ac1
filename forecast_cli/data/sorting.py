"""Sorts records by series and time, and drops duplicate rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from forecast_cli.data.aggregation import find_duplicates, get_aggregation_functions, mark_group_starts
from forecast_cli.data.dataset import Column
from forecast_cli.data.diagnostics import Diagnostics
from forecast_cli.data.options import DatasetOptions
from forecast_cli.data.records import Records
from forecast_cli.data.transactions import ArrivalStatistics
from forecast_cli.errors import format_list
from forecast_cli.io.formatting import format_count
from forecast_cli.timeline.parsed_timestamps import ParsedTimestamps

_GAP_SAMPLE_SIZE = 1_000_000


@dataclass(frozen=True)
class SortedRecords:
    """Rows in order of series and time. Several may share a time."""

    unsorted: Records
    source_rows: np.ndarray
    """(row_count,): each row's index in `unsorted`."""
    series: np.ndarray
    """(row_count,): each row's index into `ids`."""
    time_codes: np.ndarray
    """(row_count,): each row's index into the distinct `times`."""
    values: np.ndarray
    """(row_count, column_count)."""
    arrival_statistics: ArrivalStatistics | None = None
    """Computed only if `dataset.aggregate` or `dataset.absent` suggests that the file is a transaction log."""

    @property
    def ids(self) -> list[str]:
        return self.unsorted.ids

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.unsorted.columns

    @property
    def times(self) -> ParsedTimestamps:
        """The distinct times. Index them with `time_codes`, since their own `codes` are in file order."""
        return self.unsorted.times

    @property
    def has_random_arrivals(self) -> bool:
        """Whether the rows are a transaction log, in which a step without a row is normal."""
        return self.arrival_statistics is not None and self.arrival_statistics.has_random_arrivals

    def take_rows(self, rows: np.ndarray) -> Self:
        """Select rows by index."""
        return replace(
            self,
            source_rows=self.source_rows[rows],
            series=self.series[rows],
            time_codes=self.time_codes[rows],
            values=self.values[rows],
        )

    def format_location(self, row: int) -> str:
        """Format a row's time and its location in the file."""
        return self.unsorted.format_location(self.source_rows[row])

    def compute_gaps(self) -> np.ndarray:
        """Return a sample of the positive differences between consecutive times of a series, in seconds or steps.

        If no series has two times, return the differences between all distinct times.
        """
        utc_times = self.times.utc_times
        rows = np.arange(1, len(self.time_codes), len(self.time_codes) // _GAP_SAMPLE_SIZE * 2 + 1)
        gaps = utc_times[self.time_codes[rows]] - utc_times[self.time_codes[rows - 1]]
        gaps = gaps[(gaps > 0) & (self.series[rows] == self.series[rows - 1])]
        return gaps if len(gaps) else np.diff(np.unique(utc_times))


def sort_records(records: Records, options: DatasetOptions, diagnostics: Diagnostics) -> SortedRecords:
    """Sort `records` by series and time. Drop exact duplicates, unless they are separate transactions."""
    times = records.times
    distinct_times, time_ranks = np.unique(times.utc_times, return_inverse=True)
    sort_keys = time_ranks[times.codes]
    sort_keys += records.series * np.int64(len(distinct_times))
    source_rows = np.arange(len(sort_keys), dtype=np.int32)
    result = SortedRecords(records, source_rows, records.series, times.codes, records.values)
    if (sort_keys[1:] < sort_keys[:-1]).any():
        order = np.argsort(sort_keys, kind="stable")
        result, sort_keys = result.take_rows(order), sort_keys[order]
        if ((result.source_rows[1:] < result.source_rows[:-1]) & (result.series[1:] == result.series[:-1])).any():
            diagnostics.add_warning("Sorted the rows by time.")
    is_time_start = mark_group_starts(sort_keys)
    has_repeated_times = not is_time_start.all()
    is_duplicate = find_duplicates(is_time_start, result.values) if has_repeated_times else np.zeros_like(is_time_start)
    if options.aggregate or options.absent == "zero":
        ticks = times.utc_times[result.time_codes]
        statistics = ArrivalStatistics.from_rows(result.series, ticks, is_time_start, is_duplicate)
        result = replace(result, arrival_statistics=statistics)
    if not has_repeated_times:
        return result
    return _drop_duplicates(result, is_time_start, is_duplicate, options, diagnostics)


def _drop_duplicates(
    records: SortedRecords,
    is_time_start: np.ndarray,
    is_duplicate: np.ndarray,
    options: DatasetOptions,
    diagnostics: Diagnostics,
) -> SortedRecords:
    merged_rows = np.flatnonzero(~is_time_start & ~is_duplicate)
    conflicting_time_count = len(np.unique(is_time_start.cumsum()[merged_rows]))
    if conflicting_time_count > max(is_time_start.sum() / 2, 1) and options.aggregate is None:
        raise diagnostics.make_error(
            f"most times occur more than once, such as {records.format_location(merged_rows[0])}. "
            "If the file holds several series, name their id columns in dataset.series. "
            "If rows of one time belong together, set dataset.aggregate to mean, sum or last.",
            "dataset.series",
        )
    if records.arrival_statistics and records.arrival_statistics.should_keep_duplicates:
        is_duplicate, merged_rows = np.zeros_like(is_duplicate), np.flatnonzero(~is_time_start)
    if is_duplicate.any():
        location = records.format_location(int(is_duplicate.argmax()))
        diagnostics.add_warning(
            f"Dropped {format_count(is_duplicate.sum(), 'row')} repeating another exactly, the first at {location}."
        )
    if len(merged_rows):
        functions = format_list(dict.fromkeys(get_aggregation_functions(options, records.columns)))
        diagnostics.add_warning(
            f"Merged {format_count(len(merged_rows), 'row')} into others of the same time by {functions} "
            f"(dataset.aggregate), the first at {records.format_location(merged_rows[0])}."
        )
    return records.take_rows(np.flatnonzero(~is_duplicate))
