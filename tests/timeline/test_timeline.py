"""Conversions between steps, times and durations."""

import pytest

from forecast_cli.errors import InputError
from forecast_cli.timeline.timeline import Timeline
from forecast_cli.timeline.timeline_record import TimelineRecord
from tests.timeline.timelines import BUSINESS_DAYS, DAILY, HOURLY, MONTH_ENDS, ZONED_HOURLY


@pytest.mark.parametrize(
    ("timeline", "label", "seasonal_periods", "previous_time"),
    [
        (HOURLY, "1h", (24, 168), "2023-12-31T23:00:00"),
        (ZONED_HOURLY, "1h", (24, 168), "2023-12-31T23:00:00+01:00"),
        (DAILY, "1d", (7, 365), "2023-12-31"),
        (BUSINESS_DAYS, "business day", (5, 261), "2023-12-29"),
        (MONTH_ENDS, "month end", (12,), "2023-12-31"),
        (Timeline(), "step", (), -1),
    ],
)
def test_timeline_keeps_label_periods_and_times_through_record(timeline, label, seasonal_periods, previous_time):
    timeline = Timeline.from_record(TimelineRecord.model_validate_json(timeline.to_record().model_dump_json()))
    assert timeline.label == label
    assert timeline.seasonal_periods == seasonal_periods
    assert timeline.format_iso([-1] * 9).tolist() == [previous_time] * 9


@pytest.mark.parametrize(
    ("timeline", "text", "first", "last"),
    [
        (HOURLY, "2024-01-02", 24, 47),
        (HOURLY, "2024-01-01 05:30", 6, 5),
        (ZONED_HOURLY, "2024-01-01T05:00", 5, 5),
        (ZONED_HOURLY, "2024-01-01T05:00Z", 6, 6),
        (DAILY, "2024-02", 31, 59),
        (DAILY, "Feb 2024", 31, 59),
        (DAILY, "2024/02", 31, 59),
        (DAILY, "2024", 0, 365),
        (DAILY, "Q2 2024", 91, 181),
        (DAILY, "2024-W02", 7, 13),
        *((HOURLY, day, 24, 47) for day in ("2024/1/2", "20240102", "02.01.2024", "2 Jan 2024", "January 2nd, 2024")),
        (HOURLY, "13/01/2024", 288, 311),
        (HOURLY, "1/13/2024 2:00 PM", 302, 302),
        (HOURLY, "2024-01-01 05", 5, 5),
        (ZONED_HOURLY, "2024-01-01T05:00:00.000-02:00", 8, 8),
        (BUSINESS_DAYS, "2024-01-06", 5, 4),
        (MONTH_ENDS, "2024Q2", 3, 5),
        (Timeline("step", 10), "25", 3, 2),
    ],
)
def test_timeline_finds_first_and_last_step_of_period(timeline, text, first, last):
    assert (timeline.find_step_at_or_after(text), timeline.find_step_at_or_before(text)) == (first, last)


def test_ambiguous_time_error_names_both_dates():
    with pytest.raises(InputError, match="could be 2024-01-02 or 2024-02-01"):
        DAILY.find_step_at_or_after("01/02/2024")


@pytest.mark.parametrize("text", ["", "soon", "202411", "Mar 24", "2024-02-30", "2024-13", "2024-01-01 25:00"])
def test_timeline_rejects_invalid_time(text):
    with pytest.raises(InputError, match="is not a time"):
        DAILY.find_step_at_or_after(text)


@pytest.mark.parametrize(
    ("timeline", "length", "steps"),
    [
        (HOURLY, "10d", 240),
        (DAILY, "1y", 365),
        (BUSINESS_DAYS, "2w", 10),
        (BUSINESS_DAYS, "3d", 3),
        (MONTH_ENDS, "2y", 24),
    ],
)
def test_duration_to_steps_converts_duration(timeline, length, steps):
    assert timeline.duration_to_steps(length, "window.lookback") == steps


@pytest.mark.parametrize(("timeline", "length"), [(HOURLY, "90min"), (MONTH_ENDS, "30d"), (Timeline(), "1d")])
def test_duration_to_steps_rejects_fractional_step_count(timeline, length):
    with pytest.raises(InputError) as error_info:
        timeline.duration_to_steps(length, "window.lead")
    assert error_info.value.key == "window.lead"
