"""`forecast compare` and `evaluate --against`: runs compared on the windows that they share."""

import json

import numpy as np
import pandas as pd
import pytest

import forecast_cli as forecast
from tests.support import (
    make_config,
    make_daily_frame,
    make_panel_frame,
    make_seasonal_frame,
    read_json,
    run_cli,
    run_train,
    write_experiment,
)

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture
def linear_run():
    return run_train(write_experiment(make_seasonal_frame(400), "linear"))


@pytest.fixture
def naive_run(linear_run):
    """A much worse run on the same data, with a shorter validation split."""
    return run_train("experiment.yaml", "--set", "model=naive", "--set", "split.validation=40")


def test_against_fails_only_for_significantly_worse_run(linear_run, naive_run):
    run_cli("evaluate", linear_run, "--against", naive_run)
    run_cli("evaluate", linear_run, "--against", linear_run)
    assert "worse than" in run_cli("evaluate", naive_run, "--against", linear_run, status=3).stderr


def test_compare_ranks_on_shared_windows_and_lists_config_differences(linear_run, naive_run):
    result = json.loads(run_cli("compare", naive_run, linear_run, "--json").stdout)
    verdicts = [(row["run"], row["verdict"]) for row in result["ranking"]]
    assert verdicts == [(linear_run.name, "best"), (naive_run.name, "worse")]
    assert result["shared_windows"] == {"validation": 38, "test": 58}
    stored_mae = read_json(linear_run / "metrics.json")["test"]["model"]["mae"]
    assert result["ranking"][0]["test_mae"] == pytest.approx(stored_mae)
    assert result["differences"]["model.builder"] == {linear_run.name: "linear", naive_run.name: "naive"}
    assert "| --- |" in run_cli("compare", naive_run, linear_run, "--markdown").stdout


def test_compare_rejects_different_horizon_or_data(linear_run):
    longer_horizon_run = run_train("experiment.yaml", "--set", "window.horizon=4")
    other_data_run = run_train(write_experiment(make_seasonal_frame(400, seed=1), name="other"))
    assert "differ in horizon: 3 and 4" in run_cli("compare", linear_run, longer_horizon_run, status=2).stderr
    assert "differ in data" in run_cli("compare", linear_run, other_data_run, status=2).stderr


def test_against_pairs_windows_by_timestamp():
    frame = make_daily_frame(np.random.default_rng(0).normal(size=700).cumsum())
    runs = [forecast.train(make_config(), frame[start:500]) for start in (0, 90)]
    for run, reference_run in (runs, runs[::-1]):
        result = run.against(reference_run, frame)
        assert (result.skill, result.verdict, result.p_value) == (0, "no_better", 1)


def test_against_pairs_windows_by_series_id():
    """Only the reference run reads -1 as missing, so it drops series "0" and indexes the others differently."""
    frame = make_panel_frame(300)
    run = forecast.train(make_config("naive", {"series": "shop", "missing_values": []}), frame)
    reference_run = forecast.train(make_config("naive", {"series": "shop", "missing_values": [-1]}), frame)
    new_frame = pd.concat([frame, make_daily_frame(np.full(300, -1), shop="0")])
    assert run.against(reference_run, new_frame).skill == 0
