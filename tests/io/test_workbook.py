"""Excel workbooks."""

import io
from datetime import datetime

import openpyxl
import pytest

from tests.data.support import (
    get_column_values,
    get_load_error,
    get_row_times,
    get_warnings,
    load_content,
    make_daily_lines,
    make_dates,
    make_workbook,
)

SHEET_ROWS = [["date", "y"], *zip(make_dates(3), [1.5, 2.5, 4], strict=True)]


def test_sheet_key_selects_sheet():
    workbook = make_workbook(old=SHEET_ROWS, new=[SHEET_ROWS[0], *zip(make_dates(3), [7, 8, 9], strict=True)])
    assert "dataset.sheet" in get_warnings(load_content(workbook))
    assert get_column_values(load_content(workbook, sheet="New")) == [7, 8, 9]
    assert 'Did you mean "new"' in get_load_error(workbook, sheet="nev")


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_load_reads_hidden_sheet_only_by_name(state):
    def hide_sheet(content):
        workbook, buffer = openpyxl.load_workbook(io.BytesIO(content)), io.BytesIO()
        workbook["old"].sheet_state = state
        workbook.save(buffer)
        return buffer.getvalue()

    workbook = hide_sheet(
        make_workbook(old=SHEET_ROWS, new=[SHEET_ROWS[0], *zip(make_dates(3), [7, 8, 9], strict=True)])
    )
    assert get_column_values(load_content(workbook)) == [7, 8, 9]
    assert get_column_values(load_content(workbook, sheet="old")) == [1.5, 2.5, 4]
    assert "dataset.sheet: old" in get_load_error(hide_sheet(make_workbook(old=SHEET_ROWS, notes=[["Read me"]])))


@pytest.mark.parametrize("error", ["#DIV/0!", "#REF!", "#VALUE!"])
def test_load_reads_error_cells_like_csv_text(error):
    def make_value_workbook(values):
        return make_workbook(a=[SHEET_ROWS[0], *zip(make_dates(len(values)), values, strict=True)])

    few_errors, many_errors = ([error if row % period == 1 else row for row in range(40)] for period in (40, 4))
    assert get_column_values(load_content(make_value_workbook(few_errors))) == get_column_values(
        load_content(make_daily_lines(few_errors))
    )
    assert error in get_warnings(load_content(make_value_workbook(few_errors)))
    for content in (make_value_workbook(many_errors), make_daily_lines(many_errors)):
        assert f'10 cells of "y": "{error}"' in get_load_error(content)
    assert get_column_values(load_content(make_value_workbook([1, "#N/A", 3]))) == [1, None, 3]


def test_decimal_comma_of_text_cells_does_not_affect_numeric_cells():
    assert get_column_values(
        load_content(make_workbook(a=[SHEET_ROWS[0], *zip(make_dates(3), [1.234, "2,5", 3], strict=True)]))
    ) == [1.234, 2.5, 3]


def test_load_rounds_spreadsheet_times_to_seconds():
    times = [datetime(2024, 1, 1, 0, 59, 59, 999_000), datetime(2024, 1, 1, 2)]
    dataset = load_content(make_workbook(a=[SHEET_ROWS[0], *zip(times, [1, 2], strict=True)]))
    assert get_row_times(dataset)[0] == "2024-01-01T01:00:00"


def test_load_rejects_sheet_with_distant_cell():
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    workbook.active["A1"], workbook.active["XFD9000"] = "date", 1
    workbook.save(buffer)
    assert "XFD" in get_load_error(buffer.getvalue())
