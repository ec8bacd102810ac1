"""The `seasonal_mean` builder."""

import numpy as np

from forecast_cli.config.options import PositiveInt
from forecast_cli.models.baselines.base import SeasonalBaselineBuilder, get_seasonal_lags
from forecast_cli.windows.windows import Windows


class SeasonalMean(SeasonalBaselineBuilder):
    """The mean of the latest values at the same phase of the season."""

    seasons: PositiveInt = 8
    """The largest number of seasons to average. A shorter series uses those that it has."""

    def compute_forecast(self, windows: Windows) -> np.ndarray:
        step_lags = get_seasonal_lags(windows.window_spec.lead_steps, self.period)
        lags, lag_index_by_step = np.unique(step_lags, return_inverse=True)
        season_counts = np.clip((windows.row_offsets[:, None] - lags) // self.period + 1, 0, self.seasons)[..., None]
        min_season_count = season_counts.min(initial=self.seasons)
        total = windows.gather_lags(lags)
        for season_index in range(1, season_counts.max(initial=1)):
            values = windows.gather_lags(lags + season_index * self.period)
            if season_index >= min_season_count:
                values = np.where(season_index < season_counts, values, 0)
            total += values
        mean = total / np.maximum(season_counts, 1)
        if min_season_count == 0:  # A phase that a short series lacks falls back on the value at the origin.
            mean = np.where(season_counts > 0, mean, windows.gather_lags(np.array([0])))
        return mean[:, lag_index_by_step]

    def get_context_length(self) -> int:
        return self.period * self.seasons
