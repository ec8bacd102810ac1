"""Temporal cutoffs and random splits."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forecast_cli.errors import InputError
from tests.support import make_daily_frame, make_table_frame, prepare_data


@pytest.mark.parametrize(
    ("validation", "test"), [(0.2, 0.1), (20, 10), ("20d", "10d"), ("2024-03-11", "2024-03-31"), ("20%", "10d")]
)
def test_split_size_notations_agree(validation, test):
    description = prepare_data(
        make_daily_frame(range(100)), split={"validation": validation, "test": test}
    ).describe_split()
    assert description["validation"] == {"rows": 20, "first": "2024-03-11", "last": "2024-03-30"}
    assert description["test"] == {"rows": 10, "first": "2024-03-31", "last": "2024-04-09"}


@pytest.mark.parametrize("lookback", [1, 30])
def test_first_scored_origin_is_last_row_of_previous_split(lookback):
    window = {"lookback": lookback, "lead": 24, "horizon": 1}
    prepared = prepare_data(make_daily_frame(range(200)), window=window, split={"validation": 40, "test": 40})
    assert prepared.fit_windows[1].origins.tolist() == list(range(119, 136))
    assert prepared.build_test_windows().origins.tolist() == list(range(159, 176))


def test_fractions_share_one_cutoff_and_row_counts_do_not():
    frame = pd.concat([make_daily_frame(range(100), id="a"), make_daily_frame(range(90), id="b")])

    def get_test_cutoffs(size):
        return prepare_data(frame, "naive", {"series": "id"}, split={"test": size}).data_split.cutoffs.test

    assert np.ptp(get_test_cutoffs(0.2)) == 0
    assert np.diff(get_test_cutoffs(10)).tolist() == [-10]


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ({"test": 2}, "gives 2 rows, but one window needs 3"),
        ({"test": 100}, "no rows for training"),
        ({"test": "2030-01-01"}, "gives 0 rows"),
        ({"validation": "2024-04-01", "test": "2024-03-01"}, "comes before"),
    ],
)
def test_split_rejects_impossible_sizes(split, message):
    with pytest.raises(InputError, match=message):
        prepare_data(make_daily_frame(range(100)), split=split)


def test_fit_windows_hold_no_test_row():
    train, validation = prepare_data(make_daily_frame(range(100)), split={"test": 10}, scale="none").fit_windows
    assert train.dataset.values.max() == validation.encoded.dynamic_features.max() == 89


@given(st.integers(0, 1000))
def test_random_split_keeps_groups_together(seed):
    frame = make_table_frame()
    labels = prepare_data(frame, "mean", {"layout": "table"}, split={"group": "street"}, seed=seed).data_split.labels
    assert pd.Series(labels).groupby(frame.street).nunique().eq(1).all()
    assert np.bincount(labels).tolist() == [80, 20, 20]
