"""The `linear` builder, which is also the base of the other closed-form regressions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from forecast_cli.config.training import TrainOptions
from forecast_cli.cost import SECONDS_PER_OPERATION, SECONDS_PER_VALUE, CostEstimate, estimate_gather_seconds
from forecast_cli.forecaster import Builder, Capabilities, FitTask, ForecastBatch, Forecaster, ModelState
from forecast_cli.metrics.validation_loss import compute_validation_loss
from forecast_cli.models.regression.design_matrix import (
    ChannelMode,
    build_design_matrix,
    from_samples,
    get_default_channel_mode,
)
from forecast_cli.models.regression.ridge import (
    MAX_FIT_OPERATIONS,
    VALUES_PER_BATCH,
    RidgeSolver,
    measure_regression,
    predict_linear,
)
from forecast_cli.windows.model_shape import ModelShape
from forecast_cli.windows.windows import Windows

MAX_VALIDATION_VALUES = 4_000_000
"""The penalty is selected on as many validation windows as have this many features and targets in total."""
PENALTY_SELECTION_SECONDS = 0.2


class Linear(Builder):
    """Ridge regression from the window to every step ahead, in closed form."""

    capabilities = Capabilities(default_center="mean")
    penalty_grid: ClassVar[np.ndarray] = 10 ** np.arange(2, -8.6, -0.5)

    penalty: Annotated[float, Field(ge=0)] | None = None
    """The L2 penalty, relative to the mean variance of the features. Default: the best on validation."""
    channels: ChannelMode | None = None
    """How several targets are modelled: one set of weights for all (`shared`), one for each (`separate`), or one
    model that reads every target's history (`mixed`). Default: `shared`, or `separate` if there are covariates."""
    robust: bool = False
    """Refit once with less weight on the windows that have large errors, which approaches least absolute error."""

    @property
    def channel_mode(self) -> ChannelMode:
        """`channels`, once `resolve_options` has filled it in."""
        assert self.channels
        return self.channels

    def resolve_options(self, task: FitTask) -> Self:
        """Return these options with the defaults that depend on `task` filled in."""
        return self.replace(channels=self.channels or get_default_channel_mode(task.train.shape))

    def build_features(self, windows: Windows) -> np.ndarray:
        """Return the design matrix, shape (group_count, sample_count, feature_count)."""
        return build_design_matrix(windows, self.channel_mode)

    def get_training_windows(self, train: Windows) -> Windows:
        """Return the windows whose targets the regression is fitted to."""
        return train

    def sample_validation_windows(self, validation: Windows) -> Windows:
        """Return the validation windows on which the penalty is selected."""
        values_per_window = self.build_features(validation[:1]).size + validation.shape.outputs
        return validation.sample(MAX_VALIDATION_VALUES // values_per_window)

    def predict_from_features(self, weights: np.ndarray, windows: Windows, features: np.ndarray) -> np.ndarray:
        """Return the point forecast of `windows`, whose design matrix is `features`, in model units."""
        return from_samples(predict_linear(weights, features), self.channel_mode, windows.encoded.target_count)

    def validate_task(self, task: FitTask) -> None:
        options = self.resolve_options(task)
        measure_regression(options.get_training_windows(task.train), options.build_features, options.channel_mode)

    def fit(self, task: FitTask) -> Forecaster:
        options = self.resolve_options(task)
        solver = RidgeSolver(options.get_training_windows(task.train), options.build_features, options.channel_mode)
        if self.robust:
            solver.accumulate_statistics(previous_weights=solver.solve(solver.get_default_penalty()))
        penalty = options._select_penalty(solver, task) if self.penalty is None else self.penalty
        return LinearForecaster(options.replace(penalty=penalty), solver.solve_masked(penalty))

    def _select_penalty(self, solver: RidgeSolver, task: FitTask) -> float:
        if not len(task.validation):
            return solver.get_default_penalty()
        validation = self.sample_validation_windows(task.validation)
        features = self.build_features(validation)

        def compute_loss(weights: np.ndarray) -> float:
            with np.errstate(over="ignore", invalid="ignore"):
                point = validation.to_original_units(self.predict_from_features(weights, validation, features))
            return compute_validation_loss([(validation, point)], task.metric)

        return solver.select_penalty(list(self.penalty_grid), compute_loss)

    def restore(self, state: ModelState, shape: ModelShape) -> Forecaster:
        return LinearForecaster(self, state["weights"])

    def estimate_cost(self, train: Windows, train_options: TrainOptions) -> CostEstimate:
        return self._estimate_regression_cost(train)

    def _estimate_regression_cost(
        self, train: Windows, random_feature_count: int = 0, recursive_validation_steps: int = 0
    ) -> CostEstimate:
        """Estimate the cost. A recursive model gives the number of steps on which it selects its penalty."""
        shape = train.shape
        design = build_design_matrix(train[:1], self.channels or get_default_channel_mode(shape))
        group_count, samples_per_group, input_count = design.shape
        sample_count, feature_count = group_count * samples_per_group, input_count + random_feature_count
        output_count = 1 if recursive_validation_steps else shape.outputs / sample_count

        gather_seconds = estimate_gather_seconds(shape)
        projection_seconds = 2 * input_count * random_feature_count * SECONDS_PER_OPERATION
        feature_seconds = sample_count * (feature_count * SECONDS_PER_VALUE + projection_seconds)
        gram_operations = sample_count * feature_count * (feature_count + 2 * output_count)
        window_count = min(len(train), MAX_FIT_OPERATIONS / gram_operations)
        fit_seconds = window_count * (gather_seconds + feature_seconds + gram_operations * SECONDS_PER_OPERATION)
        fit_seconds += group_count * feature_count**3 * 20 * SECONDS_PER_OPERATION  # The eigendecomposition.
        if self.robust:
            fit_seconds *= 2
        predict_seconds = feature_seconds + sample_count * feature_count * output_count * 2 * SECONDS_PER_OPERATION
        selection_seconds = PENALTY_SELECTION_SECONDS
        if recursive_validation_steps:
            predict_seconds *= train.window_spec.max_lead
            selection_seconds = 16 * recursive_validation_steps * feature_seconds / sample_count  # About 16 penalties.
        return CostEstimate(fit_seconds + selection_seconds, gather_seconds + predict_seconds)


@dataclass
class LinearForecaster(Forecaster):
    """A fitted regression."""

    options: Linear
    weights: np.ndarray
    """Shape (group_count, feature_count + 1, output_count). The last row is the intercept."""

    def predict(self, windows: Windows) -> ForecastBatch:
        options = self.options
        batches = windows.iter_batches(self.weights.shape[1] * windows.encoded.target_count, VALUES_PER_BATCH)
        points = [
            options.predict_from_features(self.weights, batch, options.build_features(batch)) for batch in batches
        ]
        return ForecastBatch(np.concatenate(points))

    def get_state(self) -> ModelState:
        return {"weights": self.weights}

    def get_fit_metadata(self) -> dict[str, Any]:
        return {"parameters": self.weights.size}
