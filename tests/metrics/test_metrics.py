"""Metrics and losses against values worked out by hand."""

import numpy as np
import pandas as pd
import pytest

from forecast_cli.metrics.losses import compute_pointwise_loss
from tests.support import fit_model, get_real_data_path, make_daily_frame

ONE_STEP_AHEAD = {"window": {"lookback": 1, "horizon": 1}}


def test_metrics_match_worked_example():
    # Naive forecasts 10, 12, 9, 15 are scored against 12, 9, 15, 20. The earlier rows change by 2 a step.
    frame = make_daily_frame([2, 4, 6, 8, 10, 12, 9, 15, 20])
    result = fit_model(frame, "naive", {"season": 1}, split={"validation": 0, "test": 4}, **ONE_STEP_AHEAD)
    expected = {
        "mae": 4,
        "mse": 18.5,
        "rmse": 18.5**0.5,
        "bias": -2.5,
        "mase": 2,
        "smape": 50 * (2 / 22 + 3 / 21 + 6 / 24 + 5 / 35),
        "mape": 25 * (2 / 12 + 3 / 9 + 6 / 15 + 5 / 20),
        "wape": 100 * 16 / 56,
        "r2": 1 - 74 / 66,
        "correlation": np.corrcoef([10, 12, 9, 15], [12, 9, 15, 20])[0, 1],
        "scaled_mse": 18.5 / 8,
        "scaled_mae": 4 / 8**0.5,
    }
    model = result.compute_metrics().to_json()["test"]["model"]
    assert {name: model[name] for name in expected} == pytest.approx(expected)


def test_mase_scale_uses_all_rows_before_split():
    frame = make_daily_frame([0, 1, 2, 3, 8, 13, 15])
    metrics = (
        fit_model(frame, "naive", {"season": 1}, split={"validation": 2, "test": 1}, **ONE_STEP_AHEAD)
        .compute_metrics()
        .to_json()
    )
    assert (metrics["validation"]["model"]["mase"], metrics["test"]["model"]["mase"]) == pytest.approx((5, 2 / 2.6))


@pytest.mark.parametrize("points_per_batch", [1, 4, 8])
def test_scores_include_last_batch(points_per_batch, monkeypatch):
    monkeypatch.setattr("forecast_cli.forecasting.predictor.POINTS_PER_BATCH", points_per_batch)
    monkeypatch.setattr("forecast_cli.forecasting.predictor.MIN_POINTS_PER_WINDOW", 0)
    scores = (
        fit_model(make_daily_frame([1, 2] * 10 + [2, 2, 2, 2, 102]), split={"test": 5}, **ONE_STEP_AHEAD)
        .compute_metrics()
        .to_json()["test"]
    )
    assert (scores["windows"], scores["model"]["mae"]) == (5, pytest.approx(20))


def test_scores_exclude_imputed_values():
    frame = make_daily_frame([1, 2] * 10 + [3, np.nan, 7])
    scores = fit_model(frame, split={"test": 3}, **ONE_STEP_AHEAD).compute_metrics().to_json()["test"]
    assert (scores["windows"], scores["model"]["mae"]) == (2, pytest.approx(2.5))


def test_percentage_errors_exclude_and_count_zeros():
    scores = (
        fit_model(make_daily_frame([1, 2] * 10 + [0, 0, 4]), split={"test": 3}, **ONE_STEP_AHEAD)
        .compute_metrics()
        .to_json()["test"]
    )
    assert (scores["model"]["mape"], scores["model"]["smape"]) == pytest.approx((100, 200))
    assert (scores["left_out"]["mape"], scores["left_out"]["smape"]) == (2, 1)


def test_mape_is_null_if_target_crosses_zero():
    scores = fit_model(make_daily_frame([-1, 2, 3] * 10), **ONE_STEP_AHEAD).compute_metrics().to_json()["test"]
    assert scores["model"]["mape"] is None
    assert "crosses zero" in scores["undefined"]["mape"]


def test_mase_excludes_constant_series():
    frame = pd.concat([make_daily_frame(np.arange(40) * 3, id="rising"), make_daily_frame([0.1] * 40, id="flat")])
    scores = (
        fit_model(frame, "naive", {"series": "id", "season": 1}, **ONE_STEP_AHEAD).compute_metrics().to_json()["test"]
    )
    assert (scores["model"]["mase"], scores["left_out"]["mase"]) == (pytest.approx(1), 1)


def test_skill_weights_series_equally_across_magnitudes():
    # Drift is exact on the large series, and naive on the small one after its early jump.
    frame = pd.concat([make_daily_frame(np.arange(40) * 1e6, id="large"), make_daily_frame([0] + [1] * 39, id="small")])
    result = fit_model(
        frame, "naive", {"series": "id", "season": 1}, split={"validation": 5, "test": 5}, **ONE_STEP_AHEAD
    )
    drift_loss = np.mean([29 / row_offset for row_offset in range(34, 39)])
    assert result.compute_metrics().to_json()["test"]["skill"] == pytest.approx(1 - 1 / drift_loss)


def test_metrics_with_units_are_reported_per_target():
    frame = make_daily_frame(np.arange(40), z=np.arange(40) * 100.0)
    scores = fit_model(frame, "naive", {"target": ["y", "z"]}, **ONE_STEP_AHEAD).compute_metrics().to_json()["test"]
    assert "mae" not in scores["model"]
    assert [scores["targets"][name]["mae"] for name in "yz"] == pytest.approx([1, 100])


def test_pointwise_losses_match_worked_example():
    errors = np.array([-3, -0.5, 2.0])
    assert compute_pointwise_loss("huber", errors).tolist() == [2.5, 0.125, 1.5]
    assert compute_pointwise_loss("quantile", np.array([[10.0]]))[0] == pytest.approx([5, 1, 9, 0.25, 9.75], rel=1e-5)


@pytest.mark.parametrize(("builder", "smape", "mase"), [("seasonal_naive", 13.912, 1.193), ("naive", 43.003, 11.608)])
def test_m4_hourly_matches_published_scores(builder, smape, mase):
    paths = [str(get_real_data_path(f"m4/Hourly-{split_name}.csv")) for split_name in ("train", "test")]
    dataset = {"path": paths, "layout": "rows", "series": "V1", "season": 24}
    model = (
        fit_model(None, builder, dataset, window={"horizon": 48}, split={"test": 48})
        .compute_metrics()
        .to_json()["test"]["model"]
    )
    assert (round(model["smape"], 3), round(model["mase"], 3)) == (smape, mase)
