"""Requirements, gates and verdicts, including the cases in which a plain significance test would mislead."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

import forecast_cli as forecast
from tests.support import (
    PROJECT_ROOT,
    fit_model,
    make_config,
    make_daily_frame,
    make_seasonal_frame,
    make_table_frame,
    prepare_data,
    run_cli,
    run_train,
    write_experiment,
)

pytestmark = pytest.mark.usefixtures("no_plots")


def test_failed_requirement_exits_with_status_3_and_keeps_run():
    config = write_experiment(make_seasonal_frame(), evaluate={"require": ["mae < 100"]})
    result = run_cli("train", config, "--require", "skill > 0.5", status=3)
    assert "Not met: skill > 0.5" in result.stderr
    run = result.stdout.strip()
    run_cli("evaluate", run, status=3)
    run_cli("evaluate", run, "--require", "mae < 100")
    run_cli("evaluate", run, "--require", "mae[z] < 100", status=2)


def test_example_gate_script_passes_only_better_model():
    def run_gate_script(*arguments):
        environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
        command = ["sh", PROJECT_ROOT / "examples/gate.sh", *arguments]
        return subprocess.run(command, env=environment, capture_output=True).returncode

    # A table's run has the fewest plots to draw.
    config = write_experiment(
        make_table_frame(),
        {"builder": "random_features", "units": 100},
        {"layout": "table", "inputs": ["size", "kind"]},
    )
    Path("mean.yaml").write_text("extends: experiment.yaml\nmodel: mean\n")
    assert run_gate_script(config, run_train("mean.yaml")) == 0
    assert run_gate_script("mean.yaml") == 3


@pytest.mark.parametrize(
    ("error_increase", "expected_status", "expected_phrase"), [(0.2, 0, "20% worse, untested"), (0.3, 3, "30% worse")]
)
def test_untested_against_allows_25_percent_more_error(error_increase, expected_status, expected_phrase):
    """On a straight line, drift is exact and naive is not, so an ensemble's error is proportional to naive's weight."""

    def train_ensemble(naive_weight):
        model = {"builder": "ensemble", "members": ["naive", "drift"], "weights": [naive_weight, 1 - naive_weight]}
        return run_train(write_experiment(make_daily_frame(np.arange(365)), model, window={"horizon": 14}))

    reference_run, run = train_ensemble(0.5), train_ensemble(0.5 * (1 + error_increase))
    result = run_cli("evaluate", run, "--against", reference_run, "--json", status=expected_status)
    against = json.loads(result.stdout)["test"]["against"]
    assert (against["skill"], against["p_value"]) == (pytest.approx(-error_increase), None)
    assert expected_phrase in against["summary"]
    assert (forecast.open_run(run).against(forecast.open_run(reference_run)).verdict == "worse") == bool(
        expected_status
    )


def test_untested_gates_fail_far_worse_model():
    config = write_experiment(make_daily_frame(np.arange(365)), "mean", window={"horizon": 14})
    run, exact_run = run_train(config), run_train(config, "--set", "model=drift")
    run_cli("evaluate", run, "--against", exact_run, status=3)
    assert "no test is possible" in run_cli("evaluate", run, "--require", "verdict != worse", status=3).stderr
    run_cli("evaluate", exact_run, "--against", run, "--require", "verdict != worse")


def test_verdict_is_not_better_if_another_baseline_beats_model():
    frame = make_seasonal_frame(400)
    frame.loc[260:339, "y"] = 50  # Only the seasonal baselines repeat the spike in validation, so naive wins.
    frame.loc[277, "y"] = 1e5
    model = {"builder": "ensemble", "members": ["naive", "seasonal_naive"], "weights": [0.5, 0.5]}
    run = forecast.train(make_config(model), frame)
    scores = run.metrics["test"]
    errors = {name: values["mae"] for name, values in scores["baselines"].items()}
    assert (scores["baseline"], min(errors, key=errors.get)) == ("naive", "seasonal_naive_7")
    assert scores["skill"] == pytest.approx(1 - scores["model"]["mae"] / errors["naive"])
    assert scores["skill"] > 0.2 and scores["p_value"] < 0.01
    assert scores["verdict"] == "no_better" and scores["summary"].startswith("no better than seasonal naive at lag 7")
    assert run.unmet("verdict == better")


def make_panel_with_zero_training_series():
    frames = [make_seasonal_frame(120, seed).assign(id=f"s{seed}") for seed in range(6)]
    return pd.concat([*frames, make_daily_frame([0] * 90 + list(make_seasonal_frame(30, noise=9).y), id="late")])


def compute_skills(frame, model, dataset, **sections):
    metrics = fit_model(frame, model, dataset, **sections).compute_metrics().to_json()
    return [(metrics[name]["skill"], metrics[name]["verdict"]) for name in ("validation", "test")]


@hypothesis_settings(max_examples=12)
@given(
    factor=st.sampled_from([1e-9, 1e-3, 7, 1e6]),
    model=st.sampled_from(["seasonal_mean", "linear", {"builder": "random_features", "units": 20}]),
    metric=st.sampled_from(["mae", "mse"]),
    log=st.booleans(),
    include_validation=st.booleans(),
)
def test_skill_and_verdict_are_scale_invariant(factor, model, metric, log, include_validation):
    frame = make_panel_with_zero_training_series()
    sections = {
        "evaluate": {"metric": metric},
        "transform": {"log": log},
        "train": {"include_validation": include_validation},
    }
    expected = compute_skills(frame, model, {"series": "id"}, **sections)
    scaled = compute_skills(frame.assign(y=frame.y * factor), model, {"series": "id"}, **sections)
    assert scaled == [(pytest.approx(skill, abs=1e-6), verdict) for skill, verdict in expected]


def test_skill_ignores_target_that_is_zero_in_training():
    frame, dataset = make_seasonal_frame().assign(z=[0] * 150 + list(range(50))), {"target": ["y", "z"]}
    expected = compute_skills(frame, "seasonal_mean", {})
    for factor in (1, 1000):
        skills = compute_skills(frame.assign(z=frame.z * factor), "seasonal_mean", dataset)
        assert skills == [(pytest.approx(skill), verdict) for skill, verdict in expected]
    assert '"z" is 0 in every training row' in " ".join(prepare_data(frame, "naive", dataset).iter_warnings())


@given(seed=st.integers(0, 1000), copy_count=st.integers(2, 4))
def test_duplicate_table_rows_share_split(seed, copy_count):
    rows = pd.DataFrame(np.random.default_rng(seed).integers(0, 9, (60, 3)), columns=["a", "b", "y"], dtype=float)
    rows.loc[:9, "a"] = np.nan
    frame = pd.concat([rows] * copy_count).sample(frac=1, random_state=seed)
    labels = prepare_data(frame, "mean", {"layout": "table"}, seed=seed).data_split.labels
    assert frame.assign(label=labels).groupby(["a", "b", "y"], dropna=False).label.nunique().max() == 1
    assert set(labels) == {0, 1, 2}


def test_duplicated_noise_rows_give_no_skill():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 4)), columns=[*"abcy"])
    run = forecast.train(
        make_config({"builder": "trees", "min_leaf_rows": 2}, {"layout": "table"}), pd.concat([rows] * 3)
    )
    assert run.metrics["test"]["verdict"] != "better" and run.metrics["test"]["skill"] < 0.1
    assert run.evaluate()["test"] == run.metrics["test"]
