"""The actual values and errors of one batch, from which the metric terms are computed.

Arrays have shape (target_count, window_count, horizon) and are in original units. A missing point is 0 in every
array, so it adds nothing to a sum.
"""

from collections.abc import Mapping

import numpy as np

from forecast_cli.windows.windows import Windows

Intervals = dict[str, tuple[np.ndarray, np.ndarray]]
"""For each level in percent, such as "80", the lower and upper bound. A bound is NaN where it is undefined."""


class GroundTruthBatch:
    """The actual values of `windows`, shared by all forecasters that are scored on them.

    Args:
        windows: The batch.
        mase_scale: Shape (window_count, target_count).
        reference_mean: Shape (target_count,): a value near each target's mean.
    """

    def __init__(self, windows: Windows, mase_scale: np.ndarray, reference_mean: np.ndarray) -> None:
        actual = _move_targets_first(windows.gather_actuals())
        is_missing = np.isnan(actual)
        self.mask = 1.0 - is_missing
        self.actual = np.where(is_missing, 0, actual)
        self.absolute_actual = np.abs(self.actual)
        self.centered_actual = self.actual - reference_mean[:, None, None] * self.mask
        """Centering keeps sums of squares precise."""
        self.mase_scale = mase_scale.T
        """Shape (target_count, window_count)."""
        self.deviation = windows.base_encoded.statistics.get_typical_error("mse", windows.series).T
        """Shape (target_count, window_count): the standard deviation of the training rows."""
        # The rounding error of scaling and unscaling must not count as an error, least of all against a zero.
        # The second bound keeps the true errors of a series whose mean is far above its deviation.
        deviation = self.deviation[..., None]
        rounding_error = np.minimum(1e-14 * (deviation + self.absolute_actual), 1e-6 * deviation)
        self.tolerance = np.where(is_missing, np.inf, rounding_error)


class IntervalErrors:
    """The width of one prediction interval at each point, and the distance of the actual value outside it."""

    def __init__(self, truth: GroundTruthBatch, lower: np.ndarray, upper: np.ndarray) -> None:
        self.is_scored = (truth.mask > 0) & ~np.isnan(lower)
        lower, upper = (np.where(self.is_scored, bound, truth.actual) for bound in (lower, upper))
        self.width = upper - lower
        self.distance_outside = np.abs(np.minimum(np.maximum(truth.actual, lower), upper) - truth.actual)
        # Calibration puts a bound exactly on a validation value, where rounding must not decide the coverage.
        self.distance_outside *= self.distance_outside > truth.tolerance


class PointwiseErrors:
    """The errors of one forecaster. `point` and the interval bounds have shape (window_count, horizon, targets)."""

    def __init__(self, truth: GroundTruthBatch, point: np.ndarray, intervals: Intervals) -> None:
        self.truth = truth
        self.error = _move_targets_first(point) - truth.actual
        self.error *= np.abs(self.error) > truth.tolerance
        self.absolute_error = np.abs(self.error)
        self.smape_denominator = truth.absolute_actual + np.abs(truth.actual + self.error)
        self.intervals: Mapping[str, IntervalErrors] = {
            level: IntervalErrors(truth, _move_targets_first(lower), _move_targets_first(upper))
            for level, (lower, upper) in intervals.items()
        }

    @property
    def centered_forecast(self) -> np.ndarray:
        return self.truth.centered_actual + self.error


def _move_targets_first(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values.transpose(2, 0, 1))
