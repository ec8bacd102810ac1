"""The builders' cost estimates, and the budget that they are charged to."""

import pytest

from forecast_cli.automl.cost_model import Budget, CandidateCost, estimate_candidate_cost
from forecast_cli.models.model_spec import ModelSpec
from forecast_cli.monitor import Monitor
from tests.support import make_seasonal_frame, prepare_data

SHORT_TRAINING = {"epochs": 2, "steps_per_epoch": 50, "batch_size": 10}


def build_task(**sections):
    return prepare_data(make_seasonal_frame(), **sections).build_task(Monitor(), None)


def test_gru_cost_matches_worked_example():
    spec = ModelSpec.model_validate({"builder": "gru", "units": 8, "train": SHORT_TRAINING})
    # A window gathers 14 inputs and 3 targets. Each of 14 steps multiplies and adds 3 gates of 8 × (8 + 1) weights.
    window_seconds = 17 * 4e-9 + 14 * 2 * 3 * 8 * 9 / 6e10
    fit_seconds = 5 + 100 * (8e-4 + 10 * 2 * window_seconds)
    cost = estimate_candidate_cost(spec, build_task(split={"validation": 22}), selection_window_count=1000)
    assert cost.selection_seconds == pytest.approx(fit_seconds + 1000 * window_seconds, rel=1e-9)
    assert cost.member_seconds == pytest.approx(1.2 * fit_seconds + 4 * 20 * window_seconds, rel=1e-9)


def test_member_cost_excludes_refit_without_include_validation():
    spec = ModelSpec.model_validate({"builder": "gru", "train": SHORT_TRAINING})
    assert estimate_candidate_cost(spec, build_task(train={"include_validation": False}), 1).member_seconds < 0.01


@pytest.mark.parametrize(
    ("builder", "larger_options"),
    [
        ("linear", {"lookback": 50}),
        ("linear", {"robust": True}),
        ("random_features", {"units": 2_000}),
        ("trees", {"max_rounds": 2_000}),
        ("trees", {"leaves": 127}),
        ("lstm", {"bidirectional": True}),
        ("nhits", {"units": [512, 512]}),
        ("dense", {"train": {"epochs": 100}}),
    ],
)
def test_fit_cost_grows_with_model_size(builder, larger_options):
    default, larger = (ModelSpec.model_validate({"builder": builder} | options) for options in ({}, larger_options))
    task = build_task()
    assert 0 < default.estimate_cost(task).fit_seconds < larger.estimate_cost(task).fit_seconds


@pytest.mark.parametrize(
    ("member_seconds", "reserved_seconds", "is_admitted"),
    [(5, 0, True), (6, 0, False), (3, 4, True), (4, 4, False), (0, 6, False)],
)
def test_budget_reserves_time_for_ensemble_members(member_seconds, reserved_seconds, is_admitted):
    budget = Budget(total_seconds=10, time_limit=60)
    budget.spent_seconds = 3
    assert budget.admit_candidate(CandidateCost(2, member_seconds), reserved_seconds) == is_admitted
    assert budget.rejected_count == (0 if is_admitted else 1)
