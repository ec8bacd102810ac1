"""What every builder must do. Registering a builder enrols it here."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forecast_cli.errors import InputError
from forecast_cli.forecaster import ForecastBatch
from forecast_cli.models.registry import get_builder_class
from forecast_cli.monitor import Monitor
from forecast_cli.runs.saved_model import ModelRecord, SavedModel
from forecast_cli.workflows.fitting import fit_and_score
from tests.models.small_models import SMALL_MODELS
from tests.support import PANEL_COLUMNS, fit_model, make_panel_frame, make_table_frame, prepare_data

MODELS = SMALL_MODELS | {"median": {"builder": "median"}}
SPLIT = {"validation": 30, "test": 20}
pytestmark = [pytest.mark.parametrize("name", MODELS), pytest.mark.usefixtures("median_builder")]


def make_frame_with_gaps():
    frame = make_panel_frame(120)
    frame.loc[[10, 11, 60, 85, 110, 150], "y"] = np.nan
    frame.loc[[0, 40, 41], "visits"] = [np.nan, np.inf, np.nan]
    return frame


@cache
def fit_builder(name):
    """Return the prepared data, the fit's result, and the predictor as loaded from its serialized record."""
    prepared = prepare_data(make_frame_with_gaps(), MODELS[name], PANEL_COLUMNS, split=SPLIT)
    result = fit_and_score(prepared, Monitor(), None)
    record = ModelRecord.model_validate_json(result.model.record.model_dump_json())
    return prepared, result, SavedModel(record, result.model.state).load_predictor(trust_code=False)


def test_fit_is_independent_of_test_rows(name):
    """This also tests that one seed gives one result."""
    frame = make_frame_with_gaps()
    frame.loc[frame.date > frame.date.iloc[99], ["y", "visits"]] = 1e6
    first, second = fit_builder(name)[1], fit_model(frame, MODELS[name], PANEL_COLUMNS, split=SPLIT)
    assert first.model.record == second.model.record
    assert first.compute_metrics().to_json()["validation"] == second.compute_metrics().to_json()["validation"]
    assert first.compute_metrics().to_json()["test"] != second.compute_metrics().to_json()["test"]
    for key, value in first.model.state.items():
        if not key.startswith("tail/"):
            np.testing.assert_array_equal(value, second.model.state[key], err_msg=key)


@settings(max_examples=4)
@given(st.integers(0, 35), st.floats(-1e4, 1e4))
def test_forecast_is_independent_of_rows_after_origin(name, window_index, later_value):
    prepared, _, predictor = fit_builder(name)
    window, dataset = prepared.build_test_windows()[window_index : window_index + 1], prepared.data_split.dataset
    is_observed_column = [column.role in ("target", "past") for column in dataset.columns]
    forecasts = []
    for value in (later_value, later_value + 500):
        values = dataset.values.copy()
        values[window.origins[0], is_observed_column] = np.nan  # Backward filling would read the next row here.
        values[window.origins[0] + 1 :, is_observed_column] = value
        encoded = predictor.preprocessor.encode(replace(dataset, values=values))
        forecasts.append(predictor.predict_batch(replace(window, base_encoded=encoded)))
    np.testing.assert_array_equal(forecasts[0].point, forecasts[1].point)
    np.testing.assert_array_equal(forecasts[0].intervals["95"], forecasts[1].intervals["95"])


def test_forecast_is_independent_of_batching(name):
    prepared, _, predictor = fit_builder(name)
    windows = prepared.build_test_windows()
    batched = ForecastBatch.concatenate(predictor.predict_batch(batch).batch for batch in windows.iter_batches(1, 7))
    whole = predictor.predict_batch(windows).batch
    np.testing.assert_allclose(batched.point, whole.point, rtol=1e-5)
    np.testing.assert_allclose(batched.quantiles[0.9], whole.quantiles[0.9], rtol=1e-5)


def test_loaded_predictor_reproduces_scores_despite_gaps(name):
    prepared, result, predictor = fit_builder(name)
    windows = prepared.build_test_windows()
    point = predictor.predict_batch(windows).point
    expected_mae = result.compute_metrics().to_json()["test"]["model"]["mae"]
    assert np.isfinite(point).all()
    assert np.nanmean(np.abs(point - windows.gather_actuals())) == pytest.approx(expected_mae)


def test_covariates_are_used_or_reported_as_ignored(name):
    prepared, _, predictor = fit_builder(name)
    if not get_builder_class(name).capabilities.uses_covariates:
        assert "does not use visits, promo, region" in " ".join(prepared.iter_warnings())
        return
    windows = prepared.build_test_windows()
    encoded, original = windows.base_encoded, predictor.predict_batch(windows).point
    past_shift, future_shift = 2 * np.eye(3, dtype=np.float32)[1:]
    changes = [{"dynamic_features": encoded.dynamic_features + future_shift}]
    if name not in ("trees", "auto"):  # These may drop the covariates that carry no signal.
        changes.append({"dynamic_features": encoded.dynamic_features + past_shift})
        changes.append({"static_features": encoded.static_features[::-1]})
    for change in changes:
        changed = replace(windows, base_encoded=replace(encoded, **change))
        assert not np.allclose(predictor.predict_batch(changed).point, original)


def test_table_is_fitted_or_rejected_as_declared(name):
    table_options = {"layers": {"layers": [{"Dense": {"units": 3}}]}, "ensemble": {"members": ["mean", "linear"]}}
    model = MODELS[name] | table_options.get(name, {})
    if get_builder_class(name).capabilities.supports_tables:
        assert (
            fit_model(make_table_frame(), model, {"layout": "table"}).compute_metrics().to_json()["test"]["windows"]
            == 18
        )
    else:
        with pytest.raises(InputError, match=f"model.builder={name} requires time-series data(.|\n)*linear.*dense"):
            prepare_data(make_table_frame(), model, {"layout": "table"})
