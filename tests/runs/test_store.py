"""Creating runs in a store, and finding the latest."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import forecast_cli as forecast
from forecast_cli.monitor import Monitor
from forecast_cli.runs.manifest import Job, JobArguments
from forecast_cli.runs.provenance import summarize_dataset
from forecast_cli.runs.store import RunStore
from tests.support import make_config, make_seasonal_frame, prepare_data, run_cli, run_train, write_experiment

pytestmark = pytest.mark.usefixtures("no_plots")


def test_concurrent_runs_get_distinct_directories():
    store, job = RunStore(Path("runs")), Job(command="train", arguments=JobArguments(), config={})
    data_summary = summarize_dataset(prepare_data(make_seasonal_frame()).data_split.dataset, in_memory=True)
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(lambda _: store.create_run("../a b", job, "naive", data_summary, []), range(16)))
    assert len({run.path for run in runs}) == len(list(store.path.iterdir())) == 16
    assert {row["status"] for row in forecast.list_runs()} == {"killed"}


def test_train_rejects_unwritable_runs_directory():
    config = write_experiment(make_seasonal_frame())
    assert "--runs-dir" in run_cli("train", config, "--runs-dir", "experiment.csv/runs", status=2).stderr


def test_latest_is_run_that_finished_last():
    class NestedTrainingMonitor(Monitor):
        def table(self, title, rows, final=True):
            self.inner_run = forecast.train(make_config(name="inner"), make_seasonal_frame())

    monitor = NestedTrainingMonitor()
    outer_run = forecast.train(make_config(name="outer"), make_seasonal_frame(), seeds=2, monitor=monitor)
    assert [row["run"] for row in forecast.list_runs()] == [outer_run.id, monitor.inner_run.id]
    assert forecast.open_run("latest").id == outer_run.id


@pytest.mark.parametrize("damage_file", [Path.unlink, lambda path: path.write_text("{")])
def test_latest_reports_damaged_run_only_if_it_is_newest(damage_file):
    config = write_experiment(make_seasonal_frame(), "linear")
    oldest, middle, newest = (run_train(config) for _ in range(3))
    damage_file(middle / "run.json")
    assert forecast.open_run("latest").path == newest
    damage_file(newest / "run.json")
    assert str(newest) in run_cli("predict", "latest", status=2).stderr
    run_cli("predict", oldest)


def test_run_in_progress_is_listed_as_running_and_cannot_be_resumed(monkeypatch):
    class ResumingMonitor(Monitor):
        def table(self, title, rows, final=True):
            self.statuses = [row["status"] for row in forecast.list_runs()]
            with pytest.raises(forecast.InputError, match="still running in another process"):
                forecast.resume("latest", make_seasonal_frame())

    monkeypatch.setattr("forecast_cli.runs.status._LOCK_TIMEOUT_SECONDS", 0)
    monitor = ResumingMonitor()
    forecast.train(make_config(), make_seasonal_frame(), seeds=2, monitor=monitor)
    assert monitor.statuses == ["running"]
