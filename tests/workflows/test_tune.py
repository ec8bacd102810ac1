"""`forecast tune`: search methods, pruning, resuming and validation of the `tune:` block."""

from pathlib import Path

import pandas as pd
import pytest

import forecast_cli as forecast
from forecast_cli.monitor import Monitor
from forecast_cli.workflows.search_options import Range, SearchOptions
from forecast_cli.workflows.tune.pruning import PruningMonitor, TrialPruned, compute_pruning_thresholds
from forecast_cli.workflows.tune.search import Search
from tests.support import (
    PANEL_COLUMNS,
    make_config,
    make_panel_frame,
    make_seasonal_frame,
    run_cli,
    run_train,
    write_experiment,
)

pytestmark = pytest.mark.usefixtures("no_plots")
RANGES = {"model.penalty": {"low": 1e-4, "high": 100.0, "log": True}, "window.lookback": {"low": 1, "high": 30}}


def read_trials(run):
    return pd.read_csv(run.path / "trials.csv").drop(columns="seconds")


def test_grid_search_ranks_on_same_windows_and_continues_after_failure():
    frame = make_seasonal_frame()
    run = forecast.tune(make_config("linear", tune={"window.lookback": [1, 900, 21]}), frame)
    trials = read_trials(run)
    assert trials.state.tolist() == ["complete", "failed", "complete"]
    assert "too long" in trials.error[1]
    assert (run.config.window.lookback, run.config.tune) == (21, {})
    first_trial_run = forecast.train(make_config("linear", window={"lookback": 1, "horizon": 3}), frame)
    expected = first_trial_run.metrics["validation"]
    assert run.metrics["validation"]["windows"] == expected["windows"]
    assert trials.validation_mae[0] == pytest.approx(expected["model"]["mae"])


def test_grid_search_samples_huge_grid_without_enumerating_it():
    dimensions = {key: Range(low=1, high=10_000) for key in "abcd"}
    search = Search(dimensions, SearchOptions(method="grid", trials=20), seed=0)
    points = [search.suggest_trial(number).point for number in range(search.trial_count)]
    assert len(points) == 20
    assert all(len({point[key] for point in points}) > 10 for key in dimensions)


def test_search_does_not_depend_on_test_rows():
    config, changed_frame = make_config("linear", tune=RANGES, search={"trials": 14}), make_seasonal_frame()
    changed_frame.loc[170:, "y"] = 1e6
    expected_trials = read_trials(forecast.tune(config, make_seasonal_frame()))
    pd.testing.assert_frame_equal(read_trials(forecast.tune(config, changed_frame)), expected_trials)


def test_search_tunes_input_columns():
    config = make_config("linear", PANEL_COLUMNS, tune={"dataset.future": [[], ["promo"]]})
    assert forecast.tune(config, make_panel_frame()).config.dataset.future == ["promo"]


def test_resumed_search_matches_uninterrupted_search():
    class InterruptingMonitor(Monitor):
        def table(self, title, rows, final=True):
            if rows[-1]["trial"] == 11:
                raise KeyboardInterrupt

    config = write_experiment(make_seasonal_frame(), "linear", tune=RANGES, search={"trials": 16})
    with pytest.raises(KeyboardInterrupt, match="forecast resume"):
        forecast.tune(config, monitor=InterruptingMonitor())
    assert len(list(Path().glob("runs/*/checkpoints/trials/*"))) == 12
    pd.testing.assert_frame_equal(read_trials(forecast.resume("latest")), read_trials(forecast.tune(config)))


def test_search_prunes_networks_with_low_learning_rates():
    tune = {"train.learning_rate": {"low": 1e-7, "high": 3e-2, "log": True}}
    config = make_config(
        {"builder": "dense", "units": [8]}, tune=tune, train={"epochs": 9}, search={"trials": 10, "method": "random"}
    )
    trials = read_trials(forecast.tune(config, make_seasonal_frame()))
    learning_rates = trials["train.learning_rate"]
    assert learning_rates[trials.state == "pruned"].max() < learning_rates[trials.validation_mae.idxmin()]


def test_pruning_thresholds_use_best_losses_of_early_stopped_trials():
    loss_curves = [[3, 1], [4, 2, 9], [5, 3], [6, 5, 4], [7, 6, 5]]
    assert compute_pruning_thresholds(loss_curves) == [5, 3, 3]
    assert compute_pruning_thresholds([*loss_curves[:4], []]) == []


def test_pruning_starts_after_third_of_epochs():
    monitor = PruningMonitor(thresholds=[1.0] * 12)
    with pytest.raises(TrialPruned):
        for _ in range(12):
            monitor.epoch({"validation_loss": 2.0}, epochs=12)
    assert len(monitor.loss_curve) == 4


def test_expired_time_limit_allows_only_first_trial():
    config = make_config("linear", tune=RANGES, search={"time_limit": 1e-6})
    assert len(read_trials(forecast.tune(config, make_seasonal_frame()))) == 1


@pytest.mark.parametrize(
    ("tune", "expected_message"),
    [
        ({"model.penalti": [1]}, 'Did you mean "penalty"'),
        ({"window.horizon": [1, 2]}, "changes what is scored"),
        ({}, "nothing to tune"),
    ],
)
def test_invalid_search_is_rejected_before_creating_run(tune, expected_message):
    config = write_experiment(make_seasonal_frame(), "linear", tune=tune)
    assert expected_message in run_cli("tune", config, status=2).stderr
    assert not Path("runs").exists()


def test_tuned_run_records_builder_and_data_of_best_trial():
    tune = {"model": ["mean", "linear"], "dataset.future": [[], ["promo"]]}
    run = run_train(write_experiment(make_panel_frame(), "gru", {"series": "shop"}, tune=tune), command="tune")
    assert [row["builder"] for row in forecast.list_runs()] == ["linear"]
    assert " by linear," in (run / "report.html").read_text()
    assert "linear cannot be exported" in run_cli("export", run, status=2).stderr
    assert "has changed" not in run_cli("evaluate", run).stderr
