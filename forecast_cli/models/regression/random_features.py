"""The `random_features` builder."""

from dataclasses import replace
from functools import lru_cache
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from forecast_cli.config.options import PositiveInt
from forecast_cli.config.training import TrainOptions
from forecast_cli.cost import CostEstimate
from forecast_cli.errors import InputError
from forecast_cli.forecaster import Capabilities, FitTask
from forecast_cli.models.regression.design_matrix import from_samples
from forecast_cli.models.regression.linear import Linear
from forecast_cli.models.regression.ridge import predict_linear
from forecast_cli.windows.windows import Windows

MAX_RECURSIVE_VALIDATION_STEPS = 20_000
MAX_RECURSIVE_GROWTH = 1e3
"""A recursive forecast is clipped at this multiple of its largest input, so that a diverging one stays finite."""


class RandomFeatures(Linear):
    """Ridge regression on the inputs and on fixed random sigmoid features of them (Rahimi and Recht, 2008)."""

    capabilities = Capabilities(default_center="none")
    penalty_grid: ClassVar[np.ndarray] = 10 ** np.arange(1, -15.6, -0.5)

    units: Annotated[PositiveInt, Field(le=10_000)] = 1_000
    """The number of random features."""
    gain: Annotated[float, Field(gt=0)] = 1.0
    """The factor on the inputs of the random features. A larger value makes the features more nonlinear."""
    connections: PositiveInt | None = None
    """The number of inputs that each random feature reads; 1 gives an additive model. Default: all."""
    strategy: Literal["direct", "recursive"] = "direct"
    """`direct` forecasts all steps at once. `recursive` forecasts one step and feeds it back, and can read only the
    target history."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] | None = None
    """The seed of the random features. Default: the run's `seed`."""

    def resolve_options(self, task: FitTask) -> Self:
        train = task.train
        if self.strategy == "recursive" and (
            train.shape.has_covariates
            or train.window_spec.every > 1
            or train.transform.center != "none"
            or train.transform.rescale
        ):
            raise InputError(
                "a recursive forecast reads only the target history, with window.every=1 and without transform.center "
                "or transform.rescale.\n"
                "Use strategy: direct, or set transform: {targets_only: true} and window.every: 1.",
                "model.strategy",
            )
        return super().resolve_options(task).replace(seed=task.seed if self.seed is None else self.seed)

    def _is_fed_back(self, windows: Windows) -> bool:
        return self.strategy == "recursive" and windows.window_spec.max_lead > 1

    def build_features(self, windows: Windows) -> np.ndarray:
        inputs = super().build_features(windows)
        # A forecast that is fed back expands its inputs anew at every step.
        return inputs if self._is_fed_back(windows) else self._append_random_features(inputs)

    def _append_random_features(self, inputs: np.ndarray) -> np.ndarray:
        input_count = inputs.shape[2]
        weights, bias = _draw_projection(self.seed, input_count, self.units, self.connections)
        features = np.empty((*inputs.shape[:2], input_count + self.units))
        features[..., :input_count] = inputs
        # x / √(x² + 2) is shaped like tanh, and five times as fast in double precision.
        projected = (inputs * self.gain) @ weights
        projected += bias
        denominator = projected * projected
        denominator += 2
        np.divide(projected, np.sqrt(denominator, out=denominator), out=features[..., input_count:])
        return features

    def get_training_windows(self, train: Windows) -> Windows:
        if self.strategy == "direct":
            return train
        return replace(train, window_spec=replace(train.window_spec, lead=1, horizon=1))

    def sample_validation_windows(self, validation: Windows) -> Windows:
        if self.strategy == "direct":
            return super().sample_validation_windows(validation)
        steps_per_window = validation.window_spec.max_lead * validation.encoded.target_count
        return validation.sample(max(8, MAX_RECURSIVE_VALIDATION_STEPS // steps_per_window))

    def predict_from_features(self, weights: np.ndarray, windows: Windows, features: np.ndarray) -> np.ndarray:
        if not self._is_fed_back(windows):
            return super().predict_from_features(weights, windows, features)
        output_count, step_forecasts = weights.shape[2], []
        limit = MAX_RECURSIVE_GROWTH * (1 + np.abs(features).max(axis=2, keepdims=True))
        for _ in range(windows.window_spec.max_lead):
            forecast = np.clip(predict_linear(weights, self._append_random_features(features)), -limit, limit)
            step_forecasts.append(forecast)
            features = np.concatenate([features[..., output_count:], forecast], axis=2)
        samples = np.concatenate(step_forecasts[windows.window_spec.lead - 1 :], axis=2)
        return from_samples(samples, self.channel_mode, windows.encoded.target_count)

    def estimate_cost(self, train: Windows, train_options: TrainOptions) -> CostEstimate:
        validation_steps = MAX_RECURSIVE_VALIDATION_STEPS if self.strategy == "recursive" else 0
        return self._estimate_regression_cost(train, self.units, validation_steps)


@lru_cache(maxsize=2)
def _draw_projection(
    seed: int | None, input_count: int, unit_count: int, connections: int | None
) -> tuple[np.ndarray, np.ndarray]:
    # NumPy guarantees that RandomState's stream never changes, so a saved run needs only the seed.
    generator = np.random.RandomState(seed)
    weights, bias = generator.standard_normal((input_count, unit_count)), generator.standard_normal(unit_count)
    connection_count = min(connections or input_count, input_count)
    if connection_count < input_count:
        weights *= generator.random_sample((input_count, unit_count)).argsort(axis=0) < connection_count
    return weights / np.sqrt(connection_count), bias
