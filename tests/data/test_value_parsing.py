"""Invalid cells, categories and missing-value sentinels."""

import pytest

from tests.data.support import get_column_values, get_load_error, get_warnings, load_content, make_daily_lines


@pytest.mark.parametrize("invalid_cell", ["?0.2", "5kg", "#DIV/0!", "1.2.3"])
def test_load_treats_rare_invalid_cell_as_missing_and_warns(invalid_cell):
    dataset = load_content(
        make_daily_lines([f"{index},{invalid_cell if index == 7 else index % 2}" for index in range(30)], "date,y,x"),
        target="y",
        past="x",
    )
    assert get_column_values(dataset, 1)[6:9] == [0, None, 0] and dataset.columns[1].categories is None
    assert f'"{invalid_cell}" (line 9)' in get_warnings(dataset)


def test_load_rejects_numeric_column_with_many_invalid_cells():
    lines = make_daily_lines([f"{index},{'<0.1' if index % 3 else index}" for index in range(30)], "date,y,x")
    assert '"<0.1" (line 3)' in get_load_error(lines, target="y", past="x")
    dataset = load_content(lines, target="y", past="x", missing_values="<0.1")
    assert get_column_values(dataset, 1)[:4] == [0, None, None, 3]


def test_load_reads_labels_that_include_number_as_categories():
    lines = make_daily_lines([f"1,{label}" for label in "0000a000b00a"], "date,y,x")
    assert load_content(lines, target="y", past="x").columns[1].categories == ("0", "a", "b")


def test_missing_values_apply_to_all_columns_or_by_column():
    lines = make_daily_lines(["1,-200", "-200.0,2", "3,3"], "date,y,x")
    assert get_column_values(load_content(lines, target="y", past="x", missing_values=-200)) == [1, None, 3]
    by_column_dataset = load_content(lines, target="y", past="x", missing_values={"x": -200})
    assert (get_column_values(by_column_dataset), get_column_values(by_column_dataset, 1)) == (
        [1, -200, 3],
        [None, 2, 3],
    )
