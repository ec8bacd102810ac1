"""The warnings and errors of preparing data for a model."""

import numpy as np
import pandas as pd
import pytest

from forecast_cli.errors import InputError
from tests.support import make_daily_frame, make_seasonal_frame, prepare_data


def test_warning_names_short_series_with_row_counts():
    frame = pd.concat([make_seasonal_frame(30).assign(id="A"), make_daily_frame([1, 2, 3], id="B")])
    warnings = " ".join(
        prepare_data(frame, "linear", {"series": "id"}, window={"lookback": 5, "horizon": 2}).iter_warnings()
    )
    assert 'needs 7 training rows: series "B" (3 rows' in warnings


def test_prepare_rejects_lookback_longer_than_every_series():
    with pytest.raises(InputError, match="needs 403 training rows, but the data has 140"):
        prepare_data(
            make_seasonal_frame(),
            "linear",
            window={"lookback": 400, "horizon": 3},
            split={"validation": 30, "test": 30},
        )


def test_absent_zero_fills_missing_rows():
    log = pd.concat([make_daily_frame([1, 2, 3, 4, 5], id="a").drop(2), make_daily_frame([7, np.nan, 9], id="b")])
    dataset = prepare_data(log, "naive", {"series": "id", "absent": "zero"}).data_split.dataset
    np.testing.assert_array_equal(dataset.values.ravel(), [1, 2, 0, 4, 5, 7, np.nan, 9, 0, 0])
    assert "dataset.absent: zero" in " ".join(prepare_data(log, "naive", {"series": "id"}).data_split.dataset.repairs)
