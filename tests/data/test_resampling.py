"""Resampling to `dataset.frequency`, and periods that the rows cover only partially."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forecast_cli.errors import InputError
from tests.data.support import (
    DAILY_FRAME,
    MONTH_TOTALS,
    get_column_values,
    get_load_error,
    get_row_times,
    get_warnings,
    load_content,
    load_summed_frame,
    make_daily_lines,
    make_dates,
    make_datetimes,
    make_time_lines,
)


def test_resampling_labels_period_start_and_drops_unfinished_period():
    dataset = load_content(make_time_lines(make_datetimes(20, 8)), frequency="H")
    assert get_row_times(dataset) == ["2024-01-01T00:00:00", "2024-01-01T01:00:00"]
    assert get_column_values(dataset) == [1.5, 4.5]
    assert "Resampled" in get_warnings(dataset) and "unfinished" in get_warnings(dataset)
    assert len(load_content(make_time_lines(make_datetimes(20, 9)), frequency="1h").values) == 3


def test_resampling_applies_aggregation_function_by_column():
    lines = make_daily_lines([f"1,{index},{index},{'ab'[index % 2]}" for index in range(14)], "date,y,m,l,label")
    dataset = load_content(lines, target="y", past="all", frequency="1w", aggregate={"y": "sum", "l": "last"})
    assert dataset.values.tolist() == [[7, 3, 6, 0], [7, 10, 13, 1]]
    assert get_row_times(dataset) == ["2024-01-01", "2024-01-08"]


def test_resampling_drops_sum_of_incomplete_first_period():
    lines = ["date,y", *(f"{day},1" for day in make_dates(77, date(2024, 1, 15)))]
    assert get_column_values(load_content(lines, frequency="M", aggregate="sum")) == [29, 31]


def test_resampling_counts_business_week_as_complete_on_friday():
    lines = make_time_lines(day for day in make_dates(12) if day.weekday() < 5)
    assert len(load_content(lines, frequency="W").values) == 2


def test_resampling_to_existing_frequency_is_no_op():
    dataset = load_content(make_time_lines(["2024-01-31", "2024-02-29"]), frequency="monthly")
    assert (get_row_times(dataset), dataset.repairs) == (["2024-01-31", "2024-02-29"], ())


def test_irregular_times_require_frequency_and_keep_last_row():
    lines = make_time_lines([*make_datetimes(60, 5, datetime(2024, 1, 1, 0, 10)), datetime(2024, 1, 1, 5, 50)])
    assert "(line 7)" in get_load_error(lines) and "frequency: 1h" in get_load_error(lines)
    assert get_row_times(load_content(lines, frequency="1h"))[-1] == "2024-01-01T05:00:00"


def test_resampling_snaps_slightly_early_time_to_next_step():
    lines = make_time_lines(["2024-01-01 00:00:01", "2024-01-01 00:59:58", "2024-01-01 02:00:00"])
    assert get_column_values(load_content(lines, frequency="1h")) == [0.5, 1.5, 2.5]


def test_load_rejects_frequency_finer_than_data():
    assert "every 1d" in get_load_error(make_daily_lines([1, 2, 3]), frequency="1h")


@pytest.mark.parametrize(
    ("rows_are_absent", "absent", "december_total"),
    [(False, "missing", None), (False, "zero", None), (True, "missing", None), (True, "zero", 1100)],
)
def test_sum_of_incomplete_period_is_missing(rows_are_absent, absent, december_total):
    frame = pd.concat([DAILY_FRAME, pd.DataFrame({"date": pd.date_range("2024-01-01", "2024-01-31"), "y": 100.0})])
    frame.loc[frame.date.between("2023-12-05", "2023-12-24").to_numpy(), "y"] = np.nan
    frame = frame.dropna() if rows_are_absent else frame
    dataset = load_summed_frame(frame, frequency="1mo", absent=absent)
    assert get_column_values(dataset) == [*MONTH_TOTALS[:11], december_total, 3100]
    assert ("2023-12-01 has 11 of 31 values" in get_warnings(dataset)) == (december_total is None)
    assert get_column_values(load_summed_frame(frame, frequency="1mo", absent=absent, aggregate="mean")) == [100] * 13


@given(
    st.sets(st.integers(24, 24 * 11 - 1), max_size=6),
    st.sampled_from(["6h", "1d"]),
    st.sampled_from([None, "Europe/Berlin"]),
)
def test_sums_match_pandas_without_skipna(absent_rows, frequency, zone):
    times = pd.date_range(
        "2024-03-25", "2024-04-06", freq="h", inclusive="left", tz=zone if frequency == "1d" else None
    )
    frame = pd.DataFrame({"y": np.arange(len(times), dtype=float), "x": 1.0}, times)
    periods = frame.y.mask(frame.y.isin(absent_rows)).resample(frequency.replace("d", "D"))
    expected = periods.apply(lambda values: values.sum(skipna=False))
    dataset = load_summed_frame(frame[~frame.y.isin(absent_rows)], frequency=frequency, past="x")
    np.testing.assert_array_equal(dataset.values[:, 0], expected)
    np.testing.assert_array_equal(np.isnan(dataset.values[:, 1]), expected.isna())


def test_sum_is_complete_without_hours_that_are_always_closed():
    times = pd.date_range("2024-01-01", "2024-02-12 09:00", freq="h")
    is_open = (times.hour >= 9) & (times.hour < np.where(times.day_of_week < 5, 17, 13)) & (times != "2024-01-10 11:00")
    totals = get_column_values(load_summed_frame(pd.DataFrame({"y": 1}, times[is_open]), frequency="1d"))
    assert totals[:10] == [8, 8, 8, 8, 4, 4, 8, 8, None, 8]


def test_load_suggests_absent_zero_if_no_sum_is_complete():
    with pytest.raises(InputError, match=r"dataset\.absent: zero"):
        load_summed_frame(DAILY_FRAME[DAILY_FRAME.date.dt.day != 15], frequency="1mo")


def test_sum_of_incomplete_period_is_missing_with_two_rows_per_day():
    frame = pd.concat([DAILY_FRAME, DAILY_FRAME.assign(y=50.0)]).query("not '2023-06-05' <= date <= '2023-06-24'")
    assert get_column_values(load_summed_frame(frame, frequency="1mo"))[4:7] == [4650, None, 4650]
