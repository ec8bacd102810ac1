"""`forecast evaluate`: scoring a saved model again, on its training data or on newer data."""

import json

import numpy as np
import pandas as pd
import pytest

import forecast_cli as forecast
from tests.support import (
    PANEL_COLUMNS,
    make_config,
    make_panel_frame,
    make_seasonal_frame,
    make_table_frame,
    read_json,
    run_cli,
    run_train,
    write_experiment,
)

pytestmark = pytest.mark.usefixtures("no_plots")


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_evaluate_reproduces_metrics_without_changing_run():
    run = run_train(write_experiment(make_panel_frame(), "linear", PANEL_COLUMNS, evaluate={"every": 2}))
    files_before, stored_metrics = read_files(run), read_json(run / "metrics.json")
    assert json.loads(run_cli("evaluate", "latest", "--json", "--forecasts", "all.csv").stdout) == stored_metrics
    table = pd.read_csv("all.csv")
    assert (table.forecast - table.actual).abs().mean() == pytest.approx(stored_metrics["test"]["model"]["mae"])
    assert read_files(run) == files_before


def test_evaluate_warns_on_changed_data():
    run = run_train(write_experiment(make_seasonal_frame()))
    make_seasonal_frame(seed=1).to_csv("experiment.csv", index=False)
    assert "has changed" in run_cli("evaluate", run).stderr


def test_evaluate_scores_new_data_only_after_validation_rows():
    frame = make_seasonal_frame(260)
    run = forecast.train(make_config("linear"), frame[:200])
    assert list(run.evaluate(frame)) == ["test"]
    assert run.forecasts(frame).time.min() == frame.date[170]
    assert run.forecasts(frame[200:]).origin.min() == frame.date[213]
    with pytest.raises(forecast.InputError, match="no test window"):
        run.evaluate(frame[:170])


def test_evaluate_excludes_fitted_table_rows_from_new_data():
    frame = make_table_frame(150)
    run = forecast.train(make_config("linear", {"layout": "table"}), frame[:120])
    assert run.evaluate(frame[::-1])["test"]["windows"] == 18 + 30


def test_evaluate_keeps_step_numbers_that_look_like_dates():
    frame = make_seasonal_frame(31).assign(date=np.arange(20240101, 20240132))
    run = run_train(write_experiment(frame, "naive", {"time_format": "steps"}, window={"horizon": 1}))
    config_path = run / "config.yaml"
    config_path.write_text(config_path.read_text().replace("time_format: steps", "time_format: null"))
    assert forecast.open_run(run).evaluate() == read_json(run / "metrics.json")


def test_forecasts_across_clock_change_are_in_utc():
    times = pd.date_range(end="2024-10-27 12:00", periods=200, freq="h", tz="Europe/Berlin")
    run = forecast.train(make_config(), pd.DataFrame({"when": times, "y": np.arange(200.0)}))
    table = run.forecasts()
    assert table.time.tolist() == times[table.actual.astype(int)].tolist()
    assert str(run.predict().time[0]) == "2024-10-27 13:00:00+01:00"
