"""Summary statistics of each series' targets, which set the scales that errors are pooled in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from forecast_cli.config.training import Metric
from forecast_cli.data.dataset import Dataset, concatenate_ranges
from forecast_cli.preprocessing.series_reductions import (
    RELATIVE_ROUNDING_ERROR,
    compute_series_mean,
    compute_series_moments,
    compute_typical_scale,
    reduce_series,
)

_EXACT_REPEAT_TOLERANCE = 1e-12
"""A mean seasonal difference below this fraction of the standard deviation counts as 0."""


def compute_seasonal_differences(dataset: Dataset) -> np.ndarray:
    """Return `|y[t] - y[t - season]|`, shape (row_count, target_count), with NaN where either value is missing."""
    targets, season = dataset.targets, dataset.season
    differences = np.empty(targets.shape)
    np.subtract(targets[season:], targets[:-season], out=differences[season:])
    differences[concatenate_ranges(dataset.bounds[:-1], np.minimum(dataset.lengths, season))] = np.nan
    return np.abs(differences, out=differences)


@dataclass(frozen=True)
class TargetStatistics:
    """Each field has shape (series_count, target_count), is in original units, and is NaN for an empty series."""

    mean: np.ndarray
    deviation: np.ndarray
    """The standard deviation. An all-zero series has no scale, and takes the median scale of the other series."""
    minimum: np.ndarray
    mase_scale: np.ndarray
    """The mean absolute seasonal difference; for a table, the mean absolute deviation from the mean."""

    @classmethod
    def from_dataset(cls, dataset: Dataset, reference: Dataset | None = None) -> TargetStatistics:
        """Compute the statistics. An all-zero series takes its scale from `reference`, by default `dataset`."""
        targets, bounds = dataset.targets, dataset.bounds
        mean, deviation = compute_series_moments(targets, bounds)
        differences = np.abs(targets - mean) if dataset.is_table else compute_seasonal_differences(dataset)
        mase_scale = compute_series_mean(differences, bounds)
        mase_scale[mase_scale <= RELATIVE_ROUNDING_ERROR * np.abs(mean) + _EXACT_REPEAT_TOLERANCE * deviation] = 0
        scale = reference_scale = _get_deviation_or_magnitude(mean, deviation)
        if reference is not None:
            reference_scale = _get_deviation_or_magnitude(*compute_series_moments(reference.targets, reference.bounds))
        deviation = np.where(scale == 0, compute_typical_scale(reference_scale), deviation)
        return cls(mean, deviation, reduce_series(np.fmin, targets, bounds), mase_scale)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> TargetStatistics:
        return cls(arrays["mean"], arrays["deviation"], arrays["minimum"], arrays["change"])

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the fields under their keys on disk."""
        return {"mean": self.mean, "deviation": self.deviation, "minimum": self.minimum, "change": self.mase_scale}

    def select_series(self, indices: np.ndarray) -> TargetStatistics:
        return self.from_arrays({key: array[indices] for key, array in self.to_arrays().items()})

    @property
    def has_observations(self) -> np.ndarray:
        """Shape (series_count,): whether a series has an observed value of any target."""
        return ~np.isnan(self.mean).all(axis=1)

    @cached_property
    def is_unscaled_target(self) -> np.ndarray:
        """Shape (target_count,): whether a target is zero in every series, while another target is not."""
        has_scale = ((np.abs(self.mean) > 0) | (self.deviation > 0)).any(axis=0)
        return ~has_scale & has_scale.any()

    def get_error_scale(self, metric: Metric, series: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return the divisor of errors before they are pooled. Infinity excludes a target that has no scale."""
        return np.where(self.is_unscaled_target, np.inf, self.get_typical_error(metric, series))

    def get_typical_error(self, metric: Metric, series: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return a positive, finite error magnitude for each of `series` and each target.

        It is the first positive value of: `mase_scale` (for `mae` only), `deviation`, `|mean|` and 1.
        """
        magnitude, deviation = np.abs(self.mean[series]), self.deviation[series]
        typical_error = np.where(deviation > 0, deviation, np.where(magnitude > 0, magnitude, 1))
        if metric == "mse":
            return typical_error
        mase_scale = self.mase_scale[series]
        return np.where(mase_scale > 0, mase_scale, typical_error)


def _get_deviation_or_magnitude(mean: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    return np.where(deviation > 0, deviation, np.abs(mean))
