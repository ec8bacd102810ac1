"""Date and time formats, and times that are split over several columns."""

from datetime import date, datetime, timedelta

import pytest

from tests.data.support import (
    get_load_error,
    get_next_times,
    get_row_times,
    load_and_reload,
    make_dates,
    make_time_lines,
)


@pytest.mark.parametrize(
    "time_format",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%y", "%m/%d/%y", "%Y%m%d"),
        *("%d %b %Y", "%d-%b-%y", "%d%b%Y", '"%B %d, %Y"', '"%a, %d %B %Y"', "%Y年%m月%d日", "%Y-%m-%dT00:00:00Z"),
    ],
)
def test_load_parses_date_formats(time_format):
    dates = make_dates(20, date(2024, 2, 20))
    assert get_row_times(load_and_reload(make_time_lines(day.strftime(time_format) for day in dates))) == [
        str(day) for day in dates
    ]


@pytest.mark.parametrize(
    "time_format",
    [
        *("%Y-%m-%dT%H:%M", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M %p", "%m/%d/%Y %I:%M:%S %p", "%d/%m/%Y %H.%M.%S"),
        *("%Y%m%d%H", "%Y%m%d%H%M", "%Y-%m-%d %H", "%Y-%m-%d %H:%M:%S.000", "%Y%m%d %H:%M", "%d %b %Y %I%p"),
    ],
)
def test_load_parses_datetime_formats(time_format):
    times = [datetime(2024, 3, 13, 9) + timedelta(hours=hour) for hour in range(30)]
    assert get_row_times(load_and_reload(make_time_lines(time.strftime(time_format) for time in times))) == [
        time.isoformat() for time in times
    ]


def test_ambiguous_day_and_month_require_time_format():
    lines = make_time_lines(["01/02/2020", "01/03/2020", "01/04/2020"])
    assert "dataset.time_format" in get_load_error(lines)
    assert get_next_times(load_and_reload(lines, time_format="%d/%m/%Y"), 1) == ["2020-05-01"]
    assert get_next_times(load_and_reload(lines, time_format="%m/%d/%Y"), 1) == ["2020-01-05"]


def test_load_selects_date_format_that_gives_regular_times():
    months = [f"01/{month:02}/{year}" for year in (2020, 2021) for month in range(1, 13)]
    assert get_next_times(load_and_reload(make_time_lines(months)), 1) == ["2022-01-01"]


@pytest.mark.parametrize("time_format", ["%d/%m/%Y", "%d/%m/%Y %H:%M"])
def test_time_format_may_omit_time_of_day(time_format):
    dataset = load_and_reload(make_time_lines(["01/02/2020 10:00", "01/02/2020 11:00"]), time_format=time_format)
    assert get_row_times(dataset)[0] == "2020-02-01T10:00:00"


def test_load_rejects_date_that_does_not_match_time_format():
    assert '"01/31/2020" (line 3)' in get_load_error(
        make_time_lines(["01/01/2020", "01/31/2020"]), time_format="%d/%m/%Y"
    )


def test_load_rejects_dates_with_swapped_day_and_month():
    cells = [day.strftime("%Y-%d-%m" if day.day <= 12 else "%d/%m/%Y") for day in make_dates(366)]
    assert "swaps day and month" in get_load_error(make_time_lines(cells))


def test_time_format_steps_reads_years_as_steps():
    assert get_next_times(load_and_reload(make_time_lines([2000, 2001]), time_format="steps"), 1) == [2002]


@pytest.mark.parametrize(
    ("header", "rows", "expected"),
    [
        ("Date,Time", ["13/03/2004,23.00.00", "14/03/2004,00.00.00"], "2004-03-14T01:00:00"),
        ("day,hr", ["2011-01-01,23", "2011-01-01,24"], "2011-01-02T01:00:00"),
        ("date,time", ["20110101,930", "20110101,1000"], "2011-01-01T10:30:00"),
        ("hour,day,month,year", ["23,31,12,2010", "0,1,1,2011"], "2011-01-01T01:00:00"),
        ("YY,MM,DD", ["24,1,5", "24,1,6"], "2024-01-07"),
        ("Year,Month", ["2020,November", "2020,December"], "2021-01-01"),
        ("year,quarter", ["2020,Q3", "2020,Q4"], "2021-01-01"),
        ("YEAR,DOY", ["2020,59", "2020,60"], "2020-03-01"),
        ("year,week", ["2020,52", "2020,53"], "2021-01-04"),
    ],
)
def test_load_detects_time_split_over_columns(header, rows, expected):
    assert get_next_times(load_and_reload([f"{header},y", *(f"{row},0.5" for row in rows)], target="y"), 1) == [
        expected
    ]


def test_load_assigns_unnamed_time_components_by_position():
    lines = ["a,b,c,y", "2020,2,28,1", "2020,2,29,2"]
    assert get_next_times(load_and_reload(lines, time=["a", "b", "c"]), 1) == ["2020-03-01"]


@pytest.mark.parametrize("name", ["t", "step", "index", "key", ""])
@pytest.mark.parametrize("day_count", [2, 90])
def test_load_detects_compact_dates_under_any_column_name(name, day_count):
    dates = make_dates(day_count, date(2023, 4, 1) - timedelta(days=day_count))
    lines = [f"{name},y,x", *(f"{day:%Y%m%d},1.5,2.5" for day in dates)]
    assert get_next_times(load_and_reload(lines, target="y"), 1) == ["2023-04-01"]


@pytest.mark.parametrize("time_format", ["%Y%m%d.0", "%y%m%d", "%d%m%y", "%d%m%Y", "%m%d%Y"])
def test_load_parses_compact_date_formats(time_format):
    lines = ["t,y", *(f"{day.strftime(time_format).lstrip('0')},1.5" for day in make_dates(90, date(2023, 1, 1)))]
    assert get_next_times(load_and_reload(lines), 1) == ["2023-04-01"]


@pytest.mark.parametrize("first", [20230101, 200001, 230101, 1_000_000])
def test_load_reads_counter_that_starts_like_date_as_steps(first):
    assert get_next_times(load_and_reload(["t,y", *(f"{first + step},1.5" for step in range(40))]), 1) == [first + 40]


def test_load_rejects_invalid_or_ambiguous_compact_date():
    dates = [20230226, 20230227, 20230228, 20230230, 20230302]
    assert '"20230230" (line 5)' in get_load_error(["t,y", *(f"{day},1.5" for day in dates)])
    assert '"%d%m%Y" or "%m%d%Y"' in get_load_error(["t,y", "01022020,1.5", "01032020,1.5", "01042020,1.5"])
