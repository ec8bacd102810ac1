"""Cumulative sums over a dataset's rows, from which a sum over any row range takes constant time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forecast_cli.data.dataset import Dataset
from forecast_cli.preprocessing.target_statistics import TargetStatistics, compute_seasonal_differences

_MAX_RELATIVE_DIFFERENCE = 1e6
"""Keeps one extreme value from destroying the precision of all later sums."""


@dataclass(frozen=True)
class RunningTotals:
    """Each field has shape (row_count + 1, target_count), and its row `i` is the sum over the rows before `i`."""

    difference_count: np.ndarray
    """The number of defined seasonal differences."""
    difference_sum: np.ndarray
    """The absolute seasonal differences, as multiples of the series' typical error in training."""
    negative_count: np.ndarray
    """The number of negative target values."""

    @classmethod
    def from_dataset(cls, dataset: Dataset, statistics: TargetStatistics) -> Self:
        differences = compute_seasonal_differences(dataset)
        differences /= np.repeat(statistics.get_typical_error("mae"), dataset.lengths, axis=0)
        difference_count = _accumulate_rows(~np.isnan(differences))
        np.minimum(differences, _MAX_RELATIVE_DIFFERENCE, out=differences)
        np.fmax(differences, 0, out=differences)  # Replaces NaN by 0.
        return cls(difference_count, _accumulate_rows(differences), _accumulate_rows(dataset.targets < 0))


def _accumulate_rows(values: np.ndarray) -> np.ndarray:
    totals = np.zeros((len(values) + 1, values.shape[1]), dtype=np.int32 if values.dtype == bool else np.float64)
    np.cumsum(values, axis=0, out=totals[1:])
    return totals
