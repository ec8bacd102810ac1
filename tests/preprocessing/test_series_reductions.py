"""Precision of the per-series reductions."""

import numpy as np

from forecast_cli.preprocessing.series_reductions import compute_series_moments


def test_moments_of_long_constant_series_are_exact():
    mean, deviation = compute_series_moments(np.tile([0.1, 1e13 + 0.1], (200_000, 1)), np.array([0, 200_000]))
    assert (mean.tolist(), deviation.tolist()) == ([[0.1, 1e13 + 0.1]], [[0, 0]])
