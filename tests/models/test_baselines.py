"""The baselines against values worked out by hand."""

import pytest

from tests.support import fit_spec, make_daily_frame, prepare_data


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("naive", [19, 19, 19, 19]),
        ({"builder": "seasonal_naive", "season": 3}, [13, 19, 9, 13]),
        ("drift", [25, 28, 31, 34]),
        ({"builder": "seasonal_mean", "season": 3}, [8.5, 9, 6, 8.5]),
        ("mean", [8, 8, 8, 8]),
    ],
)
def test_baseline_matches_worked_example(model, expected):
    frame = make_daily_frame([1, 3, 4, 7, 9, 13, 19, 0, 0, 0, 0, 0])
    prepared = prepare_data(
        frame, model, window={"lookback": 1, "lead": 2, "horizon": 4}, split={"validation": 0, "test": 5}
    )
    assert fit_spec(prepared).predict(prepared.build_test_windows()).point.ravel() == pytest.approx(expected)
