"""Reindexing to the grid: gaps, series ranges, static columns and size limits."""

from datetime import datetime

import pytest

from tests.data.support import (
    get_column_values,
    get_load_error,
    get_row_times,
    get_warnings,
    load_content,
    make_daily_lines,
    make_datetimes,
    make_time_lines,
)


def test_load_keeps_gaps_as_missing_and_counts_them():
    dataset = load_content(["date,y,x", "2024-01-01,1,", "2024-01-02,2,7", "2024-01-05,5,8"], target="y", past="x")
    assert get_column_values(dataset) == [1, 2, None, None, 5]
    assert get_column_values(dataset, 1) == [None, 7, None, None, 8]
    assert "2 absent steps" in get_warnings(dataset) and "2024-01-03" in get_warnings(dataset)


def test_load_keeps_step_range_of_each_series():
    lines = ["shop,item,t,y", "b,1,3,30", "a,2,1,1", "b,1,5,50", "a,2,2,2", "a,3,1,"]
    dataset = load_content(lines, series=["shop", "item"])
    assert (dataset.series, dataset.bounds.tolist()) == (("a/2", "b/1"), [0, 2, 5])
    assert (get_row_times(dataset), get_column_values(dataset)) == ([1, 2, 3, 4, 5], [1, 2, 30, None, 50])
    assert "a/3" in get_warnings(dataset)


def test_load_orders_columns_by_role_and_fills_static_values():
    lines = ["id,t,region,promo,temp,y", "a,1,north,0,5,1", "a,3,,1,6,3", "b,1,south,1,7,4", "b,2,south,0,8,5"]
    dataset = load_content(lines, series="id", target="y", past="all", future="promo", static="region")
    assert [column.name for column in dataset.columns] == ["y", "temp", "promo", "region"]
    assert (get_column_values(dataset, 3), dataset.columns[3].categories) == ([0, 0, 0, 1, 1], ("north", "south"))


def test_load_rejects_static_column_that_varies():
    message = get_load_error(["id,t,size,y", "a,1,5,1", "a,2,6,2"], series="id", target="y", static="size")
    assert '"size"' in message and 'series "a"' in message


def test_load_keeps_rows_after_last_target_as_future_covariates():
    dataset = load_content(make_daily_lines(["1,0", "2,1", ",1", ",0"], "date,y,promo"), target="y", future="promo")
    assert len(dataset.values) == 2 and dataset.future_covariates.values.tolist() == [[1], [0]]
    assert dataset.timeline.format_iso(dataset.future_covariates.steps).tolist() == ["2024-01-03", "2024-01-04"]


@pytest.mark.parametrize(("year", "key"), [(2204, "end"), (2025, "end"), (1024, "start")])
def test_load_rejects_outlying_year(year, key):
    times = make_datetimes(1, 50)
    times[20] = times[20].replace(year=year)
    message = get_load_error(make_time_lines(times))
    assert "(line 22)" in message and f"dataset.{key}" in message
    assert len(load_content(make_time_lines(times), start="2024", end="2024").values) == 50


def test_load_rejects_grid_of_mostly_gaps():
    times = [time for year in range(2000, 2030) for time in make_datetimes(1, 3, datetime(year, 1, 1))]
    assert "coarser dataset.frequency" in get_load_error(make_time_lines(times))
