"""`Dataset`, the result of every loader: series on a regular time grid, or a table without time."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

if TYPE_CHECKING:
    from forecast_cli.timeline.timeline import Timeline

Role = Literal["target", "past", "future", "static"]
"""A target, or a covariate that is observed up to the origin, known in advance, or constant within a series."""


@dataclass(frozen=True)
class Column:
    """The description of one column of `Dataset.values`."""

    name: str
    role: Role
    """The input columns of a table are `static`, because each row is its own window."""
    categories: tuple[str, ...] | None = None
    """For a categorical column, the labels that its values index. None for a numeric column."""


@dataclass(frozen=True)
class FutureCovariates:
    """The values of the `future` columns at steps after a series' last observed target."""

    series: np.ndarray
    """Shape (row_count,): indices into `Dataset.series`."""
    steps: np.ndarray
    """Shape (row_count,): timeline steps."""
    values: np.ndarray
    """Shape (row_count, future_column_count), with categories coded as in `Dataset.values`."""
    is_filled: np.ndarray | None = None
    """The shape of `values`: True where a value was forward-filled. None if no value was."""


@dataclass(frozen=True)
class Dataset:
    """All series, concatenated in one array. A table is one series without a timeline."""

    values: np.ndarray
    """Shape (row_count, column_count), float64. NaN marks a missing value; nothing has been imputed."""
    columns: tuple[Column, ...]
    """Ordered by role: target, past, future, static."""
    series: tuple[str, ...]
    """The sorted series ids. Data without an id column has the single id ""."""
    bounds: np.ndarray
    """Series `i` is rows `bounds[i]:bounds[i + 1]`, from its first observed target to its last."""
    first_steps: np.ndarray
    """Shape (series_count,): the timeline step of each series' first row. Rows are consecutive steps."""
    timeline: Timeline | None
    season: int = 1
    """The main seasonal period, in steps."""
    future_covariates: FutureCovariates | None = None
    groups: np.ndarray | None = None
    """For a table, each row's group index: from `split.group`, or else shared by identical rows."""
    repairs: tuple[str, ...] = ()
    """One message for each kind of repair or assumption that loading made."""
    source_timeline: Timeline | None = None
    """If the rows were resampled, a finer timeline that contains every timestamp of the file."""

    @property
    def is_table(self) -> bool:
        return self.timeline is None

    @property
    def has_ids(self) -> bool:
        return self.series != ("",)

    @property
    def lengths(self) -> np.ndarray:
        """The row count of each series."""
        return np.diff(self.bounds)

    @property
    def end_steps(self) -> np.ndarray:
        """The timeline step after each series' last row."""
        return self.first_steps + self.lengths

    @property
    def targets(self) -> np.ndarray:
        """The target columns of `values`, shape (row_count, target_count)."""
        return self.values[:, : len(self.get_column_names("target"))]

    @cached_property
    def row_series(self) -> np.ndarray:
        """The series index of each row."""
        return np.repeat(np.arange(len(self.series), dtype=np.int32), self.lengths)

    def get_column_names(self, role: Role) -> list[str]:
        return [column.name for column in self.columns if column.role == role]

    def get_steps(self, rows: np.ndarray) -> np.ndarray:
        """Return the timeline step of each row index in `rows`."""
        return rows + (self.first_steps - self.bounds[:-1])[self.row_series[rows]]

    def format_time_range(self) -> str:
        """Return "FIRST to LAST", the earliest and latest timestamps of all series."""
        assert self.timeline
        first, last = self.timeline.format_iso(np.array([self.first_steps.min(), self.end_steps.max() - 1]))
        return f"{first} to {last}"

    def slice_rows(self, starts: np.ndarray | int, stops: np.ndarray | int) -> Dataset:
        """Return rows `starts[i]:stops[i]` of each series `i`, counted from its first row and clipped to its length.

        A series may become empty. The result's `values` are read-only, because they can be a view.
        """
        stops = np.clip(stops, 0, self.lengths)
        starts = np.clip(starts, 0, stops)
        if len(self.series) == 1:
            values = self.values[starts[0] : stops[0]]
        else:
            values = self.values[concatenate_ranges(self.bounds[:-1] + starts, stops - starts)]
        values.flags.writeable = False
        return replace(
            self,
            values=values,
            bounds=np.concatenate([[0], np.cumsum(stops - starts)]),
            first_steps=self.first_steps + starts,
            groups=None,
        )

    def select_series(self, indices: np.ndarray) -> Dataset:
        """Return the series at the ascending `indices`, with their future covariates."""
        if len(indices) == len(self.series):
            return self
        lengths = self.lengths[indices]
        future = self.future_covariates
        if future:
            is_selected = np.isin(future.series, indices)
            future = FutureCovariates(
                series=np.searchsorted(indices, future.series[is_selected]),
                steps=future.steps[is_selected],
                values=future.values[is_selected],
                is_filled=None if future.is_filled is None else future.is_filled[is_selected],
            )
        return replace(
            self,
            values=self.values[concatenate_ranges(self.bounds[indices], lengths)],
            series=tuple(self.series[index] for index in indices),
            bounds=np.concatenate([[0], np.cumsum(lengths)]),
            first_steps=self.first_steps[indices],
            future_covariates=future,
        )


def concatenate_ranges(starts: np.ndarray, counts: np.ndarray, step: int = 1) -> np.ndarray:
    """Return the concatenation of the ranges that have `counts[i]` elements, `step` apart, from `starts[i]`."""
    output_offsets = np.cumsum(counts) - counts
    return np.repeat(starts - output_offsets * step, counts) + np.arange(int(counts.sum())) * step
