"""Prediction intervals by split conformal calibration (Lei et al., 2018), for each step ahead and target.

An interval extends from the point forecast by a calibrated multiple of a base width. The base width is the distance
to the model's own quantile or, for a model without quantiles, the recent scale of the series.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from forecast_cli.forecaster import ForecastBatch, get_quantile_levels
from forecast_cli.forecasting.rolling_statistics import compute_lower_bound, compute_recent_scale
from forecast_cli.metrics.definitions import get_min_calibration_size
from forecast_cli.models.model_spec import FittedModel
from forecast_cli.windows.windows import Windows

MAX_CALIBRATION_POINTS = 3_000_000
CALIBRATION_WINDOWS = 30_000
"""A sample of this size sets the coverage with a standard error of at most 0.3 percentage points."""
MIN_RELATIVE_WIDTH = 0.05
"""The least base width, as a fraction of the recent scale. A model's quantiles can cross its point forecast."""


@dataclass(frozen=True)
class ConformalCalibration:
    """Turns a model's forecast into one with calibrated quantiles at the bounds of each interval level."""

    levels: list[str]
    """The interval levels in percent, ascending."""
    multipliers: np.ndarray
    """Shape (level_count, horizon, target_count): the base widths that cover each level's fraction of the validation
    errors. NaN where the errors are too few."""
    uses_model_quantiles: bool = False
    """Whether the base widths come from the model's quantiles."""

    @classmethod
    def fit(cls, model: FittedModel, validation: Windows, levels: list[str]) -> ConformalCalibration:
        """Calibrate on `validation`. If that is empty, every bound is NaN."""
        shape = validation.shape
        multipliers = np.full((len(levels), shape.horizon, shape.targets), np.nan)
        if not (len(validation) and levels):
            return cls(levels, multipliers)
        window_count = max(CALIBRATION_WINDOWS, *(100 * get_min_calibration_size(level) for level in levels))
        windows = validation.sample(min(window_count, MAX_CALIBRATION_POINTS // shape.outputs))
        forecast = model.predict(windows, out_of_fold=True)
        forecast = replace(forecast, point=np.maximum(forecast.point, compute_lower_bound(windows)))
        errors = windows.gather_actuals() - forecast.point
        error_counts = (~np.isnan(errors)).sum(axis=0)

        calibration = cls(levels, multipliers, uses_model_quantiles=bool(forecast.quantiles))
        for index, (below, above) in enumerate(calibration._iter_base_widths(windows, forecast)):
            if index == 0 or calibration.uses_model_quantiles:  # Otherwise all levels share their scores.
                scores = np.sort(np.maximum(-errors / below, errors / above), axis=0)
            ranks = np.ceil((error_counts + 1) * float(levels[index]) / 100 - 1e-9).astype(int)
            thresholds = np.take_along_axis(scores, np.minimum(ranks, len(scores))[None] - 1, axis=0)[0]
            multipliers[index] = np.where(ranks <= error_counts, thresholds, np.nan)
        return calibration

    def calibrate_forecast(self, windows: Windows, forecast: ForecastBatch) -> ForecastBatch:
        """Return `forecast`, in original units, clipped at the lower bound and with nested calibrated intervals."""
        lower_bound = compute_lower_bound(windows)
        point = lower = upper = np.maximum(forecast.point, lower_bound)
        base_widths = self._iter_base_widths(windows, replace(forecast, point=point))
        quantiles = {}
        for level, multiplier, (below, above) in zip(self.levels, self.multipliers, base_widths, strict=True):
            lower = np.maximum(np.minimum(lower, point - multiplier * below), lower_bound)
            upper = np.maximum(upper, point + multiplier * above)
            lower_level, upper_level = get_quantile_levels(level)
            quantiles[lower_level], quantiles[upper_level] = lower, upper
        return ForecastBatch(point, quantiles)

    def _iter_base_widths(self, windows: Windows, forecast: ForecastBatch) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the base width below and above the point forecast, for each level."""
        scale = compute_recent_scale(windows)
        for level in self.levels:
            if self.uses_model_quantiles:
                lower, upper = (_get_nearest_quantile(forecast, bound) for bound in get_quantile_levels(level))
                min_width = MIN_RELATIVE_WIDTH * scale
                yield np.maximum(forecast.point - lower, min_width), np.maximum(upper - forecast.point, min_width)
            else:
                yield scale, scale


def _get_nearest_quantile(forecast: ForecastBatch, level: float) -> np.ndarray:
    """Return the model's quantile nearest to `level` on the same side of the median; on a tie, the inner one."""
    same_side = [available for available in forecast.quantiles if (available - 0.5) * (level - 0.5) > 0]
    if not same_side:
        return forecast.point
    nearest = min(same_side, key=lambda available: (round(abs(available - level), 12), abs(available - 0.5)))
    return forecast.quantiles[nearest]
