"""Distinguishes a transaction log, in which equal rows are separate events, from data with one row for each step."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_MIN_LOG_IRREGULAR_SHARE = 0.5
"""Random arrivals give 0.7 or more at any rate; business days with holidays give about 0.25."""
_MIN_LOG_CONFLICT_SHARE = 0.1
_MIN_OVERLAP_LENGTH = 10


@dataclass(frozen=True)
class ArrivalStatistics:
    """Counts of the distinct times of each series, summed over all series."""

    time_count: int
    repeated_count: int
    """Times with several rows."""
    conflict_count: int
    """Times with several rows that are not all equal."""
    change_count: int
    """Times whose row count differs from that of the previous time."""
    irregular_count: int
    """Times that change the row count or follow a gap."""

    @classmethod
    def from_rows(
        cls, series: np.ndarray, ticks: np.ndarray, is_time_start: np.ndarray, is_duplicate: np.ndarray
    ) -> Self:
        """Count over rows that are sorted by series and time. All arrays have shape (row_count,).

        `is_time_start` marks the first row of each time, and `is_duplicate` the rows that equal an earlier one.
        """
        start_rows = np.flatnonzero(is_time_start)
        row_counts = np.diff(start_rows, append=len(is_time_start))
        is_same_series = np.diff(series[start_rows]) == 0
        gaps = np.diff(ticks[start_rows])[is_same_series]
        is_count_change = (np.diff(row_counts) != 0)[is_same_series]
        is_after_gap = gaps > 1.5 * np.quantile(gaps, 0.1) if len(gaps) else np.zeros(0, dtype=bool)
        return cls(
            time_count=len(start_rows),
            repeated_count=int((row_counts > 1).sum()),
            conflict_count=int(np.logical_or.reduceat(~is_time_start & ~is_duplicate, start_rows).sum()),
            change_count=int(is_count_change.sum()),
            irregular_count=int((is_count_change | is_after_gap).sum()),
        )

    @property
    def has_random_arrivals(self) -> bool:
        return self.irregular_count > _MIN_LOG_IRREGULAR_SHARE * self.time_count

    @property
    def is_log(self) -> bool:
        return self.has_random_arrivals or self.conflict_count > _MIN_LOG_CONFLICT_SHARE * self.time_count

    @property
    def should_keep_duplicates(self) -> bool:
        """Whether equal rows are separate events. Long runs of them, with no other repeats, are overlapping exports."""
        run_count = max(self.change_count / 2, 1)
        is_overlap = not self.conflict_count and self.repeated_count >= _MIN_OVERLAP_LENGTH * run_count
        return self.is_log and not is_overlap
