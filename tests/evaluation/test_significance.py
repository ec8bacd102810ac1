"""The Diebold-Mariano test: its false-positive rate, its interval and its summary."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from forecast_cli.evaluation.significance import (
    Comparison,
    _compute_cosine_contrasts,
    adjust_holm,
    run_diebold_mariano_test,
)
from forecast_cli.metrics.window_errors import WindowErrors
from tests.support import fit_model, make_daily_frame


def make_window_errors(losses, origins=None, series=None):
    window_count = len(losses)
    origins = np.arange(window_count) if origins is None else origins
    series = np.zeros(window_count, dtype=int) if series is None else series
    ones, absolute = np.ones((window_count, 1)), np.reshape(losses, (-1, 1))
    return WindowErrors(series, origins, series, ones, absolute, absolute**2, ones)


def compare_losses(model_losses, reference_losses, max_lead, **window_keys):
    model, reference = (make_window_errors(losses, **window_keys) for losses in (model_losses, reference_losses))
    return run_diebold_mariano_test(model, reference, "mae", max_lead)


def simulate_losses(random, origin_count, horizon):
    """Return the naive forecast's mean absolute errors on a random walk, which overlap from origin to origin."""
    walk = random.normal(size=origin_count + horizon).cumsum()
    windows = np.lib.stride_tricks.sliding_window_view(walk, horizon + 1)
    return np.abs(windows[:, 1:] - windows[:, :1]).mean(axis=1)


@pytest.mark.parametrize(("origin_count", "horizon"), [(30, 1), (200, 24), (1000, 24), (300, 7)])
def test_false_positive_rate_is_near_five_percent(origin_count, horizon):
    random, p_values = np.random.default_rng(0), []
    for _ in range(1000):
        model_losses, reference_losses = (simulate_losses(random, origin_count, horizon) for _ in range(2))
        p_values.append(compare_losses(model_losses, reference_losses, horizon).p_value)
    assert 0.02 <= np.mean(np.array(p_values) < 0.05) <= 0.08


def test_duplicated_series_do_not_change_p_value():
    random = np.random.default_rng(0)
    model_losses, reference_losses = (simulate_losses(random, 100, 3) for _ in range(2))
    window_keys = {"origins": np.tile(np.arange(100), 20), "series": np.repeat(np.arange(20), 100)}
    duplicated = compare_losses(np.tile(model_losses, 20), np.tile(reference_losses, 20), 3, **window_keys)
    assert duplicated.p_value == pytest.approx(compare_losses(model_losses, reference_losses, 3).p_value)


def test_skill_interval_has_95_percent_coverage():
    random, is_covered = np.random.default_rng(0), []
    for _ in range(600):
        low, high = compare_losses(0.6 * simulate_losses(random, 400, 7), simulate_losses(random, 400, 7), 7).interval
        is_covered.append(low <= 0.4 <= high)
    assert 0.92 <= np.mean(is_covered) <= 0.98


@pytest.mark.parametrize("builder", ["linear", "drift"])
def test_models_rarely_beat_naive_on_random_walks(builder):
    random = np.random.default_rng(0)
    frames = [make_daily_frame(random.normal(size=400).cumsum()) for _ in range(35)]
    results = [fit_model(frame, builder).compute_metrics().to_json()["test"] for frame in frames]
    # Chance alone must often favour the model, or the test would have nothing to reject.
    assert sum(result["skill"] > 0 for result in results) >= 7
    assert sum(result["verdict"] == "better" for result in results) <= 0.08 * len(results)


def test_single_origin_of_many_series_uses_paired_t_test():
    model_losses, reference_losses = np.random.default_rng(0).gamma(2, size=(2, 40)) * [[0.5], [1]]
    result = compare_losses(model_losses, reference_losses, 48, origins=np.zeros(40, int), series=np.arange(40))
    assert result.p_value == pytest.approx(stats.ttest_rel(model_losses, reference_losses).pvalue)
    assert "for this period" in result.format_summary("naive")


def test_too_few_independent_windows_give_no_p_value():
    result = compare_losses(np.ones(50), np.arange(50.0) + 2, 24)
    assert (result.verdict, result.p_value, result.interval, result.independent) == ("too_short", None, None, 3)


@given(seed=st.integers(0, 10_000), loss_ratio=st.floats(0.7, 1.3))
def test_interval_agrees_with_verdict(seed, loss_ratio):
    random = np.random.default_rng(seed)
    result = compare_losses(loss_ratio * simulate_losses(random, 200, 2), simulate_losses(random, 200, 2), 2)
    low, high = result.interval
    assert low <= result.skill <= high
    assert (result.verdict == "better", result.verdict == "worse") == (low > 0, high < 0)
    assert result.verdict != "too_short"


def test_summary_states_skill_and_interval():
    result = Comparison(0.11, "better", (0.08, 0.14), 0.001)
    assert result.format_summary("seasonal naive") == "11% better than seasonal naive (95% interval 8% to 14%)"
    assert result.format_summary("naive", "mse") == "11% better than naive in MSE (95% interval 8% to 14%)"


def test_summary_omits_interval_for_identical_forecasts():
    metrics = fit_model(make_daily_frame(np.arange(200) // 40), "naive").compute_metrics().to_json()
    assert metrics["test"]["summary"] == "no better than naive"


def test_adjust_holm_is_monotonic_and_skips_none():
    assert adjust_holm([0.01, None, 0.04, 0.03]) == pytest.approx([0.03, None, 0.06, 0.06])
    assert adjust_holm([0.6, 0.7]) == [1, 1]


@given(origin_count=st.integers(6, 5000))
def test_cosine_contrasts_match_their_definition(origin_count):
    losses = np.random.default_rng(origin_count).random((2, origin_count))
    contrasts = _compute_cosine_contrasts(losses, effective_count=origin_count)
    frequencies = np.pi * np.arange(1, contrasts.shape[1] + 1) / origin_count
    basis = np.sqrt(2 / origin_count) * np.cos(np.outer(np.arange(origin_count) + 0.5, frequencies))
    np.testing.assert_allclose(contrasts, losses @ basis, atol=1e-10)
