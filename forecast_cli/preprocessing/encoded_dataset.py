"""`EncodedDataset`: a `Dataset` as model input, scaled, forward-filled and one-hot encoded."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from forecast_cli.data.dataset import Dataset
from forecast_cli.preprocessing.running_totals import RunningTotals
from forecast_cli.preprocessing.target_statistics import TargetStatistics

_MAX_EXPONENT = 30
"""Bounds a log-scale forecast above its series' center, so that `exp` stays finite."""


@dataclass(frozen=True)
class EncodedDataset:
    """The output of `Preprocessor.encode`. Its rows are those of `dataset`."""

    dataset: Dataset
    observed_targets: np.ndarray
    """Shape (row_count, target_count): the scaled targets, NaN where missing."""
    filled_targets: np.ndarray
    """Shape (row_count, target_count), float64: the scaled targets, forward-filled."""
    dynamic_features: np.ndarray
    """Shape (row_count, channel_count), float32: targets, past covariates, future covariates, calendar features."""
    future_feature_count: int
    """The number of trailing `dynamic_features` columns that are known in advance."""
    static_features: np.ndarray
    """Shape (series_count, static_feature_count); for a table, (row_count, static_feature_count)."""
    feature_sources: tuple[str, ...]
    """The name of the data column or calendar feature behind each dynamic feature, then each static feature."""
    center: np.ndarray
    """Shape (series_count, target_count): subtracted from the targets."""
    scale: np.ndarray
    """Shape (series_count, target_count): the divisor of the centered targets."""
    statistics: TargetStatistics
    """Computed from the training rows."""
    log_shift: np.ndarray | None = None
    """If the targets are logarithms, the amount added before taking them, so that zeros stay finite."""

    @property
    def target_count(self) -> int:
        return self.filled_targets.shape[1]

    @cached_property
    def future_features(self) -> np.ndarray:
        """Shape (row_count, future_feature_count): the dynamic features that are known in advance."""
        first_column = self.dynamic_features.shape[1] - self.future_feature_count
        return np.ascontiguousarray(self.dynamic_features[:, first_column:])

    @cached_property
    def has_negatives(self) -> bool:
        """Whether any target value is negative, in original units."""
        return bool((self.dataset.targets < 0).any())

    @cached_property
    def running_totals(self) -> RunningTotals:
        return RunningTotals.from_dataset(self.dataset, self.statistics)

    def to_original_units(self, scaled: np.ndarray, series: np.ndarray) -> np.ndarray:
        """Unscale targets. The indices `series` broadcast against all axes of `scaled` but the last."""
        values = scaled * self.scale[series] + self.center[series]
        if self.log_shift is None:
            return values
        return np.exp(np.minimum(values, self.center[series] + _MAX_EXPONENT)) - self.log_shift[series]

    def to_scaled_units(self, values: np.ndarray, series: np.ndarray) -> np.ndarray:
        """Invert `to_original_units`."""
        if self.log_shift is not None:
            values = np.log(np.maximum(values, 0) + self.log_shift[series])
        return (values - self.center[series]) / self.scale[series]

    @cached_property
    def log_transformed(self) -> EncodedDataset:
        """The same rows with the logarithm of each target, centered and scaled to order one."""
        statistics = self.statistics
        deviation = statistics.get_typical_error("mse")
        magnitude = np.where(statistics.mean > 0, statistics.mean, deviation)
        shift = magnitude * np.where(statistics.minimum > 0, 0.01, 0.2)
        result = replace(self, center=np.log(magnitude + shift), scale=np.log1p(deviation / magnitude), log_shift=shift)
        series = self.dataset.row_series
        filled_targets = result.to_scaled_units(self.to_original_units(self.filled_targets, series), series)
        dynamic_features = self.dynamic_features.copy()
        if not self.dataset.is_table:
            dynamic_features[:, : self.target_count] = filled_targets
        return replace(
            result,
            observed_targets=np.where(np.isnan(self.observed_targets), np.nan, filled_targets),
            filled_targets=filled_targets,
            dynamic_features=dynamic_features,
        )

    @cached_property
    def targets_only(self) -> EncodedDataset:
        """The same rows without covariates or calendar features."""
        return replace(
            self,
            dynamic_features=np.ascontiguousarray(self.dynamic_features[:, : self.target_count]),
            future_feature_count=0,
            static_features=self.static_features[:, :0],
            feature_sources=self.feature_sources[: self.target_count],
        )
