"""Detection of the encoding, delimiter and header, and the `dataset:` keys that override it."""

from pathlib import Path

import pandas as pd
import pytest

from forecast_cli.config.yaml_io import parse_yaml
from forecast_cli.io.text_detection import detect_delimiter
from forecast_cli.loaders.file_loader import FileLoader
from tests.data.support import (
    get_column_values,
    get_load_error,
    get_warnings,
    load_content,
    make_daily_lines,
    make_dates,
    make_workbook,
    write_file,
)
from tests.support import run_cli, run_train

CSV_TEXT = "date,y\n2024-01-01,1\n2024-01-02,2\n2024-01-03,4\n"
# Detection takes the second row for the header, since it has more distinct names than the first.
TWO_HEADER_ROWS = [["date", "y", "y"], ["day", "kg", "EUR"], *([str(day), day.day, 7] for day in make_dates(3))]
TWO_HEADER_LINES = [",".join(map(str, row)) for row in TWO_HEADER_ROWS]
PARQUET_BYTES = pd.DataFrame({"date": ["2024-01-04", "2024-01-05"], "y": [5, 6]}).to_parquet()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y\n1.5\n2.5\n", ","),
        ("date;y\n2024-01-01;1,5\n2024-01-02;2,5\n", ";"),
        ("2024-01-01;1,5\n2024-01-02;2,5\n", ";"),
        ("Sales, by day\nExported: today\n\ndate;y\n2024-01-01;1,5\n2024-01-02;2,5\n\nSource: a survey\n", ";"),
        ("date,tags,y\n2024-01-01,a;b|c,1\n2024-01-02,d;e|f,2\n", ","),
        ('date\tnote\n2024-01-01\t"a,b"\n2024-01-02\t"c,\nd"\n', "\t"),
        ("id|v1|v2|v3\ra|1\rb|1|2|3\rc|1|2\r", "|"),
        ('""\t' * 5000 + '""\n', "\t"),
    ],
    ids=["one column", "decimal comma", "no header", "title", "tags", "quotes", "ragged", "empty quoted cells"],
)
def test_detect_delimiter_finds_delimiter(text, expected):
    assert detect_delimiter(text) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("name", ["€", "µg/m³", "Größe"])
def test_load_detects_encoding_from_few_characters(encoding, name):
    assert load_content(CSV_TEXT.replace("y", name).encode(encoding)).get_column_names("target") == [name]


@pytest.mark.parametrize(
    ("name", "file_encoding", "encoding"),
    [
        ("цена", "cp1251", "cp1251"),
        ("売上", "shift_jis", "Shift-JIS"),
        ("y", "utf-16-le", "utf-16-le"),
        ("é", "utf-8-sig", "utf-8"),
    ],
)
def test_encoding_key_overrides_detection(name, file_encoding, encoding):
    content = CSV_TEXT.replace("y", name).encode(file_encoding)
    dataset = load_content(content, time="date", target=name, encoding=encoding)
    assert (get_column_values(dataset), dataset.repairs) == ([1, 2, 4], ())


@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
def test_encoding_key_reports_line_of_undecodable_byte(line_ending):
    content = CSV_TEXT.replace(",2", ",2°").replace("\n", line_ending).encode("cp1252")
    assert "dataset.encoding=utf-8: byte 0xb0 on line 3" in get_load_error(content, encoding="utf-8")


@pytest.mark.parametrize(
    ("character", "delimiter"), [(" ", " "), (":", ":"), ("\t", "tab"), ("\t", "\\t"), ("\t", "\t")]
)
def test_delimiter_key_overrides_detection(character, delimiter):
    assert get_column_values(load_content(CSV_TEXT.replace(",", character), delimiter=delimiter)) == [1, 2, 4]


def test_delimiter_key_reads_single_column_with_decimal_commas():
    lines = ["y", "1,5", "2,5", "4"]
    assert "dataset.delimiter" in get_load_error(lines)
    assert get_column_values(load_content(lines, delimiter=";")) == [1.5, 2.5, 4]


@pytest.mark.parametrize("content", [TWO_HEADER_LINES, make_workbook(data=TWO_HEADER_ROWS)], ids=["text", "workbook"])
def test_header_row_key_overrides_detection(content):
    assert "dataset.header_row" in get_load_error(content, target="y")
    dataset = load_content(content, target="y", header_row=1)
    assert get_column_values(dataset) == [1, 2, 3] and '"day kg EUR"' in get_warnings(dataset)


def test_header_row_key_accepts_numeric_name():
    assert get_column_values(load_content(["2024", "5", "6"], header_row=1)) == [5, 6]


def test_header_row_key_skips_long_preamble_and_keeps_line_numbers():
    preamble = ['<export "unclosed>', *(f"setting {index};{index};on" for index in range(299))]
    assert get_column_values(load_content([*preamble, *make_daily_lines([1, 2])], header_row=301)) == [1, 2]
    assert '"x" (line 303)' in get_load_error([*preamble, *make_daily_lines([1, "x"])], target="y", header_row=301)
    workbook = make_workbook(data=[["a", "b"], [1, 2], ["date", "y"], ["2024-01-01", 1], ["2024-01-02", "x"]])
    assert '"x" (row 5)' in get_load_error(workbook, target="y", header_row=3)


@pytest.mark.parametrize(
    ("content", "header_row", "expected"),
    [
        (CSV_TEXT, 5, "data.csv has only 4 lines"),
        (CSV_TEXT, 10**30, "data.csv has only 4 lines"),
        ("Title\n\n" + CSV_TEXT, 2, "that line of data.csv is blank"),
        (make_workbook(data=TWO_HEADER_ROWS), 6, 'sheet "data" of data.csv has only 5 rows'),
        (make_workbook(data=[[], *TWO_HEADER_ROWS]), 1, 'that row of sheet "data" of data.csv is blank'),
    ],
    ids=["after end", "huge", "blank line", "after end of sheet", "blank row"],
)
def test_header_row_key_rejects_absent_or_blank_row(content, header_row, expected):
    assert f"dataset.header_row is {header_row}, but {expected}" in get_load_error(content, header_row=header_row)


@pytest.mark.parametrize(
    ("content", "key", "value"),
    [
        (PARQUET_BYTES, "encoding", "utf-8"),
        (PARQUET_BYTES, "delimiter", ";"),
        (PARQUET_BYTES, "header_row", 1),
        (make_workbook(data=TWO_HEADER_ROWS), "encoding", "utf-8"),
        (make_workbook(data=TWO_HEADER_ROWS), "delimiter", ";"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_load_ignores_key_that_does_not_apply_to_format(content, key, value):
    """A run that was trained on a text file can be refitted on a Parquet file or a workbook."""
    assert get_column_values(load_content(content, **{key: value})) == get_column_values(load_content(content))


def test_keys_are_ignored_for_other_formats_beside_text_file():
    paths = [write_file(CSV_TEXT.replace(",", ":")), write_file(PARQUET_BYTES, "new.parquet")]
    dataset, options = FileLoader(path=paths, delimiter=":", encoding="ascii", header_row=1).load()
    assert get_column_values(dataset) == [1, 2, 4, 5, 6]
    assert get_column_values(options.load_with_schema(paths[1], dataset.columns, dataset.timeline)) == [5, 6]


@pytest.mark.parametrize(
    ("content", "options", "key"),
    [
        (CSV_TEXT.replace(",", ":"), {}, "delimiter"),
        (CSV_TEXT.replace(",", ":"), {"target": "y"}, "delimiter"),
        (CSV_TEXT.replace("y", "цена").encode("cp1251"), {"target": "цена"}, "encoding"),
        (CSV_TEXT.encode("utf-16-le"), {}, "encoding"),
        ("<export>\n" + CSV_TEXT, {}, "header_row"),
    ],
    ids=["no numeric column", "unknown column", "code page", "no byte-order mark", "markup title"],
)
def test_error_after_wrong_detection_names_key(content, options, key):
    assert f"dataset.{key}" in get_load_error(content, **options)


@pytest.mark.usefixtures("no_plots")
def test_init_and_predict_use_keys():
    def write_export(name, value_count):
        lines = make_daily_lines([f"{100 + index},{index % 2}" for index in range(value_count)], "date,цена,promo")
        write_file("\n".join(["<export>", *lines]).replace(",", ":").encode("cp1251"), name)

    write_export("training.txt", 60)
    write_export("new.txt", 62)
    write_file("date:promo:примечание\n2024-03-03:1:да\n".encode("cp1251"), "future.txt")
    overrides = ["dataset.encoding=cp1251", 'dataset.delimiter=":"', "dataset.header_row=2", "dataset.future=promo"]
    arguments = [argument for text in (*overrides, "model.builder=naive") for argument in ("--set", text)]
    run_cli("init", "training.txt", "--target", "цена", "--horizon", 1, "--output", "config.yaml", *arguments)
    section = parse_yaml(Path("config.yaml").read_bytes(), "config.yaml")[0]["dataset"]
    assert (section["encoding"], section["delimiter"], section["header_row"]) == ("cp1251", ":", 2)
    output = run_cli("predict", run_train("config.yaml"), "--data", "new.txt", "--future", "future.txt").stdout
    assert "2024-03-03,1,цена,161," in output
