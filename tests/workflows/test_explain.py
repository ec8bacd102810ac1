"""`forecast explain`: permutation importance of inputs and lags."""

import json

import numpy as np
import pytest

import forecast_cli as forecast
from tests.support import make_config, make_daily_frame, make_table_frame, run_cli, run_train, write_experiment

pytestmark = pytest.mark.usefixtures("no_plots")


def test_explain_finds_relevant_input_and_lag():
    random = np.random.default_rng(0)
    cause = random.normal(size=606)
    frame = make_daily_frame(cause[:-6] + random.normal(0, 0.1, 600), cause=cause[6:], noise=random.normal(size=600))
    sections = {"window": {"lookback": 10, "horizon": 1}, "transform": {"center": "none"}}
    run = run_train(write_experiment(frame, "linear", {"past": "all"}, **sections))
    rows = json.loads(run_cli("explain", run, "--json").stdout)
    assert {row["name"] for row in rows if row["increase"] > 1} == {"cause", "4-7"}
    assert (run / "plots/importance.png").stat().st_size > 1000


def test_explain_ranks_table_inputs():
    rows = forecast.train(make_config("linear", {"layout": "table"}), make_table_frame()).explain()
    assert [row["name"] for row in rows] == ["size", "kind", "street"]
