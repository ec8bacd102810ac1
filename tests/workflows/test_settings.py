"""A setting either takes effect or is rejected, and `check` rejects what `train` would."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import forecast_cli as forecast
from tests.support import (
    RecordingMonitor,
    fit_model,
    make_config,
    make_daily_frame,
    make_panel_frame,
    make_seasonal_frame,
    make_table_frame,
    prepare_data,
    run_cli,
    write_experiment,
)

pytestmark = pytest.mark.usefixtures("no_plots")
INCLUDE_VALIDATION_SECTIONS = {"train": {"include_validation": True}, "split": {"validation": 30, "test": 20}}


def test_include_validation_affects_series_mean():
    frame = pd.concat([make_daily_frame(np.arange(100) * factor, id=name) for name, factor in (("a", 1), ("b", 10))])
    path = forecast.train(make_config("mean", {"series": "id"}, **INCLUDE_VALIDATION_SECTIONS), frame).path
    run = forecast.open_run(path)
    assert run.predict().forecast.tolist() == [39.5] * 3 + [395] * 3
    assert run.predict(frame[100:]).forecast.tolist() == [395] * 3


def test_include_validation_affects_table_mean():
    frame, dataset = make_table_frame(), {"layout": "table"}
    is_fitted = prepare_data(frame, "mean", dataset, **INCLUDE_VALIDATION_SECTIONS).data_split.labels < 2
    run = forecast.train(make_config("mean", dataset, **INCLUDE_VALIDATION_SECTIONS), frame)
    assert run.predict(frame[:1]).forecast[0] == pytest.approx(frame.y[is_fitted].mean())


@pytest.mark.parametrize("negative_row", [150, 199])
def test_log_transform_rejects_negative_values_after_training_rows(negative_row):
    frame, config = make_seasonal_frame(), make_config("linear", transform={"log": True})
    run = forecast.train(config, frame)
    frame.loc[negative_row, "y"] = -5
    for api_function in (forecast.train, forecast.check, forecast.backtest):
        with pytest.raises(forecast.InputError, match=f'"y" is -5 at {frame.date[negative_row]:%F}'):
            api_function(config, frame)
    with pytest.raises(forecast.InputError, match="never negative"):
        run.evaluate(frame)
    with pytest.raises(forecast.InputError, match="never negative"):
        run.predict(frame[: negative_row + 1])
    assert len(run.predict(frame[:negative_row])) == 3


def test_log_transformed_member_forecasts_negative_series():
    frame = make_seasonal_frame()
    frame.loc[180:, "y"] = -40
    model = {"builder": "ensemble", "members": [{"builder": "naive", "transform": {"log": True}}]}
    run = forecast.train(make_config(model), frame)
    assert run.predict().forecast.tolist() == pytest.approx([-40] * 3)
    assert forecast.refit(run).predict().forecast.tolist() == pytest.approx([-40] * 3)


def test_holidays_reject_unsupported_years():
    config, frame = make_config("linear", {"holidays": "DE"}), make_seasonal_frame(800)
    with pytest.raises(forecast.InputError, match="from 1991 to 2100, but are needed for 1989 to 1990"):
        forecast.check(config, make_daily_frame(frame.y, start="1989-06-01"))
    run = forecast.train(config, frame)
    with pytest.raises(forecast.InputError, match="needed for 1985"):
        run.predict(make_daily_frame(frame.y[:100], start="1985-01-01"))
    assert len(run.predict(make_daily_frame(frame.y, start="1989-06-01"))) == 3  # It reads only rows of 1991.


@pytest.mark.parametrize(("code", "is_holiday"), [("DE-Augsburg", 1), ("de-augsburg", 1), ("DE-Bayern", 0), ("DE", 0)])
def test_holiday_regions_are_case_insensitive(code, is_holiday):
    encoded = prepare_data(make_seasonal_frame(400), "linear", {"holidays": code}).fit_windows[0].encoded
    peace_festival_row = pd.Timestamp("2024-08-08").day_of_year - 1  # A holiday only in Augsburg.
    assert encoded.future_features[peace_festival_row].tolist() == [is_holiday]


@pytest.mark.parametrize(("duration", "expected_steps"), [("1w 2d", 7), ("2w", 10), ("10d", 10), ("3 days 1 week", 8)])
def test_durations_convert_to_business_day_steps(duration, expected_steps):
    frame = make_seasonal_frame().assign(date=pd.bdate_range("2024-01-01", periods=200))
    assert forecast.check(make_config(window={"horizon": duration}), frame)["window"]["horizon"] == expected_steps


@pytest.mark.parametrize("offset", [1e9, 1e13, -1e13])
def test_errors_and_forecasts_keep_precision_at_huge_offset(offset):
    values = offset + np.random.default_rng(0).normal(size=200)
    run = forecast.train(make_config(window={"horizon": 1}), make_daily_frame(values))
    assert run.metrics["test"]["model"]["mae"] == pytest.approx(np.abs(np.diff(values)[-30:]).mean(), abs=0.003)
    assert run.metrics["test"]["model"]["mase"] == pytest.approx(1, abs=0.4)
    assert run.predict().forecast[0] - offset == pytest.approx(values[-1] - offset, abs=0.003)
    linear_metrics = fit_model(make_daily_frame(values), "linear").compute_metrics().to_json()
    assert linear_metrics["test"]["model"]["mae"] == pytest.approx(0.8, abs=0.3)


@pytest.mark.parametrize(
    ("model", "sections"),
    [
        ("linear", {"window": {"lookback": 20_000, "horizon": 3}}),
        ({"builder": "ensemble", "members": [{"builder": "linear", "lookback": 50_000}]}, {}),
        ({"builder": "random_features", "strategy": "recursive"}, {"transform": {"rescale": True}}),
        ({"builder": "seasonal_naive", "season": "36h"}, {}),
        ({"builder": "dense", "units": [20_000]}, {"window": {"lookback": 20_000, "horizon": 3}}),
        ("dense", {"train": {"optimizer": "nonesuch"}}),
    ],
)
def test_check_and_train_raise_same_error(model, sections):
    config = write_experiment(make_seasonal_frame(30_000), model, **sections)
    assert run_cli("check", config, status=2).stderr == run_cli("train", config, status=2).stderr


def test_missing_openmp_is_skipped_by_auto_and_reported_by_trees(monkeypatch):
    Path("lightgbm.py").write_text("import ctypes\nctypes.CDLL('libgomp-absent.so.1')\n")
    monkeypatch.syspath_prepend(".")
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    monitor, dataset = RecordingMonitor(), {"series": "shop", "future": ["promo"]}
    run = forecast.train(make_config({"builder": "auto", "budget": 5}, dataset), make_panel_frame(), monitor=monitor)
    assert monitor.text.count("Continuing without trees") == 1 and "libgomp-absent" in monitor.text
    assert run.metrics["test"]["verdict"] == "better"
    config = write_experiment(make_seasonal_frame(), "trees")
    for command in ("check", "train"):
        assert "brew install libomp" in run_cli(command, config, status=2).stderr
