"""The `naive` builder."""

import numpy as np

from forecast_cli.models.baselines.base import BaselineBuilder
from forecast_cli.windows.windows import Windows


class Naive(BaselineBuilder):
    """The value at the origin, repeated for every step."""

    def compute_forecast(self, windows: Windows) -> np.ndarray:
        return windows.gather_lags(np.array([0]))
