"""Validation and inference of column roles."""

from tests.data.support import get_column_values, get_load_error, load_and_reload, make_daily_lines


def test_load_rejects_target_as_future_covariate_in_other_letter_case():
    assert "one role" in get_load_error(make_daily_lines([1, 2]), target="y", future="Y")


def test_load_suggests_closest_name_for_each_unknown_column():
    message = get_load_error(make_daily_lines(["1,2"], "date,units,price"), target="unit", past="prize")
    assert 'Did you mean "units"' in message and 'Did you mean "price"' in message


def test_load_rejects_file_without_time_unless_time_is_empty_list():
    lines = ["a,b,y", "1.5,2,3", "0.5,1,4"]
    assert "layout: table" in get_load_error(lines, target="y")
    assert get_column_values(load_and_reload(lines, target="y", time=[])) == [3, 4]
