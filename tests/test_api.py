"""The Python API: argument validation, and results that equal those of the commands."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest

import forecast_cli as forecast
from tests.support import make_config, make_seasonal_frame, run_cli, write_experiment

pytestmark = pytest.mark.usefixtures("no_plots")


def test_invalid_arguments_raise_input_error():
    config, frame = make_config(), make_seasonal_frame()
    run = forecast.train(config, frame, overrides="window.horizon=2")
    assert run.config.window.horizon == 2
    calls_by_message = {
        "seeds must be": lambda: forecast.train(config, frame, seeds=0),
        "got 1.5": lambda: forecast.train(config, frame, seeds=1.5),
        "jobs must be": lambda: forecast.backtest(config, frame, jobs=-1),
        "config must be": lambda: forecast.train(frame, config),
        "overrides must be": lambda: forecast.check(config, frame, overrides={"model": "linear"}),
        'Did you mean "validation"': lambda: run.evaluate(part="valid"),
        "no part 'Test'": lambda: run.forecasts(part="Test"),
        "other must be a Run": lambda: run.against("latest"),
        "against must be a Run": lambda: run.evaluate_gates(against="latest"),
        "no format 'xml'": lambda: run.stream_predictions(io.BytesIO(), format="xml"),
        "run must be a Run": lambda: forecast.refit("latest"),
        "each of runs": lambda: forecast.compare([run, "latest"]),
        "runs_dir must be": lambda: forecast.list_runs(None),
        "monitor must be": lambda: forecast.train(config, frame, monitor=None),
        "run must be a path": lambda: forecast.open_run(None),
        "file must be a path": lambda: forecast.init_config(frame),
        "metrics must be": lambda: forecast.tabulate_scores(run),
    }
    for message, call in calls_by_message.items():
        with pytest.raises(forecast.InputError, match=message):
            call()
    assert len(forecast.list_runs()) == 1


def test_every_public_name_is_documented():
    public_methods = [value for name, value in vars(forecast.Run).items() if not name.startswith("_")]
    for value in [*(getattr(forecast, name) for name in forecast.__all__), *public_methods]:
        assert value.__doc__, value


def test_init_config_matches_command():
    write_experiment(make_seasonal_frame())
    expected_text = run_cli("init", "experiment.csv", "--target", "y", "--horizon", "3").stdout
    assert forecast.init_config("experiment.csv", target="y", horizon=3, output="new.yaml") == expected_text
    assert Path("new.yaml").read_text() == expected_text


def test_prediction_outputs_have_same_forecasts():
    run = forecast.train(make_config("linear"), make_seasonal_frame())
    expected_forecasts = pytest.approx(run.predict().forecast.tolist())
    stream = io.BytesIO()
    run.stream_predictions(stream, format="json")
    run.write_predictions("forecasts.csv")
    assert [row["forecast"] for row in json.loads(stream.getvalue())] == expected_forecasts
    assert pd.read_csv("forecasts.csv").forecast.tolist() == expected_forecasts
    assert [value for table in run.iter_predictions() for value in table["forecast"].to_pylist()] == expected_forecasts
    assert len(run_cli("predict", run.path, "--markdown").stdout.strip().splitlines()) == 2 + 3


def test_evaluate_gates_returns_metrics_and_failures():
    frame = make_seasonal_frame(400)
    run, reference_run = (forecast.train(make_config(builder), frame) for builder in ("naive", "linear"))
    metrics, failures = run.evaluate_gates(require=["mae < 100", "skill > 0"], against=reference_run)
    assert [failure.partition(":")[0] for failure in failures] == ["skill > 0", "--against"]
    comparison = metrics["test"].pop("against")
    assert list(comparison) == [
        "run",
        "skill",
        "verdict",
        "interval",
        "p_value",
        "independent",
        "across_series",
        "summary",
    ]
    assert metrics == run.metrics == run.evaluate()


def test_tabulate_scores_describes_last_held_out_split():
    run = forecast.train(make_config("linear", split={"test": 0}), make_seasonal_frame())
    scores = forecast.tabulate_scores(run.metrics)
    assert (scores.split_name, scores.window_count) == ("validation", run.metrics["validation"]["windows"])
    column_names, cell_rows = forecast.format_rows(scores.baseline_rows)
    assert column_names[:2] == ["forecaster", "mae"]
    assert cell_rows[0][:2] == ["model", f"{run.metrics['validation']['model']['mae']:.4g}"]


def test_config_mapping_accepts_path_object():
    make_seasonal_frame().to_csv("data.csv", index=False)
    run = forecast.train(make_config(dataset={"path": Path("data.csv")}))
    assert run.config.dataset.path == [Path("data.csv").resolve()]
