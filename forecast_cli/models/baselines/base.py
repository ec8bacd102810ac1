"""The base classes of the baselines that apply a fixed formula to the target history."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from forecast_cli.config.durations import Length
from forecast_cli.forecaster import Builder, Capabilities, FitTask, ForecastBatch, Forecaster, ModelState
from forecast_cli.windows.model_shape import ModelShape
from forecast_cli.windows.window_spec import WindowSpec
from forecast_cli.windows.windows import Windows


class BaselineBuilder(Builder):
    """A baseline without fitted parameters. A subclass implements `compute_forecast`."""

    capabilities = Capabilities(supports_tables=False, uses_covariates=False, is_trained=False)

    @abstractmethod
    def compute_forecast(self, windows: Windows) -> np.ndarray:
        """Return a point forecast that broadcasts to (window_count, horizon, target_count)."""

    def get_context_length(self) -> int:
        """Return the largest number of rows, up to and including the origin, that the formula reads."""
        return 1

    def get_min_context_length(self) -> int:
        """Return the least number of rows from which the formula needs no fallback."""
        return 1

    def validate_task(self, task: FitTask) -> None:
        self.fit(task)

    def fit(self, task: FitTask) -> Forecaster:
        return _BaselineForecaster(self)

    def restore(self, state: ModelState, shape: ModelShape) -> Forecaster:
        return _BaselineForecaster(self)


class SeasonalBaselineBuilder(BaselineBuilder):
    """A baseline that reads the same phase of earlier seasons."""

    season: Length | None = None
    """The seasonal period, in steps or as a duration. Default: `dataset.season`."""

    @property
    def period(self) -> int:
        """The season in steps, once `fit` has resolved it."""
        assert isinstance(self.season, int)
        return self.season

    def get_min_context_length(self) -> int:
        return self.period

    def fit(self, task: FitTask) -> Forecaster:
        dataset = task.train.dataset
        assert dataset.timeline
        period = dataset.timeline.duration_to_steps(self.season or dataset.season, "model.season")
        return _BaselineForecaster(self.replace(season=period))


def get_seasonal_lags(lead_steps: np.ndarray, period: int) -> np.ndarray:
    """Return the lag of the latest row that has the same seasonal phase as each of `lead_steps`."""
    return -lead_steps % period


@dataclass
class _BaselineForecaster(Forecaster):
    options: BaselineBuilder

    def predict(self, windows: Windows) -> ForecastBatch:
        shape = (len(windows), windows.window_spec.horizon, windows.encoded.target_count)
        return ForecastBatch(np.broadcast_to(self.options.compute_forecast(windows), shape))

    def get_context_length(self, window_spec: WindowSpec) -> int:
        return self.options.get_context_length()

    def get_min_context_length(self, window_spec: WindowSpec) -> int:
        return self.options.get_min_context_length()
