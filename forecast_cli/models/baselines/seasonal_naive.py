"""The `seasonal_naive` builder."""

import numpy as np

from forecast_cli.models.baselines.base import SeasonalBaselineBuilder, get_seasonal_lags
from forecast_cli.windows.windows import Windows


class SeasonalNaive(SeasonalBaselineBuilder):
    """The latest value at the same phase of the season."""

    def compute_forecast(self, windows: Windows) -> np.ndarray:
        lags = get_seasonal_lags(windows.window_spec.lead_steps, self.period)
        # A series that is shorter than a season falls back on its value at the origin.
        return windows.gather_lags(np.where(lags <= windows.row_offsets[:, None], lags, 0))

    def get_context_length(self) -> int:
        return self.period
