"""Every metric, as pointwise terms that are summed and a formula over their sums."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from forecast_cli.metrics.pointwise import GroundTruthBatch, PointwiseErrors

TermSums = Mapping[str, Any]
Terms = dict[str, Callable[[PointwiseErrors], np.ndarray]]


def _divide_or_zero(numerator: np.ndarray | float, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator > 0, denominator, np.inf)


BASIC_TERMS: Terms = {
    "count": lambda errors: errors.truth.mask,
    "absolute": lambda errors: errors.absolute_error,
    "square": lambda errors: errors.error * errors.error,
    "smape": lambda errors: errors.absolute_error / np.maximum(errors.smape_denominator, np.finfo(float).tiny),
    "smape_count": lambda errors: errors.smape_denominator > 0,
}
"""The terms of `BASIC_METRICS`."""

DERIVED_TERM_FACTORS: dict[str, dict[str, Callable[[GroundTruthBatch], np.ndarray]]] = {
    "count": {"mase_count": lambda truth: (truth.mase_scale > 0).astype(float)},
    "absolute": {
        "scaled_absolute": lambda truth: 1 / truth.deviation,
        "mase": lambda truth: _divide_or_zero(1.0, truth.mase_scale),
    },
    "square": {"scaled_square": lambda truth: (1 / truth.deviation) ** 2},
}
"""Terms that are a basic term times a factor of shape (target_count, window_count), and need no pass of their own."""

POINT_TERMS: Terms = BASIC_TERMS | {
    "error": lambda errors: errors.error,
    "absolute_actual": lambda errors: errors.truth.absolute_actual,
    "percentage": lambda errors: _divide_or_zero(errors.absolute_error, errors.truth.absolute_actual),
    "positive_count": lambda errors: errors.truth.actual > 0,
    "negative_count": lambda errors: errors.truth.actual < 0,
    "actual": lambda errors: errors.truth.centered_actual,
    "forecast": lambda errors: errors.centered_forecast,
    "actual_square": lambda errors: errors.truth.centered_actual**2,
    "forecast_square": lambda errors: errors.centered_forecast**2,
    "actual_times_forecast": lambda errors: errors.truth.centered_actual * errors.centered_forecast,
}
"""The terms of `POINT_METRICS`."""


def build_interval_terms(level: str) -> Terms:
    """Return the terms of the metrics of the interval at `level` percent."""

    def is_covered(errors: PointwiseErrors) -> np.ndarray:
        interval = errors.intervals[level]
        return interval.is_scored & (interval.distance_outside == 0)

    return {
        f"count_{level}": lambda errors: errors.intervals[level].is_scored,
        f"covered_{level}": is_covered,
        f"width_{level}": lambda errors: errors.intervals[level].width,
        f"outside_{level}": lambda errors: errors.intervals[level].distance_outside,
    }


@dataclass(frozen=True)
class MetricDefinition:
    """How one metric is computed and reported."""

    formula: Callable[[TermSums], np.ndarray]
    has_unit: bool = False
    """Whether it is in the target's units, and so cannot be averaged over targets."""
    undefined_reason: str = "no target was observed"
    """The reason that is reported when `formula` is not finite."""


def _compute_sum_of_squares(sums: TermSums, term: str) -> np.ndarray:
    """Return the sum of squares of `term` about its mean, or NaN where that is only rounding error."""
    uncentered = sums[f"{term}_square"]
    centered = uncentered - sums[term] ** 2 / sums["count"]
    return np.where(centered > 1e-12 * uncentered, centered, np.nan)


def _compute_mape(sums: TermSums) -> np.ndarray:
    positive_count, negative_count = sums["positive_count"], sums["negative_count"]
    crosses_zero = (positive_count > 0) & (negative_count > 0)
    return np.where(crosses_zero, np.nan, 100 * sums["percentage"] / (positive_count + negative_count))


def _compute_correlation(sums: TermSums) -> np.ndarray:
    covariation = sums["actual_times_forecast"] - sums["actual"] * sums["forecast"] / sums["count"]
    return covariation / np.sqrt(_compute_sum_of_squares(sums, "actual") * _compute_sum_of_squares(sums, "forecast"))


BASIC_METRICS = {
    "mae": MetricDefinition(lambda sums: sums["absolute"] / sums["count"], has_unit=True),
    "rmse": MetricDefinition(lambda sums: np.sqrt(sums["square"] / sums["count"]), has_unit=True),
    "mse": MetricDefinition(lambda sums: sums["square"] / sums["count"], has_unit=True),
    "mase": MetricDefinition(
        lambda sums: sums["mase"] / sums["mase_count"],
        undefined_reason="the earlier rows are fewer than a season, or repeat exactly",
    ),
    "smape": MetricDefinition(
        lambda sums: 200 * sums["smape"] / sums["smape_count"], undefined_reason="actual and forecast are all zero"
    ),
    "scaled_mae": MetricDefinition(lambda sums: sums["scaled_absolute"] / sums["count"]),
    "scaled_mse": MetricDefinition(lambda sums: sums["scaled_square"] / sums["count"]),
}
"""The metrics that are reported for baselines too."""

POINT_METRICS = BASIC_METRICS | {
    "mape": MetricDefinition(_compute_mape, undefined_reason="the target crosses zero, or is always zero"),
    "wape": MetricDefinition(
        lambda sums: 100 * sums["absolute"] / sums["absolute_actual"], undefined_reason="the target is always zero"
    ),
    "bias": MetricDefinition(lambda sums: sums["error"] / sums["count"], has_unit=True),
    "r2": MetricDefinition(
        lambda sums: 1 - sums["square"] / _compute_sum_of_squares(sums, "actual"),
        undefined_reason="the target is constant",
    ),
    "correlation": MetricDefinition(_compute_correlation, undefined_reason="the target or the forecast is constant"),
}
"""All metrics of a point forecast."""


def build_interval_metrics(levels: Sequence[str]) -> dict[str, MetricDefinition]:
    """Return coverage and width for each of `levels`, in percent, and the pinball loss over all of them."""

    def define_mean(term: str, level: str, has_unit: bool) -> MetricDefinition:
        reason = f"a {level}% interval needs {get_min_calibration_size(level)} validation errors for each step ahead"
        return MetricDefinition(lambda sums: sums[f"{term}_{level}"] / sums[f"count_{level}"], has_unit, reason)

    def compute_pinball_loss(sums: TermSums) -> np.ndarray:
        interval_count = sum(sums[f"count_{level}"] for level in levels)
        # The losses of an interval's two bounds add up to the tail probability times the width, plus the distance
        # outside. The point forecast counts as the median.
        interval_losses = (
            (1 - float(level) / 100) / 2 * sums[f"width_{level}"] + sums[f"outside_{level}"] for level in levels
        )
        total = sums["absolute"] / 2 + sum(interval_losses)
        return np.where(interval_count > 0, total / (sums["count"] + 2 * interval_count), np.nan)

    metrics = {f"coverage_{level}": define_mean("covered", level, has_unit=False) for level in levels}
    metrics |= {f"width_{level}": define_mean("width", level, has_unit=True) for level in levels}
    if levels:
        metrics["pinball"] = MetricDefinition(compute_pinball_loss, True, "there are no intervals")
    return metrics


def get_min_calibration_size(level: str) -> int:
    """Return the least number of errors from which a conformal interval at `level` percent is finite."""
    return int(np.ceil(float(level) / (100 - float(level)) - 1e-9))
