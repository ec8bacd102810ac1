"""The scale and the lower bound of a forecast, from the latest rows up to its origin."""

import numpy as np

from forecast_cli.windows.window_spec import WindowSpec
from forecast_cli.windows.windows import Windows

TRAINING_SCALE_WEIGHT = 0.1
"""The weight of the training scale relative to a full rolling window, so that constant rows never give a scale of 0."""


def get_rolling_window_size(window_spec: WindowSpec, season: int) -> int:
    """Return the number of rows, up to and including the origin, that the rolling statistics cover."""
    # A daily season is covered over a whole week, so that the weekday does not change the interval width.
    is_daily_season = season in range(24, 289, 24)
    return max(42, 2 * window_spec.max_lead, season * (7 if is_daily_season else 2))


def compute_recent_scale(windows: Windows) -> np.ndarray:
    """Return the recent mean absolute seasonal difference, shape (window_count, 1, target_count), in original units."""
    scale = windows.base_encoded.statistics.get_typical_error("mae", windows.series)
    if not windows.dataset.is_table:
        totals = windows.base_encoded.running_totals
        prior_count = TRAINING_SCALE_WEIGHT * get_rolling_window_size(windows.window_spec, windows.dataset.season)
        difference_sum = _sum_rolling_window(totals.difference_sum, windows) + prior_count
        scale = difference_sum / (_sum_rolling_window(totals.difference_count, windows) + prior_count) * scale
    return scale[:, None]


def compute_lower_bound(windows: Windows) -> np.ndarray:
    """Return 0 where a target was never negative, in training or recently, else -inf: (window_count, 1, targets)."""
    is_non_negative = windows.base_encoded.statistics.minimum[windows.series] >= 0
    if not windows.dataset.is_table:
        is_non_negative &= _sum_rolling_window(windows.base_encoded.running_totals.negative_count, windows) == 0
    return np.where(is_non_negative, 0, -np.inf)[:, None]


def _sum_rolling_window(totals: np.ndarray, windows: Windows) -> np.ndarray:
    size = get_rolling_window_size(windows.window_spec, windows.dataset.season)
    stops = windows.origins + 1
    return totals[stops] - totals[stops - np.minimum(windows.row_offsets + 1, size)]
