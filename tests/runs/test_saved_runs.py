"""Runs that earlier releases wrote still open, and give the same numbers."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import forecast_cli as forecast
from forecast_cli.models.registry import BUILDERS
from forecast_cli.runs.run_directory import RunDirectory
from tests.support import read_json

pytestmark = pytest.mark.usefixtures("no_plots")

SAVED_DIRECTORY = Path(__file__).parent / "saved"
SAVED_RUNS = sorted(SAVED_DIRECTORY.glob("*/*/"))


@pytest.mark.parametrize("path", SAVED_RUNS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_saved_run_reproduces_forecasts_and_scores(path):
    run = forecast.open_run(path, trust_code=True)
    is_table = run.config.dataset.layout == "table"
    data_path = path.parent / ("table.csv" if is_table else "series.csv")
    columns = ["forecast", "lo_80", "hi_80"]
    predictions = run.predict(data_path if is_table else None)
    np.testing.assert_allclose(predictions[columns], pd.read_csv(path / "expected.csv")[columns], rtol=1e-4)
    recomputed = pd.Series(run.evaluate(data_path)["test"]["model"], dtype=float)
    stored = pd.Series(run.metrics["test"]["model"], dtype=float)
    pd.testing.assert_series_equal(recomputed[stored.index], stored, rtol=1e-3)
    assert len(RunDirectory(path).read_window_errors("test").origins) == run.metrics["test"]["windows"]


def test_saved_records_round_trip_with_same_keys_and_order():
    for run in map(RunDirectory, SAVED_RUNS):
        for record, name in ((run.manifest, "run.json"), (run.metrics, "metrics.json")):
            assert json.dumps(record.to_json()) == json.dumps(read_json(run.path / name)), run.path / name


def test_every_builder_has_saved_run():
    assert {path.name for path in SAVED_RUNS} >= set(BUILDERS), "run: python -m tests.runs.save_runs"


def test_latest_orders_runs_without_finish_time_by_start_and_duration():
    for name, created, seconds in (("naive", "2024-01-01T10:00", 600), ("drift", "2024-01-01T10:05", 1)):
        manifest_path = shutil.copytree(SAVED_DIRECTORY / "format-1" / name, Path("runs", name)) / "run.json"
        changes = {"created": created, "timings": {"total": seconds}}
        manifest_path.write_text(json.dumps(read_json(manifest_path) | changes))
    assert forecast.open_run("latest").id == "naive"
