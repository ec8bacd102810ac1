"""The base class of networks that encode the past, and forecast from that encoding and the other inputs."""

from abc import abstractmethod
from typing import Any

from forecast_cli.config.options import Fraction
from forecast_cli.forecaster import Capabilities
from forecast_cli.models.neural.base import Activation, LayerSizes, NetworkBuilder
from forecast_cli.windows.model_shape import ModelShape


class EncoderNetwork(NetworkBuilder):
    """An encoder followed by a dense head. A subclass implements `encode`."""

    capabilities = Capabilities(supports_tables=False)

    dense: LayerSizes = []
    """The number of units in each hidden layer between the encoder and the output. Future and static covariates
    enter at the first of these layers."""
    dense_activation: Activation = "relu"
    """The activation of the `dense` layers."""
    dense_dropout: Fraction = 0
    """The dropout rate after each of the `dense` layers."""

    @abstractmethod
    def encode(self, past: Any) -> Any:
        """Map a tensor of shape (batch, lookback, channels) to one of any shape that starts with the batch axis."""

    @property
    def has_batch_norm(self) -> bool:
        """Whether batch normalization follows each of the `dense` layers."""
        return False

    def build(self, inputs: dict[str, Any], shape: ModelShape) -> Any:
        from forecast_cli.networks.blocks import apply_dense_stack, flatten_and_concatenate, get_side_inputs
        from forecast_cli.networks.runtime import keras

        features = flatten_and_concatenate([self.encode(inputs["past"]), *get_side_inputs(inputs)])
        hidden = apply_dense_stack(features, self.dense, self.dense_activation, self.dense_dropout, self.has_batch_norm)
        return keras.layers.Dense(shape.outputs)(hidden)
