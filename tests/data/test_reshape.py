"""The layouts `columns`, `rows` and `table`, and several files."""

from forecast_cli.loaders.file_loader import FileLoader
from tests.data.support import (
    get_column_values,
    get_load_error,
    get_row_times,
    load_content,
    make_daily_lines,
    write_file,
)


def test_columns_layout_reads_series_from_each_column():
    lines = make_daily_lines(["1,,0", "2,20,1", "3,30,0"], "date,b,a,promo")
    dataset = load_content(lines, layout="columns", future="promo")
    assert (dataset.series, dataset.first_steps.tolist()) == (("a", "b"), [1, 0])
    assert dataset.values.tolist() == [[20, 1], [30, 0], [1, 0], [2, 1], [3, 0]]
    assert load_content(lines, layout="columns", target="b").series == ("b",)


def test_columns_layout_reports_line_and_column_of_invalid_cell():
    assert '"x" (line 3, column "b")' in get_load_error(make_daily_lines(["1,1", "2,x"], "date,a,b"), layout="columns")


def test_rows_layout_continues_series_in_second_file():
    train = write_file(["V1,V2,V3,V4", "H2,1,2,NA", "H1,5,,7"], "train.csv")
    test = write_file(["V1,V2", "H1,8", "H2,3"], "test.csv")
    dataset = FileLoader(path=[train, test], layout="rows").load().dataset
    assert (dataset.series, get_column_values(dataset)) == (("H1", "H2"), [5, None, 7, 8, 1, 2, 3])


def test_rows_layout_reads_times_from_header():
    lines = ["country,region,2019,2020,2021,Total", "x,north,1,2,3,6", "y,south,,5,6,11"]
    dataset = load_content(lines, layout="rows", static="region", target="gdp")
    assert get_row_times(dataset)[3:] == ["2020-01-01", "2021-01-01"]
    assert dataset.get_column_names("target") == ["gdp"]
    assert get_column_values(dataset) == [1, 2, 3, 5, 6]
    assert get_column_values(dataset, 1) == [0, 0, 0, 1, 1]


def test_rows_layout_joins_id_columns_until_rows_are_unique():
    lines = ["state,country,1/22/20,1/23/20", ",Chad,1,2", ",Peru,3,4", "Quebec,Canada,5,6"]
    assert load_content(lines, layout="rows").series == ("/Chad", "/Peru", "Quebec/Canada")


def test_long_layout_concatenates_files_by_column_name():
    paths = [write_file(make_daily_lines([1, 2]), "a.csv"), write_file(["Y,Date", "3,2024-01-03"], "b.csv")]
    assert get_column_values(FileLoader(path=paths).load().dataset) == [1, 2, 3]


def test_table_layout_keeps_all_rows_and_assigns_groups():
    path = write_file(["shape,size,y", "b,1,3", "a,2,4", "b,1,3"])
    dataset = FileLoader(path=path, layout="table", target="y", inputs="size").load(groups=["shape"]).dataset
    assert dataset.is_table and dataset.values.tolist() == [[3, 1], [4, 2], [3, 1]]
    assert dataset.groups.tolist() == [1, 0, 1]
