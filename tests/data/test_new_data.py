"""Loading new data and future covariates with the options and schema of a trained run."""

import pandas as pd
import pytest

from forecast_cli.errors import InputError
from forecast_cli.loaders.file_loader import FileLoader
from tests.data.support import (
    assert_datasets_equal,
    get_column_values,
    get_row_times,
    make_daily_lines,
    make_dates,
    make_time_lines,
    write_file,
)

SALES_LINES = [
    "shop,date,y,price,promo",
    *(
        f"{shop},{day:%d/%m/%Y},{day.day},2.5,{'no' if day.day % 2 else 'yes'}"
        for shop in "ab"
        for day in make_dates(20)
    ),
]
ROLES = {"series": "shop", "target": "y", "past": "price", "future": "promo"}


def load_new_data(training_lines, new_data, **options):
    """Load `new_data`, lines or a DataFrame, with the schema of `training_lines`."""
    dataset, resolved_options = FileLoader(path=write_file(training_lines, "training.csv"), **options).load()
    source = new_data if isinstance(new_data, pd.DataFrame) else write_file(new_data, "new.csv")
    return resolved_options.load_with_schema(source, dataset.columns, dataset.timeline)


def load_future_file(lines):
    dataset, options = FileLoader(path=write_file(SALES_LINES), **ROLES).load()
    return options.load_future(write_file(lines, "future.csv"), dataset)


@pytest.mark.parametrize(
    ("lines", "settings"),
    [
        (SALES_LINES, ROLES | {"past": "all", "end": "2024-01-15"}),
        (["date;y", "2024-01-01;1,5", "2024-01-02;2.000"], {}),
        (make_time_lines([45292, 45293]), {}),
        (["y", "3.5", "1"], {}),
        (make_daily_lines(["1,2", "3,4"], "date,a,b"), {"layout": "columns"}),
        (["id,v1,v2", "a,1,2", "b,3,5"], {"layout": "rows"}),
        (["a,b,y", "1,u,3", "4,v,6"], {"layout": "table", "target": "y"}),
    ],
)
def test_resolved_options_reload_same_dataset(lines, settings):
    dataset, options = FileLoader(path=write_file(lines), **settings).load()
    reloaded_dataset, reloaded_options = FileLoader.model_validate_json(options.model_dump_json()).load()
    assert_datasets_equal(dataset, reloaded_dataset)
    assert reloaded_options == options
    if "end" not in settings:
        assert_datasets_equal(dataset, options.load_with_schema(options.path[0], dataset.columns, dataset.timeline))


def test_load_with_schema_reads_single_row_with_training_formats():
    new_dataset = load_new_data(
        SALES_LINES, ["promo,Price,y,date,shop", "1,3,7,01/02/2024,b"], end="2024-01-15", **ROLES
    )
    assert get_row_times(new_dataset) == ["2024-02-01"]
    assert new_dataset.first_steps.tolist() == [31]
    assert new_dataset.series == ("b",)
    assert new_dataset.values.tolist() == [[7, 3, 0]] and new_dataset.columns[2].categories == ("1",)


def test_load_with_schema_names_absent_column():
    with pytest.raises(InputError, match='no column "price"'):
        load_new_data(SALES_LINES, ["shop,date,y,cost,promo", "a,2024-02-01,1,1,no"], **ROLES)


def test_load_with_schema_rejects_text_in_numeric_column():
    with pytest.raises(InputError, match='"cheap"'):
        load_new_data(SALES_LINES, ["shop,date,y,price,promo", "a,2024-02-01,1,cheap,no"], **ROLES)


def test_load_with_schema_rejects_time_off_grid():
    with pytest.raises(InputError, match="2024-01-16"):
        load_new_data(make_time_lines(["2024-01-01", "2024-01-08"]), make_time_lines(["2024-01-16"]))


def test_load_with_schema_resamples_as_in_training():
    new_dataset = load_new_data(
        make_time_lines(make_dates(14)), make_time_lines(make_dates(24)[7:]), frequency="1w", aggregate="last"
    )
    assert (get_row_times(new_dataset), get_column_values(new_dataset)) == (["2024-01-08", "2024-01-15"], [6.5, 13.5])


def test_load_with_schema_uses_utc_offset_of_new_data():
    training_lines = make_time_lines(["2024-01-01T00:00+01:00", "2024-01-01T01:00+01:00"])
    new_dataset = load_new_data(training_lines, make_time_lines(["2024-07-01T00:00+02:00"]))
    assert get_row_times(new_dataset) == ["2024-07-01T00:00:00+02:00"]
    assert new_dataset.first_steps.tolist() == [182 * 24 - 1]


def test_load_with_schema_accepts_time_index_for_time_column():
    new_dataset = load_new_data(
        make_daily_lines([1, 2]), pd.DataFrame({"y": [5.0]}, index=pd.to_datetime(["2024-01-09"]))
    )
    assert new_dataset.first_steps.tolist() == [8]


def test_load_with_schema_accepts_table_without_target():
    new_dataset = load_new_data(["a,b,y", "1,u,3", "4,v,6"], ["b,a", "w,9", "u,1", "u,"], layout="table", target="y")
    assert get_column_values(new_dataset) == [None] * 3
    assert get_column_values(new_dataset, 1) == [9, 1, None]
    assert new_dataset.columns[2].categories == ("u", "w")


def test_load_future_matches_rows_by_series_and_time():
    dataset = load_future_file(
        ["date,shop,promo", "2024-01-21,b,yes", "2024-01-21,a,big", "2024-01-20,a,no", "2024-01-21,z,no"]
    )
    covariates = dataset.future_covariates
    assert (covariates.series.tolist(), covariates.steps.tolist()) == ([0, 1], [20, 20])
    assert (covariates.values.tolist(), dataset.columns[2].categories) == ([[2], [1]], ("no", "yes", "big"))


@pytest.mark.parametrize(("header", "absent_name"), [("date,promo", "shop"), ("date,shop", "promo")])
def test_load_future_names_absent_column(header, absent_name):
    with pytest.raises(InputError, match=f'no column "{absent_name}"'):
        load_future_file([header, "2024-01-21,a"])


def test_load_future_shares_covariates_in_columns_layout():
    dataset, options = FileLoader(
        path=write_file(make_daily_lines(["1,2,0", "3,4,1"], "date,a,b,p")), layout="columns", future="p"
    ).load()
    covariates = options.load_future(write_file(["date,p", "2024-01-03,5"], "future.csv"), dataset).future_covariates
    assert (covariates.series.tolist(), covariates.values.tolist()) == ([0, 1], [[5], [5]])
