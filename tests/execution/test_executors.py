"""Local worker processes, and a real two-node Ray cluster on loopback."""

import os
import secrets
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from tests.support import FORECAST_COMMAND, make_seasonal_frame, read_json, run_train, write_experiment

pytestmark = pytest.mark.usefixtures("no_plots")

# The first process to build a network after the file `kill_path` is created records its id there, and kills itself.
BUILDER_SOURCE = """
import os, pathlib, signal, keras

def build(shape, units):
    kill_path = pathlib.Path({kill_path!r})
    if os.getpid() != {test_pid} and kill_path.exists() and not kill_path.read_text():
        kill_path.write_text(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGKILL)
    layers = [keras.layers.Flatten(), keras.layers.Dense(units, "relu"), keras.layers.Dense(shape.outputs)]
    return keras.Sequential([keras.Input((shape.lookback, shape.channels)), *layers])
"""


@pytest.fixture
def search_config(tmp_path):
    Path("mine.py").write_text(BUILDER_SOURCE.format(kill_path=str(tmp_path / "killed.pid"), test_pid=os.getpid()))
    model = {"builder": "mine.py:build", "units": 1}
    return write_experiment(make_seasonal_frame(), model, tune={"model.units": [2, 8, 4]})


@pytest.fixture(scope="module")
def cluster_address():
    with pytest.MonkeyPatch.context() as monkeypatch:
        # Without cluster mode, Ray binds and advertises 127.0.0.1 only. It reads this when it is imported.
        monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())  # Otherwise Ray writes one to the home directory.
        assert not pytest.importorskip("ray._private.ray_constants").ENABLE_RAY_CLUSTER
        from ray.cluster_utils import Cluster

        # The dashboard's process starts even when it is disabled, and probes cloud metadata addresses.
        monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *arguments, **options: None)

        node_options = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100_000_000}
        cluster = Cluster(initialize_head=True, head_node_args=node_options | {"include_dashboard": False})
        try:
            cluster.add_node(**node_options)
            cluster.wait_for_nodes()
            yield cluster.address
        finally:
            cluster.shutdown()


def assert_same_search(run, expected_run):
    trials, expected_trials = (pd.read_csv(path / "trials.csv").drop(columns="seconds") for path in (run, expected_run))
    assert set(trials.state) == {"complete"}
    pd.testing.assert_frame_equal(trials, expected_trials, rtol=1e-5)
    assert read_json(run / "metrics.json") == read_json(expected_run / "metrics.json")


def test_process_executor_matches_inline_search(search_config):
    run = run_train(search_config, "--jobs", "2", command="tune")
    assert_same_search(run, run_train(search_config, command="tune"))


def test_ray_executor_matches_inline_search_after_worker_is_killed(search_config, cluster_address):
    kill_path = Path("killed.pid")
    kill_path.touch()
    run = run_train(search_config, "--cluster", cluster_address, command="tune")
    assert int(kill_path.read_text()) != os.getpid()
    assert_same_search(run, run_train(search_config, command="tune"))


def test_sigterm_on_ray_marks_run_interrupted(cluster_address):
    tune = {"model.penalty": {"low": 0.1, "high": 10.0}}
    config = write_experiment(make_seasonal_frame(), "linear", tune=tune, search={"time_limit": 120})
    command = [*FORECAST_COMMAND, "tune", config, "--cluster", cluster_address]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as driver:
        assert any(line.startswith("trial ") for line in driver.stderr)
        driver.terminate()
        _, stderr = driver.communicate(timeout=60)
    [run] = Path("runs").iterdir()
    assert (driver.returncode, read_json(run / "run.json")["status"]) == (143, "interrupted"), stderr
    assert f"forecast resume {run}" in stderr
