"""Behaviour that needs a real process: imports, streams, signals and environment variables."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support import (
    FORECAST_COMMAND,
    make_seasonal_frame,
    read_json,
    run_cli,
    run_cli_subprocess,
    run_train,
    write_experiment,
)

pytestmark = pytest.mark.usefixtures("no_plots")


def get_imported_modules(*arguments, status=0):
    result = run_cli_subprocess(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.returncode == status, result.stderr[-2000:]
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_help_imports_only_the_argument_parser():
    modules = get_imported_modules("--help")
    assert "typer" in modules
    assert not modules & {"numpy", "pydantic", "pandas", "matplotlib", "pyarrow", "forecast_cli.api"}


def test_config_error_imports_no_heavy_library():
    config = write_experiment(make_seasonal_frame(), {"builder": "gru", "unit": 3})
    modules = get_imported_modules("train", config, status=2)
    assert "pydantic" in modules
    assert not modules & {"tensorflow", "keras", "pandas", "matplotlib", "scipy", "pyarrow", "optuna", "jinja2"}


def test_models_without_networks_do_not_import_tensorflow():
    model = {"builder": "ensemble", "members": ["naive", "linear", {"builder": "trees", "max_rounds": 5}]}
    config = write_experiment(make_seasonal_frame(), model, window={"lookback": 14, "horizon": 1})
    for arguments in (["train", config], ["predict", "latest"], ["list"]):
        modules = get_imported_modules(*arguments)
        assert "numpy" in modules and "tensorflow" not in modules


def test_linear_model_does_not_import_pandas():
    config = write_experiment(make_seasonal_frame(), "linear")
    for arguments in (["train", config], ["predict", "latest"], ["evaluate", "latest", "--forecasts", "all.csv"]):
        modules = get_imported_modules(*arguments)
        assert "pyarrow" in modules and "pandas" not in modules


def stop_command(arguments, line_prefix, signal_number, environment=None):
    """Send a signal to a command once it prints `line_prefix`. Return its exit status and its standard error."""
    with subprocess.Popen(
        [*FORECAST_COMMAND, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment
    ) as process:
        stderr = ""
        for line in process.stderr:
            stderr += line
            if line.startswith(line_prefix):
                break
        process.send_signal(signal_number)
        stderr += process.stderr.read()
        assert process.stdout.read() == ""
    return process.returncode, stderr


def assert_run_is_resumable(run, expected_status, stderr):
    assert json.loads(run_cli("runs", "--json").stdout)[0]["status"] == expected_status
    assert (f"forecast resume {run}" in stderr) == (expected_status == "interrupted")
    assert "Traceback" not in stderr
    assert "forecast resume" in run_cli("predict", run, status=2).stderr


def assert_resumed_run_matches(run, expected_run):
    assert read_json(run / "metrics.json") == read_json(expected_run / "metrics.json")
    assert run_cli("predict", run).stdout == run_cli("predict", expected_run).stdout
    assert not (run / "checkpoints").exists()


@pytest.mark.parametrize(
    ("signal_number", "expected_exit_status", "expected_status", "model"),
    [
        (signal.SIGINT, 130, "interrupted", {"builder": "gru", "units": [8], "dropout": 0.2}),
        (signal.SIGKILL, -9, "killed", {"builder": "dense", "units": [8], "dropout": 0.2}),
    ],
)
def test_stopped_network_resumes_to_same_forecasts(signal_number, expected_exit_status, expected_status, model):
    """The stopped process also has Keras settings that would change its weights, unless they are ignored."""
    Path("keras.json").write_text(json.dumps({"floatx": "float16", "epsilon": 0.1, "backend": "jax"}))
    environment = os.environ | {"KERAS_HOME": ".", "KERAS_BACKEND": "torch", "KERAS_MAX_EPOCHS": "1"}
    config = write_experiment(
        make_seasonal_frame(), model, train={"epochs": 40, "patience": None}, window={"lookback": 60, "horizon": 3}
    )
    exit_status, stderr = stop_command(["train", config], "epoch 2/", signal_number, environment)
    [run] = Path("runs").iterdir()
    assert exit_status == expected_exit_status
    # No log message of TensorFlow precedes the progress lines.
    assert [line.split()[:2] for line in stderr.splitlines()[:2]] == [["epoch", "1/40"], ["epoch", "2/40"]]
    assert_run_is_resumable(run, expected_status, stderr)
    assert "epoch 1/" not in run_cli("resume", run).stderr
    assert_resumed_run_matches(run, run_train(config))


def test_search_stopped_by_sigterm_resumes_to_same_forecasts():
    config = write_experiment(make_seasonal_frame(), "linear", tune={"window.lookback": list(range(1, 31))})
    exit_status, stderr = stop_command(["tune", config], "trial 1 ", signal.SIGTERM)
    [run] = Path("runs").iterdir()
    assert exit_status == 143
    assert_run_is_resumable(run, "interrupted", stderr)
    assert "trial 0 " not in run_cli("resume", run).stderr
    assert_resumed_run_matches(run, run_train(config, command="tune"))


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_predict_escapes_control_characters_only_on_terminal(options):
    pty, series_id = pytest.importorskip("pty"), "a\x1b[2J\x9b31m\u202eb"
    run = run_train(write_experiment(make_seasonal_frame().assign(id=series_id), "naive", {"series": "id"}))
    reader_descriptor, terminal_descriptor = pty.openpty()
    subprocess.run([*FORECAST_COMMAND, "predict", run, *options], stdout=terminal_descriptor, check=True)
    text = os.read(reader_descriptor, 4096).decode()
    os.close(reader_descriptor)
    os.close(terminal_descriptor)
    assert "[2J" in text and not set(text) & set("\x1b\x9b\u202e")
    assert series_id in run_cli("predict", run).stdout_bytes.decode()
