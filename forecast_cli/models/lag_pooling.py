"""Compression of a long window to a few features, for the regression and tree builders."""

import numpy as np


def build_lag_pooling_matrix(step_count: int, max_outputs: int) -> np.ndarray:
    """Return a matrix of shape (output_count, step_count) that averages steps in bins, oldest first.

    The bins grow geometrically with the lag, so the newest steps stay unpooled.
    """
    if step_count <= max_outputs:
        return np.eye(step_count, dtype=np.float32)
    bin_indices = np.arange(max_outputs + 1)
    edges = bin_indices + np.rint((step_count - max_outputs + 1) ** (bin_indices / max_outputs) - 1).astype(int)
    lags = np.arange(step_count)[::-1]
    is_in_bin = (lags >= edges[:-1, None]) & (lags < edges[1:, None])
    return (is_in_bin / is_in_bin.sum(axis=1, keepdims=True))[::-1].astype(np.float32)
