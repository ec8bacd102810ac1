"""Conversion of windows to the design matrix of a regression, and of its outputs back to forecasts.

A design matrix has shape (group_count, sample_count, feature_count), and each group gets its own weights.
"""

from typing import Literal

import numpy as np

from forecast_cli.models.lag_pooling import build_lag_pooling_matrix
from forecast_cli.windows.model_shape import ModelShape
from forecast_cli.windows.windows import Windows

ChannelMode = Literal["shared", "separate", "mixed"]
MAX_PAST_COVARIATE_FEATURES = 256
MAX_FUTURE_COVARIATE_FEATURES = 512


def get_default_channel_mode(shape: ModelShape) -> ChannelMode:
    if not shape.lookback:
        return "mixed"
    return "separate" if shape.has_covariates and 1 < shape.targets <= 16 else "shared"


def to_samples(values: np.ndarray, channel_mode: ChannelMode) -> np.ndarray:
    """Reshape (window_count, step_count, target_count) to (group_count, sample_count, column_count)."""
    window_count, step_count, target_count = values.shape
    if channel_mode == "mixed":
        return values.reshape(1, window_count, step_count * target_count)
    by_target = values.transpose(2, 0, 1)
    return by_target if channel_mode == "separate" else by_target.reshape(1, target_count * window_count, step_count)


def from_samples(samples: np.ndarray, channel_mode: ChannelMode, target_count: int) -> np.ndarray:
    """Invert `to_samples`."""
    if channel_mode == "mixed":
        return samples.reshape(samples.shape[1], -1, target_count)
    return samples.reshape(target_count, -1, samples.shape[2]).transpose(1, 2, 0)


def build_design_matrix(windows: Windows, channel_mode: ChannelMode) -> np.ndarray:
    """Return the design matrix whose features are the target history, then the covariates."""
    history = to_samples(windows.gather_target_history(), channel_mode)
    if not windows.shape.has_covariates:
        return history
    group_count, sample_count, _ = history.shape
    covariates = np.tile(_build_covariate_features(windows), (sample_count // len(windows), 1))
    return np.concatenate([history, np.broadcast_to(covariates, (group_count, *covariates.shape))], axis=2)


def _build_covariate_features(windows: Windows) -> np.ndarray:
    """Return the static, past and future covariates, pooled over time to a bounded number of columns per window."""
    shape = windows.shape
    blocks = [windows.gather_static()]
    if covariate_count := shape.channels - shape.targets:
        max_columns = max(2, min(24, MAX_PAST_COVARIATE_FEATURES // covariate_count))
        pooling = build_lag_pooling_matrix(shape.lookback, max_columns)
        blocks.append((pooling @ windows.gather_past())[..., shape.targets :])
    if shape.future:
        pooling = build_lag_pooling_matrix(shape.horizon, max(2, MAX_FUTURE_COVARIATE_FEATURES // shape.future))
        blocks.append(pooling[::-1, ::-1] @ windows.gather_future())  # Reversed, so the nearest steps stay unpooled.
    return np.hstack([block.reshape(len(windows), -1) for block in blocks])
