"""Imputation of missing values from earlier rows only, so that no value comes from after a forecast origin."""

import numpy as np


def forward_fill(values: np.ndarray, bounds: np.ndarray, default: float = 0) -> np.ndarray:
    """Replace each NaN in the column `values` by the latest earlier value of its series, or else by `default`."""
    is_missing = np.isnan(values)
    if not is_missing.any():
        return values
    series_starts = bounds[:-1][bounds[:-1] < len(values)]
    is_missing[series_starts] = False  # A series' first row is its own source, so no value crosses series.
    source_rows = np.maximum.accumulate(np.where(is_missing, 0, np.arange(len(values))))
    filled = values[source_rows]
    return np.where(np.isnan(filled), default, filled)
