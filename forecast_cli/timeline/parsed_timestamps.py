"""The dictionary-encoded timestamps of a table's rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from forecast_cli.timeline.date_formats import INVALID_TIME

STEPS_FORMAT = "steps"
"""The `dataset.time_format` of a time column that holds step numbers and no dates."""


@dataclass(frozen=True)
class ParsedTimestamps:
    """The distinct times of a table, and the index of each row's time among them."""

    codes: np.ndarray
    """(row_count,): each row's index into `wall_times` and `offsets`."""
    wall_times: np.ndarray
    """(time_count,): wall-clock seconds since 1970, or step numbers; `INVALID_TIME` where the cell is neither."""
    offsets: np.ndarray | None = None
    """(time_count,): seconds ahead of UTC; `INVALID_TIME` for a cell that has no offset while others do."""
    time_format: str | None = None
    """The `dataset.time_format` that reproduces these times. None if the cells need no format."""
    alternative_format: str | None = None
    """A format that parses as many cells but gives different times."""
    has_swapped_day_month: bool = False
    """Whether a spreadsheet has swapped the day and month of some cells."""

    @property
    def has_dates(self) -> bool:
        return self.time_format != STEPS_FORMAT

    @property
    def utc_times(self) -> np.ndarray:
        """(time_count,): UTC seconds since 1970; `wall_times` if there are no offsets."""
        return self.wall_times if self.offsets is None else self.wall_times - self.offsets

    @property
    def invalid_rows(self) -> np.ndarray:
        """The indices of the rows whose time could not be parsed."""
        return np.flatnonzero((self.wall_times == INVALID_TIME)[self.codes])

    def take_rows(self, rows: np.ndarray) -> Self:
        """Select rows by index, and drop the distinct times that none of them has."""
        is_used = np.bincount(self.codes[rows], minlength=len(self.wall_times)) > 0
        codes = (is_used.cumsum(dtype=np.int32) - 1)[self.codes[rows]]
        offsets = None if self.offsets is None else self.offsets[is_used]
        return replace(self, codes=codes, wall_times=self.wall_times[is_used], offsets=offsets)
