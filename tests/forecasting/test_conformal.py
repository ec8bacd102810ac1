"""The width, coverage and bounds of calibrated intervals."""

import numpy as np
import pytest

from tests.support import fit_and_load_predictor, fit_model, get_real_data_path, make_daily_frame, make_seasonal_frame


def predict_test_split(*arguments, **sections):
    prepared, predictor = fit_and_load_predictor(*arguments, **sections)
    return predictor.predict_batch(prepared.build_test_windows())


def test_random_walk_width_grows_with_square_root_of_step():
    walk = make_daily_frame(np.random.default_rng(0).normal(size=20_000).cumsum(), start="1970-01-01")
    low, high = predict_test_split(walk, "naive", {"season": 1}, window={"horizon": 4}).intervals["80"]
    assert (high - low).mean(axis=0).ravel() == pytest.approx(2 * 1.2816 * np.sqrt([1, 2, 3, 4]), rel=0.06)


def test_interval_metrics_match_forecast_bounds():
    frame = make_seasonal_frame(300)
    frame.loc[270:290:4, "y"] = np.nan
    forecast, model = (
        predict_test_split(frame, "linear"),
        fit_model(frame, "linear").compute_metrics().to_json()["test"]["model"],
    )
    is_observed = ~np.isnan(actual := forecast.windows.gather_actuals())
    quantiles = {0.5: forecast.point}
    for level, tail in (("80", 0.1), ("95", 0.025)):
        low, high = quantiles[tail], quantiles[1 - tail] = forecast.intervals[level]
        assert model[f"coverage_{level}"] == pytest.approx(((low <= actual) & (actual <= high))[is_observed].mean())
        assert model[f"width_{level}"] == pytest.approx((high - low)[is_observed].mean())
    losses = [np.where(actual > value, level, level - 1) * (actual - value) for level, value in quantiles.items()]
    assert model["pinball"] == pytest.approx(np.nanmean(losses))


def test_coverage_holds_under_growing_variance():
    steps = np.arange(4000)
    frame = make_daily_frame(np.random.default_rng(0).normal(size=4000) * np.exp(steps / 700))
    model = fit_model(frame).compute_metrics().to_json()["test"]["model"]
    assert (model["coverage_80"], model["coverage_95"]) == pytest.approx((0.8, 0.95), abs=0.04)


@pytest.mark.parametrize("loss", ["mae", "quantile"])
def test_intervals_are_nested(loss):
    sections = {"evaluate": {"intervals": [51, 49, 50, 90]}, "train": {"epochs": 1, "loss": loss}}
    forecast = predict_test_split(make_seasonal_frame(), "dense", **sections)
    lows, highs = zip(*(forecast.intervals[level] for level in ("49", "50", "51", "90")), strict=True)
    assert (np.diff([*lows[::-1], forecast.point, *highs], axis=0) >= 0).all()


def test_level_with_too_few_errors_is_null_with_reason():
    scores = fit_model(make_seasonal_frame(), split={"validation": 12}).compute_metrics().to_json()["test"]
    assert scores["model"]["coverage_80"] > 0 and scores["model"]["coverage_95"] is None
    assert "needs 19 validation errors" in scores["undefined"]["coverage_95"]


def test_non_negative_target_has_non_negative_forecasts():
    falling = make_daily_frame(np.maximum(160 - np.arange(200), 0) + np.random.default_rng(0).poisson(0.3, 200))
    forecast = predict_test_split(falling, "drift")
    assert forecast.point.min() == forecast.intervals["95"][0].min() == 0


def test_recently_negative_target_has_no_lower_bound():
    assert predict_test_split(make_daily_frame(160 - np.arange(200)), "drift").point.min() == pytest.approx(-39)


@pytest.mark.parametrize(
    ("files", "dataset", "sections"),
    [
        (
            ["jena/jena_hourly_2009_2016.csv"],
            {"target": "T (degC)", "frequency": "1h"},
            {"window": {"lead": 24, "horizon": 1}},
        ),
        (["seattle/seattleWeather_1948-2017.csv"], {"target": "TMAX"}, {"window": {"horizon": 7}}),
        (["bike/hour.csv"], {"target": "cnt", "time": ["dteday", "hr"]}, {"window": {"lookback": 168, "horizon": 24}}),
        (
            ["m4/Hourly-train.csv", "m4/Hourly-test.csv"],
            {"layout": "rows", "series": "V1", "season": 24},
            {"window": {"horizon": 48}, "split": {"validation": 48, "test": 48}},
        ),
    ],
    ids=["jena", "seattle", "bike", "m4"],
)
def test_coverage_on_real_data_is_within_five_points(files, dataset, sections):
    paths = [str(get_real_data_path(file)) for file in files]
    model = (
        fit_model(None, "linear", dataset | {"path": paths}, **sections).compute_metrics().to_json()["test"]["model"]
    )
    assert (model["coverage_80"], model["coverage_95"]) == pytest.approx((0.8, 0.95), abs=0.05)
