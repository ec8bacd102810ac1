"""Cyclic calendar features and public holidays."""

import numpy as np

from forecast_cli.preprocessing.calendar_features import compute_calendar_features
from tests.data.support import get_load_error, make_time_lines
from tests.timeline.timelines import DAILY, MONTH_ENDS, ZONED_HOURLY


def test_cyclic_features_use_wall_clock_time():
    names, values = compute_calendar_features(ZONED_HOURLY, np.array([6, 5 * 24 + 12]), ["hour", "weekend"], None)
    assert names == ["hour", "hour", "weekend"] and values.dtype == np.float32
    assert values.tolist() == [[1, 0, 0], [0, -1, 1]]


def test_holiday_feature_is_regional_and_covers_future_steps():
    epiphany_steps = np.array([5, 6, 366 + 5])
    assert compute_calendar_features(DAILY, epiphany_steps, [], "DE-BY")[1][:, 0].tolist() == [1, 0, 1]
    assert not compute_calendar_features(DAILY, epiphany_steps, [], "DE")[1].any()


def test_holiday_feature_flags_month_that_contains_holiday():
    assert compute_calendar_features(MONTH_ENDS, np.arange(4), [], "US")[1][:, 0].tolist() == [1, 1, 0, 0]


def test_load_rejects_calendar_without_dates_and_unknown_country():
    assert "needs dates" in get_load_error(make_time_lines([1, 2]), calendar="hour")
    assert '"XX"' in get_load_error(make_time_lines([2020, 2021]), holidays="XX")
