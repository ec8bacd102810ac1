"""`WindowErrors`: the error sums of each window, from which two forecasters are compared in a paired test."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from forecast_cli.config.training import Metric


@dataclass(frozen=True)
class WindowErrors:
    """The first three fields have shape (window_count,), and the others (window_count, target_count)."""

    series: np.ndarray
    """Indices into the series that the run was trained on."""
    origins: np.ndarray
    """Timeline steps, or a table's row indices."""
    groups: np.ndarray
    """The units that count as independent if the origins are too few: the series, or a table's row or group."""
    count: np.ndarray
    """The number of observed steps."""
    absolute: np.ndarray
    """The sum of the absolute errors over the steps, in original units."""
    square: np.ndarray
    """The sum of the squared errors over the steps, in original units."""
    error_scale: np.ndarray
    """The divisor of the errors before they are pooled."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> WindowErrors:
        return cls(
            series=arrays["series"],
            origins=arrays["origins"],
            groups=arrays["groups"],
            count=arrays["count"],
            absolute=arrays["absolute"],
            square=arrays["square"],
            error_scale=arrays["unit"],
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the fields under their keys on disk."""
        return {
            "series": self.series,
            "origins": self.origins,
            "groups": self.groups,
            "count": self.count,
            "absolute": self.absolute,
            "square": self.square,
            "unit": self.error_scale,
        }

    @classmethod
    def concatenate(cls, batches: Sequence[WindowErrors]) -> WindowErrors:
        batch_arrays = [batch.to_arrays() for batch in batches]
        return cls.from_arrays(
            {key: np.concatenate([arrays[key] for arrays in batch_arrays]) for key in batch_arrays[0]}
        )

    def __getitem__(self, selection: np.ndarray) -> WindowErrors:
        return self.from_arrays({key: array[selection] for key, array in self.to_arrays().items()})

    def compute_losses(self, metric: Metric) -> np.ndarray:
        """Return each window's scaled loss, summed over its steps and targets."""
        return (self.absolute / self.error_scale if metric == "mae" else self.square / self.error_scale**2).sum(axis=1)

    def compute_mean_loss(self, metric: Metric) -> float:
        return float(self.compute_losses(metric).sum() / self.count.sum())
