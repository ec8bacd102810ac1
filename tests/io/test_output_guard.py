"""No command overwrites a file other than an earlier output of the same kind."""

import errno
import shutil
from pathlib import Path

import pandas as pd
import pytest

import forecast_cli as forecast
from tests.support import make_config, make_seasonal_frame, run_cli, run_train, write_experiment

pytestmark = pytest.mark.usefixtures("no_plots")
OUTPUT_OPTIONS = [("predict", "--output"), ("evaluate", "--forecasts"), ("explain", "--plot")]


@pytest.fixture
def run():
    return run_train(write_experiment(make_seasonal_frame(), "linear"))


def assert_not_overwritten(path, *arguments):
    content = Path(path).read_bytes()
    message = run_cli(*arguments, status=2).stderr
    assert Path(path).read_bytes() == content
    assert Path(path).name in message
    return message


@pytest.mark.parametrize(("command", "option"), OUTPUT_OPTIONS)
def test_output_never_replaces_input(run, command, option):
    Path("link.csv").symlink_to("experiment.csv")
    shutil.copy("experiment.csv", "newer.csv")
    for path in ("experiment.csv", "link.csv", "newer.csv"):
        assert_not_overwritten(path, command, run, "--data", "newer.csv", option, path, "--force")


def test_output_never_replaces_data_of_copied_project(run, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(shutil.copytree(".", tmp_path_factory.mktemp("copy") / "project"))
    assert_not_overwritten("experiment.csv", "predict", "latest", "--output", "experiment.csv", "--force")


def test_output_never_replaces_file_of_named_loader(monkeypatch):
    make_seasonal_frame().rename(columns={"y": "TMAX"}).to_csv("station.csv", index=False)
    loader = "forecast_cli.loaders.daily_temperature.DailyTemperature"
    monkeypatch.setattr(f"{loader}.get_default_paths", lambda self: [Path("station.csv")])
    run = forecast.train(make_config() | {"dataset": "daily_temperature"})
    assert_not_overwritten("station.csv", "predict", run.path, "--output", "station.csv", "--force")


def test_output_never_replaces_record_of_other_run(run):
    other_run = run_train("experiment.yaml")
    Path("link.json").symlink_to(other_run / "metrics.json")
    for path in (
        other_run / "metrics.json",
        other_run / "history.csv",
        other_run / "scores/test_by_step.csv",
        "link.json",
    ):
        assert "record of the run" in assert_not_overwritten(path, "predict", run, "--output", path, "--force")
    run_cli("predict", run, "--output", other_run / "model/new.json", status=2)
    for _ in range(2):
        run_cli("predict", run, "--output", other_run / "forecasts.csv")


@pytest.mark.parametrize("extension", ["csv", "json", "parquet"])
def test_output_replaces_only_empty_file_or_forecast_table_without_force(run, extension):
    path = Path(f"out.{extension}")
    path.touch()
    for command, option in (*OUTPUT_OPTIONS[:2], OUTPUT_OPTIONS[0]):
        run_cli(command, run, option, path)
    table = getattr(pd, f"read_{extension}")(path)
    assert len(table) == 3
    annotated_table = table.assign(comment="checked")
    if extension == "json":
        annotated_table.to_json(path, orient="records")
    else:
        getattr(annotated_table, f"to_{extension}")(path)
    assert "--force" in assert_not_overwritten(path, "predict", run, "--output", path)
    path.write_bytes(bytes(range(256)))
    assert_not_overwritten(path, "predict", run, "--output", path)
    run_cli("predict", run, "--output", path, "--force")
    assert len(getattr(pd, f"read_{extension}")(path)) == 3


def test_plot_replaces_only_png_image(run):
    Path("notes.png").write_text("not a picture")
    assert_not_overwritten("notes.png", "explain", run, "--plot", "notes.png")
    with pytest.raises(forecast.InputError, match="not a PNG image"):
        forecast.open_run(run).explain(plot="notes.png")
    forecast.open_run(run).explain(plot="notes.png", force=True)
    run_cli("explain", run, "--plot", "notes.png")


def test_explain_prints_table_for_read_only_run(run, monkeypatch):
    def fail_mkdir(path, **options):
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    monkeypatch.setattr(Path, "mkdir", fail_mkdir)
    result = run_cli("explain", run)
    assert "increase" in result.stdout and "--plot" in result.stderr
    with pytest.raises(forecast.ForecastError, match="Read-only"):
        forecast.open_run(run).explain(plot=run / "plots/importance.png")


def test_init_replaces_only_identical_config(run):
    for _ in range(2):
        run_cli("init", "experiment.csv", "--output", "new.yaml")
    assert_not_overwritten("experiment.yaml", "init", "experiment.csv", "--output", "experiment.yaml")
    for path in ("experiment.csv", run / "config.yaml"):
        assert_not_overwritten(path, "init", "experiment.csv", "--output", path, "--force")


@pytest.mark.parametrize("extension", ["keras", "onnx"])
def test_export_replaces_only_earlier_export(extension):
    if extension == "onnx":
        pytest.importorskip("tf2onnx")
    run, path = run_train(write_experiment(make_seasonal_frame(), "dense", train={"epochs": 1})), f"model.{extension}"
    for name in (f"{path}.json", path):
        Path(name).write_text("{}")
        assert_not_overwritten(name, "export", run, "--output", path)
    run_cli("export", run, "--output", path, "--force")
    run_cli("export", run, "--output", path)
    if extension == "keras":
        forecast.open_run(run).predictor.model.forecaster.network.model.save(path)
        assert_not_overwritten(path, "export", run, "--output", path)
