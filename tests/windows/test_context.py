"""The masked, variable-length context."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forecast_cli.windows.context import gather_context
from forecast_cli.windows.inference_windows import build_inference_windows, take_last_rows, truncate_at_origin
from tests.support import make_daily_frame, prepare_data

NAN = np.nan
SECTIONS = {"split": {"validation": 0, "test": 0}, "scale": "none", "window": {"lookback": 1, "horizon": 1}}


@pytest.fixture
def prepared():
    first = make_daily_frame([1, NAN, 3, 4], id="a", x=[5, 6, NAN, 8], plan=[2, 3, 4, NAN])
    second = make_daily_frame([10, 20], id="b", x=[NAN, 9], plan=[6, 7])
    dataset = {"series": "id", "past": "x", "future": "plan"}
    return prepare_data(pd.concat([first, second]), "naive", dataset, **SECTIONS)


def test_context_masks_padding_and_gaps(prepared):
    context = gather_context(prepared.fit_windows[0], max_length=10)
    assert (context.series_ids, context.lengths.tolist()) == (("a", "a", "b"), [2, 3, 1])
    np.testing.assert_array_equal(context.targets[..., 0], [[NAN, 1, NAN], [1, NAN, 3], [NAN, NAN, 10]])
    assert context.mask[..., 0].tolist() == [[False, True, False], [True, False, True], [False, False, True]]
    np.testing.assert_array_equal(context.covariates[..., 0], [[NAN, 5, 6], [5, 6, NAN], [NAN, NAN, NAN]])
    np.testing.assert_array_equal(context.future_covariates.ravel(), [4, NAN, 7])


def test_context_at_earlier_origin_equals_scored_context(prepared):
    windows, dataset = prepared.fit_windows[0], prepared.data_split.dataset
    history = take_last_rows(truncate_at_origin(dataset, windows.steps[1], max_lead=1), row_count=1)
    inference = build_inference_windows(history, prepared.preprocessor.align_to_series(history), windows.window_spec)
    actual, expected = gather_context(inference, max_length=1), gather_context(windows[1:2], max_length=1)
    np.testing.assert_array_equal(actual.targets, expected.targets)
    np.testing.assert_array_equal(actual.covariates, expected.covariates)
    np.testing.assert_array_equal(actual.future_covariates, expected.future_covariates)


@given(st.lists(st.just(NAN) | st.integers(1, 9), max_size=12), st.integers(1, 15))
def test_context_holds_exactly_the_observed_history(middle, max_length):
    values = np.array([1, *middle, 2], dtype=float)
    windows = prepare_data(make_daily_frame(values), "naive", **SECTIONS).fit_windows[0]
    context = gather_context(windows, max_length)
    for origin, targets, length in zip(windows.origins, context.targets[..., 0], context.lengths, strict=True):
        np.testing.assert_array_equal(targets[-length:], values[: origin + 1][-max_length:])
        assert np.isnan(targets[:-length]).all()
