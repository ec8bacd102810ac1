"""Which rows a window reads and forecasts."""

import tracemalloc

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from forecast_cli.windows.transform import Transform
from forecast_cli.windows.window_spec import WindowSpec
from tests.support import PANEL_COLUMNS, make_daily_frame, make_panel_frame, prepare_data

UNSPLIT_AND_UNSCALED = {"split": {"validation": 0, "test": 0}, "scale": "none"}


def build_training_windows(frame, dataset=None, **window):
    return prepare_data(frame, "linear", dataset, window=window, **UNSPLIT_AND_UNSCALED).fit_windows[0].drop_padded()


def test_windows_cover_every_origin():
    windows = build_training_windows(make_daily_frame(range(1, 7)), lookback=2, horizon=1)
    assert windows.gather_past()[..., 0].tolist() == [[1, 2], [2, 3], [3, 4], [4, 5]]
    assert windows.gather_targets().ravel().tolist() == [3, 4, 5, 6]


def test_windows_do_not_cross_series():
    frame = pd.concat([make_daily_frame(range(1, 7), id="a"), make_daily_frame(range(11, 17), id="b")])
    windows = build_training_windows(frame, {"series": "id"}, lookback=2, horizon=1)
    assert windows.gather_targets().ravel().tolist() == [3, 4, 5, 6, 13, 14, 15, 16]


@given(*[st.integers(1, 5)] * 4)
def test_windows_follow_window_spec(lookback, every, lead, horizon):
    windows = build_training_windows(
        make_daily_frame(range(40)), lookback=lookback, every=every, lead=lead, horizon=horizon
    )
    origins = range((lookback - 1) * every, 40 - lead - horizon + 1)
    assert windows.gather_past()[..., 0].tolist() == [
        list(range(t - (lookback - 1) * every, t + 1, every)) for t in origins
    ]
    assert windows.gather_actuals()[..., 0].tolist() == [list(range(t + lead, t + lead + horizon)) for t in origins]


def test_lookback_duration_is_divided_by_every():
    window_spec = build_training_windows(
        make_daily_frame(range(60)), lookback="4w", every="2d", lead="1w", horizon="48h"
    ).window_spec
    assert window_spec == WindowSpec(lookback=14, every=2, lead=7, horizon=2)


def test_gaps_are_forward_filled_in_inputs_and_masked_in_targets():
    frame = make_daily_frame([1, 2, np.nan, 40, 5], x=[np.nan, 7, np.nan, np.nan, 9])
    windows = build_training_windows(frame, {"past": ["x"]}, lookback=1, horizon=2)
    assert windows.gather_past()[:, 0].tolist() == [[1, 0], [2, 7], [2, 7]]
    np.testing.assert_array_equal(windows.gather_targets()[..., 0], [[2, np.nan], [np.nan, 40], [40, 5]])


@given(st.booleans(), st.sampled_from(["none", "last", "mean"]), st.booleans())
def test_to_original_units_inverts_every_transform(log, center, rescale):
    windows = prepare_data(make_panel_frame(60), "linear", PANEL_COLUMNS).fit_windows[0]
    transformed = windows.with_transform(14, Transform(log=log, center=center, rescale=rescale))
    np.testing.assert_allclose(
        transformed.to_original_units(transformed.gather_targets()), transformed.gather_actuals(), rtol=1e-10
    )


def test_peak_memory_is_independent_of_lookback():
    frame = pd.DataFrame({"step": np.arange(100_000), "y": np.sin(np.arange(100_000))})

    def measure_peak_bytes(lookback):
        tracemalloc.start()
        windows = build_training_windows(frame, {"time": "step"}, lookback=lookback, horizon=1)
        assert sum(len(batch.gather_past()) for batch in windows.iter_batches(lookback)) == 100_000 - lookback
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak_bytes

    assert measure_peak_bytes(1000) < measure_peak_bytes(10) + 20e6  # Copied windows would take 400 MB.
