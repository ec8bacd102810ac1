"""The records of a run, and runs that are damaged, failed or untrusted."""

import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pydantic import BaseModel

import forecast_cli as forecast
from forecast_cli.runs.run_directory import RunDirectory
from tests.support import make_config, make_seasonal_frame, read_json, run_cli, run_train, write_experiment

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture
def run():
    return run_train(write_experiment(make_seasonal_frame(), "linear"))


def find_undeclared_keys(value):
    if isinstance(value, BaseModel):
        return [*value.model_extra, *find_undeclared_keys(dict(value))]
    if isinstance(value, dict):
        return [key for item in value.values() for key in find_undeclared_keys(item)]
    return []


def test_every_key_that_workflows_write_is_declared():
    frame = make_seasonal_frame().assign(z=np.arange(200.0))
    dataset = {"target": ["y", "z"]}
    auto_run = forecast.train(make_config({"builder": "auto", "budget": 0.1}, dataset), frame)
    runs = [
        auto_run,
        forecast.refit(auto_run),
        forecast.train(make_config("linear", dataset), frame, seeds=2),
        forecast.backtest(make_config("naive", dataset), frame),
        forecast.tune(make_config("linear", dataset, tune={"window.lookback": [2, 7]}), frame),
    ]
    for directory in (RunDirectory(run.path) for run in runs):
        assert find_undeclared_keys(directory.manifest) == find_undeclared_keys(directory.metrics) == []


@pytest.mark.parametrize("name", ["run.json", "model/model.json", "model/arrays.npz"])
def test_predict_names_damaged_file(run, name):
    (run / name).write_bytes((run / name).read_bytes()[:-20])
    assert f"{name} is missing or damaged" in run_cli("predict", run, status=2).stderr


@pytest.mark.parametrize("changes", [{"format": "1"}, {"files": None}, {"data": {}}, {"job": {"command": "train"}}])
def test_manifest_with_invalid_value_is_reported_as_damaged(run, changes):
    (run / "run.json").write_text(json.dumps(read_json(run / "run.json") | changes))
    assert "run.json is missing or damaged" in run_cli("predict", run, status=2).stderr


def test_newer_format_is_rejected_with_its_number(run):
    newer_run = shutil.copytree(run, Path("runs/newer"))
    (newer_run / "run.json").write_text(json.dumps({"format": 99}))
    for name in ("newer", "latest"):
        assert "format 99" in run_cli("evaluate", name, status=2).stderr
    assert [row["status"] for row in json.loads(run_cli("runs", "--json").stdout)] == ["unreadable", "finished"]


def test_diverged_run_is_marked_failed():
    config = write_experiment(make_seasonal_frame(), "dense", train={"optimizer": "sgd", "learning_rate": 1e30})
    assert run_cli("train", config, status=1).stdout == ""
    [failed_run] = Path("runs").iterdir()
    assert read_json(failed_run / "run.json")["status"] == "failed"
    assert "diverged" in run_cli("predict", failed_run, status=2).stderr


def test_input_error_during_fit_deletes_new_run():
    run_cli("train", write_experiment(make_seasonal_frame(), "dense", train={"optimizer": "nonesuch"}), status=2)
    assert not list(Path("runs").iterdir())


def test_run_resumes_after_full_disk(run, monkeypatch):
    def raise_disk_full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", raise_disk_full)
        assert "arrays.npz: No space left on device" in run_cli("train", "experiment.yaml", status=1).stderr
    assert forecast.open_run("latest").path == run
    resumed_run = run_train("latest", command="resume")
    assert resumed_run != run
    assert run_cli("predict", resumed_run).stdout == run_cli("predict", run).stdout
    assert read_json(resumed_run / "run.json").keys() == read_json(run / "run.json").keys()


@pytest.mark.parametrize("model", ["mine.py:build", {"builder": "ensemble", "members": ["naive", "mine.py:build"]}])
def test_custom_builder_runs_only_when_trusted_and_from_saved_copy(model):
    Path("mine.py").write_text(
        "import keras, pathlib\npathlib.Path('executed').touch()\n"
        "def build(shape):\n    return keras.Sequential([keras.layers.Flatten(), keras.layers.Dense(shape.outputs)])\n"
    )
    run = run_train(write_experiment(make_seasonal_frame(), model))
    Path("mine.py").unlink()
    Path("executed").unlink()
    for command in ("predict", "evaluate", "explain", "export", "refit"):
        assert "--trust-code" in run_cli(command, run, status=2).stderr
    assert not Path("executed").exists()
    run_cli("predict", run, "--trust-code")
    run_cli("refit", run, "--trust-code")
