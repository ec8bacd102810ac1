"""Rows that share a time."""

from tests.data.support import get_column_values, get_load_error, get_warnings, load_content, make_daily_lines


def test_load_drops_duplicates_and_aggregates_other_repeated_times():
    lines = [*make_daily_lines([1, 2, 3, 4]), "2024-01-01,1", "2024-01-02,2", "2024-01-02,4"]
    dataset = load_content(lines)
    assert get_column_values(dataset) == [1, 3, 3, 4]
    assert "Dropped 2 rows" in get_warnings(dataset) and "Merged 1 row" in get_warnings(dataset)
    assert get_column_values(load_content(lines, aggregate="last")) == [1, 4, 3, 4]


def test_load_suggests_series_key_if_most_times_repeat():
    lines = [*make_daily_lines([1, 2, 3]), *make_daily_lines([5, 6, 7])[1:], "2024-01-01,1"]
    assert "dataset.series" in get_load_error(lines)
    assert get_column_values(load_content(lines, aggregate="sum")) == [7, 8, 10]
