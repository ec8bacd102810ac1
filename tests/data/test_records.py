"""Series ids, the time range, and the combined report of invalid cells."""

from tests.data.support import (
    get_load_error,
    get_warnings,
    load_and_reload,
    load_content,
    make_dates,
    make_datetimes,
    make_time_lines,
)


def test_start_and_end_include_whole_days():
    dataset = load_content(make_time_lines(make_datetimes(60, 100)), start="2024-01-02", end="2024-01-03")
    assert len(dataset.values) == 48


def test_load_keeps_series_ids_as_text():
    lines = ["id,date,y", *(f"{name},{day},1" for name in ("7", "null", "007", "NA") for day in make_dates(2))]
    assert load_content(lines, series="id").series == ("007", "7", "NA", "null")


def test_load_skips_repeated_header_but_rejects_invalid_date():
    lines = make_time_lines(make_dates(40))
    dataset = load_and_reload([*lines[:20], lines[0], *lines[20:]])
    assert len(dataset.values) == 40 and "(line 21)" in get_warnings(dataset)
    assert '"2024-02-31" (line 42)' in get_load_error([*lines, "2024-02-31,1"])


def test_load_rejects_times_with_and_without_utc_offset():
    assert "(line 3)" in get_load_error(make_time_lines(["2024-01-01T00:00Z", "2024-01-01T01:00"]))


def test_load_reports_all_errors_together():
    lines = ["date,id,y,x", "2024-01-01,a,1,1", "2024-02-30,a,2,2", "2024-01-03,,3,3", "2024-01-04,a,four,4"]
    message = get_load_error(lines, series="id", target="y", past="x")
    for substring in ("3 problems", '"2024-02-30" (line 3)', "(line 4)", '"four" (line 5)'):
        assert substring in message
