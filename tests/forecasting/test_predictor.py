"""`Predictor.predict`, and its independence of how series are sharded or selected."""

import os
import random
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info

import forecast_cli as forecast
from forecast_cli.data.shards import iter_series_shards
from forecast_cli.errors import InputError
from forecast_cli.forecaster import ForecastBatch
from tests.support import fit_and_load_predictor, make_config, make_daily_frame, prepare_data

COLUMNS = {"series": "id", "past": "x"}


def make_series(series_id, row_count, level):
    generator = np.random.default_rng([row_count, level])
    return make_daily_frame(
        level * generator.uniform(1, 2, row_count), id=series_id, x=generator.normal(size=row_count)
    )


def make_training_frame():
    return pd.concat([make_series("a", 90, 1), make_series("b", 90, 1000), make_series("c", 80, 30)])


@cache
def get_predictor_and_new_data():
    """The new data has two known series, then new ones: ordinary, all zero, without a covariate, and too short."""
    _, predictor = fit_and_load_predictor(make_training_frame(), "linear", COLUMNS)
    frames = [
        make_series("a", 95, 1),
        make_series("b", 60, 1000),
        make_series("n1", 30, 10**6),
        make_series("n2", 30, 0),
    ]
    frames += [make_series("n3", 30, 5).assign(x=np.nan), make_series("n4", 3, 2)]
    return predictor, prepare_data(pd.concat(frames), "naive", COLUMNS).data_split.dataset


def concatenate_forecasts(prediction):
    batch = ForecastBatch.concatenate(forecast.batch for forecast in prediction.forecasts)
    return np.stack([batch.point, *batch.quantiles.values()], axis=1)


def test_predict_forecasts_steps_after_last_row():
    _, predictor = fit_and_load_predictor(make_daily_frame(range(60)), "drift")
    prediction = predictor.predict(predictor.history)
    [forecast] = prediction.forecasts
    assert forecast.point.ravel() == pytest.approx([60, 61, 62])
    assert (sorted(forecast.batch.quantiles), prediction.warnings) == ([0.025, 0.1, 0.9, 0.975], [])


def test_predict_returns_warnings_with_result():
    predictor, dataset = get_predictor_and_new_data()
    short, new = predictor.predict(dataset).warnings
    assert 'reads 14 rows, but series "n4" has 3' in short
    assert 'series "n1", "n2", "n3", "n4"' in new
    with pytest.raises(InputError, match="Give it more history"):
        predictor.predict(dataset.select_series(np.array([5])))


@given(st.sets(st.integers(1, 5)))
def test_prediction_is_independent_of_sharding(shard_starts):
    predictor, dataset = get_predictor_and_new_data()
    shards = (dataset.select_series(indices) for indices in np.split(np.arange(6), sorted(shard_starts)))
    sharded, whole = predictor.predict(shards), predictor.predict(dataset)
    np.testing.assert_allclose(concatenate_forecasts(sharded), concatenate_forecasts(whole), rtol=1e-9)
    assert sharded.warnings == whole.warnings


@given(st.sets(st.integers(0, 4), min_size=1))
def test_prediction_is_independent_of_other_series(selected):
    predictor, dataset = get_predictor_and_new_data()
    indices = np.array(sorted(selected))
    expected = concatenate_forecasts(predictor.predict(dataset))[indices]
    np.testing.assert_allclose(
        concatenate_forecasts(predictor.predict(dataset.select_series(indices))), expected, rtol=1e-9
    )


@pytest.mark.usefixtures("no_plots")
def test_run_outputs_are_independent_of_shard_size(monkeypatch):
    frame = make_training_frame().assign(plan=lambda rows: rows.x.round())
    run = forecast.train(make_config("linear", COLUMNS | {"future": "plan"}), frame)

    def compute_outputs():
        scores = pd.json_normalize(run.evaluate())
        return scores, run.forecasts(), run.predict(origin="2024-03-10")

    expected_outputs = compute_outputs()
    monkeypatch.setattr("forecast_cli.data.shards.VALUES_PER_SHARD", 1)
    assert len(list(iter_series_shards(prepare_data(frame, "naive", COLUMNS).data_split.dataset))) == 3
    for actual, expected in zip(compute_outputs(), expected_outputs, strict=True):
        pd.testing.assert_frame_equal(actual, expected, rtol=1e-9)


def test_predict_changes_no_process_state(monkeypatch):
    monkeypatch.setattr("forecast_cli.forecasting.predictor.POINTS_PER_BATCH", 1)  # So that threads are used.
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    predictor, dataset = get_predictor_and_new_data()

    def get_process_state():
        thread_limits = [pool["num_threads"] for pool in threadpool_info()]
        streams = [os.fstat(descriptor).st_ino for descriptor in (1, 2)]
        return random.getstate(), np.random.get_state()[1].tolist(), thread_limits, streams, dict(os.environ)

    expected = get_process_state()
    assert len(predictor.predict(dataset).forecasts) == 6
    assert get_process_state() == expected
