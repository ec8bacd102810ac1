"""`forecast train`: the resolved config, the reference baseline and seeds."""

import numpy as np
import pandas as pd
import pytest

import forecast_cli as forecast
from tests.support import make_config, make_daily_frame, make_seasonal_frame, read_json, run_train, write_experiment

pytestmark = pytest.mark.usefixtures("no_plots")


def test_resolved_config_reproduces_run():
    run = run_train(write_experiment(make_seasonal_frame(), "linear", window={"horizon": 3}))
    assert read_json(run_train(run / "config.yaml") / "metrics.json") == read_json(run / "metrics.json")


def test_reference_baseline_is_selected_on_validation():
    values = [*np.tile([1, 9, 3, 7, 5, 2, 8], 25)[:170], *np.arange(30) / 100]
    scores = forecast.train(make_config(), make_daily_frame(values)).metrics["test"]
    assert scores["baseline"] == "seasonal_naive_7"
    assert scores["baselines"]["naive"]["mae"] < scores["baselines"]["seasonal_naive_7"]["mae"]


def test_seeds_report_mean_and_standard_deviation():
    config = write_experiment(make_seasonal_frame(), {"builder": "random_features", "units": 20})
    run = run_train(config, "--seeds", "3")
    errors = pd.read_csv(run / "seeds.csv").test_mae
    assert errors.nunique() == 3
    assert errors[0] == pytest.approx(read_json(run / "metrics.json")["test"]["model"]["mae"])
    expected_statistics = {"mean": errors.mean(), "std": errors.std()}
    assert read_json(run / "run.json")["seeds"]["test_mae"] == pytest.approx(expected_statistics)
