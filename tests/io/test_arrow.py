"""Conversions between Arrow and NumPy, compared with pyarrow's converters that import pandas."""

import numpy as np
import pyarrow as pa
import pytest

from forecast_cli.io import arrow


@pytest.mark.parametrize("dtype", [bool, np.int32, np.int64, np.float64])
@pytest.mark.parametrize("row_count", [0, 11])
def test_numpy_conversions_match_pyarrow(dtype, row_count):
    values = (np.arange(2 * row_count) % 3).astype(dtype)[::2]
    is_null = np.arange(row_count) % 4 == 1
    assert arrow.from_numpy(values).equals(pa.array(values))
    array = arrow.from_numpy(values, is_null)
    assert array.equals(pa.array(values, mask=is_null))
    chunks = pa.chunked_array([array[:3], array[3:]])
    np.testing.assert_array_equal(arrow.to_numpy(chunks, null_value=1), np.where(is_null, 1, values))


def test_round_trip_does_not_copy_numbers():
    values = np.arange(5.0)
    assert np.shares_memory(arrow.to_numpy(pa.chunked_array([arrow.from_numpy(values)])), values)


def test_from_strings_converts_empty_string_to_null_by_default():
    assert arrow.from_strings(["é", ""]).to_pylist() == ["é", None]
    assert arrow.from_strings(np.array(["é", ""]), empty_is_null=False).to_pylist() == ["é", ""]
