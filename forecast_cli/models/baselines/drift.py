"""The `drift` builder."""

import numpy as np

from forecast_cli.config.options import PositiveInt
from forecast_cli.models.baselines.base import BaselineBuilder
from forecast_cli.windows.windows import Windows


class Drift(BaselineBuilder):
    """Linear extrapolation of the line through the first value and the value at the origin."""

    over: PositiveInt = 5_000
    """The largest number of steps before the origin over which the slope is measured."""

    def compute_forecast(self, windows: Windows) -> np.ndarray:
        last, first = windows.gather_lags(np.array([0])), windows.gather_lags(np.array([self.over]))
        slope = (last - first) / np.clip(windows.row_offsets, 1, self.over)[:, None, None]
        return last + slope * windows.window_spec.lead_steps[:, None]

    def get_context_length(self) -> int:
        return self.over + 1
