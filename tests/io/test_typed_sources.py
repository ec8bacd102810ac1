"""DataFrames, and the Parquet files that pandas writes from them."""

import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from forecast_cli.loaders.file_loader import FileLoader
from tests.data.support import get_column_values, get_row_times, load_frame, make_dates

DATES = ["2024-01-01", "2024-01-02", "2024-01-03"]


def load_parquet(frame, **options):
    frame.to_parquet("data.parquet")
    return FileLoader(path="data.parquet", **options).load().dataset


def load_csv(frame, **options):
    frame.to_csv("data.csv")
    return FileLoader(path="data.csv", **options).load().dataset


UUIDS = [uuid.UUID(int=2**127 + number) for number in range(3)]
UNUSUAL_COLUMNS = {
    "interval categories": pd.cut([1, 5, 9], 3),
    "intervals": pd.interval_range(0, 3),
    "sparse": pd.arrays.SparseArray([0, 0, 1.5]),
    "binary": [b"\xff\x00", b"\xfe", None],
    "uuid": UUIDS,
    "complex": [1j, 2j, 3j],
    "durations": pd.to_timedelta([1, 2, 3], "D"),
    "lists": [[1], [2, 3], []],
    "dicts": [{"a": 1}, {"a": 2}, None],
    "period categories": pd.Categorical(pd.period_range("2024-01", periods=3, freq="M")),
    "empty categories": pd.Categorical([None] * 3),
    "half floats": np.ones(3, np.float16),
    "arrow binary": pd.array([b"\xff", b"a", None], dtype="binary[pyarrow]"),
}


@pytest.mark.parametrize("load_source", [load_frame, load_parquet, load_csv])
def test_unnamed_row_index_is_never_input(load_source):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["x", "y"])
    shuffled_frame = frame.sort_values("y", ignore_index=True).sample(frac=0.9, random_state=0)
    assert load_source(shuffled_frame, layout="table", target="y").get_column_names("static") == ["x"]
    assert load_source(shuffled_frame, time=[], target="y", past="all").get_column_names("past") == ["x"]


@pytest.mark.parametrize("load_source", [load_frame, load_parquet])
@pytest.mark.parametrize(
    "index",
    [
        pd.Index(make_dates(3)),
        pd.Index(DATES),
        pd.Index([20240101, 20240102, 20240103]),
        pd.DatetimeIndex(DATES),
        pd.PeriodIndex(DATES, freq="D"),
        pd.Index(make_dates(3), dtype="date32[pyarrow]"),
    ],
    ids=lambda index: str(index.dtype),
)
def test_unnamed_date_index_is_used_as_time(load_source, index):
    dataset = load_source(pd.DataFrame({"y": [1.5, 2.5, 4]}, index)[::-1])
    assert (get_row_times(dataset), get_column_values(dataset)) == (DATES, [1.5, 2.5, 4])


def test_load_reads_named_range_index_from_parquet_metadata():
    dataset = load_parquet(pd.DataFrame({"y": [1.5, 2.5]}, pd.RangeIndex(2020, 2022, name="year")))
    assert get_row_times(dataset) == ["2020-01-01", "2021-01-01"]


@pytest.mark.parametrize("frequency", ["h", "D", "W", "M", "Q-MAR", "Y"])
def test_load_reads_parquet_periods_as_dates(frequency):
    periods = pd.period_range("2024-01-01", periods=3, freq=frequency)
    dataset = load_parquet(pd.DataFrame({"when": periods, "y": [1.5, 2.5, 4]}))
    times = dataset.timeline.to_times(dataset.get_steps(np.arange(3))).tolist()
    assert times == periods.start_time.to_pydatetime().tolist()


@pytest.mark.parametrize(("frequency", "expected"), [("M", "1974-07-01"), ("A-DEC", "2024-01-01")])
def test_parquet_periods_are_dates_before_pandas_registers_extension_type(frequency, expected):
    from forecast_cli.io.typed_sources import _convert_field

    metadata = {"ARROW:extension:name": "pandas.period", "ARROW:extension:metadata": f'{{"freq": "{frequency}"}}'}
    cells = _convert_field(pa.field("when", pa.int64(), metadata=metadata), pa.chunked_array([[54, None]]))
    assert cells.to_pylist() == [pd.Timestamp(expected), None]


@pytest.mark.parametrize("kind", UNUSUAL_COLUMNS)
def test_load_ignores_unused_column_of_any_type(kind):
    frame = pd.DataFrame({"date": DATES, "y": [1.5, 2.5, 4], "other": UNUSUAL_COLUMNS[kind]})
    assert get_column_values(load_frame(frame, target="y")) == [1.5, 2.5, 4]
    if kind not in ("interval categories", "sparse", "complex", "period categories"):  # Parquet cannot hold these.
        assert get_column_values(load_parquet(frame, target="y")) == [1.5, 2.5, 4]


def test_load_supports_sparse_interval_and_uuid_columns():
    frame = pd.DataFrame({"date": DATES, "y": UNUSUAL_COLUMNS["sparse"], "bin": UNUSUAL_COLUMNS["interval categories"]})
    assert load_frame(frame, target="y", past="bin").values.tolist() == [[0, 0], [0, 1], [1.5, 2]]
    ids = pa.array([UUIDS[0].bytes] * 3, pa.uuid())
    pq.write_table(pa.table({"date": DATES, "y": [1, 2, 3], "id": ids}), "data.parquet")
    assert FileLoader(path="data.parquet", series="id").load().dataset.series == (str(UUIDS[0]),)


def test_load_reads_frame_with_mixed_dtypes():
    frame = pd.DataFrame(
        {
            "id": pd.Categorical(["a", "a", "a"]),
            "y": pd.array([1, None, 3], dtype="Int64"),
            "flag": [True, False, True],
            "mixed": [1, "2.5", None],
        },
        index=pd.period_range("2024-01", periods=3, freq="M"),
    )
    dataset = FileLoader(series="id", target="y", past="all").load(frame=frame).dataset
    assert get_row_times(dataset) == ["2024-01-01", "2024-02-01", "2024-03-01"]
    assert [get_column_values(dataset, index) for index in range(3)] == [[1, None, 3], [1, 0, 1], [1, 2.5, None]]
