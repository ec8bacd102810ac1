"""The model contract: a `Builder` fits a `Forecaster`, which maps windows to a `ForecastBatch`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, final

import numpy as np

from forecast_cli.config.options import Options
from forecast_cli.config.training import Metric, TrainOptions
from forecast_cli.cost import SECONDS_PER_VALUE, CostEstimate
from forecast_cli.metrics.pointwise import Intervals
from forecast_cli.monitor import Monitor
from forecast_cli.splits.data_split import RefitFold
from forecast_cli.windows.context import ContextBatch, gather_context
from forecast_cli.windows.model_shape import ModelShape
from forecast_cli.windows.transform import Centering
from forecast_cli.windows.window_spec import WindowSpec
from forecast_cli.windows.windows import Windows

ModelState = dict[str, Any]
"""What a fitted model is restored from. A value is a NumPy array, or a string whose key is its file name."""


def add_key_prefix(prefix: str, state: Mapping[str, Any]) -> ModelState:
    return {f"{prefix}/{key}": value for key, value in state.items()}


def strip_key_prefix(prefix: str, state: ModelState) -> ModelState:
    """Return the entries that `add_key_prefix` put under `prefix`."""
    return {key.removeprefix(f"{prefix}/"): value for key, value in state.items() if key.startswith(f"{prefix}/")}


def get_quantile_levels(interval_level: str) -> tuple[float, float]:
    """Return the quantile levels that bound a central interval: (0.1, 0.9) for "80"."""
    half_width = float(interval_level) / 200
    return round(0.5 - half_width, 12), round(0.5 + half_width, 12)


@dataclass(frozen=True)
class ForecastBatch:
    """The forecasts of a batch of windows. Every array has shape (window_count, horizon, target_count)."""

    point: np.ndarray
    quantiles: Mapping[float, np.ndarray] = field(default_factory=dict)
    """The forecast at each quantile level between 0 and 1. Empty if the model has only a point forecast."""

    def map_arrays(self, function: Callable[[np.ndarray], np.ndarray]) -> ForecastBatch:
        """Return the batch with `function`, which must preserve order, applied to the point and every quantile."""
        return ForecastBatch(function(self.point), {level: function(array) for level, array in self.quantiles.items()})

    def get_intervals(self, interval_levels: Iterable[str]) -> Intervals:
        """Return the bounds of the central interval at each level in percent. The quantiles must include them."""
        intervals = {}
        for interval_level in interval_levels:
            lower, upper = get_quantile_levels(interval_level)
            intervals[interval_level] = self.quantiles[lower], self.quantiles[upper]
        return intervals

    @classmethod
    def concatenate(cls, batches: Iterable[ForecastBatch]) -> ForecastBatch:
        """Join one or more batches with the same quantile levels along the window axis."""
        batches = list(batches)
        if len(batches) == 1:
            return batches[0]
        return cls(
            np.concatenate([batch.point for batch in batches]),
            {level: np.concatenate([batch.quantiles[level] for batch in batches]) for level in batches[0].quantiles},
        )


@dataclass(frozen=True)
class FitTask:
    """Everything that fitting may read. Its arrays hold no test row."""

    train: Windows
    validation: Windows
    """Empty if nothing is held out, or if every hyperparameter is already fixed."""
    train_options: TrainOptions
    metric: Metric = "mae"
    """The metric of the validation loss."""
    seed: int = 0
    monitor: Monitor = field(default_factory=Monitor)
    checkpoint_directory: Path | None = None
    has_explicit_lookback: bool = True
    """Whether the config sets the lookback, which a search must then not exceed."""
    refit_folds: tuple[RefitFold, ...] = ()
    """The rolling-origin folds of `validation` after the first. Empty if it is a single fold."""

    def with_checkpoint_subdirectory(self, name: str) -> FitTask:
        """Return the task for one of several fits, each of which needs its own checkpoints."""
        if self.checkpoint_directory is None:
            return self
        return replace(self, checkpoint_directory=self.checkpoint_directory / name)

    def without_validation(self, train: Windows) -> FitTask:
        """Return the task that fits fixed hyperparameters on `train`."""
        return replace(self, train=train, validation=train[:0], refit_folds=())


@dataclass(frozen=True)
class Capabilities:
    """What a builder declares about itself, so that no other code has to know it by name."""

    supports_tables: bool = True
    """Whether it can fit a table without time. Every builder can fit series."""
    uses_covariates: bool = True
    """If False, the user is warned that the configured covariates are ignored."""
    is_trained: bool = True
    """Whether it learns parameters from windows. False for a fixed formula, and for a combination of other models."""
    reads_context: bool = False
    """Whether it reads a masked, variable-length `ContextBatch` and not fixed windows."""
    default_center: Centering = "none"
    """The default of `transform.center`, if `is_trained`."""
    includes_validation: bool = False
    """The default of `train.include_validation`."""

    @property
    def needs_complete_windows(self) -> bool:
        """Whether padded windows must be left out of training, because the model cannot mask the padding."""
        return self.is_trained and not self.reads_context


class Builder(Options):
    """The `model:` section: which model is fitted, and its options."""

    builder: str
    """A name from `forecast list`, or `file.py:function` for your own Keras model."""

    capabilities: ClassVar[Capabilities] = Capabilities()

    @property
    def runs_code(self) -> bool:
        """Whether fitting or restoring the model executes a user's file."""
        return False

    def validate_task(self, task: FitTask) -> None:
        """Raise the `InputError` that `fit` would raise for `task`, without fitting. `forecast check` calls this."""

    def estimate_cost(self, train: Windows, train_options: TrainOptions) -> CostEstimate:
        """Estimate the time to fit on `train` and to predict one window. The default suits a fixed formula."""
        return CostEstimate(0, 8 * SECONDS_PER_VALUE * train.shape.outputs)

    @abstractmethod
    def fit(self, task: FitTask) -> Forecaster:
        """Fit on `task.train`, selecting any unset hyperparameter on `task.validation` if that is not empty."""

    @abstractmethod
    def restore(self, state: ModelState, shape: ModelShape) -> Forecaster:
        """Rebuild a fitted model from its `get_state()`, for windows of `shape`. `self` is its `options`."""


class Forecaster(ABC):
    """A fitted model. It works in model units, and knows nothing of scaling, timestamps or files."""

    options: Builder
    """The builder with every selected hyperparameter filled in, so that it can be refitted without validation."""

    @abstractmethod
    def predict(self, windows: Windows) -> ForecastBatch:
        """Forecast each window, in model units. No forecast may depend on the other windows of the batch."""

    def predict_out_of_fold(self, windows: Windows) -> ForecastBatch:
        """Forecast validation windows for calibration, without parameters that were fitted on their targets."""
        return self.predict(windows)

    def get_state(self) -> ModelState:
        """Return the fitted parameters, for `Builder.restore`."""
        return {}

    def get_context_length(self, window_spec: WindowSpec) -> int:
        """Return the largest number of rows, up to and including the origin, that `predict` reads."""
        return window_spec.context_length

    def get_min_context_length(self, window_spec: WindowSpec) -> int:
        """Return the least number of rows, up to and including the origin, that `predict` needs without padding."""
        return self.get_context_length(window_spec)

    def estimate_values_per_window(self, shape: ModelShape) -> int:
        """Estimate the number of past values that `predict` holds in memory per window, which sets the batch size."""
        return shape.lookback * shape.channels if self.options.capabilities.is_trained else 0

    def get_selected_options(self) -> Builder | None:
        """If fitting searched among builders, return the options that repeat its result without the search."""
        return None

    def get_fit_metadata(self) -> dict[str, Any]:
        """Return JSON values for the run's record, such as `parameters`, `epochs`, `best_epoch` or `leaderboard`."""
        return {}


class ContextForecaster(Forecaster):
    """A fitted model that reads a masked, variable-length context. Its builder declares `reads_context`."""

    max_context_length: int
    """The largest number of rows, up to and including the origin, that the model reads."""

    @abstractmethod
    def predict_context(self, context: ContextBatch) -> ForecastBatch:
        """Forecast each window of `context`, in model units. No forecast may depend on the amount of padding."""

    @final
    def predict(self, windows: Windows) -> ForecastBatch:
        return self.predict_context(gather_context(windows, self.max_context_length))

    def get_context_length(self, window_spec: WindowSpec) -> int:
        return self.max_context_length

    def get_min_context_length(self, window_spec: WindowSpec) -> int:
        return 1

    def estimate_values_per_window(self, shape: ModelShape) -> int:
        return self.max_context_length * shape.channels
