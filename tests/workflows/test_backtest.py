"""`forecast backtest`: consecutive folds, and their pooled scores and forecasts."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import forecast_cli as forecast
from forecast_cli.runs.run_directory import RunDirectory
from tests.support import (
    make_daily_frame,
    make_panel_frame,
    make_seasonal_frame,
    read_json,
    run_cli,
    run_train,
    write_experiment,
)

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.mark.parametrize(
    ("window", "start_rows", "last_fold_start"),
    [("expanding", [0, 0, 0], "2024-01-01"), ("sliding", [0, 20, 40], "2024-02-10")],
)
def test_backtest_pools_folds_fitted_only_on_earlier_rows(window, start_rows, last_fold_start):
    frame = make_seasonal_frame()
    sections = {"window": {"horizon": 1}, "split": {"validation": 20, "test": 60}, "backtest": {"window": window}}
    run = run_train(write_experiment(frame, "mean", **sections), "--folds", "3", command="backtest")
    expected_errors = [
        (frame.y[cutoff : cutoff + 20] - frame.y[start : cutoff - 20].mean()).abs().mean()
        for start, cutoff in zip(start_rows, (140, 160, 180), strict=True)
    ]
    assert pd.read_csv(run / "folds.csv").test_mae.tolist() == pytest.approx(expected_errors)
    pooled = json.loads(run_cli("evaluate", run, "--json").stdout)["test"]
    assert (pooled["windows"], pooled["model"]["mae"]) == (60, pytest.approx(np.mean(expected_errors)))
    assert read_json(run / "run.json")["split"]["train"]["first"] == last_fold_start


def test_backtest_rejects_too_many_folds_before_creating_run():
    config = write_experiment(make_seasonal_frame(), window={"horizon": 1}, split={"validation": 20, "test": 60})
    assert "fewer --folds" in run_cli("backtest", config, "--folds", "190", status=2).stderr
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("model", "window"), [("linear", "expanding"), ("drift", "sliding"), ({"builder": "trees", "rounds": 3}, "sliding")]
)
def test_backtest_forecasts_reproduce_its_scores(model, window):
    # Series "b" starts after the first fold, and "c" within the last.
    frame = make_panel_frame(200).query("shop == 'a' or date >= '2024-05-20'")
    frame = pd.concat([frame, make_daily_frame(np.arange(8), start="2024-07-11", shop="c")])
    sections = {"split": {"validation": "20d", "test": "60d"}, "backtest": {"window": window, "folds": 3}}
    config = write_experiment(frame, model, {"series": "shop"}, **sections)
    run = forecast.open_run(run_train(config, command="backtest"))
    for split_name in ("validation", "test"):
        table, scores = run.forecasts(part=split_name), run.metrics[split_name]
        assert len(table.groupby(["series", "origin"])) == scores["windows"]
        assert (table.forecast - table.actual).abs().mean() == pytest.approx(scores["model"]["mae"])
        assert (table.hi_80 - table.lo_80).mean() == pytest.approx(scores["model"]["width_80"])


def test_backtest_without_fold_models_writes_no_partial_forecasts():
    run = RunDirectory(run_train(write_experiment(make_seasonal_frame()), command="backtest"))
    run.manifest.files = {name: checksum for name, checksum in run.manifest.files.items() if "folds/" not in name}
    run.write_manifest()
    run_cli("evaluate", run.path)
    assert "forecast backtest" in run_cli("evaluate", run.path, "--forecasts", "all.csv", status=2).stderr
    assert not Path("all.csv").exists()
