"""Rolling-origin folds, and their use in selection and tuning."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forecast_cli.metrics.validation_loss import compute_validation_loss
from forecast_cli.models.cross_validation import fit_folds
from forecast_cli.monitor import Monitor
from tests.support import fit_model, fit_spec, make_daily_frame, make_seasonal_frame, prepare_data

ONE_STEP_AHEAD = {"lookback": 1, "horizon": 1}


@pytest.fixture
def three_validation_folds(monkeypatch):
    monkeypatch.setattr("forecast_cli.workflows.preparation.VALIDATION_FOLD_COUNT", 3)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [(0, 70, 80), (0, 80, 90), (0, 90, 100)]),
        ({"is_sliding": True}, [(0, 70, 80), (10, 80, 90), (20, 90, 100)]),
        ({"size": 4}, [(0, 88, 92), (0, 92, 96), (0, 96, 100)]),
    ],
)
def test_folds_match_worked_example(options, expected):
    split = prepare_data(make_daily_frame(range(100)), split={"test": 30}).data_split
    folds = split.generate_test_folds(3, **options)
    assert [(fold.start.item(), fold.cutoff.item(), fold.stop.item()) for fold in folds] == expected


@given(st.integers(1, 6), st.integers(1, 5), st.integers(1, 4), st.integers(5, 40))
def test_folds_are_consecutive_aligned_and_hold_a_window(fold_count, horizon, origin_spacing, test_rows):
    sections = {"window": {"horizon": horizon}, "split": {"test": test_rows}, "evaluate": {"every": origin_spacing}}
    folds = prepare_data(make_daily_frame(range(120)), **sections).data_split.generate_test_folds(fold_count)
    edges = [fold.cutoff.item() for fold in folds] + [120]
    assert [fold.stop.item() for fold in folds] == edges[1:]
    assert edges[0] <= 120 - test_rows
    assert min(np.diff(edges)) >= horizon
    assert all((edge - (120 - test_rows)) % origin_spacing == 0 for edge in edges[:-1])


@pytest.mark.usefixtures("three_validation_folds")
def test_each_validation_window_uses_latest_model_fitted_before_its_origin():
    prepared = prepare_data(
        make_daily_frame(range(20)), "mean", window=ONE_STEP_AHEAD, split={"validation": 6, "test": 4}
    )
    task = prepared.build_task(Monitor(), None)
    point = fit_folds(prepared.config.model_spec, task).predict_point(task.validation)
    assert point.ravel() == pytest.approx([4.5, 4.5, 5.5, 5.5, 6.5, 6.5])  # The means of 10, 12 and 14 rows.


@pytest.mark.usefixtures("three_validation_folds")
def test_auto_ranks_candidates_on_all_validation_folds():
    prepared = prepare_data(make_seasonal_frame(), {"builder": "auto", "budget": 0.9}, window=ONE_STEP_AHEAD)
    rows = fit_spec(prepared).forecaster.get_fit_metadata()["leaderboard"]
    task = prepared.build_task(Monitor(), None)
    models = fit_folds(prepare_data(make_seasonal_frame(), "linear").config.model_spec, task)
    rolling_mae, holdout_mae = (
        np.abs(point - task.validation.gather_actuals()).mean()
        for point in (models.predict_point(task.validation), models.first.predict(task.validation).point)
    )
    [reported_mae] = [row["validation_mae"] for row in rows if row["model"] == "linear"]
    assert reported_mae == pytest.approx(rolling_mae, rel=1e-9)
    assert reported_mae != pytest.approx(holdout_mae, rel=1e-6)


@pytest.mark.parametrize("metric", ["mae", "mse"])
def test_validation_loss_equals_loss_of_scored_windows(metric):
    frame = make_seasonal_frame().assign(z=lambda rows: rows.y[::-1].to_numpy() * 100)
    frame.loc[150, "y"] = np.nan
    arguments, sections = (frame, "linear", {"target": ["y", "z"]}), {"evaluate": {"metric": metric}}
    prepared = prepare_data(*arguments, **sections)
    model = fit_spec(prepared)
    batches = [(batch, model.predict(batch).point) for batch in prepared.fit_windows[1].iter_batches(1, 5)]
    expected = fit_model(*arguments, **sections).scores["validation"].model.compute_mean_loss(metric)
    assert compute_validation_loss(batches, metric) == pytest.approx(expected)
