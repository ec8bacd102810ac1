"""The base class of the Keras builders. A subclass connects layers; fitting, saving and prediction are here."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import numpy as np
from pydantic import BeforeValidator, Field

from forecast_cli.config.options import OneOrMore, PositiveInt, raise_validation_error
from forecast_cli.config.training import MAX_DEFAULT_STEPS_PER_EPOCH, TrainOptions
from forecast_cli.cost import SECONDS_PER_OPERATION, CostEstimate, estimate_gather_seconds
from forecast_cli.forecaster import Builder, FitTask, ForecastBatch, Forecaster, ModelState
from forecast_cli.metrics.losses import QUANTILE_LEVELS
from forecast_cli.windows.model_shape import ModelShape
from forecast_cli.windows.windows import Windows

if TYPE_CHECKING:
    from forecast_cli.networks.blocks import Inputs, Tensor
    from forecast_cli.networks.network import Network

Activation = Annotated[
    Literal["relu", "tanh", "elu", "selu", "gelu", "silu", "leaky_relu", "sigmoid", "softplus", "linear"],
    BeforeValidator(lambda name: name.lower() if isinstance(name, str) else name),
]
LayerSizes = Annotated[list[PositiveInt], OneOrMore, Field(max_length=64)]

STARTUP_SECONDS = 5
"""Importing TensorFlow and tracing the training step."""
STEP_OVERHEAD_SECONDS = 8e-4

_Value = TypeVar("_Value")


def broadcast_per_layer(values: list[_Value], layer_count: int, config_key: str) -> list[_Value]:
    """Return one value for each layer, from an option that has either one value or one for each layer."""
    if len(values) not in (1, layer_count):
        raise_validation_error(
            {config_key: f"expected one value, or one for each of the {layer_count} layers; got {len(values)}"}
        )
    return values * (layer_count // len(values))


class NetworkBuilder(Builder):
    """A builder of a Keras model. A subclass implements `build`."""

    @abstractmethod
    def build(self, inputs: Inputs, shape: ModelShape) -> Tensor:
        """Connect the layers. Import Keras inside this method, so that reading a config never loads TensorFlow.

        Args:
            inputs: The Keras inputs that the data has, of `past` (batch, lookback, channels), `future`
                (batch, horizon, future) and `static` (batch, static).
            shape: The sizes named above.

        Returns:
            A tensor of shape (batch, shape.outputs), ordered by step, then target, then quantile.
        """

    def count_operations(self, shape: ModelShape) -> int:
        """Estimate the floating-point operations of a forward pass on one window. The default is a 128-unit MLP."""
        input_count = shape.lookback * shape.channels + shape.horizon * shape.future + shape.static
        return 2 * 128 * (input_count + shape.outputs)

    def get_source_files(self) -> dict[str, str]:
        """Return the text files to save beside the weights, by file name."""
        return {}

    def estimate_cost(self, train: Windows, train_options: TrainOptions) -> CostEstimate:
        window_seconds = (
            estimate_gather_seconds(train.shape) + self.count_operations(train.shape) * SECONDS_PER_OPERATION
        )
        batch_size = train_options.batch_size if isinstance(train_options.batch_size, int) else len(train)
        default_steps = min(math.ceil(len(train) / batch_size), MAX_DEFAULT_STEPS_PER_EPOCH)
        step_count = train_options.epochs * (train_options.steps_per_epoch or default_steps)
        step_seconds = STEP_OVERHEAD_SECONDS + batch_size * 2 * window_seconds  # A forward and a backward pass.
        return CostEstimate(STARTUP_SECONDS + step_count * step_seconds, window_seconds)

    def validate_task(self, task: FitTask) -> None:
        from forecast_cli.networks.model_factory import build_optimizer, preserve_random_state
        from forecast_cli.networks.trainer import get_batch_size

        with preserve_random_state():
            self._build_model(_get_output_shape(task), task.seed, get_batch_size(task))
            build_optimizer(task.train_options)

    def fit(self, task: FitTask) -> Forecaster:
        from forecast_cli.networks.model_factory import preserve_random_state
        from forecast_cli.networks.network import Network
        from forecast_cli.networks.trainer import Trainer, get_batch_size

        shape, batch_size = _get_output_shape(task), get_batch_size(task)
        with preserve_random_state():
            network = Network(self._build_model(shape, task.seed, batch_size), shape, batch_size)
            trainer = Trainer(network, task)
            trainer.run()
        return NetworkForecaster(self, network, {"epochs": trainer.history, "best_epoch": trainer.best_epoch})

    def restore(self, state: ModelState, shape: ModelShape) -> Forecaster:
        from forecast_cli.networks.model_factory import preserve_random_state
        from forecast_cli.networks.network import Network

        shape = replace(shape, quantiles=int(state["quantiles"]))
        with preserve_random_state():
            model = self._build_model(shape)
            model.set_weights([state[f"weight_{index}"] for index in range(len(model.weights))])
            return NetworkForecaster(self, Network(model, shape, int(state["batch_size"])))

    def _build_model(self, shape: ModelShape, seed: int = 0, batch_size: int = 1) -> Any:
        from forecast_cli.networks.model_factory import build_model

        return build_model(self.build, shape, seed, batch_size, is_user_code=self.runs_code)


def _get_output_shape(task: FitTask) -> ModelShape:
    quantile_count = len(QUANTILE_LEVELS) if task.train_options.loss == "quantile" else 1
    return replace(task.train.shape, quantiles=quantile_count)


@dataclass
class NetworkForecaster(Forecaster):
    """A trained Keras model. With `train.loss: quantile` it has quantiles, and its point forecast is the median."""

    options: NetworkBuilder
    network: Network
    training_metadata: dict[str, Any] = field(default_factory=dict)

    def predict(self, windows: Windows) -> ForecastBatch:
        outputs = self.network.predict(windows)
        if self.network.shape.quantiles == 1:
            return ForecastBatch(outputs[..., 0])
        quantiles = {level: outputs[..., index] for index, level in enumerate(QUANTILE_LEVELS)}
        return ForecastBatch(quantiles[0.5], quantiles)

    def estimate_values_per_window(self, shape: ModelShape) -> int:
        return shape.lookback * shape.targets  # The network gathers the other channels in its own, smaller batches.

    def get_state(self) -> ModelState:
        network = self.network
        weights = {f"weight_{index}": weight for index, weight in enumerate(network.model.get_weights())}
        sizes = {"quantiles": np.array(network.shape.quantiles), "batch_size": np.array(network.batch_size)}
        return {**weights, **sizes, **self.options.get_source_files()}

    def get_fit_metadata(self) -> dict[str, Any]:
        parameter_count = sum(int(np.prod(weight.shape)) for weight in self.network.model.trainable_weights)
        return {"parameters": parameter_count} | self.training_metadata
