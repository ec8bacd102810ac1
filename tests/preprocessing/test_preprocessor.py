"""What the preprocessor fits on the training rows."""

import numpy as np
import pytest

from tests.support import make_daily_frame, prepare_data


@pytest.mark.parametrize(
    ("method", "expected"),
    [("standard", (100 - 5) / np.sqrt(10)), ("minmax", 10), ("robust", (100 - 5) / 5), ("none", 100)],
)
def test_scaling_is_fitted_on_training_rows(method, expected):
    window = {"lookback": 1, "horizon": 1}
    prepared = prepare_data(
        make_daily_frame([*range(11), 100]), window=window, split={"validation": 1, "test": 0}, scale=method
    )
    assert prepared.fit_windows[1].gather_targets().item() == pytest.approx(expected)


def test_categories_are_fitted_on_training_rows():
    frame = make_daily_frame(range(100), sky=["sun", "rain"] * 45 + ["snow"] * 10)
    assert prepare_data(frame, "linear", {"past": ["sky"]}).preprocessor.categories == {"sky": ["rain", "sun"]}
