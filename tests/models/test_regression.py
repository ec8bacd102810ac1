"""The regression and tree builders."""

import numpy as np
import pandas as pd
import pytest

from forecast_cli.errors import InputError
from tests.support import (
    PANEL_COLUMNS,
    fit_model,
    fit_spec,
    make_daily_frame,
    make_panel_frame,
    make_seasonal_frame,
    prepare_data,
)


@pytest.mark.parametrize("gaps", [[], [20, 21, 50, 90]])
def test_linear_equals_least_squares_on_observed_targets(gaps):
    frame = make_seasonal_frame()
    frame.loc[gaps, "y"] = np.nan
    sections = {"window": {"lookback": 3, "horizon": 2}, "scale": "none", "transform": {"center": "none"}}
    prepared = prepare_data(frame, {"builder": "linear", "penalty": 0}, **sections)
    filled, raw = frame.y.ffill().to_numpy(), frame.y.to_numpy()
    origins = np.arange(2, 138)
    x = np.column_stack([filled[origins - 2], filled[origins - 1], filled[origins], np.ones(len(origins))])
    for step, weights in enumerate(fit_spec(prepared).forecaster.weights[0].T, start=1):
        is_observed = ~np.isnan(raw[origins + step])
        assert weights == pytest.approx(
            np.linalg.lstsq(x[is_observed], raw[origins + step][is_observed])[0], rel=1e-2, abs=1e-3
        )


def test_selected_penalty_is_larger_for_noise():
    noise = make_daily_frame(np.random.default_rng(0).normal(size=300))
    penalties = [
        fit_spec(prepare_data(frame, "linear")).spec.model.penalty for frame in (noise, make_seasonal_frame(noise=0.01))
    ]
    assert penalties[0] > 100 * penalties[1]


@pytest.mark.parametrize("channels", ["shared", "separate", "mixed"])
def test_only_mixed_channels_read_other_targets(channels):
    leader = np.random.default_rng(0).normal(size=303)
    frame = make_daily_frame(leader[:-3], z=leader[3:])
    scores = (
        fit_model(frame, {"builder": "linear", "channels": channels}, {"target": ["y", "z"]})
        .compute_metrics()
        .to_json()["test"]
    )
    assert (scores["targets"]["y"]["mae"] < 0.3) == (channels == "mixed")


@pytest.mark.parametrize("model", ["linear", "trees", "random_features"])
def test_future_covariate_is_read_at_forecast_step(model):
    assert fit_model(make_panel_frame(400), model, PANEL_COLUMNS).compute_metrics().to_json()["test"]["skill"] > 0.6


def test_forecasts_are_in_target_units():
    generator = np.random.default_rng(0)
    frame = make_daily_frame(
        1000 + generator.normal(size=200), a=generator.normal(0.01, 0.001, 200), b=generator.normal(-50, 5, 200)
    )
    assert 0.5 < fit_model(frame, "linear", {"past": "all"}).compute_metrics().to_json()["test"]["model"]["mae"] < 1.2


def test_small_constant_series_keeps_its_level_beside_large_one():
    large = make_seasonal_frame().assign(id="large", y=lambda rows: rows.y * 1e4)
    frame = pd.concat([large, make_daily_frame([5] * 200, id="flat")])
    by_series = fit_model(frame, "linear", {"series": "id"}).scores["test"].to_grouped_columns("series", "naive")
    assert by_series["mae"][0] < 0.05


def test_recursive_random_features_fit_logistic_map():
    values = [0.3]
    for _ in range(600):
        values.append(3.8 * values[-1] * (1 - values[-1]))
    model = {"builder": "random_features", "strategy": "recursive", "units": 50}
    result = fit_model(make_daily_frame(values), model, window={"lookback": 1, "lead": 2, "horizon": 4})
    assert result.compute_metrics().to_json()["test"]["model"]["mse"] < 1e-8
    with pytest.raises(InputError, match="recursive forecast reads only"):
        fit_model(make_panel_frame(), model, PANEL_COLUMNS)


def test_include_validation_refits_after_scoring_validation():
    frame = make_seasonal_frame()
    original, refitted = (fit_model(frame, "linear", train={"include_validation": flag}) for flag in (False, True))
    assert original.compute_metrics().to_json()["validation"] == refitted.compute_metrics().to_json()["validation"]
    assert original.model.record.spec == refitted.model.record.spec
    assert not np.allclose(original.model.state["model/weights"], refitted.model.state["model/weights"])
