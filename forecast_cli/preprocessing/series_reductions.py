"""Reductions over the rows of each series.

`values` has shape (row_count, column_count), series `i` is rows `bounds[i]:bounds[i + 1]`, and a result has shape
(series_count, column_count).
"""

import numpy as np

RELATIVE_ROUNDING_ERROR = 1e-15
"""Variation below this fraction of a series' mean is float64 rounding."""
_IMPRECISE_RELATIVE_DEVIATION = 1e-8


def reduce_series(ufunc: np.ufunc, values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Reduce the rows of each series with `ufunc`. An empty series gives NaN."""
    has_rows = bounds[1:] > bounds[:-1]
    reduced = np.full((len(has_rows), values.shape[1]), np.nan)
    if has_rows.any():
        reduced[has_rows] = ufunc.reduceat(values, bounds[:-1][has_rows], axis=0, dtype=np.float64)
    return reduced


def compute_series_mean(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return the mean of each series' observed values, or NaN where there are none."""
    is_observed = ~np.isnan(values)
    totals = reduce_series(np.add, np.where(is_observed, values, 0), bounds)
    with np.errstate(invalid="ignore"):
        return totals / reduce_series(np.add, is_observed, bounds)


def compute_series_moments(values: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each series' mean and standard deviation. The deviation of a constant series is exactly 0."""
    mean = compute_series_mean(values, bounds)
    deviation = _compute_deviation(values, mean, bounds)
    # The rounding error of `mean` grows with the row count, and matters where the mean is far above the deviation.
    is_imprecise = deviation < _IMPRECISE_RELATIVE_DEVIATION * np.abs(mean)
    if is_imprecise.any():
        correction = compute_series_mean(values - np.repeat(mean, np.diff(bounds), axis=0), bounds)
        mean += np.where(is_imprecise, correction, 0)
        deviation = _compute_deviation(values, mean, bounds)
    return mean, np.where(deviation <= RELATIVE_ROUNDING_ERROR * np.abs(mean), 0, deviation)


def _compute_deviation(values: np.ndarray, mean: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    return np.sqrt(compute_series_mean((values - np.repeat(mean, np.diff(bounds), axis=0)) ** 2, bounds))


def compute_typical_scale(scales: np.ndarray) -> np.ndarray:
    """Return the median of the positive values in each column of `scales`, or 0 where there are none."""
    positive_scales = (column[column > 0] for column in scales.T)
    return np.array([np.median(values) if len(values) else 0 for values in positive_scales])
