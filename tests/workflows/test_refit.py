"""`forecast refit`: a fit on all rows that inherits calibration and scores."""

import json

import pytest

import forecast_cli as forecast
from tests.support import make_seasonal_frame, run_cli, run_train, write_experiment

pytestmark = pytest.mark.usefixtures("no_plots")


@pytest.fixture
def parent():
    return forecast.open_run(run_train(write_experiment(make_seasonal_frame(230)[:200], "mean")))


def test_refit_trains_on_all_rows_and_keeps_calibration(parent):
    table, parent_table = forecast.open_run(run_train(parent.path, command="refit")).predict(), parent.predict()
    assert table.forecast[0] == pytest.approx(make_seasonal_frame(230).y[:200].mean())
    expected_half_widths = (parent_table.hi_80 - parent_table.forecast).tolist()
    assert (table.hi_80 - table.forecast).tolist() == pytest.approx(expected_half_widths, rel=0.02)


def test_gates_reject_inherited_scores_but_accept_new_data(parent):
    run = forecast.refit(parent)
    assert run.metrics["test"] == parent.metrics["test"] | {"inherited_from": parent.id}
    assert "inherited" in run_cli("evaluate", run.path, "--require", "mae < 100", status=2).stderr
    make_seasonal_frame(230).to_csv("newer.csv", index=False)
    result = run_cli("evaluate", run.path, "--data", "newer.csv", "--require", "mae < 100", "--json")
    assert json.loads(result.stdout)["test"]["windows"] == 28
