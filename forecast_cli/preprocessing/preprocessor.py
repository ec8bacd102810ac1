"""`Preprocessor`: the scaling and encoding that are fitted on training rows and applied to any `Dataset`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
from pydantic import Field

from forecast_cli.data.dataset import Dataset, Role
from forecast_cli.preprocessing.encoded_dataset import EncodedDataset
from forecast_cli.preprocessing.imputation import forward_fill
from forecast_cli.preprocessing.scaling import ScaleOptions, fit_column_scaling, fit_scaling
from forecast_cli.preprocessing.target_statistics import TargetStatistics
from forecast_cli.records import Record

MAX_CATEGORIES = 64
CALENDAR_SUFFIX = " (calendar)"
MAX_SCALED_VALUE = 1e9
"""Keeps an extreme value from overflowing float32 inside a model."""
_MISSING_CODE, _ABSENT_LABEL_CODE = -1, -2


class PreprocessorRecord(Record):
    """The non-array fields of a `Preprocessor` in model.json."""

    scale_options: ScaleOptions = Field(alias="scale")
    calendar: tuple[str, ...]
    holidays: str | None
    categories: dict[str, list[str]]
    series: tuple[str, ...]


@dataclass(frozen=True)
class Preprocessor:
    """Converts a `Dataset` to an `EncodedDataset`."""

    scale_options: ScaleOptions
    calendar: tuple[str, ...]
    """The names of the calendar features to add."""
    holidays: str | None
    """The country or region whose public holidays are added as a feature."""
    categories: dict[str, list[str]]
    """For each categorical column, the labels that get a one-hot column. Any other label is encoded as all zeros."""
    series: tuple[str, ...]
    """The series ids that index the first axis of `center`, `scale` and `statistics`."""
    center: np.ndarray
    """Shape (series_count, column_count)."""
    scale: np.ndarray
    """Shape (series_count, column_count)."""
    is_shared_column: np.ndarray
    """Shape (column_count,): True for static and binary columns, which have one scaling for all series."""
    statistics: TargetStatistics

    @classmethod
    def fit(
        cls, training: Dataset, scale_options: ScaleOptions, calendar: tuple[str, ...], holidays: str | None
    ) -> Preprocessor:
        """Fit on `training`, which must hold only training rows."""
        values = training.values
        center, scale = fit_column_scaling(training, scale_options)
        is_static = np.array([column.role == "static" for column in training.columns])
        all_rows = training.bounds[[0, -1]]
        center[:, is_static], scale[:, is_static] = fit_scaling(values[:, is_static], all_rows, scale_options.inputs)
        is_binary = ((values == 0) | (values == 1) | np.isnan(values)).all(axis=0)
        is_binary[: training.targets.shape[1]] = False
        center[:, is_binary], scale[:, is_binary] = 0, 1
        return cls(
            scale_options=scale_options,
            calendar=calendar,
            holidays=holidays,
            categories={
                column.name: _select_top_categories(values[:, index], column.categories)
                for index, column in enumerate(training.columns)
                if column.categories is not None
            },
            series=training.series,
            center=center,
            scale=scale,
            is_shared_column=is_static | is_binary,
            statistics=TargetStatistics.from_dataset(training),
        )

    @cached_property
    def _trained_series_indices(self) -> dict[str, int]:
        return {self.series[index]: index for index in np.flatnonzero(self.statistics.has_observations).tolist()}

    def get_series_indices(self, dataset: Dataset) -> np.ndarray:
        """Return the index in `self.series` of each series of `dataset`, or -1 if it had no training rows."""
        indices = self._trained_series_indices
        return np.array([indices.get(series_id, -1) for series_id in dataset.series])

    def align_to_series(self, dataset: Dataset, reference: Dataset | None = None) -> Preprocessor:
        """Return this preprocessor for the series of `dataset`, matched by id.

        A series without training rows is scaled by its rows in `dataset`. If those are all zero or missing, it takes
        the typical scale of `reference`, so that its result does not depend on the other series of `dataset`.
        """
        indices = self.get_series_indices(dataset)
        center, scale, statistics = self.center[indices], self.scale[indices], self.statistics.select_series(indices)
        is_new = (indices < 0)[:, None]
        if is_new.any():
            new_scaling = fit_column_scaling(dataset, self.scale_options, reference)
            center = np.where(is_new & ~self.is_shared_column, new_scaling.center, center)
            scale = np.where(is_new & ~self.is_shared_column, new_scaling.scale, scale)
            new_arrays = TargetStatistics.from_dataset(dataset, reference).to_arrays()
            statistics = TargetStatistics.from_arrays(
                {key: np.where(is_new, new_arrays[key], array) for key, array in statistics.to_arrays().items()}
            )
        return replace(self, series=dataset.series, center=center, scale=scale, statistics=statistics)

    def encode(self, dataset: Dataset) -> EncodedDataset:
        """Encode `dataset`, whose series must be `self.series`; see `align_to_series`."""
        assert dataset.series == self.series
        target_names, row_count = dataset.get_column_names("target"), len(dataset.values)
        target_count = len(target_names)
        observed_targets = np.stack([self._scale_column(dataset, index) for index in range(target_count)], axis=1)
        filled_targets = np.stack([forward_fill(column, dataset.bounds) for column in observed_targets.T], axis=1)

        history_sources = [] if dataset.is_table else target_names
        calendar_sources, calendar_blocks = self._encode_calendar(dataset)
        future_sources = self._get_feature_sources(dataset, "future") + calendar_sources
        dynamic_sources = history_sources + self._get_feature_sources(dataset, "past") + future_sources
        dynamic_blocks = chain(
            [filled_targets[:, : len(history_sources)]],
            self._iter_feature_blocks(dataset, "past"),
            self._iter_feature_blocks(dataset, "future"),
            calendar_blocks,
        )
        static_sources = self._get_feature_sources(dataset, "static")
        static_shape = (row_count if dataset.is_table else len(dataset.series), len(static_sources))
        return EncodedDataset(
            dataset=dataset,
            observed_targets=observed_targets,
            filled_targets=filled_targets,
            dynamic_features=_concatenate_blocks(dynamic_blocks, (row_count, len(dynamic_sources))),
            future_feature_count=len(future_sources),
            static_features=_concatenate_blocks(self._iter_feature_blocks(dataset, "static"), static_shape),
            feature_sources=(*dynamic_sources, *static_sources),
            center=self.center[:, :target_count],
            scale=self.scale[:, :target_count],
            statistics=self.statistics,
        )

    def _scale_column(self, dataset: Dataset, index: int) -> np.ndarray:
        series = dataset.row_series if len(dataset.series) > 1 else 0
        scaled = (dataset.values[:, index] - self.center[series, index]) / self.scale[series, index]
        method = self.scale_options.target if dataset.columns[index].role == "target" else self.scale_options.inputs
        return scaled if method == "none" else np.clip(scaled, -MAX_SCALED_VALUE, MAX_SCALED_VALUE)

    def _get_feature_sources(self, dataset: Dataset, role: Role) -> list[str]:
        """Return the column name behind each feature of `_iter_feature_blocks`."""
        return [name for name in dataset.get_column_names(role) for _ in self.categories.get(name, [name])]

    def _iter_feature_blocks(self, dataset: Dataset, role: Role) -> Iterator[np.ndarray]:
        """Yield the features of each column with this role: one scaled column, or its one-hot columns."""
        for index, column in enumerate(dataset.columns):
            if column.role != role:
                continue
            if column.categories is None:
                values, default = self._scale_column(dataset, index), 0
            else:
                values, default = dataset.values[:, index], _MISSING_CODE
            if role != "static":
                values = forward_fill(values, dataset.bounds, default)
            elif not dataset.is_table:
                values = values[np.minimum(dataset.bounds[:-1], len(values) - 1)]  # Each series' first row.
            block = np.nan_to_num(values, nan=default).astype(np.float32)[:, None]
            if column.categories is not None:
                codes = {label: code for code, label in enumerate(column.categories)}
                fitted_codes = [codes.get(label, _ABSENT_LABEL_CODE) for label in self.categories[column.name]]
                block = block == np.array(fitted_codes)
            yield block

    def _encode_calendar(self, dataset: Dataset) -> tuple[list[str], Iterable[np.ndarray]]:
        if not (dataset.timeline and (self.calendar or self.holidays)):
            return [], []
        from forecast_cli.preprocessing.calendar_features import compute_calendar_features

        steps = dataset.get_steps(np.arange(len(dataset.values)))
        row_indices: np.ndarray | slice = slice(None)
        first_step, last_step = steps.min(), steps.max()
        if last_step - first_step + 1 < len(steps):  # Series mostly share their steps, so each is computed once.
            steps, row_indices = np.arange(first_step, last_step + 1), steps - first_step
        names, features = compute_calendar_features(dataset.timeline, steps, self.calendar, self.holidays)
        # A data column of the same name has its own scale and importance, so the two must not share a source.
        column_names = {column.name for column in dataset.columns}
        sources = [name + CALENDAR_SUFFIX if name in column_names else name for name in names]
        return sources, (features[row_indices, index, None] for index in range(len(names)))

    def save(self) -> tuple[PreprocessorRecord, dict[str, np.ndarray]]:
        """Return the record and the arrays, by their keys on disk, that `load` restores this preprocessor from."""
        record = PreprocessorRecord(
            scale=self.scale_options,
            calendar=self.calendar,
            holidays=self.holidays,
            categories=self.categories,
            series=self.series,
        )
        arrays = {"center": self.center, "spread": self.scale, "shared": self.is_shared_column}
        return record, arrays | self.statistics.to_arrays()

    @classmethod
    def load(cls, record: PreprocessorRecord, arrays: Mapping[str, np.ndarray]) -> Preprocessor:
        return cls(
            scale_options=record.scale_options,
            calendar=record.calendar,
            holidays=record.holidays,
            categories=record.categories,
            series=record.series,
            center=arrays["center"],
            scale=arrays["spread"],
            is_shared_column=arrays["shared"],
            statistics=TargetStatistics.from_arrays(arrays),
        )


def _select_top_categories(codes: np.ndarray, labels: tuple[str, ...]) -> list[str]:
    """Return the `MAX_CATEGORIES` most frequent labels, in alphabetical order."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.int64), minlength=len(labels))
    ranked = sorted((-count, label) for count, label in zip(counts, labels, strict=True) if count)
    return sorted(label for _, label in ranked[:MAX_CATEGORIES])


def _concatenate_blocks(blocks: Iterable[np.ndarray], shape: tuple[int, int]) -> np.ndarray:
    """Join `blocks` along the columns. They are consumed one at a time, so that the data is never held twice."""
    features, column_count = np.empty(shape, np.float32), 0
    for block in blocks:
        features[:, column_count : column_count + block.shape[1]] = block
        column_count += block.shape[1]
    assert column_count == shape[1]
    return features
