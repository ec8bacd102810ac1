"""Ensemble weights and quantiles."""

import numpy as np
import pytest

from forecast_cli.models.ensemble import fit_greedy_weights
from tests.support import fit_and_load_predictor, fit_spec, make_daily_frame, make_seasonal_frame, prepare_data


def test_greedy_weights_cancel_opposite_errors_and_skip_biased_member():
    errors = np.random.default_rng(0).normal(size=100)
    assert fit_greedy_weights(np.stack([errors, -3 * errors, errors + 50]), "mse").tolist() == [0.75, 0.25, 0]


def test_out_of_fold_weights_exclude_own_window():
    members = ["seasonal_naive", "seasonal_mean", "linear", "naive"]

    def predict_last_window(last_value):
        frame = make_seasonal_frame(noise=4)
        frame.loc[169, "y"] = last_value  # The last validation row: a target, and never an input.
        fixed = [{"builder": "linear", "penalty": 1} if member == "linear" else member for member in members]
        prepared = prepare_data(frame, {"builder": "ensemble", "members": fixed}, evaluate={"metric": "mse"})
        model, last = fit_spec(prepared), prepared.fit_windows[1][-1:]
        return model.predict(last, out_of_fold=True).point, model.predict(last).point

    (out_of_fold, in_sample), (out_of_fold_again, in_sample_again) = predict_last_window(-500), predict_last_window(500)
    np.testing.assert_allclose(out_of_fold, out_of_fold_again)
    assert not np.allclose(in_sample, in_sample_again)


def predict_last_validation_window(members, weights):
    """The window's origin is the value 19, after 0, 1, ..., 18."""
    model = {"builder": "ensemble", "members": members, "weights": weights}
    sections = {"window": {"lookback": 1, "horizon": 1}, "split": {"validation": 5, "test": 0}}
    prepared = prepare_data(make_daily_frame(range(21)), model, **sections)
    forecast = fit_spec(prepared).predict(prepared.fit_windows[1][-1:])
    return forecast.point.item(), {level: quantile.item() for level, quantile in forecast.quantiles.items()}


@pytest.mark.usefixtures("median_builder")
def test_quantiles_are_weighted_mean_of_member_quantiles():
    # The last 11 values have the quantiles 10, 14 and 18, and the last 6 have 14.5, 16.5 and 18.5.
    members = [{"builder": "median", "length": 11}, {"builder": "median", "length": 6}]
    point, quantiles = predict_last_validation_window(members, [3, 1])
    assert point == pytest.approx(14.625)
    assert quantiles == pytest.approx({0.1: 11.125, 0.9: 18.125})


@pytest.mark.usefixtures("median_builder")
def test_member_without_quantiles_changes_only_point():
    members = [{"builder": "median", "length": 11}, "naive"]
    assert predict_last_validation_window(members, [1, 1]) == (pytest.approx(16.5), pytest.approx({0.1: 10, 0.9: 18}))
    assert predict_last_validation_window(members, [0, 1]) == (pytest.approx(19), {})


@pytest.mark.usefixtures("median_builder")
def test_intervals_follow_skew_of_member_quantiles():
    # For an exponential distribution, the 90% quantile is 2.7 times as far from the median as the 10% quantile.
    frame = make_daily_frame(100 + np.random.default_rng(0).exponential(size=1500))
    members = [{"builder": "median", "length": length} for length in (200, 400)]
    prepared, predictor = fit_and_load_predictor(frame, {"builder": "ensemble", "members": members})
    forecast = predictor.predict_batch(prepared.build_test_windows())
    lower, upper = forecast.intervals["80"]
    actual = forecast.windows.gather_actuals()
    assert np.mean((upper - forecast.point) / (forecast.point - lower)) == pytest.approx(2.7, abs=0.5)
    assert (np.mean(actual < lower), np.mean(actual > upper)) == pytest.approx((0.1, 0.1), abs=0.05)
