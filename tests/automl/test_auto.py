"""Which candidates `auto` tries, and what it selects."""

import numpy as np
import pytest

from forecast_cli.automl.candidates import generate_candidates
from forecast_cli.automl.leaderboard import Leaderboard
from forecast_cli.models.model_spec import ModelSpec
from forecast_cli.monitor import Monitor
from forecast_cli.workflows.fitting import fit_and_score
from forecast_cli.workflows.preparation import PreparedData
from tests.support import fit_model, fit_spec, make_daily_frame, make_seasonal_frame, prepare_data

SMALL_BUDGET = {"builder": "auto", "budget": 3}


def make_monthly_frame(values):
    months = np.arange("2020-01", "2030-01", dtype="M8[M]")[: len(values)]
    return make_daily_frame(values).assign(date=months.astype("M8[s]"))


def get_fit_metadata(*arguments, **sections):
    return fit_spec(prepare_data(*arguments, **sections)).forecaster.get_fit_metadata()


def test_resolved_config_repeats_run_without_search():
    prepared = prepare_data(make_seasonal_frame(300), SMALL_BUDGET, window={"horizon": 7})
    first = fit_and_score(prepared, Monitor(), None)
    assert first.config.model.builder == "ensemble"
    assert first.compute_metrics().to_json()["test"]["model"]["mae"] < 1  # The noise alone gives 0.8.
    resolved = type(first.config).model_validate(first.config.to_mapping())
    second = fit_and_score(PreparedData.from_config(resolved, prepared.data_split), Monitor(), None)
    assert second.compute_metrics() == first.compute_metrics()


def test_explicit_lookback_is_maximum_lookback():
    metadata = get_fit_metadata(make_seasonal_frame(300), SMALL_BUDGET, window={"lookback": 9, "horizon": 7})
    assert max(row["lookback"] or 0 for row in metadata["leaderboard"]) == 9
    assert not metadata["time_limit_hit"]


def test_time_limit_leaves_only_baselines_and_is_recorded():
    metadata = get_fit_metadata(make_seasonal_frame(), SMALL_BUDGET | {"time_limit": 1e-6})
    assert metadata["time_limit_hit"]
    assert {row["model"].split()[0] for row in metadata["leaderboard"]} == {
        "naive",
        "seasonal_naive",
        "drift",
        "seasonal_mean",
    }


def test_larger_budget_admits_more_candidates_and_is_not_exceeded():
    small, large = (
        get_fit_metadata(make_seasonal_frame(), {"builder": "auto", "budget": budget}) for budget in (0.7, 2)
    )
    assert small["estimated_seconds"] <= 0.7 < large["estimated_seconds"] <= 2
    assert len(small["leaderboard"]) < len(large["leaderboard"])


def test_networks_are_fitted_and_ranked_on_enough_samples(monkeypatch):
    monkeypatch.setattr("forecast_cli.automl.candidates.MIN_NETWORK_SAMPLES", 200)
    for generator in ("_generate_tree_candidates", "_generate_random_feature_candidates"):  # Only to save time.
        monkeypatch.setattr(f"forecast_cli.automl.candidates.{generator}", lambda *arguments: [])
    rows = get_fit_metadata(make_seasonal_frame(600), "auto", window={"lookback": 8, "horizon": 2})["leaderboard"]
    losses = {row["model"].split()[0]: row["validation_mae"] for row in rows}
    assert max(losses["gru"], losses["nhits"]) < losses["naive"]


def test_network_candidates_are_valid_with_many_targets_and_few_windows():
    targets = {f"y{index}": np.random.default_rng(index).normal(size=130) for index in range(80)}
    prepared = prepare_data(make_daily_frame(range(130), **targets), "auto", {"target": list(targets)})
    candidates = generate_candidates(prepared.build_task(Monitor(), None), Leaderboard(), has_little_validation=False)
    assert "nhits" in [ModelSpec.model_validate(candidate).model.builder for candidate in candidates]


@pytest.mark.parametrize("row_count", [5, 14, 36])
def test_short_monthly_series_gets_plausible_forecast_and_no_verdict(row_count):
    values = 100 + 20 * np.sin(np.arange(row_count) * np.pi / 6) + np.arange(row_count)
    result = fit_model(make_monthly_frame(values), "auto", window={"horizon": 12})
    assert result.compute_metrics().to_json()["test"]["verdict"] == "too_short"
    [forecast] = result.model.load_predictor(trust_code=False).predict(result.model.history).forecasts
    assert forecast.point.shape == (1, 12, 1)
    assert 70 < forecast.point.min() <= forecast.point.max() < 190


def test_intermittent_sales_beat_every_baseline_and_approach_optimum():
    generator = np.random.default_rng(0)
    sales = generator.poisson(3, 500) * (generator.random(500) < 0.1)
    scores = fit_model(make_daily_frame(sales), SMALL_BUDGET, window={"horizon": 7}).compute_metrics().to_json()["test"]
    # The median of every step is 0, so the least expected MAE is that of forecasting 0.
    optimal_mae = np.lib.stride_tricks.sliding_window_view(sales[-75:], 7).mean()
    assert scores["model"]["mae"] < 1.05 * optimal_mae
    assert scores["model"]["mae"] < 0.9 * min(baseline["mae"] for baseline in scores["baselines"].values())
