"""The one loss that penalties, candidates, ensemble weights and trials are ranked by."""

from collections.abc import Iterable

import numpy as np

from forecast_cli.config.training import Metric
from forecast_cli.metrics.losses import compute_pointwise_loss
from forecast_cli.preprocessing.target_statistics import TargetStatistics
from forecast_cli.windows.windows import Windows


def compute_scaled_errors(windows: Windows, point: np.ndarray, metric: Metric) -> np.ndarray:
    """Return `actual - point` divided by each series' error scale, with NaN where the target is missing.

    `point` is in original units. It and the result have shape (window_count, horizon, target_count).
    """
    error_scale = windows.base_encoded.statistics.get_error_scale(metric, windows.series)
    return (windows.gather_actuals() - point) / error_scale[:, None]


def compute_validation_loss(batches: Iterable[tuple[Windows, np.ndarray]], metric: Metric) -> float:
    """Return the mean loss of the scaled errors of `(windows, point)` batches; infinity if a forecast is not finite."""
    total, point_count = 0.0, 0
    for windows, point in batches:
        if not np.isfinite(point).all():
            return np.inf
        with np.errstate(over="ignore"):
            losses = compute_pointwise_loss(metric, compute_scaled_errors(windows, point, metric))
            total += np.nansum(losses)
        point_count += int(np.count_nonzero(~np.isnan(losses)))
    return float(total / point_count)


def to_reported_loss(loss: float, statistics: TargetStatistics, metric: Metric) -> tuple[str, float]:
    """Return the name and value under which a validation loss is shown.

    With one series and one target it is converted to original units. Otherwise it stays scaled.
    """
    typical_error = statistics.get_typical_error(metric)
    if typical_error.size > 1:
        return f"scaled_{metric}", loss
    return metric, loss * compute_pointwise_loss(metric, typical_error.item())
