"""The features of the tree builder: one row for each window, step ahead and target.

A feature block is an array that broadcasts to (window_count, step_count, target_count, block_width).
"""

from typing import NamedTuple

import numpy as np

from forecast_cli.data.seasonal_periods import get_seasonal_periods
from forecast_cli.models.baselines.base import get_seasonal_lags
from forecast_cli.models.lag_pooling import build_lag_pooling_matrix
from forecast_cli.windows.windows import Windows

MAX_TARGET_LAGS = 16
MAX_COVARIATE_FEATURES = 96
MAX_SEASONS = 7
MAX_CROSS_TARGETS = 8
"""With at most this many targets, each one's rows also have features of the others."""
MIN_LABEL_SCALE = 0.01


class TreeFeatures(NamedTuple):
    """The trees are fitted to `(target - anchor) / label_scale`."""

    features: np.ndarray
    """Shape (window_count, step_count, target_count, feature_count), float32."""
    anchor: np.ndarray
    """Shape (window_count, step_count, target_count)."""
    label_scale: np.ndarray
    """Broadcasts against `anchor`."""


def build_tree_features(windows: Windows, horizon_indices: np.ndarray, is_anchored: bool) -> TreeFeatures:
    """Build the rows for the forecast steps at `horizon_indices`, shape (window_count, step_count).

    If `is_anchored`, the anchor is the seasonal naive forecast and the label scale is its recent mean error, because
    piecewise-constant trees are poor at copying or scaling a value. Otherwise they are 0 and 1.
    """
    shape, spec = windows.shape, windows.window_spec
    row_shape = (len(windows), horizon_indices.shape[1], shape.targets)
    blocks = [windows.gather_static()[:, None, None]]
    anchor, label_scale = np.zeros(row_shape), np.ones((1, 1, 1))
    if shape.lookback:
        lead_steps = spec.lead + horizon_indices
        periods = get_seasonal_periods(windows.dataset, spec.context_length // 2)
        if is_anchored:
            period = periods[0] if periods else 1
            anchor = windows.gather_lags(get_seasonal_lags(lead_steps, period))
            label_scale = _compute_seasonal_naive_error(windows, period) + MIN_LABEL_SCALE
            blocks.append(label_scale[..., None])
        blocks.append(lead_steps[..., None, None])
        blocks += _build_target_lag_features(windows)
        blocks += _build_past_covariate_features(windows)
        for period in periods:
            latest_value, differences = _build_seasonal_lag_features(windows, lead_steps, period, anchor)
            blocks += [latest_value, *(block / label_scale[..., None] for block in differences)]
        if shape.future:
            blocks += _build_future_covariate_features(windows, horizon_indices, periods)
        if shape.targets > 1:
            blocks.append(np.arange(shape.targets)[:, None])
    broadcast_blocks = [np.broadcast_to(block, (*row_shape, block.shape[-1])) for block in blocks]
    return TreeFeatures(np.concatenate(broadcast_blocks, axis=-1, dtype=np.float32), anchor, label_scale)


def count_features(windows: Windows) -> int:
    return build_tree_features(windows[:1], np.zeros((1, 1), dtype=int), is_anchored=False).features.shape[-1]


def _compute_seasonal_naive_error(windows: Windows, period: int) -> np.ndarray:
    lags = np.arange(min(windows.window_spec.context_length - period, MAX_SEASONS * max(period, 8)) or 1)
    return np.abs(windows.gather_lags(lags) - windows.gather_lags(lags + period)).mean(axis=1, keepdims=True)


def _to_target_block(features: np.ndarray) -> np.ndarray:
    """Convert (window_count, feature_count, target_count) to a block that is the same for every step."""
    return features.transpose(0, 2, 1)[:, None]


def _build_target_lag_features(windows: Windows) -> list[np.ndarray]:
    history = windows.gather_target_history()
    lookback = history.shape[1]
    pooled = build_lag_pooling_matrix(lookback, MAX_TARGET_LAGS) @ history
    features = [pooled, pooled[:, -1:] - pooled[:, -5:-1]]
    rolling_windows = [history[:, -length:] for length in sorted({max(2, windows.dataset.season), lookback})]
    for values in rolling_windows:
        features += [values.mean(axis=1, keepdims=True), values.std(axis=1, keepdims=True)]
    shortest = rolling_windows[0]
    features += [shortest.min(axis=1, keepdims=True), shortest.max(axis=1, keepdims=True), windows.get_offset()]
    return [_to_target_block(values) for values in features]


def _build_past_covariate_features(windows: Windows) -> list[np.ndarray]:
    shape = windows.shape
    first_channel = 0 if 1 < shape.targets <= MAX_CROSS_TARGETS else shape.targets
    past_channel_count = shape.channels - shape.future - first_channel
    if not (past_channel_count or shape.future):
        return []
    channels = windows.gather_past()[..., first_channel:]
    features = [channels[:, -1], channels[:, -max(2, windows.dataset.season) :].mean(axis=1)]
    if past_channel_count:
        max_lags = max(2, min(10, MAX_COVARIATE_FEATURES // past_channel_count))
        pooled = build_lag_pooling_matrix(shape.lookback, max_lags) @ channels[..., :past_channel_count]
        features.append(pooled[:, -1:] - pooled[:, :-1])
    return [values.reshape(len(windows), 1, 1, -1) for values in features]


def _build_seasonal_lag_features(
    windows: Windows, lead_steps: np.ndarray, period: int, anchor: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the latest value at each forecast step's phase, and blocks of differences that involve that phase."""
    context_length = windows.window_spec.context_length
    lags = get_seasonal_lags(lead_steps, period)
    season_count = min(context_length // period, MAX_SEASONS)
    same_phase = np.stack([windows.gather_lags(lags + index * period) for index in range(season_count)], axis=-1)
    latest_value, relative = same_phase[..., :1], same_phase - anchor[..., None]

    # The values beside the latest one show whether it was a spike.
    neighbors = np.stack([windows.gather_lags(np.maximum(lags + shift, 0)) - anchor for shift in (-1, 1)], axis=-1)

    recent_lags = np.arange(min(period, 24))
    changes = windows.gather_lags(recent_lags) - windows.gather_lags(recent_lags + period)
    level_shifts = _to_target_block(
        np.stack([changes[:, 0], changes[:, :3].mean(axis=1), changes.mean(axis=1)], axis=1)
    )

    # The value at the origin, plus the change that followed the same phase of an earlier season.
    earlier_origin_lags = np.minimum(lags + lead_steps, context_length - 1)
    extrapolated = windows.gather_lags(np.array([0]))[..., None] - anchor[..., None] + latest_value
    extrapolated = extrapolated - windows.gather_lags(earlier_origin_lags)[..., None]

    mean, median = relative.mean(axis=-1, keepdims=True), np.median(relative, axis=-1, keepdims=True)
    return latest_value, [relative, mean, median, neighbors, level_shifts, extrapolated]


def _build_future_covariate_features(
    windows: Windows, horizon_indices: np.ndarray, periods: list[int]
) -> list[np.ndarray]:
    future = windows.gather_future()
    window_indices = np.arange(len(windows))[:, None]
    at_step = future[window_indices, horizon_indices]
    features = [at_step]
    if windows.window_spec.horizon > 1:
        features += [future[window_indices, np.maximum(horizon_indices - 1, 0)], future.mean(axis=1, keepdims=True)]
    for period in periods:
        same_phase = windows.gather_past(get_seasonal_lags(windows.window_spec.lead + horizon_indices, period))
        features.append(at_step - same_phase[..., -future.shape[2] :])
    return [values[:, :, None] for values in features]
