"""File formats, compression, and delimited text with titles and footers."""

import bz2
import gzip
import io
import zipfile

import pandas as pd
import pytest

from forecast_cli.errors import InputError
from forecast_cli.io import limits
from forecast_cli.loaders.file_loader import FileLoader
from tests.data.support import (
    get_column_values,
    get_load_error,
    get_row_times,
    load_content,
    make_daily_lines,
    make_dates,
    make_workbook,
)

DATA_LINES = ["2024-01-01,1.5", "2024-01-02,2.5", "2024-01-03,4"]
CSV_TEXT = "\n".join(["date,y", *DATA_LINES, ""])


def make_zip(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


SHEET_ROWS = [["date", "y"], *zip(make_dates(3), [1.5, 2.5, 4], strict=True)]
FILE_VARIANTS = {
    "windows": CSV_TEXT.replace("\n", "\r\n"),
    "old mac": CSV_TEXT.replace("\n", "\r"),
    "no last line end": CSV_TEXT.strip(),
    "tabs": CSV_TEXT.replace(",", "\t"),
    "decimal commas": CSV_TEXT.replace(",", ";").replace(".", ","),
    "spaces": CSV_TEXT.replace(",", " , "),
    "capitals": CSV_TEXT.upper(),
    "byte-order mark": CSV_TEXT.encode("utf-8-sig"),
    "utf-16": CSV_TEXT.encode("utf-16"),
    "separator hint": "sep=;\n" + CSV_TEXT.replace(",", ";"),
    "title": "Sales report\n\n" + CSV_TEXT,
    "details": "Exported by,Ann\nExported on,2024-05-01\n" + CSV_TEXT,
    "dated details": "Exported on,2024-05-01\n" + CSV_TEXT,
    "a table above": "lat,lon,zone\n52.5,13.4,GMT\n\n" + CSV_TEXT,
    "units": ["date,y", ",kg", *DATA_LINES],
    "blank rows and columns": [",date,y,", ",,,", *(f",{row}," for row in DATA_LINES), "", "  ", ",,,"],
    "blank row inside": ["date,y", DATA_LINES[0], "", *DATA_LINES[1:]],
    "total": CSV_TEXT + "Total,8\n",
    "footer": CSV_TEXT + "\nSource: a survey, 2024, table 3\n",
    "row names from R": ["date,y", *(f'"{number}",{row}' for number, row in enumerate(DATA_LINES, 1))],
    "newest first": ["date,y", *reversed(DATA_LINES)],
    "gzip": gzip.compress(CSV_TEXT.encode(), mtime=0),
    "bzip2 at level 1": bz2.compress(CSV_TEXT.encode(), 1),
    "zip": make_zip(data=CSV_TEXT, README="Hello"),
    "excel": make_workbook(notes=[["Read me"]], data=[["Title"], [], *SHEET_ROWS]),
    "parquet": pd.DataFrame(SHEET_ROWS[1:], columns=SHEET_ROWS[0]).to_parquet(),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_load_supports_file_variants(variant):
    dataset = load_content(FILE_VARIANTS[variant], target="y")
    assert get_column_values(dataset) == [1.5, 2.5, 4]
    assert get_row_times(dataset) == ["2024-01-01", "2024-01-02", "2024-01-03"]


def test_load_keeps_first_row_of_file_without_header():
    assert get_column_values(load_content(DATA_LINES)) == [1.5, 2.5, 4]
    assert get_column_values(load_content(["3", "1", "", "4"])) == [3, 1, None, 4]


def test_load_detects_header_with_unnamed_index():
    assert get_column_values(load_content([",0", *DATA_LINES])) == [1.5, 2.5, 4]


def test_load_detects_cp1252():
    assert load_content(CSV_TEXT.replace("y", "T (°C)").encode("cp1252")).get_column_names("target") == ["T (°C)"]


def test_load_pads_short_rows():
    assert get_column_values(
        load_content(make_daily_lines(["1,5", "2", "3,6"], "date,y,x"), target="y", past="x"), 1
    ) == [5, None, 6]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("date,y\n", "no rows"),
        ("<!DOCTYPE html>\n<p>Sign in</p>", "Expected CSV"),
        (bytes(range(256)) * 9, "Expected CSV"),
        (gzip.compress(CSV_TEXT.encode(), mtime=0)[:-9], "Cannot read"),
        (b"PAR1 and no more", "Cannot read"),
        (make_zip(a=CSV_TEXT, b=CSV_TEXT), "2 data files"),
        (make_daily_lines(["1", "2,5", "3"]), "(line 3)"),
        (make_daily_lines(["1", '"2', "3", "4", "5"]), "line 3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_load_reports_why_file_is_unreadable(content, cause):
    assert cause in get_load_error(content)


def test_load_names_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv"):
        FileLoader(path=tmp_path / "absent.csv").load()


@pytest.mark.parametrize("compress", [lambda text: gzip.compress(text.encode()), lambda text: make_zip(a=text)])
def test_load_limits_uncompressed_size(monkeypatch, compress):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10_000)
    assert "uncompressed" in get_load_error(compress(CSV_TEXT * 1000))


def test_line_numbers_include_titles_blank_rows_and_multiline_cells():
    lines = ["Title", "date,y,note", '2024-01-01,1,"two', 'lines"', "", "2024-01-02,oops,", "2024-01-03,3,"]
    assert '"oops" (line 6)' in get_load_error(lines, target="y")
