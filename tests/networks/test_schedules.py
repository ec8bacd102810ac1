"""The learning rates of each schedule, for 4 epochs of 2 steps."""

import numpy as np
import pytest

from forecast_cli.config.training import TrainOptions
from forecast_cli.networks.schedules import compute_learning_rates


def compute_rates(schedule, losses):
    return compute_learning_rates(TrainOptions(schedule=schedule, epochs=4, learning_rate=1), 2, losses).tolist()


def test_cosine_schedule_reaches_half_the_rate_midway():
    assert compute_rates("cosine", [1, 1]) == pytest.approx([0.5, (1 + np.cos(np.pi * 5 / 8)) / 2])


def test_one_cycle_schedule_peaks_after_the_first_quarter():
    assert compute_rates("one_cycle", []) == pytest.approx([0.04, 0.52])
    assert compute_rates("one_cycle", [1])[0] == 1


@pytest.mark.parametrize(("stalled_epoch_count", "expected"), [(2, 1), (3, 0.5), (5, 0.5), (6, 0.25)])
def test_plateau_schedule_halves_after_every_third_stalled_epoch(stalled_epoch_count, expected):
    assert compute_rates("plateau", [1] + [2] * stalled_epoch_count) == [expected, expected]
