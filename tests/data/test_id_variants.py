"""Series ids that differ only in letter case, Unicode form or a trailing period."""

import unicodedata

import pytest

from forecast_cli.loaders.file_loader import FileLoader
from tests.data.support import get_column_values, get_warnings, load_content, make_dates, write_file

DECOMPOSED_ID = unicodedata.normalize("NFD", "Zürich")


def make_id_lines(*ids_by_day):
    """Each argument holds one id for each day."""
    rows = (
        f"{name},{day},{day.day}" for ids in ids_by_day for name, day in zip(ids, make_dates(len(ids)), strict=True)
    )
    return ["id,date,y", *rows]


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (["north", "North", "North.", "North", "NORTH"], "North"),
        ([DECOMPOSED_ID, DECOMPOSED_ID, DECOMPOSED_ID, "Zürich", "ZÜRICH"], "Zürich"),
        (["A1", "A1", "Ａ１", "a1.", "A1"], "A1"),
    ],
)
def test_load_merges_id_variants_without_shared_time(ids, expected):
    dataset = load_content(make_id_lines(ids, ["x"] * 2), series="id")
    assert (dataset.series, get_column_values(dataset)) == ((expected, "x"), [1, 2, 3, 4, 5, 1, 2])
    assert f'as "{expected}"' in get_warnings(dataset)


@pytest.mark.parametrize("ids", [("North", "north"), ("North", "North."), (DECOMPOSED_ID, "Zürich")])
def test_load_keeps_id_variants_with_shared_time_separate(ids):
    dataset = load_content(make_id_lines([ids[0]] * 3, [ids[1]]), series="id")
    assert (dataset.series, dataset.lengths.tolist(), dataset.repairs) == (ids, [3, 1], ())


def test_load_merges_variants_in_each_id_column():
    lines = ["shop,item,t,y", "North.,Tea,1,1", "North,tea,2,2", "North,tea,3,3"]
    assert load_content(lines, series=["shop", "item"]).series == ("North/tea",)


@pytest.mark.parametrize(
    ("trained_ids", "expected"), [(["North"], ("North",)), (["north", "NORTH"], ("NORTH", "north"))]
)
def test_load_with_schema_uses_ids_of_trained_run(trained_ids, expected):
    dataset, options = FileLoader(
        path=write_file(make_id_lines(*([name] * 3 for name in trained_ids))), series="id"
    ).load()
    path = write_file(make_id_lines(["north", "north", "NORTH"]), "new.csv")
    assert options.load_with_schema(path, dataset.columns, dataset.timeline, dataset.series).series == expected


def test_load_future_accepts_id_variant():
    lines = ["id,date,y,promo", "North,2024-01-01,1,0", "North,2024-01-02,2,1"]
    dataset, options = FileLoader(path=write_file(lines), series="id", target="y", future="promo").load()
    future = write_file(["id,date,promo", "NORTH,2024-01-03,7"], "future.csv")
    assert options.load_future(future, dataset).future_covariates.values.tolist() == [[7]]
