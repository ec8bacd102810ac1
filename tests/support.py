"""Generated data and helper functions that many tests share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from forecast_cli.cli.main import app
from forecast_cli.monitor import Monitor
from forecast_cli.workflows.config import Config, read_document
from forecast_cli.workflows.fitting import fit_and_score
from forecast_cli.workflows.preparation import PreparedData, load_dataset, split_dataset

PROJECT_ROOT = Path(__file__).parent.parent
FORECAST_COMMAND = [sys.executable, "-m", "forecast_cli"]


class RecordingMonitor(Monitor):
    """Collects all notes in `text`, one a line."""

    def __init__(self):
        self.text = ""

    def note(self, text):
        self.text += text + "\n"


def get_real_data_path(name):
    if not os.environ.get("FORECAST_REAL_DATA"):
        pytest.skip("FORECAST_REAL_DATA is not set")
    return Path(os.environ["FORECAST_REAL_DATA"]).resolve() / name


def make_daily_frame(values, start="2024-01-01", **columns):
    dates = pd.date_range(start, periods=len(values))
    return pd.DataFrame({"date": dates, "y": np.asarray(values, dtype=float), **columns})


def make_seasonal_frame(rows=200, seed=0, noise=1.0):
    generator = np.random.default_rng(seed)
    return make_daily_frame(50 + 10 * np.sin(np.arange(rows) * 2 * np.pi / 7) + generator.normal(0, noise, rows))


def make_panel_frame(rows=160):
    """Two series of different levels, with every kind of covariate. A promotion adds 30% to the day's sales."""
    generator, frames = np.random.default_rng(0), []
    for shop, level, region in (("a", 100, "north"), ("b", 1000, "south")):
        promo = (generator.random(rows) < 0.3) * 1
        sales = level * (
            1 + 0.1 * np.sin(np.arange(rows) * 2 * np.pi / 7) + 0.3 * promo + generator.normal(0, 0.02, rows)
        )
        frames.append(
            make_daily_frame(sales, shop=shop, promo=promo, region=region, visits=generator.normal(5, 1, rows))
        )
    return pd.concat(frames, ignore_index=True)


PANEL_COLUMNS = {"series": "shop", "past": ["visits"], "future": ["promo"], "static": ["region"]}


def make_table_frame(rows=120):
    generator = np.random.default_rng(0)
    size, kind = generator.uniform(1, 5, rows).round(3), generator.choice(["flat", "house"], rows)
    heat = size**2 + 3 * (kind == "house")
    return pd.DataFrame({"size": size, "kind": kind, "street": np.arange(rows) % 12, "y": heat})


def make_config(model="naive", dataset=None, **sections):
    dataset = {"target": "y"} | (dataset or {})
    window = {} if dataset.get("layout") == "table" else {"window": {"lookback": 14, "horizon": 3}}
    return {"dataset": dataset, "model": model, "train": {"epochs": 2, "batch_size": 32}, **window} | sections


def prepare_data(frame, *arguments, **sections):
    config, dataset = load_dataset(
        read_document(make_config(*arguments, **sections)).validate(Config), Monitor(), frame
    )
    return PreparedData.from_config(config, split_dataset(config, dataset))


def fit_model(frame, *arguments, **sections):
    return fit_and_score(prepare_data(frame, *arguments, **sections), Monitor(), None)


def write_experiment(frame, *arguments, name="experiment", **sections):
    """Write a CSV file and its config to the working directory, and return the config's file name."""
    frame.to_csv(f"{name}.csv", index=False)
    values = make_config(*arguments, **sections)
    values["dataset"]["path"] = f"{name}.csv"
    Path(f"{name}.yaml").write_text(json.dumps(values, indent=1))
    return f"{name}.yaml"


def run_cli(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def run_train(*arguments, command="train"):
    return Path(run_cli(command, *arguments).stdout.strip())


def run_cli_subprocess(*arguments, **options):
    return subprocess.run(
        [*FORECAST_COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=240, **options
    )


def read_json(path):
    return json.loads(Path(path).read_text())


def fit_spec(prepared):
    """Fit only the configured model, without calibration or scoring."""
    return prepared.config.model_spec.fit(prepared.build_task(Monitor(), None))


def fit_and_load_predictor(frame, *arguments, **sections):
    """Return the prepared data, and the predictor that a run of it would save."""
    prepared = prepare_data(frame, *arguments, **sections)
    return prepared, fit_and_score(prepared, Monitor(), None).model.load_predictor(trust_code=False)
