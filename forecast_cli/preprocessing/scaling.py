"""The `scale:` section, and the center and scale of each series and column."""

from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import model_validator

from forecast_cli.config.options import Options
from forecast_cli.data.dataset import Dataset
from forecast_cli.preprocessing.series_reductions import compute_series_moments, compute_typical_scale, reduce_series

ScalingMethod = Literal["standard", "minmax", "robust", "none"]


class ScaleOptions(Options):
    """How each series is scaled, from its training rows: one method for all columns, or one for each key below."""

    inputs: ScalingMethod = "standard"
    """The scaling of covariates: `standard` (mean and standard deviation), `minmax` (minimum and range), `robust`
    (median and interquartile range) or `none`. Columns that hold only 0 and 1 are never scaled."""
    target: ScalingMethod = "standard"
    """The scaling of the targets, both as model outputs and as the history that a model reads."""

    @model_validator(mode="before")
    @classmethod
    def _expand_single_method(cls, value: Any) -> Any:
        return {"inputs": value, "target": value} if isinstance(value, str) else value


class Scaling(NamedTuple):
    """A value is scaled as `(value - center) / scale`. Both have shape (series_count, column_count)."""

    center: np.ndarray
    scale: np.ndarray


def fit_column_scaling(dataset: Dataset, options: ScaleOptions, reference: Dataset | None = None) -> Scaling:
    """Fit every column of `dataset`. A series without a scale takes one from `reference`, by default `dataset`."""
    columns = []
    # Column by column, so that a wide table is never copied whole.
    for index, column in enumerate(dataset.columns):
        method = options.target if column.role == "target" else options.inputs
        reference_rows = None if reference is None else (reference.values[:, [index]], reference.bounds)
        columns.append(fit_scaling(dataset.values[:, [index]], dataset.bounds, method, reference_rows))
    return Scaling(np.hstack([column.center for column in columns]), np.hstack([column.scale for column in columns]))


def fit_scaling(
    values: np.ndarray,
    bounds: np.ndarray,
    method: ScalingMethod,
    reference: tuple[np.ndarray, np.ndarray] | None = None,
) -> Scaling:
    """Fit a finite center and a positive scale to each series of `values`, shape (row_count, column_count).

    A constant series is scaled by a tenth of its value. A series without observations takes the scaling of all
    `reference` series pooled, and an all-zero series takes their median scale. `reference` is a pair of values and
    bounds, by default those given.
    """
    scaling = _measure_series(values, bounds, method)
    if (scaling.scale > 0).all():
        return scaling
    reference_values, reference_bounds = reference or (values, bounds)
    pooled = _measure_series(reference_values, reference_bounds[[0, -1]], method)
    center, scale = _replace_undefined(scaling, pooled)
    reference_scale = scale
    if reference:
        reference_scale = _replace_undefined(_measure_series(reference_values, reference_bounds, method), pooled).scale
    scale = np.where(scale > 0, scale, compute_typical_scale(reference_scale))
    scale[scale == 0] = 1
    return Scaling(center, scale)


def _replace_undefined(scaling: Scaling, pooled: Scaling) -> Scaling:
    is_unobserved = np.isnan(scaling.center)
    center = np.nan_to_num(np.where(is_unobserved, pooled.center, scaling.center))
    scale = np.where(is_unobserved, pooled.scale, scaling.scale)
    return Scaling(center, np.where(scale > 0, scale, np.abs(center) / 10))


def _measure_series(values: np.ndarray, bounds: np.ndarray, method: ScalingMethod) -> Scaling:
    series_count, column_count = len(bounds) - 1, values.shape[1]
    if method == "none" or not column_count:
        return Scaling(np.zeros((series_count, column_count)), np.ones((series_count, column_count)))
    if method == "minmax":
        minimum = reduce_series(np.fmin, values, bounds)
        return Scaling(minimum, reduce_series(np.fmax, values, bounds) - minimum)
    mean, deviation = compute_series_moments(values, bounds)
    if method == "standard":
        return Scaling(mean, deviation)

    import pandas as pd

    grouped = pd.DataFrame(values).groupby(np.repeat(np.arange(series_count), np.diff(bounds)))
    lower, median, upper = (
        grouped.quantile(level).reindex(range(series_count)).to_numpy() for level in (0.25, 0.5, 0.75)
    )
    return Scaling(median, np.where(upper > lower, upper - lower, deviation))
