"""Inference of the timeline from the times in a file."""

from datetime import date

import pandas as pd
import pytest

from forecast_cli.loaders.file_loader import FileLoader
from tests.data.support import (
    get_column_values,
    get_next_times,
    get_row_times,
    load_and_reload,
    make_dates,
    make_time_lines,
)


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (["2024-01-01", "2024-01-02"], ["2024-01-03", "2024-01-04"]),
        (["2023-11-30", "2023-12-31", "2024-01-31"], ["2024-02-29", "2024-03-31"]),
        (["2023-11-01", "2023-12-01", "2024-01-01"], ["2024-02-01", "2024-03-01"]),
        (["2023-11-30", "2023-12-30", "2024-01-30"], ["2024-02-29", "2024-03-30"]),
        (["2023-10-15", "2023-11-15", "2024-01-15"], ["2024-02-15", "2024-03-15"]),
        (["2023-11", "2023-12"], ["2024-01-01", "2024-02-01"]),
        (["202311", "202312", "202401"], ["2024-02-01", "2024-03-01"]),
        (["Nov-59", "Dec-59"], ["1960-01-01", "1960-02-01"]),
        (["2023M11", "2023M12"], ["2024-01-01", "2024-02-01"]),
        (["1949", "1949.083", "1949.167"], ["1949-04-01", "1949-05-01"]),
        (["2023Q3", "2023Q4"], ["2024-01-01", "2024-04-01"]),
        (["Q3 2023", "Q4 2023"], ["2024-01-01", "2024-04-01"]),
        (["2023-06-30", "2023-09-30"], ["2023-12-31", "2024-03-31"]),
        (["2019", "2020", "2022"], ["2023-01-01", "2024-01-01"]),
        (["2023-W51", "2023-W52"], ["2024-01-01", "2024-01-08"]),
        (["2024-01-07", "2024-01-14", "2024-01-28"], ["2024-02-04", "2024-02-11"]),
        (["45292", "45293"], ["2024-01-03", "2024-01-04"]),
        (["1704067200", "1704067260"], ["2024-01-01T00:02:00", "2024-01-01T00:03:00"]),
        (["1704067200000", "1704067205000"], ["2024-01-01T00:00:10", "2024-01-01T00:00:15"]),
        (["30.01.2024 - 31.01.2024", "31.01.2024 - 01.02.2024"], ["2024-02-01", "2024-02-02"]),
        (["1", "2", "4"], [5, 6]),
        (["5", "15", "25"], [35, 45]),
    ],
)
def test_timeline_infers_next_timestamps(times, expected):
    assert get_next_times(load_and_reload(make_time_lines(times)), 2) == expected


def test_timeline_skips_weekends_for_business_days():
    dataset = load_and_reload(make_time_lines(day for day in make_dates(11, date(2024, 3, 1)) if day.weekday() < 5))
    assert get_next_times(dataset, 5) == [f"2024-03-{day}" for day in (12, 13, 14, 15, 18)]
    assert (len(dataset.values), dataset.season) == (7, 5)


def test_timeline_skips_weekday_that_never_occurs():
    dataset = load_and_reload(make_time_lines(day for day in make_dates(34) if day.weekday() != 6))
    assert (get_next_times(dataset, 1), dataset.season) == (["2024-02-05"], 6)


def test_hourly_timeline_stays_regular_through_offset_change():
    times = ["2024-03-31T00:00:00+01:00", "2024-03-31T01:00:00+01:00", "2024-03-31T03:00:00+02:00"]
    dataset = load_and_reload(make_time_lines(times))
    assert (get_row_times(dataset), dataset.repairs) == (times, ())
    assert get_next_times(dataset, 1) == ["2024-03-31T04:00:00+02:00"]


def test_daily_timeline_uses_wall_clock_time():
    times = ["2024-03-30T00:00+01:00", "2024-03-31T00:00+01:00", "2024-04-01T00:00+02:00"]
    assert get_row_times(load_and_reload(make_time_lines(times))) == ["2024-03-30", "2024-03-31", "2024-04-01"]


def test_zoned_index_keeps_repeated_hour_as_separate_step():
    index = pd.date_range("2024-10-27 01:00", periods=4, freq="h", tz="Europe/Berlin")
    dataset = FileLoader().load(frame=pd.DataFrame({"y": [1, 2, 3, 4]}, index=index)).dataset
    assert (get_row_times(dataset), get_column_values(dataset)) == ([time.isoformat() for time in index], [1, 2, 3, 4])
